"""Opening a policy by what a user calls it. A reference is never a path."""

import functools
from pathlib import Path

from uavsim.autopilot.metadata import json_object
from uavsim.autopilot.policy import Policy
from uavsim.autopilot.registry import SHIPPED, Registry
from uavsim.errors import InputError
from uavsim.paths import config_dir


def shipped_path() -> Path:
    return config_dir() / "policies" / "maze.onnx"


def open_policy(reference: str, registry: Registry | None = None) -> tuple[Policy, str]:
    """The policy and its model's id, for an id, a name (its newest version) or `name:version`."""
    model_id, metadata = SHIPPED, b""
    try:
        if reference.strip().lower() in ("", SHIPPED):
            path = shipped_path()
        else:
            model = (registry or Registry()).find(reference)
            model_id, path = model.model_id, model.artifact_path
            metadata = model.metadata_path.read_bytes()
        changed_ns = path.stat().st_mtime_ns
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    return _load(path, changed_ns, metadata), model_id


@functools.lru_cache(maxsize=3)
def _load(path: Path, _changed_ns: int, metadata: bytes) -> Policy:
    return Policy.load(path, json_object(metadata, "The model's metadata"))
