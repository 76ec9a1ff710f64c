"""Finding the roads of the CARLA town that a scenario names."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from uavsim.errors import quoted
from uavsim.files.confinement import is_in_reach
from uavsim.files.document import Node

_SUFFIXES = (".net.xml", ".xodr")


def is_readable(file: Path) -> bool:
    return is_in_reach(file) and os.path.isfile(file)  # noqa: PTH113  # it never raises


def town_network(town: Node, folders: Iterable[Path]) -> Node:
    """What `world.network` would say. CARLA also takes a map's path, and a layered `_Opt` map."""
    name = str(town.value).strip().rpartition("/")[2].removesuffix("_Opt")
    if not re.fullmatch(r"[\w .-]{1,100}", name):
        raise town.error(f"world.town: {quoted(town.plain())} should be a name such as Town04")
    for folder in (town.file.parent, *folders):
        for suffix in _SUFFIXES:
            if is_readable(file := folder / f"{name}{suffix}"):
                return replace(town, value=str(file.absolute()))
    raise town.error(
        f"world.town: the roads of {name} are missing. Copy {name}.xodr from CARLA's folder "
        "CarlaUE4/Content/Carla/Maps/OpenDrive to this file's folder or to one of "
        "`resourcePaths`, or name a road network as world.network"
    )
