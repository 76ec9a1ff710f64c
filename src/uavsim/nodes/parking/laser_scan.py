"""From a driver's `sensor_msgs/LaserScan` to the `RangeScan` that a coordinator takes."""

import math
from array import array
from typing import Any

import numpy as np
import numpy.typing as npt

from uavsim.control.messages import RangeScan
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D

MOST_BEAMS = 8192
_SLACK_RAD = math.radians(2)  # and two steps: drivers differ on where the last beam is


def range_scan(message: Any, pose_in_body: Pose2D, upside_down: bool = False) -> RangeScan:
    """The scan, with an age of 0. Raises InputError if its limits or its angles make no sense."""
    least_m, most_m = message.range_min, message.range_max
    first_rad, step_rad = message.angle_min, message.angle_increment
    raw_m = np.asarray(message.ranges, np.float32)
    span_rad, slack_rad = step_rad * (len(raw_m) - 1), _SLACK_RAD + 2 * abs(step_rad)
    if not 0 <= least_m < most_m:
        raise InputError(f"range_min is {least_m:g} and range_max {most_m:g}")
    if len(raw_m) < 2 or not 0 < abs(span_rad) < math.tau + slack_rad:
        raise InputError(f"it has {len(raw_m)} beams at an angle_increment of {step_rad:g}")
    if not abs(first_rad + span_rad - message.angle_max) < slack_rad:
        raise InputError("its beams do not lead from angle_min to angle_max")
    # Beside REP 117's infinities, drivers send 0 for a bad beam and range_max or more for no echo.
    ranges_m = np.where(raw_m >= most_m, np.inf, np.maximum(raw_m, least_m))
    ranges_m[np.isfinite(raw_m) & (raw_m <= 0)] = np.nan
    if (merged := math.ceil(len(raw_m) / MOST_BEAMS)) > 1:
        ranges_m = _nearest(ranges_m, merged)
        first_rad, step_rad = first_rad + step_rad * (merged - 1) / 2, step_rad * merged
    sign = -1 if upside_down else 1
    beams = array("f", ranges_m.astype(np.float32).tobytes())
    return RangeScan(0.0, pose_in_body, sign * first_rad, sign * step_rad, beams)


def _nearest(ranges_m: npt.NDArray[np.float32], count: int) -> npt.NDArray[np.float32]:
    """The nearest echo of every `count` beams. With none, a bad beam makes them all bad."""
    starts = np.arange(0, len(ranges_m), count)
    echoes_m = np.fmin.reduceat(ranges_m, starts)
    return np.where(np.isfinite(echoes_m), echoes_m, np.minimum.reduceat(ranges_m, starts))
