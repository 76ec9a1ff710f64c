"""What the three kinds of environment do alike."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from uavsim.envs.batch import Batch, Task
from uavsim.errors import InputError, quoted
from uavsim.sim.config import SEED_LIMIT
from uavsim.sim.records import TICKS_PER_S


def open_batch(
    options: dict[str, Any], count: int, render_mode: str | None, every_agent: bool = False
) -> Batch:
    """The batch for an environment's keyword arguments. Its warnings go to the caller."""
    if render_mode not in (None, "rgb_array"):
        raise InputError(f"render_mode: should be rgb_array or None, not {quoted(render_mode)}")
    batch = Batch(Task(**options), count, every_agent=every_agent)
    for warning in batch.warnings:
        warnings.warn(warning, stacklevel=3)
    return batch


def steps_per_s(batch: Batch) -> float:
    """Steps in a second of simulation time."""
    return TICKS_PER_S / batch.step_ticks


def check_reset_options(options: Mapping[str, Any] | None, *known: str) -> None:
    """Refuse options of `reset` that are not `known`."""
    for key in options or ():
        if key not in known:
            takes = f"only {', '.join(known)}" if known else "none"
            raise InputError(
                f"options: {quoted(key)} is unknown; this reset takes {takes}. "
                "Give flags and parameters as `settings` when the environment is made."
            )


def episode_seed(given: int | None, generator: np.random.Generator) -> int:
    """The next episode's seed. A given one is used as it is, as in a reset over HTTP."""
    return int(generator.integers(SEED_LIMIT) if given is None else given)
