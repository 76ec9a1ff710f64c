"""Many copies of one scenario in one simulation: what every kind of environment runs on."""

import itertools
import math
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from uavsim.envs.learners import can_move, free_learners, named_learners, with_added_agents
from uavsim.envs.outcomes import REWARDS, judge
from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean
from uavsim.parking.emulated_chassis import has_mcu
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.controller import ControllerFactory
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.format.overrides import parse_overrides, refuse_idle_overrides
from uavsim.scenario.format.translate import joined_items
from uavsim.scenario.runtime.context import Hosting, LocalTransport, SceneContext
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.headless import USUAL_LIMIT_S
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.plan import ScenePlan, whole_ticks
from uavsim.scenario.runtime.scheduler import Scheduler, advance, finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import SceneConfig
from uavsim.sim.descriptors import TrackDescriptor, VehicleDescriptor
from uavsim.sim.records import Array
from uavsim.sim.setup.blueprint import MOST_RECORDS
from uavsim.sim.simulation import Simulation

MOST_BODIES = 2**18
MOST_READINGS = 2**28  # pixels and lidar beams of one step
MOST_WAYPOINTS = 2**24  # every vehicle takes the room of the longest route
_VIEW_SIZE = (640, 360)


@dataclass(frozen=True, kw_only=True)
class Task:
    """The keyword arguments of every environment. The guide to learning describes each."""

    scenario: str | PathLike[str] = "learn-corridor"
    settings: Mapping[str, object] = field(default_factory=dict)
    learners: Sequence[str] | None = None
    image_size: int | tuple[int, int] | None = None
    randomisation: str | None = None
    observations: Sequence[str] | None = None
    actions: str = "discrete"
    reward: str = "progress"
    collision_penalty: float = 0.0
    plugins: Sequence[VehicleDescriptor | TrackDescriptor] = ()
    controllers: Mapping[str, ControllerFactory] = field(default_factory=dict)
    threads: int = 1

    def __post_init__(self) -> None:
        if self.reward not in REWARDS:
            raise InputError(
                f"reward: should be one of {', '.join(REWARDS)}, not {quoted(self.reward)}"
            )
        if not 0 <= self.collision_penalty < math.inf:
            raise InputError("collision_penalty: is taken off, so should be a finite number from 0")
        check_count("threads", self.threads)
        if self.image_size is not None and np.shape(self.image_size) not in ((), (2,)):
            raise InputError("image_size: should be a side, or (height, width)")
        if (names := self.learners) is not None and not (
            isinstance(names, list | tuple)
            and all(isinstance(name, str) for name in names)
            and 0 < len(set(names)) == len(names)
        ):
            raise InputError(f"learners: should list agent ids, each once, not {quoted(names)}")

    def overrides(self) -> list[str]:
        """What replaces the scenario's own settings, as `KEY=VALUE`."""
        settings: dict[str, object] = {}
        if self.randomisation is not None:
            settings["randomisation.level"] = self.randomisation
        if self.image_size is not None:
            settings["camera.height"], settings["camera.width"] = np.broadcast_to(
                self.image_size, 2
            )
        return [f"{key}={_as_text(value)}" for key, value in {**settings, **self.settings}.items()]


def check_count(name: str, value: object, otherwise: str = "") -> None:
    """Refuse an argument that is not a whole number from 1."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise InputError(f"{name}: should be a whole number from 1{otherwise}, not {quoted(value)}")


def _as_text(value: object) -> str:
    """Lists are written as in a scenario's parameters. None is the default."""
    if isinstance(value, list | tuple | np.ndarray):
        return joined_items([_as_text(item) for item in value])
    return "" if value is None else str(value)


class Outcome(NamedTuple):
    """The result of a step, with one entry for each learner in each array."""

    rewards: Array
    terminated: Array
    truncated: Array
    success: Array
    collisions: Array


