"""`KEY=VALUE` settings that win over every reset."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic.alias_generators import to_camel

from uavsim.errors import InputError, quoted
from uavsim.files.confinement import check_reach
from uavsim.importers.sdf_worlds import read_world
from uavsim.importers.xml_files import allowing_xacro
from uavsim.params import Params, did_you_mean
from uavsim.scenario.format.imported_files import world_settings
from uavsim.scenario.format.own_world import FILE_READERS
from uavsim.scenario.runtime.plan import ScenePlan
from uavsim.scenario.runtime.subsystem import scene_groups, subsystems
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import Settings
from uavsim.sim.setup.blueprint import keys_of


def _sdf_settings(file: Path) -> dict[str, str]:
    with allowing_xacro():
        world = read_world(file)
    for warning in world.notes.warnings:
        logging.getLogger(__name__).warning(warning)
    return world_settings(world)


# They are spelt as in a scenario, and their paths start from the working directory.
_FILES = {f"world.{to_camel(name)}": read for name, read in FILE_READERS.items()}
_FILES["world.sdf"] = _sdf_settings


def is_setting(key: str, catalog: Catalog) -> bool:
    """Whether any track, vehicle or subsystem has this key."""
    in_section = any(subsystem.has_setting(key) for subsystem in subsystems().values())
    return in_section or key in keys_of(scene_groups(catalog))


def parse_overrides(arguments: Iterable[str], catalog: Catalog) -> dict[str, str]:
    """Check overrides at start-up: a bad one would otherwise fail every reset to come.

    They are the user's own words, never a request's: a file that they name may run xacro.
    """
    groups = scene_groups(catalog)
    overrides: dict[str, str] = {}
    for argument in arguments:
        key, equals, value = (part.strip() for part in argument.partition("="))
        if not equals:
            raise InputError(f"override {quoted(argument)} should be KEY=VALUE")
        if key in _FILES:
            # `Path.expanduser` would raise for an unknown user.
            check_reach(file := Path(os.path.expanduser(value)), value)  # noqa: PTH111
            overrides |= _FILES[key](file)
            continue
        if not is_setting(key, catalog):
            of_sections = (group for one in subsystems().values() for group in one.params)
            hint = did_you_mean(key, keys_of((*groups, *of_sections)) | _FILES.keys())
            raise InputError(f"no flag or parameter is called {quoted(key)}.{hint}")
        overrides[key] = value
    _check_values(overrides, groups)
    for subsystem in subsystems().values():
        subsystem.check_settings({k: v for k, v in overrides.items() if subsystem.has_setting(k)})
    return overrides


def _check_values(overrides: Settings, groups: Sequence[type[Params]]) -> None:
    """Vehicles share keys under other bounds, so a value passes here if any of them takes it."""
    errors: dict[type[Params], InputError] = {}
    for group in groups:
        try:
            group.parse(overrides)
        except InputError as error:
            if error.key:  # a rule across keys has to wait for the scenario's own
                errors[group] = error
    for refusal in errors.values():
        owners = (group for group in groups if refusal.key in group.known_keys())
        if all(group in errors and errors[group].key == refusal.key for group in owners):
            raise refusal


def refuse_idle_overrides(plan: ScenePlan) -> None:
    """For overrides that were meant for this one scene, and not for every reset of a server."""
    present = [subsystems()[name] for name in plan.config.sections]
    used = keys_of((*plan.blueprint.groups, *(group for one in present for group in one.params)))
    for key in plan.overrides:
        if key not in used and not any(one.has_setting(key) for one in present):
            hint = did_you_mean(key, used)
            raise InputError(f"{key}: no track, vehicle or section of this scene has it.{hint}")
