"""The settings of the sensors that any vehicle can carry. Naming any key of one fits it."""

from typing import Any, NamedTuple

from pydantic import Field

from uavsim.params import Params
from uavsim.sim.records import TICKS_PER_S


def _switch(sensor: str) -> Any:
    return Field(
        None, alias=f"{sensor}.enabled", description="By default, on if any of its keys is given."
    )


def _rate(sensor: str, default_hz: float) -> Any:
    description = "Samples a second. Between them the last one is held."
    return Field(
        default_hz, alias=f"{sensor}.rate_hz", ge=0.01, le=TICKS_PER_S, description=description
    )


def _spread(key: str, most: float, description: str) -> Any:
    return Field(0.0, alias=key, ge=0, le=most, description=description)


class SensorParams(Params):
    enabled: bool | None = None
    rate_hz: float = TICKS_PER_S

    @property
    def fitted(self) -> bool:
        return bool(self.model_fields_set) if self.enabled is None else self.enabled


class UltrasonicParams(SensorParams):
    enabled: bool | None = Field(
        None, alias="ultrasonic.enabled", description="By default, on if the vehicle has one."
    )
    rate_hz: float = _rate("ultrasonic", TICKS_PER_S)
    noise_m: float = _spread("ultrasonic.noise_m", 10, "Standard deviation of an echo.")


class LidarParams(SensorParams):
    enabled: bool | None = _switch("lidar")
    rate_hz: float = _rate("lidar", 10)
    beams: int = Field(360, alias="lidar.beams", ge=2, le=8192, description="From right to left.")
    fov_deg: float = Field(360, alias="lidar.fov_deg", ge=1, le=360, description="Centred ahead.")
    max_m: float = Field(
        12, alias="lidar.max_m", ge=0.1, le=1000, description="What no return reads."
    )
    up_m: float | None = Field(
        None, alias="lidar.up_m", ge=0, le=100, description="By default 0.7 × the vehicle's height."
    )
    noise_m: float = _spread("lidar.noise_m", 10, "Standard deviation of a return.")


class ImuParams(SensorParams):
    enabled: bool | None = _switch("imu")
    rate_hz: float = _rate("imu", TICKS_PER_S)
    accel_noise_mps2: float = _spread(
        "imu.accel_noise_mps2", 100, "Standard deviation of a sample."
    )
    gyro_noise_radps: float = _spread("imu.gyro_noise_radps", 10, "Standard deviation of a sample.")
    accel_bias_mps2: float = _spread(
        "imu.accel_bias_mps2", 100, "Of the bias, drawn once an episode."
    )
    gyro_bias_radps: float = _spread(
        "imu.gyro_bias_radps", 10, "Of the bias, drawn once an episode."
    )


class OdometryParams(SensorParams):
    enabled: bool | None = _switch("odometry")
    rate_hz: float = _rate("odometry", 50)
    scale_error: float = _spread(
        "odometry.scale_error",
        0.2,
        "Standard deviation of the distance and turn scales, drawn once.",
    )
    noise: float = _spread(
        "odometry.noise",
        1,
        "Random drift: metres after 1 m driven, and radians after 1 m or 1 rad.",
    )


class GnssParams(SensorParams):
    enabled: bool | None = _switch("gnss")
    rate_hz: float = _rate("gnss", 5)
    noise_m: float = _spread(
        "gnss.noise_m", 1000, "Standard deviation east and north; twice that up."
    )
    latitude_deg: float = Field(
        0, alias="gnss.origin_latitude_deg", ge=-90, le=90, description="WGS 84."
    )
    longitude_deg: float = Field(
        0, alias="gnss.origin_longitude_deg", ge=-180, le=180, description="WGS 84."
    )
    altitude_m: float = Field(
        0, alias="gnss.origin_altitude_m", ge=-1e4, le=1e5, description="Above the ellipsoid."
    )


class DepthParams(SensorParams):
    enabled: bool | None = _switch("depth")
    rate_hz: float = _rate("depth", TICKS_PER_S)
    noise: float = _spread("depth.noise", 0.2, "Standard deviation, as a share of the depth.")


class SegmentationParams(SensorParams):
    enabled: bool | None = _switch("segmentation")
    rate_hz: float = _rate("segmentation", TICKS_PER_S)
    noise: float = _spread("segmentation.noise", 1, "The share of pixels that get a random class.")


class SensorKit(NamedTuple):
    """One agent's settings of every sensor, fitted or not."""

    ultrasonic: UltrasonicParams
    lidar: LidarParams
    imu: ImuParams
    odometry: OdometryParams
    gnss: GnssParams
    depth: DepthParams
    segmentation: SegmentationParams


SENSOR_GROUPS: tuple[type[SensorParams], ...] = tuple(SensorKit.__annotations__.values())
