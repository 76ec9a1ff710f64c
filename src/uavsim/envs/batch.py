"""Many copies of one scenario in one simulation: what every kind of environment runs on."""

import itertools
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from uavsim.envs.choice import can_move, free_learners, named_learners
from uavsim.envs.learner import Episodes, Learner
from uavsim.envs.limits import check_readings, check_scene_size
from uavsim.envs.options import Options, as_overrides
from uavsim.envs.variants import Variant, Variants
from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose
from uavsim.params import did_you_mean
from uavsim.parking.emulated_chassis import has_mcu
from uavsim.scenario.controller import ControllerFactory
from uavsim.scenario.runtime.context import Hosting, LocalTransport, SceneContext
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.scheduler import Scheduler, advance, finish
from uavsim.sim.records import Array
from uavsim.sim.scenery import DEPOT_NORTH_M
from uavsim.sim.simulation import Simulation

_VIEW_SIZE = (640, 360)
_DEPOT_SPACING_M = 50.0
_AT_REST = (0.0, 0.0, 0.0)


class Batch:
    """Copies of a scenario. Each owns a run of worlds and a run of bodies in one simulation.

    Attributes:
        learners: The agents that the caller drives, by id.
        variants: The settings of each copy's episode.
        next_variants: Those that each copy takes at its next reset.
        scenes: Each copy's context and participants. Empty if no participant has work.
        failures: What the participants reported after the last step, by copy, if anything.
        warnings: What the user should be told about the scenario.
    """

    def __init__(
        self,
        options: Options,
        count: int,
        *,
        every_agent: bool = False,
        most_steps: int | None = None,
    ) -> None:
        """A copy has one learner, by default its primary agent, or with `every_agent` several."""
        if not every_agent and len(options.learners or ()) > 1:
            raise InputError("learners: Gymnasium drives one agent; SimParallelEnv drives several.")
        self.options, self._variants = options, Variants(options, count)
        plan, self.warnings = self._variants.usual.plan, self._variants.warnings
        self.config, self.blueprint = plan.config, plan.blueprint
        self._size, self._pool_size = len(self.blueprint.agents), len(plan.pool)
        self._most_ticks = most_steps and most_steps * plan.step_ticks
        self.has_begun = False
        self.scenes: dict[int, tuple[SceneContext, Scheduler]] = {}
        self.failures: dict[int, tuple[str, ...]] = {}
        self._warned_of: set[str] = set()
        try:
            self._build(count, every_agent)
        except InputError as error:
            raise self._variants.scenario.locate(error) from None
        self.episodes = Episodes(self.simulation, count, plan.step_ticks)
        self.episodes.limits[:] = self._limits_of(self._variants.usual)
        self._progress_m = self.simulation.state.bodies["progress_m"]
        own = {self.blueprint.agents[index].agent_id: index for index in self._own}
        options.check_agent_ids(own)
        firsts = np.arange(count) * self._size
        self.learners = {
            name: Learner(options, self.simulation, firsts + index, self.episodes)
            for name, index in own.items()
        }
        self.first = next(iter(self.learners.values()))

    def _build(self, count: int, every_agent: bool) -> None:
        options, specs = self.options, self.blueprint.build(self.config.seed)
        self.seeds, self._world_count = [self.config.seed], len(specs)
        self.variants = [self._variants.usual] * count
        self.next_variants = list(self.variants)
        self._take(Simulation(specs, share_layouts=True))  # one copy, to check before many are made
        self._own = own = self._choose_learners(every_agent)
        self._check_controllers()
        check_scene_size(specs, count)
        check_readings(options, self.simulation, own, count)
        for agent in (self.simulation.agents[index] for index in own):
            if not can_move(agent):
                self.warnings.append(
                    f"{agent.agent_id} is a {agent.vehicle.id}; no action moves it."
                )
            if has_mcu(agent):
                self.warnings.append(
                    f"{agent.agent_id} is a learner, so its actions bypass its emulated MCU."
                )
        self.seeds *= count
        self._take(Simulation(specs * count, options.threads))
        _, scheduler = first = self._scene(0, own, options.controllers)
        self._is_scheduled = not scheduler.is_idle
        if self._is_scheduled:
            self.scenes = {n: self._scene(n, own, options.controllers) for n in range(1, count)}
            self.scenes[0] = first

    def _take(self, simulation: Simulation) -> None:
        self.simulation, self.observer = simulation, Observer(simulation, itertools.count(1))

    def _choose_learners(self, every_agent: bool) -> list[int]:
        agents = self.blueprint.agents[: self._size - self._pool_size]
        if self.options.learners:
            return named_learners(agents, self.options.learners)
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
        agents, given = self.blueprint.agents, self.options.controllers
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
            self.variants[number].plan.config._replace(seed=self.seeds[number]),
            self.simulation, self.observer, 0,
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

    def set_settings(self, settings: Mapping[str, object], numbers: Iterable[int]) -> None:
        """From their next reset on, these copies have these settings over the environment's."""
        if not isinstance(settings, Mapping):
            raise InputError(f"settings: should be a dictionary, not {quoted(settings)}")
        variant = self.variant(as_overrides(settings))
        for number in numbers:
            self.next_variants[number] = variant

    def variant(self, overrides: Iterable[str]) -> Variant:
        """The scenario under these `KEY=VALUE` settings too."""
        return self._variants.under(tuple(sorted(overrides)))

    def _limits_of(self, variant: Variant) -> tuple[int, bool]:
        last_tick = min(variant.last_tick, self._most_ticks or variant.last_tick)
        return last_tick, variant.plan.blueprint.flags.end_on_collision

    def reset(self, numbers: Iterable[int], seeds: Iterable[int]) -> None:
        """Begin a new episode in each of these copies, with new participants."""
        self.has_begun = True
        for number, seed in zip(numbers, seeds, strict=True):
            specs = (variant := self.next_variants[number]).plan.blueprint.build(seed)
            for world, spec in zip(self._worlds_of(number), specs, strict=True):
                self.simulation.reset_world(world, spec)
            if variant is not self.variants[number]:
                self.variants[number] = variant
                self.episodes.limits[number] = self._limits_of(variant)
            self.seeds[number] = seed
            self.episodes.progress_before_m[number * self._size : (number + 1) * self._size] = 0.0
            for learner in self.learners.values():
                learner.actions.history[:, number], learner.playing[number] = 0.0, True
            if self._is_scheduled:
                self.failures.pop(number, None)
                if old := self.scenes.pop(number, None):
                    _close(old[1])
                self.scenes[number] = self._scene(number, self._own, self.options.controllers)
        self.look()

    def look(self) -> None:
        """Give each learner its `state` of this moment."""
        for learner in self.learners.values():
            learner.look()

    def send_away(self, learner: Learner, number: int) -> None:
        """Take a learner out of one copy's world, to where nothing sees or meets it."""
        body, learner.playing[number] = int(learner.bodies[number]), False
        east_m = -_DEPOT_SPACING_M * (1 + learner.agent.index)  # spare cars wait to the east
        self.simulation.teleport(body, Pose(east_m, DEPOT_NORTH_M), _AT_REST, _AT_REST)
        self.simulation.halt(body)

    def advance(self, ticks: int | None = None) -> None:
        """Run every copy for one step, or for so many ticks."""
        self.has_begun, scenes = True, self.open_scenes() if self._is_scheduled else ()
        self.episodes.progress_before_m[:] = self._progress_m
        ticks = self.episodes.step_ticks if ticks is None else ticks
        if not scenes:
            self.simulation.advance(ticks)
            self.look()
            return
        scheduled = [(one, self._worlds_of(number)) for number, (_, one) in enumerate(scenes)]
        finish(advance(self.simulation, ticks, range(len(self.simulation.specs)), scheduled))
        self.look()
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
                message = f"{self.options.scenario}, seed {self.seeds[number]}: {text}"
                warnings.warn(message, RuntimeWarning, stacklevel=4)

    def close(self) -> None:
        """End every copy's episode, so that services detach and attacks end."""
        while self.scenes:
            _close(self.scenes.popitem()[1][1])

    def views(self, learners: Array) -> Array:
        """Pictures for people, from behind each learner."""
        cameras = self.simulation.cameras
        return cameras.renderer.draw(
            learners, cameras.mounts_in("chase", learners), *_VIEW_SIZE
        ).rgb


def _close(scheduler: Scheduler) -> None:
    for participant in scheduler:
        participant.close()
