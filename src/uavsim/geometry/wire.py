"""The one place that knows the axes of the HTTP contract and of scenario files.

Those are left-handed: (x, y, z) is (east, up, north), and yaw runs clockwise from north.
"""

import math

from uavsim.geometry.pose import Pose, Quaternion, Vector, wrap_angle


def vector_to_wire(world: Vector) -> Vector:
    """Convert (east, north, up) to the wire's (east, up, north)."""
    return world[0], world[2], world[1]


def vector_from_wire(wire: Vector) -> Vector:
    """Convert the wire's (east, up, north) to (east, north, up)."""
    return wire[0], wire[2], wire[1]


def spin_to_wire(world_radps: Vector) -> Vector:
    """Convert an angular velocity to the wire's axes, which reverses its sense."""
    return 0.0 - world_radps[0], 0.0 - world_radps[2], 0.0 - world_radps[1]


def yaw_from_wire(yaw_deg: float) -> float:
    """Convert degrees clockwise from north to radians anticlockwise from east."""
    return wrap_angle(math.radians(90.0 - yaw_deg))


def yaw_to_wire(yaw_rad: float) -> float:
    """Convert radians anticlockwise from east to degrees clockwise from north."""
    return 90.0 - math.degrees(yaw_rad)


def rotation_to_wire(pose: Pose) -> Quaternion:
    """The attitude of a body whose own axes are x right, y up, z forward."""
    # Relative to facing north, forward is the wire's z and left is its -x.
    turn = pose._replace(yaw_rad=wrap_angle(pose.yaw_rad - math.pi / 2)).quaternion()
    return Quaternion(turn.y + 0.0, 0.0 - turn.z, 0.0 - turn.x, turn.w)
