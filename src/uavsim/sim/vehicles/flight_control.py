"""A quadrotor's inner loops: from a velocity, or from body rates, to four thrusts."""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.vectors import add, axes_of, clamp, dot, scale, subtract, to_local
from uavsim.sim.records import GRAVITY_MPS2, TICK_S, Record
from uavsim.sim.vehicles.airframe import Rotors, drag_per_s, rotor_drag, rotor_push_radps2

CONTROL_STATE = """
    drift_east_m drift_north_m drift_up_m drag_east_mps2 drag_north_mps2 drag_up_mps2
"""
CONTROL_FLAGS = "holds_place holds_height"

# Each loop's gain as a share of the spin loop's. Each is well slower than the one that it drives.
_TILT_GAIN, _SPEED_GAIN, _PLACE_GAIN = 0.4, 0.16, 0.06
_YAW_GAIN, _CLIMB_GAIN, _HEIGHT_GAIN = 0.4, 0.3, 0.11
_LEAST_LIFT_MPS2 = 0.3 * GRAVITY_MPS2  # with less, the rotors could not steer
_DRAG_FILTER_S = 0.1
_HOLD_BELOW_MPS = 0.1
_LONGEST_DRIFT_M = 1.0  # pushed farther than this, it gives up the rest of the way back
_CUSHION_M, _CUSHION_GAIN_PER_S = 0.15, 3.0
_RATE_LOOP_RADPS, _RATE_LOOP_DAMPING = 30.0, 0.8  # its natural frequency and damping ratio


def spin_gain_per_s(rotor_lag_s: float) -> float:
    """As quick as the rotors allow without ringing."""
    return 0.8 / (max(rotor_lag_s, 0.03) + TICK_S)


@device
def _drifted(drift_m: float, speed_mps: float, holds: int) -> float:
    return clamp(drift_m + speed_mps * TICK_S, -_LONGEST_DRIFT_M, _LONGEST_DRIFT_M) * holds


@device
def _held(body: Record, state: Record, params: Record, target_mps: Vector) -> Vector:
    """Asked for no speed, it first slows down, and then keeps to the place where it stopped."""
    slow = math.hypot(body.east_mps, body.north_mps) < _HOLD_BELOW_MPS
    state.holds_place = target_mps[0] == target_mps[1] == 0.0 and (slow or state.holds_place != 0)
    slow = abs(body.up_mps) < _HOLD_BELOW_MPS
    state.holds_height = target_mps[2] == 0.0 and (slow or state.holds_height != 0)
    state.drift_east_m = _drifted(state.drift_east_m, body.east_mps, state.holds_place)
    state.drift_north_m = _drifted(state.drift_north_m, body.north_mps, state.holds_place)
    state.drift_up_m = _drifted(state.drift_up_m, body.up_mps, state.holds_height)
    pull_m = (
        _PLACE_GAIN * state.drift_east_m,
        _PLACE_GAIN * state.drift_north_m,
        _HEIGHT_GAIN * state.drift_up_m,
    )
    return subtract(target_mps, scale(pull_m, params.spin_gain_per_s))


@device
def _present_thrusts(state: Record) -> Rotors:
    return (
        state.front_left_mps2,
        state.front_right_mps2,
        state.rear_left_mps2,
        state.rear_right_mps2,
    )


@device
def _present_rotor_drag(
    body: Record, state: Record, params: Record, yaw_rad: float, wind_mps: Vector
) -> tuple[Vector, Vector]:
    if params.has_rotor_drag:
        axes = axes_of(yaw_rad, body.pitch_rad, body.roll_rad)
        return rotor_drag(body, params, axes, _present_thrusts(state), wind_mps)
    return (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)


