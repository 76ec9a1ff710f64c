"""A scene as bytes, from which any process goes on exactly as this one would."""

import math
from collections.abc import Callable

from pydantic import BaseModel, ConfigDict

from uavsim.errors import InputError
from uavsim.scenario.runtime.arbiter import ACCESSORIES, IDLE_STEP, STEP, Rank
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.scene import Scene, Spawn
from uavsim.scenario.runtime.schedule import AUTOPILOT, Row
from uavsim.scenario.runtime.scheduler import Drivers
from uavsim.scenario.runtime.spawning import repeat_changes
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import SceneConfig, Settings, named
from uavsim.sim.records import Array
from uavsim.sim.snapshot import (
    Json,
    load_arrays,
    load_simulation,
    pack,
    save_arrays,
    save_simulation,
    unpacked,
)

_KIND = "scene"
_CANNOT_HOLD = "A snapshot cannot hold a fleet, an emulated chassis or behavior services."
_STEPS = {source.rank: source for source in (STEP, IDLE_STEP, ACCESSORIES)}


class _Recipe(BaseModel):
    """The part of a snapshot from which its scene is built again."""

    model_config = ConfigDict(defer_build=True)

    config: SceneConfig
    overrides: dict[str, str]
    deleted: list[str] = []
    spawned: list[Spawn] = []


def told_arrays(observer: Observer) -> dict[str, Array]:
    return {"told_progress_m": observer.told_progress_m, "told_tick": observer.told_tick}


def save_drivers(drivers: Drivers) -> Json:
    """A person's command belongs to real time, and is left out."""
    inputs = [
        [agent, source.rank, source.name, row]
        for agent, arbiter in drivers.arbiters.items()
        for source, row in arbiter.inputs().items()
        if source.rank != Rank.CMD_VEL
    ]
    slots = [[slot.answered_tick, list(slot.pending)] for slot in drivers.schedule.slots]
    return {"inputs": inputs, "slots": slots}


def load_drivers(drivers: Drivers, saved: Json, columns: int) -> None:
    def checked(row: Row) -> Row:
        if len(row) != columns or any(map(math.isinf, row)) or any(map(math.isnan, row[:3])):
            raise ValueError("a command is malformed")
        return row

    for slot, (tick, pending) in zip(drivers.schedule.slots, saved["slots"], strict=True):
        slot.asked_tick = slot.answered_tick = int(tick)
        slot.pending.extend(
            (int(due), None if row is None else checked(row)) for due, row in pending
        )
    for agent, rank, name, row in saved["inputs"]:
        source = _STEPS.get(rank) or drivers.schedule.by_name[name, agent].source
        drivers.arbiters[agent].offer(source, checked(row))
    drivers.arbiters.apply_choices()


def save_scene(scene: Scene) -> bytes:
    if scene.config.fleet or scene.chassis or scene.behavior:
        raise InputError(_CANNOT_HOLD)
    declared = any(agent.driver.profile == AUTOPILOT for agent in scene.agents)
    if declared or any(run.is_running for run in scene.drivers.autopilots.statuses.values()):
        raise InputError("A snapshot cannot hold an autopilot.")
    worlds = {(id(a.track_params), id(a.parts), id(a.weather)) for a in scene.blueprint.agents}
    if scene.spawned and scene.deleted and scene.blueprint.separate_worlds and len(worlds) > 1:
        # A newcomer joins the primary agent's world, and a deletion may have changed which it is.
        raise InputError("A snapshot cannot hold spawns and deletions among different worlds.")
    content = {
        "config": named(scene.config),
        "overrides": dict(scene.overrides),
        "deleted": scene.deleted,
        "spawned": named(tuple(scene.spawned.values())),
        "simulation": save_simulation(scene.simulation),
        "told": save_arrays(told_arrays(scene.observer)),
        "drivers": save_drivers(scene.drivers),
    }
    return pack(_KIND, content)


def load_scene(
    data: bytes, catalog: Catalog, build: Callable[[SceneConfig, Settings], Scene]
) -> Scene:
    with unpacked(_KIND, data) as saved:
        if any(saved["config"].get(part) is not None for part in ("fleet", "behavior")):
            raise InputError(_CANNOT_HOLD)
        recipe = _Recipe.model_validate(saved)
        scene = build(recipe.config, recipe.overrides)
        repeat_changes(scene, catalog, recipe.deleted, recipe.spawned)
        load_simulation(scene.simulation, saved["simulation"])
        scene.simulation.feel_acceleration()
        load_arrays(told_arrays(scene.observer), saved["told"])
        load_drivers(scene.drivers, saved["drivers"], scene.simulation.commands.shape[1])
    return scene
