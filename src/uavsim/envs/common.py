"""What the kinds of environment do alike."""

import dataclasses
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.utils import seeding

from uavsim.envs.batch import Batch
from uavsim.envs.learner import Learner
from uavsim.envs.options import Options, check_count
from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.sim.config import SEED_LIMIT
from uavsim.sim.learning.description import Description
from uavsim.sim.records import TICKS_PER_S

_NO_STEP_LIMIT = -1  # as in `gymnasium.make`


def open_batch(
    options: dict[str, Any],
    count: int,
    render_mode: str | None,
    most_steps: int | None = None,
    every_agent: bool = False,
) -> Batch:
    """The batch for an environment's keyword arguments. Its warnings go to the caller."""
    check_count("num_envs", count)
    if render_mode not in (None, "rgb_array"):
        raise InputError(f"render_mode: should be rgb_array or None, not {quoted(render_mode)}")
    if most_steps == _NO_STEP_LIMIT:
        most_steps = None
    if most_steps is not None:
        check_count("max_episode_steps", most_steps, f", or {_NO_STEP_LIMIT} for none")
    known = [field.name for field in dataclasses.fields(Options)]
    for name in sorted(options.keys() - set(known)):
        raise TypeError(f"No argument is called {quoted(name)}.{did_you_mean(name, known)}")
    batch = Batch(Options(**options), count, every_agent=every_agent, most_steps=most_steps)
    for warning in batch.warnings:
        warnings.warn(warning, stacklevel=3)
    return batch


def steps_per_s(batch: Batch) -> float:
    """Steps in a second of simulation time."""
    return TICKS_PER_S / batch.episodes.step_ticks


def take_reset_options(
    batch: Batch, options: Mapping[str, Any] | None, numbers: Iterable[int], *others: str
) -> None:
    """Give these copies the `settings` of a reset's options. Unknown options are refused."""
    for key in options or ():
        if key not in (known := ("settings", *others)):
            raise InputError(
                f"options: {quoted(key)} is unknown; this reset takes only {', '.join(known)}. "
                "Flags and parameters go in a dictionary under `settings`."
            )
    if options and "settings" in options:
        batch.set_settings(options["settings"], numbers)


def chosen_copies(batch: Batch, indices: Any) -> list[int]:
    """Copies by a number, a list of numbers or a mask. None is all."""
    every = np.arange(len(batch.seeds))
    try:
        chosen: list[int] = np.ravel(every if indices is None else every[indices]).tolist()
    except (IndexError, TypeError):
        raise InputError(
            f"indices: should choose among {len(every)} environments, not {quoted(indices)}"
        ) from None
    return chosen


def reset_copies(
    batch: Batch,
    generators: list[np.random.Generator],
    seed: int | Sequence[int | None] | None,
    options: Mapping[str, Any] | None,
) -> list[int]:
    """The reset of a batched environment. Returns the copies that have begun afresh."""
    count = len(generators)
    mask = np.asarray((options or {}).get("reset_mask", [True] * count))
    if mask.dtype != np.bool_ or mask.shape != (count,):
        raise InputError(f"reset_mask: should be {count} booleans")
    if seed is None or isinstance(seed, int | np.integer):
        seed = [None if seed is None else int(seed) + number for number in range(count)]
    if len(seed) != count:
        raise InputError(f"seed: should be one number, or {count} of them")
    numbers: list[int] = np.flatnonzero(mask).tolist()
    take_reset_options(batch, options, numbers, "reset_mask")
    for number in numbers:
        if (own := seed[number]) is not None:
            generators[number] = seeding.np_random(int(own))[0]
    batch.reset(numbers, [episode_seed(seed[number], generators[number]) for number in numbers])
    return numbers


def episode_seed(given: int | None, generator: np.random.Generator) -> int:
    """The next episode's seed. A given one is used as it is, as in a reset over HTTP."""
    return int(generator.integers(SEED_LIMIT) if given is None else given)


def model_metadata(batch: Batch, learner: Learner) -> dict[str, Any]:
    """What the autopilot needs to know of a policy that was trained as this learner."""
    scenario = batch.options.scenario
    description = Description(
        step_s=batch.episodes.step_ticks / TICKS_PER_S,
        observations=learner.observations.types,
        actions=learner.actions.type,
        task=learner.task_name,
        scenario=scenario if isinstance(scenario, str) and scenario in shipped_scenarios() else "",
        ends_with_route=learner.task.ends_with_route,
    )
    return {
        "trainedWith": description.model_dump(mode="json", by_alias=True),
        "compatibility": {"vehicleIds": [learner.agent.vehicle.id]},
    }
