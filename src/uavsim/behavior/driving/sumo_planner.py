"""The driver of a vehicle that SUMO moves. SUMO steers, changes lane and keeps the distance."""

import math

from uavsim.behavior.driving.path import Path
from uavsim.behavior.driving.planner import CLOSE_HEADWAY_S, Planner
from uavsim.behavior.exchange import PERIOD_S, NodeCommand, Sighting
from uavsim.behavior.vehicle_build import STANDING_MPS, USUAL_CAR, safe_speed_mps
from uavsim.geometry.pose import Twist

NO_PATH = Path.of_route((0.0, 1.0), (0.0, 0.0), USUAL_CAR, False)  # away from managed junctions


class SumoPlanner(Planner):
    """At a managed junction it sets the speed as any planner does, and elsewhere on request."""

    def observe(self, seen: Sighting, time_s: float) -> None:
        if self.lane:
            super().observe(seen, time_s)
        else:
            self.seen, self._time_s = seen, time_s
            self.room_m, self.must_wait = math.inf, False

    def command(self) -> NodeCommand | None:
        node_id, headway_s = self.seen.node_id, self._headway_s
        if self.lane:
            twist = self._twist()
            if self.passage:
                headway_s = min(CLOSE_HEADWAY_S, math.inf if headway_s is None else headway_s)
        elif not self.is_driven or (
            self._target_mps is None and headway_s is None and not (self._target or self.is_halting)
        ):
            return None
        else:
            twist = Twist(self._wanted_mps())
        return NodeCommand(
            node_id,
            twist,
            math.nan if headway_s is None else headway_s,
            bool(self.lane and (self.passage or self.is_cleared)),
            None,
            self._waits_for() if self.seen.speed_mps < STANDING_MPS else "",
        )

    def _wanted_mps(self) -> float:
        wanted_mps = math.inf if self._target_mps is None else max(self._target_mps, 0.0)
        if self._target:
            to_target_m = self._to_target_m(self._target)
            wanted_mps = min(wanted_mps, safe_speed_mps(to_target_m, self._easy_brake_mps2, 0.1))
        if self.is_halting:
            wanted_mps = 0.0
        if wanted_mps == math.inf:
            return math.nan
        return max(wanted_mps, self.seen.speed_mps - self.firm_brake_mps2 * PERIOD_S)
