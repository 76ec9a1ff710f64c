"""Snapshots of environments."""

from collections.abc import Sequence

import numpy as np

from uavsim.envs.batch import Batch
from uavsim.errors import InputError
from uavsim.scenario.runtime.snapshots import load_participants, save_participants, told_arrays
from uavsim.scenario.runtime.subsystem import config_to_json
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
        "overrides": sorted(batch.task.overrides()),
        "count": len(batch.seeds),
    }
    if len(batch.learners) > len(batch.seeds):
        identity["learners"] = len(batch.learners)
    return identity


def _content(batch: Batch, generators: Sequence[np.random.Generator], ended: list[int]) -> Json:
    return {
        "made_with": _identity(batch),
        "seeds": list(batch.seeds),
        "generators": [generator.bit_generator.state for generator in generators],
        "ended": ended,
        "simulation": save_simulation(batch.simulation),
        "told": save_arrays(told_arrays(batch.observer)),
        "drivers": [save_participants(*scene) for scene in batch.scenes.values()],
    }


def _load(batch: Batch, generators: Sequence[np.random.Generator], saved: Json) -> list[int]:
    numbers = range(len(batch.seeds))
    batch.reset(numbers, map(int, saved["seeds"]))
    load_simulation(batch.simulation, saved["simulation"])
    load_arrays(told_arrays(batch.observer), saved["told"])
    for scene, own in zip(batch.scenes.values(), saved["drivers"], strict=True):
        load_participants(*scene, own)
    for generator, state in zip(generators, saved["generators"], strict=True):
        generator.bit_generator.state = state
    return [range(len(batch.learners))[number] for number in saved["ended"]]


def save_batch(batch: Batch, generators: Sequence[np.random.Generator], ended: list[int]) -> bytes:
    return pack(_KIND, _content(batch, generators, ended))


def restore_batch(
    batch: Batch, generators: Sequence[np.random.Generator], data: bytes
) -> list[int]:
    """Returns the learners whose episodes have ended. A failure changes nothing."""
    with unpacked(_KIND, data) as saved:
        if saved["made_with"] != _identity(batch):
            raise InputError(
                "The snapshot is of an environment that was made with other arguments."
            )
        before = _content(batch, generators, [])
        try:
            return _load(batch, generators, saved)
        except Exception:
            _load(batch, generators, before)
            raise
