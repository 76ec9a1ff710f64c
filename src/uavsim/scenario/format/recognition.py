"""Telling a scenario from a newer one, and from the other YAML files that lie beside it."""

import re
from typing import get_args

from uavsim.errors import quoted
from uavsim.files.document import MOST_UNKNOWN_KEYS, Node, Section, section_keys
from uavsim.params import closest
from uavsim.scenario.format.schema import file_model
from uavsim.sim.settings import Flags

VERSION = 1

_NUMBERED = re.compile(r"[vV]?(\d+)(\.\d*)*")  # any other `version` is the writer's own label
_IN_MANY_FORMATS = frozenset({"version", "description", "logging"})


def check_is_scenario(root: Node) -> None:
    """Every key is optional, so any mapping would otherwise run as the default scene."""
    keys = root.value if isinstance(root.value, dict) else {}
    if "rosbag2_bagfile_information" in keys:
        raise root.error("this describes a ROS bag, and is no scenario")
    if {"image", "resolution"} <= keys.keys():
        raise root.error(
            f"this is a ROS map, and no scenario; name it in one, as `world.map`: "
            f"world: {{map: {root.file.name}}}"
        )
    if "version" in keys:
        _check_version(keys["version"])
    known = section_keys(file_model())
    for key, node in keys.items():
        if key not in known and (homes := _homes(key)):
            raise node.error(f"{key}: has no effect here; it belongs under {' or '.join(homes)}")
    telling = [key for key in keys if key not in _IN_MANY_FORMATS]
    # A slip for a known key gets its own message later.
    if telling and not any(closest(key, known) for key in telling[: MOST_UNKNOWN_KEYS + 1]):
        raise root.error(
            f"this is no scenario: it has {quoted(telling[0])}, and no key such as `world:`"
        )


def _check_version(node: Node) -> None:
    number = _NUMBERED.fullmatch(str(node.value).strip())
    if number and float(number[1]) > VERSION:
        raise node.error(
            f"version: {quoted(node.value)} is newer than this uavsim, which reads {VERSION}"
        )


def _homes(key: str) -> list[str]:
    """The sections that would understand a key which stands at the top level."""
    if key in Flags.known_keys():
        return ["`flags:`"]
    return [
        f"`{name}:`"
        for name, declared in file_model().model_fields.items()
        for kind in get_args(declared.annotation) or [declared.annotation]
        if isinstance(kind, type) and issubclass(kind, Section)
        if key.removeprefix(f"{name}.") in section_keys(kind)
    ]
