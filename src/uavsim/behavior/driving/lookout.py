"""A driver's last resort on a passage: giving way to a car that it sees on a collision course.

It acts only where two cars meet however each may yet speed up, which true reservations rule out.
"""

from collections.abc import Sequence

from uavsim.behavior.driving.crossing import Crossing, Zone
from uavsim.behavior.driving.gaps import latest_s, soonest_s
from uavsim.behavior.driving.planner import Planner

_REACTION_S = 0.4


class Lookout:
    def __init__(self, crossing: Crossing) -> None:
        self._crossing = crossing
        self.giving_way: set[tuple[Planner, Planner]] = set()  # the first to the second

    def update(self, holders: Sequence[Planner], time_s: float) -> None:
        """Whoever gives way keeps out of the shared zone until the other has left it."""
        before, self.giving_way = self.giving_way, set()
        for own in holders:
            assert own.lane
            speed_mps = own.seen.speed_mps
            braking_m = speed_mps * (_REACTION_S + speed_mps / (2 * own.firm_brake_mps2))
            if not (own.passage and own.passage.keeps_lookout) or own.to_line_m > braking_m:
                continue
            zones = self._crossing.zones
            for other in holders:
                assert other.lane
                zone = zones.get((own.seen.lane, other.seen.lane))
                if zone is None or other.lane.entry == own.lane.entry:
                    continue
                theirs, gap_m = zones[other.seen.lane, own.seen.lane], zone.from_m - own.along_m
                if other.along_m < theirs.to_m and (
                    (own, other) in before
                    or (
                        0 < gap_m < braking_m
                        and (other, own) not in before
                        and _comes_second(own, zone, other, theirs, time_s)
                    )
                ):
                    self.giving_way.add((own, other))
                    own.follow(gap_m + own.build.standing_gap_m, 0.0)


def _comes_second(own: Planner, zone: Zone, other: Planner, theirs: Zone, time_s: float) -> bool:
    """And while the other is still there. Both judge the order by sight, and so agree on it."""
    assert own.passage
    enters_s = latest_s(own, zone.from_m)
    if latest_s(other, theirs.from_m) >= min(enters_s, soonest_s(own, zone.to_m)):
        return False
    if not own.is_late:
        enters_s = own.passage.time_at_s(zone.from_m) - time_s
    return enters_s < soonest_s(other, theirs.to_m)
