"""Places as OpenCDA writes them, in CARLA's axes: x east, y south, z up, and yaw clockwise."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from uavsim.errors import quoted
from uavsim.geometry.pose import Vector, wrap_angle

_POSE, _POINT = "[x, y, z, roll, yaw, pitch]", "[x, y, z]"


def _one_of(*forms: str) -> BeforeValidator:
    def checked(numbers: Any) -> Any:
        counts = [form.count(",") + 1 for form in forms]
        if not isinstance(numbers, list) or len(numbers) not in counts:
            raise ValueError(f"{quoted(numbers)} should be {' or '.join(forms)}")
        return numbers

    return BeforeValidator(checked)


_Numbers = list[Annotated[float, Field(ge=-1e7, le=1e7)]]
CarlaPose = Annotated[_Numbers, _one_of(_POSE)]
CarlaPoint = Annotated[_Numbers, _one_of(_POINT, _POSE)]


def point_from_carla(numbers: Sequence[float]) -> Vector:
    """East, north and up."""
    return numbers[0], 0.0 - numbers[1], numbers[2]


def yaw_from_carla(pose: Sequence[float]) -> float:
    """Radians anticlockwise from east."""
    return wrap_angle(-math.radians(pose[4]))
