"""The parameters of a scenario that a form can change."""

import contextlib
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.files.document import Node
from uavsim.params import Params
from uavsim.sim.config import SEED_LIMIT, SceneConfig, Settings
from uavsim.sim.listing import Listing, PluginEntry
from uavsim.sim.vehicles.urdf.params import DESCRIPTION_KEY
from uavsim.sim.world.weather import WeatherParams

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario
    from uavsim.scenario.runtime.subsystem import Subsystem

SEED, WORLD, VEHICLE = "Seed", "World", "Vehicle"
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


def sections_of(config: SceneConfig) -> Iterator[tuple[str, "Subsystem", Any]]:
    """Each with its group's title and its subsystem."""
    from uavsim.scenario.runtime.subsystem import subsystem_named  # it loads the simulator

    for name, section in config.sections.items():
        subsystem = subsystem_named(name)
        yield subsystem.title or name.capitalize(), subsystem, section


def groups_of(config: SceneConfig) -> dict[str, Settings]:
    sections = {title: owner.settings_of(section) for title, owner, section in sections_of(config)}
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
    for title, owner, _ in sections_of(config):
        declared[title] = {
            key: schema for group in owner.params for key, schema in _schemas(group).items()
        }
    own = {key for agent in config.agents for key in (*agent.track_params, *agent.vehicle_params)}
    if DESCRIPTION_KEY in {*own, *config.vehicle_params}:  # a URDF has values of its own
        own |= declared[VEHICLE].keys()
    for group, given in groups_of(config).items():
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
    groups = {group: dict(given) for group, given in groups_of(config).items()}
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
            for title, owner, section in sections_of(config)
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
