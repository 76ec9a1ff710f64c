"""The scenes that a batch's copies run: one scenario, under settings that may differ by copy."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from uavsim.envs.choice import with_added_agents
from uavsim.envs.limits import check_scene_size
from uavsim.envs.options import Options
from uavsim.errors import InputError
from uavsim.parking.emulated_chassis import has_mcu
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.format.loader import load_trusted_scenario
from uavsim.scenario.format.overrides import parse_overrides, refuse_idle_overrides
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.headless import USUAL_LIMIT_S
from uavsim.scenario.runtime.plan import ScenePlan, whole_ticks
from uavsim.sim.learning.description import action_types
from uavsim.sim.specs import WorldSpec

_KEPT = 256


class Variant(NamedTuple):
    """The scenario under some `KEY=VALUE` settings besides those of the environment."""

    settings: tuple[str, ...]
    plan: ScenePlan

    @property
    def last_tick(self) -> int:
        return self.plan.last_tick or whole_ticks(USUAL_LIMIT_S)


# The simulation's arrays and the environment's spaces are made for these.
_FIXED: dict[str, Callable[[ScenePlan], object]] = {
    "the length of a step": lambda plan: plan.step_ticks,
    "the number of vehicles": lambda plan: len(plan.blueprint.agents),
    "which agents share a world": lambda plan: plan.blueprint.separate_worlds,
    "a vehicle's shape": lambda plan: [agent.built.body for agent in plan.blueprint.agents],
    "a camera": lambda plan: [agent.camera for agent in plan.blueprint.agents],
    "a sensor": lambda plan: [
        [(one.fitted, one.model_dump()) for one in agent.sensors] for agent in plan.blueprint.agents
    ],
    "the scale of an action": lambda plan: [
        [kind for name, kind in action_types(agent).items() if name in agent.vehicle.action_types]
        for agent in plan.blueprint.agents
    ],
    "what drives an agent": lambda plan: [
        (agent.driver.profile, has_mcu(agent)) for agent in plan.blueprint.agents
    ],
}


def _routes(specs: list[WorldSpec]) -> list[tuple[bool, bool]]:
    """Who has waypoints and who has gates, which decides what can be observed."""
    routes = (vehicle.route for spec in specs for vehicle in spec.vehicles)
    return [(bool(route.waypoints_m), bool(route.openings)) for route in routes]


class Variants:
    """Reads the scenario once.

    Attributes:
        usual: The variant with no further settings.
        warnings: What the user should be told about the scenario.
    """

    def __init__(self, options: Options, count: int) -> None:
        self._count = count
        self._options, self._catalog = options, installed_catalog(options.plugins)
        self._overrides = parse_overrides(options.overrides(), self._catalog)
        self.scenario = scenario = load_trusted_scenario(str(options.scenario))
        scenario.check(Runtime(self._catalog, self._overrides))
        self.warnings, self._config = scenario.warnings, scenario.config
        try:
            self.usual = Variant((), self._usual_plan())
        except InputError as error:
            raise scenario.locate(error) from None
        self.under = functools.lru_cache(_KEPT)(self._under)

    def _usual_plan(self) -> ScenePlan:
        """The arrays cannot grow, so every episode has the pool of the scenario's own seed."""
        plan, options = ScenePlan(self._config, self._catalog, self._overrides), self._options
        if len(plan.blueprint.agents) == len(plan.pool):
            self._config = with_added_agents(self._config, plan.pool, options.learners or ["ego"])
            plan = ScenePlan(self._config, self._catalog, self._overrides)
            if not options.learners:
                self.warnings.append(
                    f"{options.scenario} has no agent, so a {plan.blueprint.agents[0].vehicle.id}"
                    " is added on the track's route. Pass learners=['ego'] to confirm that."
                )
        refuse_idle_overrides(plan)
        return plan

    @functools.cached_property
    def _usual_routes(self) -> list[tuple[bool, bool]]:
        return _routes(self.usual.plan.blueprint.build(self.usual.plan.config.seed))

    def _under(self, settings: tuple[str, ...]) -> Variant:
        """Settings that cannot hold in this batch are refused."""
        if not settings:
            return self.usual
        overrides = self._overrides | parse_overrides(settings, self._catalog)
        plan = ScenePlan(self._config, self._catalog, overrides)
        refuse_idle_overrides(plan)
        changes = [what for what, of in _FIXED.items() if of(plan) != of(self.usual.plan)]
        if not changes:
            check_scene_size(specs := plan.blueprint.build(plan.config.seed), self._count)
            changes = ["the kind of route"] * (_routes(specs) != self._usual_routes)
        for what in changes:
            raise InputError(
                f"settings: {', '.join(settings)} would change {what}, which is the same in "
                "every episode. Give that when the environment is made."
            )
        return Variant(settings, plan)
