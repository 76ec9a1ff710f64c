"""`KEY=VALUE` settings that win over every reset."""

from collections.abc import Iterable

from uavsim.behavior.framework.params import BEHAVIOR_GROUPS
from uavsim.behavior.setup import check_params, is_behavior_key
from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean
from uavsim.parking.participant import FLEET_GROUPS
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.catalog import Catalog
from uavsim.sim.setup.blueprint import every_group, keys_of


def parse_overrides(arguments: Iterable[str], catalog: Catalog) -> dict[str, str]:
    """Check overrides at start-up: a bad one would otherwise fail every reset to come."""
    groups, overrides = (*every_group(catalog), *FLEET_GROUPS, *BEHAVIOR_GROUPS), {}
    known = keys_of(groups)
    for argument in arguments:
        key, equals, value = (part.strip() for part in argument.partition("="))
        if not equals:
            raise InputError(f"override {quoted(argument)} should be KEY=VALUE")
        if key not in known and not is_behavior_key(key):
            hint = did_you_mean(key, known)
            raise InputError(f"no flag or parameter is called {quoted(key)}.{hint}")
        overrides[key] = value
    for group in groups:
        group.parse(overrides)
    check_params({key: text for key, text in overrides.items() if is_behavior_key(key)})
    return overrides


def refuse_idle_overrides(scene: Scene) -> None:
    """For overrides that were meant for this one scene, and not for every reset of a server."""
    config = scene.config
    used = keys_of((*scene.blueprint.groups, *(FLEET_GROUPS if config.fleet else ())))
    for key in scene.overrides:
        if key not in used and not (config.behavior and is_behavior_key(key)):
            hint = did_you_mean(key, used)
            raise InputError(f"{key}: no track, vehicle or section of this scene has it.{hint}")
