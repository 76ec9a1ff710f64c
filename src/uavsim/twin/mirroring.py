"""From the protocol's frames to the world's twin."""

import math

from uavsim.geometry.pose import Pose
from uavsim.geometry.wire import vector_from_wire, yaw_from_wire
from uavsim.sim.mirror import Lamps, Mirror
from uavsim.twin.messages import DriveData, FrameRecord


def mirror_of(frame: FrameRecord, drive: DriveData | None = None) -> Mirror:
    """Only `drive` knows of fog lights and wipers, and one frame cannot tell the yaw rate."""
    wheels, lights = frame.wheels, frame.visual.lights
    east_m, north_m, _ = vector_from_wire((frame.pos.x, frame.pos.y, frame.pos.z))
    tilt_rad = -math.radians(frame.euler.pitch), math.radians(frame.euler.roll)
    return Mirror(
        Pose(east_m, north_m, 0.0, yaw_from_wire(frame.euler.yaw), *tilt_rad),  # tracks are flat
        vector_from_wire((frame.vel.x, frame.vel.y, frame.vel.z)),
        0.0,
        tuple(math.radians(wheel.rot) for wheel in (wheels.fl, wheels.fr, wheels.rl, wheels.rr)),
        -math.radians(wheels.steer_angle),
        Lamps(
            lights.head, lights.turn, lights.brake, lights.reverse, bool(drive and drive.lights.fog)
        ),
        drive.misc.wiper if drive else 0,
        frame.elapsed,
    )
