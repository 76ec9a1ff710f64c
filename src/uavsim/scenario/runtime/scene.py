"""One episode: a simulation, its participants, and the meaning of a step."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose
from uavsim.scenario.ros_names import ros_names
from uavsim.scenario.runtime.context import Hosting, SceneContext
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.participant import Role
from uavsim.scenario.runtime.plan import ScenePlan
from uavsim.scenario.runtime.schedule import Row
from uavsim.scenario.runtime.scheduler import MoveHook, Run, Scheduler, advance
from uavsim.sim.camera import MODES
from uavsim.sim.command import Order
from uavsim.sim.config import NO_SETTINGS, Settings
from uavsim.sim.descriptors import BodyShape
from uavsim.sim.kernels.threads import usable_cores
from uavsim.sim.records import Array
from uavsim.sim.reports import StepReport, list_keys
from uavsim.sim.scenery import DEPOT_NORTH_M
from uavsim.sim.settings import INERT_KEYS
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import VehicleSpec, WorldSpec
from uavsim.sim.world.models import Model

_MOST_THREADS = 4
_VEHICLE_TICKS_A_TURN = 2000  # between two chances to hear a stop
_MODEL_VIEW_KEY = "camera.model_capture_mode"


class Spawn(NamedTuple):
    """A vehicle that joins a running scene."""

    agent_id: str
    vehicle_id: str
    pose: Pose
    params: Settings = NO_SETTINGS
    ros_name: str = ""  # in topics and frames; by default it follows from the id
    instance_id: int = 0  # given when it joins, and kept by snapshots and restarts


class Solid(NamedTuple):
    """A static model that was spawned."""

    name: str
    model: str  # packed, in its own frame
    start: Pose
    pose: Pose


class Label(NamedTuple):
    """What `simulation_interfaces` tells about an entity. The simulation ignores it."""

    category: int
    description: str
    tags: list[str]


class Scene(SceneContext):
    """A scene with a simulation of its own, which steps, reports, and gains and loses agents."""

    def __init__(
        self, plan: ScenePlan, episode: int, hosting: Hosting, frame_numbers: Iterator[int]
    ) -> None:
        self.plan, self.blueprint = plan, plan.blueprint
        config, blueprint, pool = plan.config, plan.blueprint, plan.pool
        simulation = Simulation(
            blueprint.build(config.seed), min(usable_cores(), _MOST_THREADS), share_layouts=True
        )
        simulation.feel_acceleration()
        self.agents, self.overrides = blueprint.agents, plan.overrides
        observer, members = Observer(simulation, frame_numbers), range(len(self.agents))
        super().__init__(
            config, simulation, observer, episode, hosting, members, len(pool), blueprint.primary
        )
        # Whether the pool is a road network's. It may hold thousands, of which most are idle.
        self.has_road_users = bool(pool) and self.agents[-1].vehicle.model.is_stretched
        self.time_scale = plan.time_scale
        self.step_ticks, self.last_tick = plan.step_ticks, plan.last_tick
        self.all_worlds = range(len(simulation.specs))
        self.primary_world = self.primary if blueprint.separate_worlds else 0
        own_ids = [self.agents[index].agent_id for index in self.own]
        self.ros_names = dict(zip(own_ids, ros_names(own_ids), strict=True))
        self.spawned: dict[str, Spawn] = {}
        self.solids: dict[str, tuple[Solid, Model]] = {}  # with the model as it stands
        self.deleted: list[str] = []  # of the scenario's own agents
        self.labels: dict[str, Label] = {}  # those that a client has set
        self.revision = 0  # rises when something is spawned or deleted, or a solid is moved
        self.hooks: Sequence[MoveHook] = ()
        self.watchers: list[Callable[[], None]] = []  # called after every tick
        self.participants = Scheduler(self)
        if self.time_scale != 1 and (reason := self.real_time_reason):
            raise InputError(f"timeScale: should be 1, since {reason}", "timeScale")
        observer.perception.check_size([slot.agent for slot in self.schedule.slots if slot.camera])

    @property
    def real_time_reason(self) -> str:
        """Why the scene cannot play at another speed, if so."""
        return next(filter(None, (one.real_time_reason for one in self.participants)), "")

    @property
    def lasting(self) -> range:
        """The agents but for a road network's road users, who come and go."""
        return self.own if self.has_road_users else self.members

    def road_users(self) -> Array:
        """Those that are on the scene now, signals included."""
        first = self.lasting.stop
        return first + np.flatnonzero(self.simulation.state.bodies["y_m"][first:] != DEPOT_NORTH_M)

    def listed(self, addressed: Sequence[int] = ()) -> Sequence[int]:
        """The agents that clients are told of: no idle road user, unless primary or addressed."""
        if not self.has_road_users:
            return self.members
        return sorted({*self.own, self.primary, *addressed, *self.road_users().tolist()})

    def shape_of(self, index: int) -> BodyShape:
        """As it is now, since a road user's size changes with whom it stands for."""
        body = self.simulation.state.bodies[index]
        return self.agents[index].built.body._replace(
            length_m=2 * float(body["half_length_m"]),
            width_m=2 * float(body["half_width_m"]),
            height_m=float(body["height_m"]),
        )

    def role_of(self, index: int) -> Role | None:
        """The claim of a participant on an agent, if there is one."""
        return next(filter(None, (one.role_of(index) for one in self.participants)), None)

    def take_over(self, index: int, reason: str = "a person took over") -> None:
        """End the automation that must not come back by itself when a person lets go."""
        for participant in self.participants:
            participant.give_way(index, reason)

    def advance(self, ticks: int, worlds: Sequence[int] | None = None) -> Run[None]:
        """Run `worlds`, or all."""
        worlds = self.all_worlds if worlds is None else worlds
        turn_ticks = max(1, _VEHICLE_TICKS_A_TURN // max(1, len(self.agents)))
        scheduled = ((self.participants, worlds),)
        return advance(
            self.simulation, ticks, worlds, scheduled, self.hooks, self.watchers, turn_ticks
        )

    def replace_agents(self, leaving: int | None = None, coming: VehicleSpec | None = None) -> None:
        """Go on without one agent, or with one more, who stands last before the pool."""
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
        must_share = any(one.needs_shared_world for one in self.participants)
        is_shared = flags.peers_visible or flags.peers_collide or must_share or not vehicles
        worlds: list[WorldSpec] = [usual._replace(vehicles=tuple(vehicles))]
        ticks = [tick]
        if not is_shared:
            pairs = zip(homes, vehicles, strict=True)
            worlds = [simulation.specs[home]._replace(vehicles=(one,)) for home, one in pairs]
            ticks = simulation.state.worlds["tick"][homes].tolist()
        simulation.replace_agents(worlds, bodies, ticks)

        self.primary = 0 if self.primary in self.pool else bodies.get(self.primary, 0)
        self.agents, self.all_worlds = simulation.agents, range(len(worlds))
        self.primary_world = 0 if is_shared else self.primary
        self._number(range(len(order)), len(self.pool))
        self.observer.renumber(bodies)
        self.participants.renumber(bodies)
        self.revision += 1

    def close(self) -> None:
        """End the episode."""
        for participant in self.participants:
            participant.close()

    @property
    def tick(self) -> int:
        """The primary agent's."""
        return int(self.simulation.state.worlds["tick"][self.primary_world])

    def find(self, agent_id: str, vehicle_id: str = "") -> int:
        if agent_id := agent_id.strip():
            if agent_id not in self.index_of:
                raise InputError(f"Unknown agent id: {quoted(agent_id)}.")
            return self.index_of[agent_id]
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

    def step(self, orders: Sequence[Order]) -> Run[StepReport]:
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

    def _run(self, rows: dict[int, Row], unknown: list[str], mode: str) -> Run[StepReport]:
        for index, row in rows.items():
            self.offer_step(index, row)
        worlds = list(rows) if len(self.all_worlds) > 1 and rows else self.all_worlds
        yield from self.advance(self.step_ticks, worlds)
        return self.report(list(rows), unknown, mode, pay_reward=True)

    def report(
        self,
        addressed: Sequence[int] = (),
        unknown: Sequence[str] = (),
        mode: str = "",
        pay_reward: bool = False,
    ) -> StepReport:
        """The scene as it stands. The first of `addressed`, or the primary, is the active agent."""
        info: dict[str, float | str] = {}
        active = addressed[0] if addressed else self.primary
        if self.agents:
            addressed = addressed or [active]
            info = self.observer.info(active)
            info["control.source"] = self.arbiters[active].choice()[0]
        listed = self.listed(addressed)
        info["agents.active_count"] = len(listed)
        info["state_hash"] = self.simulation.state_hash()
        if unknown:
            info["unknown_keys"] = list_keys(unknown)
        agents = self.observer.agents(listed, addressed, pay_reward)
        model_frame = (
            self.observer.perception.frames(addressed[:1], mode).get(active) if mode else None
        )
        place = listed.index(active) if listed else active
        return StepReport(agents, place, info, model_frame, self.episode)
