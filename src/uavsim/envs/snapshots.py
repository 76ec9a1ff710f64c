"""Snapshots of environments."""

from collections.abc import Sequence

import numpy as np

from uavsim.envs.batch import Batch
from uavsim.errors import InputError
from uavsim.scenario.runtime.snapshots import load_participants, save_participants
from uavsim.scenario.runtime.subsystem import config_to_json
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

_KIND = "environment"


def _identity(batch: Batch) -> Json:
    identity = {
        "config": config_to_json(batch.config),
        "overrides": sorted(batch.options.overrides()),
        "count": len(batch.seeds),
    }
    if len(batch.learners) > 1:
        identity["learners"] = len(batch.learners) * len(batch.seeds)
    if batch.options.learners:
        identity["learner_ids"] = sorted(batch.options.learners)
    return identity


def _step_arrays(batch: Batch) -> dict[str, Array]:
    """What the batch state tells of the last step."""
    arrays: dict[str, Array] = {"progress_before_m": batch.episodes.progress_before_m}
    for number, learner in enumerate(batch.learners.values()):
        arrays[f"actions {number}"] = learner.actions.history
    return arrays


def _save_worlds(batch: Batch, generators: Sequence[np.random.Generator]) -> Json:
    return {
        "seeds": list(batch.seeds),
        "settings": [
            [list(variant.settings) for variant in variants]
            for variants in (batch.variants, batch.next_variants)
        ],
        "generators": [generator.bit_generator.state for generator in generators],
        "simulation": save_simulation(batch.simulation),
        "last_step": save_arrays(_step_arrays(batch)),
        "playing": [learner.playing.tolist() for learner in batch.learners.values()],
    }


def _load_worlds(batch: Batch, generators: Sequence[np.random.Generator], saved: Json) -> None:
    """Version 1 has no `settings`, `last_step` or `playing`."""
    count = len(batch.seeds)
    present, later = (
        [batch.variant(settings) for settings, _ in zip(copies, range(count), strict=True)]
        for copies in saved.get("settings", [[()] * count] * 2)
    )
    batch.next_variants = present
    batch.reset(range(count), map(int, saved["seeds"]))
    batch.next_variants = later
    load_simulation(batch.simulation, saved["simulation"])
    batch.episodes.progress_before_m[:] = batch.simulation.state.bodies["progress_m"]
    if "last_step" in saved:
        load_arrays(_step_arrays(batch), saved["last_step"])
        for learner, playing in zip(batch.learners.values(), saved["playing"], strict=True):
            learner.playing[:] = playing
    batch.look()
    for generator, state in zip(generators, saved["generators"], strict=True):
        generator.bit_generator.state = state


def save_batch(batch: Batch, generators: Sequence[np.random.Generator], ended: list[int]) -> bytes:
    """A batch, the generators of its later seeds, and the learners whose episodes have ended."""
    drivers = [save_participants(*scene) for scene in batch.open_scenes()]
    content = {"made_with": _identity(batch), "ended": ended, "drivers": drivers}
    return pack(_KIND, content | _save_worlds(batch, generators))


def restore_batch(
    batch: Batch, generators: Sequence[np.random.Generator], data: bytes
) -> list[int]:
    """Undo `save_batch`, and return its `ended`. A failure changes nothing."""
    with unpacked(_KIND, data) as saved:
        if saved["made_with"] != _identity(batch):
            raise InputError(
                "The snapshot is of an environment that was made with other arguments."
            )
        ended = [range(len(batch.learners) * len(batch.seeds))[number] for number in saved["ended"]]
        # The present participants are set aside, since a snapshot may be unable to hold them.
        before, old_scenes, batch.scenes = _save_worlds(batch, generators), batch.scenes, {}
        try:
            _load_worlds(batch, generators, saved)
            for scene, own in zip(batch.open_scenes(), saved["drivers"], strict=True):
                load_participants(*scene, own)
        except Exception:
            _load_worlds(batch, generators, before)
            batch.close()
            batch.scenes = old_scenes
            raise
    new_scenes, batch.scenes = batch.scenes, old_scenes
    batch.close()
    batch.scenes = new_scenes
    return ended
