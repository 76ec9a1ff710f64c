"""The traffic light that a vehicle is heading for, as ground truth."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from uavsim.geometry.pose import Pose
from uavsim.sim.world.junctions import Signal
from uavsim.sim.world.layout import Layout

LIGHT_KEYS = tuple(f"nearestTrafficLight.{name}" for name in ("hasLight", "state", "distanceM"))
LIGHT_RANGE_M = 60.0
_WIDEST_HEADING_RAD = math.radians(60.0)


class Light(NamedTuple):
    state: str
    distance_m: float  # along the lane, from the vehicle's middle to the stop line


def next_light(signals: Iterable[Signal], pose: Pose, tick: int) -> Light | None:
    """The nearest stop line ahead, of a lane that the vehicle is in or beside and heading along."""
    nearest, nearest_m = None, LIGHT_RANGE_M
    for signal in signals:
        line = signal.stop_line
        if math.cos(pose.yaw_rad - line.yaw_rad) < math.cos(_WIDEST_HEADING_RAD):
            continue
        cos, sin = math.cos(line.yaw_rad), math.sin(line.yaw_rad)
        east_m, north_m = line.x_m - pose.x_m, line.y_m - pose.y_m
        ahead_m, aside_m = cos * east_m + sin * north_m, cos * north_m - sin * east_m
        if 0.0 <= ahead_m <= nearest_m and abs(aside_m) <= signal.lane_width_m:
            nearest, nearest_m = signal, ahead_m
    return Light(nearest.state(tick), nearest_m) if nearest else None


def traffic_light_telemetry(layout: Layout, pose: Pose, tick: int) -> dict[str, float | str]:
    """With no light ahead the distance reads its range, as an ultrasonic sensor's does."""
    light = next_light(layout.signals, pose, tick)
    values: tuple[float | str, ...] = (
        ("true", *light) if light else ("false", "none", LIGHT_RANGE_M)
    )
    return dict(zip(LIGHT_KEYS, values, strict=True))
