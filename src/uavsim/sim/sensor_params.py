"""The settings of the sensors that any vehicle can carry. Naming any key of one fits it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pydantic import Field

from uavsim.params import Params, bounded
from uavsim.sim.records import TICKS_PER_S


def _switch(sensor: str) -> Any:
    return Field(
        None, alias=f"{sensor}.enabled", description="By default, on if any of its keys is given."
    )


def _rate(sensor: str, default_hz: float) -> Any:
    description = "Samples a second. Between them the last one is held."
    return bounded(default_hz, f"{sensor}.rate_hz", 0.01, TICKS_PER_S, description)


def _mounted(name: str, least: float, most: float, meaning: str, usual: str) -> Any:
    description = f"{meaning}. By default {usual}, or as a parking robot's profile has it."
    return bounded(None, f"lidar.{name}", least, most, description)


class DeviceParams(Params):
    """The settings of something that a vehicle may have its own defaults for."""

    def over(self, defaults: Mapping[str, str]) -> Self:
        """These settings, with what they were not given taken from a vehicle's `defaults`."""
        if self.known_keys().isdisjoint(defaults):
            return self
        usual = self.parse(defaults)
        names = usual.model_fields_set - self.model_fields_set
        return self.model_copy(update={name: getattr(usual, name) for name in names})


class SensorParams(DeviceParams):
    enabled: bool | None = None
    rate_hz: float = TICKS_PER_S

    @property
    def fitted(self) -> bool:
        return bool(self.model_fields_set) if self.enabled is None else self.enabled

    def over(self, defaults: Mapping[str, str]) -> Self:
        """Only a sensor that is fitted, or that they enable, takes a vehicle's `defaults`."""
        if not (defaults and (self.fitted or self.parse(defaults).enabled)):
            return self
        return super().over(defaults)


class UltrasonicParams(SensorParams):
    enabled: bool | None = Field(
        None, alias="ultrasonic.enabled", description="By default, on if the vehicle has one."
    )
    rate_hz: float = _rate("ultrasonic", TICKS_PER_S)
    noise_m: float = bounded(0.0, "ultrasonic.noise_m", 0, 10, "Standard deviation of an echo.")


class LidarParams(SensorParams):
    enabled: bool | None = _switch("lidar")
    rate_hz: float = _rate("lidar", 10)
    beams: int = bounded(360, "lidar.beams", 2, 8192, "From right to left.")
    fov_deg: float = bounded(360, "lidar.fov_deg", 1, 360, "From the first beam to the last.")
    first_deg: float | None = bounded(
        None,
        "lidar.first_deg",
        -720,
        720,
        "Of the first beam, to the left of where it faces. By default the scan is centred.",
    )
    min_m: float | None = bounded(
        None, "lidar.min_m", 0, 100, "On ROS, a nearer return reads -Inf. By default 0.02."
    )
    max_m: float = bounded(12, "lidar.max_m", 0.1, 1000, "What no return reads.")
    ahead_m: float | None = _mounted("ahead_m", -100, 100, "Of the vehicle's middle", "0")
    left_m: float | None = _mounted("left_m", -100, 100, "Of the vehicle's middle", "0")
    up_m: float | None = _mounted("up_m", 0, 100, "Above its underside", "0.7 × its height")
    turn_deg: float | None = _mounted("turn_deg", -360, 360, "To the left", "0")
    noise_m: float = bounded(0.0, "lidar.noise_m", 0, 10, "Standard deviation of a return.")

    def over(self, defaults: Mapping[str, str]) -> Self:
        """A vehicle's first angle belongs to its own field of view."""
        if "fov_deg" in self.model_fields_set:
            defaults = {key: text for key, text in defaults.items() if key != "lidar.first_deg"}
        return super().over(defaults)


class ImuParams(SensorParams):
    enabled: bool | None = _switch("imu")
    rate_hz: float = _rate("imu", TICKS_PER_S)
    accel_noise_mps2: float = bounded(
        0.0, "imu.accel_noise_mps2", 0, 100, "Standard deviation of a sample."
    )
    gyro_noise_radps: float = bounded(
        0.0, "imu.gyro_noise_radps", 0, 10, "Standard deviation of a sample."
    )
    accel_bias_mps2: float = bounded(
        0.0, "imu.accel_bias_mps2", 0, 100, "Of the bias, drawn once an episode."
    )
    gyro_bias_radps: float = bounded(
        0.0, "imu.gyro_bias_radps", 0, 10, "Of the bias, drawn once an episode."
    )


class OdometryParams(SensorParams):
    enabled: bool | None = _switch("odometry")
    rate_hz: float = _rate("odometry", 50)
    scale_error: float = bounded(
        0.0,
        "odometry.scale_error",
        0,
        0.2,
        "Standard deviation of the distance and turn scales, drawn once.",
    )
    noise: float = bounded(
        0.0,
        "odometry.noise",
        0,
        1,
        "Random drift: metres after 1 m driven, and radians after 1 m or 1 rad.",
    )


class GnssParams(SensorParams):
    enabled: bool | None = _switch("gnss")
    rate_hz: float = _rate("gnss", 5)
    noise_m: float = bounded(
        0.0, "gnss.noise_m", 0, 1000, "Standard deviation east and north; twice that up."
    )
    latitude_deg: float = bounded(0, "gnss.origin_latitude_deg", -90, 90, "WGS 84.")
    longitude_deg: float = bounded(0, "gnss.origin_longitude_deg", -180, 180, "WGS 84.")
    altitude_m: float = bounded(0, "gnss.origin_altitude_m", -1e4, 1e5, "Above the ellipsoid.")


class DepthParams(SensorParams):
    enabled: bool | None = _switch("depth")
    rate_hz: float = _rate("depth", TICKS_PER_S)
    noise: float = bounded(
        0.0, "depth.noise", 0, 0.2, "Standard deviation, as a share of the depth."
    )
    min_m: float = bounded(0.0, "depth.min_m", 0, 100, "Anything nearer reads 0, or -Inf on ROS.")
    max_m: float | None = bounded(None, "depth.max_m", 0.01, 1e6, "Anything farther reads +Inf.")


class SegmentationParams(SensorParams):
    enabled: bool | None = _switch("segmentation")
    rate_hz: float = _rate("segmentation", TICKS_PER_S)
    noise: float = bounded(
        0.0, "segmentation.noise", 0, 1, "The share of pixels that get a random class."
    )


class InstancesParams(SensorParams):
    enabled: bool | None = _switch("instances")
    rate_hz: float = _rate("instances", TICKS_PER_S)


class SensorKit(NamedTuple):
    """One agent's settings of every sensor, fitted or not."""

    ultrasonic: UltrasonicParams
    lidar: LidarParams
    imu: ImuParams
    odometry: OdometryParams
    gnss: GnssParams
    depth: DepthParams
    segmentation: SegmentationParams
    instances: InstancesParams


PIXEL_SENSORS = ("depth", "segmentation", "instances")  # they share the colour camera
SENSOR_GROUPS: tuple[type[SensorParams], ...] = tuple(SensorKit.__annotations__.values())
