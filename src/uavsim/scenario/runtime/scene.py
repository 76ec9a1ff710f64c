"""One episode: a simulation, its drivers, and the meaning of a step."""

import dataclasses
import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import NamedTuple

from uavsim.behavior.participant import BehaviorParticipant
from uavsim.behavior.setup import settle_behavior, traffic_pool
from uavsim.control.fleet.params import FleetParams
from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose
from uavsim.parking.emulated_chassis import wire_chassis
from uavsim.parking.participant import LocalFleet, settle_fleet
from uavsim.parking.score import FleetScore
from uavsim.scenario.controller import ControllerFactory
from uavsim.scenario.ros_names import ros_names
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.schedule import Row
from uavsim.scenario.runtime.scheduler import Drivers, Questions
from uavsim.sim.camera import MODES
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Order
from uavsim.sim.config import NO_SETTINGS, SceneConfig, Settings
from uavsim.sim.kernels.threads import usable_cores
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import StepReport, list_keys
from uavsim.sim.settings import INERT_KEYS
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import VehicleSpec, WorldSpec

STEP_S = 0.03
FASTEST_TIME_SCALE = 1000.0
_MOST_THREADS = 4
_MODEL_VIEW_KEY = "camera.model_capture_mode"


def whole_ticks(seconds: float) -> int:
    return max(1, math.floor(seconds * TICKS_PER_S + 0.5 + 1e-9))


class Spawn(NamedTuple):
    """A vehicle that joins a running scene."""

    agent_id: str
    vehicle_id: str
    pose: Pose
    params: Settings = NO_SETTINGS
    ros_name: str = ""  # in topics and frames; by default it follows from the id


class Label(NamedTuple):
    """What `simulation_interfaces` tells about an entity. The simulation ignores it."""

    category: int
    description: str
    tags: list[str]


