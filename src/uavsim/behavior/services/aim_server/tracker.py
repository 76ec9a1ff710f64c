"""Smoothing noisy detections, with a Kalman filter on each of a track's speed, yaw and place."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from uavsim.behavior.exchange import PERIOD_S
from uavsim.behavior.framework.params import PerceptionParams
from uavsim.behavior.located import Detection, Location
from uavsim.geometry.pose import wrap_angle

# How fast a car's speed, yaw and place depart from steady motion, in m/s², rad/s and m/s.
_DRIFTS = (3.0, 0.6, 2.0)


class _Track(NamedTuple):
    estimate: Detection
    variances: tuple[float, ...]  # of speed, yaw and place


class Tracker:
    def __init__(self, sensors: PerceptionParams) -> None:
        yaw_rad = math.radians(sensors.yaw_noise_deg)
        self._noise = (sensors.speed_noise_mps**2, yaw_rad**2, sensors.position_noise_m**2)
        self._tracks: dict[int, _Track] = {}

    def update(self, detections: Iterable[Detection]) -> None:
        """Call it every tick. A track that is missed once starts again."""
        before = self._tracks
        self._tracks = {
            seen.track: self._corrected(before[seen.track], seen)
            if seen.track in before
            else _Track(seen, self._noise)
            for seen in detections
        }

    def estimates(self) -> list[Detection]:
        return [track.estimate for track in self._tracks.values()]

    def _corrected(self, track: _Track, seen: Detection) -> _Track:
        gains, variances = [], []
        for variance, drift, noise in zip(track.variances, _DRIFTS, self._noise, strict=True):
            predicted = variance + (drift * PERIOD_S) ** 2
            gains.append(predicted / (predicted + noise))
            variances.append(gains[-1] * noise)
        last, (speed_gain, yaw_gain, place_gain) = track.estimate, gains
        speed_mps = last.speed_mps + speed_gain * (seen.speed_mps - last.speed_mps)
        yaw_rad = wrap_angle(last.yaw_rad + yaw_gain * wrap_angle(seen.yaw_rad - last.yaw_rad))
        x_m = last.position.x_m + speed_mps * PERIOD_S * math.cos(yaw_rad)
        y_m = last.position.y_m + speed_mps * PERIOD_S * math.sin(yaw_rad)
        east_m, north_m, up_m = seen.position
        place = Location(
            x_m + place_gain * (east_m - x_m), y_m + place_gain * (north_m - y_m), up_m
        )
        estimate = Detection(seen.track, place, yaw_rad, speed_mps, seen.length_m, seen.width_m)
        return _Track(estimate, tuple(variances))
