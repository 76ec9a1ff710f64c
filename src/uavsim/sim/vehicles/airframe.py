"""A rigid body under four rotors, gravity and drag. Forces are per unit of its mass."""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.vectors import (
    Axes,
    add,
    approach,
    axes_of,
    cross,
    dot,
    scale,
    subtract,
    to_local,
    to_parent,
)
from uavsim.sim.physics.motion import WALL_FRICTION
from uavsim.sim.records import GRAVITY_MPS2, Record

# Front left, front right, rear left, rear right. The first and the last spin clockwise from above.
Rotors = tuple[float, float, float, float]
Attitude = tuple[Axes, Axes]  # in the world, and without the yaw
ROTOR_NAMES = ("front_left", "front_right", "rear_left", "rear_right")
_CORNERS = ((1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0))  # ahead and left

ROTOR_OFFSET_M = 0.095  # of the default frame: ahead or behind, and to either side
AIRFRAME_PARAMS = """
    substep_s rotor_lag_s rotor_memory roll_response_per_m pitch_response_per_m yaw_response_per_m
    roll_gyration_m pitch_gyration_m yaw_gyration_m roll_coupling pitch_coupling yaw_coupling
    spin_damping_per_s linear_drag_per_s square_drag_per_m
    rotor_offset_m edgewise_drag_per_s axial_drag_per_s
"""
AIRFRAME_INTEGERS = "substeps speed_lags has_rotor_drag"

_SKID_MPS2 = 0.8 * GRAVITY_MPS2
_SETTLING_RADPS = 6.0  # how fast it tips back onto its legs


def couplings(gyration_m: Vector) -> Vector:
    """In Euler's equations: each axis's acceleration over the product of the other two spins."""
    x, y, z = gyration_m
    return (y / x) ** 2 - (z / x) ** 2, (z / y) ** 2 - (x / y) ** 2, (x / z) ** 2 - (y / z) ** 2


@device
def is_supported(body: Record) -> bool:
    """On the ground or a roof. A wall can hold it up too, but only against a flatter push."""
    level_m = math.hypot(body.move_x_m, body.move_y_m)
    held = -body.move_z_m > WALL_FRICTION * level_m and body.up_mps > -1e-9
    return bool(body.z_m <= 0.0 or held)


@device
def _spool(thrust_mps2: float, wanted_mps2: float, params: Record) -> tuple[float, float]:
    """A rotor's thrust at the end of the substep, and its mean over the substep."""
    memory = params.rotor_memory
    mean_share = (1.0 - memory) * params.rotor_lag_s / params.substep_s
    if params.speed_lags:
        speed = math.sqrt(wanted_mps2)
        gap = math.sqrt(thrust_mps2) - speed
        above_mps2 = gap * mean_share * (2.0 * speed + gap * (1.0 + memory) / 2)
        return (speed + gap * memory) ** 2, wanted_mps2 + above_mps2
    gap_mps2 = thrust_mps2 - wanted_mps2
    return wanted_mps2 + gap_mps2 * memory, wanted_mps2 + gap_mps2 * mean_share


@device
def _spool_rotors(state: Record, params: Record, wanted: Rotors) -> Rotors:
    # All are computed before any is stored, so that what they share is computed once.
    front_left = _spool(state.front_left_mps2, wanted[0], params)
    front_right = _spool(state.front_right_mps2, wanted[1], params)
    rear_left = _spool(state.rear_left_mps2, wanted[2], params)
    rear_right = _spool(state.rear_right_mps2, wanted[3], params)
    state.front_left_mps2, state.front_right_mps2 = front_left[0], front_right[0]
    state.rear_left_mps2, state.rear_right_mps2 = rear_left[0], rear_right[0]
    return front_left[1], front_right[1], rear_left[1], rear_right[1]


@device
def rotor_push_radps2(thrusts: Rotors, params: Record) -> Vector:
    """The angular acceleration that the rotors give."""
    front_left, front_right, rear_left, rear_right = thrusts
    return (
        params.roll_response_per_m * ((front_left + rear_left) - (front_right + rear_right)),
        params.pitch_response_per_m * ((rear_left + rear_right) - (front_left + front_right)),
        params.yaw_response_per_m * ((front_left + rear_right) - (front_right + rear_left)),
    )


