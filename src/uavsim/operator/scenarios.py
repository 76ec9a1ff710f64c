"""The scenario files that an operator may list and load: the shipped ones and the user's."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from uavsim.errors import InputError, quoted
from uavsim.operator.events import Json, utc_text
from uavsim.paths import config_dir, home_dir
from uavsim.scenario.document import read_document
from uavsim.sim.config import SceneConfig
from uavsim.sim.reports import StepReport

if TYPE_CHECKING:  # it brings the whole simulator, which the graph's front end starts without
    from uavsim.scenario.files import Scenario

_SUFFIXES = (".yaml", ".yml", ".json")


def user_folder() -> Path:
    named = os.environ.get("SCENARIOS_DIR")
    return Path(named).expanduser().absolute() if named else home_dir() / "scenarios"


def _folders() -> list[Path]:
    return list(dict.fromkeys(f.resolve() for f in (user_folder(), config_dir() / "scenarios")))


def _is_inside(path: Path) -> bool:
    """Where it leads, whatever links and `..` it takes."""
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(folder) for folder in _folders())


def _is_scenario(path: Path) -> bool:
    try:
        return path.suffix.lower() in _SUFFIXES and _is_inside(path) and path.is_file()
    except OSError:  # such as a name that is too long
        return False


def listing() -> list[Json]:
    """The user's first. A broken file is listed too, so that loading it can say what is wrong."""
    files = [file for folder in _folders() for file in sorted(folder.glob("*"))]
    return [_entry(file) for file in files if _is_scenario(file) and file.name[0] != "."]


def _entry(file: Path) -> Json:
    facts = file.stat()
    try:
        fields = read_document(file).value
    except InputError:
        fields = None
    title = fields.get("displayName") if isinstance(fields, dict) else None
    return {
        "fileName": file.name,
        "displayName": title.value if title and isinstance(title.value, str) else file.stem,
        "filePath": str(file),
        "sizeBytes": facts.st_size,
        "lastWriteUtc": utc_text(datetime.fromtimestamp(facts.st_mtime, UTC)),
    }


def load(name: str, seed: int | None = None) -> "Scenario":
    """By a path as listed, a file's name or its stem. The user's wins over a shipped one."""
    from uavsim.scenario.files import load_scenario

    paths = [folder / (name + suffix) for folder in _folders() for suffix in ("", *_SUFFIXES)]
    if file := next(filter(_is_scenario, paths), None):
        return load_scenario(str(file), seed)
    if _is_inside(paths[0]):
        raise InputError(f"There is no scenario {quoted(name)}; GET /api/scenarios lists them.")
    raise InputError(f"{quoted(name)} is outside the scenario folders; copy it to {user_folder()}.")


def check(scenario: "Scenario") -> None:
    """Against this machine's catalog, with the command line's errors and warnings."""
    from uavsim.scenario.runtime import Runtime

    class Rehearsal(Runtime):
        def reset(self, config: SceneConfig) -> StepReport:
            return StepReport((), 0, {})

    scenario.start(Rehearsal())
