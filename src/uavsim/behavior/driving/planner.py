"""One vehicle's driver. Whatever services ask, it keeps its distance and minds the stop line."""

import math

from uavsim.behavior.driving.passage import Passage
from uavsim.behavior.driving.path import Path
from uavsim.behavior.exchange import PERIOD_S, NodeCommand, Sighting
from uavsim.behavior.located import Location
from uavsim.behavior.vehicle_build import (
    AT_LINE_M,
    FOR_A_SOLID,
    FOR_A_VEHICLE,
    FOR_ITS_TURN,
    HEADWAY_S,
    STANDING_MPS,
    Build,
    safe_speed_mps,
)
from uavsim.control.waypoint_follower import usual_speed_mps
from uavsim.geometry.pose import Twist, wrap_angle

_SHORT_OF_LINE_M = 0.5
_RESPONSE_S = 0.25  # in which it takes up a new speed
_PATIENCE_S = 0.26  # without a request, before it stops
_CLEAR_OF_JUNCTION_M = 35.0  # so that those behind a broken-down car do not queue into it
CLOSE_HEADWAY_S = 0.3  # on a passage, which was planned with the usual one
_PLACE_GAIN_PER_S2, _SPEED_GAIN_PER_S = 2.5, 3.0
_ACCEPTED_SHARE = 0.7  # of the tolerance, so that a new passage is not given up at once
_STEERING_PREVIEW_S = 0.1
_BACKING_MPS = 1.0


