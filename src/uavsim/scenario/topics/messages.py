"""Standard ROS messages as plain data, with every field, made from the simulator's own types."""

import math
from collections.abc import Mapping, Sequence
from types import SimpleNamespace as Message

import numpy as np

from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.camera import Mount, camera_matrix, focal_length_px
from uavsim.sim.descriptors import RangeMount
from uavsim.sim.records import TICK_S, TICKS_PER_S, Array
from uavsim.sim.reports import Scan, VehicleState
from uavsim.sim.sensor_params import ImuParams, OdometryParams
from uavsim.sim.sensors.proximity import LEAST_RANGE_M

__all__ = ["Message"]

_ULTRASONIC_CONE_RAD = 0.26
_LEAST_VARIANCE = 1e-9  # filters invert a covariance, and some read zero as unknown
_ULTRASOUND = 0
_FIXED_BY_GPS = Message(status=0, service=1)
_DIAGONAL_KNOWN = 2


def header(ticks: int, frame: str) -> Message:
    seconds, rest = divmod(ticks, TICKS_PER_S)
    stamp = Message(sec=seconds, nanosec=rest * (10**9 // TICKS_PER_S))
    return Message(stamp=stamp, frame_id=frame)


def _xyz(vector: Vector | Array) -> Message:
    return Message(x=float(vector[0]), y=float(vector[1]), z=float(vector[2]))


def _rotation(pose: Pose) -> Message:
    return Message(**pose.quaternion()._asdict())


def _diagonal(*variances: float) -> Array:
    return np.diag(np.array(variances, np.float64)).ravel()


def odometry(header: object, child: str, state: VehicleState) -> Message:
    pose = state.pose
    place = Message(position=_xyz(pose[:3]), orientation=_rotation(pose))
    twist = Message(linear=_xyz(pose.to_body(state.velocity_mps)), angular=_xyz(state.spin_radps))
    return Message(
        header=header,
        child_frame_id=child,
        pose=Message(pose=place, covariance=np.zeros(36)),
        twist=Message(twist=twist, covariance=np.zeros(36)),
    )


def counted_odometry(
    header: object, child: str, state: VehicleState, params: OdometryParams, distance_m: float
) -> Message:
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


def ultrasonic(header: object, mount: RangeMount, range_m: float) -> Message:
    """REP 117: too near is -Inf, and no echo is +Inf."""
    if not LEAST_RANGE_M < range_m < mount.max_m:
        range_m = math.inf if range_m >= mount.max_m else -math.inf
    return Message(
        header=header,
        radiation_type=_ULTRASOUND,
        field_of_view=_ULTRASONIC_CONE_RAD,
        min_range=LEAST_RANGE_M,
        max_range=float(mount.max_m),
        range=range_m,
        variance=0.0,
    )


def upside_down(scan: Scan) -> Scan:
    """The same scan in a frame whose z points down."""
    last_rad = scan.first_angle_rad + scan.step_rad * (len(scan.ranges_m) - 1)
    return scan._replace(first_angle_rad=0.0 - last_rad, ranges_m=scan.ranges_m[::-1])


def laser_scan(header: object, scan: Scan, rate_hz: float, min_m: float | None = None) -> Message:
    """All beams are taken at one instant. REP 117: too near is -Inf, and no return is +Inf."""
    min_m = LEAST_RANGE_M if min_m is None else min_m
    ranges_m = np.array(scan.ranges_m, np.float32)
    ranges_m[ranges_m >= scan.max_m] = math.inf
    ranges_m[ranges_m < min_m] = -math.inf
    return Message(
        header=header,
        angle_min=scan.first_angle_rad,
        angle_max=scan.first_angle_rad + scan.step_rad * (len(scan.ranges_m) - 1),
        angle_increment=scan.step_rad,
        time_increment=0.0,
        scan_time=1 / rate_hz,
        range_min=min_m,
        range_max=scan.max_m,
        ranges=ranges_m,
        intensities=ranges_m[:0],
    )


def imu(header: object, reading: Array, params: ImuParams, attitude: Pose | None = None) -> Message:
    known = (_LEAST_VARIANCE,) * 3 if attitude else (-1, 0, 0)  # -1 says that it gives none
    return Message(
        header=header,
        orientation=_rotation(attitude or Pose()),
        orientation_covariance=_diagonal(*known),
        angular_velocity=_xyz(reading[3:]),
        angular_velocity_covariance=_diagonal(*[params.gyro_noise_radps**2] * 3),
        linear_acceleration=_xyz(reading[:3]),
        linear_acceleration_covariance=_diagonal(*[params.accel_noise_mps2**2] * 3),
    )


def fix(header: object, reading: Array, noise_m: float) -> Message:
    latitude_deg, longitude_deg, altitude_m = reading.tolist()
    return Message(
        header=header,
        status=_FIXED_BY_GPS,
        latitude=latitude_deg,
        longitude=longitude_deg,
        altitude=altitude_m,
        position_covariance=_diagonal(noise_m**2, noise_m**2, (2 * noise_m) ** 2),
        position_covariance_type=_DIAGONAL_KNOWN,
    )


def numbers(values: Sequence[float] | Array) -> Message:
    """A `Float32MultiArray`, which has no header."""
    return Message(layout=Message(dim=[], data_offset=0), data=np.array(values, np.float32))


def joint_state(
    header: object, angles_rad: Mapping[str, float], speeds_radps: Sequence[float] = ()
) -> Message:
    return Message(
        header=header,
        name=list(angles_rad),
        position=np.array(list(angles_rad.values()), np.float64),
        velocity=np.array(speeds_radps, np.float64),
        effort=np.zeros(0),
    )


def image(header: object, pixels: Array, encoding: str) -> Message:
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).reshape(-1).view(np.uint8)
    return Message(
        header=header,
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=0,
        step=len(data) // height,
        data=data,
    )


def camera_info(header: object, mount: Mount, width: int, height: int) -> Message:
    matrix = camera_matrix(focal_length_px(mount, height), width, height)
    return Message(
        header=header,
        height=height,
        width=width,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=matrix.ravel(),
        r=_diagonal(1, 1, 1),
        p=np.column_stack([matrix, np.zeros(3)]).ravel(),
        binning_x=0,
        binning_y=0,
        roi=Message(x_offset=0, y_offset=0, height=0, width=0, do_rectify=False),
    )
