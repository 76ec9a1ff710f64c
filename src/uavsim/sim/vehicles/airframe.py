"""A rigid body under four rotors, gravity and drag. Forces are per unit of its mass."""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.vectors import (
    add,
    approach,
    axes_of,
    cross,
    dot,
    scale,
    subtract,
    to_parent,
)
from uavsim.sim.physics.motion import WALL_FRICTION
from uavsim.sim.records import GRAVITY_MPS2, TICK_S, Record

# Front left, front right, rear left, rear right. The first and the last spin clockwise from above.
Rotors = tuple[float, float, float, float]
ROTOR_NAMES = ("front_left", "front_right", "rear_left", "rear_right")

ROTOR_OFFSET_M = 0.095  # ahead or behind, and to either side
_TILT_GYRATION_M, _YAW_GYRATION_M = 0.07, 0.095
_TORQUE_PER_THRUST_M = 0.016
# Angular acceleration for each m/s² by which one pair of rotors outpulls the other.
TILT_RESPONSE_PER_M = ROTOR_OFFSET_M / _TILT_GYRATION_M**2
YAW_RESPONSE_PER_M = _TORQUE_PER_THRUST_M / _YAW_GYRATION_M**2
SPIN_DAMPING_PER_S = 1.0

_SKID_MPS2 = 0.8 * GRAVITY_MPS2
_SETTLING_RADPS = 6.0  # how fast it tips back onto its legs


@device
def is_supported(body: Record) -> bool:
    """On the ground or a roof. A wall can hold it up too, but only against a flatter push."""
    level_m = math.hypot(body.move_x_m, body.move_y_m)
    held = -body.move_z_m > WALL_FRICTION * level_m and body.up_mps > -1e-9
    return bool(body.z_m <= 0.0 or held)


@device
def _spool(thrust_mps2: float, wanted_mps2: float, params: Record) -> tuple[float, float]:
    """A rotor's thrust at the end of the tick, and its mean over the tick."""
    gap_mps2 = thrust_mps2 - wanted_mps2
    mean_share = (1.0 - params.rotor_memory) * params.rotor_lag_s / TICK_S
    return wanted_mps2 + gap_mps2 * params.rotor_memory, wanted_mps2 + gap_mps2 * mean_share


@device
def _spool_rotors(state: Record, params: Record, wanted: Rotors) -> Rotors:
    state.front_left_mps2, front_left = _spool(state.front_left_mps2, wanted[0], params)
    state.front_right_mps2, front_right = _spool(state.front_right_mps2, wanted[1], params)
    state.rear_left_mps2, rear_left = _spool(state.rear_left_mps2, wanted[2], params)
    state.rear_right_mps2, rear_right = _spool(state.rear_right_mps2, wanted[3], params)
    return front_left, front_right, rear_left, rear_right


@device
def _next_spin(spin_radps: Vector, thrusts: Rotors) -> Vector:
    """Euler's equations. Two moments of inertia are equal, so the spin precesses exactly."""
    front_left, front_right, rear_left, rear_right = thrusts
    angle_rad = ((_YAW_GYRATION_M / _TILT_GYRATION_M) ** 2 - 1.0) * spin_radps[2] * TICK_S
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    x, y, z = spin_radps
    push_radps2 = (
        TILT_RESPONSE_PER_M * ((front_left + rear_left) - (front_right + rear_right)),
        TILT_RESPONSE_PER_M * ((rear_left + rear_right) - (front_left + front_right)),
        YAW_RESPONSE_PER_M * ((front_left + rear_right) - (front_right + rear_left)),
    )
    pushed_radps = add((cos * x - sin * y, sin * x + cos * y, z), scale(push_radps2, TICK_S))
    return scale(pushed_radps, 1.0 / (1.0 + SPIN_DAMPING_PER_S * TICK_S))


@device
def _rotated(vector: Vector, turn_rad: Vector) -> Vector:
    angle_rad = math.sqrt(dot(turn_rad, turn_rad))
    if angle_rad == 0.0:
        return vector
    axis = scale(turn_rad, 1.0 / angle_rad)
    aside = cross(axis, vector)
    inward = scale(cross(axis, aside), 1.0 - math.cos(angle_rad))
    return add(vector, add(scale(aside, math.sin(angle_rad)), inward))


