"""When a contact is a crash: a hit that is too hard, or coming down tipped over."""

import math

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.vectors import dot, scale, subtract
from uavsim.sim.records import TICK_S, Array, Record, record

# What a body survives, and whether it has met with more. Its model's `reset` sets all three.
CRASH = record(floats="most_hit_mps most_tilt_rad", integers="crashed")


def unbreakable(count: int) -> Array:
    """`CRASH` records of bodies that survive anything."""
    return np.full(count, np.array((math.inf, math.inf, 0), CRASH))


@device
def _is_tipped(body: Record, crash: Record) -> bool:
    return bool(math.acos(math.cos(body.pitch_rad) * math.cos(body.roll_rad)) > crash.most_tilt_rad)


@device
def judge_hit(bodies: Array, crashes: Array, own: int, other: int, normal: Vector) -> bool:
    """Whether `own` crashes now, on a surface of the body `other`, or of the world if that is -1.

    Only the speed across the surface counts, so a graze is survived. The other body may crash too.
    """
    body, crash = bodies[own], crashes[own]
    velocity_mps = scale((body.move_x_m, body.move_y_m, body.move_z_m), 1.0 / TICK_S)
    if other >= 0:
        peer = bodies[other]
        velocity_mps = subtract(velocity_mps, (peer.east_mps, peer.north_mps, peer.up_mps))
    hit_mps = -dot(velocity_mps, normal)
    if other >= 0 and hit_mps > crashes[other].most_hit_mps:
        crashes[other].crashed = 1
    if crash.crashed:
        return False
    crash.crashed = hit_mps > crash.most_hit_mps or (normal[2] > 0.0 and _is_tipped(body, crash))
    return bool(crash.crashed)
