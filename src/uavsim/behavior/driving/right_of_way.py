"""What drivers settle by sight: a signal, an all-way stop, a gap, and a late car's turn."""

from collections.abc import Mapping, Sequence

from uavsim.behavior.driving.crossing import Crossing
from uavsim.behavior.driving.gaps import clashes
from uavsim.behavior.driving.lookout import Lookout
from uavsim.behavior.driving.planner import Planner
from uavsim.behavior.vehicle_build import AT_LINE_M, STANDING_MPS
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.world.junctions import LEFT, NO_CONTROL, RESERVATION, SIGNAL

_UNDER_WAY_MPS, _SPARE_S = 1.5, 0.3
_GAP_S = 0.4  # that a car from the line leaves behind one on a passage; ahead of it, twice that
_CRITICAL_GAP_S = 4.5  # that a left turn needs in oncoming traffic

Queues = Mapping[int, list[Planner]]


class RightOfWay:
    """A driver who is cleared stays so, and the others wait until that car is out of their way."""

    def __init__(self, crossing: Crossing) -> None:
        self._crossing, self._junction = crossing, crossing.junction
        self._lookout = Lookout(crossing)
        self._stood_since: dict[int, tuple[Planner, int]] = {}  # by arm

    def update(self, tick: int, queues: Queues) -> None:
        """At a managed junction, a car without a passage treats its line as a stop sign."""
        control, time_s = self._junction.control, tick / TICKS_PER_S
        holders = [one for queue in queues.values() for one in queue if one.passage]
        if control == RESERVATION:
            self._lookout.update(holders, time_s)
            self._keep_order(holders)
        heads, cleared = {}, []
        for arm, queue in sorted(queues.items()):
            for planner in queue:
                if planner.passage:
                    continue
                if control == NO_CONTROL:
                    planner.is_cleared = True
                elif planner.can_stop_at_line and planner.holds_back:
                    planner.is_cleared = False
                if planner.is_cleared:
                    cleared.append(planner)
                elif arm not in heads:
                    heads[arm] = planner
        heads = {arm: one for arm, one in heads.items() if not one.holds_back}
        self._stood_since = {
            arm: stood for arm, stood in self._stood_since.items() if heads.get(arm) is stood[0]
        }
        for arm, head in heads.items():
            if head.to_line_m < AT_LINE_M and head.seen.speed_mps < STANDING_MPS:
                self._stood_since.setdefault(arm, (head, tick))
        if control == SIGNAL:
            self._obey_signal(tick, heads, cleared)
        else:
            self._keep_apart(cleared, holders, time_s)
            self._take_turns(cleared, holders, time_s)

    def _conflict(self, own: Planner, other: Planner) -> bool:
        """Whether `other` has yet to leave the stretch that it shares with `own`."""
        assert own.lane
        assert other.lane
        zone = self._crossing.zones.get((other.seen.lane, own.seen.lane))
        return own.lane.entry != other.lane.entry and zone is not None and other.along_m < zone.to_m

    def _must_yield(self, own: Planner, other: Planner) -> bool:
        """Whether `own`, if it went now, could reach a shared stretch before `other` has left."""
        if not self._conflict(own, other):
            return False
        own_lane, their_lane = own.seen.lane, other.seen.lane
        from_m, their_m = self._crossing.zones[their_lane, own_lane]
        least_mps = min(other.seen.speed_mps, other.path.limit_mps(max(from_m, other.along_m)))
        if least_mps < _UNDER_WAY_MPS or other.to_line_m > 0:
            return True
        out_in_s = (their_m - other.along_m) / least_mps + _SPARE_S
        reach_m = out_in_s * (own.seen.speed_mps + own.build.easy_accel_mps2 * out_in_s / 2)
        return own.along_m + reach_m > self._crossing.zones[own_lane, their_lane].from_m

    def _keep_order(self, holders: list[Planner]) -> None:
        """When a car is late in the junction, those who were to cross after it wait for it."""
        zones = self._crossing.zones if holders else {}
        for late in (one for one in holders if one.is_late and not one.can_stop_at_line):
            for own in holders:
                own.must_wait = True
                if not (own.passage and late.passage and self._conflict(own, late)):
                    continue
                if (late, own) in self._lookout.giving_way:
                    continue
                own_m = zones[own.seen.lane, late.seen.lane].from_m
                their_m = zones[late.seen.lane, own.seen.lane].from_m
                if late.passage.time_at_s(their_m) < own.passage.time_at_s(own_m):
                    own.follow(own_m - own.along_m + own.build.standing_gap_m, 0.0)

    def _keep_apart(
        self, cleared: Sequence[Planner], holders: Sequence[Planner], time_s: float
    ) -> None:
        """A passage may be granted just as a car sets off by sight, or that car may be held up."""
        zones = self._crossing.zones if holders else {}
        for own in cleared:
            for holder in holders:
                is_late = holder.is_cleared and self._conflict(own, holder)
                if not (is_late or clashes(self._crossing, own, holder, time_s, 0.0)):
                    continue
                if holder.can_stop_at_line:
                    holder.must_wait = True
                elif own.can_stop_at_line:
                    own.is_cleared = False
                else:
                    gaps_m = {
                        one: zones[one.seen.lane, other.seen.lane].from_m - one.along_m
                        for one, other in ((own, holder), (holder, own))
                    }
                    second = max(gaps_m, key=lambda one: gaps_m[one] - one.stopping_m)
                    if own.along_m < zones[own.seen.lane, holder.seen.lane].to_m:
                        second.follow(gaps_m[second] + second.build.standing_gap_m, 0.0)

    def _take_turns(
        self, cleared: Sequence[Planner], holders: Sequence[Planner], time_s: float
    ) -> None:
        """First to stop, first to go. Whoever is in nobody's way need not wait."""
        ahead = [*cleared, *(one for one in holders if one.is_cleared)]
        for head, _ in sorted(self._stood_since.values(), key=lambda stood: stood[1]):
            head.is_cleared = not (
                any(self._must_yield(head, other) for other in ahead)
                or any(clashes(self._crossing, head, one, time_s, _GAP_S) for one in holders)
            )
            ahead.append(head)

    def _obey_signal(self, tick: int, heads: dict[int, Planner], cleared: list[Planner]) -> None:
        lights = [signal.state(tick) for signal in self._junction.signals]
        oncoming = [
            one for arm, one in heads.items() if lights[arm] == "green" and not _turns_left(one)
        ]
        for arm, head in heads.items():
            if not head.must_decide or any(self._must_yield(head, other) for other in cleared):
                continue
            if not _turns_left(head):
                head.is_cleared = lights[arm] == "green"
            elif lights[arm] == "green":
                soon_m = _CRITICAL_GAP_S * self._junction.speed_limit_mps
                head.is_cleared = not any(
                    self._conflict(head, other) and other.to_line_m < soon_m for other in oncoming
                )
            else:
                # As real drivers do, one who has waited for a gap turns as the green ends.
                head.is_cleared = arm in self._stood_since and self._green_just_ended(arm, tick)
            if head.is_cleared:
                cleared.append(head)

    def _green_just_ended(self, arm: int, tick: int) -> bool:
        signal = self._junction.signals[arm]
        since_green = (tick - signal.green_tick) % signal.cycle_ticks
        waited_in_green = tick - self._stood_since[arm][1] > since_green - signal.green_ticks
        lights = (one.state(tick) for one in self._junction.signals)
        is_same_phase = since_green < signal.green_ticks + 2 * signal.yellow_ticks
        return waited_in_green and is_same_phase and "green" not in lights


def _turns_left(planner: Planner) -> bool:
    return planner.lane is not None and planner.lane.turn == LEFT
