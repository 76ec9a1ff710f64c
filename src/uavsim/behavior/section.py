"""The behavior sections of a scenario file."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from uavsim.behavior.attacks.files import read_attack
from uavsim.behavior.attacks.schema import MOST_ATTACKS
from uavsim.behavior.carla_axes import CarlaPoint, CarlaPose, point_from_carla, yaw_from_carla
from uavsim.behavior.config import (
    BehaviorConfig,
    CavConfig,
    RsuConfig,
    ServiceConfig,
    merged,
    tree,
)
from uavsim.behavior.framework.factory import check_distinct, entry_key, read_arguments
from uavsim.behavior.framework.params import FOR_AGENTS
from uavsim.behavior.framework.registry import BehaviorServiceRegistry
from uavsim.behavior.services.aim_server.centre import with_centre
from uavsim.errors import InputError, quoted
from uavsim.files.document import Node
from uavsim.params import parse_point
from uavsim.scenario.format.schema import Place, Section, Settings
from uavsim.scenario.runtime.subsystem import Origins, ScenarioReader
from uavsim.sim.setup.blueprint import LONGEST_ID, MOST_AGENTS

MOST_LISTED_CAVS = 10_000


class _SnakeSection(Section):
    """The behavior sections spell their keys with underscores."""

    model_config = ConfigDict(alias_generator=str)


class VehicleBaseSection(_SnakeSection):
    behavior_services: Any = None


class _NodeSection(VehicleBaseSection):
    id: str | None = Field(default=None, min_length=1, max_length=LONGEST_ID)


class CavSection(_NodeSection):
    agent_id: str = ""
    junction: int = Field(default=0, ge=0)
    from_arm: str = Field(default="", alias="from")
    to_arm: str = Field(default="", alias="to")
    depart_s: float = Field(default=0.0, ge=0, le=1e7)
    spawn_position: CarlaPose | None = None
    destination: CarlaPoint | None = None


class RsuSection(_NodeSection):
    position: Place | None = None
    spawn_position: CarlaPoint | None = None


class NodesSection(_SnakeSection):
    rsu_list: list[RsuSection] | None = Field(default=None, max_length=MOST_AGENTS)
    single_cav_list: list[CavSection] | None = Field(default=None, max_length=MOST_LISTED_CAVS)
    attacks: Any = None


class BehaviorKeys(BaseModel):
    behavior_services: Any = None
    vehicle_base: VehicleBaseSection = VehicleBaseSection()
    scenario: NodesSection = NodesSection()
    attacks: Any = None
    radio: Settings = {}
    perception: Settings = {}
    traffic: Settings = {}


def read_behavior(
    file: BehaviorKeys, reader: ScenarioReader, base: BehaviorConfig | None, params: dict[str, str]
) -> BehaviorConfig | None:
    """`base` with what `file` says. A list replaces a list, and a mapping of services merges."""
    nodes, root, origins = file.scenario, reader.root, reader.origins
    written = [
        root.at(where)
        for where, value in (
            (["behavior_services"], file.behavior_services),
            (["vehicle_base", "behavior_services"], file.vehicle_base.behavior_services),
        )
        if value is not None
    ]
    attacks = [
        root.at(where)
        for where, value in ((["attacks"], file.attacks), (["scenario", "attacks"], nodes.attacks))
        if value is not None
    ]
    if not (
        written
        or attacks
        or params
        or nodes.rsu_list is not None
        or nodes.single_cav_list is not None
    ):
        return base
    if len(written) > 1:
        raise written[1].error("behavior_services: is also given at the top level; keep one")
    config = base or BehaviorConfig()
    config = config._replace(params={**config.params, **params})
    for node in written:
        services, merges = _services(node, reader)
        config = config._replace(
            base_services=merged(config.base_services, services) if merges else services,
            params={**config.params, FOR_AGENTS: "true"},
        )
    if (cars := nodes.single_cav_list) is not None:
        cavs = (
            _cav(node_id, cars[index], root.at(["scenario", "single_cav_list", index]), reader)
            for index, node_id in enumerate(_node_ids("cav-", cars))
        )
        config = config._replace(cavs=tuple(cavs))
    if (units := nodes.rsu_list) is not None:
        rsus = (
            _rsu(node_id, units[index], root.at(["scenario", "rsu_list", index]), reader)
            for index, node_id in enumerate(_node_ids("rsu-", units))
        )
        config = config._replace(rsus=tuple(rsus))
    _check_ids(config, origins)
    for node in attacks:
        origins[None, "attacks"] = node
    entries = [
        one
        for node in attacks
        for one in (node.value if isinstance(node.value, list) else [node])
        if one.value is not None
    ]
    if len(entries) > MOST_ATTACKS:  # before each is opened
        raise attacks[-1].error(f"attacks: the limit is {MOST_ATTACKS}")
    return config._replace(attacks=tuple(map(read_attack, entries))) if attacks else config


def _check_ids(config: BehaviorConfig, origins: Origins) -> None:
    seen: set[str] = set()
    for node_id in [cav.node_id for cav in config.cavs] + [rsu.node_id for rsu in config.rsus]:
        if node_id in seen:
            raise origins[None, node_id].error(f"id: {node_id} is given twice")
        seen.add(node_id)


def _node_ids(prefix: str, sections: Sequence[CavSection | RsuSection]) -> Iterator[str]:
    """One without an id gets the lowest number that is free."""
    written = [one.id and prefix + one.id.removeprefix(prefix) for one in sections]
    taken = set(written)
    free = (name for number in itertools.count(1) if (name := f"{prefix}{number}") not in taken)
    return (name or next(free) for name in written)


def _own_services(
    section: CavSection | RsuSection, node: Node, reader: ScenarioReader
) -> tuple[tuple[ServiceConfig, ...], bool]:
    if section.behavior_services is None:
        return (), True
    return _services(node.at(["behavior_services"]), reader)


def _cav(node_id: str, cav: CavSection, node: Node, reader: ScenarioReader) -> CavConfig:
    reader.origins[None, node_id] = node
    spawn, destination = cav.spawn_position, cav.destination
    has_trip = cav.from_arm or cav.to_arm or cav.depart_s or cav.junction or spawn or destination
    if cav.agent_id and has_trip:
        raise node.error(f"{node_id}: an agent has its own spawn and route; give those instead")
    if spawn and cav.from_arm:
        raise node.error(f"{node_id}: has both `from` and `spawn_position`; keep one")
    if destination and cav.to_arm:
        raise node.error(f"{node_id}: has both `to` and `destination`; keep one")
    return CavConfig(
        node_id,
        *_own_services(cav, node, reader),
        cav.agent_id,
        cav.junction,
        cav.from_arm,
        cav.to_arm,
        cav.depart_s,
        point_from_carla(spawn) if spawn else None,
        yaw_from_carla(spawn) if spawn else None,
        point_from_carla(destination) if destination else None,
    )


def _rsu(node_id: str, rsu: RsuSection, node: Node, reader: ScenarioReader) -> RsuConfig:
    """One that is placed in CARLA's axes has its server's centre in those too."""
    reader.origins[None, node_id] = node
    services = _own_services(rsu, node, reader)[0]
    if not rsu.spawn_position:
        position_m = parse_point(rsu.position, height_m=0.0) if rsu.position else None
        return RsuConfig(node_id, services, position_m)
    if rsu.position:
        raise node.error(f"{node_id}: has both `position` and `spawn_position`; keep one")
    placed = tuple(with_centre(one, point_from_carla) for one in services)
    for written, service in zip(services, placed, strict=True):
        reader.origins[None, entry_key(service)] = reader.origins[None, entry_key(written)]
    return RsuConfig(node_id, placed, point_from_carla(rsu.spawn_position), is_on_map=True)


def _services(node: Node, reader: ScenarioReader) -> tuple[tuple[ServiceConfig, ...], bool]:
    """A list of `type:` entries or a mapping by type, and whether it was the mapping."""
    if isinstance(node.value, dict):
        entries = [(name, entry, entry.plain()) for name, entry in node.value.items()]
    elif isinstance(node.value, list):
        entries = [_listed(entry) for entry in node.value if entry.value is not None]
    else:
        raise node.error("behavior_services: should be a list or a mapping of services")
    services = []
    for name, entry, arguments in entries:
        if not isinstance(arguments or {}, dict):
            raise entry.error(f"{name}: its arguments should be a mapping, not {quoted(arguments)}")
        services.append(ServiceConfig(name, tree(arguments or {})))
        reader.origins[None, entry_key(services[-1])] = entry
        try:
            check_distinct([one.service_type for one in services])
            read_arguments(name, arguments or {})
        except InputError as error:
            raise entry.at([error.key]).error(str(error)) from None
        _warn_of_ignored(name, entry, reader.warnings)
    return tuple(services), isinstance(node.value, dict)


def _warn_of_ignored(service_type: str, entry: Node, warnings: list[str]) -> None:
    """Once, however many nodes have the service."""
    ignored = getattr(BehaviorServiceRegistry.get(service_type), "ignored_arguments", ())
    if given := [key for key in ignored if entry.at([key]) is not entry]:
        text = f"{service_type}: these arguments have no effect: {', '.join(given)}"
        if not any(line.endswith(text) for line in warnings):
            warnings.append(f"{entry.file}:{entry.line}: {text}")


def _listed(entry: Node) -> tuple[str, Node, Any]:
    arguments = entry.plain()
    if isinstance(arguments, str):
        return arguments.strip(), entry, {}
    if not isinstance(arguments, dict) or not isinstance(arguments.get("type"), str):
        raise entry.error("behavior_services: each entry needs a `type`")
    return arguments.pop("type").strip(), entry, arguments
