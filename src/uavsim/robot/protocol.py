"""What a KS0223 sends and takes on the wire. Nothing here touches a socket or a clock."""

import json
import math
from collections.abc import Mapping
from typing import Any

import simplejpeg

from uavsim.errors import InputError, quoted
from uavsim.sim.descriptors import LEFT_RANGE_KEY, LINE_KEYS, NO_ECHO_M, RANGE_KEY, RIGHT_RANGE_KEY

CONTROL_PORT, CAMERA_PORT, ADDON_PORT = 5051, 5051, 8765

STOP, CAMERA_STOP = "DirStop", "CamStop"
# How each drive command turns the left and the right wheels.
WHEELS = {
    "DirForward": (1, 1),
    "DirBack": (-1, -1),
    "DirLeft": (-1, 1),
    "DirRight": (1, -1),
    STOP: (0, 0),
}
DRIVE_COMMANDS = tuple(WHEELS)
CAMERA_COMMANDS = ("CamUp", "CamDown", "CamLeft", "CamRight", CAMERA_STOP)
COMMANDS = DRIVE_COMMANDS + CAMERA_COMMANDS


TELEMETRY_PATH = "/api/telemetry"
ADDON_PATHS = (
    "/api/config",
    "/api/ultrasonic/position",
    "/api/ultrasonic/auto-scan",
    "/api/led/pattern",
    "/api/led/custom",
    "/api/led/clear",
)

AHEAD_DEG = 90.0
_STILL_AHEAD_DEG = 15.0  # about the width of the beam

LARGEST_REPLY_BYTES = 65_536
DEEPEST_REPLY = 16
LARGEST_FRAME_PX = 2048
_JPEG_END = b"\xff\xd9"


def checked_command(command: str) -> str:
    if command not in COMMANDS:
        raise InputError(f"command: should be one of {', '.join(COMMANDS)}, not {quoted(command)}")
    return command


def refusal_in(status: int, reply: Mapping[str, Any]) -> str:
    """Why the add-on did not carry out a request, or nothing."""
    if 200 <= status < 300 and reply.get("ok") is not False:
        return ""
    return str(reply.get("error") or f"The add-on answered {status}.")


def frame_size(datagram: bytes) -> tuple[int, int] | None:
    """Width and height, if this is one whole JPEG of a sane size."""
    if not datagram.rstrip(b"\0").endswith(_JPEG_END):
        return None
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(datagram)
        if max(height, width) > LARGEST_FRAME_PX:
            return None
        simplejpeg.decode_jpeg(datagram, min_height=1, min_width=1)  # at an eighth of its size
    except (ValueError, KeyError):
        return None
    return width, height


def parse_object(body: bytes) -> dict[str, Any]:
    """A JSON object, in which a number that is not finite has become text."""
    try:
        parsed = json.loads(body, parse_constant=str, parse_float=_finite_or_text)
        if not isinstance(parsed, dict):
            raise ValueError("not an object")
        _check_depth(parsed, DEEPEST_REPLY)
        json.dumps(parsed, ensure_ascii=False).encode()  # refuses half a surrogate pair
    except (ValueError, RecursionError):
        raise InputError(f"should be a JSON object, not {quoted(body)}") from None
    return parsed


def _finite_or_text(text: str) -> float | str:
    return float(text) if math.isfinite(float(text)) else text


def _check_depth(value: object, levels: int) -> None:
    if isinstance(value, dict | list):
        if not levels:
            raise ValueError("nested too deeply")
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, levels - 1)


def flattened(nested: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Every value as text under its dotted key. A null is blank."""
    flat = {}
    for key, value in nested.items():
        if isinstance(value, dict):
            flat.update(flattened(value, f"{prefix}{key}."))
        elif isinstance(value, str):
            flat[prefix + key] = value
        else:
            flat[prefix + key] = "" if value is None else json.dumps(value)
    return flat


def sensed_values(telemetry: Mapping[str, Any]) -> dict[str, float]:
    """The add-on's readings under the simulator's keys. What is unknown is left out."""
    ultrasonic, tracking = _section(telemetry, "ultrasonic"), _section(telemetry, "tracking")
    # Without the sweep, the scan's readings are from wherever the robot was when it last ran.
    is_scanning = _section(telemetry, "config").get("auto_scan_enabled") is not False
    scan = _section(ultrasonic, "scan") if is_scanning else {}
    angle_deg = _number(ultrasonic.get("scan_servo_angle_deg"))
    looks_ahead = angle_deg is None or abs(angle_deg - AHEAD_DEG) <= _STILL_AHEAD_DEG
    front = (ultrasonic, "distance_cm") if looks_ahead else (scan, "center_cm")
    values = {
        RANGE_KEY: _range_m(*front),
        LEFT_RANGE_KEY: _range_m(scan, "left_cm"),
        RIGHT_RANGE_KEY: _range_m(scan, "right_cm"),
    }
    for key, name in zip(LINE_KEYS[::2], ("left", "center", "right"), strict=True):
        values[key] = float(tracking[name]) if tracking.get(name) in (0, 1) else None
    return {key: value for key, value in values.items() if value is not None}


def _section(nested: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    section = nested.get(name)
    return section if isinstance(section, dict) else {}


def _number(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and abs(value) < 1e9 else None


def _range_m(section: Mapping[str, Any], name: str) -> float | None:
    if name in section and section[name] is None:
        return NO_ECHO_M
    range_cm = _number(section.get(name))
    return min(range_cm / 100, NO_ECHO_M) if range_cm and range_cm > 0 else None
