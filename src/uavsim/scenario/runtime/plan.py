"""What a config means, before anything is built."""

import math

from uavsim.errors import InputError
from uavsim.scenario.runtime.subsystem import resolve, subsystem_named, subsystems, vehicle_groups
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.setup.blueprint import Blueprint

STEP_S = 0.03
FASTEST_TIME_SCALE = 1000.0


def whole_ticks(seconds: float) -> int:
    return max(1, math.floor(seconds * TICKS_PER_S + 0.5 + 1e-9))


class ScenePlan:
    """A checked config, its subsystems' pool of spare vehicles, and the length of a step."""

    def __init__(self, config: SceneConfig, catalog: Catalog, overrides: Settings) -> None:
        if not config.time_scale <= FASTEST_TIME_SCALE:
            raise InputError(f"timeScale: should be at most {FASTEST_TIME_SCALE:g}", "timeScale")
        self.config = config = resolve(config, overrides)
        self.overrides = overrides
        self.pool = [
            agent
            for name, section in config.sections.items()
            for agent in subsystem_named(name).pool(config, section, catalog, overrides)
        ]
        whole = config._replace(agents=(*config.agents, *self.pool))
        self.blueprint = Blueprint(whole, catalog, overrides, vehicle_groups(), len(self.pool))
        for subsystem in subsystems().values():
            subsystem.check(self.blueprint)
        self.time_scale = config.time_scale if config.time_scale > 0 else 1.0
        flags = self.blueprint.flags
        self.step_ticks = whole_ticks(flags.step_s or STEP_S * self.time_scale)
        self.last_tick = whole_ticks(flags.duration_s) if flags.duration_s else None
