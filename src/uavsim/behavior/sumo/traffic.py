"""SUMO as a scene's source of traffic. It takes one step before each question to the services."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uavsim.behavior.config import BehaviorConfig
from uavsim.behavior.exchange import PERIOD_S, PERIOD_TICKS, NodeCommand, Sighting
from uavsim.behavior.framework.message import BROADCAST_OWNER_ID
from uavsim.behavior.framework.params import BaseParams, TrafficParams
from uavsim.behavior.located import RoadPosition
from uavsim.behavior.sumo.agents import MirroredAgents
from uavsim.behavior.sumo.arrivals import departures
from uavsim.behavior.sumo.bodies import Bodies, light_of, look_of
from uavsim.behavior.sumo.collisions import Collisions
from uavsim.behavior.sumo.demand import ROUTES_KEY, USUAL_TYPE, demand_of
from uavsim.behavior.sumo.inputs import sumo_start
from uavsim.behavior.sumo.mirrors import SOLID
from uavsim.behavior.sumo.process import (
    LARGEST_LOG_BYTES,
    MOST_LOGGED_STEPS,
    OrderLog,
    SumoError,
    SumoProcess,
)
from uavsim.behavior.traffic.trips import AT_A_STOP, Trip, is_connected, motions
from uavsim.behavior.traffic.ways import Ways
from uavsim.behavior.vehicle_build import (
    FOR_A_SOLID,
    FOR_A_VEHICLE,
    FOR_ITS_TURN,
    Build,
)
from uavsim.errors import InputError
from uavsim.scenario.runtime.context import SceneContext
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.tracks.gantries import signal_heads
from uavsim.sim.tracks.network import NetworkParams
from uavsim.sim.vehicles.looks.road_users import SIGNAL_SIZE_M, Look
from uavsim.sim.world.road_network import NETWORK_KEY, RAIL_CLASSES, network_of
from uavsim.sumo_worker import names

_OFF_ROAD = RAIL_CLASSES | {"pedestrian", "ship"}
_REASONS = {
    names.FOR_ITS_STOP: AT_A_STOP,
    names.FOR_A_LIGHT: "it waits for a red light",
    names.FOR_ITS_TURN: FOR_ITS_TURN,
}


@dataclass(eq=False)
class RoadUser:
    """What is known of one of SUMO's vehicles or people."""

    trip: Trip
    build: Build | None = None  # from when it first enters
    ends: tuple[str, str] = ("", "")
    lost_s: float = 0.0
    road: RoadPosition | None = None  # if it is connected