class Batch:
    """Copies of a scenario. Each owns a run of worlds and a run of bodies in one simulation.

    Attributes:
        learners: The bodies that the caller drives, through `simulation.commands`.
        scenes: Each copy's context and participants. Empty if no participant has work.
        failures: What the participants reported after the last step, by copy, if anything.
        warnings: What the user should be told about the scenario.
    """

    def __init__(self, task: Task, count: int, *, every_agent: bool = False) -> None:
        """A copy has one learner, by default its primary agent, or with `every_agent` several."""
        if not every_agent and len(task.learners or ()) > 1:
            raise InputError("learners: Gymnasium drives one agent; SimParallelEnv drives several.")
        catalog = installed_catalog(task.plugins)
        self.task, self.overrides = task, parse_overrides(task.overrides(), catalog)
        scenario = load_scenario(str(task.scenario))
        scenario.check(Runtime(catalog, self.overrides))
        self.warnings, self.has_begun = scenario.warnings, False
        self.scenes: dict[int, tuple[SceneContext, Scheduler]] = {}
        self.failures: dict[int, tuple[str, ...]] = {}
        self._warned_of: set[str] = set()
        try:
            self._plan(scenario.config, catalog)
            self._build(count, every_agent)
        except InputError as error:
            raise scenario.locate(error) from None

    def _plan(self, config: SceneConfig, catalog: Catalog) -> None:
        """The arrays cannot grow, so every episode has the pool of the scenario's own seed."""
        plan = ScenePlan(config, catalog, self.overrides)
        self.config, self.blueprint, pool = plan.config, plan.blueprint, plan.pool
        self._size, self._pool_size = len(self.blueprint.agents), len(pool)
        self.step_ticks = plan.step_ticks
        self.last_tick = plan.last_tick or whole_ticks(USUAL_LIMIT_S)
        if self._size == len(pool):
            self._plan(with_added_agents(config, pool, self.task.learners or ["ego"]), catalog)
            if not self.task.learners:
                self.warnings.append(
                    f"{self.task.scenario} has no agent, so a {self.blueprint.agents[0].vehicle.id}"
                    " is added on the track's route. Pass learners=['ego'] to confirm that."
                )
        else:
            refuse_idle_overrides(plan)

    def _build(self, count: int, every_agent: bool) -> None:
        task, specs = self.task, self.blueprint.build(self.config.seed)
        self.seeds, self._world_count = [self.config.seed], len(specs)
        self._take(Simulation(specs, share_layouts=True))  # one copy, to check before many are made
        self._own = own = self._choose_learners(every_agent)
        self._check_controllers()
        _check_size(task, self.simulation, own, count)
        for agent, _, route in (self.simulation.vehicles[index] for index in own):
            if task.reward == "hover" and not route.waypoints_m:
                raise InputError("reward: hover needs a waypoint to hover at")
            if not can_move(agent):
                self.warnings.append(
                    f"{agent.agent_id} is a {agent.vehicle.id}; no action moves it."
                )
            if has_mcu(agent):
                self.warnings.append(
                    f"{agent.agent_id} is a learner, so its actions bypass its emulated MCU."
                )
        self.seeds *= count
        self.learners = (np.arange(count)[:, None] * self._size + own).ravel()
        self._take(Simulation(specs * count, task.threads))
        _, scheduler = first = self._scene(0, own, task.controllers)
        self._is_scheduled = not scheduler.is_idle
        if self._is_scheduled:
            self.scenes = {n: self._scene(n, own, task.controllers) for n in range(1, count)}
            self.scenes[0] = first

    def _take(self, simulation: Simulation) -> None:
        self.simulation, self.observer = simulation, Observer(simulation, itertools.count(1))

    def _choose_learners(self, every_agent: bool) -> list[int]:
        agents = self.blueprint.agents[: self._size - self._pool_size]
        if self.task.learners:
            return named_learners(agents, self.task.learners)
        if not every_agent:
            return [self.blueprint.primary]
        if "fleet" in self.config.sections:  # what cannot move there is its load
            agents = list(filter(can_move, agents))
        # Nothing is asked of this scene, so it needs no real controllers.
        unused: dict[str, Any] = {one.name: object for one in self.config.controllers}
        scene, scheduler = self._scene(0, (), unused)
        _close(scheduler)
        return free_learners(agents, scene.schedule.driven_agents)

    def _check_controllers(self) -> None:
        agents, given = self.blueprint.agents, self.task.controllers
        declared = [controller.name for controller in self.config.controllers]
        for name in sorted(given.keys() - declared):
            hint = did_you_mean(name, declared)
            raise InputError(f"controllers: the scenario has no {quoted(name)}.{hint}")
        others = {agent.agent_id for agent in agents if agent.index not in self._own}
        for one in self.config.controllers:
            agent_id = one.agent_id or agents[self.blueprint.primary].agent_id
            if agent_id in others and one.name not in given:
                raise InputError(f"controllers: give a class for {one.name!r}, to drive {agent_id}")

    def _scene(
        self, number: int, learners: Collection[int], controllers: Mapping[str, ControllerFactory]
    ) -> tuple[SceneContext, Scheduler]:
        members = range(number * self._size, (number + 1) * self._size)
        scene = SceneContext(
            self.config._replace(seed=self.seeds[number]), self.simulation, self.observer, 0,
            Hosting(LocalTransport(), controllers), members, self._pool_size,
            members[self.blueprint.primary], {members[index] for index in learners},
        )  # fmt: skip
        scheduler = Scheduler(scene)
        self.observer.perception.check_size([s.agent for s in scene.schedule.slots if s.camera])
        return scene, scheduler

    def _worlds_of(self, number: int) -> range:
        return range(number * self._world_count, (number + 1) * self._world_count)

    def open_scenes(self) -> list[tuple[SceneContext, Scheduler]]:
        """`scenes` in the order of the copies. After `close` they need a reset."""
        if self._is_scheduled and len(self.scenes) < len(self.seeds):
            raise InputError("The environment is closed. Reset it first.")
        return [self.scenes[number] for number in range(len(self.scenes))]

    def reset(self, numbers: Iterable[int], seeds: Iterable[int]) -> None:
        """Begin a new episode in each of these copies, with new participants."""
        self.has_begun = True
        for number, seed in zip(numbers, seeds, strict=True):
            for world, spec in zip(
                self._worlds_of(number), self.blueprint.build(seed), strict=True
            ):
                self.simulation.reset_world(world, spec)
            self.seeds[number] = seed
            self.observer.told_progress_m[number * self._size : (number + 1) * self._size] = 0.0
            if self._is_scheduled:
                self.failures.pop(number, None)
                if old := self.scenes.pop(number, None):
                    _close(old[1])
                self.scenes[number] = self._scene(number, self._own, self.task.controllers)

    def advance(self) -> None:
        """Run every copy for one step."""
        self.has_begun, worlds = True, range(len(self.simulation.specs))
        scenes = enumerate(self.open_scenes()) if self._is_scheduled else ()
        scheduled = [(scheduler, self._worlds_of(number)) for number, (_, scheduler) in scenes]
        finish(advance(self.simulation, self.step_ticks, worlds, scheduled))
        for number, (scheduler, _) in enumerate(scheduled):
            if found := [(one.name, text) for one in scheduler for text in one.failures()]:
                self._note_failures(number, found)
            else:
                self.failures.pop(number, None)

    def _note_failures(self, number: int, found: Sequence[tuple[str, str]]) -> None:
        """One warning for each participant, since training repeats a failure in every episode."""
        self.failures[number] = tuple(text for _, text in found)
        for name, text in found:
            if name not in self._warned_of:
                self._warned_of.add(name)
                message = f"{self.task.scenario}, seed {self.seeds[number]}: {text}"
                warnings.warn(message, RuntimeWarning, stacklevel=4)

    def close(self) -> None:
        """End every copy's episode, so that services detach and attacks end."""
        while self.scenes:
            _close(self.scenes.popitem()[1][1])

    def outcome(self) -> Outcome:
        """Judge the step just made, for every learner. Progress is paid once."""
        state, count = self.simulation.state, len(self.learners)
        rewards, flags = np.empty(count), np.empty((3, count), np.bool_)
        collisions = np.empty(count, np.int64)
        judge(
            self.learners, state.world_of, state.worlds, state.bodies, state.routes_m,
            self.task.reward == "hover", self.blueprint.flags.end_on_collision,
            float(self.task.collision_penalty), self.step_ticks, self.last_tick,
            self.observer.told_progress_m, rewards, flags, collisions,
        )  # fmt: skip
        return Outcome(rewards, flags[0], flags[1], flags[2], collisions)

    def views(self, learners: Array) -> Array:
        """Pictures for people, from behind each learner."""
        cameras = self.simulation.cameras
        return cameras.renderer.draw(
            learners, cameras.mounts_in("chase", learners), *_VIEW_SIZE
        ).rgb


