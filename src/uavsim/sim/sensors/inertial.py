"""What a vehicle feels of its own motion: the IMU, wheel odometry and GNSS."""

import math

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.noise import normal
from uavsim.sim.kernels.vectors import axes_of, to_local, wrap
from uavsim.sim.records import GRAVITY_MPS2, TICK_S, Array, Record, record
from uavsim.sim.sensors.noise_streams import GNSS, IMU, IMU_BIAS, ODOMETRY, ODOMETRY_SCALE

# What these sensors keep from tick to tick. Odometry counts from the spawn, x ahead.
SENSED = record("""
    ahead_m left_m yaw_rad forward_mps yaw_rate_radps
    last_east_mps last_north_mps last_up_mps
""")
ODOMETRY_ERRORS = record("scale_error noise")


@device
def _velocity_at_mps(body: Record, place_m: Array) -> tuple[float, float]:
    """East and north, of the point that is `place_m` ahead and left of a level body's middle."""
    east_m = body.cos_yaw * place_m[0] - body.sin_yaw * place_m[1]
    north_m = body.sin_yaw * place_m[0] + body.cos_yaw * place_m[1]
    return body.east_mps - body.spin_z_radps * north_m, body.north_mps + body.spin_z_radps * east_m


@kernel
def sense_tick(
    chosen: Array,
    worlds: Array,
    bodies: Array,
    errors: Array,
    imus_m: Array,
    sensed: Array,
    start: bool,
) -> None:
    """At the `start` of a tick, note velocities. At its end, add the move that the wheels made."""
    for number in range(len(chosen)):
        world = worlds[chosen[number]]
        for index in range(world.first_body, world.first_body + world.body_count):
            body, own, error = bodies[index], sensed[index], errors[index]
            if start:
                own.last_east_mps, own.last_north_mps = _velocity_at_mps(body, imus_m[index])
                own.last_up_mps = body.up_mps
                continue
            # The wanted move, not the one made: wheels that slip against a wall still count.
            chord_rad = body.yaw_rad - body.spin_z_radps * TICK_S + body.move_yaw_rad / 2
            ahead_m = math.cos(chord_rad) * body.move_x_m + math.sin(chord_rad) * body.move_y_m
            left_m = math.cos(chord_rad) * body.move_y_m - math.sin(chord_rad) * body.move_x_m
            turn_rad, key = body.move_yaw_rad, body.noise_key
            if error.scale_error > 0.0:
                scale = 1.0 + error.scale_error * normal(key, ODOMETRY_SCALE, 0, 0)
                ahead_m, left_m = scale * ahead_m, scale * left_m
                turn_rad *= 1.0 + error.scale_error * normal(key, ODOMETRY_SCALE, 0, 1)
            if error.noise > 0.0:
                effort = math.sqrt(abs(ahead_m) + abs(turn_rad))
                turn_rad += error.noise * effort * normal(key, ODOMETRY, world.tick, 0)
                ahead_m += (
                    error.noise * math.sqrt(abs(ahead_m)) * normal(key, ODOMETRY, world.tick, 1)
                )
            cos, sin = math.cos(own.yaw_rad + turn_rad / 2), math.sin(own.yaw_rad + turn_rad / 2)
            own.ahead_m += ahead_m * cos - left_m * sin
            own.left_m += ahead_m * sin + left_m * cos
            own.yaw_rad = wrap(own.yaw_rad + turn_rad)
            own.forward_mps, own.yaw_rate_radps = ahead_m / TICK_S, turn_rad / TICK_S


@kernel
def read_imus(
    readers: Array,
    imus_m: Array,
    spreads: tuple[float, float, float, float],
    world_of: Array,
    worlds: Array,
    bodies: Array,
    sensed: Array,
    readings: Array,
) -> None:
    """Specific force, then spin, in the body frame. `spreads` are their noises, then biases."""
    for number in range(len(readers)):
        index = readers[number]
        body, own, tick = bodies[index], sensed[index], worlds[world_of[index]].tick
        east_mps, north_mps = _velocity_at_mps(body, imus_m[index])
        force_mps2 = to_local(
            axes_of(body.yaw_rad, body.pitch_rad, body.roll_rad),
            (
                (east_mps - own.last_east_mps) / TICK_S,
                (north_mps - own.last_north_mps) / TICK_S,
                (body.up_mps - own.last_up_mps) / TICK_S + GRAVITY_MPS2,
            ),
        )
        spin_radps = (body.spin_x_radps, body.spin_y_radps, body.spin_z_radps)
        for axis in range(6):
            readings[number, axis] = (
                (force_mps2[axis] if axis < 3 else spin_radps[axis - 3])
                + spreads[axis // 3] * normal(body.noise_key, IMU, tick, axis)
                + spreads[2 + axis // 3] * normal(body.noise_key, IMU_BIAS, 0, axis)
            )


@kernel
def read_fixes(
    readers: Array, noise_m: float, world_of: Array, worlds: Array, bodies: Array, fixes_m: Array
) -> None:
    """East, north and up as the receiver believes them."""
    for number in range(len(readers)):
        body, tick = bodies[readers[number]], worlds[world_of[readers[number]]].tick
        fixes_m[number, 0] = body.x_m + noise_m * normal(body.noise_key, GNSS, tick, 0)
        fixes_m[number, 1] = body.y_m + noise_m * normal(body.noise_key, GNSS, tick, 1)
        fixes_m[number, 2] = body.z_m + 2 * noise_m * normal(body.noise_key, GNSS, tick, 2)