@device
def _felt_drag_mps2(
    body: Record, state: Record, params: Record, wind_mps: Vector, rotors_mps2: Vector
) -> Vector:
    """The air's push, as a filtered accelerometer would give it."""
    air_mps = subtract(wind_mps, (body.east_mps, body.north_mps, body.up_mps))
    felt_mps2 = (state.drag_east_mps2, state.drag_north_mps2, state.drag_up_mps2)
    news_mps2 = subtract(scale(air_mps, drag_per_s(air_mps, params)), felt_mps2)
    if params.has_rotor_drag:
        news_mps2 = add(news_mps2, rotors_mps2)
    felt_mps2 = add(felt_mps2, scale(news_mps2, TICK_S / _DRAG_FILTER_S))
    state.drag_east_mps2, state.drag_north_mps2, state.drag_up_mps2 = felt_mps2
    return felt_mps2


@device
def _wanted_force_mps2(
    body: Record, params: Record, target_mps: Vector, yaw_rate_radps: float, drag_mps2: Vector
) -> Vector:
    """What the rotors should give, in the world frame. Height comes before speed."""
    gain_per_s = _SPEED_GAIN * params.spin_gain_per_s
    east = gain_per_s * (target_mps[0] - body.east_mps) - yaw_rate_radps * body.north_mps
    north = gain_per_s * (target_mps[1] - body.north_mps) + yaw_rate_radps * body.east_mps
    east, north = east - drag_mps2[0], north - drag_mps2[1]
    up = _CLIMB_GAIN * params.spin_gain_per_s * (target_mps[2] - body.up_mps) - drag_mps2[2]
    up = min(max(GRAVITY_MPS2 + up, _LEAST_LIFT_MPS2), 4.0 * params.weakest_mps2)
    spare = math.sqrt((4.0 * params.weakest_mps2) ** 2 - up**2)
    most, level = min(up * params.tilt_tangent, spare), math.hypot(east, north)
    kept = most / level if level > most else 1.0
    return east * kept, north * kept, up


@device
def _mixed(lift_mps2: float, spin_radps2: Vector, params: Record) -> Rotors:
    """When the rotors cannot do it all, staying upright comes first, then lift, then yaw."""
    roll = spin_radps2[0] / params.roll_response_per_m / 4
    pitch = spin_radps2[1] / params.pitch_response_per_m / 4
    tilting, most_mps2 = abs(roll) + abs(pitch), params.weakest_mps2
    if tilting > most_mps2 / 2:
        kept = most_mps2 / 2 / tilting
        roll, pitch, tilting = roll * kept, pitch * kept, most_mps2 / 2
    each = clamp(lift_mps2 / 4, tilting, most_mps2 - tilting)
    room = min(each - tilting, most_mps2 - tilting - each)
    yaw = clamp(spin_radps2[2] / params.yaw_response_per_m / 4, -room, room)
    return (
        max(each + roll - pitch + yaw, 0.0),
        max(each - roll - pitch - yaw, 0.0),
        max(each + roll + pitch - yaw, 0.0),
        max(each - roll + pitch + yaw, 0.0),
    )


@device
def _thrusts(
    body: Record, params: Record, force_mps2: Vector, yaw_rate_radps: float, drag_radps2: Vector
) -> Rotors:
    axes = axes_of(body.yaw_rad, body.pitch_rad, body.roll_rad)
    ahead, left, above = to_local(axes, force_mps2)
    aside, gain_per_s = math.hypot(ahead, left), params.spin_gain_per_s
    # Upside down exactly, either way round will do.
    axis = (-left / aside, ahead / aside, 0.0) if aside > 0.0 else (1.0, 0.0, 0.0)
    vertical = to_local(axes, (0.0, 0.0, 1.0))
    wanted_radps = add(
        scale(axis, _TILT_GAIN * gain_per_s * math.atan2(aside, above)),
        scale(vertical, yaw_rate_radps),
    )
    spin_radps = (body.spin_x_radps, body.spin_y_radps, body.spin_z_radps)
    x, y, z = scale(subtract(wanted_radps, spin_radps), gain_per_s)
    spin_radps2 = add((x, y, _YAW_GAIN * z), scale(spin_radps, params.spin_damping_per_s))
    # The lift that holds the height at the present tilt, fading out as it lies on its side.
    upright = max(vertical[2], 0.0)
    lift_mps2 = force_mps2[2] * upright / max(upright**2, 0.25)
    return _mixed(lift_mps2, subtract(spin_radps2, drag_radps2), params)


