"""The scenario files that an operator may list and load: the shipped ones and the user's."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from uavsim.errors import InputError, quoted
from uavsim.files.document import read_document
from uavsim.operator import user_files
from uavsim.operator.backends.own_runtime import OwnRuntime
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import Json, iso_time
from uavsim.operator.sessions import Sessions
from uavsim.paths import config_dir
from uavsim.paths import user_folder as user_folder
from uavsim.sim.config import NO_SETTINGS, AgentConfig, SceneConfig, Settings

if TYPE_CHECKING:  # it brings the whole simulator, which the graph's front end starts without
    from uavsim.scenario.format.loader import Scenario

SUFFIXES = (".yaml", ".yml", ".json")
MAZE_TRACK = "track.cardboard_maze.v1"
# Of a map, an attack, a chassis profile, a CAN mapping, a twin's task and a lesson's rules.
_KEYS_OF_OTHER_FILES = {
    "image",
    "attack",
    "wheels",
    "signals",
    "session",
    "vehicleParams",
    "passMark",
}


def _folders() -> list[Path]:
    return list(dict.fromkeys(f.resolve() for f in (user_folder(), config_dir() / "scenarios")))


def is_users(file: Path) -> bool:
    return file.parent != (config_dir() / "scenarios").resolve()


def _is_inside(path: Path) -> bool:
    """Where it leads, whatever links and `..` it takes."""
    if "\0" in str(path):
        return False
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(folder) for folder in _folders())


def _is_scenario(path: Path) -> bool:
    try:
        return path.suffix.lower() in SUFFIXES and _is_inside(path) and path.is_file()
    except OSError:  # such as a name that is too long
        return False


def listing() -> list[Json]:
    """The user's first. A broken file is listed too, so that loading it can say what is wrong."""
    files = [file for folder in _folders() for file in sorted(folder.glob("*"))]
    return [_entry(file) for file in files if _is_scenario(file) and file.name[0] != "."]


def only_scenarios() -> list[Json]:
    return [item for item in listing() if not _is_another_kind(Path(item["filePath"]))]


def heading_of(file: Path) -> dict[str, str]:
    """A file's own `displayName` and `description`, and the `error` if it cannot be read."""
    heading = {"displayName": file.stem, "description": ""}
    try:
        fields = read_document(file).value
    except InputError as error:
        return heading | {"error": str(error)}
    for key, node in fields.items() if isinstance(fields, dict) else ():
        if key in heading and isinstance(node.value, str):
            heading[key] = node.value
    return heading


def _is_another_kind(file: Path) -> bool:
    """Than a scenario, among the YAML files that lie beside them."""
    try:
        fields = read_document(file).value if is_users(file) else None
    except InputError:
        return False
    keys = fields.keys() if isinstance(fields, dict) else ()
    return not _KEYS_OF_OTHER_FILES.isdisjoint(keys) and {"include", "world"}.isdisjoint(keys)


def _entry(file: Path) -> Json:
    facts, heading = file.stat(), heading_of(file)
    return {
        "fileName": file.name,
        "displayName": heading["displayName"],
        "description": heading["description"],
        "filePath": str(file),
        "sizeBytes": facts.st_size,
        "lastWriteUtc": iso_time(facts.st_mtime),
    }


def find(name: str) -> Path:
    """By a path as listed, a file's name or its stem. The user's wins over a shipped one."""
    paths = [folder / (name + suffix) for folder in _folders() for suffix in ("", *SUFFIXES)]
    if file := next(filter(_is_scenario, paths), None):
        return file
    if _is_inside(paths[0]):
        raise InputError(f"There is no scenario {quoted(name)}, shipped or in {user_folder()}.")
    raise InputError(f"{quoted(name)} is outside the scenario folders; copy it to {user_folder()}.")


def load(name: str, seed: int | None = None) -> "Scenario":
    from uavsim.scenario.format.loader import load_scenario

    with user_files.confined(always=False):
        return load_scenario(str(find(name)), seed)


def delete(file: Path) -> None:
    """One of the user's, as listed."""
    if file.parent != user_folder().resolve() or not is_users(file):
        raise InputError(f"{file.name} is not in {user_folder()}, so it is not yours to remove.")
    user_files.delete(file)


def maze(
    seed: int,
    params: Mapping[str, object],
    vehicle_id: str = "vehicle.ks0223.v1",
    agent_id: str = "ego",
    time_scale: float = 1.0,
    vehicle_params: Settings = NO_SETTINGS,
) -> SceneConfig:
    """`params` are the track's, without their `maze.`."""
    track_params = {f"maze.{key}": str(value) for key, value in {"seed": seed, **params}.items()}
    agents = (AgentConfig(agent_id, vehicle_id, True),)
    return SceneConfig(
        seed, time_scale, MAZE_TRACK, vehicle_id, track_params, vehicle_params, agents=agents
    )


async def start(sessions: Sessions, simulator: Simulator, scenario: "Scenario") -> Json:
    """Reset to it, paused. An error names the line at fault."""
    if isinstance(simulator, OwnRuntime):  # another may have other plugins
        await asyncio.to_thread(check, scenario)
    try:
        return await sessions.reset(simulator, scenario.config)
    except InputError as error:
        raise scenario.locate(error) from None


def check(scenario: "Scenario") -> None:
    """Against this machine's catalog, with the command line's errors and warnings."""
    from uavsim.plugins.loading import installed_catalog
    from uavsim.scenario.runtime.core import Runtime

    scenario.check(Runtime(installed_catalog()))
