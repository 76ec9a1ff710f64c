"""The server's defences: which requests to believe."""

import math
from collections.abc import Callable, Mapping, Sequence

from uavsim.behavior.driving.crossing import Crossing
from uavsim.behavior.framework.message import TransportMessage
from uavsim.behavior.located import Detection, Location
from uavsim.behavior.services.aim_server.messages import AIMServerRequest
from uavsim.behavior.services.aim_server.types import UNSENSED, Applicant, Defence
from uavsim.behavior.services.aim_server.utils import LaneFinder
from uavsim.geometry.pose import wrap_angle

Request = TransportMessage[AIMServerRequest]

MOST_A_TICK = 4  # from one sender; jitter can bunch up a few honest ones
_SHARPEST_MPS2 = 9.0  # no car speeds up, brakes or corners harder
_OFF_LANE_M, _OFF_COURSE_RAD = 1.2, 0.15
_SENSED_WITHIN_M, _SENSED_WITHIN_MPS = 1.0, 1.0


class Screening:
    unsaved = ("_verdict", "_lanes", "_defences")

    def __init__(
        self,
        judge: Callable[[Request, str, bool], bool],
        crossing: Crossing,
        centre: Location,
        radius_m: float,
        defences: frozenset[Defence],
        max_age_s: float,
        capacity: int,
    ) -> None:
        self.refused_count, self._verdict = 0, judge
        self._crossing, self._centre, self._radius_m = crossing, centre, radius_m
        self._defences, self._max_age_s, self._capacity = defences, max_age_s, capacity
        self._lanes = LaneFinder(crossing)
        self._last: dict[str, tuple[AIMServerRequest, float]] = {}  # with its distance along
        self._tracks: dict[str, tuple[int, float]] = {}  # with when it was last confirmed

    def admit(
        self, requests: Sequence[Request], now_s: float, sensed: Mapping[int, Detection]
    ) -> dict[str, Applicant]:
        """Of several for one vehicle, the last wins."""
        oldest_s = now_s - self._max_age_s
        self._last = {name: one for name, one in self._last.items() if one[0].time_s >= oldest_s}
        self._tracks = {name: one for name, one in self._tracks.items() if one[1] >= oldest_s}
        inside = [
            message
            for message in self._within_capacity(requests)
            if math.dist(message.payload.position[:2], self._centre[:2]) < self._radius_m
        ]
        doubled = _doubled(inside) if "identity" in self._defences else ()
        admitted = {}
        for message in inside:
            name = message.payload.vehicle_id
            if name in doubled:
                self._passes(message, "identity", False)
            elif applicant := self._applicant(message, now_s, sensed):
                admitted[name] = applicant
        return admitted

    def _passes(self, message: Request, defence: str, accept: bool) -> bool:
        if not accept:
            self.refused_count += 1
        return self._verdict(message, defence, accept)

    def _within_capacity(self, requests: Sequence[Request]) -> Sequence[Request]:
        if "rate_limit" in self._defences:
            sent: dict[str, int] = {}
            kept = []
            for message in requests:
                count = sent[message.src_owner_id] = sent.get(message.src_owner_id, 0) + 1
                if self._passes(message, "rate_limit", count <= MOST_A_TICK):
                    kept.append(message)
            requests = kept
        return [
            message
            for place, message in enumerate(requests)
            if self._passes(message, "overload", place < self._capacity)
        ]

    def _applicant(
        self, message: Request, now_s: float, sensed: Mapping[int, Detection]
    ) -> Applicant | None:
        """None if the request is refused, or there is nothing to do for it."""
        request, defences, passes = message.payload, self._defences, self._passes
        name, age_s = request.vehicle_id, now_s - request.time_s
        if (lane := self._lanes.find(request.waypoints)) is None:
            return None
        if not passes(message, "malformed", self._fits(request)):
            return None
        before, near_m = self._last.get(name, (None, None))
        if "freshness" in defences:
            is_newer = before is None or request.time_s > before.time_s
            if not passes(message, "freshness", is_newer and 0 <= age_s <= self._max_age_s):
                return None
        if "identity" in defences and not passes(message, "identity", message.src_owner_id == name):
            return None
        if before and before.waypoints != request.waypoints:  # it has changed lane
            before = near_m = None
        path = self._crossing.path(lane, request.build)
        along_m, aside_m = path.locate(request.position.x_m, request.position.y_m, near_m)
        self._last[name] = (request, along_m)
        if "plausibility" in defences:
            off_rad = wrap_angle(request.yaw_rad - path.yaw_rad(along_m))
            is_astray = abs(aside_m) > _OFF_LANE_M or abs(off_rad) > _OFF_COURSE_RAD
            moved_m = math.dist(before.position[:2], request.position[:2]) if before else 0.0
            if before and self._crossing.junction.network_id:
                moved_m = abs(along_m - (near_m or 0.0))  # SUMO's speed is that along the lane
            is_sound = not is_astray and (not before or _follows_from(before, request, moved_m))
            if not passes(message, "plausibility", is_sound) or before is None:
                return None  # one report shows no motion
        speed_mps, time_s, track = request.speed_mps, request.time_s, UNSENSED
        if "sensing" in defences:
            seen = self._sighted(request, now_s, sensed)
            if isinstance(seen, str):
                passes(message, seen, False)
                return None
            passes(message, "sensing", True)
            along_m, _ = path.locate(seen.position.x_m, seen.position.y_m, along_m)
            speed_mps, time_s, track = seen.speed_mps, now_s, seen.track
        return Applicant(message.src_owner_id, request, lane, along_m, speed_mps, time_s, track)

    def _fits(self, request: AIMServerRequest) -> bool:
        """No defence, but what planning needs to give any answer at all."""
        build, largest = request.build, self._crossing.largest
        return (
            abs(request.speed_mps) + abs(request.yaw_rad) + abs(request.time_s) < 1e9
            and all(0 <= own <= most for own, most in zip(build, largest, strict=True))
            and build.length_m > 0.05
            and min(build.top_speed_mps, build.accel_mps2, build.brake_mps2) > 1e-3
        )

    def _sighted(
        self, request: AIMServerRequest, now_s: float, sensed: Mapping[int, Detection]
    ) -> Detection | str:
        """The vehicle that is where the request says. An id and a track keep to each other."""
        name, age_s = request.vehicle_id, now_s - request.time_s
        own, _ = self._tracks.get(name, (UNSENSED, 0.0))
        candidates = [sensed[own]] if own in sensed else sensed.values()
        seen = next((one for one in candidates if _agrees(request, age_s, one)), None)
        if seen is None:
            return "sensing"
        if seen.track != own and any(track == seen.track for track, _ in self._tracks.values()):
            return "identity"
        self._tracks[name] = (seen.track, now_s)
        return seen


