"""Chassis profiles as files."""

from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from uavsim.chassis.profile import ChassisProfile
from uavsim.errors import InputError, file_errors, quoted
from uavsim.files.blanks import refuse_blanks
from uavsim.files.document import Node, read_document
from uavsim.files.storage import write_whole
from uavsim.params import closest, dotted, explain
from uavsim.paths import config_dir

DEFAULT_PROFILE = "parking-robot"
_UNKNOWN = "extra_forbidden"


def find_profile(path_or_name: str | Path) -> Path:
    """A shipped profile's bare name, or else a path."""
    shipped = {file.stem: file for file in sorted((config_dir() / "chassis").glob("*.yaml"))}
    file = shipped.get(str(path_or_name), Path(path_or_name))
    with file_errors(quoted(str(file), 300)):
        if file.exists():
            return file
    raise InputError(
        f"no chassis profile {quoted(str(file), 300)}: give a file, or one of {', '.join(shipped)}"
    )


def load_profile(path_or_name: str | Path = DEFAULT_PROFILE) -> ChassisProfile:
    return profile_from(read_document(find_profile(path_or_name)))


def profile_from(root: Node) -> ChassisProfile:
    refuse_blanks(root)
    try:
        return ChassisProfile.model_validate(root.plain())
    except ValidationError as error:
        # Another version explains unknown keys, and a misspelt key explains a missing one.
        first = min(
            error.errors(), key=lambda each: (each["loc"] != ("version",), each["type"] != _UNKNOWN)
        )
        raise _located(first, root) from None


def profile_text(profile: ChassisProfile) -> str:
    content = profile.model_dump(mode="json", exclude_none=True)
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def save_profile(profile: ChassisProfile, path: str | Path) -> None:
    """Replaces the file whole or not at all. Its comments are not kept."""
    with file_errors(path):
        write_whole(Path(path).resolve(), profile_text(profile).encode())


def _located(problem: ErrorDetails, root: Node) -> InputError:
    path = problem["loc"]
    if not path:  # a check across sections begins with the key to look at
        message = explain(problem)
        return root.at([message.partition(":")[0]]).error(message)
    if problem["type"] == _UNKNOWN:
        match = closest(str(path[-1]), _keys_at(path[:-1]))
        message = "is not a known key" + (f"; did you mean {match}?" if match else "")
    elif problem["type"] in ("too_short", "too_long"):
        limits = problem["ctx"]
        wanted = limits.get("min_length") or limits["max_length"]
        message = f"should have {wanted} entries, not {len(problem['input'])}"
        message += "; no other number is supported"
    elif problem["type"] == "tuple_type":
        message = f"should be a list, not {quoted(problem['input'])}"
    else:
        message = explain(problem)
    return root.at(path).error(f"{dotted(path)}: {message}")


def _keys_at(path: tuple[str | int, ...]) -> list[str]:
    model: type[BaseModel] = ChassisProfile
    for step in path:
        if isinstance(step, str):
            annotation: Any = model.model_fields[step].annotation
            model = (*get_args(annotation), annotation)[0]
    return list(model.model_fields)
