"""The protective stop: slow and stop fields along the way that the fleet's outline will sweep."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uavsim.control.fleet.body import FleetBody
from uavsim.control.fleet.fusion import FleetView
from uavsim.control.fleet.garage.site import Site
from uavsim.control.fleet.motions import Motion
from uavsim.control.fleet.params import SafetyParams
from uavsim.control.fleet.perception.bumpers import bumpers_m
from uavsim.control.fleet.perception.scans import FleetScans
from uavsim.geometry.boxes import (
    NO_BOXES,
    Floats,
    are_within,
    bounds_m,
    placed,
    point_gaps_m,
    to_parent,
)
from uavsim.geometry.planar import Pose2D, Twist2D

MAP_ERROR_M = 0.2  # a point this near to something known is that thing

_STRIDE_M = 0.08
_SLOWING_M = 0.9  # the slow field's length beyond the stop field
_RESUME_M = 0.25  # a stopped fleet needs this much more room, or it would start and stop in turn
_NEARER_M = 0.005
_ONE_THING_M = 3.5  # holds all the tyres of a car
_FLEETS_EVERY_S = 0.1


class Obstruction(NamedTuple):
    """What is in the way. Without `points_m` it is another fleet."""

    free_m: float = math.inf  # how far the outline's fastest corner can go before it
    what: str = ""
    points_m: Floats | None = None  # in the world frame, with all that is unmapped near it
    is_lasting: bool = False  # it will not go away by the order of reservations


class _Way(NamedTuple):
    """The fleet's outline along its way, in its own frame, and the travel before each box."""

    fleet_in_world: Pose2D
    boxes: Floats
    free_m: list[float]


