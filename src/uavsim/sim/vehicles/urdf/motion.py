"""How a wheeled robot follows a twist: within its limits, about its axle, and without slip."""

import math

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.vectors import approach, clamp
from uavsim.sim.physics.drive import drive
from uavsim.sim.records import (
    BRAKE,
    FORWARD_MPS,
    LEFT_MPS,
    STEER,
    THROTTLE,
    TICK_S,
    YAW_RATE_RADPS,
    Array,
    Record,
    record,
)

# The twist of the axle's middle, and its sums since the start, from which the wheels' angles
# follow. The last two are how far the steered wheels have rolled.
MOTION = record("""
    forward_mps left_mps yaw_rate_radps steer_rad
    ahead_m left_m turned_rad steered_left_m steered_right_m
""")
# Only a robot that steers has a wheelbase, and only an omnidirectional one a sideways speed.
LIMITS = record("""
    top_speed_mps top_reverse_mps top_sideways_mps top_wheel_mps top_yaw_rate_radps
    accel_mps2 brake_mps2 yaw_accel_radps2 lock_rad steer_rate_radps
    axle_ahead_m axle_left_m half_track_m wheelbase_m
""")


@device
def _wanted_twist(command: Array, limits: Record) -> tuple[float, float, float]:
    """Each part is limited by itself, as ROS's controllers do, and then all by the wheels."""
    forward_mps, left_mps = command[FORWARD_MPS], command[LEFT_MPS]
    yaw_rate_radps = command[YAW_RATE_RADPS]
    if math.isnan(forward_mps):
        forward_mps, left_mps = command[THROTTLE] * limits.top_speed_mps, 0.0
        yaw_rate_radps = 0.0 - command[STEER] * limits.top_yaw_rate_radps
    forward_mps = clamp(forward_mps, -limits.top_reverse_mps, limits.top_speed_mps)
    left_mps = clamp(left_mps, -limits.top_sideways_mps, limits.top_sideways_mps)
    yaw_rate_radps = clamp(yaw_rate_radps, -limits.top_yaw_rate_radps, limits.top_yaw_rate_radps)
    rim_mps = abs(forward_mps) + abs(left_mps)
    if limits.wheelbase_m == 0.0:
        rim_mps += abs(yaw_rate_radps) * limits.half_track_m
    share = (1.0 - command[BRAKE]) / max(1.0, rim_mps / limits.top_wheel_mps)
    return share * forward_mps, share * left_mps, share * yaw_rate_radps


@device
def _ramped_mps(speed_mps: float, target_mps: float, limits: Record) -> float:
    slows = (target_mps - speed_mps) * speed_mps < 0.0
    if slows and target_mps * speed_mps < 0.0:
        target_mps = 0.0  # the other way, it speeds up again
    ramp_mps2 = limits.brake_mps2 if slows else limits.accel_mps2
    return approach(speed_mps, target_mps, ramp_mps2 * TICK_S)


@device
def _steer(state: Record, limits: Record, command: Array) -> None:
    """Turn the wheels to the command's curve. A twist that stands still leaves them."""
    target_rad = state.steer_rad
    if math.isnan(command[FORWARD_MPS]):
        target_rad = 0.0 - command[STEER] * math.copysign(limits.lock_rad, limits.wheelbase_m)
    elif abs(command[FORWARD_MPS]) > 1e-6:
        target_rad = math.atan(limits.wheelbase_m * command[YAW_RATE_RADPS] / command[FORWARD_MPS])
    target_rad = clamp(target_rad, -limits.lock_rad, limits.lock_rad)
    state.steer_rad = approach(state.steer_rad, target_rad, limits.steer_rate_radps * TICK_S)
    curvature_per_m = math.tan(state.steer_rad) / limits.wheelbase_m
    state.yaw_rate_radps = state.forward_mps * curvature_per_m
    way_m, across = state.forward_mps * TICK_S, curvature_per_m * limits.wheelbase_m
    state.steered_left_m += way_m * math.hypot(1 - curvature_per_m * limits.half_track_m, across)
    state.steered_right_m += way_m * math.hypot(1 + curvature_per_m * limits.half_track_m, across)


@kernel
def advance_robots(
    members: Array, states: Array, figures: Array, bodies: Array, commands: Array, moving: Array
) -> None:
    for slot in range(len(members)):
        index = members[slot]
        if not moving[index]:
            continue
        command, state, limits = commands[index], states[slot], figures[slot]
        forward_mps, left_mps, yaw_rate_radps = _wanted_twist(command, limits)
        state.forward_mps = _ramped_mps(state.forward_mps, forward_mps, limits)
        state.left_mps = _ramped_mps(state.left_mps, left_mps, limits)
        if limits.wheelbase_m == 0.0:
            stride_radps = limits.yaw_accel_radps2 * TICK_S
            state.yaw_rate_radps = approach(state.yaw_rate_radps, yaw_rate_radps, stride_radps)
        else:
            _steer(state, limits, command)
        state.ahead_m += state.forward_mps * TICK_S
        state.left_m += state.left_mps * TICK_S
        state.turned_rad += state.yaw_rate_radps * TICK_S
        drive(
            bodies[index],
            state.forward_mps + state.yaw_rate_radps * limits.axle_left_m,
            state.left_mps - state.yaw_rate_radps * limits.axle_ahead_m,
            0.0,
            state.yaw_rate_radps,
        )
