"""Keeps the shown car with the filter's estimate, which jumps at every fix, by letting it glide."""

import math
from collections.abc import Callable
from typing import NamedTuple

from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.twin.geodesy import Anchor, to_world
from uavsim.twin.gnss_filter import GnssFilter, Stride
from uavsim.twin.messages import Fix, VehicleParams

_GLIDE_S, _PRECISE_GLIDE_S = 0.3, 0.1
_MOST_SHARE = 0.3  # of the way driven
_MOST_COARSE_MPS, MOST_GLIDE_MPS = 0.2, 1.0  # beside that share
_MOST_RADPS = 0.5
_ELSEWHERE_M = 500.0
_FAR_M = 100.0  # gliding would take too long
_FAR_SIGMAS, _FAR_RAD = 4.0, 0.5  # while the car is still being found


class Site(NamedTuple):
    """Where a drive runs."""

    anchor: Anchor
    scene_file: str | None = None  # if that is not the scene which `init` named


Locate = Callable[[Fix], Site]


class GnssHold:
    """Made at a drive's first fix."""

    def __init__(self, vehicle: VehicleParams, axle: Pose, site: Site) -> None:
        self.site = site
        self.filter = GnssFilter(vehicle, complex(axle.x_m, axle.y_m), axle.yaw_rad)
        self._reach_m = vehicle.length - vehicle.rear_overhang
        self._usual_accuracy_m = vehicle.gps_accuracy
        self._last: tuple[float, float] | None = None

    def accuracy_m(self, axle: Pose) -> float:
        """The sigma of the body's farthest corner, as it is shown."""
        lag_m, lag_rad = self._lag(axle)
        return math.hypot(
            self.filter.accuracy_m(self._reach_m), abs(lag_m), lag_rad * self._reach_m
        )

    def began_wrongly(self, fix: Fix) -> bool:
        """A receiver may start with the place that it last knew."""
        if self.filter.taken:
            return False
        place_m = to_world(fix.lat, fix.lng, self.site.anchor)
        return place_m is None or abs(complex(*place_m) - self.filter.place_m) > _ELSEWHERE_M

    def glided(self, axle: Pose, stride: Stride) -> Pose:
        """`axle` has made the stride already."""
        self.filter.predict(stride)
        lag_m, lag_rad = self._lag(axle)
        share = -math.expm1(
            -stride.step_s / (_PRECISE_GLIDE_S if self.filter.is_precise else _GLIDE_S)
        )
        most_mps = MOST_GLIDE_MPS if self.filter.is_precise else _MOST_COARSE_MPS
        most_m = _MOST_SHARE * abs(stride.arc_m) + most_mps * stride.step_s
        move_m = lag_m * min(share, most_m / abs(lag_m)) if lag_m else 0j
        turn_rad = math.copysign(min(share * abs(lag_rad), _MOST_RADPS * stride.step_s), lag_rad)
        return _shifted(axle, move_m, turn_rad)

    def corrected(self, axle: Pose, fix: Fix, forward_mps: float) -> Pose:
        """`axle` itself, unless the fix shows that the car is somewhere else altogether."""
        is_repeat, self._last = (fix.lat, fix.lng) == self._last, (fix.lat, fix.lng)
        if is_repeat or (place_m := to_world(fix.lat, fix.lng, self.site.anchor)) is None:
            return axle
        was_aligned, accuracy_m = self.filter.is_aligned, fix.accuracy or self._usual_accuracy_m
        self.filter.correct(complex(*place_m), accuracy_m, forward_mps)
        lag_m, lag_rad = self._lag(axle)
        is_astray = abs(lag_m) > 0.5 + _FAR_SIGMAS * accuracy_m or abs(lag_rad) > _FAR_RAD
        if abs(lag_m) > _FAR_M or (is_astray and not was_aligned):
            return _shifted(axle, lag_m, lag_rad)
        return axle

    def _lag(self, axle: Pose) -> tuple[complex, float]:
        lag_m = self.filter.place_m - complex(axle.x_m, axle.y_m)
        return lag_m, wrap_angle(self.filter.yaw_rad - axle.yaw_rad)


def _shifted(axle: Pose, move_m: complex, turn_rad: float) -> Pose:
    return axle.moved(move_m.real, move_m.imag)._replace(
        yaw_rad=wrap_angle(axle.yaw_rad + turn_rad)
    )
