"""Standard ROS messages, made from the simulator's own types."""

import array
import math

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, Imu, LaserScan, NavSatFix, NavSatStatus, Range
from std_msgs.msg import Header

from uavsim.nodes.views.spatial import pose_message, vector3
from uavsim.sim.camera import Mount, focal_length_px
from uavsim.sim.descriptors import RangeMount
from uavsim.sim.records import TICK_S, TICKS_PER_S, Array
from uavsim.sim.reports import Scan, VehicleState
from uavsim.sim.sensor_params import ImuParams, OdometryParams
from uavsim.sim.sensors.proximity import LEAST_RANGE_M

_ULTRASONIC_CONE_RAD = 0.26
_LEAST_VARIANCE = 1e-9  # filters invert a covariance, and some read zero as unknown


def stamp_of(ticks: int) -> Time:
    seconds, rest = divmod(ticks, TICKS_PER_S)
    return Time(sec=seconds, nanosec=rest * (10**9 // TICKS_PER_S))


def odometry(header: Header, child: str, state: VehicleState) -> Odometry:
    message = Odometry(header=header, child_frame_id=child)
    message.pose.pose = pose_message(state.pose)
    message.twist.twist.linear = vector3(state.pose.to_body(state.velocity_mps))
    message.twist.twist.angular = vector3(state.spin_radps)
    return message


def counted_odometry(
    header: Header, child: str, state: VehicleState, params: OdometryParams, distance_m: float
) -> Odometry:
    """With the variances of the error model; the pose's are those of a straight drive."""
    message = odometry(header, child, state)
    walk, scale = params.noise**2, params.scale_error**2
    speed_mps, yaw_rate_radps = state.speed_mps, abs(state.spin_radps[2])
    place_m2 = walk * distance_m + scale * distance_m**2 + walk * distance_m**3 / 3
    speed_m2ps2 = walk * speed_mps / TICK_S + scale * speed_mps**2
    spin_rad2ps2 = walk * (speed_mps + yaw_rate_radps) / TICK_S + scale * yaw_rate_radps**2
    for part, level, turn in (
        (message.pose, place_m2, walk * distance_m),
        (message.twist, speed_m2ps2, spin_rad2ps2),
    ):
        part.covariance[::7] = np.maximum((level, level, 0, 0, 0, turn), _LEAST_VARIANCE)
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
    """All beams are taken at one instant. REP 117: too near is -Inf, and no return is +Inf."""
    ranges_m = np.array(scan.ranges_m, np.float32)
    ranges_m[ranges_m >= scan.max_m] = math.inf
    ranges_m[ranges_m < LEAST_RANGE_M] = -math.inf
    return LaserScan(
        header=header,
        angle_min=scan.first_angle_rad,
        angle_max=scan.first_angle_rad + scan.step_rad * (len(scan.ranges_m) - 1),
        angle_increment=scan.step_rad,
        scan_time=1 / rate_hz,
        range_min=LEAST_RANGE_M,
        range_max=scan.max_m,
        ranges=array.array("f", ranges_m.tobytes()),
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
