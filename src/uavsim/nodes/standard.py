"""Standard ROS messages, made from the simulator's own types."""

import array
import math

from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, Imu, LaserScan, NavSatFix, NavSatStatus, Range
from std_msgs.msg import Header

from uavsim.geometry.pose import Pose
from uavsim.nodes.spatial import pose_message, vector3
from uavsim.sim.camera import Mount, focal_length_px
from uavsim.sim.descriptors import RangeMount
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.reports import Scan, VehicleState
from uavsim.sim.sensors.params import ImuParams
from uavsim.sim.sensors.proximity import LEAST_RANGE_M

OPTICAL_IN_CAMERA = Pose(yaw_rad=-math.pi / 2, roll_rad=-math.pi / 2)  # z ahead, x right, y down
_ULTRASONIC_CONE_RAD = 0.26


def stamp_of(ticks: int) -> Time:
    seconds, rest = divmod(ticks, TICKS_PER_S)
    return Time(sec=seconds, nanosec=rest * (10**9 // TICKS_PER_S))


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


def laser_scan(header: Header, scan: Scan, rate_hz: float) -> LaserScan:
    """All beams are taken at one instant. No return is +Inf, as REP 117 has it."""
    return LaserScan(
        header=header,
        angle_min=scan.first_angle_rad,
        angle_max=scan.first_angle_rad + scan.step_rad * (len(scan.ranges_m) - 1),
        angle_increment=scan.step_rad,
        scan_time=1 / rate_hz,
        range_max=scan.max_m,
        ranges=array.array("f", (one if one < scan.max_m else math.inf for one in scan.ranges_m)),
    )


def imu(header: Header, reading: Array, params: ImuParams) -> Imu:
    message = Imu(
        header=header,
        linear_acceleration=vector3(reading[:3]),
        angular_velocity=vector3(reading[3:]),
    )
    message.orientation_covariance[0] = -1.0  # it gives no orientation
    message.linear_acceleration_covariance[::4] = params.accel_noise_mps2**2
    message.angular_velocity_covariance[::4] = params.gyro_noise_radps**2
    return message


def fix(header: Header, reading: Array, noise_m: float) -> NavSatFix:
    latitude_deg, longitude_deg, altitude_m = reading.tolist()
    message = NavSatFix(
        header=header, latitude=latitude_deg, longitude=longitude_deg, altitude=altitude_m
    )
    message.status.status, message.status.service = (
        NavSatStatus.STATUS_FIX,
        NavSatStatus.SERVICE_GPS,
    )
    message.position_covariance[::4] = (noise_m**2, noise_m**2, (2 * noise_m) ** 2)
    message.position_covariance_type = NavSatFix.COVARIANCE_TYPE_DIAGONAL_KNOWN
    return message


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
