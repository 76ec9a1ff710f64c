"""The standard ROS 2 messages of a recording, in the frames that the live graph has."""

from collections.abc import Iterable

from uavsim.geometry.pose import Pose, Vector
from uavsim.recording.cdr import Message, MessageType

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
TF = MessageType("tf2_msgs/TFMessage", DEFINITIONS)
ODOMETRY = MessageType("nav_msgs/Odometry", DEFINITIONS)
FIX = MessageType("sensor_msgs/NavSatFix", DEFINITIONS)
_FIXED_BY_GPS = {"status": 0, "service": 1}


def _header(time_ns: int, frame: str) -> Message:
    seconds, nanoseconds = divmod(time_ns, 10**9)
    return {"stamp": {"sec": seconds % 2**31, "nanosec": nanoseconds}, "frame_id": frame}


def _xyz(vector: tuple[float, ...]) -> Message:
    return {"x": vector[0], "y": vector[1], "z": vector[2]}


def transforms(time_ns: int, vehicles: Iterable[tuple[str, Pose]]) -> Message:
    """`map` to `NAME/odom` to `NAME/base_link`, so that a tool can start anywhere in the file."""
    return {
        "transforms": [
            {
                "header": _header(time_ns, parent),
                "child_frame_id": child,
                "transform": {"translation": _xyz(link), "rotation": link.quaternion()._asdict()},
            }
            for name, pose in vehicles
            for parent, child, link in (
                (MAP_FRAME, f"{name}/odom", Pose()),
                (f"{name}/odom", f"{name}/base_link", pose),
            )
        ]
    }


def odometry(
    time_ns: int, name: str, pose: Pose, world_velocity_mps: Vector, body_spin_radps: Vector
) -> Message:
    twist = {"linear": _xyz(pose.to_body(world_velocity_mps)), "angular": _xyz(body_spin_radps)}
    return {
        "header": _header(time_ns, f"{name}/odom"),
        "child_frame_id": f"{name}/base_link",
        "pose": {"pose": {"position": _xyz(pose), "orientation": pose.quaternion()._asdict()}},
        "twist": {"twist": twist},
    }


def fix(
    time_ns: int, name: str, latitude_deg: float, longitude_deg: float, altitude_m: float
) -> Message:
    return {
        "header": _header(time_ns, f"{name}/base_link"),
        "status": _FIXED_BY_GPS,
        "latitude": latitude_deg,
        "longitude": longitude_deg,
        "altitude": altitude_m,
    }