@device
def rotor_drag(
    body: Record, params: Record, axes: Axes, thrusts: Rotors, wind_mps: Vector
) -> tuple[Vector, Vector]:
    """The acceleration that it gives in the world frame, and the angular one in the body's.

    Each hub is held back in proportion to its own airspeed and its rotor's speed.
    """
    air_mps = to_local(axes, subtract((body.east_mps, body.north_mps, body.up_mps), wind_mps))
    spin_radps = (body.spin_x_radps, body.spin_y_radps, body.spin_z_radps)
    force = torque = (0.0, 0.0, 0.0)
    for number in range(len(thrusts)):
        ahead, left = _CORNERS[number]
        hub_m = scale((ahead, left, 0.0), params.rotor_offset_m)
        x, y, z = add(air_mps, cross(spin_radps, hub_m))
        edgewise, axial = params.edgewise_drag_per_s, params.axial_drag_per_s
        speed_share = math.sqrt(thrusts[number] / params.weakest_mps2)
        own = scale((edgewise * x, edgewise * y, axial * z), -speed_share)
        force, torque = add(force, own), add(torque, cross(hub_m, own))
    return to_parent(axes, force), (
        torque[0] / params.roll_gyration_m**2,
        torque[1] / params.pitch_gyration_m**2,
        torque[2] / params.yaw_gyration_m**2,
    )


@device
def _spin_energy(spin_radps: Vector, params: Record) -> float:
    x, y, z = spin_radps
    rim_mps = (x * params.roll_gyration_m, y * params.pitch_gyration_m, z * params.yaw_gyration_m)
    return dot(rim_mps, rim_mps)


@device
def _coasted(spin_radps: Vector, params: Record) -> Vector:
    """Euler's equations without torque. With equal roll and pitch inertia, an exact precession."""
    x, y, z = spin_radps
    angle_rad = (params.pitch_coupling - params.roll_coupling) / 2 * z * params.substep_s
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    x, y = cos * x - sin * y, sin * x + cos * y
    if params.yaw_coupling == 0.0:
        return x, y, z
    # The rest is one explicit step, held to the same energy so that no spin can grow by it.
    uneven = (params.pitch_coupling + params.roll_coupling) / 2
    rest_radps2 = (uneven * y * z, uneven * x * z, params.yaw_coupling * x * y)
    after_radps = add((x, y, z), scale(rest_radps2, params.substep_s))
    energy = _spin_energy(after_radps, params)
    if energy == 0.0:
        return after_radps
    return scale(after_radps, math.sqrt(_spin_energy(spin_radps, params) / energy))


@device
def _next_spin(spin_radps: Vector, push_radps2: Vector, params: Record) -> Vector:
    """Half the push on each side of the coasting is second order.

    A tick that is not divided takes it all afterwards, as the runs that users have stored did.
    """
    gained_radps = scale(push_radps2, params.substep_s)
    if params.substeps > 1:
        gained_radps = scale(gained_radps, 0.5)
        spin_radps = add(spin_radps, gained_radps)
    pushed_radps = add(_coasted(spin_radps, params), gained_radps)
    return scale(pushed_radps, 1.0 / (1.0 + params.spin_damping_per_s * params.substep_s))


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
def _rotate(body: Record, params: Record, axes: Axes, push_radps2: Vector) -> None:
    """Pitch and roll are the model's to set. Yaw is asked of the world, since the box turns.

    `axes` are the body's without its yaw.
    """
    before_radps = (body.spin_x_radps, body.spin_y_radps, body.spin_z_radps)
    after_radps = _next_spin(before_radps, push_radps2, params)
    body.spin_x_radps, body.spin_y_radps, body.spin_z_radps = after_radps
    turn_rad = to_parent(axes, scale(add(before_radps, after_radps), params.substep_s / 2))
    forward, left = _rotated(axes[0], turn_rad), _rotated(axes[1], turn_rad)
    up = cross(forward, left)
    yawed_rad = math.atan2(forward[1], forward[0])
    body.move_yaw_rad += yawed_rad
    body.pitch_rad = math.atan2(0.0 - forward[2], math.hypot(forward[0], forward[1]))
    # Taken from the new yaw, the roll is right even with the nose straight up.
    cos, sin = math.cos(yawed_rad), math.sin(yawed_rad)
    body.roll_rad = math.atan2(sin * up[0] - cos * up[1], cos * left[1] - sin * left[0])


