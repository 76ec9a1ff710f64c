"""The InitConfig of a task, from a file and options."""

import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from uavsim.errors import InputError
from uavsim.files.document import Node, read_document, validated
from uavsim.params import first_problem
from uavsim.twin.messages import InitConfig
from uavsim.twin_service.controller.fields import Warn
from uavsim.twin_service.controller.keys import with_keys

_DEFAULTS = {
    "scene.hasGpsMapping": True,
    "recording.enabled": True,
}
_CITY = {"scene.sceneFile": "CityRoad", "scene.spawnPoint": "SpawnPoint_A"}


def fresh_name(prefix: str) -> str:
    return f"{prefix}_{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(2)}"


def make_init(file: Path | None, options: Mapping[str, Any], warn: Warn) -> InitConfig:
    """`options` are by dotted key, and replace the file's values unless they are None."""
    document: dict[str, Any] = {}
    if file is not None:
        root = _spelled(read_document(file), InitConfig, warn)
        validated(InitConfig, root)
        document = root.plain()
    for path, value in options.items():
        if value is not None:
            group, name = path.split(".")
            document.setdefault(group, {})[name] = value
    defaults = _DEFAULTS | ({} if "sceneFile" in document.get("scene", {}) else _CITY)
    defaults |= {
        "session.sessionId": fresh_name("sess"),
        "session.createTime": time.strftime("%Y-%m-%d %H:%M:%S"),
        "recording.recordId": fresh_name("rec"),
    }
    for path, value in defaults.items():
        group, name = path.split(".")
        if document.setdefault(group, {}).get(name, "") == "":
            document[group][name] = value
    try:
        return InitConfig.model_validate(document)
    except ValidationError as error:
        raise InputError(first_problem(error)) from None


def _spelled(node: Node, model: type[BaseModel], warn: Warn) -> Node:
    """With the protocol's spelling of each key. The twin would pass over a slip in silence."""
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    members = with_keys(node, fields, warn).value
    assert isinstance(members, dict)
    for key, child in members.items():
        inner = fields[key].annotation
        if child.value is None:
            if key == "color" and node.file.suffix.lower() != ".json":
                raise child.error('color: # starts a comment here, so write "#C8372D" in quotes')
        elif isinstance(inner, type) and issubclass(inner, BaseModel):
            members[key] = _spelled(child, inner, warn)
    return Node(members, node.file, node.line)