@device
def _rotate(body: Record, thrusts: Rotors) -> None:
    """Pitch and roll are the model's to set. Yaw is asked of the world, since the box turns."""
    before_radps = (body.spin_x_radps, body.spin_y_radps, body.spin_z_radps)
    after_radps = _next_spin(before_radps, thrusts)
    body.spin_x_radps, body.spin_y_radps, body.spin_z_radps = after_radps
    axes = axes_of(0.0, body.pitch_rad, body.roll_rad)
    turn_rad = to_parent(axes, scale(add(before_radps, after_radps), TICK_S / 2))
    forward, left = _rotated(axes[0], turn_rad), _rotated(axes[1], turn_rad)
    up = cross(forward, left)
    body.move_yaw_rad = math.atan2(forward[1], forward[0])
    body.pitch_rad = math.atan2(0.0 - forward[2], math.hypot(forward[0], forward[1]))
    # Taken from the new yaw, the roll is right even with the nose straight up.
    cos, sin = math.cos(body.move_yaw_rad), math.sin(body.move_yaw_rad)
    body.roll_rad = math.atan2(sin * up[0] - cos * up[1], cos * left[1] - sin * left[0])


@device
def drag_per_s(through_air_mps: Vector, params: Record) -> float:
    airspeed_mps = math.sqrt(dot(through_air_mps, through_air_mps))
    return float(params.linear_drag_per_s + params.square_drag_per_m * airspeed_mps)


@device
def _translate(body: Record, params: Record, push_mps2: Vector, wind_mps: Vector) -> None:
    """The trapezoid rule, which no amount of drag upsets."""
    before_mps = (body.east_mps, body.north_mps, body.up_mps)
    air_mps = subtract(before_mps, wind_mps)
    first_mps2 = subtract(push_mps2, scale(air_mps, drag_per_s(air_mps, params)))
    rate_per_s = drag_per_s(add(air_mps, scale(first_mps2, TICK_S / 2)), params)
    accel_mps2 = subtract(push_mps2, scale(air_mps, rate_per_s))
    after_mps = add(before_mps, scale(accel_mps2, TICK_S / (1.0 + rate_per_s * TICK_S / 2)))
    body.east_mps, body.north_mps, body.up_mps = after_mps
    body.move_x_m, body.move_y_m, body.move_z_m = scale(add(before_mps, after_mps), TICK_S / 2)


@device
def _stand(body: Record) -> None:
    """Skid to a halt and settle level, still pressing down so that the support is felt."""
    speed_mps = math.hypot(body.east_mps, body.north_mps)
    kept = max(1.0 - _SKID_MPS2 * TICK_S / speed_mps, 0.0) if speed_mps > 0.0 else 0.0
    body.east_mps, body.north_mps = body.east_mps * kept, body.north_mps * kept
    body.up_mps = -GRAVITY_MPS2 * TICK_S
    body.move_x_m, body.move_y_m = body.east_mps * TICK_S, body.north_mps * TICK_S
    body.move_z_m, body.move_yaw_rad = body.up_mps * TICK_S / 2, 0.0
    body.spin_x_radps = body.spin_y_radps = body.spin_z_radps = 0.0
    body.pitch_rad = approach(body.pitch_rad, 0.0, _SETTLING_RADPS * TICK_S)
    body.roll_rad = approach(body.roll_rad, 0.0, _SETTLING_RADPS * TICK_S)


@device
def fly(body: Record, state: Record, params: Record, wanted: Rotors, wind_mps: Vector) -> None:
    """One tick. Velocity and spin are read from the body, where a contact may have cut them."""
    thrusts = _spool_rotors(state, params, wanted)
    lift_mps2 = (thrusts[0] + thrusts[1]) + (thrusts[2] + thrusts[3])
    before = axes_of(body.yaw_rad, body.pitch_rad, body.roll_rad)[2]
    if state.supported and lift_mps2 * before[2] <= GRAVITY_MPS2:
        _stand(body)
        return
    _rotate(body, thrusts)
    after = axes_of(body.yaw_rad + body.move_yaw_rad, body.pitch_rad, body.roll_rad)[2]
    push_mps2 = subtract(scale(add(before, after), lift_mps2 / 2), (0.0, 0.0, GRAVITY_MPS2))
    _translate(body, params, push_mps2, wind_mps)