def _close(scheduler: Scheduler) -> None:
    for participant in scheduler:
        participant.close()


def _check_size(task: Task, simulation: Simulation, learners: list[int], count: int) -> None:
    """`simulation` holds one copy."""
    bodies = count * len(simulation.agents)
    if not 0 < bodies <= MOST_BODIES:
        raise InputError(f"a batch holds 1 to {MOST_BODIES} vehicles, not {bodies}")
    records = max(len(spec.layout.boxes) + len(spec.layout.faces) for spec in simulation.specs)
    waypoints = max(len(vehicle.route.waypoints_m) for vehicle in simulation.vehicles)
    readings = 0
    for index in learners:
        agent, has = simulation.agents[index], simulation.sensors.has
        pixels = agent.camera.width * agent.camera.height if agent.camera else 0
        sizes = {
            "image": pixels,
            "depth": pixels * has("depth", index),
            "segmentation": pixels * has("segmentation", index),
            "lidar": agent.sensors.lidar.beams * has("lidar", index),
        }
        readings += sum(sizes.get(name, 0) for name in task.observations or sizes)
    for needed, most, what in (
        (count * len(simulation.specs) * records, MOST_RECORDS, "boxes and faces"),
        (bodies * waypoints, MOST_WAYPOINTS, "waypoints"),
        (count * readings, MOST_READINGS, "pixels and lidar beams a step"),
    ):
        if needed > most:
            raise InputError(f"{count} copies of this scene are over the limit of {most} {what}")
