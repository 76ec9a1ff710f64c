"""The parameters of a scenario that a form can change, without touching its file."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from uavsim.files.document import Node
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.listing import Listing, PluginEntry
from uavsim.sim.world.weather import WeatherParams

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario
    from uavsim.scenario.runtime.subsystem import Subsystem

WORLD, VEHICLE = "World", "Vehicle"
FORM = Path("the form")  # stands for the file in errors about a changed value
_PACKED = ("model.", "network.roads", "traffic.routes")  # these hold what a file was read to
_LONGEST_VALUE = 60  # routes and maps are edited as text


class Parameter(NamedTuple):
    group: str
    key: str
    value: str  # the file's, else the default; blank if there is neither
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


def parameters_of(config: SceneConfig, listing: Listing) -> Iterator[Parameter]:
    """What the scenario sets, and what its track and its vehicle declare."""
    vehicle_id = next((a.vehicle_id for a in config.agents if a.vehicle_id), config.vehicle_id)
    weather = WeatherParams.model_json_schema()["properties"]
    declared = {
        WORLD: _declared(listing.tracks, config.track_id) | weather,
        VEHICLE: _declared(listing.vehicles, vehicle_id),
    }
    for group, given in _groups(config).items():
        schemas = declared.get(group, {})
        for key in dict.fromkeys((*given, *schemas)):
            schema = schemas.get(key, {})
            default = schema.get("default")
            usual = str(default) if isinstance(default, str | int | float) else ""
            value = given.get(key, usual.lower() if isinstance(default, bool) else usual)
            choices = ("true", "false") if isinstance(default, bool) else schema.get("enum", ())
            if len(value) <= _LONGEST_VALUE and not key.startswith(_PACKED):
                listed = tuple(map(str, choices))
                about = schema.get("description", "").replace("`", "")
                yield Parameter(group, key, value, about, listed if value in listed else ())


def tuned(scenario: "Scenario", changes: Mapping[Parameter, str]) -> "Scenario":
    """A change holds for every agent, also for one that had a value of its own."""
    config, origins = scenario.config, dict(scenario.origins)
    groups = {group: dict(given) for group, given in _groups(config).items()}
    for parameter, value in changes.items():
        groups[parameter.group][parameter.key] = value
        origins[None, parameter.key] = Node(value, FORM, 1)
    keys = {parameter.key for parameter in changes}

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
