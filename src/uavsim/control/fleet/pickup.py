"""Picking up a car that may stand askew: lining up with it, spacing the robots, and gripping."""

import math
from typing import NamedTuple

import numpy as np

from uavsim.control.fleet.body import FleetBody
from uavsim.control.fleet.fusion import FleetView
from uavsim.control.fleet.garage.bays import facing
from uavsim.control.fleet.garage.site import Site
from uavsim.control.fleet.legs import Action, Approach, Grip, Leg, Spacing, ValetError, legs_between
from uavsim.control.fleet.perception.car_finder import FoundCar, find_car
from uavsim.control.fleet.perception.scans import FleetScans
from uavsim.control.fleet.planning import Planner
from uavsim.control.fleet.protection import MAP_ERROR_M
from uavsim.geometry.boxes import NO_BOXES, Floats, are_within, near, placed, to_parent
from uavsim.geometry.planar import Pose2D

_IN_SIGHT_M, _LOOKOUT_M = 7.0, 5.5  # from the car's middle
_BEFORE_TYRES_M = 0.65  # from the near axle to the fleet's nose, where it lines up
_MOST_TRIES = 3
_CAREFUL_MPS = 0.3
_IN_LINE_M = 0.04  # the most that any tyre may be off the fleet's line
_AS_WRITTEN_M = 0.15  # so much is left for the spacing


class _Error(NamedTuple):
    """How wrong a look may be."""

    along_m: float  # of the car's place and of its wheelbase
    aside_m: float
    skew_deg: float


_FROM_AFAR, _FROM_BENEATH = _Error(0.2, 0.05, 2.5), _Error(0.04, 0.01, 0.3)


