"""The standard ROS 2 messages of a recording, in the frames that the live graph has."""

import functools
from collections.abc import Iterable
from types import SimpleNamespace as Message

import numpy as np

from uavsim.geometry.pose import Pose, Vector
from uavsim.recording.cdr import MessageType
from uavsim.scenario.ros_names import MAP_FRAME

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
    "sensor_msgs/Range": (
        _HEADER + "uint8 radiation_type\nfloat32 field_of_view\nfloat32 min_range\n"
        "float32 max_range\nfloat32 range\nfloat32 variance"
    ),
    "sensor_msgs/LaserScan": (
        _HEADER + "float32 angle_min\nfloat32 angle_max\nfloat32 angle_increment\n"
        "float32 time_increment\nfloat32 scan_time\nfloat32 range_min\nfloat32 range_max\n"
        "float32[] ranges\nfloat32[] intensities"
    ),
    "sensor_msgs/Imu": (
        _HEADER + "geometry_msgs/Quaternion orientation\nfloat64[9] orientation_covariance\n"
        "geometry_msgs/Vector3 angular_velocity\nfloat64[9] angular_velocity_covariance\n"
        "geometry_msgs/Vector3 linear_acceleration\nfloat64[9] linear_acceleration_covariance"
    ),
    "sensor_msgs/Image": (
        _HEADER + "uint32 height\nuint32 width\nstring encoding\nuint8 is_bigendian\n"
        "uint32 step\nuint8[] data"
    ),
    "sensor_msgs/RegionOfInterest": (
        "uint32 x_offset\nuint32 y_offset\nuint32 height\nuint32 width\nbool do_rectify"
    ),
    "sensor_msgs/CameraInfo": (
        _HEADER + "uint32 height\nuint32 width\nstring distortion_model\nfloat64[] d\n"
        "float64[9] k\nfloat64[9] r\nfloat64[12] p\nuint32 binning_x\nuint32 binning_y\n"
        "sensor_msgs/RegionOfInterest roi"
    ),
    "sensor_msgs/JointState": (
        _HEADER + "string[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort"
    ),
    "std_msgs/MultiArrayDimension": "string label\nuint32 size\nuint32 stride",
    "std_msgs/MultiArrayLayout": "std_msgs/MultiArrayDimension[] dim\nuint32 data_offset",
    "std_msgs/Float32MultiArray": "std_msgs/MultiArrayLayout layout\nfloat32[] data",
}
TF = MessageType.of("tf2_msgs/TFMessage", DEFINITIONS)
ODOMETRY = MessageType.of("nav_msgs/Odometry", DEFINITIONS)
FIX = MessageType.of("sensor_msgs/NavSatFix", DEFINITIONS)
_FIXED_BY_GPS = Message(status=0, service=1)
_NO_COVARIANCE = np.zeros(36)


@functools.cache
def message_type(name: str) -> MessageType:
    return MessageType.of(name, DEFINITIONS)


def _header(time_ns: int, frame: str) -> Message:
    seconds, nanoseconds = divmod(time_ns, 10**9)
    return Message(stamp=Message(sec=seconds % 2**31, nanosec=nanoseconds), frame_id=frame)


def _xyz(vector: tuple[float, ...]) -> Message:
    return Message(x=vector[0], y=vector[1], z=vector[2])


def vehicle_links(name: str, pose: Pose) -> list[tuple[str, str, Pose]]:
    """`map` to `NAME/odom` to `NAME/base_link`, so that a tool can start anywhere in the file."""
    return [(MAP_FRAME, f"{name}/odom", Pose()), (f"{name}/odom", f"{name}/base_link", pose)]


def transforms(time_ns: int, links: Iterable[tuple[str, str, Pose]]) -> Message:
    """Each link is a parent, a child, and the child's pose in the parent."""
    return Message(
        transforms=[
            Message(
                header=_header(time_ns, parent),
                child_frame_id=child,
                transform=Message(translation=_xyz(link), rotation=link.quaternion()),
            )
            for parent, child, link in links
        ]
    )


def odometry(
    time_ns: int,
    name: str,
    pose: Pose,
    world_velocity_mps: Vector,
    body_spin_radps: Vector,
    frames: tuple[str, str] = ("odom", "base_link"),
) -> Message:
    place = Message(position=_xyz(pose), orientation=pose.quaternion())
    twist = Message(linear=_xyz(pose.to_body(world_velocity_mps)), angular=_xyz(body_spin_radps))
    return Message(
        header=_header(time_ns, f"{name}/{frames[0]}"),
        child_frame_id=f"{name}/{frames[1]}",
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
