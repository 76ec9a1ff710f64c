"""A parking robot's tick: what it hears, and how its four steered wheels and its arms move."""

import math

import numpy as np

from uavsim.chassis.profile import WHEELS
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.noise import uniform
from uavsim.sim.kernels.vectors import approach, clamp
from uavsim.sim.physics.drive import drive
from uavsim.sim.records import ARMS_CLOSED, ARMS_JUST_CLOSED, ARMS_OPEN, Array, Record, record
from uavsim.sim.sensors.noise_streams import WHEEL_SLIP
from uavsim.sim.vehicles.detour import advance_detour
from uavsim.sim.vehicles.looks.parking import CLAMPED_LAMP
from uavsim.sim.vehicles.parking_commands import CLAMP, COLUMNS, MODE, NOT_GIVEN

_PATIENCE_TICKS = 10  # how long the last command holds without a link
_SLIP_TICKS = 10  # one draw of the ordinary slip lasts this long
_SETTLED = 1e-7  # m/s or rad: a lag would never quite arrive


def _for_each_wheel(names: str) -> list[tuple[str, str, tuple[int]]]:
    return [(name, "<f8", (WHEELS,)) for name in names.split()]


# Speeds are at the true rims.
WHEEL_STATE = np.dtype(_for_each_wheel("angles_rad speeds_mps target_angles_rad target_speeds_mps"))
# Places count from the body's middle. A `share` is how much of a gap a lag closes in a tick.
WHEEL_FIGURES = np.dtype(
    [
        *_for_each_wheel("x_m y_m radius_factors"),
        *record("centroid_x_m centroid_y_m").descr,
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
def _slip_at(body: Record, ahead_m: float, left_m: float, patches: Array, count: int) -> float:
    """Of the most slippery patch under a point of the body."""
    x_m = body.x_m + body.cos_yaw * ahead_m - body.sin_yaw * left_m
    y_m = body.y_m + body.sin_yaw * ahead_m + body.cos_yaw * left_m
    slip = 0.0
    for number in range(count):
        patch = patches[number]
        east_m, north_m = x_m - patch.x_m, y_m - patch.y_m
        along_m = patch.cos_yaw * east_m + patch.sin_yaw * north_m
        across_m = patch.cos_yaw * north_m - patch.sin_yaw * east_m
        if abs(along_m) <= patch.half_length_m and abs(across_m) <= patch.half_width_m:
            slip = max(slip, patch.slip)
    return slip


@device
def _roll_wheels(state: Record, own: Record, body: Record, patches: Array) -> None:
    """One tick. Where the wheels disagree they scrub, and the body takes the best fit."""
    wheels, figures = state.wheels, own.wheels
    _follow_targets(wheels, figures)
    forward_mps, left_mps, moment = 0.0, 0.0, 0.0
    for wheel in range(WHEELS):
        x_m, y_m = figures.x_m[wheel], figures.y_m[wheel]
        speed_mps = wheels.speeds_mps[wheel]
        speed_mps *= 1.0 - _slip_at(body, x_m, y_m, patches, own.patch_count)
        if state.heard[MODE] != NOT_GIVEN:
            draw = uniform(body.noise_key, WHEEL_SLIP, state.tick // _SLIP_TICKS, wheel)
            speed_mps *= 1.0 - 2.0 * figures.slip * draw
        along_mps = speed_mps * math.cos(wheels.angles_rad[wheel])
        across_mps = speed_mps * math.sin(wheels.angles_rad[wheel])
        forward_mps += along_mps / WHEELS
        left_mps += across_mps / WHEELS
        arm_x_m, arm_y_m = x_m - figures.centroid_x_m, y_m - figures.centroid_y_m
        moment += arm_x_m * across_mps - arm_y_m * along_mps
    yaw_rate_radps = moment / figures.spread_m2
    forward_mps += yaw_rate_radps * figures.centroid_y_m
    left_mps -= yaw_rate_radps * figures.centroid_x_m
    drive(body, forward_mps, left_mps, 0.0, yaw_rate_radps)


@device
def _hear(state: Record, figures: Record, command: Array) -> bool:
    """Keep the command that reaches the robot. Says whether the wheels need new targets."""
    if figures.link_lost_tick <= state.tick < figures.link_back_tick and (
        not math.isnan(command[MODE])
    ):
        if state.cut_off or state.tick < figures.link_lost_tick + _PATIENCE_TICKS:
            return bool(state.pending)
        state.cut_off, state.heard[CLAMP] = 1, NOT_GIVEN
        return True
    changed = state.cut_off != 0
    state.cut_off = 0
    for column in range(COLUMNS):
        value = NOT_GIVEN if math.isnan(command[column]) else command[column]
        changed |= value != state.heard[column]
        state.heard[column] = value
    return bool(changed or state.pending)


@kernel
def listen(
    members: Array, states: Array, figures: Array, commands: Array, moving: Array, due: Array
) -> int:
    """List in `due` the slots whose adapter has work, and count them."""
    count = 0
    for slot in range(len(members)):
        index = members[slot]
        if moving[index] and _hear(states[slot], figures[slot], commands[index]):
            due[count] = slot
            count += 1
    return count


@device
def _move_arms(state: Record, figures: Record, body: Record) -> None:
    if state.heard[CLAMP] != NOT_GIVEN:
        target = 1.0 if state.heard[CLAMP] >= 0.5 else 0.0
        state.clamp_position = approach(state.clamp_position, target, figures.clamp_stride)
    if state.clamp_position < 1.0:
        body.arms = ARMS_OPEN
    else:
        body.arms = ARMS_JUST_CLOSED if body.arms == ARMS_OPEN else ARMS_CLOSED
    body.lamps_low = int(body.arms != ARMS_OPEN) << CLAMPED_LAMP


@kernel
def advance_parking_robots(
    members: Array, states: Array, figures: Array, patches: Array, bodies: Array, moving: Array
) -> None:
    for slot in range(len(members)):
        if moving[members[slot]]:
            body, state, own = bodies[members[slot]], states[slot], figures[slot]
            _roll_wheels(state, own, body, patches[slot])
            _move_arms(state, own, body)
            advance_detour(state.detour, own.detour, body, state.tick)
            state.tick += 1
