"""What a node's sensors detect of the other vehicles: a range, occlusion and noise."""

import math

from uavsim.behavior.driving.road import Road
from uavsim.behavior.exchange import BehaviorSetup, Sighting
from uavsim.behavior.framework.params import PerceptionParams
from uavsim.behavior.located import Detection, Location


class Perception:
    """The sensors of every node. What they give follows from the seed and the road's tick."""

    def __init__(self, setup: BehaviorSetup, road: Road) -> None:
        self.params = params = PerceptionParams.parse(setup.config.params)
        self._road, self._occlusion, self._noise = road, None, None
        self._longest = (-1, 0.0)  # a tick, and the longest diagonal of its vehicles
        # Imported late, so that the services' process loads Numba only if it has to.
        if params.occlusion:
            from uavsim.behavior.framework.occlusion import Occlusion

            self._occlusion = Occlusion(setup.solids_m, params.mast_height_m)
        if params.is_noisy:
            from uavsim.behavior.framework.detection_noise import DetectionNoise

            self._noise = DetectionNoise(params, setup.seed)

    def detect(self, node_id: str, place: Location, range_m: float) -> list[Detection]:
        """The vehicles that the node at `place` detects, whose middles are within `range_m`."""
        range_m = min(range_m, self.params.range_m or math.inf)
        road, (x_m, y_m, _) = self._road, place
        if self._occlusion:
            # One whose middle is out of range may still hide the corner of one that is in range.
            near = road.near(x_m, y_m, range_m + self._longest_m())
            seen = self._occlusion.visible(node_id, place, range_m, near)
        else:
            seen = [one for one in road.near(x_m, y_m, range_m) if one.node_id != node_id]
        if self._noise:
            errors = self._noise.errors(node_id, road.tick, [one.track for one in seen])
            return [_with_errors(one, *own) for one, own in zip(seen, errors, strict=True)]
        return [Detection(one.track, Location(*one[2:5]), *one[5:9]) for one in seen]

    def _longest_m(self) -> float:
        if self._longest[0] != self._road.tick:
            everyone = self._road.near(0.0, 0.0, math.inf)
            diagonals_m = (math.hypot(one.length_m, one.width_m) for one in everyone)
            self._longest = (self._road.tick, max(diagonals_m, default=0.0))
        return self._longest[1]


def _with_errors(
    seen: Sighting, east_m: float, north_m: float, yaw_rad: float, speed_mps: float
) -> Detection:
    return Detection(
        seen.track,
        Location(seen.x_m + east_m, seen.y_m + north_m, seen.z_m),
        math.remainder(seen.yaw_rad + yaw_rad, math.tau),
        seen.speed_mps + speed_mps,
        seen.length_m,
        seen.width_m,
    )
