"""Emptying a junction of cars whose right of way nobody remembers, after an outage."""

import math
from collections.abc import Sequence

import numpy as np

from uavsim.behavior.driving.planner import Planner
from uavsim.behavior.exchange import Sighting
from uavsim.behavior.vehicle_build import HEADROOM_M, STANDING_MPS

_SAMPLE_M = 0.25
_MARGIN_M = 0.15
_WORTH_MOVING_M = 1.0


class Clearing:
    """The stranded stop, and then leave one at a time by sight. Nobody enters until they have."""

    def __init__(self, planners: Sequence[Planner]) -> None:
        self.stranded = [one for one in planners if not one.can_stop_at_line]
        for planner in self.stranded:
            planner.is_cleared = True
        self._held: Sequence[Planner] = ()
        self._mover: Planner | None = None
        self._deadlocks = 0

    def hold_back(self, planners: Sequence[Planner]) -> None:
        """Before the junction's own rules."""
        for planner in self.stranded:
            if planner.can_stop_at_line:  # it braked harder than it counted on, or has backed out
                planner.is_cleared = planner.is_backing = False
        self.stranded = [
            one for one in self.stranded if one in planners and one.is_cleared and _left_m(one) > 0
        ]
        self._held = planners if self.stranded else ()
        for planner in self._held:
            planner.must_wait = True

    def direct(self, sightings: Sequence[Sighting]) -> None:
        """After all else that limits a car's room."""
        for planner in self._held:
            if planner.can_stop_at_line:  # a junction without control clears everyone
                planner.is_cleared = False
        if backer := next((one for one in self.stranded if one.is_backing), None):
            backer.is_backing = _can_back(backer, sightings) and not any(
                _free_m(one, sightings) > _left_m(one) for one in self.stranded
            )
        mover = self._mover if self._mover in self.stranded else None
        free_m = _free_m(mover, sightings) if mover else 0.0
        if free_m < _WORTH_MOVING_M / 2:
            mover = None
        if not (mover or backer) and all(
            abs(one.seen.speed_mps) < STANDING_MPS for one in self.stranded
        ):
            # One that can get right out is in nobody's way afterwards, so it goes first.
            ways = [(_free_m(one, sightings), one) for one in self.stranded]
            free_m, mover = max(
                (way for way in ways if way[0] >= _WORTH_MOVING_M),
                key=lambda way: (way[0] > _left_m(way[1]), way[0]),
                default=(0.0, None),
            )
            if not mover and (able := [one for one in self.stranded if _can_back(one, sightings)]):
                self._deadlocks += 1  # two that turn left can end up nose to nose
                able[self._deadlocks % len(able)].is_backing = True
        self._mover = mover
        for planner in self.stranded:
            planner.room_m = free_m + planner.build.standing_gap_m if planner is mover else 0.0


def _left_m(planner: Planner) -> float:
    """Until its tail is out."""
    assert planner.lane
    return planner.lane.exit_m + planner.half_length_m - planner.along_m


def _can_back(planner: Planner, sightings: Sequence[Sighting]) -> bool:
    """Only from what faces it in the junction: a queue beyond it will move on by itself."""
    own = planner.seen
    return (
        planner.to_line_m < 0 < _left_m(planner) - own.length_m
        and _free_m(planner, sightings, backwards=True) >= _WORTH_MOVING_M
    )


def _free_m(planner: Planner, sightings: Sequence[Sighting], backwards: bool = False) -> float:
    """How far it can drive before it touches anything, as things stand."""
    own, path = planner.seen, planner.path
    ahead_m = np.arange(_SAMPLE_M, _left_m(planner) + 3 * own.length_m, _SAMPLE_M)
    if backwards:
        ahead_m = -np.arange(_SAMPLE_M, 2 * _WORTH_MOVING_M, _SAMPLE_M)
    x_m, y_m, yaw_rad = np.array(
        [(*path.point_m(at_m), path.yaw_rad(at_m)) for at_m in planner.along_m + ahead_m]
    ).T
    # It braked with its wheels straight, and takes a while to steer back on to its lane.
    off_rad = math.remainder(own.yaw_rad - path.yaw_rad(planner.along_m), math.tau)
    fading = np.exp(-np.maximum(ahead_m, 0.0) / own.length_m)
    aside_m = (planner.aside_m + math.sin(off_rad) * ahead_m) * fading
    x_m, y_m = x_m - aside_m * np.sin(yaw_rad), y_m + aside_m * np.cos(yaw_rad)
    yaw_rad = yaw_rad + off_rad * fading
    is_blocked = np.zeros(len(ahead_m), np.bool_)
    for other in sightings:
        if other is own or other.z_m > own.z_m + HEADROOM_M:
            continue
        east_m, north_m = other.x_m - x_m, other.y_m - y_m
        sizes_m = own.length_m + own.width_m + other.length_m + other.width_m
        if np.hypot(east_m, north_m).min() > sizes_m + 2 * _MARGIN_M:
            continue
        cos, sin = np.abs(np.cos(yaw_rad - other.yaw_rad)), np.abs(np.sin(yaw_rad - other.yaw_rad))
        gap_m = np.full(len(ahead_m), -math.inf)  # the widest along the four sides' axes
        for one, two, axis_rad in ((own, other, yaw_rad), (other, own, other.yaw_rad)):
            x, y = np.cos(axis_rad), np.sin(axis_rad)
            long_m = (one.length_m + cos * two.length_m + sin * two.width_m) / 2
            wide_m = (one.width_m + cos * two.width_m + sin * two.length_m) / 2
            gap_m = np.maximum(gap_m, np.abs(x * east_m + y * north_m) - long_m)
            gap_m = np.maximum(gap_m, np.abs(x * north_m - y * east_m) - wide_m)
        # It may draw away from what it already stands close to.
        is_blocked |= gap_m < min(_MARGIN_M, max(gap_m[0], 0.0))
    return _SAMPLE_M * int(is_blocked.argmax()) if is_blocked.any() else math.inf