class Scene:
    def __init__(
        self,
        config: SceneConfig,
        catalog: Catalog,
        overrides: Settings,
        episode: int,
        controllers: Mapping[str, ControllerFactory],
        frame_numbers: Iterator[int],
        in_graph: bool,
    ) -> None:
        if not config.time_scale <= FASTEST_TIME_SCALE:
            raise InputError(f"timeScale: should be at most {FASTEST_TIME_SCALE:g}", "timeScale")
        config = settle_behavior(settle_fleet(config, overrides), overrides)
        planned = LocalFleet(config.fleet) if config.fleet else None  # refuses a bad mission
        self.config, self.overrides, self.episode = config, overrides, episode
        pool = traffic_pool(config, catalog, overrides)
        self.blueprint = blueprint = Blueprint(
            config._replace(agents=(*config.agents, *pool)), catalog, overrides
        )
        self.time_scale = config.time_scale if config.time_scale > 0 else 1.0
        flags = blueprint.flags
        self.step_ticks = whole_ticks(flags.step_s or STEP_S * self.time_scale)
        self.last_tick = whole_ticks(flags.duration_s) if flags.duration_s else None
        self.primary = blueprint.primary
        self.agents = blueprint.agents
        self.simulation = Simulation(
            blueprint.build(config.seed), min(usable_cores(), _MOST_THREADS), share_layouts=True
        )
        self.all_worlds = range(len(self.simulation.specs))
        self.primary_world = self.primary if blueprint.separate_worlds else 0
        self.observer = Observer(self.simulation, frame_numbers)
        self.chassis = wire_chassis(self.simulation, with_driver=not in_graph)
        self.pool = range(len(self.agents) - len(pool), len(self.agents))  # the cars of the traffic
        own_ids = [agent.agent_id for agent in self.agents[: self.pool.start]]
        self.ros_names = dict(zip(own_ids, ros_names(own_ids), strict=True))
        self.spawned: dict[str, Spawn] = {}
        self.deleted: list[str] = []  # of the scenario's own agents
        self.labels: dict[str, Label] = {}  # those that a client has set
        self.revision = 0  # rises when a vehicle is spawned or deleted
        self.simulation.feel_acceleration()
        self.behavior = (
            BehaviorParticipant(
                self.simulation, config.behavior, episode, self.pool, is_local=not in_graph
            )
            if config.behavior
            else None
        )
        self.drivers = Drivers(
            self.simulation,
            self.observer,
            episode,
            range(len(self.agents)),
            self.primary,
            config.controllers,
            controllers,
            fleet=None if in_graph and self._fleet_is_wired() else config.fleet,
            local_fleet=None if in_graph else planned,
            behavior=self.behavior,
            in_graph=in_graph,
        )
        self.score: FleetScore | None = None
        if fleet := self.drivers.local_fleet:
            self.score = FleetScore(fleet.coordinator)
            fleet.watchers.append(self.score.watch)
        self.observer.perception.check_size(
            [slot.agent for slot in self.drivers.schedule.slots if slot.camera]
        )

    def _fleet_is_wired(self) -> bool:
        """In the graph such a fleet talks to its drivers in real time, outside the schedule."""
        members = self.config.fleet.members if self.config.fleet else ()
        wired_ids = {self.agents[index].agent_id for index in self.chassis}
        wired = {member.agent_id in wired_ids for member in members}
        if len(wired) > 1:
            raise InputError("chassis: should be the same for every member of the fleet", "chassis")
        if self.chassis and self.time_scale != 1:
            raise InputError(
                "timeScale: should be 1, since a serial line runs in real time", "timeScale"
            )
        return any(wired)

    def recast(self, leaving: int | None = None, coming: VehicleSpec | None = None) -> None:
        """Go on without one agent, or with one more, who stands last before the traffic's cars."""
        simulation, tick = self.simulation, self.tick
        order: list[int | None] = [n for n in range(len(self.agents)) if n != leaving]
        if coming:
            order.insert(len(order) - len(self.pool), None)
        bodies = {old: new for new, old in enumerate(order) if old is not None}
        vehicles, homes = [], []
        for new, old in enumerate(order):
            vehicle = coming if old is None else simulation.vehicles[old]
            assert vehicle
            vehicles.append(vehicle._replace(agent=dataclasses.replace(vehicle.agent, index=new)))
            homes.append(self.primary_world if old is None else simulation.state.world_of[old])
        flags, usual = self.blueprint.flags, simulation.specs[self.primary_world]
        is_shared = flags.peers_visible or flags.peers_collide or self.behavior or not vehicles
        worlds: list[WorldSpec] = [usual._replace(vehicles=tuple(vehicles))]
        ticks = [tick]
        if not is_shared:
            pairs = zip(homes, vehicles, strict=True)
            worlds = [simulation.specs[home]._replace(vehicles=(one,)) for home, one in pairs]
            ticks = simulation.state.worlds["tick"][homes].tolist()
        simulation.recast(worlds, bodies, ticks)

        self.primary = 0 if self.primary in self.pool else bodies.get(self.primary, 0)
        self.agents, self.all_worlds = simulation.agents, range(len(worlds))
        self.primary_world = 0 if is_shared else self.primary
        self.pool = range(len(order) - len(self.pool), len(order))
        self.chassis = {bodies[old]: chassis for old, chassis in self.chassis.items()}
        self.observer.renumber(bodies)
        if self.behavior:
            self.behavior.renumber(bodies, self.pool)
        self.drivers.renumber(bodies)
        self.revision += 1

    def close(self) -> None:
        if self.behavior:
            self.behavior.close()

    def latch(self, emergency_stop: bool) -> None:
        self.drivers.latch(emergency_stop)
        for chassis in self.chassis.values():
            chassis.latch(emergency_stop)

    def hold(self, is_held: bool) -> None:
        """Keep the scene's automation still, or let it go on."""
        self.drivers.hold(is_held)
        fleet = self.config.fleet
        if not is_held and fleet and FleetParams.parse(fleet.params).repeats:
            for member in fleet.members:
                if chassis := self.chassis.get(self.find(member.agent_id)):
                    chassis.undo_emergency_stop()

    @property
    def tick(self) -> int:
        """The primary agent's."""
        return int(self.simulation.state.worlds["tick"][self.primary_world])

    def find(self, agent_id: str, vehicle_id: str = "") -> int:
        if agent_id := agent_id.strip():
            if agent_id not in self.drivers.index_of:
                raise InputError(f"Unknown agent id: {quoted(agent_id)}.")
            return self.drivers.index_of[agent_id]
        if vehicle_id := vehicle_id.strip():
            matches = [agent.index for agent in self.agents if agent.vehicle.id == vehicle_id]
            if not matches:
                raise InputError(
                    f"Unknown vehicle id: {quoted(vehicle_id)}. No agent of this scene has it."
                )
            if len(matches) > 1:
                raise InputError(
                    f"{len(matches)} agents have vehicle id {vehicle_id!r}; use targetAgentId."
                )
            return matches[0]
        return self.primary

    def step(self, orders: Sequence[Order]) -> Generator[Questions, None, StepReport]:
        """Check `orders` now. The generator then applies them, runs their worlds and reports."""
        rows: dict[int, Row] = {}
        unknown: list[str] = []
        for command, agent_id, vehicle_id in orders:
            index = self.find(agent_id, vehicle_id)
            if index in rows:
                raise InputError(f"Agent {self.agents[index].agent_id!r} is commanded twice.")
            if self.agents:
                rows[index] = self.simulation.encode(index, command)
                known = self.simulation.model_of(index).extension_keys
                unknown += (
                    k
                    for k in command.extensions
                    if not (k in known or k in INERT_KEYS or k == _MODEL_VIEW_KEY)
                )
        mode = (
            str(orders[0].command.extensions.get(_MODEL_VIEW_KEY, "")).strip().lower()
            if orders
            else ""
        )
        if mode and mode not in MODES:
            raise InputError(
                f"{_MODEL_VIEW_KEY}: should be one of {', '.join(MODES)}, not {quoted(mode)}"
            )
        self.observer.perception.check_size(list(rows))
        return self._run(rows, unknown, mode)

    def _run(
        self, rows: dict[int, Row], unknown: list[str], mode: str
    ) -> Generator[Questions, None, StepReport]:
        for index, row in rows.items():
            self.drivers.offer_step(index, row)
        worlds = list(rows) if len(self.all_worlds) > 1 and rows else self.all_worlds
        yield from self.drivers.advance(self.step_ticks, worlds)
        return self.report(list(rows), unknown, mode, settle=True)

    def report(
        self,
        addressed: Sequence[int] = (),
        unknown: Sequence[str] = (),
        mode: str = "",
        settle: bool = False,
    ) -> StepReport:
        """The scene as it stands. The first of `addressed`, or the primary, is the active agent."""
        info: dict[str, float | str] = {}
        active = addressed[0] if addressed else self.primary
        if self.agents:
            addressed = addressed or [active]
            info = self.observer.info(active)
            info["control.source"] = self.drivers.arbiters[active].choice()[0]
        info["agents.active_count"] = len(self.agents)
        info["state_hash"] = self.simulation.state_hash()
        if unknown:
            info["unknown_keys"] = list_keys(unknown)
        agents = self.observer.agents(addressed, settle)
        model_frame = (
            self.observer.perception.frames(addressed[:1], mode).get(active) if mode else None
        )
        return StepReport(agents, active, info, model_frame, self.episode)
