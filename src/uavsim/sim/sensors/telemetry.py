"""Sensor readings under their telemetry keys."""

import numpy as np

from uavsim.sim.descriptors import LINE_KEYS, RANGE_KEY
from uavsim.sim.sensors.suite import Sensors
from uavsim.sim.specs import Agent

_AXES = ("forward", "left", "up")
_IMU_KEYS = (
    *(f"sensor.imu.accel_{axis}_mps2" for axis in _AXES),
    *(f"sensor.imu.gyro_{axis}_radps" for axis in _AXES),
)
_ODOMETRY_KEYS = tuple(
    f"sensor.odometry.{name}"
    for name in ("ahead_m", "left_m", "yaw_rad", "forward_mps", "yaw_rate_radps")
)
_GNSS_KEYS = tuple(
    f"sensor.gnss.{name}" for name in ("latitude_deg", "longitude_deg", "altitude_m")
)


def sensed_telemetry(
    sensors: Sensors, agents: list[Agent], readers: list[int]
) -> dict[int, dict[str, float | str]]:
    everyone: dict[int, dict[str, float | str]] = {index: {} for index in readers}
    for group in sensors.alike("ultrasonic", readers):
        for index, range_m in zip(group.tolist(), sensors.ranges_m(group).tolist(), strict=True):
            everyone[index][RANGE_KEY] = range_m
    trackers = [index for index in readers if agents[index].vehicle.line_tracker]
    for groups, read, keys in (
        ([np.array(trackers)] if trackers else (), sensors.lines, LINE_KEYS),
        (sensors.alike("imu", readers), sensors.imus, _IMU_KEYS),
        (sensors.alike("odometry", readers), sensors.odometries, _ODOMETRY_KEYS),
        (sensors.alike("gnss", readers), sensors.fixes, _GNSS_KEYS),
    ):
        for group in groups:
            for index, row in zip(group.tolist(), read(group).tolist(), strict=True):
                everyone[index].update(zip(keys, row, strict=True))
    return everyone
