"""Recognising OpenCDA's keys in a scenario's files, and rewriting those files without them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from uavsim.behavior.opencda.documents import (
    children,
    extended,
    found,
    items,
    overlaid,
    resolved,
    without,
)
from uavsim.behavior.opencda.node_lists import (
    AUTOPILOT,
    DESTINATION,
    IDLE_NODE_KEYS,
    SERVICES,
    SPAWN,
    TRAFFIC_MANAGER,
    cav_list,
    rsu_list,
)
from uavsim.behavior.opencda.notes import Notes
from uavsim.behavior.opencda.towns import is_readable, town_network
from uavsim.behavior.opencda.weather import weather_name
from uavsim.files.document import Node, read_document

_DEFAULTS = "default.yaml"
_LISTS = ("single_cav_list", "rsu_list", "platoon_list", "custom_actor_list")
# By section, the keys that have no effect, and those that are rewritten.
_IDLE = {
    "": {"blueprint", "coperception", "sumo", "aim", "platoon_base", "current_time"},
    "world": {
        *("sync_mode", "client_port", "fixed_delta_seconds"),
        *("substepping", "max_substep_delta_time", "max_substeps"),
    },
    "vehicle_base": set(IDLE_NODE_KEYS),
    "scenario": set(),
}
_REWRITTEN = {
    "": {"agent_base", "rsu_base", TRAFFIC_MANAGER},
    "world": {"town", "seed", "weather"},
    "vehicle_base": {AUTOPILOT, DESTINATION},
    "scenario": set(_LISTS),
}
_ALSO_OURS = {"weather", "single_cav_list", "rsu_list"}


def from_opencda(
    roots: Sequence[Node], folders: Sequence[Path], warnings: list[str]
) -> Sequence[Node]:
    """Files with none of its keys stay as they are. Else a new first one holds what those meant.

    It is made from all the files merged, so one that includes OpenCDA's may change any key.
    """
    for root in roots:
        if {"mode", "attacker_ids"} <= children(root).keys():
            raise root.error(
                "this sets up OpenCDA's AdvCP attack on LiDAR data, and is no scenario"
            )
    if not any(map(_has_opencda_keys, roots)):
        return roots
    defaults = list(_default_files(roots))
    notes = Notes({one.file for one in defaults})
    for one in defaults:
        notes.say(one, "is read first, as in OpenCDA. Its keys for CARLA have no effect")
    whole = overlaid(*defaults, *roots)
    assert whole
    rest = [_own_part(root, whole, notes) for root in (*defaults, *roots)]
    rewritten = _rewritten(whole, [*folders, *(root.file.parent for root in roots[::-1])], notes)
    warnings += notes.lines()
    return [rewritten, *rest]


def _entries(root: Node) -> list[Node]:
    return [entry for name in _LISTS for entry in items(found(root, "scenario", name))]


def _has_opencda_keys(root: Node) -> bool:
    """Its top-level keys alone, such as `blueprint`, may be those of any other tool."""
    sections = {name: found(root, name) if name else root for name in _IDLE}
    is_scenario = any(sections[name] for name in _IDLE if name) or found(root, TRAFFIC_MANAGER)
    of_entries = {*IDLE_NODE_KEYS, SPAWN, "spawn_special", AUTOPILOT}
    weather = found(root, "world", "weather")
    return bool(is_scenario) and (
        any(
            children(node).keys() & (_IDLE[name] | _REWRITTEN[name]) - _ALSO_OURS
            for name, node in sections.items()
        )
        or bool(weather and isinstance(weather.value, dict))
        or any(children(entry).keys() & of_entries for entry in _entries(root))
    )


def _default_files(roots: Sequence[Node]) -> Iterator[Node]:
    """OpenCDA's own, beside a file that places something in CARLA's world."""
    files = {
        root.file.with_name(_DEFAULTS): None
        for root in roots
        if found(root, "world", "town")
        or found(root, "scenario", "platoon_list")
        or any(found(entry, SPAWN) for entry in _entries(root))
    }
    included = {root.file.resolve() for root in roots}
    for file in files:
        is_new = is_readable(file) and file.resolve() not in included
        if is_new and found(defaults := read_document(file), "world", "sync_mode"):
            yield defaults


def _own_part(root: Node, whole: Node, notes: Notes) -> Node:
    def kept(name: str, node: Node) -> Node:
        return without(notes.drop(name, node, _IDLE[name]), _REWRITTEN[name])

    root = kept("", root)
    sections = {name: kept(name, node) for name, node in children(root).items() if name in _IDLE}
    if "vehicle_base" in sections:
        sections["vehicle_base"] = resolved(sections["vehicle_base"], whole)
    return extended(root, **sections)


def _rewritten(whole: Node, folders: Sequence[Path], notes: Notes) -> Node:
    notes.drop_all_but("rsu_base", found(whole, "rsu_base"), SERVICES)
    notes.drop_all_but("agent_base", found(whole, "agent_base"), SERVICES, AUTOPILOT, DESTINATION)
    ours = children(whole).keys() - _REWRITTEN[""] - _REWRITTEN.keys()
    used, empty = resolved(without(whole, ours), whole), replace(whole, value={})
    cars, units = cav_list(used, notes), rsu_list(used, notes)
    seed, weather = (found(used, "world", key) for key in ("seed", "weather"))
    if weather and isinstance(weather.value, dict):
        weather = weather_name(weather, notes)
    network = None if found(whole, "world", "network") else _network(used, cars, folders)
    return extended(
        empty,
        seed=seed,
        world=extended(empty, network=network, weather=weather),
        vehicle_base=extended(empty, behavior_services=found(used, "agent_base", SERVICES)),
        scenario=extended(empty, single_cav_list=cars, rsu_list=units),
    )


def _network(whole: Node, cars: Node | None, folders: Sequence[Path]) -> Node | None:
    if town := found(whole, "world", "town"):
        return town_network(town, folders)
    for place in filter(None, (found(car, SPAWN) for car in items(cars))):
        raise place.error(
            f"{SPAWN}: needs roads, and the scenario has no world.town. Name its map, which "
            "OpenCDA loads with --xodr, as world.network"
        )
    return None