class Protection:
    """Call `check` once a cycle for the motion in hand, moving or not.

    Attributes:
        limit_mps: For the outline's fastest corner.
        obstruction: The nearest one, even if it is still too far to stop for.
    """

    unsaved = ("_name", "_params", "_body", "_scans", "_site", "_way", "_needed_m")

    def __init__(
        self, name: str, params: SafetyParams, body: FleetBody, scans: FleetScans, site: Site
    ) -> None:
        self._name, self._params, self._body = name, params, body
        self._scans, self._site = scans, site
        self.limit_mps, self.obstruction = math.inf, Obstruction()
        self._car_in_world, self._needed_m = NO_BOXES, 0.0
        self._way: _Way | None = None
        self._looked_s, self._radius_m, self._is_routed = -math.inf, 0.0, False

    def begin(self, is_routed: bool, car_in_world: Floats) -> None:
        """Another motion is in hand. The box is that of a car which it may pass beneath."""
        self._looked_s, self._is_routed, self._car_in_world = -math.inf, is_routed, car_in_world
        self._way = None

    def fields(self) -> tuple[Floats, Floats]:
        """The stop field and the slow field that it last checked, as boxes in the world."""
        if not self._way:
            return NO_BOXES, NO_BOXES
        params, (pose, boxes, free_m) = self._params, self._way
        boxes, sides = to_parent(pose, boxes), np.array([0, 0, 0, 1, 1])
        near = boxes[np.array(free_m[: len(boxes)]) <= self._needed_m]
        return near + params.margin_m * sides, boxes + params.slow_margin_m * sides

    def check(
        self, view: FleetView, motion: Motion, is_moving: bool, now_s: float, dt_s: float
    ) -> Obstruction | None:
        """What the fleet has to stand still for, if anything."""
        params = self._params
        if self._scans.is_new or not 0 <= now_s - self._looked_s < _FLEETS_EVERY_S:
            self._looked_s = now_s
            self._look(view, motion)
        speed_mps = self._corner_speed_mps(view)
        if self._looked_s != now_s:
            free_m = self.obstruction.free_m - speed_mps * dt_s
            self.obstruction = self.obstruction._replace(free_m=free_m)
        needed_m = self._stop_field_m(speed_mps)
        if not is_moving:
            needed_m = max(needed_m, self._stop_field_m(params.slow_speed_mps) + _RESUME_M)
        self._needed_m = needed_m
        motion.limit(self.limit_mps, self._radius_m)
        return self.obstruction if self.obstruction.free_m <= needed_m else None

    def _stop_field_m(self, speed_mps: float) -> float:
        params = self._params
        braking_m = speed_mps**2 / (2 * params.braking_mps2)
        return params.standoff_m + speed_mps * params.reaction_s + braking_m

    def _corner_speed_mps(self, view: FleetView) -> float:
        x_m, y_m, yaw_rad = self._body.layout.members[0].pose_in_fleet
        twist = view.members[0].chassis.twist_in_body.rotated(yaw_rad).at(-x_m, -y_m)
        return twist.speed_mps + abs(twist.omega_radps) * self._radius_m

    def _look(self, view: FleetView, motion: Motion) -> None:
        params, outline = (
            self._params,
            self._body.outline_box(places=view.poses_in_fleet * self._body.is_spacing),
        )
        self._radius_m = math.hypot(abs(outline[0]) + outline[3], abs(outline[1]) + outline[4])
        top_mps = max(motion.top_speed_mps(self._radius_m), self._corner_speed_mps(view))
        length_m = self._stop_field_m(top_mps) + _SLOWING_M * max(1.0, top_mps**2)
        poses = motion.ahead(view, length_m, _STRIDE_M, self._radius_m)
        steps = np.abs(np.diff(poses, axis=0))
        # A box may meet something anywhere between two poses, so the earlier one counts.
        travels_m = np.hypot(*steps.T[:2]) + steps[:, 2] * self._radius_m
        free_m = np.concatenate([(0.0, 0.0), travels_m[:-1].cumsum()]).tolist()
        boxes, pose = placed(outline, poses), view.pose_in_world
        self._way = _Way(pose, boxes, free_m) if pose else None
        self.limit_mps, self.obstruction = math.inf, Obstruction()
        reservations = self._site.reservations
        way = to_parent(pose, boxes) if pose and len(reservations.of) > 1 else NO_BOXES
        if len(way) and (conflict := reservations.first_conflict(self._name, way)):
            index, other, is_lasting = conflict
            self.obstruction = Obstruction(free_m[index], f"the fleet {other}", None, is_lasting)
        if params.enabled:
            self._scan(view, boxes, free_m)
            if not self._scans.covers(view, Twist2D(*poses[min(1, len(poses) - 1)].tolist())):
                self.limit_mps = params.blind_speed_mps
        if self.obstruction.what:
            self.limit_mps = min(self.limit_mps, params.slow_speed_mps)

    def _scan(self, view: FleetView, boxes: Floats, free_m: list[float]) -> None:
        """`boxes` is the outline along the way, in the fleet's frame."""
        params, is_loaded = self._params, self._body.is_loaded
        overhang_m = params.overhang_m * is_loaded
        reach_m = max(params.slow_margin_m, overhang_m) + params.margin_m
        low_m, high_m = bounds_m(boxes)
        seen_m = self._scans.points_m(view)
        points_m = seen_m[((seen_m > low_m - reach_m) & (seen_m < high_m + reach_m)).all(1)]
        pose, count = view.pose_in_world, len(points_m)
        if is_loaded and pose:
            bays = to_parent(
                pose.inverse(), self._site.bays_passed(to_parent(pose, boxes), overhang_m)
            )
            # A robot that is on its way beneath a car is no tyre that sticks out.
            fleets = to_parent(pose.inverse(), self._site.other_fleets(self._name))
            tyres_m = seen_m[~are_within(fleets, seen_m, 0.0)] if len(fleets) else seen_m
            points_m = np.vstack([points_m, bumpers_m(bays, tyres_m, self._body.params)])
        if not len(points_m):
            return
        gaps_m = point_gaps_m(boxes, points_m)
        is_strange = ~self._are_known(points_m, pose, boxes, reach_m) & (
            np.arange(len(points_m)) < count
        )
        # The load's outline is larger than most cars, so a wall may lie just inside it.
        is_inside = (gaps_m[0] <= 0) & is_strange if is_loaded else gaps_m[0] < -params.margin_m
        is_met = _approached(gaps_m, params.margin_m) | is_inside
        if is_loaded and self._is_routed:
            # It could be the tyre of a car that stands any way round.
            is_met |= is_strange & _approached(gaps_m, overhang_m)
        elif is_loaded and is_strange.any():
            # A hand-written step passes its neighbours closely, and they stand in line with it.
            longer = boxes + np.array([0, 0, 0, overhang_m, 0])
            is_met |= is_strange & _approached(point_gaps_m(longer, points_m), params.margin_m)
        is_passed = (gaps_m[1:] < params.slow_margin_m) & (gaps_m[1:] <= gaps_m[0] + _NEARER_M)
        if (is_passed & is_strange).any():
            self.limit_mps = params.slow_speed_mps
        index = int(is_met.any(1).argmax())
        if is_met.any() and free_m[index] < self.obstruction.free_m:
            point_m = points_m[np.where(is_met[index], gaps_m[index], np.inf).argmin()]
            self.obstruction = self._obstacle(free_m[index], point_m, seen_m, pose, boxes)

    def _are_known(
        self, points_m: Floats, pose: Pose2D | None, boxes: Floats, reach_m: float
    ) -> NDArray[np.bool_]:
        if pose is None:
            return np.zeros(len(points_m), np.bool_)
        known = self._site.known_near(self._name, to_parent(pose, boxes), reach_m + MAP_ERROR_M)
        known = to_parent(pose.inverse(), np.vstack([known, self._car_in_world]))
        return are_within(known, points_m, MAP_ERROR_M)

    def _obstacle(
        self, free_m: float, point_m: Floats, seen_m: Floats, pose: Pose2D | None, boxes: Floats
    ) -> Obstruction:
        if pose is None:
            return Obstruction(free_m, "an obstacle", np.zeros((0, 2)), True)
        apart_m = np.hypot(*(seen_m - point_m).T)
        close_m, apart_m = seen_m[apart_m < _ONE_THING_M], apart_m[apart_m < _ONE_THING_M]
        is_part = (apart_m < 0.3) | ~self._are_known(close_m, pose, boxes, 2 * _ONE_THING_M)
        east_m, north_m, _ = pose.compose(Pose2D(*point_m.tolist()))
        what = f"an obstacle at east {east_m:z.1f} m, north {north_m:z.1f} m"
        return Obstruction(free_m, what, to_parent(pose, close_m[is_part]), True)


def _approached(gaps_m: Floats, margin_m: float) -> NDArray[np.bool_]:
    """For each pose and point. What is too near already may be passed or left, but not neared."""
    return np.asarray(gaps_m < np.minimum(margin_m, gaps_m[0] - _NEARER_M))
