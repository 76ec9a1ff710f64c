"""From OpenCDA's lists of cars, platoons, background traffic and roadside units to our two."""

import re
from dataclasses import replace

from uavsim.behavior.opencda.documents import children, extended, found, items, overlaid, without
from uavsim.behavior.opencda.notes import Notes
from uavsim.files.document import Node

SERVICES, SPAWN, DESTINATION = "behavior_services", "spawn_position", "destination"
AUTOPILOT, TRAFFIC_MANAGER = "carla_autopilot", "carla_traffic_manager"
IDLE_NODE_KEYS = frozenset({
    "name", "model", "color", "sensing", "perception", "localization", "map_manager",
    "safety_manager", "behavior", "controller", "v2x", "platoon", "carla_autopilot_port",
    "target_speed", "auto_lane_change", "vehicle_speed_perc",
})  # fmt: skip

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def rsu_list(whole: Node, notes: Notes) -> Node | None:
    """Each unit has the services of `agent_base` and `rsu_base` under its own."""
    listed = found(whole, "scenario", "rsu_list")
    inherited = [found(whole, base, SERVICES) for base in ("agent_base", "rsu_base")]
    units = [
        extended(
            _entry(unit, "scenario.rsu_list", notes),
            behavior_services=overlaid(*inherited, found(unit, SERVICES)),
        )
        for unit in _mappings(listed, "scenario.rsu_list")
    ]
    return listed and replace(listed, value=units)


def cav_list(whole: Node, notes: Notes) -> Node | None:
    """The single cars, then the members of platoons, then the traffic manager's listed cars."""
    listed = found(whole, "scenario", "single_cav_list")
    cars = [*_single_cars(whole, notes), *_platoon_cars(whole, notes), *_background(whole, notes)]
    actors = found(whole, "scenario", "custom_actor_list")
    if actors and items(actors):
        notes.say(
            actors,
            f"scenario.custom_actor_list: left out, since their shapes are CARLA's: "
            f"{len(items(actors))} standing actors. world.boxes can take their place",
        )
    return replace(listed or whole, value=cars) if cars else listed


def _mappings(listed: Node | None, section: str) -> list[Node]:
    if listed and not isinstance(listed.value, list):
        raise listed.error(f"{section}: should be a list")
    for entry in items(listed):
        if not isinstance(entry.value, dict):
            raise entry.error(f"{section}: each entry should be a mapping")
    return items(listed)


def _entry(entry: Node, section: str, notes: Notes) -> Node:
    if special := found(entry, "spawn_special"):
        raise special.error(
            f"{section}: spawn_special is a place that OpenCDA's code computes for one of its "
            f"maps. Write it as {SPAWN}: [x, y, z, roll, yaw, pitch]"
        )
    written = found(entry, "id")
    if written and found(entry, SPAWN) and re.fullmatch(r"-\d+", str(written.value)):
        entry = without(entry, ["id"])  # which asks OpenCDA for the next free one
    return notes.drop(section, entry, IDLE_NODE_KEYS)


def _single_cars(whole: Node, notes: Notes) -> list[Node]:
    section, cars, on_autopilot = "scenario.single_cav_list", [], []
    bases = found(whole, "agent_base"), found(whole, "vehicle_base")
    for written in _mappings(found(whole, "scenario", "single_cav_list"), section):
        car, layers = without(_entry(written, section, notes), [AUTOPILOT]), (*bases, written)
        if found(car, SPAWN):
            car = extended(car, destination=overlaid(*(found(one, DESTINATION) for one in layers)))
        switch = overlaid(
            *(found(one, "behavior", AUTOPILOT) for one in layers),
            *(found(one, AUTOPILOT) for one in layers),
        )
        if switch and _is_on(switch):
            on_autopilot.append(switch)
            car = _roaming(car)
        cars.append(car)
    if on_autopilot:
        notes.say(
            on_autopilot[0],
            f"{AUTOPILOT}: SUMO drives each of these {len(on_autopilot)} cars to a random place. "
            "As in OpenCDA, their services and destinations are not used",
        )
    return cars


def _is_on(switch: Node) -> bool:
    if (text := str(switch.value).strip().lower()) not in _TRUTHS:
        raise switch.error(f"{AUTOPILOT}: should be true or false")
    return _TRUTHS[text]


def _roaming(car: Node) -> Node:
    """With no services it has no radio, and with no destination it is given a random one."""
    _require(car, SPAWN, "a car that CARLA would drive")
    return extended(without(car, [DESTINATION]), behavior_services=replace(car, value=[]))


def _require(entry: Node, key: str, what: str) -> Node:
    if not (value := found(entry, key)):
        raise entry.error(f"{what} needs its `{key}`")
    return value


def _platoon_cars(whole: Node, notes: Notes) -> list[Node]:
    section = "scenario.platoon_list"
    cars: list[Node] = []
    listed = found(whole, "scenario", "platoon_list")
    for platoon in _mappings(listed, section):
        notes.drop_all_but(section, platoon, DESTINATION, "members")
        destination = _require(platoon, DESTINATION, "a platoon")
        for member in _mappings(_require(platoon, "members", "a platoon"), f"{section}.members"):
            car = _entry(member, section, notes)
            name = replace(car, value=f"platoon-{car.plain().get('id', len(cars) + 1)}")
            cars.append(extended(car, id=name, destination=destination))
    if listed and cars:
        notes.say(
            listed,
            f"{section}: its {len(cars)} members drive to their destination as single cars. "
            "OpenCDA's platoon control, with its gaps and joining, is not run",
        )
    return cars


def _background(whole: Node, notes: Notes) -> list[Node]:
    manager, section, cars = found(whole, TRAFFIC_MANAGER), f"{TRAFFIC_MANAGER}.vehicle_list", []
    listed, ranges = found(manager, "vehicle_list"), found(manager, "range")
    if not (listed and isinstance(listed.value, list)):
        notes.drop_all_but(TRAFFIC_MANAGER, manager, "range")
        if ranges and ranges.value:
            notes.say(
                ranges,
                f"{TRAFFIC_MANAGER}.range: left out, since CARLA places them: "
                f"{_count(ranges)}background cars. traffic.rate_vph or traffic.routes adds traffic",
            )
        return []
    notes.drop_all_but(TRAFFIC_MANAGER, manager, "vehicle_list")
    for number, car in enumerate(_mappings(listed, section), 1):
        notes.drop_all_but(section, car, SPAWN)
        car = without(car, children(car).keys() - {SPAWN})
        cars.append(extended(_roaming(car), id=replace(car, value=f"background-{number}")))
    if cars:
        notes.say(listed, f"{section}: SUMO drives each of its {len(cars)} cars to a random place")
    return cars


def _count(ranges: Node) -> str:
    """The seventh number of each range is its number of cars."""
    counts = [str(one.at([6]).value) for one in items(ranges)]
    is_known = counts and all(re.fullmatch(r"\d{1,9}", count) for count in counts)
    return f"{sum(map(int, counts))} " if is_known else "the "
