"""The newest scan of each member, as points that are not the fleet itself."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uavsim.control.fleet.body import FleetBody
from uavsim.control.fleet.fusion import FleetView
from uavsim.control.messages import ROUNDING_S, MemberState, RangeScan
from uavsim.geometry.boxes import Floats, grown, point_gaps_m, to_parent
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.geometry.pose import wrap_angle

_FARTHEST_M = 12.0  # nothing beyond matters to a stop or to finding a car
_MATE_MARGIN_M = 0.06  # for range noise and the error of two poses
_TYRE_MARGIN_M = _OWN_MARGIN_M = 0.02
_LEAST_VALID_SHARE = 0.05  # of the beams
_FULL_CIRCLE_RAD = math.radians(350)
_NEEDED_VIEW_RAD = math.radians(60)  # to either side of the direction of travel
_LEADING_M = 1.0


class _Sweep(NamedTuple):
    taken_s: float  # on the coordinator's clock
    pose_in_world: Pose2D  # of the member at that time
    points_m: Floats  # in its frame
    load_points_m: Floats  # those that met the tyres of its load
    middle_rad: float  # of its field of view
    span_rad: float


@functools.lru_cache(maxsize=32)
def _directions(first_rad: float, step_rad: float, count: int) -> Floats:
    angles_rad = first_rad + step_rad * np.arange(count)
    return np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])


def _points_m(scan: RangeScan) -> Floats:
    """In the robot's frame. The median of three beams drops lone echoes and halves the noise."""
    ranges_m = np.nan_to_num(np.asarray(scan.ranges_m, np.float64), nan=np.inf, posinf=np.inf)
    padded_m = np.concatenate([ranges_m[1:2], ranges_m, ranges_m[-2:-1]])
    before_m, after_m = padded_m[:-2], padded_m[2:]
    ranges_m = ranges_m.clip(np.minimum(before_m, after_m), np.maximum(before_m, after_m))
    is_echo = (ranges_m >= 0) & (ranges_m < _FARTHEST_M)
    directions = _directions(scan.first_angle_rad, scan.step_rad, len(ranges_m))
    return to_parent(scan.pose_in_body, directions[is_echo] * ranges_m[is_echo, None])


def _is_usable(scan: RangeScan) -> bool:
    numbers = (scan.age_s, *scan.pose_in_body, scan.first_angle_rad, scan.step_rad)
    return len(scan.ranges_m) > 2 and all(map(math.isfinite, numbers))


class FleetScans:
    """Call `update` once a cycle. `is_new` says whether that brought a scan."""

    unsaved = ("_body", "_stale_after_s")

    def __init__(self, body: FleetBody, stale_after_s: float) -> None:
        self._body, self._stale_after_s = body, stale_after_s + ROUNDING_S
        self._sweeps: dict[str, _Sweep] = {}
        self._now_s = 0.0
        self.is_new = False

    def update(self, now_s: float, arrived: Mapping[str, MemberState], view: FleetView) -> None:
        self._now_s, self.is_new = now_s, False
        for index, name in enumerate(self._body.names if view.members else ()):
            scan = arrived[name].scan if name in arrived else None
            if sweep := self._sweep(index, scan, view) if scan and _is_usable(scan) else None:
                self._sweeps[name], self.is_new = sweep, True

    def _sweep(self, index: int, scan: RangeScan, view: FleetView) -> _Sweep | None:
        """None if the scanner is covered or broken."""
        body, places = self._body, view.poses_in_fleet or self._body.places
        points_m = _points_m(scan)
        mates = grown(body.robot_boxes(places), _MATE_MARGIN_M)
        mates[index] = body.robot_boxes(places)[index]
        own = to_parent(places[index].inverse(), np.vstack([mates, body.axle_boxes()]))
        # The far ones need no test.
        reach_m = (np.hypot(own[:, 0], own[:, 1]) + np.hypot(own[:, 3], own[:, 4])).max() + 0.1
        close = np.flatnonzero(np.abs(points_m).max(1, initial=0.0) < reach_m)
        gaps_m = point_gaps_m(own, points_m[close])
        blind = int((gaps_m[index] <= _OWN_MARGIN_M).sum() + np.isnan(scan.ranges_m).sum())
        if blind >= (1 - _LEAST_VALID_SHARE) * len(scan.ranges_m):
            return None
        is_mate = (gaps_m[: len(mates)] <= 0).any(0)
        is_tyre = (gaps_m[len(mates) :] <= _TYRE_MARGIN_M).any(0) & ~is_mate
        state, age_s = view.members[index].state, max(scan.age_s, 0.0)
        age_s += view.ages_s[index]
        span_rad = scan.step_rad * len(scan.ranges_m)
        return _Sweep(
            self._now_s - age_s,
            state.pose_in_world.advanced(state.twist_in_body, -scan.age_s),
            np.delete(points_m, close[is_mate | is_tyre], 0),
            points_m[close[is_tyre]],
            scan.pose_in_body.yaw_rad + scan.first_angle_rad + span_rad / 2,
            abs(span_rad),
        )

    def problem(self, view: FleetView) -> str:
        """Which scanner has nothing new to say, if any."""
        for name, member in zip(self._body.names, view.members, strict=False):
            sweep = self._sweeps.get(name)
            if member.has_scanner and not (
                sweep and self._now_s - sweep.taken_s <= self._stale_after_s
            ):
                return f"{name}'s scan is stale" if sweep else f"no scan has come from {name}"
        return ""

    def points_m(self, view: FleetView, *, with_load: bool = False) -> Floats:
        """All that was seen, in the fleet's frame."""
        parts = [np.zeros((0, 2))]
        for name, place in self._body.layout.members:
            if sweep := self._sweeps.get(name):
                seen_from = view.state and view.state.fleet_pose_in_world.relative(
                    sweep.pose_in_world
                )
                own_m = (sweep.points_m, sweep.load_points_m)[: 1 + with_load]
                parts += [to_parent(seen_from or place, points_m) for points_m in own_m]
        return np.vstack(parts)

    def empty_handed(self) -> str:
        """A member whose scan shows no tyre where its load should be, if any."""
        return next((name for name, one in self._sweeps.items() if not len(one.load_points_m)), "")

    def covers(self, view: FleetView, twist_in_fleet: Twist2D) -> bool:
        """Whether every member has a scanner, and those that lead can see where they go."""
        if not all(member.has_scanner for member in view.members):
            return False
        places = self._body.places
        for name, place in self._body.layout.members:
            sweep, own = self._sweeps.get(name), twist_in_fleet.at(*place[:2])
            if sweep is None or sweep.span_rad >= _FULL_CIRCLE_RAD:
                continue
            if twist_in_fleet.speed_mps < 1e-9:
                return False  # a spin sweeps every side
            course_rad = math.atan2(own.vy_mps, own.vx_mps)
            off_rad = abs(wrap_angle(course_rad - place.yaw_rad - sweep.middle_rad))
            if off_rad + _NEEDED_VIEW_RAD > sweep.span_rad / 2 and _leads(
                place, course_rad, places
            ):
                return False
        return True


def _leads(place: Pose2D, course_rad: float, places: Sequence[Pose2D]) -> bool:
    facing = place._replace(yaw_rad=course_rad)
    return all(facing.relative(other).x_m < _LEADING_M for other in places)
