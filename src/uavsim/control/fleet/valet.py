"""Breaking a mission's steps into legs, as the routes and the cars turn out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uavsim.control.fleet.body import FleetBody
from uavsim.control.fleet.fusion import FleetView
from uavsim.control.fleet.garage.bays import facing
from uavsim.control.fleet.garage.refuges import find_refuge
from uavsim.control.fleet.garage.reservations import overlap
from uavsim.control.fleet.garage.site import Site
from uavsim.control.fleet.legs import (
    Action,
    Approach,
    Doubt,
    Goto,
    Grip,
    Leg,
    Spacing,
    Survey,
    ValetError,
    legs_along,
    legs_between,
    with_run_in,
)
from uavsim.control.fleet.mission import ROUTED, MissionStep
from uavsim.control.fleet.perception.scans import FleetScans
from uavsim.control.fleet.pickup import Pickup
from uavsim.control.fleet.planning import PlannedStep, Planner, precedes_clamp, sets_heading
from uavsim.control.fleet.protection import Obstruction
from uavsim.control.fleet.routing import Routing, described
from uavsim.control.fleet.supervision import require_one_map
from uavsim.control.planning.garage import Bay
from uavsim.control.planning.moves import Waypoint
from uavsim.errors import InputError
from uavsim.geometry.boxes import NO_BOXES, placed
from uavsim.geometry.planar import Pose2D

_AS_PLANNED_M, _AS_PLANNED_RAD = 0.03, math.radians(0.7)
_STRAIGHTENING_MPS = 0.3
_MOST_ROLLED_M, _TURNING_BACK_MPS = 0.3, 0.1
_MOST_DETOURS = 8  # of one route
_MOST_REFUGES = 6
_LEFT_CAR_M = 7.5


class Wait(NamedTuple):
    """Why the fleet stands still, and for whom."""

    reason: str
    is_planning: bool = False
    for_obstacle: bool = False
    for_fleet: bool = False


PLANNING = Wait("planning a route", is_planning=True)


class Valet:
    """Holds what is left to do of the step in hand. It decides only while the fleet stands.

    Attributes:
        at: Where the fleet should be once its last leg has ended.
        has_trip: Whether the space for all its legs is reserved.
        delivered: How many cars it has put down, and where the last one should stand.
    """

    unsaved = ("_name", "_planner", "_body", "_scans", "_site")

    def __init__(
        self, name: str, planner: Planner, body: FleetBody, scans: FleetScans, site: Site
    ) -> None:
        self._name, self._planner, self._body = name, planner, body
        self._scans, self._site = scans, site
        self.routing = Routing(name, body, site, planner.safety)
        self.pickup = Pickup(planner, body, scans, site)
        self.actions: list[Action] = []
        self.at, self.has_trip = Pose2D(), False
        self.legs_begun = self.legs_done = self.grips = 0
        self.delivered = (0, Pose2D())
        self._step = MissionStep("release")
        self._goto = Goto(None)  # whose route is being driven
        self._detours, self._gave_way = 0, False
        self._barred: tuple[Wait, int, float] | None = None  # with the changes and the time then

    def begin(self, plan: Sequence[PlannedStep], index: int, view: FleetView, leaves: bool) -> None:
        """Take up a step. With `leaves`, a `move` that ends the mission drives out of the bay."""
        planned, is_loaded = plan[index], self._body.is_loaded
        self._step = step = planned.step._replace(points=())
        may_look = self._planner.valet.finds_car and all(one.has_scanner for one in view.members)
        looks = may_look and self._body.can_carry and not self._body.gripped
        fetches, end = looks and precedes_clamp(plan, index) and not is_loaded, planned.end_in_world
        bay = self._site.bays.at(end)
        bay_id = bay.id if bay else ""
        is_straight = step.kind == "drive" and not any(
            (step.offset_m, step.turn_rad, step.beta_rad)
        )
        if step.kind in ROUTED:
            self.routing.require_able(step, is_loaded)
            require_one_map(view.members, self._planner.control_for(step).goal_distance_m)
        if is_loaded and not self._body.is_closed and step.kind not in ("clamp", "release"):
            raise InputError("the arms are half closed, so clamp or release first")
        if step.kind == "move":
            if not may_look:
                raise ValetError("a move needs a scanner on every robot, and valet.find_car")
            source = self._site.bays.find(step.from_bay)
            place = (source.pose_in_world, source.id)
            fetch: list[Action] = [Goto(*place, fetches=True), Approach(*place), Grip(*place)]
            self.actions = [Survey(step), *fetch, Goto(end, bay_id), Leg(MissionStep("release"))]
            self.actions += [Goto(None)] * (leaves and index + 1 == len(plan))
        elif step.kind == "goto":
            either_way = bool(step.to_bay) and not sets_heading(
                one.step for one in plan[index + 1 :]
            )
            self.actions = [Goto(end, step.to_bay and bay_id, either_way, fetches)]
            self.actions += [Approach(end, bay_id)] * fetches
        elif is_straight and fetches:
            self.at, self.actions = planned.start_in_world, [Approach(end, bay_id, is_written=True)]
        else:
            self.actions = [Grip(end, bay_id) if step.kind == "clamp" and looks else Leg()]

    def end(self) -> None:
        """The step or the mission is over."""
        self.actions, self.has_trip, self._barred, self._gave_way = [], False, None, False
        self.routing.cancel()
        self._site.reservations.release(self._name)

    def next_leg(self, view: FleetView, now_s: float) -> Leg | Spacing | Wait | None:
        """What to do now. It stays first in `actions` until `finish_leg`. None if that was all."""
        action = self.actions[0] if self.actions else None
        if action is None or isinstance(action, Leg | Spacing):
            return action
        assert view.state is not None
        pose = view.state.fleet_pose_in_world
        off = self.at.relative(pose)
        is_off = math.hypot(off.x_m, off.y_m) > _AS_PLANNED_M or abs(off.yaw_rad) > _AS_PLANNED_RAD
        if is_off and isinstance(action, Goto | Survey):
            self.at = pose
        if isinstance(action, Approach | Grip) and (problem := self._scans.problem(view)):
            return Wait(problem)
        done = self._decide(action, view, now_s)
        if isinstance(done, Wait):
            return done
        self.actions[:1] = [self._tuned(one) for one in done]
        # One decision a cycle, since each takes milliseconds.
        is_ready = not self.actions or isinstance(self.actions[0], Leg | Spacing)
        return self.next_leg(view, now_s) if is_ready else PLANNING

    def _tuned(self, action: Action) -> Action:
        if isinstance(action, Leg) and action.step:
            return action._replace(
                step=action.step._replace(params={**self._step.params, **action.step.params})
            )
        return action

    def _decide(self, action: Action, view: FleetView, now_s: float) -> Sequence[Action] | Wait:
        arc = (
            self._planner.quarter_arc(self._step)
            if isinstance(action, Survey | Doubt)
            else NO_BOXES
        )
        match action:
            case Survey(step):
                return self.routing.survey(step, self.at, self._site.bays.occupied.copy(), arc)
            case Doubt(_, problem):
                self.routing.prove(action, arc)
                if (answer := self.routing.answer()) and not answer.route:
                    raise ValetError(problem)
                return [] if answer else PLANNING
            case Goto():
                return self._go(action, now_s)
            case Approach(_, bay):
                legs = self.pickup.approach(action, view, self.at, abs(self._step.speed_mps))
                hidden = Wait(
                    f"something that hides the car{bay and ' in bay '}{bay}", for_obstacle=True
                )
                return hidden if legs is None else legs
        assert isinstance(action, Grip)
        return self._grip(action, view)

    def _grip(self, action: Grip, view: FleetView) -> Sequence[Action]:
        found = self.pickup.grip(action, view, self.at)
        if not isinstance(found, Pose2D):
            return found
        if not action.is_closed:
            return [Leg(MissionStep("clamp")), action._replace(is_closed=True)]
        assert view.state is not None
        # From here on the fleet's frame is the car's, so it is the car that is steered.
        wheelbase_m = self._body.wheelbase_between(view.poses_in_fleet)
        self._body.space(wheelbase_m, found.relative(view.state.fleet_pose_in_world))
        self.at, self.grips = found, self.grips + 1
        legs = legs_between(found, facing(action.goal, found.yaw_rad), _STRAIGHTENING_MPS)
        return [leg._replace(is_optional=self._step.kind == "move") for leg in legs]

    def finish_leg(self, planned: PlannedStep | None) -> None:
        """`planned` is the leg that has ended, or None for a spacing."""
        action = self.actions.pop(0)
        self.legs_done += 1
        if isinstance(action, Spacing):
            self._body.space(action.wheelbase_m)
            self.at = self.at.compose(Pose2D(sum(action.shifts_m) / len(action.shifts_m)))
        elif planned and planned.step.kind not in ("clamp", "release"):
            self.at = planned.end_in_world
        if any(math.dist(self.at[:2], box[:2]) > _LEFT_CAR_M for box in self.pickup.car_in_world):
            self.pickup.car_in_world = NO_BOXES

    def turn_back(self, pose: Pose2D, end: Pose2D) -> bool:
        """Replace the leg in hand by a short way back to its end, unless it was hand-written."""
        leg, off = self.actions[0], end.relative(pose)
        is_near = math.hypot(off.x_m, off.y_m) <= _MOST_ROLLED_M
        if not (isinstance(leg, Leg) and leg.step and is_near and self._step.kind in ROUTED):
            return False
        legs = legs_between(pose._replace(yaw_rad=end.yaw_rad), end, _TURNING_BACK_MPS)
        if legs:
            back = leg._replace(step=legs[0].step, start_in_world=legs[0].start_in_world)
            self.actions[0] = self._tuned(back)
        return bool(legs)

    def note_arms(self, pose: Pose2D | None) -> None:
        """They have begun to close, or have opened. A stop may end the leg before it sees that."""
        body = self._body
        if not body.can_carry:
            return
        if pose:
            self._site.bays.book(pose.compose(body.car_in_fleet), not body.is_loaded)
        if not body.is_loaded:
            self.pickup.car_in_world = placed(body.car_box()[0], self.at)
            self.delivered = (self.delivered[0] + 1, self.at.compose(body.car_in_fleet))
            self.at = self.at.compose(body.gripped or Pose2D())
            body.space(body.wheelbase_m)

    def _go(self, goto: Goto, now_s: float) -> Sequence[Action] | Wait:
        reservations, arc = self._site.reservations, self._planner.quarter_arc(self._step)
        if self.has_trip:
            self.has_trip = False
            reservations.release(self._name)
        if self._barred and not self.routing.is_searching:
            wait, changes, since_s = self._barred
            is_asked = not self._gave_way and len(reservations.in_the_way(self._name))
            self._gave_way |= bool(is_asked)
            if is_asked and (bay := self.refuge(self.at, ())[0]):
                self._barred = None
                reservations.release(self._name)
                return [Goto(bay.pose_in_world, bay.id), goto]
            if (
                changes == reservations.changes
                and 0 <= now_s - since_s < self._planner.valet.replan_after_s
            ):
                return wait
        self.routing.ask(self.at, goto, arc, now_s, False, self.pickup.car_in_world)
        if not (answer := self.routing.answer()):
            return self._barred[0] if self._barred else PLANNING
        if answer.route is None:
            places = (
                place and (self._site.bays.at(place) or place) for place in (goto.goal, self.at)
            )
            goal, start = (described(place) if place else "the aisle" for place in places)
            raise ValetError(f"{goal} is unreachable from {start}")
        if answer.is_barred:
            wanted = reservations.of[self._name].wanted = self.routing.boxes_of(
                answer.route, goto, arc
            )
            others = reservations.others(self._name).items()
            names = [name for name, one in others if overlap(one.resting_place, wanted)]
            wait = Wait(
                f"the fleet {' and '.join(names or dict(others))} to make room", for_fleet=True
            )
            self._barred = (wait, reservations.changes, now_s)
            return wait
        self._goto, self._detours, self._barred = goto, 0, None
        return self._set_off(answer.route)

    def refuge(
        self, pose: Pose2D, tried: tuple[Pose2D, ...]
    ) -> tuple[Bay | None, tuple[Pose2D, ...]]:
        """Where to go if the fleet bars another's only route, and the places tried with that."""
        reservations, outline = self._site.reservations, self._body.routing_outline
        if len(tried) >= _MOST_REFUGES or not len(wanted := reservations.in_the_way(self._name)):
            return None, tried
        places = (one.resting_place for one in reservations.others(self._name).values())
        taken = np.vstack([wanted, *places])
        bay = find_refuge(self._site, pose, outline(self._body.is_loaded), taken, tried)
        return bay, (*tried, bay.pose_in_world if bay else pose)

    def _set_off(self, route: list[Waypoint]) -> list[Leg]:
        arc, goto = self._planner.quarter_arc(self._step), self._goto
        self._site.reservations.reserve(self._name, self.routing.boxes_of(route, goto, arc))
        self.has_trip, self.at = True, route[0].pose
        legs = legs_along(route[:-1] if goto.fetches else route, self._step.speed_mps)
        return legs if self.legs_done else with_run_in(legs, self._planner.control_for(self._step))

    def detour(self, pose: Pose2D, obstruction: Obstruction, now_s: float) -> bool | None:
        """Look for another route, a slice in each call. Whether there is one, or None so far."""
        if getattr(self.actions[0], "is_optional", False):
            self.actions = [one for one in self.actions if not getattr(one, "is_optional", False)]
            return True
        if self._detours >= _MOST_DETOURS or not getattr(self.actions[0], "is_routed", False):
            return False
        if not (self.routing.is_searching or self._site.planning_for):
            if obstruction.points_m is not None:
                self._site.remember(obstruction.points_m, now_s)
            if abs(self.at.relative(pose).yaw_rad) <= _AS_PLANNED_RAD:
                pose = pose._replace(yaw_rad=self.at.yaw_rad)
            self.routing.ask(
                pose,
                self._goto,
                self._planner.quarter_arc(self._step),
                now_s,
                True,
                self.pickup.car_in_world,
            )
        if not (answer := self.routing.answer()):
            return None
        if answer.route:
            self._detours += 1
            rest = [one for one in self.actions if not getattr(one, "is_routed", False)]
            self.actions = [*map(self._tuned, self._set_off(answer.route)), *rest]
        return bool(answer.route)
