"""The behavior sections of a scenario file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from uavsim.behavior.attacks.files import read_attack
from uavsim.behavior.attacks.schema import MOST_ATTACKS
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
from uavsim.errors import InputError, quoted
from uavsim.files.document import Node
from uavsim.params import parse_point
from uavsim.scenario.format.schema import Place, Section, Settings
from uavsim.scenario.runtime.subsystem import Origins
from uavsim.sim.setup.blueprint import LONGEST_ID, MOST_AGENTS

MOST_LISTED_CAVS = 10_000


class _SnakeSection(Section):
    """The behavior sections spell their keys with underscores."""

    model_config = ConfigDict(alias_generator=str)


class VehicleBaseSection(_SnakeSection):
    behavior_services: Any = None


class _NodeSection(VehicleBaseSection):
    id: str = Field(min_length=1, max_length=LONGEST_ID)
    name: str = ""


class CavSection(_NodeSection):
    agent_id: str = ""
    junction: int = Field(default=0, ge=0)
    from_arm: str = Field(default="", alias="from")
    to_arm: str = Field(default="", alias="to")
    depart_s: float = Field(default=0.0, ge=0, le=1e7)


class RsuSection(_NodeSection):
    position: Place | None = None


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
    file: BehaviorKeys,
    root: Node,
    base: BehaviorConfig | None,
    params: dict[str, str],
    origins: Origins,
) -> BehaviorConfig | None:
    """`base` with what `file` says. A list replaces a list, and a mapping of services merges."""
    nodes = file.scenario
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
        services, merges = _services(node, origins)
        config = config._replace(
            base_services=merged(config.base_services, services) if merges else services,
            params={**config.params, FOR_AGENTS: "true"},
        )
    if nodes.single_cav_list is not None:
        cavs = (
            _cav(cav, root.at(["scenario", "single_cav_list", index]), origins)
            for index, cav in enumerate(nodes.single_cav_list)
        )
        config = config._replace(cavs=tuple(cavs))
    if nodes.rsu_list is not None:
        rsus = (
            _rsu(rsu, root.at(["scenario", "rsu_list", index]), origins)
            for index, rsu in enumerate(nodes.rsu_list)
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


def _node_id(prefix: str, written: str) -> str:
    return written if written.startswith(prefix) else prefix + written


def _own_services(
    section: CavSection | RsuSection, node: Node, origins: Origins
) -> tuple[tuple[ServiceConfig, ...], bool]:
    if section.behavior_services is None:
        return (), True
    return _services(node.at(["behavior_services"]), origins)


def _cav(cav: CavSection, node: Node, origins: Origins) -> CavConfig:
    origins[None, node_id := _node_id("cav-", cav.id)] = node
    if cav.agent_id and (cav.from_arm or cav.to_arm or cav.depart_s or cav.junction):
        raise node.error(f"{node_id}: an agent has its own spawn and route; give those instead")
    return CavConfig(
        node_id,
        *_own_services(cav, node, origins),
        cav.agent_id,
        cav.junction,
        cav.from_arm,
        cav.to_arm,
        cav.depart_s,
    )


def _rsu(rsu: RsuSection, node: Node, origins: Origins) -> RsuConfig:
    origins[None, node_id := _node_id("rsu-", rsu.id)] = node
    position_m = parse_point(rsu.position, height_m=0.0) if rsu.position else None
    return RsuConfig(node_id, _own_services(rsu, node, origins)[0], position_m)


def _services(node: Node, origins: Origins) -> tuple[tuple[ServiceConfig, ...], bool]:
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
        origins[None, entry_key(services[-1])] = entry
        try:
            check_distinct([one.service_type for one in services])
            read_arguments(name, arguments or {})
        except InputError as error:
            raise entry.at([error.key]).error(str(error)) from None
    return tuple(services), isinstance(node.value, dict)


def _listed(entry: Node) -> tuple[str, Node, Any]:
    arguments = entry.plain()
    if isinstance(arguments, str):
        return arguments.strip(), entry, {}
    if not isinstance(arguments, dict) or not isinstance(arguments.get("type"), str):
        raise entry.error("behavior_services: each entry needs a `type`")
    return arguments.pop("type").strip(), entry, arguments
