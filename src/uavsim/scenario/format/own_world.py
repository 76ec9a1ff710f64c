"""From the map, walls, bays and other parts of a scenario to the settings that carry them."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic.alias_generators import to_camel

from uavsim.errors import InputError
from uavsim.files.document import Node, Section, named_file
from uavsim.importers.road_networks import network_settings
from uavsim.params import MOST_POINTS
from uavsim.scenario.format.ros_map import map_settings
from uavsim.scenario.format.schema import TrackSection
from uavsim.scenario.trajectory_files import load_places
from uavsim.sim.config import SceneConfig
from uavsim.sim.setup.sites import PREFIX
from uavsim.sim.tracks.custom import CUSTOM
from uavsim.sim.tracks.race import LINE_KEY, RACE
from uavsim.sim.world.parts import (
    MESHES_KEY,
    SDF_KEY,
    Box,
    Gate,
    Line,
    Marker,
    ParkingBay,
    Part,
    Patch,
    Road,
    Wall,
)
from uavsim.sim.world.road_network import NETWORK_KEY

_PARTS: dict[str, type[Part]] = {
    "walls": Wall,
    "boxes": Box,
    "roads": Road,
    "lines": Line,
    "markers": Marker,
    "bays": ParkingBay,
    "patches": Patch,
    "gates": Gate,
}
_MAKES_A_WORLD = (
    "map.cells",
    LINE_KEY,
    NETWORK_KEY,
    SDF_KEY,
    MESHES_KEY,
    "world.walls",
    "world.boxes",
    "world.roads",
    "world.lines",
    "world.bays",
    "world.gates",
)


def _line_settings(file: Path) -> dict[str, str]:
    """A map's x and y are east and north, which settings write as x and z."""
    places = load_places(file)
    kept = places[:: math.ceil(len(places) / MOST_POINTS)]
    return {LINE_KEY: ";".join(f"{x_m:.4f},{y_m:.4f}" for x_m, y_m in kept)}


# The keys of a track that name a file. Its content becomes settings, so that no reset reads it.
FILE_READERS: dict[str, Callable[[Path], dict[str, str]]] = {
    "map": map_settings,
    "centre_line": _line_settings,
    "network": network_settings,
}


def own_settings(section: TrackSection, node: Node, where: str) -> Iterator[tuple[str, str, Node]]:
    """Each setting's key and text, and where it was written. `where` names `node` in errors."""
    for name, read in FILE_READERS.items():
        if getattr(section, name, None) is not None:
            written = node.at([to_camel(name)])
            for key, text in read(named_file(written, f"{where}.{to_camel(name)}")).items():
                yield key, text, written
    for name, kind in _PARTS.items():
        if (items := getattr(section, name)) is not None:
            texts = (
                _part_text(kind, item, node.at([name, index]), f"{where}.{name}[{index}]")
                for index, item in enumerate(items)
            )
            yield f"world.{name}", ";".join(texts), node.at([name])


def _part_text(kind: type[Part], item: Section, node: Node, where: str) -> str:
    if (colour := node.at(["color"])).value is None:
        raise colour.error(f"{where}.color: is empty; put quotes round a colour that starts with #")
    values = {}
    for name in kind.model_fields:
        if isinstance(value := getattr(item, name), list):
            values[name] = ("/" if name == "cells" else " ").join(value)
        elif value not in (None, ""):
            values[name] = str(value)
    try:
        return kind.to_text(values)
    except InputError as error:
        key = to_camel(error.key)
        problem = str(error).removeprefix(f"{error.key}: ")
        raise node.at([key]).error(f"{f'{where}.{key}'.rstrip('.')}: {problem}") from None


def on_open_ground(config: SceneConfig) -> SceneConfig:
    """A scenario that builds a world and names no track does not want the first one under it."""
    params = config.track_params
    beside = [key.split(".")[1] for key in params if key.startswith(PREFIX)]
    is_own = any(params.get(key) for key in _MAKES_A_WORLD)
    if config.track_id or not (is_own or beside):
        return config
    start = {} if is_own else {"spawn.track": beside[0]}
    start |= {"world.ground": "grass"} if params.get(NETWORK_KEY) else {}
    track = RACE if params.get(LINE_KEY) else CUSTOM
    return config._replace(track_id=track.id, track_params={**start, **params})
