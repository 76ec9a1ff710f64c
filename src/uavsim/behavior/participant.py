"""The behavior layer's place in the schedule: one question for all vehicles, every 0.05 s."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from uavsim.behavior.config import BehaviorConfig
from uavsim.behavior.exchange import (
    PERIOD_TICKS,
    BehaviorInput,
    BehaviorOutput,
    BehaviorSetup,
    Sighting,
)
from uavsim.behavior.network import Network
from uavsim.behavior.setup import build_of, lane_of, resident, resident_ids
from uavsim.behavior.traffic.arrivals import Traffic, Trip
from uavsim.behavior.traffic.score import TrafficScore
from uavsim.errors import InputError
from uavsim.geometry.pose import Twist
from uavsim.scenario.runtime.arbiter import LAPSE_S
from uavsim.sim.records import BODY, TICK_S, TICKS_PER_S, Array
from uavsim.sim.simulation import Simulation

BEHAVIOR = "behavior-services"  # its name in the schedule, which no user's controller can have

_FIELDS = BODY.names or ()
_SEEN = "x_m y_m z_m yaw_rad cos_yaw sin_yaw east_mps north_mps half_length_m half_width_m"
_COLUMNS = [_FIELDS.index(name) for name in _SEEN.split()]


def _table_of(simulation: Simulation) -> Array:
    return simulation.state.bodies.view(np.float64).reshape(-1, len(_FIELDS))


class BehaviorParticipant:
    """The world's side: it moves traffic on and off the scene, and scores it.

    With `is_local` the services run here; otherwise the caller carries questions and answers.
    """

    def __init__(
        self,
        simulation: Simulation,
        config: BehaviorConfig,
        episode: int,
        pool: range,
        is_local: bool,
    ) -> None:
        if len(simulation.specs) > 1:
            problem = "agents with behavior services should share a world"
            raise InputError(f"agents.isolated: {problem}", "agents.isolated")
        self.pool = pool
        self.watchers: list[Callable[[BehaviorInput], None]] = []
        self.is_held = False  # no car enters while automation is held
        agent_ids = [agent.agent_id for agent in simulation.agents[: pool.start]]
        node_ids = resident_ids(config, agent_ids)
        residents = {index: resident(simulation, index, name) for index, name in node_ids.items()}
        build, world = build_of(simulation, pool) if pool else None, simulation.specs[0]
        self.setup = BehaviorSetup(
            episode, world.seed, config, world.layout.junctions, tuple(residents.values()), build
        )
        network = Network(self.setup)  # in the graph too, so that a bad setup fails the reset
        self.network = network if is_local else None
        crossings = network.road.crossings
        self.traffic = Traffic(simulation, config, crossings, pool, build) if build else None
        self.score = TrafficScore(simulation, self.traffic)
        self._agents = [
            Trip(node_ids.get(n, ""), n, body=n, entered_tick=0) for n in range(pool.start)
        ]
        for trip in self._agents:
            if trip.node_id:
                start_m = simulation.vehicles[trip.body].start[:2]
                trip.junction, trip.lane = lane_of(residents[trip.body], start_m, crossings)
            self.score.add(trip)
        self._simulation, self._table = simulation, _table_of(simulation)
        self._spawned_tracks = itertools.count(-1, -1)  # the traffic's numbers stay as they were
        self._body_of = {name: index for index, name in node_ids.items()}
        self.bodies = {*node_ids, *pool}
        self._question: BehaviorInput | None = None
        self._answer: BehaviorOutput | None = None  # not yet passed on
        self._answered_tick = -1
        self._driven: set[int] = set()
        self._silent_since_s = math.inf

    def renumber(self, bodies: Mapping[int, int], pool: range) -> None:
        """After `Simulation.recast`. Those who came and went have no services, but are seen."""
        self.pool, self._table = pool, _table_of(self._simulation)
        self.score.take_arrays()
        if self.traffic:
            self.traffic.renumber(bodies, pool)
        trips = {bodies[trip.body]: trip for trip in self._agents if trip.body in bodies}
        for trip in self._agents:
            if trip.body not in bodies:
                del self.score.tallies[trip]
        for body in range(pool.start):
            if body not in trips:
                trips[body] = Trip("", next(self._spawned_tracks), entered_tick=0)
                self.score.add(trips[body])
            trips[body].body = body
        self._agents = list(trips.values())
        self._body_of = {name: bodies[body] for name, body in self._body_of.items()}
        self.bodies = {bodies[body] for body in self.bodies}
        self._driven = {bodies[body] for body in self._driven}

    @property
    def is_awaited(self) -> bool:
        return self._question is not None and self._answered_tick < self._question.tick

    def ask(self, tick: int) -> BehaviorInput | None:
        """The question that another process has to answer on this tick, if any."""
        if tick % PERIOD_TICKS or self._answered_tick >= tick:
            return None
        if self._question is None or self._question.tick < tick:
            self._question = BehaviorInput(self.setup.episode, tick, self._look(tick))
            for watcher in self.watchers:
                watcher(self._question)
        if self.network is None:
            return self._question
        self.answer(self.network.answer(self._question))
        return None

    def _look(self, tick: int) -> tuple[Sighting, ...]:
        trips, traffic = self._agents, self.traffic
        if traffic:
            for trip in traffic.arrive(tick):
                self.score.add(trip)
            if traffic.waiting and not self.is_held:
                traffic.admit(tick)
            trips = [*trips, *traffic.on_road.values()]
        rows = self._table[[trip.body for trip in trips]][:, _COLUMNS].tolist()
        present, sightings = [], []
        for trip, row in zip(trips, rows, strict=True):
            x_m, y_m, z_m, yaw_rad, cos, sin, east_mps, north_mps, long_m, wide_m = row
            if traffic and trip.body in self.pool and traffic.has_arrived(trip, x_m, y_m):
                self.score.finish(trip, tick)
                traffic.retire(trip, tick)
                continue
            present.append(trip)
            motion = (x_m, y_m, z_m, yaw_rad, cos * east_mps + sin * north_mps)
            size_m = (2 * long_m, 2 * wide_m)
            sightings.append(
                Sighting(trip.track, trip.node_id, *motion, *size_m, trip.junction, trip.lane)
            )
        self.score.watch(tick, present, sightings)
        return tuple(sightings)

    def answer(self, output: BehaviorOutput) -> None:
        """Take an answer, unless it is a repeat, overtaken, or to a question not yet asked."""
        asked_tick = self._question.tick if self._question else -1
        if output.episode == self.setup.episode and self._answered_tick < output.tick <= asked_tick:
            self._answer, self._answered_tick, self._silent_since_s = output, output.tick, math.inf

    def drop_silent(self, now_s: float) -> None:
        if self.is_awaited:
            self._silent_since_s = min(self._silent_since_s, now_s)
            if now_s - self._silent_since_s >= LAPSE_S - PERIOD_TICKS * TICK_S:
                self._answer = BehaviorOutput(self.setup.episode, self._answered_tick, ())

    def orders(self, tick: int) -> Iterator[tuple[int, Twist | None]]:
        """What changes for each body. An answer that the world has outrun drives nothing."""
        answer, self._answer = self._answer, None
        is_stale = tick - self._answered_tick > LAPSE_S * TICKS_PER_S
        if answer is None and not is_stale:
            return
        before, self._driven = self._driven, set()
        on_road = self.traffic.on_road if self.traffic else {}
        for node_id, twist in answer.commands if answer and not is_stale else ():
            body = on_road[node_id].body if node_id in on_road else self._body_of.get(node_id)
            if body is not None:
                self._driven.add(body)
                yield body, twist
        for body in before - self._driven:
            yield body, None

    def close(self) -> None:
        if self.network:
            self.network.close()

    def metrics(self) -> dict[str, Any]:
        network = self.network
        if network is None:
            return self.score.metrics()
        return {
            **self.score.metrics(),
            "messages": dict(network.radio.counts),
            "counts": dict(sorted(network.counts.items())),
            "attacks": [attack.result() for attack in network.attacks],
            "service_failures": [failure._asdict() for failure in network.failures],
        }
