"""A scene as bytes, from which any process goes on exactly as this one would."""

import math
from collections.abc import Callable

from pydantic import BaseModel, ConfigDict

from uavsim.errors import InputError, UavsimError
from uavsim.files.named_tuples import named
from uavsim.scenario.runtime.arbiter import ACCESSORIES, IDLE_STEP, STEP, Rank
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.participant import Participant
from uavsim.scenario.runtime.scene import Label, Scene, Solid, Spawn
from uavsim.scenario.runtime.schedule import NO_AGENT, Row
from uavsim.scenario.runtime.scheduler import Scheduler
from uavsim.scenario.runtime.solids import repeat_solids
from uavsim.scenario.runtime.spawning import repeat_changes
from uavsim.scenario.runtime.subsystem import config_from_json, config_to_json
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.records import FIRST_CHANNEL, FORWARD_MPS, Array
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
_STEPS = {source.rank: source for source in (STEP, IDLE_STEP, ACCESSORIES)}


class _Recipe(BaseModel):
    """The part of a snapshot from which its scene is built again."""

    model_config = ConfigDict(defer_build=True)

    overrides: dict[str, str]
    deleted: list[str] = []
    spawned: list[Spawn] = []
    solids: list[Solid] = []
    labels: dict[str, Label] = {}


def told_arrays(observer: Observer) -> dict[str, Array]:
    return {"told_progress_m": observer.told_progress_m, "told_tick": observer.told_tick}


def _state_of(participant: Participant) -> Json | None:
    """Of its responder. In another process, one that remembers nothing has an empty state."""
    if participant.responder:
        return participant.responder.save()
    slots = (one for one in participant.scene.schedule.slots if one.source.name == participant.name)
    if participant.remote_state is None and any(slot.answered_tick >= 0 for slot in slots):
        raise UavsimError(f"The state of {participant.name} is in another process.")
    return participant.remote_state or None


def save_participants(scene: SceneContext, participants: Scheduler) -> Json:
    """With their slots and commands. A person's command belongs to real time, and is left out."""
    inputs = [
        [agent, source.rank, source.name, row]
        for agent, arbiter in scene.arbiters.items()
        for source, row in arbiter.inputs().items()
        if source.rank != Rank.MANUAL
    ]
    slots = [[slot.answered_tick, list(slot.pending)] for slot in scene.schedule.slots]
    states = {one.name: {"own": one.save(), "responder": _state_of(one)} for one in participants}
    return {"inputs": inputs, "slots": slots, "participants": states}


def load_participants(scene: SceneContext, participants: Scheduler, saved: Json) -> None:
    """Into a scene that was just built, and whose simulation is loaded."""

    def checked(row: Row) -> Row:
        columns = scene.simulation.commands.shape[1]
        if (
            not FIRST_CHANNEL <= len(row) <= columns
            or any(map(math.isinf, row))
            or any(map(math.isnan, row[:FORWARD_MPS]))
        ):
            raise ValueError("a command is malformed")
        return row + [math.nan] * (columns - len(row))  # a vehicle may have gained channels

    for name, state in saved.get("participants", {}).items():  # version 1 has none
        participant = participants.by_name[name]
        if (remembered := state["responder"]) is None:
            pass
        elif participant.responder:
            participant.responder.load(remembered)
        else:
            participant.check_remote_state(remembered)
            participant.remote_state = {**remembered}
        participant.load(state["own"])
    for slot, (tick, pending) in zip(scene.schedule.slots, saved["slots"], strict=True):
        slot.asked_tick = slot.answered_tick = int(tick)
        slot.pending.extend(
            (int(due), None if row is None else checked(row)) for due, row in pending
        )
    slots = scene.schedule.by_name
    for agent, rank, name, row in saved["inputs"]:
        source = _STEPS.get(rank) or (slots.get((name, agent)) or slots[name, NO_AGENT]).source
        scene.arbiters[agent].offer(source, checked(row))
    scene.arbiters.apply_choices()


def save_scene(scene: Scene) -> bytes:
    worlds = {(id(a.track_params), id(a.parts), id(a.weather)) for a in scene.blueprint.agents}
    if scene.spawned and scene.deleted and scene.blueprint.separate_worlds and len(worlds) > 1:
        # A newcomer joins the primary agent's world, and a deletion may have changed which it is.
        raise InputError("A snapshot cannot hold spawns and deletions among different worlds.")
    content = {
        "config": config_to_json(scene.config),
        "overrides": dict(scene.overrides),
        "deleted": scene.deleted,
        "spawned": named(tuple(scene.spawned.values())),
        "labels": named(scene.labels),
        "simulation": save_simulation(scene.simulation),
        "told": save_arrays(told_arrays(scene.observer)),
        "drivers": save_participants(scene, scene.participants),
    }
    if scene.solids:
        content["solids"] = named(tuple(solid for solid, _ in scene.solids.values()))
    return pack(_KIND, content)


def load_scene(
    data: bytes, catalog: Catalog, build: Callable[[SceneConfig, Settings], Scene]
) -> Scene:
    with unpacked(_KIND, data) as saved:
        recipe = _Recipe.model_validate(saved)
        scene = build(config_from_json(saved["config"]), recipe.overrides)
        scene.labels = recipe.labels
        try:
            repeat_changes(scene, catalog, recipe.deleted, recipe.spawned)
            load_simulation(scene.simulation, saved["simulation"])
            repeat_solids(scene, recipe.solids)
            scene.simulation.feel_acceleration()
            load_arrays(told_arrays(scene.observer), saved["told"])
            load_participants(scene, scene.participants, saved["drivers"])
        except Exception:
            scene.close()  # its services may be attached
            raise
    return scene
