"""What drivers see of each other: who is ahead, what is in the way, and whose turn it is."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from uavsim.behavior.driving.clearing import Clearing
from uavsim.behavior.driving.crossing import MERGING_M, SIDE_MARGIN_M, Crossing
from uavsim.behavior.driving.legs import path_of
from uavsim.behavior.driving.path import Path
from uavsim.behavior.driving.planner import Planner
from uavsim.behavior.driving.right_of_way import RightOfWay
from uavsim.behavior.driving.sumo_planner import NO_PATH, SumoPlanner
from uavsim.behavior.exchange import BehaviorSetup, NodeCommand, Sighting
from uavsim.behavior.grid import Grid
from uavsim.behavior.vehicle_build import HEADROOM_M, USUAL_CAR, Build
from uavsim.geometry.pose import Pose
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.world.junctions import Junction

_CELL_M = 100.0
_CRAWLING_MPS = 0.5
_OFF_LANE_M = 1.0


def crossings_of(junctions: Sequence[Junction], builds: Sequence[Build]) -> list[Crossing]:
    """With zones for the largest of the vehicles that may come."""
    largest = Build(*map(max, zip(*builds, strict=True)))
    return [Crossing(junction, largest) for junction in junctions]


class Road:
    unsaved = ("crossings", "_residents", "_traffic_build", "_grid")

    def __init__(self, setup: BehaviorSetup) -> None:
        self.tick, self.time_s = 0, 0.0
        self.planners: dict[str, Planner] = {}
        self._residents = {resident.node_id: resident for resident in setup.residents}
        self._traffic_build = setup.traffic_build
        builds = [one.build for one in setup.residents] + [setup.traffic_build or USUAL_CAR]
        self.crossings = crossings_of(setup.junctions, builds)
        self._rules = [RightOfWay(crossing) for crossing in self.crossings]
        self._clearings: dict[int, Clearing] | None = None  # by junction, from the first update
        self._sightings: Sequence[Sighting] = ()
        self._grid: Grid[Sighting] | None = None

    def update(self, tick: int, sightings: Sequence[Sighting]) -> None:
        self.tick, self.time_s = tick, tick / TICKS_PER_S
        self._sightings, self._grid = sightings, None
        before, self.planners = self.planners, {}
        at_junction: defaultdict[int, list[Planner]] = defaultdict(list)
        strays = []
        for seen in sightings:
            if not seen.node_id:
                if not seen.build:
                    strays.append(seen)
                continue
            planner = self.planners[seen.node_id] = before.get(seen.node_id) or self._planner(seen)
            last = planner.seen
            if last.lane != seen.lane or last.leg != seen.leg or last.junction != seen.junction:
                planner.take(seen, *self._way(seen, planner.build), self.time_s)
            planner.observe(seen, self.time_s)
            if planner.lane:
                at_junction[seen.junction].append(planner)
            if _is_out_of_place(planner) if planner.lane else not seen.build:
                strays.append(seen)
        if self._clearings is None:  # later than tick 0, another process has driven these cars
            self._clearings = {number: Clearing(one) for number, one in at_junction.items() if tick}
        for number, planners in at_junction.items():
            queues = _line_up(self.crossings[number], planners)
            if clearing := self._clearings.get(number):
                clearing.hold_back(planners)
            self._rules[number].update(tick, queues)
        self._mind_strays(strays)
        for number, clearing in list(self._clearings.items()):
            if clearing.stranded and number in at_junction:
                clearing.direct(sightings)
            else:
                del self._clearings[number]

    @property
    def stranded_count(self) -> int:
        return sum(len(one.stranded) for one in (self._clearings or {}).values())

    def _mind_strays(self, strays: Sequence[Sighting]) -> None:
        """Those are the vehicles whose order on a junction's lanes says nothing."""
        grid, unplaced = _grid_of(strays), None
        for name, planner in self.planners.items():
            lane = planner.lane
            is_resident = name in self._residents
            if is_resident and (not lane or planner.along_m > lane.exit_m):
                _mind_obstacles(planner, self._everyone())
            elif lane and strays:
                _mind_obstacles(planner, grid)
            if is_resident and lane and self.crossings[planner.seen.junction].junction.network_id:
                # Those are SUMO's to keep apart, which it cannot do for an agent.
                if unplaced is None:
                    unplaced = _grid_of([s for s in self._sightings if s.build and s.lane < 0])
                _mind_obstacles(planner, unplaced)

    def _planner(self, seen: Sighting) -> Planner:
        resident = self._residents.get(seen.node_id)
        build = resident.build if resident else seen.build or self._traffic_build
        assert build
        kind = SumoPlanner if seen.build else Planner
        return kind(seen, build, *self._way(seen, build), self.time_s)

    def _way(self, seen: Sighting, build: Build) -> tuple[Path, float]:
        """Its path, and where on that it has to stop."""
        if resident := self._residents.get(seen.node_id):
            return path_of(resident, seen.leg, self.crossings), resident.legs[seen.leg].stop_m
        if seen.lane < 0:
            return NO_PATH, math.inf
        return self.crossings[seen.junction].path(seen.lane, build), math.inf

    def _everyone(self) -> Grid[Sighting]:
        self._grid = self._grid or _grid_of(self._sightings)
        return self._grid

    def near(self, x_m: float, y_m: float, range_m: float) -> list[Sighting]:
        return self._everyone().near(x_m, y_m, range_m)

    def commands(self) -> tuple[NodeCommand, ...]:
        return tuple(filter(None, [planner.command() for planner in self.planners.values()]))


