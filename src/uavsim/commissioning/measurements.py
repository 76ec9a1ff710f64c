"""From counts and an engineer's measurements to the values of a profile."""

import math

from pydantic import ValidationError

from uavsim.chassis import cia
from uavsim.chassis.profile import ChassisProfile, Clamp, Encoder, Steering, Traction, Wheel
from uavsim.errors import InputError
from uavsim.params import first_problem

LEAST_ROLL_M = 0.2  # 2 mm on the tape are then 1 %
LEAST_STEER_DEG, MOST_STEER_DEG = 30.0, 150.0  # near 180 an encoder's direction is ambiguous
MOST_DISAGREEMENT_DEG = 5.0
VELOCITY_TOLERANCE = 0.05  # the measurement rests on the host's clock


def traction_from(part: Traction, moved_counts: int, rolled_m: float) -> Traction:
    if abs(rolled_m) < LEAST_ROLL_M:
        raise InputError(f"roll at least {LEAST_ROLL_M} m")
    counts_per_m = _moved(moved_counts) / rolled_m
    return part.model_copy(
        update={"direction": _sign(counts_per_m), "counts_per_m": round(abs(counts_per_m), 1)}
    )


def encoder_from(
    part: Encoder, counts_per_turn: int, turned_counts: int, straight_counts: int, angle_deg: float
) -> Encoder:
    if not LEAST_STEER_DEG <= abs(angle_deg) <= MOST_STEER_DEG:
        raise InputError(f"turn by {LEAST_STEER_DEG:g} to {MOST_STEER_DEG:g} degrees")
    if not counts_per_turn:
        raise InputError(f"the encoder on node {part.node} gives 0 counts a turn")
    seen_deg = 360 * math.remainder((turned_counts - straight_counts) / counts_per_turn, 1.0)
    if abs(abs(seen_deg) - abs(angle_deg)) > MOST_DISAGREEMENT_DEG:
        raise InputError(
            f"the encoder on node {part.node} turned by {abs(seen_deg):.1f} degrees, not "
            f"{abs(angle_deg):g}: is it this wheel's, and does it turn once with the wheel?"
        )
    return part.model_copy(
        update={
            "direction": _sign(seen_deg / angle_deg),
            "counts_per_turn": counts_per_turn,
            "zero_counts": straight_counts % counts_per_turn,
        }
    )


def steering_from(part: Steering, moved_counts: int, angle_rad: float) -> Steering:
    counts_per_turn = _moved(moved_counts) / angle_rad * math.tau
    return part.model_copy(
        update={
            "direction": _sign(counts_per_turn),
            "counts_per_turn": float(round(abs(counts_per_turn))),
        }
    )


def clamp_from(part: Clamp, open_counts: int, closed_counts: int) -> Clamp:
    travel = _moved(closed_counts - open_counts)
    return part.model_copy(
        update={
            "direction": _sign(travel),
            "open_counts": open_counts,
            "travel_counts": abs(travel),
        }
    )


def velocity_scale_from(assumed: float, reported_travel: float, travelled_counts: int) -> float:
    measured = reported_travel / travelled_counts
    return (
        assumed if abs(measured / assumed - 1) <= VELOCITY_TOLERANCE else float(f"{measured:.3g}")
    )


def with_part(profile: ChassisProfile, part: Wheel | Clamp) -> ChassisProfile:
    """Replaces the wheel or clamp of the same name."""
    key, parts = (
        ("wheels", profile.wheels) if isinstance(part, Wheel) else ("clamps", profile.clamps)
    )
    return revised(profile, **{key: tuple(part if old.name == part.name else old for old in parts)})


def revised(profile: ChassisProfile, **values: object) -> ChassisProfile:
    """Checked like a file, so that what is written can be loaded."""
    try:
        return ChassisProfile.model_validate(profile.model_copy(update=values).model_dump())
    except ValidationError as error:
        raise InputError(first_problem(error).lstrip(": ")) from None


def _moved(counts: int) -> int:
    if not cia.wrapped(counts):
        raise InputError("the drive did not move")
    return cia.wrapped(counts)


def _sign(value: float) -> int:
    return 1 if value > 0 else -1
