"""The parameters of a scenario that a form can change: for one load, or in its text."""

import contextlib
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import yaml

from uavsim.errors import InputError, quoted
from uavsim.files.document import Node, Where
from uavsim.files.text_edits import with_value
from uavsim.operator.scenarios.drafts import Draft
from uavsim.params import Params
from uavsim.sim.config import SEED_LIMIT, SceneConfig, Settings
from uavsim.sim.listing import Listing, PluginEntry
from uavsim.sim.vehicles.urdf.params import DESCRIPTION_KEY
from uavsim.sim.world.weather import WeatherParams

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario
    from uavsim.scenario.runtime.subsystem import Subsystem

SEED, WORLD, VEHICLE = "Seed", "World", "Vehicle"
_HOMES = {SEED: (), WORLD: ("world", "params"), VEHICLE: ("vehicle", "params")}
FORM = Path("the form")  # stands for the file in errors about a changed value
# These hold what a file or a list was read to, or follow from other keys.
_PARTS = ("walls", "boxes", "roads", "lines", "markers", "bays", "patches", "gates")
_DERIVED = (
    *("model.", "map.", "network.roads", "traffic.routes", "route.waypoints"),
    *("vehicle_base.for_agents", *(f"world.{part}" for part in _PARTS)),
)
_LONGEST_VALUE = 60  # routes and maps are edited as text


class Parameter(NamedTuple):
    group: str
    key: str
    value: str  # the file's, else the default if that holds, else blank
    description: str = ""
    choices: tuple[str, ...] = ()


def _sections(config: SceneConfig) -> Iterator[tuple[str, "Subsystem", Any]]:
    """Each with its group's title and its subsystem."""
    from uavsim.scenario.runtime.subsystem import subsystem_named  # it loads the simulator

    for name, section in config.sections.items():
        subsystem = subsystem_named(name)
        yield subsystem.title or name.capitalize(), subsystem, section


def _groups(config: SceneConfig) -> dict[str, Settings]:
    sections = {title: owner.settings_of(section) for title, owner, section in _sections(config)}
    return {WORLD: config.track_params, VEHICLE: config.vehicle_params, **sections}


def _declared(entries: Sequence[PluginEntry], plugin_id: str) -> dict[str, Any]:
    meant = (entry for entry in entries if plugin_id in ("", entry.id))
    return next((json.loads(entry.parameters_schema).get("properties", {}) for entry in meant), {})


@functools.cache
def _schemas(group: type[Params]) -> dict[str, Any]:
    return dict(group.model_json_schema().get("properties", {}))


def parameters_of(config: SceneConfig, listing: Listing) -> Iterator[Parameter]:
    """The seed, what the scenario sets, and what its track, vehicle and sections declare."""
    yield Parameter(SEED, "seed", str(config.seed))
    vehicle_id = next((a.vehicle_id for a in config.agents if a.vehicle_id), config.vehicle_id)
    declared = {
        WORLD: _declared(listing.tracks, config.track_id) | _schemas(WeatherParams),
        VEHICLE: _declared(listing.vehicles, vehicle_id),
    }
    for title, owner, _ in _sections(config):
        declared[title] = {
            key: schema for group in owner.params for key, schema in _schemas(group).items()
        }
    own = {key for agent in config.agents for key in (*agent.track_params, *agent.vehicle_params)}
    if DESCRIPTION_KEY in {*own, *config.vehicle_params}:  # a URDF has values of its own
        own |= declared[VEHICLE].keys()
    for group, given in _groups(config).items():
        schemas = declared.get(group, {})
        for key in dict.fromkeys((*given, *schemas)):
            schema = schemas.get(key, {})
            default = None if key in own else schema.get("default")
            usual = str(default) if isinstance(default, str | int | float) else ""
            value = given.get(key, usual.lower() if isinstance(default, bool) else usual)
            choices = ("true", "false") if isinstance(default, bool) else schema.get("enum", ())
            if len(value) <= _LONGEST_VALUE and not key.startswith(_DERIVED):
                listed = tuple(map(str, choices))
                about = schema.get("description", "").replace("`", "")
                yield Parameter(group, key, value, about, listed if value in listed else ())


def seed_of(text: str) -> int:
    with contextlib.suppress(ValueError):
        if -SEED_LIMIT <= (seed := int(text)) < SEED_LIMIT:
            return seed
    raise InputError(f"Seed: should be a whole number of 64 bits, not {quoted(text)}.")


def tuned(scenario: "Scenario", changes: Mapping[Parameter, str]) -> "Scenario":
    """A change holds for every agent, also for one that had a value of its own."""
    config, origins, changes = scenario.config, scenario.origins, dict(changes)
    for seed in [parameter for parameter in changes if parameter.group == SEED]:
        config = config._replace(seed=seed_of(changes.pop(seed)))
    groups = {group: dict(given) for group, given in _groups(config).items()}
    for parameter, value in changes.items():
        groups[parameter.group][parameter.key] = value
    keys = {parameter.key for parameter in changes}
    origins = {place: node for place, node in origins.items() if place[1] not in keys}
    origins |= {(None, one.key): Node(value, FORM, 1) for one, value in changes.items()}

    def unchanged(own: Settings) -> Settings:
        return {key: value for key, value in own.items() if key not in keys}

    config = config._replace(
        track_params=groups[WORLD],
        vehicle_params=groups[VEHICLE],
        sections={
            owner.name: owner.with_settings(section, groups[title])
            for title, owner, section in _sections(config)
        },
        agents=tuple(
            agent._replace(
                track_params=unchanged(agent.track_params),
                vehicle_params=unchanged(agent.vehicle_params),
            )
            for agent in config.agents
        ),
    )
    return replace(scenario, config=config, origins=origins, warnings=list(scenario.warnings))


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
    owners = {title: owner for title, owner, _ in _sections(scenario.config)}
    if owner := owners.get(parameter.group):
        yield shared or owner.place_in_file(parameter.key)
    else:
        yield shared or (*_HOMES[parameter.group], parameter.key)


def _holds(config: SceneConfig, parameter: Parameter, value: str) -> bool:
    if parameter.group == SEED:
        return config.seed == seed_of(value)
    own = (one for agent in config.agents for one in (agent.track_params, agent.vehicle_params))
    given = [_groups(config).get(parameter.group, {}).get(parameter.key, "")]
    given += [one.get(parameter.key, value) for one in own]
    return all(_meaning(text) == _meaning(value) for text in given)


def _meaning(text: str) -> float | str:
    """A file's checked keys come back as Python prints them."""
    try:
        return float(text)
    except ValueError:
        return text.casefold()
