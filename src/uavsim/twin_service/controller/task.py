"""The InitConfig of a task, from a file and options."""

import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from uavsim.errors import InputError
from uavsim.files.document import read_document, validated
from uavsim.files.keys import spelled_as
from uavsim.params import first_problem
from uavsim.twin.messages import InitConfig
from uavsim.twin_service.controller.fields import Warn

_DEFAULTS = {
    "scene.hasGpsMapping": True,
    "recording.enabled": True,
    "session.reportLesson": True,
}
_CITY = {"scene.sceneFile": "CityRoad", "scene.spawnPoint": "SpawnPoint_A"}


def fresh_name(prefix: str) -> str:
    return f"{prefix}_{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(2)}"


def make_init(file: Path | None, options: Mapping[str, Any], warn: Warn) -> InitConfig:
    """`options` are by dotted key, and replace the file's values unless they are None."""
    document: dict[str, Any] = {}
    if file is not None:
        root = spelled_as(read_document(file), InitConfig, warn)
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