class Pickup:
    """Each method looks once, and returns what to do in place of its action.

    Attributes:
        car_in_world: The box of the car that was last seen or put down.
    """

    unsaved = ("_planner", "_body", "_scans", "_site")

    def __init__(self, planner: Planner, body: FleetBody, scans: FleetScans, site: Site) -> None:
        self._planner, self._body, self._scans, self._site = planner, body, scans, site
        self.car_in_world = NO_BOXES

    def approach(
        self, action: Approach, view: FleetView, at: Pose2D, speed_mps: float
    ) -> list[Action] | None:
        """`at` is where the fleet was planned to be. None while something hides the car."""
        goal, is_first = facing(action.goal, at.yaw_rad), not action.tries
        along_m = goal.relative(at).x_m
        if abs(along_m) > _IN_SIGHT_M:
            lookout = goal.compose(Pose2D(math.copysign(_LOOKOUT_M, along_m)))
            return [*legs_between(at, lookout, speed_mps), action._replace(tries=1)]
        as_written: list[Action] = [Leg()] if is_first else [*legs_between(at, goal, speed_mps)]
        car = self._look(view, goal, action.bay, _FROM_AFAR)
        if car is None and action.is_written:
            return as_written  # the clamp will look again from beneath
        if car is None:
            if self._is_hidden(view, goal):
                return None
            self._site.bays.book(goal, False)
            raise ValetError(_no_car(action.bay))
        target = car.pose.compose(self._body.car_in_fleet.inverse())
        ahead_m = at.relative(target).x_m
        if not self._is_in_line(at, car) and action.tries <= _MOST_TRIES:
            clear_m = self._body.outline_box()[3] + car.wheelbase_m / 2 + _BEFORE_TYRES_M
            start = target.compose(Pose2D(-math.copysign(min(abs(ahead_m), clear_m), ahead_m)))
            legs = legs_between(at, start, min(speed_mps, _CAREFUL_MPS))
            return [*legs, action._replace(tries=action.tries + 1)]
        if action.is_written and is_first and abs(ahead_m + along_m) <= _AS_WRITTEN_M:
            return as_written
        return [*legs_between(at, at.compose(Pose2D(ahead_m)), speed_mps)]

    def grip(self, action: Grip, view: FleetView, at: Pose2D) -> list[Action] | Pose2D:
        """Corrections, or once none is needed, the fleet's pose in the frame that the car sets."""
        body, goal = self._body, facing(action.goal, at.yaw_rad)
        car = self._look(view, goal, action.bay, _FROM_BENEATH)
        if car is None or car.tyres < 4:
            raise ValetError(
                "the grip is not confirmed: no car is seen"
                if action.is_closed
                else _no_car(action.bay)
            )
        assert view.state is not None
        pose, target = view.state.fleet_pose_in_world, car.pose.compose(body.car_in_fleet.inverse())
        seen_m = [car.pose.relative(pose.compose(own)).x_m for own in view.poses_in_fleet]
        shifts_m = np.subtract(body.axles_m(car.wheelbase_m), seen_m)
        share = float(np.abs(shifts_m / [shape.arm_reach_m for shape in body.shapes]).max())
        may_retry = action.tries < _MOST_TRIES and not body.is_loaded
        again = action._replace(tries=action.tries + 1)
        if may_retry and (
            abs(shifts_m.mean()) > _AS_WRITTEN_M or not self._is_in_line(pose, car, 1.5)
        ):
            return [*legs_between(pose, target, _CAREFUL_MPS), again]
        if may_retry and share > 0.4:
            return [Spacing(tuple(shifts_m.tolist()), car.wheelbase_m), again]
        if share > 1:
            off_m = np.abs(shifts_m).max()
            raise ValetError(f"the grip is not confirmed: a tyre is {off_m:.3f} m from its arms")
        return target

    def _points_m(self, view: FleetView, frame: Pose2D) -> Floats:
        """What the map does not explain, in `frame`."""
        assert view.state is not None
        points_m = to_parent(
            view.state.fleet_pose_in_world, self._scans.points_m(view, with_load=True)
        )
        space = placed((0.0, 0.0, 0.0, 3.5, 2.2), frame)
        points_m = points_m[are_within(space, points_m, 0.0)]
        is_wall = are_within(near(self._site.walls, space, MAP_ERROR_M), points_m, MAP_ERROR_M / 2)
        return to_parent(frame.inverse(), points_m[~is_wall])

    def _look(self, view: FleetView, goal: Pose2D, bay: str, error: _Error) -> FoundCar | None:
        """The car in the world frame. One that the fleet cannot take is an error."""
        assert view.state is not None
        params, expected = self._planner.valet, goal.compose(self._body.car_in_fleet)
        viewpoint_m = expected.relative(view.state.fleet_pose_in_world).x_m
        if not (car := find_car(self._points_m(view, expected), viewpoint_m)):
            return None
        (ahead_m, left_m, yaw_rad), which = car.pose, f"the car in bay {bay}" if bay else "the car"
        skew_deg = abs(math.degrees(yaw_rad))
        if (
            abs(ahead_m) > params.max_along_m + error.along_m / 2
            or abs(left_m) > params.max_aside_m + error.aside_m
            or skew_deg > params.max_skew_deg + error.skew_deg
        ):
            off = f"{abs(ahead_m):.2f} m along, {abs(left_m):.2f} m aside and {skew_deg:.1f}°"
            raise ValetError(f"{which} is beyond reach: it stands {off} from its place")
        if (
            not params.min_wheelbase_m - error.along_m
            <= car.wheelbase_m
            <= params.max_wheelbase_m + error.along_m
        ):
            limits = f"{params.min_wheelbase_m:g} to {params.max_wheelbase_m:g} m"
            raise ValetError(
                f"{which} is beyond reach: its wheelbase is {car.wheelbase_m:.2f} m, not {limits}"
            )
        if self._room_m(car) < 0:
            gap = f"{2 * car.half_gap_m:.2f} m apart"
            raise ValetError(
                f"{which} is beyond reach: its tyres are {gap}, too near for the robots"
            )
        car = car._replace(pose=expected.compose(car.pose))
        self.car_in_world = placed((0.0, 0.0, 0.0, *self._body.car_box()[0, 3:]), car.pose)
        return car

    def _room_m(self, car: FoundCar) -> float:
        """Between the stop field and the tyres, on either side."""
        half_width_m = float(self._body.outline_box(False)[4])
        return car.half_gap_m - half_width_m - self._planner.safety.margin_m

    def _is_in_line(self, pose: Pose2D, car: FoundCar, leniency: float = 1.0) -> bool:
        _, left_m, yaw_rad = pose.compose(self._body.car_in_fleet).relative(car.pose)
        off_m = abs(left_m) + abs(yaw_rad) * car.wheelbase_m / 2
        return off_m <= leniency * max(min(_IN_LINE_M, self._room_m(car) / 2), 0.015)

    def _is_hidden(self, view: FleetView, goal: Pose2D) -> bool:
        """Whether anything stands in the bay, or between it and the fleet."""
        assert view.state is not None
        pose, car = view.state.fleet_pose_in_world, self._body.car_box()[0]
        between = placed(
            (0.0, 0.0, 0.0, pose.distance_m(goal) / 2 + car[3] - 0.5, car[4]),
            (*np.add(pose[:2], goal[:2]) / 2, goal.yaw_rad),
        )
        return bool(are_within(between, to_parent(pose, self._scans.points_m(view)), 0.0).any())


def _no_car(bay: str) -> str:
    return f"no car is in bay {bay}" if bay else "no car is there to clamp"