class SumoTraffic:
    """Gives SUMO the planners' speeds and the agents' poses, and poses its traffic as bodies."""

    unsaved = (
        *("_scene", "_network", "_process", "build", "_seed", "_share", "_listed", "_taken"),
        *("_departures", "_next", "_heads", "_moving", "_rows"),
    )

    def __init__(
        self, scene: SceneContext, config: BehaviorConfig, track: NetworkParams, world: int
    ) -> None:
        params, seed = TrafficParams.parse(config.params), scene.simulation.specs[world].seed
        self._scene, self._seed, self._network = scene, seed, network_of(track.network)
        usual_share = float(BaseParams.parse(config.params).for_agents)
        self._share = usual_share if params.connected_share is None else params.connected_share
        # Whether each has a radio, which one with no services has not.
        self._listed = {
            cav.node_id: bool(config.services_of(cav)) for cav in config.cavs if not cav.agent_id
        }
        self._taken = {BROADCAST_OWNER_ID, *(one.node_id for one in config.rsus)}
        self._departures = departures(self._network, config.cavs, params.rate_vph, seed)
        self._next, self._departed = next(self._departures, None), 0
        try:
            self._process = SumoProcess(*sumo_start(track, params, seed))
        except SumoError as error:
            key = ROUTES_KEY if params.routes else NETWORK_KEY
            raise InputError(f"SUMO cannot start: {error}", key) from None
        self._version: str = self._process.greeting["version"]
        self.build = _largest(self._process.greeting["types"], params)
        self.on_road: dict[str, Trip] = {}
        self.agents = MirroredAgents(self._network, track.managed)
        self._bodies, self._log = Bodies(scene.simulation, world, scene.pool), OrderLog()
        self._heads = list(signal_heads(self._network, track.managed))
        self._lights = [self._bodies.lend(SIGNAL_SIZE_M, Look.DARK_LIGHT) for _ in self._heads]
        for body, head in zip(self._lights, self._heads, strict=True):
            self._bodies.put(body, head.pose)
        self._bodies.settle()
        self._users: dict[str, RoadUser] = {}  # by SUMO's id
        self._present: list[RoadUser] = []  # in the order of SUMO's rows
        self._moving, self._rows = np.zeros(0, np.int64), np.zeros((0, 5))
        self._by_trip: dict[Trip, RoadUser] = {}
        self._sumo_ids: dict[str, str] = {}  # by node id
        self._leaving: dict[Trip, str] = {}
        self._placed: list[Trip] = []  # on the lanes of managed junctions
        self._orders: dict[str, Any] = {}
        self._given: dict[str, Any] = {}  # the orders that hold
        self._first_track, self._teleports, self._largest_radius_m = len(scene.members), 0, 0.0
        self._collisions = Collisions(scene.simulation)
        self._inside: list[str] = []  # managed junctions
        self._newly_connected: list[str] = []
        self._reasons: dict[str, str] = {}  # that planners give for standing
        self._has_ended, self._failure, self._digest = False, "", ""

    def follow(self, ways: Ways, driving: Iterable[str]) -> None:
        """Once the ways of the agents with services are known. Those of `driving` are on roads."""
        self._taken |= ways.paths.keys()
        self.agents.follow(ways, driving)

    @property
    def pid(self) -> int:
        """Of the process that SUMO runs in."""
        return self._process.pid

    @property
    def is_over(self) -> bool:
        return bool(self._failure) or (self._has_ended and not self._next)

    def advance(self, tick: int, agents: Sequence[Trip], seen: list[Sighting]) -> list[Trip]:
        """Under an emergency stop SUMO's time stands still."""
        due: list[Trip] = []
        if not (self._scene.is_held or self._failure):
            try:
                due = self._take(self._step(agents, seen), tick)
            except (SumoError, InputError) as error:
                self._failure = f"the traffic stopped at {tick / TICKS_PER_S:g} s: {error}"
                self.close()
        if self._scene.is_held or self._failure:
            self._bodies.freeze(self._moving)
        self.agents.give_way(agents, seen)
        return due

    def _step(self, agents: Sequence[Trip], seen: Sequence[Sighting]) -> dict[str, Any]:
        added = []
        while self._next and self._next.time_s <= self._log.step_count * PERIOD_S + 1e-9:
            added.append(self._next[1:])
            self._next, self._departed = next(self._departures, None), self._departed + 1
        given, self._given = self._given, self._orders
        changes = dict.fromkeys(name for name in given if name not in self._orders)
        changes |= {name: one for name, one in self._orders.items() if one != given.get(name)}
        orders = {"add": added, "drive": changes, **self.agents.orders(agents, seen)}
        orders["connected"], self._newly_connected = self._newly_connected, []
        line = json.dumps({key: one for key, one in orders.items() if one}, separators=(",", ":"))
        report = self._process.ask(line)
        self._log.add(line)
        return report

    def _take(self, report: Mapping[str, Any], tick: int) -> list[Trip]:
        listed, room = report.get("names"), len(self._bodies.free)
        if len(report.get("new", ())) > room:
            raise SumoError(
                f"the scene has room for {len(self._present) + room} road users at once"
            )
        due = [
            self._welcome(name, tick)
            for name in (*report.get("pending", ()), *report.get("new", ()))
            if name not in self._users
        ]
        for collider, victim, kind in report["collisions"]:
            # SUMO only guesses at a mirror's outline, so contact with one is left to `touch`.
            if (first := self._trip_of(collider)) and (second := self._trip_of(victim)):
                self._collisions.note(first, second, kind, tick)
        for name in report["arrived"]:
            if name in self._users:
                self._leaving[self._users[name].trip] = name
        if listed is not None:
            self._seat(listed, report["new"], tick)
        self._rows = np.frombuffer(report["rows"]).reshape(-1, 5)
        self._digest = hashlib.sha1(report["rows"]).hexdigest()
        self._bodies.move(self._moving, self._rows[:, :4] + (*self._network.shift_m, 0, 0))
        self._bodies.settle()
        self._note_changes(report)
        return due

    def _welcome(self, name: str, tick: int) -> Trip:
        """A person's trip has no name, and is not scored."""
        node_id = "" if name.startswith(names.PERSON) else name
        if name in self._taken and name not in self._listed:
            node_id = f"{names.MIRROR}{name}"
        trip = Trip(node_id, self._first_track + len(self._by_trip), due_tick=tick, collisions=0)
        trip.is_connected = self._listed.get(
            name, bool(node_id and is_connected(self._seed, name, self._share))
        )
        self._users[name] = self._by_trip[trip] = RoadUser(trip)
        self._sumo_ids[node_id] = name
        self._newly_connected += [name] * trip.is_connected
        return trip

    def _seat(self, listed: Sequence[str], new: Mapping[str, Any], tick: int) -> None:
        """Give bodies to those who have come. One that rides or is teleported has none."""
        present = [self._users[name] for name in listed]
        staying = set(present)
        for user, lost_s in zip(self._present, self._rows[:, 4].tolist(), strict=True):
            user.lost_s = lost_s
            if user not in staying and user.trip not in self._leaving:
                self._hide(user.trip)
        for name, (kind, length_m, width_m, height_m, *limits, start, end) in new.items():
            user, trip = self._users[name], self._users[name].trip
            user.build, user.ends = Build(length_m, width_m, *limits), (start, end)
            trip.is_connected &= kind not in _OFF_ROAD
            look = look_of(kind, trip.track, trip.is_connected)
            trip.body = self._bodies.lend((length_m, width_m, height_m), look)
            trip.entered_tick = tick if trip.entered_tick is None else trip.entered_tick
            self.on_road[_key(trip)] = trip
            self._largest_radius_m = max(self._largest_radius_m, math.hypot(length_m, width_m) / 2)
        self._present = present
        self._list_moving()

    def _list_moving(self) -> None:
        self._moving = np.array([user.trip.body for user in self._present], np.int64)

    def _hide(self, trip: Trip) -> None:
        if trip.body >= 0:
            del self.on_road[_key(trip)]
            self._bodies.take_back(trip.body)
            trip.body = -1

    def _note_changes(self, report: Mapping[str, Any]) -> None:
        if "ways" in report:
            for trip in self._placed:
                trip.junction = trip.lane = -1
            self._placed = [self._users[name].trip for name in report["ways"]]
            for trip, way in zip(self._placed, report["ways"].values(), strict=True):
                trip.junction, trip.lane = way
        for body, (link, _) in (
            zip(self._lights, self._heads, strict=True) if "lights" in report else ()
        ):
            state = report["lights"].get(link.signal, "")[link.signal_index :][:1]
            self._bodies.show(body, light_of(state))
        for trip in self.on_road.values() if "waits" in report else ():
            why = report["waits"].get(name := self._sumo_ids.get(trip.node_id, ""), "")
            seen = _REASONS.get(why, FOR_A_SOLID if why.startswith(SOLID) else FOR_A_VEHICLE)
            trip.waits_for = seen if seen == AT_A_STOP else self._reasons.get(name) or seen
        for name, road in report["roads"].items():
            self._users[name].road = RoadPosition(*road)
        self._inside = report.get("inside", self._inside)
        self.agents.hear(report)
        self._teleports += report["teleports"]
        self._has_ended = report.get("is_over", self._has_ended)

    def _trip_of(self, name: str) -> Trip | None:
        user = self._users.get(name) or self._users.get(names.PERSON + name)
        return user.trip if user and user.trip.body >= 0 else None

    def touch(self, first: Trip, second: Trip, tick: int) -> None:
        self._collisions.touch(first, second, tick, self._are_crossing)

    def _are_crossing(self, first: Trip, second: Trip) -> bool:
        """Both have entered one managed junction, and one is still inside."""
        pair = [self._sumo_ids.get(one.node_id) for one in (first, second)]
        are_cleared = all(name in self._given and self._given[name][2] for name in pair)
        is_same = min(first.lane, second.lane) >= 0 and first.junction == second.junction
        return is_same and are_cleared and any(name in self._inside for name in pair)

    def leaving(self) -> list[Trip]:
        return list(self._leaving)

    def retire(self, trip: Trip, tick: int) -> None:
        trip.left_tick = tick
        self._hide(trip)
        del self._users[self._leaving.pop(trip)]
        self._sumo_ids.pop(trip.node_id, None)

    def sightings(self) -> list[Sighting]:
        """Only a connected car, and any at a managed junction, has a planner."""
        trips, far_m = list(self.on_road.values()), math.inf
        users, moving = map(self._by_trip.__getitem__, trips), motions(self._bodies.table, trips)
        return [
            Sighting(
                trip.track, trip.node_id if trip.is_connected or trip.lane >= 0 else "", *motion,
                trip.junction, trip.lane, 0, trip.is_connected, far_m, far_m, user.build, user.road,
            )
            for trip, user, motion in zip(trips, users, moving, strict=True)
        ]  # fmt: skip

    def halt(self) -> None:
        """Those whose speed was set brake. The others were left to SUMO's drivers, and stay so."""
        steered = (name for name, order in self._given.items() if order[0] is not None)
        self._orders = dict.fromkeys(steered, (names.HALT, None, False))

    def drive(self, commands: Sequence[NodeCommand]) -> list[NodeCommand]:
        self._orders, self._reasons, others = {}, {}, []
        for command in commands:
            if command.node_id not in self.on_road:
                others.append(command)
                continue
            speed_mps, headway_s = command.twist.forward_mps, command.headway_s
            self._orders[self._sumo_ids[command.node_id]] = (
                round(speed_mps, 3) if math.isfinite(speed_mps) else None,
                headway_s if math.isfinite(headway_s) else None,
                command.may_cross,
            )
            self._reasons[self._sumo_ids[command.node_id]] = command.waits_for
        return others

    def delay_s(self, trip: Trip, tick: int) -> float:
        """SUMO's time loss, and the wait to enter."""
        user = self._by_trip[trip]
        if trip.body >= 0 and trip not in self._leaving:
            user.lost_s = float(self._rows[np.argmax(self._moving == trip.body), 4])
        return user.lost_s + ((trip.entered_tick or 0) - trip.due_tick) / TICKS_PER_S

    def ends(self, trip: Trip) -> dict[str, Any]:
        start, end = self._by_trip[trip].ends
        return {"junction": None, "from": start or None, "to": end or None, "turn": None}

    def bodies(self) -> Iterable[int]:
        return self._bodies.sizes_m.keys()

    def renumber(self, bodies: Mapping[int, int]) -> None:
        self._bodies.renumber(bodies)
        self._bodies.resume(self._largest_radius_m)
        self._lights = [bodies[body] for body in self._lights]
        for trip in self.on_road.values():
            trip.body = bodies[trip.body]
        self._list_moving()

    def check_savable(self) -> None:
        if self._failure or self._log.is_over_its_limit:
            limit = (
                f"SUMO's orders are over the limit of a day, or {LARGEST_LOG_BYTES // 2**20} MiB"
            )
            raise InputError(f"This scene can have no snapshot: {self._failure or limit}.")

    def resume(self, trip_count: int, tick: int) -> None:
        """Let the new SUMO catch up with the one that was saved."""
        most_steps = min(tick // PERIOD_TICKS + 1, MOST_LOGGED_STEPS)
        if self._departed > trip_count + 1 or self._log.step_count > most_steps:
            raise ValueError("SUMO has done more than its time allows")
        for _ in range(self._departed):
            self._next = next(self._departures, None)
        try:
            rows = self._process.replay(self._log).get("rows")
        except SumoError:
            rows = b"?"
        if ("" if rows is None else hashlib.sha1(rows).hexdigest()) != self._digest:
            now = self._process.greeting["version"]
            problem = f"The snapshot was made with {self._version}, and {now} drives otherwise"
            raise InputError(f"{problem}. Open it with that version, on the same kind of computer.")
        self._rows = np.frombuffer(rows or b"").reshape(-1, 5)
        self._list_moving()
        self._bodies.resume(self._largest_radius_m)

    def metrics(self) -> dict[str, Any]:
        collisions = [one._asdict() for one in self._collisions.listed]
        return {
            "sumo": {
                "version": self._version,
                "teleports": self._teleports,
                "collisions": collisions,
            }
        }

    def failures(self) -> Iterator[str]:
        return iter([self._failure] if self._failure else ())

    def close(self) -> None:
        self._process.close()


def _key(trip: Trip) -> str:
    return trip.node_id or f"{names.PERSON}{trip.track}"


def _largest(types: Mapping[str, Any], params: TrafficParams) -> Build:
    """Each figure of the types that the demand names or declares."""
    used = {USUAL_TYPE, *(one.get("type", "") for one in demand_of(params.routes).departures())}
    builds = [
        (length_m, width_m, *limits)
        for name, (kind, length_m, width_m, _, *limits) in types.items()
        if (name in used or not name.startswith("DEFAULT_")) and kind not in _OFF_ROAD
    ]
    return (
        Build(*map(max, zip(*builds, strict=True))) if builds else Build(5.0, 1.8, 55.0, 2.6, 9.0)
    )
