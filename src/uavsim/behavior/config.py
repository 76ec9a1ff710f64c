"""What a scene says about behavior services. As elsewhere in a reset, values are still text."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from uavsim.errors import InputError
from uavsim.geometry.pose import Vector


class TreeItem(NamedTuple):
    """Nested data travels as its parts in reading order, since a message cannot hold itself."""

    depth: int
    key: str  # blank in a list
    kind: str  # mapping, list or text
    text: str = ""


Tree = tuple[TreeItem, ...]


class ServiceConfig(NamedTuple):
    service_type: str
    arguments: Tree = ()


class CavConfig(NamedTuple):
    """A connected vehicle: an agent of the scene, or else a car that crosses a junction once."""

    node_id: str
    services: tuple[ServiceConfig, ...] = ()
    extends_base: bool = True  # else `services` replace those that every vehicle has
    agent_id: str = ""
    junction: int = 0
    from_arm: str = ""
    to_arm: str = ""
    depart_s: float = 0.0
    # On a road network, the arms are edges. These take their place, in the map's own coordinates.
    spawn_m: Vector | None = None
    spawn_yaw_rad: float | None = None
    destination_m: Vector | None = None


class RsuConfig(NamedTuple):
    node_id: str
    services: tuple[ServiceConfig, ...] = ()
    position_m: Vector | None = None  # by default the n-th stands at the n-th junction
    is_on_map: bool = False  # its positions are in a road network's own coordinates


class AttackConfig(NamedTuple):
    content: Tree  # of its file, under `attack`


DEFAULT_SERVICES = tuple(
    map(ServiceConfig, ("self_informer", "default_movement_request", "movement_controller"))
)


class BehaviorConfig(NamedTuple):
    base_services: tuple[ServiceConfig, ...] = DEFAULT_SERVICES
    cavs: tuple[CavConfig, ...] = ()
    rsus: tuple[RsuConfig, ...] = ()
    attacks: tuple[AttackConfig, ...] = ()
    params: Mapping[str, str] = MappingProxyType({})

    def services_of(self, cav: CavConfig) -> tuple[ServiceConfig, ...]:
        return merged(self.base_services, cav.services) if cav.extends_base else cav.services


def merged(
    base: tuple[ServiceConfig, ...], more: tuple[ServiceConfig, ...]
) -> tuple[ServiceConfig, ...]:
    """Both lists. Where they share a service, its arguments merge."""
    arguments = {service.service_type: untree(service.arguments) for service in base}
    for service in more:
        arguments.setdefault(service.service_type, {}).update(untree(service.arguments))
    return tuple(ServiceConfig(name, tree(own)) for name, own in arguments.items())


def tree(mapping: Mapping[str, Any]) -> Tree:
    return tuple(_items(mapping, 0))


def _items(parent: Any, depth: int) -> Iterator[TreeItem]:
    children = parent.items() if isinstance(parent, Mapping) else (("", one) for one in parent)
    for key, child in children:
        if isinstance(child, Mapping | list | tuple):
            yield TreeItem(depth, key, "mapping" if isinstance(child, Mapping) else "list")
            yield from _items(child, depth + 1)
        elif child is not None:
            yield TreeItem(depth, key, "text", str(child))


def untree(items: Tree) -> dict[str, Any]:
    root: dict[str, Any] = {}
    parents: list[Any] = [root]
    for depth, key, kind, text in items:
        if not 0 <= depth < len(parents):
            raise InputError(f"nested data skips a level at {key!r}")
        del parents[depth + 1 :]
        value: Any = text if kind == "text" else {} if kind == "mapping" else []
        if isinstance(parents[-1], dict):
            parents[-1][key] = value
        else:
            parents[-1].append(value)
        if kind != "text":
            parents.append(value)
    return root
