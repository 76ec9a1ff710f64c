"""Many copies of one scenario in one simulation: what every kind of environment runs on."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import NamedTuple

import numpy as np

from uavsim.envs.outcomes import REWARDS, judge
from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.controller import ControllerFactory
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.format.overrides import parse_overrides, refuse_idle_overrides
from uavsim.scenario.format.translate import joined_items
from uavsim.scenario.runtime.context import Hosting, LocalTransport, RemoteTransport, SceneContext
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.headless import USUAL_LIMIT_S
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.scene import Scene, whole_ticks
from uavsim.scenario.runtime.scheduler import Scheduler, advance, finish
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
    """The keyword arguments of every environment."""

    scenario: str | PathLike[str] = "learn-corridor"
    settings: Mapping[str, object] = field(default_factory=dict)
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

    def overrides(self) -> list[str]:
        settings: dict[str, object] = {}
        if self.randomisation is not None:
            settings["randomisation.level"] = self.randomisation
        if self.image_size is not None:
            settings["camera.height"], settings["camera.width"] = np.broadcast_to(
                self.image_size, 2
            )
        return [f"{key}={_as_text(value)}" for key, value in {**settings, **self.settings}.items()]


def check_count(name: str, value: object, otherwise: str = "") -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise InputError(f"{name}: should be a whole number from 1{otherwise}, not {quoted(value)}")


def _as_text(value: object) -> str:
    """Lists are written as in a scenario's parameters. None is the default."""
    if isinstance(value, list | tuple | np.ndarray):
        return joined_items([_as_text(item) for item in value])
    return "" if value is None else str(value)


class Outcome(NamedTuple):
    rewards: Array
    terminated: Array
    truncated: Array
    success: Array
    collisions: Array


class Batch:
    """Scene `n` owns a run of worlds and a run of bodies. Its learners are driven from outside."""

    def __init__(self, task: Task, count: int, *, every_agent: bool = False) -> None:
        """The learner is the primary agent or, with `every_agent`, each that has no controller."""
        self.task = task
        catalog = installed_catalog(task.plugins)
        scenario = load_scenario(str(task.scenario))
        runtime = Runtime(
            catalog,
            parse_overrides(task.overrides(), catalog),
            task.controllers,
            transport=RemoteTransport(),
        )
        scenario.start(runtime)
        self.warnings = scenario.warnings
        scene = runtime.require_scene()
        if scene.config.sections or scene.real_time_reason:
            raise InputError(
                f"{scenario.file}: an environment has no fleet, emulated chassis or services"
            )
        refuse_idle_overrides(scene)
        declared = [controller.name for controller in scene.config.controllers]
        for name in sorted(task.controllers.keys() - declared):
            raise InputError(
                f"controllers: the scenario has no {quoted(name)}.{did_you_mean(name, declared)}"
            )
        self.config, self.blueprint = scene.config, scene.blueprint
        self.step_ticks, self.last_tick = (
            scene.step_ticks,
            scene.last_tick or whole_ticks(USUAL_LIMIT_S),
        )
        self._size, self._world_count = len(scene.agents), len(scene.all_worlds)

        driven = scene.schedule.driven_agents
        own = [
            a.index
            for a in scene.agents
            if (a.index not in driven if every_agent else a.index == scene.primary)
        ]
        if not own:
            raise InputError(f"{scenario.file}: has no agent left to learn")
        _check_size(task, scene, own, count)
        if task.reward == "hover" and not all(
            scene.simulation.vehicles[i].route.waypoints_m for i in own
        ):
            raise InputError("reward: hover needs a waypoint to hover at")
        self._own, self._scripted = own, bool(driven - set(own))
        self.learners = (np.arange(count)[:, None] * self._size + own).ravel()

        self.has_begun = False
        self.seeds = [self.config.seed] * count
        self.simulation = Simulation(scene.simulation.specs * count, task.threads)
        self.observer = Observer(self.simulation, itertools.count(1))
        self.scenes = {number: self._scene(number) for number in range(count) if self._scripted}

    def worlds_of(self, number: int) -> range:
        return range(number * self._world_count, (number + 1) * self._world_count)

    def _scene(self, number: int) -> tuple[SceneContext, Scheduler]:
        members = range(number * self._size, (number + 1) * self._size)
        scene = SceneContext(
            self.config, self.simulation, self.observer, 0,
            Hosting(LocalTransport(), self.task.controllers), members, 0,
            members[self.blueprint.primary], {members[index] for index in self._own},
        )  # fmt: skip
        return scene, Scheduler(scene)

    def reset(self, numbers: Iterable[int], seeds: Iterable[int]) -> None:
        self.has_begun = True
        for number, seed in zip(numbers, seeds, strict=True):
            self.seeds[number] = seed
            for world, spec in zip(self.worlds_of(number), self.blueprint.build(seed), strict=True):
                self.simulation.reset_world(world, spec)
            self.observer.told_progress_m[number * self._size : (number + 1) * self._size] = 0.0
            if self._scripted:
                self.scenes[number] = self._scene(number)

    def advance(self) -> None:
        self.has_begun, worlds = True, range(len(self.simulation.specs))
        scheduled = [(own, self.worlds_of(number)) for number, (_, own) in self.scenes.items()]
        finish(advance(self.simulation, self.step_ticks, worlds, scheduled))

    def outcome(self) -> Outcome:
        """Of the step just made, for every learner. Progress is paid once."""
        state, count = self.simulation.state, len(self.learners)
        rewards, flags, collisions = (
            np.empty(count),
            np.empty((3, count), np.bool_),
            np.empty(count, np.int64),
        )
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


def _check_size(task: Task, scene: Scene, learners: list[int], count: int) -> None:
    simulation, bodies = scene.simulation, count * len(scene.agents)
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