class Planner:
    """Turns what a vehicle's services ask, and what its driver sees, into a twist."""

    _headway_s: float | None = None  # that a service has asked for

    def __init__(
        self, seen: Sighting, build: Build, path: Path, end_m: float, time_s: float
    ) -> None:
        self.build = build
        self.take(seen, path, end_m, time_s)
        self.is_broken = False
        self.is_backing = False  # out of a deadlock
        # These two are the road's to set. `room_m` is the gap and the leader's braking distance.
        self.room_m, self.must_wait = math.inf, False
        self.half_length_m, self.firm_brake_mps2 = build.length_m / 2, build.firm_brake_mps2
        self._asked_at_s = -math.inf
        self._target_mps: float | None = None
        self._target: Location | None = None
        self._easy_accel_mps2, self._easy_brake_mps2 = build.easy_accel_mps2, build.easy_brake_mps2
        self._hard_brake_mps2, self._standing_gap_m = build.hard_brake_mps2, build.standing_gap_m
        # How far ahead in time a commanded speed has to be, to give the wanted acceleration now.
        lag_s = build.speed_lag_s
        self._lead_s = PERIOD_S / (1 - math.exp(-PERIOD_S / lag_s)) if lag_s else PERIOD_S

    def take(self, seen: Sighting, path: Path, end_m: float, time_s: float) -> None:
        """Go on along another path, and stop at `end_m` along it."""
        self.seen, self.path, self.lane = seen, path, path.lane
        self.along_m, self.aside_m = path.locate(seen.x_m, seen.y_m, None if path.lane else 0.0)
        self.passage: Passage | None = None
        self.is_cleared = path.lane is None  # to cross its line without a passage
        self._end_m, self._time_s = end_m, time_s

    def observe(self, seen: Sighting, time_s: float) -> None:
        guess_m = self.along_m + seen.speed_mps * (time_s - self._time_s)
        self.seen, self._time_s = seen, time_s
        self.along_m, self.aside_m = self.path.locate(seen.x_m, seen.y_m, guess_m)
        self.room_m, self.must_wait = seen.clear_m, False
        if self.lane and seen.clear_m < math.inf:  # it must not come to stand in the junction
            needed_m = self.lane.exit_m - self.along_m + self.half_length_m + self._standing_gap_m
            self.must_wait = seen.clear_m < needed_m
        if not seen.is_connected:
            self._asked_at_s = time_s

    def follow(self, gap_m: float, leader_mps: float) -> None:
        room_m = gap_m + (leader_mps**2 / (2 * self.firm_brake_mps2) if leader_mps > 0 else 0.0)
        if room_m < self.room_m:
            self.room_m = room_m

    def request(
        self,
        time_s: float,
        speed_mps: float | None,
        target: Location | None,
        passage: Passage | None,
        headway_s: float | None,
    ) -> None:
        self._asked_at_s, self._target_mps, self._target = time_s, speed_mps, target
        self._headway_s = headway_s
        if passage and not (self.passage or self.is_cleared) and time_s <= passage.accept_by_s:
            at_m, planned_mps, _ = passage.motion(time_s)
            # A difference in speed becomes one in place before it is made up.
            off_m = abs(at_m - self.along_m) + 0.2 * abs(planned_mps - self.seen.speed_mps)
            if off_m < _ACCEPTED_SHARE * passage.tolerance_m:
                self.passage = passage

    @property
    def to_line_m(self) -> float:
        """From its nose."""
        return self.lane.line_m - self.along_m - self.half_length_m if self.lane else math.inf

    @property
    def stopping_m(self) -> float:
        """If it brakes hard."""
        speed_mps = self.seen.speed_mps
        return speed_mps * (2 * PERIOD_S + speed_mps / (2 * self._hard_brake_mps2))

    @property
    def can_stop_at_line(self) -> bool:
        return self.stopping_m <= self.to_line_m

    @property
    def must_decide(self) -> bool:
        """Whether it has to start braking for the line now, unless it is cleared."""
        speed_mps = self.seen.speed_mps
        braking_m = speed_mps * (2 * _RESPONSE_S + speed_mps / (2 * self._easy_brake_mps2))
        return self.to_line_m <= braking_m + 2 * _SHORT_OF_LINE_M

    @property
    def off_path_target(self) -> Location | None:
        """A target never takes a vehicle off the lane on which others count on it to be."""
        return None if self.lane else self._target

    @property
    def is_late(self) -> bool:
        """Off its passage. Past the line it then crosses by sight, in the planned order."""
        if not (passage := self.passage):
            return False
        return (
            self.is_cleared
            or abs(passage.place_m(self._time_s) - self.along_m) > passage.tolerance_m
        )

    @property
    def is_halting(self) -> bool:
        return self.is_broken or self._time_s - self._asked_at_s > _PATIENCE_S

    @property
    def holds_back(self) -> bool:
        """Whether it would not cross now, even if it were its turn."""
        return self.is_halting or self.must_wait or self._target_mps == 0

    @property
    def is_driven(self) -> bool:
        """Otherwise no service has ever asked anything, and it is left to its other drivers."""
        return self._asked_at_s > -math.inf or self.is_broken

    def command(self) -> NodeCommand | None:
        """What it does in this tick."""
        if not self.is_driven:
            return None
        twist, is_standing = self._twist(), self.seen.speed_mps < STANDING_MPS
        waits_for = self._waits_for() if is_standing else ""
        return NodeCommand(
            self.seen.node_id, twist, math.nan, False, self.off_path_target, waits_for
        )

    def _waits_for(self) -> str:
        near_m = 2 * self._standing_gap_m
        reasons = (
            (self.is_broken, "one of its services has failed"),
            (self.is_halting, "no service asks it to move"),
            (self._target_mps == 0, "a service has stopped it"),
            (self.seen.clear_m < near_m, FOR_A_SOLID),
            (self.room_m < near_m, FOR_A_VEHICLE),
            (self.must_wait, "its way out of the junction is blocked"),
            (self.seen.give_way_m < near_m, FOR_ITS_TURN),
            (
                self.to_line_m < AT_LINE_M and not self.is_cleared,
                FOR_ITS_TURN,
            ),
            (self._target, "it has reached its target"),
        )
        return next((reason for holds, reason in reasons if holds), "")

    def _twist(self) -> Twist:
        speed_mps, is_halting = self.seen.speed_mps, self.is_halting
        if self.is_backing:
            return Twist(
                -_BACKING_MPS, 0.0, 0.0, -_BACKING_MPS * self.path.turn_per_m(self.along_m)
            )
        self._review_passage()
        if self.passage and not self.is_cleared:
            accel_mps2 = self._on_passage_mps2(self.passage)
        else:
            accel_mps2 = self._free_mps2(is_halting)
        forward_mps = speed_mps + self._lead_s * max(accel_mps2, -self._hard_brake_mps2)
        if forward_mps < 0.02 * self._easy_accel_mps2 * self._lead_s:
            return Twist()
        return Twist(forward_mps, 0.0, 0.0, forward_mps * self._curvature_per_m())

    def _review_passage(self) -> None:
        if not (passage := self.passage):
            return
        if self.can_stop_at_line:
            if self.is_late or self.holds_back or self._time_s >= passage.end_s:
                self.passage, self.is_cleared = None, False
        elif self.is_late or self._time_s >= passage.end_s:
            self.is_cleared = True
            if self.lane and self.along_m > self.lane.exit_m + self.half_length_m:
                self.passage = None

    def _on_passage_mps2(self, passage: Passage) -> float:
        speed_mps = self.seen.speed_mps
        at_m, planned_mps, accel_mps2 = passage.motion(self._time_s)
        accel_mps2 += _SPEED_GAIN_PER_S * (planned_mps - speed_mps)
        accel_mps2 += _PLACE_GAIN_PER_S2 * (at_m - self.along_m)
        room_m = min(self.room_m - self._standing_gap_m / 2, self._end_m - self.along_m)
        room_m = min(room_m, self.seen.give_way_m - _SHORT_OF_LINE_M)
        most_mps = min(
            safe_speed_mps(room_m, self.firm_brake_mps2, CLOSE_HEADWAY_S),
            1.15 * self.path.limit_mps(self.along_m) + 0.5,
        )
        return min(accel_mps2, (most_mps - speed_mps) / _RESPONSE_S, self.build.accel_mps2)

    def _free_mps2(self, is_halting: bool) -> float:
        seen, speed_mps = self.seen, self.seen.speed_mps
        soon_m = speed_mps * _RESPONSE_S
        stop_in_m = min(self._end_m - self.along_m, seen.give_way_m - _SHORT_OF_LINE_M)
        if not self.is_cleared:
            stop_in_m = min(stop_in_m, self.to_line_m - _SHORT_OF_LINE_M)
        limit_mps = self.path.limit_mps(self.along_m + soon_m)
        if self._target:
            to_target_m = self._to_target_m(self._target)
            stop_in_m = min(stop_in_m, to_target_m) if self.lane else to_target_m
        if self.off_path_target:
            limit_mps = math.sqrt(self.build.sideways_mps2 / (abs(self._curvature_per_m()) + 1e-9))
        headway_s = HEADWAY_S if self._headway_s is None else self._headway_s
        safe_mps = safe_speed_mps(
            self.room_m - self._standing_gap_m, self.firm_brake_mps2, headway_s
        )
        # Slower to respond than its headway, it would use up the standing gap at each stop.
        following_mps2 = (safe_mps - speed_mps) / min(max(headway_s, PERIOD_S), _RESPONSE_S)
        most_mps = min(
            limit_mps,
            safe_speed_mps(seen.clear_m - self._standing_gap_m, self.firm_brake_mps2),
            safe_speed_mps(stop_in_m - soon_m, self._easy_brake_mps2, 0.1),
        )
        wanted_mps = math.inf if self.lane else usual_speed_mps(self.build.top_speed_mps)
        if self._target_mps is not None:
            wanted_mps = max(self._target_mps, 0.0)
        is_crossing = (
            self.lane
            and self.is_cleared
            and not self.can_stop_at_line
            and self.along_m < self.lane.exit_m + _CLEAR_OF_JUNCTION_M
        )
        if is_halting:
            wanted_mps = math.inf if is_crossing else 0.0
        asked_mps2 = max((wanted_mps - seen.speed_mps) / _RESPONSE_S, -self.firm_brake_mps2)
        most_mps2 = min((most_mps - speed_mps) / _RESPONSE_S, following_mps2)
        return min(most_mps2, asked_mps2, self._easy_accel_mps2)

    def _to_target_m(self, target: Location) -> float:
        """One that was passed a moment ago is reached, not turned back to."""
        seen = self.seen
        east_m, north_m = target.x_m - seen.x_m, target.y_m - seen.y_m
        away_m = math.hypot(east_m, north_m)
        is_behind = east_m * math.cos(seen.yaw_rad) + north_m * math.sin(seen.yaw_rad) < 0
        return 0.0 if is_behind and away_m < self.build.length_m else away_m

    def _curvature_per_m(self) -> float:
        seen, path = self.seen, self.path
        reach_m = max(0.65 * self.build.length_m, 0.6 * seen.speed_mps)
        if target := self.off_path_target:
            east_m, north_m = target.x_m - seen.x_m, target.y_m - seen.y_m
            off_rad = wrap_angle(math.atan2(north_m, east_m) - seen.yaw_rad)
            return 2 * off_rad / min(max(math.hypot(east_m, north_m), reach_m), 2 * reach_m)
        off_rad = wrap_angle(seen.yaw_rad - path.yaw_rad(self.along_m))
        ahead_m = self.along_m + seen.speed_mps * _STEERING_PREVIEW_S
        back_rad = math.atan(self.aside_m / (1.8 * reach_m))
        return path.turn_per_m(ahead_m) - 1.8 * (off_rad + back_rad) / reach_m
