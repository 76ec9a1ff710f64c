"""What the three kinds of environment do alike."""

import warnings
from typing import Any

import numpy as np

from uavsim.envs.batch import Batch, Task
from uavsim.errors import InputError, quoted
from uavsim.sim.config import SEED_LIMIT
from uavsim.sim.records import TICKS_PER_S


def open_batch(
    options: dict[str, Any], count: int, render_mode: str | None, every_agent: bool = False
) -> Batch:
    if render_mode not in (None, "rgb_array"):
        raise InputError(f"render_mode: should be rgb_array or None, not {quoted(render_mode)}")
    batch = Batch(Task(**options), count, every_agent=every_agent)
    for warning in batch.warnings:
        warnings.warn(warning, stacklevel=3)
    return batch


def steps_per_s(batch: Batch) -> float:
    return TICKS_PER_S / batch.step_ticks


def episode_seed(given: int | None, generator: np.random.Generator) -> int:
    """A given seed is the episode's own, so it names the same scene as over HTTP."""
    return int(generator.integers(SEED_LIMIT) if given is None else given)
