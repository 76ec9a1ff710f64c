"""Turning a vehicle's twist into the move that it asks of the world."""

import math

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.records import TICK_S, Array, Record


@device
def drive(
    body: Record, forward_mps: float, left_mps: float, up_mps: float, yaw_rate_radps: float
) -> None:
    """Hold a twist for one tick. The path is the exact arc."""
    turn_rad = yaw_rate_radps * TICK_S
    sin_half, cos_half = math.sin(turn_rad / 2), math.cos(turn_rad / 2)
    chord_s = TICK_S * (sin_half / (turn_rad / 2) if abs(turn_rad) > 1e-9 else 1.0)
    east_mps = body.cos_yaw * forward_mps - body.sin_yaw * left_mps
    north_mps = body.sin_yaw * forward_mps + body.cos_yaw * left_mps
    for half in range(2):
        east_mps, north_mps = (
            cos_half * east_mps - sin_half * north_mps,
            sin_half * east_mps + cos_half * north_mps,
        )
        if half == 0:
            body.move_x_m, body.move_y_m = east_mps * chord_s, north_mps * chord_s
    body.move_z_m, body.move_yaw_rad = up_mps * TICK_S, turn_rad
    body.east_mps, body.north_mps, body.up_mps = east_mps, north_mps, up_mps
    body.spin_z_radps = yaw_rate_radps


@kernel
def drive_members(bodies: Array, members: Array, twists: Array, moving: Array) -> None:
    """`drive` for models in NumPy or plain Python: row `slot` of `twists` is that member's."""
    for slot in range(len(members)):
        if moving[members[slot]]:
            body, twist = bodies[members[slot]], twists[slot]
            drive(body, twist[0], twist[1], twist[2] if body.flies else 0.0, twist[3])
