"""The lines and solids that a scene lists, as boxes on the ground."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from uavsim.geometry.boxes import NO_BOXES, Floats, as_boxes
from uavsim.geometry.wire import yaw_from_wire
from uavsim.sim.config import SceneConfig
from uavsim.sim.world.parts import PartsParams

_ROOF_M = 1.5  # a car passes under a box that starts higher


@dataclass(frozen=True, eq=False)
class Ground:
    lines: Floats = field(default_factory=NO_BOXES.view)
    line_ids: Sequence[str] = ()  # one for each of those
    walls: Floats = field(default_factory=NO_BOXES.view)
    is_elsewhere: bool = False  # the task has lines or walls, but the car is far from them

    @property
    def is_bare(self) -> bool:
        return not (len(self.lines) or len(self.walls))


ELSEWHERE = Ground(is_elsewhere=True)


def _along(points: Sequence[tuple[float, float]], width_m: float) -> Iterator[tuple[float, ...]]:
    for (x0, y0), (x1, y1) in itertools.pairwise(points):
        length_m, yaw_rad = math.hypot(x1 - x0, y1 - y0), math.atan2(y1 - y0, x1 - x0)
        yield (x0 + x1) / 2, (y0 + y1) / 2, yaw_rad, length_m / 2, width_m / 2


def ground_of(config: SceneConfig) -> Ground:
    keys = ("world.lines", "world.walls", "world.boxes")
    parts = PartsParams.parse({key: config.track_params.get(key, "") for key in keys})
    lines = [(one.id, box) for one in parts.lines for box in _along(one.line, one.width_m)]
    walls = [box for one in parts.walls for box in _along(one.line, one.thickness_m)]
    walls += [
        (*one.position[:2], yaw_from_wire(one.yaw_deg), one.size[1] / 2, one.size[0] / 2)
        for one in parts.boxes
        if one.position[2] < _ROOF_M
    ]
    return Ground(as_boxes([box for _, box in lines]), [name for name, _ in lines], as_boxes(walls))
