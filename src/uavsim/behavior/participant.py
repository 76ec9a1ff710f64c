"""The behavior layer's place in the schedule: one question for all vehicles, every 0.05 s."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from uavsim.behavior.config import BehaviorConfig
from uavsim.behavior.driving.road import crossings_of
from uavsim.behavior.exchange import (
    PERIOD_TICKS,
    BehaviorInput,
    BehaviorOutput,
    BehaviorSetup,
    NodeCommand,
    Sighting,
)
from uavsim.behavior.framework.occlusion import occluding_solids_m
from uavsim.behavior.framework.params import TrafficParams
from uavsim.behavior.located import RoadPosition
from uavsim.behavior.network import Network
from uavsim.behavior.setup import build_of, resident, resident_ids
from uavsim.behavior.sumo.agents import MirroredAgents
from uavsim.behavior.sumo.bodies import Bodies
from uavsim.behavior.sumo.collisions import Collision, Collisions
from uavsim.behavior.sumo.demand import ROUTES_KEY
from uavsim.behavior.sumo.plan import network_params
from uavsim.behavior.sumo.process import OrderLog
from uavsim.behavior.sumo.traffic import RoadUser, SumoTraffic
from uavsim.behavior.traffic.arrivals import Traffic, has_traffic
from uavsim.behavior.traffic.score import TrafficScore
from uavsim.behavior.traffic.trips import TrafficSource, Trip, sightings_of
from uavsim.behavior.traffic.ways import Ways
from uavsim.behavior.vehicle_build import USUAL_CAR, Build
from uavsim.errors import InputError
from uavsim.files.object_state import load_state, save_state
from uavsim.geometry.pose import Twist, Vector
from uavsim.scenario.runtime.arbiter import LAPSE_S, CommandSource, Rank
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.participant import Participant, Question, Role, Task
from uavsim.scenario.runtime.schedule import NO_AGENT, Slot
from uavsim.sim.command import Command
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.snapshot import Json

BEHAVIOR = "behavior-services"  # its name in the schedule, which no user's controller can have

_SOURCE = CommandSource(Rank.BUILT_IN, 2000, BEHAVIOR)  # asked last, since it moves cars
_STRANDED_S = (60.0, 300.0)  # the second on a road network, whose reds and queues last longer
_SAVED_CLASSES = (
    *("uavsim.behavior.traffic", NodeCommand, Twist, Build),
    *(RoadUser, RoadPosition, Collision, Collisions, Bodies, OrderLog, MirroredAgents),
)


class BehaviorParticipant(Participant):
    """The world's side of the services: it moves traffic on and off the scene, and scores it.

    Attributes:
        network: The services, if they run in this process.
        watchers: Called with each new question.
    """

    needs_shared_world = True
    unsaved = (
        *Participant.unsaved,
        "network",
        "watchers",
        "setup",
        "_ways",
        "_slot",
        "_question",
    )

    def __init__(self, scene: SceneContext, config: BehaviorConfig) -> None:
        super().__init__(scene, BEHAVIOR)
        if not scene.shares_one_world:
            problem = "agents with behavior services should share a world"
            raise InputError(f"agents.isolated: {problem}", "agents.isolated")
        simulation, pool, own = scene.simulation, scene.pool, scene.own
        self.watchers: list[Callable[[BehaviorInput], None]] = []
        named = resident_ids(config, [simulation.agents[index].agent_id for index in own])
        node_ids = {own[place]: name for place, name in named.items()}
        number = scene.world_of(scene.members[0]) if scene.members else 0
        world, track = simulation.specs[number], network_params(scene.config, {})
        self.traffic: TrafficSource | None = None
        junctions, build, sumo = world.layout.junctions, None, None
        if track.network:
            managed = tuple(one.network_id for one in junctions if one.network_id)
            track = track.model_copy(update={"managed": managed})
            self.traffic = sumo = SumoTraffic(scene, config, track, number)
        if sumo or pool:
            build = sumo.build if sumo else build_of(simulation, pool)
        builds = [*(build_of(simulation, [index]) for index in node_ids), build or USUAL_CAR]
        crossings = crossings_of(junctions, builds)
        residents = tuple(resident(simulation, *named, crossings) for named in node_ids.items())
        told = config._replace(params={k: v for k, v in config.params.items() if k != ROUTES_KEY})
        self.setup = BehaviorSetup(scene.episode, world.seed, told, junctions, residents, build)
        self.setup = self.setup._replace(solids_m=occluding_solids_m(config.params, world.layout))
        network = Network(self.setup)  # wherever it runs, a bad setup fails the reset
        self.responder = self.network = scene.transport.host(lambda: network)
        self._ways = ways = Ways(simulation, number, crossings, residents, build)
        if sumo:
            kinds = {name: simulation.agents[index].vehicle for index, name in node_ids.items()}
            on_roads = (
                n for n, one in kinds.items() if one.agility.top_speed_mps and not one.body.flies
            )
            sumo.follow(ways, on_roads)
        elif build:
            self.traffic = Traffic(scene, config, crossings, build, ways, world.seed)
        stranded_s = TrafficParams.parse(config.params).stranded_s or _STRANDED_S[bool(sumo)]
        self.score = TrafficScore(simulation, self.traffic, number, len(scene.members), stranded_s)
        self._agents = [
            Trip(node_ids.get(body, ""), track, body=body, entered_tick=0)
            for track, body in enumerate(own)
        ]
        for trip in self._agents:
            if trip.node_id and (path := ways.paths[trip.node_id][0]).lane:
                trip.along_m, _ = path.locate(*simulation.vehicles[trip.body].start[:2])
            self.score.add(trip)
        self._spawned_count, self._has_demand = 0, has_traffic(config)
        self._slot = Slot(_SOURCE, NO_AGENT, number, PERIOD_TICKS, group={*node_ids, *pool})
        scene.schedule.add([self._slot])
        self._question: BehaviorInput | None = None
        self._commands: tuple[NodeCommand, ...] | None = None  # answered, and not yet passed on
        self._driven: set[int] = set()
        self._is_silent = False
        self._targets_m: dict[str, Vector] = {}  # of the agents that have left their routes

    def renumber(self, bodies: Mapping[int, int]) -> None:
        """Those who came and went have no services, but are seen."""
        self.score.take_arrays()
        if self.traffic:
            self.traffic.renumber(bodies)
        trips = {bodies[trip.body]: trip for trip in self._agents if trip.body in bodies}
        for trip in self._agents:
            if trip.body not in bodies:
                del self.score.tallies[trip]
        for body in self.scene.own:
            if body not in trips:
                self._spawned_count += 1  # negative, so that the traffic's numbers stay
                trips[body] = Trip("", -self._spawned_count, entered_tick=0)
                self.score.add(trips[body])
            trips[body].body = body
        self._agents = list(trips.values())
        self._driven = {bodies[body] for body in self._driven}

    @property
    def _tick(self) -> int:
        return int(self.scene.simulation.state.worlds["tick"][self._slot.world])

    def ask(self, due: Sequence[Slot]) -> Iterable[Question]:
        """Looking moves traffic, so a question that is asked again is not made again."""
        tick = self._tick
        if self._question is None or self._question.tick < tick:
            self._question = BehaviorInput(self.setup.episode, tick, self._look(tick))
            for watcher in self.watchers:
                watcher(self._question)
        return (Question(self, due, self._question),)

    def _look(self, tick: int) -> tuple[Sighting, ...]:
        trips, traffic = self._agents, self.traffic
        sightings = [
            self._ways.of_agent(trip, seen, self._targets_m.get(trip.node_id))
            if trip.node_id
            else seen
            for trip, seen in zip(
                trips, sightings_of(self.scene.simulation.state.bodies, trips), strict=True
            )
        ]
        if traffic:
            for trip in traffic.advance(tick, trips, sightings):
                self.score.add(trip)
            for trip in traffic.leaving():
                self.score.finish(trip, tick)
                traffic.retire(trip, tick)
            for body in self.scene.arbiters.taken:  # the next car to get the body is nobody's
                if body in self.scene.pool and body not in traffic.bodies():
                    self.scene.arbiters.set_taken(body, False)
            trips = [*trips, *traffic.on_road.values()]
            sightings += traffic.sightings()
        self.score.watch(tick, trips, sightings)
        return tuple(sightings)

    def accept(self, output: BehaviorOutput) -> None:
        if output.episode == self.setup.episode and self._slot.accept(output.tick):
            self._commands, self._is_silent = output.commands, False

    def expire(self, slot: Slot, silent_s: float) -> None:
        self._commands, self._is_silent = (), True

    def stand_in(self, slot: Slot) -> None:
        self.accept(BehaviorOutput(self.setup.episode, slot.asked_tick, ()))
        self._is_silent = True

    def before_move(self) -> None:
        """Pass the newest answer on. One that the world has outrun drives nothing."""
        commands, self._commands = self._commands, None
        if self._tick - self._slot.answered_tick > LAPSE_S * TICKS_PER_S:
            commands, self._is_silent = (), True
        if commands is None:
            return
        scene, before, self._driven = self.scene, self._driven, set()
        trips = {trip.node_id: trip for trip in self._agents}
        on_road = self.traffic.on_road if self.traffic else {}
        self._targets_m = {one.node_id: one.target_m for one in commands if one.target_m}
        for command in self.traffic.drive(commands) if self.traffic else commands:
            if trip := on_road.get(command.node_id) or trips.get(command.node_id):
                body, twist, trip.waits_for = trip.body, command.twist, command.waits_for
                self._driven.add(body)
                counts = not scene.is_held and all(map(math.isfinite, twist))
                row = scene.simulation.encode(body, Command(twist=twist)) if counts else None
                scene.arbiters.offer(body, _SOURCE, row)
        for body in before - self._driven:
            scene.arbiters.offer(body, _SOURCE, None)
        if self.traffic and self._is_silent:
            self.traffic.halt()

    def role_of(self, agent: int) -> Role | None:
        if agent in self.scene.pool:
            return Role("traffic", "is a car of the traffic")
        return Role("services", "has behavior services") if agent in self._slot.group else None

    def present_pool(self) -> Iterable[int]:
        return self.traffic.bodies() if self.traffic else ()

    def task(self) -> Task | None:
        return Task(self.traffic.is_over) if self.traffic and self._has_demand else None

    def failures(self) -> Iterator[str]:
        failures = self.network.failures if self.network else ()
        for service in dict.fromkeys(failure.service_type for failure in failures):
            yield f"the service {service} raised an error; see service_failures"
        yield from self.traffic.failures() if self.traffic else ()

    def save(self) -> Json:
        if self.traffic:
            self.traffic.check_savable()
        return save_state(self, allowed=_SAVED_CLASSES)

    def load(self, saved: Json) -> None:
        load_state(self, saved, allowed=_SAVED_CLASSES)
        bodies = [trip.body for trip in self._agents] + list(self.present_pool())
        if len(set(bodies).intersection(self.scene.members)) < len(bodies):  # a kernel trusts them
            raise ValueError("a trip has no vehicle of its own")
        if self.traffic:
            self.traffic.resume(len(self.score.tallies), self._tick)

    def check_remote_state(self, saved: Json) -> None:
        with contextlib.closing(Network(self.setup)) as network:
            network.load(saved)

    def close(self) -> None:
        if self.network:
            self.network.close()
        if self.traffic:
            self.traffic.close()

    def metrics(self) -> dict[str, Any]:
        network = self.network
        measured = self.score.metrics() | (self.traffic.metrics() if self.traffic else {})
        if network is None:
            return measured
        return {
            **measured,
            "messages": dict(network.radio.counts),
            "signature_bytes": network.radio.signature_bytes,
            "detection": network.reception.figures(),
            "counts": dict(sorted(network.counts.items())),
            "attacks": [attack.result() for attack in network.attacks],
            "service_failures": [failure._asdict() for failure in network.failures],
        }
