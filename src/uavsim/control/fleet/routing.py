"""One fleet's routes through a garage that it shares, planned a slice in each control cycle."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uavsim.control.fleet.body import FleetBody
from uavsim.control.fleet.garage.reservations import SEPARATION_M, overlap
from uavsim.control.fleet.garage.site import Site
from uavsim.control.fleet.legs import Doubt, Goto, ValetError, boxes_along
from uavsim.control.fleet.mission import ROUTED, MissionStep
from uavsim.control.fleet.params import SafetyParams
from uavsim.control.fleet.planning import PlannedStep, Planner, blaming_step, precedes_clamp
from uavsim.control.planning.garage import Bay
from uavsim.control.planning.moves import Waypoint
from uavsim.control.planning.router import Router, Trip
from uavsim.control.planning.work import Work, finished
from uavsim.geometry.boxes import NO_BOXES, Floats, box_gaps_m, grown, placed
from uavsim.geometry.planar import Pose2D

_SLICE_US = 2000.0  # of a control period of 20,000
_UNSEEN_SIDE_M = 0.35  # round an obstacle, of which only one side was seen
_PAST_FLEET_M = SEPARATION_M - 0.05  # with the route's own gap, more than the separation
_MOST_IDLE_CYCLES = 50
_LINING_UP_M = 0.8  # to either side, in the aisle


class Answer(NamedTuple):
    """`is_barred` if the route passes through fleets that stand, since there is no other."""

    route: list[Waypoint] | None
    is_barred: bool = False


class _Question(NamedTuple):
    """All that a search depends on, so that it can be run again."""

    trips: tuple[Trip, ...]  # the first that has a route counts
    barred_from: int  # the trips from here on ignore the other fleets
    quarter_arc: Floats


class _Search:
    """A snapshot holds its question and how many cycles it has had, and runs those again."""

    unsaved = ("_work",)
    _work: Iterator[Answer | None] | None = None

    def __init__(self, question: _Question) -> None:
        self.question, self._cycles = question, 0

    def advance(self, site: Site) -> Answer | None:
        if self._work is None:
            self._work = _sliced(_answer(site.router, self.question))
            for _ in range(self._cycles):
                next(self._work)
        self._cycles += 1
        return next(self._work)


def _answer(router: Router, question: _Question) -> Work[Answer]:
    for index, trip in enumerate(question.trips):
        if route := (yield from router.route(trip, question.quarter_arc)):
            return Answer(route, index >= question.barred_from)
    return Answer(None)


def _sliced(work: Work[Answer]) -> Iterator[Answer | None]:
    try:
        while True:
            spent_us = 0.0
            while spent_us < _SLICE_US:
                spent_us += next(work)
            yield None
    except StopIteration as end:
        yield end.value


def described(place: Bay | Pose2D) -> str:
    if isinstance(place, Bay):
        return f"bay {place.id}"
    return f"east {place.x_m:z.1f} m, north {place.y_m:z.1f} m"


class Routing:
    """Routes keep out of every bay if they can, since the books may miss a car."""

    unsaved = ("_name", "_body", "_site", "_safety")

    def __init__(self, name: str, body: FleetBody, site: Site, safety: SafetyParams) -> None:
        self._name, self._body, self._site, self._safety = name, body, site, safety
        self._search: _Search | None = None
        self._idle_cycles = 0

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    def cancel(self) -> None:
        self._search = None
        if self._site.planning_for == self._name:
            self._site.planning_for = ""

    def end_cycle(self) -> None:
        """A search that nobody advances, as during a hold, must not keep the others waiting."""
        self._idle_cycles = (self._idle_cycles + 1) * self.is_searching
        if self._idle_cycles > _MOST_IDLE_CYCLES:
            self.cancel()

    def ask(
        self,
        start: Pose2D,
        goto: Goto,
        quarter_arc: Floats,
        now_s: float,
        is_detour: bool,
        left_car: Floats = NO_BOXES,
    ) -> None:
        """Begin a search, unless another fleet's is under way. A detour shuns every obstacle."""
        site, is_loaded = self._site, self._body.is_loaded
        if site.planning_for:
            return
        trips = self._trips(start, goto.goal, is_loaded, site.bays.occupied, goto.either_way)
        # A car that it has left or will fetch is there, in a bay or not.
        cars = [Pose2D(*box[:3]) for box in left_car.tolist() if not is_loaded]
        cars += [goto.goal.compose(self._body.car_in_fleet)] if goto.fetches and goto.goal else []
        boxes = np.vstack([NO_BOXES, *map(site.bays.box_at, cars)])
        trips = [trip._replace(bays=np.vstack([trip.bays, boxes])) for trip in trips]
        others = site.reservations.others(self._name).values()
        own = site.reservations.of[self._name]
        # Those in whose way it stands will stay where they are until it has gone.
        halted = (
            one
            for one in others
            if overlap(own.footprint, one.ahead) or (is_detour and not one.is_moving)
        )
        places = [*(one.resting_place for one in others), *(one.footprint for one in halted)]
        fleets = grown(np.vstack([NO_BOXES, *places]), _PAST_FLEET_M)
        traffic = grown(np.vstack([NO_BOXES, *(one.ahead[::3] for one in others)]), _PAST_FLEET_M)
        margin_m = self._safety.overhang_m if is_loaded else _UNSEEN_SIDE_M
        seen = grown(site.obstacles(now_s), margin_m)
        # An obstacle may have gone since. If it bars every way, the fleet goes and looks.
        avoided = [np.vstack([fleets, seen])] + [fleets] * bool(len(seen) and not is_detour)
        wanted = [
            one._replace(obstacles=boxes, traffic=traffic) for boxes in avoided for one in trips
        ]
        barred = trips if len(fleets) and not is_detour else []
        self._search = _Search(_Question((*wanted, *barred), len(wanted), quarter_arc))
        site.planning_for = self._name

    def answer(self) -> Answer | None:
        """One cycle's slice of the search. None until that has ended."""
        self._idle_cycles = 0
        if answer := self._search.advance(self._site) if self._search else None:
            self.cancel()
        return answer

    def boxes_of(self, route: Sequence[Waypoint], goto: Goto, quarter_arc: Floats) -> Floats:
        """What to reserve for a route, and for lining up with a car at its end."""
        outline = self._body.routing_outline(self._body.is_loaded)
        boxes = boxes_along(route, outline.box, quarter_arc)
        if not goto.fetches:
            return boxes
        mouth, goal = route[-2].pose, route[-1].pose
        wider = outline._replace(half_width_m=outline.half_width_m + _LINING_UP_M)
        loaded = self._body.routing_outline(True).box
        before = boxes_along(route[:-1], outline.box, quarter_arc)
        # It is the last but one, so it stays reserved until the fleet has left the aisle.
        inside = boxes_along(route[-2:], loaded, quarter_arc)
        return np.vstack([before, inside[:-1], placed(wider.box, mouth), placed(loaded, goal)])

    def _trips(
        self,
        start: Pose2D,
        goal: Pose2D | None,
        is_loaded: bool,
        occupied: set[str],
        either_way: bool,
    ) -> list[Trip]:
        book, outline = self._site.bays, self._body.routing_outline(is_loaded)
        trip = Trip(start, goal, outline, either_way, not is_loaded, book.boxes())
        taken = book.boxes(occupied)
        return [trip, trip._replace(bays=taken)] if len(taken) < len(trip.bays) else [trip]

    def prove(self, doubt: Doubt, quarter_arc: Floats) -> None:
        """Begin a search for its trip, unless another fleet's is under way."""
        if not self._site.planning_for:
            self._search = _Search(_Question((doubt.trip,), 1, quarter_arc))
            self._site.planning_for = self._name

    @property
    def _may_pause(self) -> bool:
        """Not while any fleet is driven, whose commands would lapse."""
        return not any(one.is_driven for one in self._site.reservations.of.values())

    def _settle(self, doubts: Iterable[Doubt], quarter_arc: Floats) -> None:
        for trip, problem in doubts if self._may_pause else ():
            if not finished(self._site.router.route(trip, quarter_arc)):
                ends = placed(trip.outline.box, [trip.start, trip.goal or trip.start])
                own = trip.bays[(box_gaps_m(ends, trip.bays) < -1).any(0)]
                is_by_cars = finished(self._site.router.route(trip._replace(bays=own), quarter_arc))
                cause = "cars in other bays" if is_by_cars else "the walls"
                raise ValetError(f"{problem}: {cause} leave too little room")

    def check_move(
        self, step: MissionStep, start: Pose2D | None, occupied: set[str], quarter_arc: Floats
    ) -> None:
        """Like `survey`, but with the searches that there is time for."""
        self.require_able(step, False)
        self._settle(self.survey(step, start, occupied, quarter_arc), quarter_arc)

    def survey(
        self, step: MissionStep, start: Pose2D | None, occupied: set[str], quarter_arc: Floats
    ) -> list[Doubt]:
        """Refuse a `move` by its bays' names, or book it in `occupied`."""
        source, target = map(self._site.bays.find, (step.from_bay, step.to_bay))
        self._site.bays.require_free(target, occupied - {source.id})
        before, between = occupied | {source.id}, occupied - {source.id}
        occupied.discard(source.id)
        occupied.add(target.id)
        return [
            *(self._doubts(start, source, False, before, quarter_arc) if start else ()),
            *self._doubts(source.pose_in_world, target, True, between, quarter_arc),
            *self._doubts(target.pose_in_world, None, False, occupied, quarter_arc),
        ]

    def survey_mission(self, plan: Sequence[PlannedStep], planner: Planner) -> set[str]:
        """Refuse a mission that names an occupied or unreachable bay. Returns the books after."""
        book, is_loaded = self._site.bays, self._body.is_loaded
        occupied = book.occupied.copy()
        for index, (step, start, end, _) in enumerate(plan):
            with blaming_step(index):
                if step.kind in ROUTED:
                    self.require_able(step, is_loaded)
                    arc = planner.quarter_arc(step)
                if step.kind == "move":
                    self.check_move(step, start, occupied, arc)
                elif step.kind == "goto":
                    goal = book.find(step.to_bay) if step.to_bay else end
                    fetches = precedes_clamp(plan, index) and not is_loaded
                    if isinstance(goal, Bay) and not fetches:
                        book.require_free(goal, occupied)
                    self._settle(self._doubts(start, goal, is_loaded, occupied, arc), arc)
                elif step.kind in ("clamp", "release") and self._body.can_carry:
                    was_loaded, is_loaded = is_loaded, step.kind == "clamp"
                    if was_loaded != is_loaded and (bay := book.at(end)):
                        (occupied.discard if is_loaded else occupied.add)(bay.id)
        return occupied

    def require_able(self, step: MissionStep, is_loaded: bool) -> None:
        """Refuse a `goto` or a `move` that this fleet is not built for."""
        body = self._body
        if any(shape.steering_stop_rad < math.pi / 2 for shape in body.shapes):
            raise ValetError("a planned route needs wheels that steer 90° to either side")
        if step.kind == "move" and not (
            body.can_carry and Pose2D().distance_m(body.car_in_fleet) < 0.01
        ):
            raise ValetError(
                "to move a car, the members stand on two axles, evenly about the middle"
            )
        if step.kind == "move" and is_loaded:
            raise ValetError("the fleet already carries a car")

    def _doubts(
        self,
        start: Pose2D,
        goal: Bay | Pose2D | None,
        is_loaded: bool,
        occupied: set[str],
        arc: Floats,
    ) -> list[Doubt]:
        pose = goal.pose_in_world if isinstance(goal, Bay) else goal
        trip = self._trips(start, pose, is_loaded, occupied, True)[-1]
        if self._may_pause and self._site.router.connects(trip, arc):
            return []
        origin = described(self._site.bays.at(start) or start)
        if goal is None:
            return [
                Doubt(trip, f"{origin} is unreachable, since the empty fleet could not leave it")
            ]
        return [
            Doubt(
                trip, f"{described(goal)} is unreachable{' with a car' * is_loaded} from {origin}"
            )
        ]
