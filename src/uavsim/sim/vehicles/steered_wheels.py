"""Four steered and driven wheel modules, and the motion that they give a body."""

import math

import numpy as np

from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.noise import uniform
from uavsim.sim.kernels.vectors import clamp
from uavsim.sim.physics.drive import drive
from uavsim.sim.records import Record, record
from uavsim.sim.sensors.noise_streams import WHEEL_SLIP

WHEELS = 4
_SLIP_TICKS = 10  # a patch of floor lasts this long
_SETTLED = 1e-7  # m/s or rad: a lag would never quite arrive


def _for_each_wheel(names: str) -> list[tuple[str, str, tuple[int]]]:
    return [(name, "<f8", (WHEELS,)) for name in names.split()]


# Speeds are at the true rims.
WHEEL_STATE = np.dtype(_for_each_wheel("angles_rad speeds_mps target_angles_rad target_speeds_mps"))
# The wheels' centroid is the body's middle. A `share` is how much of a gap a lag closes in a tick.
WHEEL_FIGURES = np.dtype(
    [
        *_for_each_wheel("x_m y_m radius_factors"),
        *record("spread_m2 steer_share steer_stride_rad speed_share speed_stride_mps slip").descr,
    ]
)


@device
def _follow_targets(wheels: Record, figures: Record) -> None:
    widest_mps = 0.0
    for wheel in range(WHEELS):
        widest_mps = max(
            widest_mps, abs(wheels.target_speeds_mps[wheel] - wheels.speeds_mps[wheel])
        )
    # One ramp for all, so that the wheels agree on the turning centre while they speed up.
    share = min(figures.speed_share, figures.speed_stride_mps / max(widest_mps, _SETTLED))
    for wheel in range(WHEELS):
        if widest_mps < _SETTLED:
            wheels.speeds_mps[wheel] = wheels.target_speeds_mps[wheel]
        wheels.speeds_mps[wheel] += share * (
            wheels.target_speeds_mps[wheel] - wheels.speeds_mps[wheel]
        )
        gap_rad = wheels.target_angles_rad[wheel] - wheels.angles_rad[wheel]
        if abs(gap_rad) < _SETTLED:
            wheels.angles_rad[wheel] = wheels.target_angles_rad[wheel]
        else:
            stride_rad = figures.steer_stride_rad
            wheels.angles_rad[wheel] += clamp(
                figures.steer_share * gap_rad, -stride_rad, stride_rad
            )


@device
def roll_wheels(wheels: Record, figures: Record, body: Record, tick: int, slips: bool) -> None:
    """One tick. Where the wheels disagree they scrub, and the body takes the best fit."""
    _follow_targets(wheels, figures)
    forward_mps, left_mps, moment = 0.0, 0.0, 0.0
    for wheel in range(WHEELS):
        speed_mps = wheels.speeds_mps[wheel]
        if slips:
            draw = uniform(body.noise_key, WHEEL_SLIP, tick // _SLIP_TICKS, wheel)
            speed_mps *= 1.0 - 2.0 * figures.slip * draw
        along_mps = speed_mps * math.cos(wheels.angles_rad[wheel])
        across_mps = speed_mps * math.sin(wheels.angles_rad[wheel])
        forward_mps += along_mps / WHEELS
        left_mps += across_mps / WHEELS
        moment += figures.x_m[wheel] * across_mps - figures.y_m[wheel] * along_mps
    drive(body, forward_mps, left_mps, 0.0, moment / figures.spread_m2)