@device
def hold_rates(
    body: Record,
    state: Record,
    params: Record,
    lift_mps2: float,
    wanted_radps: Vector,
    wind_mps: Vector,
) -> Rotors:
    """The thrusts that hold a spin about the body's axes.

    The loop is proportional and derivative. The derivative makes up for slow rotors.
    """
    if state.supported and lift_mps2 <= GRAVITY_MPS2:  # fighting the ground would lift it unasked
        return _mixed(lift_mps2, (0.0, 0.0, 0.0), params)
    x, y, z = spin_radps = (body.spin_x_radps, body.spin_y_radps, body.spin_z_radps)
    gyroscopic_radps2 = (
        params.roll_coupling * y * z, params.pitch_coupling * x * z, params.yaw_coupling * x * y
    )  # fmt: skip
    unforced_radps2 = subtract(gyroscopic_radps2, scale(spin_radps, params.spin_damping_per_s))
    _, drag_radps2 = _present_rotor_drag(
        body, state, params, body.yaw_rad + body.move_yaw_rad, wind_mps
    )
    unforced_radps2 = add(unforced_radps2, drag_radps2)
    present_radps2 = add(rotor_push_radps2(_present_thrusts(state), params), unforced_radps2)
    lag_s = params.rotor_lag_s + params.substep_s / 2
    lead = max(2.0 * _RATE_LOOP_DAMPING * _RATE_LOOP_RADPS * lag_s - 1.0, 0.0)
    gain_per_s = (1.0 + lead) * _RATE_LOOP_RADPS / (2.0 * _RATE_LOOP_DAMPING)
    asked_radps2 = subtract(
        scale(subtract(wanted_radps, spin_radps), gain_per_s), scale(present_radps2, lead)
    )
    return _mixed(lift_mps2, subtract(asked_radps2, unforced_radps2), params)


@device
def let_go(state: Record) -> None:
    """Forget the place being held, while the loops are off."""
    state.holds_place = state.holds_height = 0
    state.drift_east_m = state.drift_north_m = state.drift_up_m = 0.0


@device
def follow(
    body: Record,
    state: Record,
    params: Record,
    level_mps: Vector,
    yaw_rate_radps: float,
    wind_mps: Vector,
) -> Rotors:
    """The thrusts that hold a velocity given ahead, to the left and up."""
    forward_mps, left_mps, up_mps = level_mps
    # Asked to travel or turn, it lifts clear of the ground. A firm descent still lands.
    eagerness = min(2.0 * (math.hypot(forward_mps, left_mps) + abs(yaw_rate_radps)), 1.0)
    height_m = 0.0 if state.supported else body.z_m
    up_mps += eagerness * _CUSHION_GAIN_PER_S * max(_CUSHION_M - height_m, 0.0)
    rotors_mps2, drag_radps2 = _present_rotor_drag(body, state, params, body.yaw_rad, wind_mps)
    drag_mps2 = _felt_drag_mps2(body, state, params, wind_mps, rotors_mps2)
    if state.supported and up_mps <= 0.0:
        let_go(state)
        return 0.0, 0.0, 0.0, 0.0
    heading = ((body.cos_yaw, -body.sin_yaw, 0.0), (body.sin_yaw, body.cos_yaw, 0.0))
    target_mps = (dot(heading[0], level_mps), dot(heading[1], level_mps), up_mps)
    target_mps = _held(body, state, params, target_mps)
    force_mps2 = _wanted_force_mps2(body, params, target_mps, yaw_rate_radps, drag_mps2)
    return _thrusts(body, params, force_mps2, yaw_rate_radps, drag_radps2)