def _grid_of(sightings: Sequence[Sighting]) -> Grid[Sighting]:
    return Grid(_CELL_M, ((seen.x_m, seen.y_m, seen) for seen in sightings))


def _is_out_of_place(planner: Planner) -> bool:
    """Off its lane, or held up in the junction: where the order of the lanes says nothing."""
    assert planner.lane
    return abs(planner.aside_m) > _OFF_LANE_M or (
        planner.seen.speed_mps < _CRAWLING_MPS
        and planner.to_line_m < -1.0
        and planner.along_m < planner.lane.exit_m + planner.half_length_m
    )


def _line_up(crossing: Crossing, planners: list[Planner]) -> dict[int, list[Planner]]:
    """Tell each car of its leader. Returns those not yet through, front first, by their arm."""
    planners.sort(key=lambda planner: -planner.along_m)
    queues: defaultdict[int, list[Planner]] = defaultdict(list)
    leaving: defaultdict[int, list[tuple[float, int, Planner]]] = defaultdict(list)
    for number, planner in enumerate(planners):
        assert planner.lane
        beyond_m = planner.along_m - planner.lane.exit_m
        if beyond_m > -MERGING_M:
            bisect.insort(leaving[planner.lane.exit], (beyond_m, number, planner))
        if beyond_m < planner.half_length_m:
            queue = queues[planner.lane.entry]
            _follow_queue(crossing, planner, queue)
            queue.append(planner)
    for number, planner in enumerate(planners):
        assert planner.lane
        others, beyond_m = leaving[planner.lane.exit], planner.along_m - planner.lane.exit_m
        if (place := bisect.bisect(others, (beyond_m, number + 1))) < len(others):
            ahead_m, _, leader = others[place]
            gap_m = ahead_m - beyond_m - leader.half_length_m - planner.half_length_m
            planner.follow(gap_m, leader.seen.speed_mps)
    for out, others in leaving.items():
        if stalled := [one for one in others if one[2].seen.speed_mps < _CRAWLING_MPS]:
            _ration_exit(out, stalled[0][0], planners)
    return queues


def _follow_queue(crossing: Crossing, planner: Planner, ahead: list[Planner]) -> None:
    """A car that turns off leads only until it is out of the way."""
    for leader in reversed(ahead):
        zone = crossing.zones.get((leader.seen.lane, planner.seen.lane))
        if zone is None or leader.along_m <= zone.to_m:
            gap_m = leader.along_m - planner.along_m - leader.half_length_m - planner.half_length_m
            planner.follow(gap_m, leader.seen.speed_mps)
            if zone is None or leader.to_line_m > 0:
                return


def _ration_exit(out: int, stalled_m: float, planners: list[Planner]) -> None:
    """Nobody enters the junction who could not leave it."""
    bound = [one for one in planners if one.lane and one.lane.exit == out]
    bound.sort(key=lambda one: (one.can_stop_at_line, one.to_line_m))
    for planner in bound:
        assert planner.lane
        if planner.along_m - planner.lane.exit_m < stalled_m:
            stalled_m -= planner.build.length_m + planner.build.standing_gap_m
            planner.must_wait = stalled_m < planner.build.length_m


def _mind_obstacles(planner: Planner, obstacles: Grid[Sighting]) -> None:
    own = planner.seen
    reach_m = 3 * own.length_m + own.speed_mps * (1.5 + own.speed_mps / planner.firm_brake_mps2)
    for other in obstacles.near(own.x_m, own.y_m, reach_m + HEADROOM_M):
        if other is own or other.z_m > own.z_m + HEADROOM_M:
            continue
        for ahead_m, aside_m, off_rad in _bearings(planner, other):
            cos, sin = math.cos(off_rad), abs(math.sin(off_rad))
            across_m = (own.width_m + abs(cos) * other.width_m + sin * other.length_m) / 2
            if ahead_m > 0 and abs(aside_m) < across_m + min(SIDE_MARGIN_M, own.width_m / 4):
                lengthways_m = (own.length_m + abs(cos) * other.length_m + sin * other.width_m) / 2
                planner.follow(ahead_m - lengthways_m, cos * other.speed_mps)


def _bearings(planner: Planner, other: Sighting) -> Iterator[tuple[float, float, float]]:
    """How far ahead, aside and turned `other` is, on each line that the vehicle may take."""
    own = planner.seen
    east_m, north_m = other.x_m - own.x_m, other.y_m - own.y_m
    if target := planner.off_path_target:
        for yaw_rad in (own.yaw_rad, math.atan2(target.y_m - own.y_m, target.x_m - own.x_m)):
            ahead_m, aside_m, _ = Pose(yaw_rad=yaw_rad).to_body((east_m, north_m, 0.0))
            yield ahead_m, aside_m, other.yaw_rad - yaw_rad
        return
    guess_m = planner.along_m + math.hypot(east_m, north_m)
    along_m, aside_m = planner.path.locate(other.x_m, other.y_m, guess_m)
    yield along_m - planner.along_m, aside_m, other.yaw_rad - planner.path.yaw_rad(along_m)
