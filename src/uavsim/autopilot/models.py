"""Opening a policy by what a user calls it. A reference is never a path."""

import functools
from pathlib import Path

from uavsim.autopilot.metadata import json_object
from uavsim.autopilot.policy import Policy
from uavsim.autopilot.registry import SHIPPED, Model, Registry, shipped_model
from uavsim.errors import InputError


def find_model(reference: str, registry: Registry | None = None) -> Model:
    """Blank is the shipped policy, which needs no registry."""
    if reference.strip().lower() in ("", SHIPPED):
        return shipped_model()
    return (registry or Registry()).find(reference)


def open_policy(reference: str, registry: Registry | None = None) -> tuple[Policy, str]:
    """The policy and its model's id, for an id, a name (its newest version) or `name:version`."""
    model = find_model(reference, registry)
    try:
        metadata = model.metadata_path.read_bytes() if model.metadata_path else b""
        changed_ns = model.artifact_path.stat().st_mtime_ns
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    return _load(model.artifact_path, changed_ns, metadata, model.format_version), model.model_id


@functools.lru_cache(maxsize=3)
def _load(path: Path, _changed_ns: int, metadata: bytes, format_version: int) -> Policy:
    return Policy.load(path, json_object(metadata, "The model's metadata"), format_version == 1)