@device
def drag_per_s(through_air_mps: Vector, params: Record) -> float:
    airspeed_mps = math.sqrt(dot(through_air_mps, through_air_mps))
    return float(params.linear_drag_per_s + params.square_drag_per_m * airspeed_mps)


@device
def _ask_move(body: Record, move_m: Vector) -> None:
    so_far_m = (body.move_x_m, body.move_y_m, body.move_z_m)
    body.move_x_m, body.move_y_m, body.move_z_m = add(so_far_m, move_m)


@device
def _translate(body: Record, params: Record, push_mps2: Vector, wind_mps: Vector) -> None:
    """The trapezoid rule, which no amount of drag upsets."""
    before_mps, step_s = (body.east_mps, body.north_mps, body.up_mps), params.substep_s
    air_mps = subtract(before_mps, wind_mps)
    first_mps2 = subtract(push_mps2, scale(air_mps, drag_per_s(air_mps, params)))
    rate_per_s = drag_per_s(add(air_mps, scale(first_mps2, step_s / 2)), params)
    accel_mps2 = subtract(push_mps2, scale(air_mps, rate_per_s))
    after_mps = add(before_mps, scale(accel_mps2, step_s / (1.0 + rate_per_s * step_s / 2)))
    body.east_mps, body.north_mps, body.up_mps = after_mps
    _ask_move(body, scale(add(before_mps, after_mps), step_s / 2))


@device
def _stand(body: Record, step_s: float) -> None:
    """Skid to a halt and settle level, still pressing down so that the support is felt."""
    speed_mps = math.hypot(body.east_mps, body.north_mps)
    kept = max(1.0 - _SKID_MPS2 * step_s / speed_mps, 0.0) if speed_mps > 0.0 else 0.0
    body.east_mps, body.north_mps = body.east_mps * kept, body.north_mps * kept
    body.up_mps = -GRAVITY_MPS2 * step_s
    _ask_move(body, scale((body.east_mps, body.north_mps, body.up_mps / 2), step_s))
    body.move_yaw_rad = 0.0
    body.spin_x_radps = body.spin_y_radps = body.spin_z_radps = 0.0
    body.pitch_rad = approach(body.pitch_rad, 0.0, _SETTLING_RADPS * step_s)
    body.roll_rad = approach(body.roll_rad, 0.0, _SETTLING_RADPS * step_s)


@device
def begin_tick(body: Record) -> None:
    """Clear the move that the substeps add up. Only -0.0 leaves every sum's bits as they are."""
    body.move_x_m = body.move_y_m = body.move_z_m = body.move_yaw_rad = -0.0


@device
def attitude_of(body: Record) -> Attitude:
    pitch_rad, roll_rad = body.pitch_rad, body.roll_rad
    turned = axes_of(body.yaw_rad + body.move_yaw_rad, pitch_rad, roll_rad)
    return turned, axes_of(0.0, pitch_rad, roll_rad)


@device
def fly(
    body: Record, state: Record, params: Record, wanted: Rotors, wind_mps: Vector, before: Attitude
) -> Attitude:
    """One substep. Velocity and spin are read from the body, where a contact may have cut them.

    It returns the attitude for the next, since the sines are most of the work.
    """
    thrusts, (axes, tilted) = _spool_rotors(state, params, wanted), before
    lift_mps2 = (thrusts[0] + thrusts[1]) + (thrusts[2] + thrusts[3])
    if state.supported and lift_mps2 * axes[2][2] <= GRAVITY_MPS2:
        _stand(body, params.substep_s)
        return attitude_of(body)
    push_radps2, pull_mps2 = rotor_push_radps2(thrusts, params), (0.0, 0.0, GRAVITY_MPS2)
    if params.has_rotor_drag:
        drag_mps2, drag_radps2 = rotor_drag(body, params, axes, thrusts, wind_mps)
        push_radps2, pull_mps2 = add(push_radps2, drag_radps2), subtract(pull_mps2, drag_mps2)
    _rotate(body, params, tilted, push_radps2)
    after = attitude_of(body)
    push_mps2 = subtract(scale(add(axes[2], after[0][2]), lift_mps2 / 2), pull_mps2)
    _translate(body, params, push_mps2, wind_mps)
    return after
