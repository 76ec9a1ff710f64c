"""OpenCDA's names for attacks and for payloads' fields, in this project's units and axes.

Its payloads hold CARLA's values: y points south, angles are degrees, yaw runs clockwise and pitch
upwards. Its AIM request has m/s, and its other speeds are km/h.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

from uavsim.behavior.framework.arguments import typed
from uavsim.errors import quoted

ATTACK_NAMES = {
    "aim_client_request_position_spoofing": "aim_client_position_spoofing",
    "aim_client_request_speed_spoofing": "aim_client_speed_spoofing",
}
SERVICES = ("aim_client", "aim_server", "self_informer")  # whose payloads both projects have

_DEGREE, _KMH = math.pi / 180, 1 / 3.6
_POSE = r"payload\.(waypoints\[-?\d+\]|localization\.transform)"
_POINT = rf"(payload\.(position|target_location|trajectory\[-?\d+\])|{_POSE}\.location)"
_COORDINATE = re.compile(rf"{_POINT}\.[xy]")
# By a path's last step: what leads to it, its name here, and the factor for its value.
_FIELDS = {
    "y": (_POINT, "y_m", -1.0),
    "speed": ("payload", "speed_mps", 1.0),
    "target_speed": ("payload", "target_speed_mps", _KMH),
    "speed_kmh": (r"payload\.localization", "speed_mps", _KMH),
    "timestamp": (r"payload\.localization", "timestamp_s", 1.0),
    "yaw": (rf"payload|{_POSE}\.rotation", "yaw_rad", -_DEGREE),
    "pitch": (rf"{_POSE}\.rotation", "pitch_rad", -_DEGREE),
    "roll": (rf"{_POSE}\.rotation", "roll_rad", _DEGREE),
}
_UNITS = ("_m", "_mps", "_rad", "_s")


def has_unit(rewrite: Mapping[str, Any]) -> bool:
    """Whether its path is spelled as no file of OpenCDA's would."""
    return str(rewrite["path"]).strip().endswith(_UNITS)


def converted(rewrite: dict[str, Any], is_declared: bool, may_convert: bool) -> dict[str, Any]:
    """A spoofer's rewrite in this project's terms. One that could mean two things is refused.

    Args:
        rewrite: As the file has it.
        is_declared: Whether the file says `convention: opencda`.
        may_convert: Whether a name that only OpenCDA has can be taken for its field.
    """
    path, operation = str(rewrite["path"]).strip(), str(rewrite.get("operation", "set")).lower()
    if is_declared and operation != "add" and _COORDINATE.fullmatch(path):
        raise ValueError(
            f"{operation} on {quoted(path)} needs the origin of CARLA's map, which is not known. "
            "Use add, or give the scene's own x_m (east) or y_m (north)."
        )
    parent, _, name = path.rpartition(".")
    if name not in _FIELDS or not re.fullmatch(_FIELDS[name][0], parent):
        return rewrite
    if name == "y" and not is_declared:
        raise ValueError(
            f"{quoted(path)} points north here, but south in OpenCDA. Write y_m for north, or "
            "give the attack `convention: opencda` or `convention: uavsim`."
        )
    if not (is_declared or may_convert):
        return rewrite
    _, own_name, factor = _FIELDS[name]
    value = typed(float, rewrite["value"], "value") * (1 if operation == "multiply" else factor)
    return rewrite | {"path": f"{parent}.{own_name}", "value": value}
