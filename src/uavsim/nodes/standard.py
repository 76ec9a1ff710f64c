"""Standard ROS messages, made from the simulator's own types."""

import array
import math
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, Range
from std_msgs.msg import Header

from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.camera import Mount, focal_length_px
from uavsim.sim.descriptors import RangeMount
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.reports import VehicleState
from uavsim.sim.sensors.proximity import LEAST_RANGE_M

MAP_FRAME = "map"
OPTICAL_IN_CAMERA = Pose(yaw_rad=-math.pi / 2, roll_rad=-math.pi / 2)  # z ahead, x right, y down
_ULTRASONIC_CONE_RAD = 0.26


def stamp_of(ticks: int) -> Time:
    seconds, rest = divmod(ticks, TICKS_PER_S)
    return Time(sec=seconds, nanosec=rest * (10**9 // TICKS_PER_S))


def _xyz(kind: type, vector: Vector) -> Any:
    return kind(x=float(vector[0]), y=float(vector[1]), z=float(vector[2]))


def point(position_m: Vector) -> geometry.Point:
    return _xyz(geometry.Point, position_m)


def vector3(vector: Vector) -> geometry.Vector3:
    return _xyz(geometry.Vector3, vector)


def pose_message(pose: Pose) -> geometry.Pose:
    return geometry.Pose(
        position=point(pose[:3]), orientation=geometry.Quaternion(**pose.quaternion()._asdict())
    )


def transform(stamp: Time, parent: str, child: str, pose: Pose) -> geometry.TransformStamped:
    rotation = geometry.Quaternion(**pose.quaternion()._asdict())
    return geometry.TransformStamped(
        header=Header(stamp=stamp, frame_id=parent),
        child_frame_id=child,
        transform=geometry.Transform(translation=vector3(pose[:3]), rotation=rotation),
    )


def odometry(header: Header, child: str, state: VehicleState) -> Odometry:
    message = Odometry(header=header, child_frame_id=child)
    message.pose.pose = pose_message(state.pose)
    message.twist.twist.linear = vector3(state.pose.to_body(state.velocity_mps))
    message.twist.twist.angular = vector3(state.spin_radps)
    return message


def ultrasonic(header: Header, mount: RangeMount, range_m: float) -> Range:
    """REP 117: too near is -Inf, and no echo is +Inf."""
    if not LEAST_RANGE_M < range_m < mount.max_m:
        range_m = math.inf if range_m >= mount.max_m else -math.inf
    return Range(
        header=header,
        radiation_type=Range.ULTRASOUND,
        field_of_view=_ULTRASONIC_CONE_RAD,
        min_range=LEAST_RANGE_M,
        max_range=float(mount.max_m),
        range=range_m,
    )


def image(header: Header, pixels: Array, encoding: str) -> Image:
    height, width = pixels.shape[:2]
    data = array.array("B", pixels.tobytes())
    return Image(
        header=header,
        height=height,
        width=width,
        encoding=encoding,
        step=len(data) // height,
        data=data,
    )


def camera_info(header: Header, mount: Mount, width: int, height: int) -> CameraInfo:
    focal, x, y = focal_length_px(mount, height), (width - 1) / 2, (height - 1) / 2
    return CameraInfo(
        header=header,
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=[focal, 0.0, x, 0.0, focal, y, 0.0, 0.0, 1.0],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[focal, 0.0, x, 0.0, 0.0, focal, y, 0.0, 0.0, 0.0, 1.0, 0.0],
    )
