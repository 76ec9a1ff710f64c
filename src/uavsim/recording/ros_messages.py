"""The standard ROS 2 messages of a recording, in the frames that the live graph has."""

from collections.abc import Iterable
from types import SimpleNamespace as Message

import numpy as np

from uavsim.geometry.pose import Pose, Vector
from uavsim.recording.cdr import MessageType

MAP_FRAME = "map"
_XYZ = "float64 x\nfloat64 y\nfloat64 z"
_HEADER = "std_msgs/Header header\n"
DEFINITIONS = {
    "builtin_interfaces/Time": "int32 sec\nuint32 nanosec",
    "std_msgs/Header": "builtin_interfaces/Time stamp\nstring frame_id",
    "geometry_msgs/Point": _XYZ,
    "geometry_msgs/Vector3": _XYZ,
    "geometry_msgs/Quaternion": _XYZ + "\nfloat64 w",
    "geometry_msgs/Pose": "geometry_msgs/Point position\ngeometry_msgs/Quaternion orientation",
    "geometry_msgs/Twist": "geometry_msgs/Vector3 linear\ngeometry_msgs/Vector3 angular",
    "geometry_msgs/PoseWithCovariance": "geometry_msgs/Pose pose\nfloat64[36] covariance",
    "geometry_msgs/TwistWithCovariance": "geometry_msgs/Twist twist\nfloat64[36] covariance",
    "geometry_msgs/Transform": (
        "geometry_msgs/Vector3 translation\ngeometry_msgs/Quaternion rotation"
    ),
    "geometry_msgs/TransformStamped": (
        _HEADER + "string child_frame_id\ngeometry_msgs/Transform transform"
    ),
    "tf2_msgs/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "nav_msgs/Odometry": (
        _HEADER + "string child_frame_id\ngeometry_msgs/PoseWithCovariance pose\n"
        "geometry_msgs/TwistWithCovariance twist"
    ),
    "sensor_msgs/NavSatStatus": "int8 status\nuint16 service",
    "sensor_msgs/NavSatFix": (
        _HEADER + "sensor_msgs/NavSatStatus status\nfloat64 latitude\nfloat64 longitude\n"
        "float64 altitude\nfloat64[9] position_covariance\nuint8 position_covariance_type"
    ),
}
TF = MessageType.of("tf2_msgs/TFMessage", DEFINITIONS)
ODOMETRY = MessageType.of("nav_msgs/Odometry", DEFINITIONS)
FIX = MessageType.of("sensor_msgs/NavSatFix", DEFINITIONS)
_FIXED_BY_GPS = Message(status=0, service=1)
_NO_COVARIANCE = np.zeros(36)


def _header(time_ns: int, frame: str) -> Message:
    seconds, nanoseconds = divmod(time_ns, 10**9)
    return Message(stamp=Message(sec=seconds % 2**31, nanosec=nanoseconds), frame_id=frame)


def _xyz(vector: tuple[float, ...]) -> Message:
    return Message(x=vector[0], y=vector[1], z=vector[2])


def transforms(time_ns: int, vehicles: Iterable[tuple[str, Pose]]) -> Message:
    """`map` to `NAME/odom` to `NAME/base_link`, so that a tool can start anywhere in the file."""
    return Message(
        transforms=[
            Message(
                header=_header(time_ns, parent),
                child_frame_id=child,
                transform=Message(translation=_xyz(link), rotation=link.quaternion()),
            )
            for name, pose in vehicles
            for parent, child, link in (
                (MAP_FRAME, f"{name}/odom", Pose()),
                (f"{name}/odom", f"{name}/base_link", pose),
            )
        ]
    )


def odometry(
    time_ns: int, name: str, pose: Pose, world_velocity_mps: Vector, body_spin_radps: Vector
) -> Message:
    place = Message(position=_xyz(pose), orientation=pose.quaternion())
    twist = Message(linear=_xyz(pose.to_body(world_velocity_mps)), angular=_xyz(body_spin_radps))
    return Message(
        header=_header(time_ns, f"{name}/odom"),
        child_frame_id=f"{name}/base_link",
        pose=Message(pose=place, covariance=_NO_COVARIANCE),
        twist=Message(twist=twist, covariance=_NO_COVARIANCE),
    )


def fix(
    time_ns: int, name: str, latitude_deg: float, longitude_deg: float, altitude_m: float
) -> Message:
    return Message(
        header=_header(time_ns, f"{name}/base_link"),
        status=_FIXED_BY_GPS,
        latitude=latitude_deg,
        longitude=longitude_deg,
        altitude=altitude_m,
        position_covariance=_NO_COVARIANCE[:9],
        position_covariance_type=0,
    )
