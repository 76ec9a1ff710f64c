"""The reservations of one junction: granting them, and letting go of those that nobody follows.

A reservation stands for as long as its vehicle might use it. No message can cancel one: only the
vehicle's position shows that it was given up.
"""

import itertools
import logging
import math
from collections.abc import Callable, Mapping, Sequence

from uavsim.behavior.driving.crossing import END_MARGIN_M, Crossing
from uavsim.behavior.driving.passage import Passage
from uavsim.behavior.exchange import PERIOD_S
from uavsim.behavior.located import Detection, Location
from uavsim.behavior.services.aim_server.allowances import allowances
from uavsim.behavior.services.aim_server.messages import AIMServerResponse
from uavsim.behavior.services.aim_server.timetable import find_passage
from uavsim.behavior.services.aim_server.types import Applicant, Reservation
from uavsim.behavior.vehicle_build import Build

_log = logging.getLogger(__name__)
_GIVEN_UP_M = 1.5 * END_MARGIN_M  # a vehicle gives up at the margin itself
_RETRY_S = 0.3
_SAME_LANE_M = 1.5
_SAME_CAR_M = 2.0

_Place = tuple[int, Build, float]  # a lane, who is on it, and how far along


class AIMModelManager:
    unsaved = ("_lanes", "_debug", "_look")

    def __init__(
        self,
        crossing: Crossing,
        max_age_s: float,
        debug: bool,
        look: Callable[[], Sequence[Detection]],
    ) -> None:
        """`look` gives the vehicles that would have asked by now if they could."""
        self._look = look
        self.reservations: dict[str, Reservation] = {}
        self._crossing, self._lanes = crossing, crossing.junction.lanes
        self._max_age_s, self._debug = max_age_s, debug
        self._numbers = itertools.count(1)
        self._heard: dict[str, Applicant] = {}
        self._retry_at_s: dict[str, float] = {}

    def update(
        self,
        applicants: Mapping[str, Applicant],
        now_s: float,
        sensed: Mapping[int, Detection] | None,
    ) -> list[tuple[str, AIMServerResponse]]:
        """The offers to send, each with its receiver. Without `sensed` it has only reports."""
        self._heard = {
            name: one
            for name, one in {**self._heard, **applicants}.items()
            if name in applicants or 0 <= now_s - one.time_s <= self._max_age_s
        }
        self._retry_at_s = {name: at_s for name, at_s in self._retry_at_s.items() if at_s > now_s}
        self.reservations = {
            name: one
            for name, one in self.reservations.items()
            if self._stands(one, applicants.get(name), now_s, sensed)
        }
        offers = []
        for name, applicant in applicants.items():
            held = self.reservations.get(name) or self._grant(name, applicant, now_s, sensed)
            if held and not (held.is_confirmed or held.is_void):
                trip_s = max(now_s - applicant.request.time_s, PERIOD_S)
                held.offered_until_s = max(
                    held.offered_until_s, now_s + min(2 * trip_s + 0.2, self._max_age_s)
                )
                number, start_s, step_s, *_ = held.passage
                offer = AIMServerResponse(
                    name, number, held.trajectory, start_s, step_s, held.offered_until_s
                )
                offers.append((applicant.sender_id, offer))
        return offers

    def _stands(
        self,
        held: Reservation,
        applicant: Applicant | None,
        now_s: float,
        sensed: Mapping[int, Detection] | None,
    ) -> bool:
        passage = held.passage
        if now_s > passage.end_s:
            return False
        if applicant:
            held.is_confirmed = applicant.request.reservation == passage.number
        planned_m = passage.place_m(now_s)
        if sensed is not None and held.track in sensed:
            seen = sensed[held.track]
            path = self._crossing.path(held.lane, held.build)
            along_m, _ = path.locate(seen.position.x_m, seen.position.y_m, planned_m)
            speed_mps, time_s = seen.speed_mps, now_s
        elif applicant and sensed is None:
            _, _, _, along_m, speed_mps, time_s, _ = applicant
            planned_m = passage.place_m(time_s)
        else:
            return True
        if abs(along_m - planned_m) < _GIVEN_UP_M:
            return True
        if along_m > self._lanes[held.lane].exit_m + held.build.length_m:
            return False
        held.is_void, held.is_confirmed = True, False
        to_line_m = self._lanes[held.lane].line_m - along_m - held.build.length_m / 2
        can_stop = speed_mps**2 / (2 * held.build.firm_brake_mps2) + 0.1 * speed_mps < to_line_m
        return not (can_stop and time_s > held.offered_until_s)

    def _grant(
        self, name: str, applicant: Applicant, now_s: float, sensed: Mapping[int, Detection] | None
    ) -> Reservation | None:
        is_through = applicant.along_m > self._lanes[applicant.lane].exit_m
        if is_through or name in self._retry_at_s or not self._is_next(name, applicant, sensed):
            return None
        self._retry_at_s[name] = now_s + _RETRY_S
        if (allowed := self._allowances(applicant, now_s)) is None:
            return None
        reply_s = now_s + max(now_s - applicant.request.time_s, PERIOD_S)
        others = [*self.reservations.values(), *allowed]
        found = find_passage(self._crossing, applicant, reply_s, others)
        if found is None:
            return None
        build = applicant.request.build
        passage = Passage(next(self._numbers), applicant.time_s, *found, math.inf)
        path = self._crossing.path(applicant.lane, build)
        trajectory = tuple(Location(*path.point_m(along_m)) for along_m in passage.along_m)
        self.reservations[name] = Reservation(
            applicant.lane, build, applicant.track, passage, trajectory
        )
        if self._debug:
            arms, lane = self._crossing.junction.arms, self._lanes[applicant.lane]
            way = f"{arms[lane.entry]} to {arms[lane.exit]}"
            _log.info("%.2f s: reservation %d for %s, %s", now_s, passage.number, name, way)
        return self.reservations[name]

    def _is_next(
        self, name: str, applicant: Applicant, sensed: Mapping[int, Detection] | None
    ) -> bool:
        """All who wait ahead on its arm follow a reservation, and none behind has one."""
        lane, lanes = self._lanes[applicant.lane], self._lanes
        on_arm = {
            other: held
            for other, held in self.reservations.items()
            if lanes[held.lane].entry == lane.entry
        }
        for held in on_arm.values():
            if not held.is_confirmed and held.passage.place_m(applicant.time_s) < lane.line_m:
                return False
            if held.is_void or held.passage.place_m(applicant.time_s) < applicant.along_m:
                return False
        if any(
            lanes[one.lane].entry == lane.entry
            and applicant.along_m < one.along_m < lane.line_m
            and other not in on_arm
            and other != name
            for other, one in self._heard.items()
        ):
            return False
        path = self._crossing.path(applicant.lane, applicant.request.build)
        known = {held.track for held in on_arm.values()} | {applicant.track}
        for seen in (sensed or {}).values():
            if seen.track not in known:
                along_m, aside_m = path.locate(
                    seen.position.x_m, seen.position.y_m, applicant.along_m
                )
                if applicant.along_m < along_m < lane.line_m and abs(aside_m) < _SAME_LANE_M:
                    return False
        return True

    def _allowances(self, applicant: Applicant, now_s: float) -> list[Reservation] | None:
        """For those who cross by sight, apart from any behind the applicant on its own arm."""
        seen, lanes = self._look(), self._lanes
        standing = [held for held in self.reservations.values() if not held.is_void]
        places = [(held.lane, held.build, held.passage.place_m(now_s)) for held in standing]
        places.append(_place_of(applicant, now_s))
        known = self._tracks_at(places, seen) | {held.track for held in standing}
        applying = self._tracks_at([_place_of(one, now_s) for one in self._heard.values()], seen)
        strangers = [one for one in seen if one.track not in known]
        found = allowances(self._crossing, strangers, applying, standing, now_s)
        return found and [
            one
            for one in found
            if lanes[one.lane].entry != lanes[applicant.lane].entry
            or one.passage.along_m[0] + one.build.length_m / 2 > lanes[one.lane].line_m
        ]

    def _tracks_at(self, places: Sequence[_Place], seen: Sequence[Detection]) -> set[int]:
        points_m = [self._crossing.path(lane, build).point_m(at_m) for lane, build, at_m in places]
        return {
            one.track
            for one in seen
            if any(math.dist(one.position[:2], point_m) < _SAME_CAR_M for point_m in points_m)
        }


def _place_of(applicant: Applicant, now_s: float) -> _Place:
    along_m = applicant.along_m + applicant.speed_mps * (now_s - applicant.time_s)
    return applicant.lane, applicant.request.build, along_m
