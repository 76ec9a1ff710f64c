import math
from collections.abc import Sequence

from uavsim.behavior.driving.crossing import Crossing
from uavsim.behavior.located import Transform

_SAME_PLACE_M = 2.0


class LaneFinder:
    """Which lane a request's waypoints mean: the one with that stop line and that exit."""

    def __init__(self, crossing: Crossing) -> None:
        self._ends_m = []
        for number, lane in enumerate(crossing.junction.lanes):
            path = crossing.path(number, crossing.usual)
            self._ends_m.append((path.point_m(lane.line_m), path.point_m(lane.exit_m)))
        self._known: dict[tuple[Transform, Transform], int | None] = {}

    def find(self, waypoints: Sequence[Transform]) -> int | None:
        if not waypoints:
            return None
        if (key := (waypoints[0], waypoints[-1])) not in self._known:
            if len(self._known) >= 1000:
                self._known.clear()
            first_m, last_m = (waypoint.location[:2] for waypoint in key)
            off_m, number = min(
                (max(math.dist(line_m, first_m), math.dist(exit_m, last_m)), number)
                for number, (line_m, exit_m) in enumerate(self._ends_m)
            )
            self._known[key] = number if off_m < _SAME_PLACE_M else None
        return self._known[key]
