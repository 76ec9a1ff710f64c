"""A subsystem: an optional part of a scene, with its own section, settings and participant."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel, TypeAdapter, create_model

from uavsim.errors import InputError
from uavsim.files.document import Node
from uavsim.files.named_tuples import named
from uavsim.params import Params, did_you_mean
from uavsim.scenario.controller import load_class
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.participant import Participant, Responder
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import AgentConfig, SceneConfig, Settings
from uavsim.sim.setup.blueprint import Blueprint, every_group
from uavsim.sim.snapshot import Json
from uavsim.subsystems import OWN_SUBSYSTEMS_VARIABLE, SUBSYSTEMS

# Where each setting was written, by agent index (None for the whole scene) and key.
Origins = dict[tuple[int | None, str], Node]


class ScenarioReader(Protocol):
    """One scenario file, as a subsystem reads its part of it."""

    root: Node
    origins: Origins

    @property
    def warnings(self) -> list[str]:
        """The scenario's, to which it may add."""

    def settings(self, agent_index: int | None, *where: str, prefix: str = "") -> dict[str, str]:
        """The mapping at `where` as dotted keys and texts. Their lines go into `origins`."""


class Subsystem:
    """Subclass it, and register the class in `uavsim.subsystems` or in `UAVSIM_SUBSYSTEMS`.

    By default its section is the mapping `NAME:` of a scenario file. That holds the settings
    `NAME.*`, which `params` declares. A section with more structure overrides `section_type`,
    `file_keys`, `read`, `settings_of` and `with_settings`.
    """

    name: ClassVar[str]
    title: ClassVar[str] = ""  # of its settings in the console; by default its name
    params: ClassVar[tuple[type[Params], ...]] = ()
    vehicle_params: ClassVar[tuple[type[Params], ...]] = ()  # read from an agent's parameters
    section_type: ClassVar[Any] = dict[str, str]  # of `SceneConfig.sections[name]`

    def join(self, scene: SceneContext, section: Any) -> Participant | None:
        """Its participant in a new scene, if any. `section` is None if the scenario has none."""
        raise NotImplementedError

    def make_responder(self, section: Any) -> Responder:
        """What answers a `ControlParticipant`, in this process or in the node `controller`."""
        raise InputError(f"The subsystem {self.name} does not run in the node controller.")

    def file_keys(self) -> type[BaseModel]:
        """The model of its keys at the top level of a scenario file."""
        fields: dict[str, Any] = {self.name: (dict[str, Any] | None, None)} if self.params else {}
        return create_model("Keys", **fields)

    def rewrite(
        self, roots: Sequence[Node], folders: Sequence[Path], warnings: list[str]
    ) -> Sequence[Node]:
        """A scenario's files, with another tool's keys turned into ours before any is checked.

        `folders` are its `resourcePaths`.
        """
        return roots

    def read(self, file: Any, reader: ScenarioReader, base: Any) -> Any:
        """Its section after `file`, given the section `base` of the files that it includes."""
        if getattr(file, self.name, None) is None:
            return base
        return {**(base or {}), **reader.settings(None, self.name, prefix=f"{self.name}.")}

    def adjust_editor_schema(self, top_level: Json, definitions: Json) -> None:
        """Refine the JSON Schema of scenario files. `definitions[name]` describes its settings."""
        if self.params:
            top_level[self.name] = {"$ref": f"#/definitions/{self.name}.{self.name}"}

    def settings_of(self, section: Any) -> Settings:
        """The settings that a section holds."""
        return dict(section)

    def place_in_file(self, key: str) -> tuple[str, ...]:
        """The keys of a scenario file that lead to one of its settings."""
        return tuple(key.split(".", 1))

    def with_settings(self, section: Any, settings: Settings) -> Any:
        """`section` with `settings` in place of those that it holds."""
        return settings

    def has_setting(self, key: str) -> bool:
        """Whether `key` is one of its settings."""
        return any(key in group.known_keys() for group in self.params)

    def check_settings(self, settings: Settings) -> None:
        """Raise `InputError` for an unknown key or a bad value."""
        for key in settings:
            if not self.has_setting(key):
                known = (known for group in self.params for known in group.known_keys())
                raise InputError(f"{key}: no such setting.{did_you_mean(key, known)}", key)
        for group in self.params:
            group.parse(settings)

    def resolve(self, config: SceneConfig, section: Any) -> SceneConfig:
        """`config` with what its section implies, such as spawns. Twice changes no more."""
        return config

    def check(self, blueprint: Blueprint) -> None:
        """Refuse a scene that cannot work, before it is built."""

    def pool(
        self, config: SceneConfig, section: Any, catalog: Catalog, overrides: Settings
    ) -> tuple[AgentConfig, ...]:
        """Spare vehicles, which its participant moves on and off the scene."""
        return ()


@functools.cache
def subsystems() -> dict[str, Subsystem]:
    """Every registered subsystem by name, the built-in ones first."""
    own = filter(None, os.environ.get(OWN_SUBSYSTEMS_VARIABLE, "").split(","))
    found: dict[str, Subsystem] = {}
    for place in (*(entry.subsystem for entry in SUBSYSTEMS), *own):
        subsystem = load_class(place.strip())()
        if not (isinstance(subsystem, Subsystem) and hasattr(subsystem, "name")):
            raise InputError(f"{place} should be a subclass of Subsystem with a name")
        if subsystem.name in (*found, *SceneConfig._fields):
            raise InputError(f"{place}: the name {subsystem.name!r} is taken")
        found[subsystem.name] = subsystem
    return found


def subsystem_named(name: str) -> Subsystem:
    """The registered subsystem of that name."""
    if name not in subsystems():
        cure = f"Name its class in {OWN_SUBSYSTEMS_VARIABLE}."
        raise InputError(f"No subsystem called {name[:64]!r} is registered. {cure}")
    return subsystems()[name]


def vehicle_groups() -> tuple[type[Params], ...]:
    """The vehicle parameters that subsystems read."""
    return tuple(group for one in subsystems().values() for group in one.vehicle_params)


def scene_groups(catalog: Catalog) -> tuple[type[Params], ...]:
    """Every group of flags and parameters. The settings of sections are not among them."""
    return (*every_group(catalog), *vehicle_groups())


def resolve(config: SceneConfig, overrides: Settings) -> SceneConfig:
    """`config` with the overrides in its sections, which are checked, and with what they imply."""
    for name, section in config.sections.items():
        subsystem = subsystem_named(name)
        own = {key: text for key, text in overrides.items() if subsystem.has_setting(key)}
        settings = {**subsystem.settings_of(section), **own}
        subsystem.check_settings(settings)
        section = subsystem.with_settings(section, settings)
        config = subsystem.resolve(config.with_section(name, section), section)
    return config


def config_to_json(config: SceneConfig) -> Json:
    """As it is stored: each section stands beside the config's own fields."""
    data: Json = named(config)
    sections = data.pop("sections")
    return {**data, **sections}


def config_from_json(data: Json) -> SceneConfig:
    """The inverse of `config_to_json`."""
    own = {key: value for key, value in data.items() if key in SceneConfig._fields}
    sections = {
        name: TypeAdapter(subsystem_named(name).section_type).validate_python(section)
        for name, section in data.items()
        if name not in own and section is not None
    }
    return TypeAdapter(SceneConfig).validate_python(own | {"sections": sections})
