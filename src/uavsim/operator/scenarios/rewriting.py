"""Writing a form's changes into a scenario's text."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import yaml

from uavsim.errors import InputError
from uavsim.files.document import Node, Where
from uavsim.files.text_edits import with_value
from uavsim.operator.scenarios.drafts import Draft
from uavsim.operator.scenarios.tuning import (
    SEED,
    VEHICLE,
    WORLD,
    Parameter,
    groups_of,
    sections_of,
    seed_of,
    tuned,
)
from uavsim.sim.config import SceneConfig

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario

_HOMES = {SEED: (), WORLD: ("world", "params"), VEHICLE: ("vehicle", "params")}


def written_into(draft: Draft, changes: Mapping[Parameter, str]) -> Draft:
    """The draft with the changes in its text, so that it loads as `tuned` would make it."""
    if not changes:
        return draft
    scenario, text = draft.scenario(roots := draft.roots()), draft.text
    wanted = tuned(scenario, changes).config
    missed = list(changes)
    with contextlib.suppress(InputError, yaml.YAMLError):  # such as at an anchor
        for parameter, value in changes.items():
            written = str(wanted.seed) if parameter.group == SEED else value
            for where in _places(parameter, scenario, roots):
                text = with_value(text, where, written)
        config = draft._replace(text=text).scenario().config
        missed = [one for one, value in changes.items() if not _holds(config, one, value)]
    if missed:
        raise InputError(
            f"{missed[0].key}: cannot be written into this text, which takes it from elsewhere. "
            "Change it there, and not in the form."
        )
    return draft._replace(text=text)


def _places(parameter: Parameter, scenario: "Scenario", roots: list[Node]) -> Iterator[Where]:
    """Where the text, or a file that it includes, sets it; and each agent's own in the text."""
    shared = None
    for (agent, key), node in scenario.origins.items():
        if key == parameter.key:
            paths = (root.path_to(node) for root in (roots if agent is None else roots[-1:]))
            where = next(filter(None, paths), None)
            if agent is None:
                shared = where
            elif where:
                yield where
    owners = {title: owner for title, owner, _ in sections_of(scenario.config)}
    if owner := owners.get(parameter.group):
        yield shared or owner.place_in_file(parameter.key)
    else:
        yield shared or (*_HOMES[parameter.group], parameter.key)


def _holds(config: SceneConfig, parameter: Parameter, value: str) -> bool:
    if parameter.group == SEED:
        return config.seed == seed_of(value)
    own = (one for agent in config.agents for one in (agent.track_params, agent.vehicle_params))
    given = [groups_of(config).get(parameter.group, {}).get(parameter.key, "")]
    given += [one.get(parameter.key, value) for one in own]
    return all(_meaning(text) == _meaning(value) for text in given)


def _meaning(text: str) -> float | str:
    """A file's checked keys come back as Python prints them."""
    try:
        return float(text)
    except ValueError:
        return text.casefold()
