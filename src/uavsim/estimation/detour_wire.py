"""Detour's `/getPos` reply, and the one conversion from its millimetres and degrees."""

import math

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from uavsim.control.messages import DetourReading
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import wrap_angle
from uavsim.params import FARTHEST_M, dotted, explain

TICKS_PER_S = 10_000_000  # .NET ticks
LAST_TICK = 2**63 - 1
FARTHEST_MM = 1000 * FARTHEST_M
WIDEST_DEG = 1e6  # Detour stays within ±360; a build that counts whole turns is fine too


class _Reply(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)

    x: float = Field(ge=-FARTHEST_MM, le=FARTHEST_MM)
    y: float = Field(ge=-FARTHEST_MM, le=FARTHEST_MM)
    th: float = Field(ge=-WIDEST_DEG, le=WIDEST_DEG)
    tick: int = Field(ge=0, le=LAST_TICK)
    l_step: int = Field(0, ge=-(2**31), lt=2**31)
    error: str | None = None


def parse_reading(data: bytes) -> DetourReading:
    """Raises InputError for anything but a well-formed reply. Unknown fields pass."""
    try:
        reply = _Reply.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))  # .NET's BOM
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{dotted(['reply', *problem['loc']])}: {explain(problem)}") from None
    return DetourReading(reply.x, reply.y, reply.th, reply.tick, reply.l_step, reply.error or "")


def reading_json(reading: DetourReading) -> dict[str, float | int | str]:
    reply: dict[str, float | int | str] = {
        "x": reading.x_mm,
        "y": reading.y_mm,
        "th": reading.th_deg,
        "tick": reading.tick,
        "l_step": reading.l_step,
    }
    if reading.error:
        reply["error"] = reading.error
    return reply


def as_cell(text: str) -> str:
    """An error for a CSV file: no formula, even to a spreadsheet that splits at semicolons."""
    plain = "".join(char if char.isprintable() and char != ";" else " " for char in text).strip()
    return f"'{plain}" if text and not plain[:1].isalpha() else plain


def is_in_range(reading: DetourReading) -> bool:
    """For readings that did not come through `parse_reading`. NaN is out of range."""
    return (
        abs(reading.x_mm) <= FARTHEST_MM
        and abs(reading.y_mm) <= FARTHEST_MM
        and abs(reading.th_deg) <= WIDEST_DEG
        and 0 <= reading.tick <= LAST_TICK
    )


def pose_in_detour(reading: DetourReading) -> Pose2D:
    yaw_rad = wrap_angle(math.radians(reading.th_deg))
    return Pose2D(reading.x_mm / 1000, reading.y_mm / 1000, yaw_rad)
