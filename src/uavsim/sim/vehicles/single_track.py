"""A car as two axles whose tyres slip. Forces are per unit of its mass.

Each tyre gives an impulse that never exceeds the one that would stop its sliding. So tyres only
take energy out, and the same equations hold at speed, at a standstill and in reverse, for a car of
any size.
"""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.vectors import add, clamp, dot, scale
from uavsim.sim.physics.drive import drive
from uavsim.sim.records import GRAVITY_MPS2, TICK_S, Record

ROLLING_MPS2 = 0.012 * GRAVITY_MPS2

_SUBSTEPS = 5  # tyres settle in about 10 ms for each 2 m/s of speed
_SUBSTEP_S = TICK_S / _SUBSTEPS
_LEAST_LOAD = 0.05  # the share of the weight that stays on either axle
_MOST_TRACTION = 0.9  # of an axle's grip: anti-lock brakes leave the rest to steer with
_MOST_FRONT_BITE = 0.9  # of what the rear can balance: stability control, so it ploughs, not spins
_AT_REST_MPS = 1e-4

# A motion is (forward m/s, left m/s, yaw rad/s) at the centre of mass. A tyre's direction is the
# triple whose dot product with the motion is the tyre's speed that way.


@device
def _pushed(motion: Vector, direction: Vector, impulse_mps: float, params: Record) -> Vector:
    response = (direction[0], direction[1], direction[2] / params.gyration_m2)
    return add(motion, scale(response, impulse_mps))


@device
def _resisted(motion: Vector, direction: Vector, force_mps2: float, params: Record) -> Vector:
    """The motion after friction of at most `force_mps2` has acted along `direction`."""
    stopping_mps = -dot(motion, direction) / (1.0 + direction[2] ** 2 / params.gyration_m2)
    most_mps = force_mps2 * _SUBSTEP_S
    return _pushed(motion, direction, clamp(stopping_mps, -most_mps, most_mps), params)


@device
def _side_force_mps2(
    motion: Vector, along: Vector, across: Vector, stiffness_mps2: float, grip_mps2: float
) -> float:
    """Linear in the slip at first, then levelling off at the grip."""
    slip = abs(dot(motion, across)) / max(abs(dot(motion, along)), _AT_REST_MPS)
    linear_mps2 = stiffness_mps2 * slip
    return linear_mps2 / math.sqrt(math.sqrt(1.0 + (linear_mps2 / grip_mps2) ** 4))


@device
def _substep(
    motion: Vector,
    front: tuple[Vector, Vector],
    state: Record,
    params: Record,
    engine_mps2: float,
    brakes_mps2: float,
) -> Vector:
    rear = ((1.0, 0.0, 0.0), (0.0, 1.0, -params.rear_m))
    shift_m = state.traction_mps2 / GRAVITY_MPS2 * params.mass_height_m
    share = (params.rear_m - shift_m) / (params.front_m + params.rear_m)
    share = clamp(share, _LEAST_LOAD, 1.0 - _LEAST_LOAD)
    front_load, rear_load = share * GRAVITY_MPS2, (1.0 - share) * GRAVITY_MPS2
    front_grip, rear_grip = params.friction * front_load, params.friction * rear_load

    # The brakes follow the load, and so does an engine that drives all wheels.
    driven_share = share if params.all_wheels else 1.0
    most_pull = _MOST_TRACTION * front_grip
    pull = clamp(engine_mps2 * driven_share, -most_pull, most_pull)
    rear_pull = pull * (1.0 - driven_share) / driven_share
    slowing = min(brakes_mps2 + ROLLING_MPS2, _MOST_TRACTION * params.friction * GRAVITY_MPS2)
    front_brake, rear_brake = slowing * share, slowing * (1.0 - share)
    rear_spare = math.sqrt(rear_grip**2 - max(abs(rear_pull), rear_brake) ** 2)
    front_spare = min(
        math.sqrt(front_grip**2 - max(abs(pull), front_brake) ** 2),
        _MOST_FRONT_BITE * rear_spare * params.rear_m / params.front_m,
    )

    # The frame turns under the velocity, and the air slows it.
    turn_rad = motion[2] * _SUBSTEP_S
    kept = 1.0 / (1.0 + params.drag_per_m * math.hypot(motion[0], motion[1]) * _SUBSTEP_S)
    cos, sin = kept * math.cos(turn_rad), kept * math.sin(turn_rad)
    motion = (cos * motion[0] + sin * motion[1], cos * motion[1] - sin * motion[0], motion[2])

    front_side = _side_force_mps2(motion, *front, params.front_stiffness * front_load, front_spare)
    rear_side = _side_force_mps2(motion, *rear, params.rear_stiffness * rear_load, rear_spare)
    before_mps = motion[0]
    motion = _pushed(motion, front[0], pull * _SUBSTEP_S, params)
    if params.all_wheels:
        motion = _pushed(motion, rear[0], rear_pull * _SUBSTEP_S, params)
    motion = _resisted(motion, front[0], front_brake, params)
    motion = _resisted(motion, rear[0], rear_brake, params)
    state.traction_mps2 = (motion[0] - before_mps) / _SUBSTEP_S
    motion = _resisted(motion, front[1], front_side, params)
    return _resisted(motion, rear[1], rear_side, params)


@device
def motion_of(body: Record) -> Vector:
    """Read from the body, where the world leaves what a contact allowed."""
    return (
        body.cos_yaw * body.east_mps + body.sin_yaw * body.north_mps,
        body.cos_yaw * body.north_mps - body.sin_yaw * body.east_mps,
        body.spin_z_radps,
    )


@device
def roll_on(
    body: Record,
    state: Record,
    params: Record,
    steer_rad: float,
    engine_mps2: float,
    brakes_mps2: float,
) -> None:
    """One tick, in which the front wheels turn evenly to `steer_rad`, positive to the left."""
    motion = motion_of(body)
    is_parked = engine_mps2 == 0.0 and motion == (0.0, 0.0, 0.0)
    if is_parked:  # as most of a junction's cars are; the substeps would give the same
        state.traction_mps2 = 0.0
    for number in range(0 if is_parked else _SUBSTEPS):
        angle_rad = state.steer_rad + (steer_rad - state.steer_rad) * (number + 0.5) / _SUBSTEPS
        cos, sin = math.cos(angle_rad), math.sin(angle_rad)
        front = ((cos, sin, sin * params.front_m), (-sin, cos, cos * params.front_m))
        motion = _substep(motion, front, state, params, engine_mps2, brakes_mps2)
    state.steer_rad = steer_rad
    if abs(engine_mps2) <= brakes_mps2 + ROLLING_MPS2 and dot(motion, motion) < _AT_REST_MPS**2:
        motion = (0.0, 0.0, 0.0)
    drive(body, motion[0], motion[1], 0.0, motion[2])