def _doubled(requests: Sequence[Request]) -> set[str]:
    """The ids that are in two places at one time."""
    places: dict[tuple[str, float], Location] = {}
    return {
        request.vehicle_id
        for request in (message.payload for message in requests)
        if places.setdefault((request.vehicle_id, request.time_s), request.position)
        != request.position
    }


def _follows_from(before: AIMServerRequest, after: AIMServerRequest, moved_m: float) -> bool:
    seconds = abs(after.time_s - before.time_s)
    expected_m = abs(before.speed_mps + after.speed_mps) / 2 * seconds
    return (
        abs(after.speed_mps - before.speed_mps) <= 0.2 + _SHARPEST_MPS2 * seconds
        and abs(moved_m - expected_m) <= 0.05 + 0.1 * expected_m + _SHARPEST_MPS2 * seconds**2 / 4
    )


def _agrees(request: AIMServerRequest, age_s: float, seen: Detection) -> bool:
    gone_m, (x_m, y_m, _) = request.speed_mps * age_s, request.position
    now_m = (x_m + gone_m * math.cos(request.yaw_rad), y_m + gone_m * math.sin(request.yaw_rad))
    return (
        math.dist(now_m, seen.position[:2]) <= _SENSED_WITHIN_M + _SHARPEST_MPS2 * age_s**2 / 2
        and abs(request.speed_mps - seen.speed_mps) <= _SENSED_WITHIN_MPS + _SHARPEST_MPS2 * age_s
        and request.build.length_m >= seen.length_m - 0.1
    )
