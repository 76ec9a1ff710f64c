"""Seeded arrivals at junctions. Their cars are borrowed from a pool that waits out of sight."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from uavsim.behavior.config import BehaviorConfig, CavConfig
from uavsim.behavior.driving.crossing import Crossing
from uavsim.behavior.driving.path import Path
from uavsim.behavior.exchange import PERIOD_S, PERIOD_TICKS, NodeCommand, Sighting
from uavsim.behavior.framework.params import TrafficParams
from uavsim.behavior.traffic.trips import Trip, is_connected, sightings_of
from uavsim.behavior.traffic.ways import Ways
from uavsim.behavior.vehicle_build import HEADROOM_M, Build, safe_speed_mps
from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose
from uavsim.scenario.runtime.context import SceneContext
from uavsim.sim.config import AgentConfig
from uavsim.sim.descriptors import VehicleDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.reports import pose_of
from uavsim.sim.scenery import DEPOT_NORTH_M, POOL_PREFIX
from uavsim.sim.world.junctions import LEFT, RIGHT, STRAIGHT, Junction

_DEPOT_SPACING_M = 20.0
_LEAVES_BEFORE_END_M = 12.0  # so that an agent parked at a lane's end holds nobody up
_ENTRY_SHARE = 0.9  # of the speed of the road ahead; slower, a newcomer would start a queue


def has_traffic(config: BehaviorConfig) -> bool:
    listed = any(not cav.agent_id for cav in config.cavs)
    params = TrafficParams.parse(config.params)
    return listed or params.rate_vph > 0 or bool(params.routes)


def pool_agents(
    config: BehaviorConfig, junctions: Sequence[Junction], vehicle: VehicleDescriptor, most: int
) -> tuple[AgentConfig, ...]:
    """Enough for every arm to be full, or for the listed cars if there are no others."""
    if not junctions:
        raise InputError("Traffic needs a junction, such as track.intersection.v1.", "trackId")
    if vehicle.body.flies or not vehicle.agility.top_speed_mps:
        problem = f"{vehicle.id} does not drive on roads"
        raise InputError(f"traffic.vehicle_id: {problem}", "traffic.vehicle_id")
    approaches_m = (
        lane.line_m for one in junctions for lane in {n.entry: n for n in one.lanes}.values()
    )
    count = sum(math.ceil(1.4 * line_m / (vehicle.body.length_m + 2)) for line_m in approaches_m)
    if not TrafficParams.parse(config.params).rate_vph:
        count = min(count, sum(not cav.agent_id for cav in config.cavs))
    return depot_agents(vehicle.id, min(count, max(most, 1)))


def depot_agents(vehicle_id: str, count: int) -> tuple[AgentConfig, ...]:
    """Vehicles that wait out of sight."""
    return tuple(
        AgentConfig(
            f"{POOL_PREFIX}{number + 1}",
            vehicle_id,
            track_params={
                "spawn.position": f"{number * _DEPOT_SPACING_M},{DEPOT_NORTH_M}",
                "spawn.jitter_m": "0",
            },
            vehicle_params={"camera.enabled": "false"},
        )
        for number in range(count)
    )


class Traffic:
    """Puts the cars of the pool on the road as they are due, and takes them off at its end."""

    unsaved = (
        *("_scene", "_simulation", "_crossings", "build", "_bodies", "_arrivals", "_next"),
        *("_ways", "_seed", "_share", "_free_times_s"),
    )

    def __init__(
        self,
        scene: SceneContext,
        config: BehaviorConfig,
        crossings: Sequence[Crossing],
        build: Build,
        ways: Ways,
        seed: int,
    ) -> None:
        self.on_road: dict[str, Trip] = {}
        self.waiting: dict[tuple[int, int], deque[Trip]] = {}  # by junction and arm
        self._scene, self._simulation = scene, scene.simulation
        self._crossings, self.build = crossings, build
        self._bodies = scene.simulation.state.bodies
        self._free = deque(scene.pool)
        self._last_in: dict[tuple[int, int], Trip] = {}
        self._first_track, self._arrived, self._unnamed = len(scene.members), 0, 0
        params = TrafficParams.parse(config.params)
        self._ways, self._seed = ways, seed
        self._share = 1.0 if params.connected_share is None else params.connected_share
        self._free_times_s: dict[tuple[int, int], Array] = {}
        junctions = [crossing.junction for crossing in crossings]
        listed = [cav for cav in config.cavs if not cav.agent_id]
        demands = [sorted(_listed(cav, number, junctions) for number, cav in enumerate(listed))]
        self.is_endless = params.rate_vph > 0
        self._arrivals = heapq.merge(
            *demands,
            *(
                _poisson(junction, number, arm, params, Stream(seed, "traffic", number, arm))
                for number, junction in enumerate(junctions if self.is_endless else ())
                for arm in range(len(junction.arms))
            ),
        )
        self._next = next(self._arrivals, None)

    @property
    def is_over(self) -> bool:
        return not (self._next or self.on_road or self.waiting)

    def renumber(self, bodies: Mapping[int, int]) -> None:
        self._bodies = self._simulation.state.bodies
        self._free = deque(bodies[body] for body in self._free)
        for trip in self.on_road.values():
            trip.body = bodies[trip.body]

    def check_savable(self) -> None:
        """It always is."""

    def resume(self, trip_count: int, tick: int) -> None:
        """Draw the arrivals that are past. There are no more of them than trips."""
        for _ in range(min(self._arrived, trip_count)):
            self._next = next(self._arrivals, None)

    def path_of(self, trip: Trip) -> Path:
        return self._crossings[trip.junction].path(trip.lane, self.build)

    def advance(self, tick: int, agents: Sequence[Trip], seen: list[Sighting]) -> list[Trip]:
        due = self.arrive(tick)
        if self.waiting and not self._scene.is_held:
            self._admit(tick)
        return due

    def arrive(self, tick: int) -> list[Trip]:
        """The trips that have just become due. Their names depend only on the seed."""
        due = []
        while self._next and self._next[0] <= tick:
            due_tick, _, junction, lane, node_id = self._next
            self._unnamed += not node_id
            name, track = node_id or f"car-{self._unnamed}", self._first_track + self._arrived
            due.append(trip := Trip(name, track, junction, lane, due_tick))
            trip.is_connected = bool(node_id) or is_connected(self._seed, name, self._share)
            self._arrived += 1
            arm = self._crossings[junction].junction.lanes[lane].entry
            self.waiting.setdefault((junction, arm), deque()).append(trip)
            self._next = next(self._arrivals, None)
        return due

    def _admit(self, tick: int) -> None:
        """Put the first of each waiting line on the road, if there is room."""
        for key, line in list(self.waiting.items()):
            path = self.path_of(line[0])
            start = Pose(*path.point_m(0.0), 0.0, path.yaw_rad(0.0))
            if not self._free:
                return
            if (speed_mps := self._entry_speed_mps(start, path, self._last_in.get(key))) is None:
                continue
            self._last_in[key] = trip = line.popleft()
            trip.body, trip.entered_tick = self._free.popleft(), tick
            self.on_road[trip.node_id] = trip
            self._simulation.put(trip.body, start, speed_mps)
            if not line:
                del self.waiting[key]

    def _entry_speed_mps(self, start: Pose, path: Path, last_in: Trip | None) -> float | None:
        assert path.lane
        build = self.build
        shape = self._simulation.agents[self._free[0]].built.body
        stop_m = min([path.lane.line_m, *self._ways.solids.blocked_m(path, shape)])
        if stop_m < build.length_m:
            return None
        speed_mps = min(
            path.limit_mps(0.0), safe_speed_mps(stop_m - build.length_m, build.easy_brake_mps2)
        )
        ahead = [last_in.body] if last_in and last_in.left_tick is None else []
        for index in (*ahead, *self._scene.own):
            body = self._bodies[index]
            along_m, aside_m, up_m = start.to_body(pose_of(body).moved(-start.x_m, -start.y_m)[:3])
            reach_m = float(body["radius_m"])
            if (
                along_m < -build.length_m - reach_m
                or abs(aside_m) > build.width_m + body["half_width_m"]
                or up_m > HEADROOM_M
            ):
                continue
            leader_mps = max(start.to_body((body["east_mps"], body["north_mps"], 0.0))[0], 0.0)
            gap_m = along_m - build.length_m / 2 - reach_m - build.standing_gap_m
            room_m = gap_m + leader_mps**2 / (2 * build.firm_brake_mps2)
            safe_mps = float(safe_speed_mps(room_m, build.firm_brake_mps2))
            if gap_m < 0 or safe_mps < _ENTRY_SHARE * min(speed_mps, leader_mps):
                return None
            speed_mps = min(speed_mps, safe_mps)
        return speed_mps

    def leaving(self) -> list[Trip]:
        x_m, y_m = self._bodies["x_m"], self._bodies["y_m"]
        found = []
        for trip in self.on_road.values():
            lane = self._crossings[trip.junction].junction.lanes[trip.lane]
            left_m = math.hypot(x_m[trip.body] - lane.east_m[-1], y_m[trip.body] - lane.north_m[-1])
            if left_m < _LEAVES_BEFORE_END_M:
                found.append(trip)
        return found

    def retire(self, trip: Trip, tick: int) -> None:
        trip.left_tick = tick
        del self.on_road[trip.node_id]
        self._simulation.put(trip.body, self._simulation.vehicles[trip.body].start)
        self._free.append(trip.body)

    def sightings(self) -> list[Sighting]:
        trips = list(self.on_road.values())
        return list(map(self._ways.of_traffic, trips, sightings_of(self._bodies, trips)))

    def delay_s(self, trip: Trip, tick: int) -> float:
        """The time since it was due, less what the distance so far takes on an empty road."""
        path, body = self.path_of(trip), self._bodies[trip.body]
        if (key := (trip.junction, trip.lane)) not in self._free_times_s:
            self._free_times_s[key] = path.free_times_s(self.build.easy_accel_mps2)
        along_m, _ = path.locate(body["x_m"], body["y_m"])
        free_s = float(np.interp(along_m, path.along_m, self._free_times_s[key]))
        return max((tick - trip.due_tick) / TICKS_PER_S - free_s, 0.0)

    def bodies(self) -> Iterable[int]:
        return (trip.body for trip in self.on_road.values())

    def drive(self, commands: Sequence[NodeCommand]) -> Sequence[NodeCommand]:
        """Its cars have wheels and arbiters, as agents do."""
        return commands

    def halt(self) -> None:
        """Its cars brake when they have no command."""

    def touch(self, first: Trip, second: Trip, tick: int) -> None:
        """The physics has counted it."""

    def ends(self, trip: Trip) -> dict[str, Any]:
        return {}

    def metrics(self) -> dict[str, Any]:
        return {}

    def failures(self) -> Iterable[str]:
        return ()

    def close(self) -> None:
        """It holds nothing."""


_Arrival = tuple[int, int, int, int, str]  # tick, order among equals, junction, lane, node id


def _due_tick(seconds: float) -> int:
    return math.ceil(seconds / PERIOD_S - 1e-9) * PERIOD_TICKS


def _poisson(
    junction: Junction, number: int, arm: int, params: TrafficParams, stream: Stream
) -> Iterator[_Arrival]:
    """A turn that the arm does not have gives its share to the others."""
    shares = {LEFT: params.left_share, RIGHT: params.right_share}
    shares[STRAIGHT] = max(1 - sum(shares.values()), 0.0)
    lanes = [index for index, lane in enumerate(junction.lanes) if lane.entry == arm]
    turns = [junction.lanes[index].turn for index in lanes]
    weights = [shares[turn] / turns.count(turn) for turn in turns]
    bounds = list(itertools.accumulate(weights if any(weights) else [1.0] * len(lanes)))
    mean_gap_s, time_s = 3600 * len(junction.arms) / params.rate_vph, 0.0
    while lanes and (time_s := time_s - mean_gap_s * math.log(1 - stream.uniform())) < 1e9:
        draw = stream.uniform(0.0, bounds[-1])
        lane = next(lane for lane, bound in zip(lanes, bounds, strict=True) if draw < bound)
        yield _due_tick(time_s), 0, number, lane, ""


def _listed(cav: CavConfig, place: int, junctions: Sequence[Junction]) -> _Arrival:
    """By default the listed cars take the arms in turn, and go straight on."""

    def arm(key: str, name: str) -> int:
        if name.lower() not in junction.arms:
            problem = f"{quoted(name)} should be one of {', '.join(junction.arms)}"
            raise InputError(f"{cav.node_id}: {key}: {problem}", cav.node_id)
        return junction.arms.index(name.lower())

    if cav.spawn_m or cav.destination_m:
        problem = (
            "its spawn_position and destination need a road network; name one as world.network"
        )
        raise InputError(f"{cav.node_id}: {problem}", cav.node_id)
    if not (0 <= cav.junction < len(junctions) and 0 <= cav.depart_s < 1e9):
        raise InputError(f"{cav.node_id}: there is no such junction or time", cav.node_id)
    junction = junctions[cav.junction]
    entry = arm("from", cav.from_arm) if cav.from_arm else place % len(junction.arms)
    out = arm("to", cav.to_arm) if cav.to_arm else None
    lanes = [
        (lane.turn != STRAIGHT, index)
        for index, lane in enumerate(junction.lanes)
        if lane.entry == entry and out in (None, lane.exit)
    ]
    if not lanes:
        raise InputError(f"{cav.node_id}: no lane leads from that arm to that one", cav.node_id)
    return _due_tick(cav.depart_s), place, cav.junction, min(lanes)[1], cav.node_id
