"""Taking pictures of a network."""

from uavsim.behavior.attacks.attack import Attack
from uavsim.behavior.framework.flat import flattened
from uavsim.behavior.framework.owners import RSUManager
from uavsim.behavior.network import Network
from uavsim.behavior.picture import (
    AttackStatus,
    DetectionScore,
    RadioLink,
    ReservedPath,
    ServiceReading,
    V2xNode,
    V2xPicture,
)
from uavsim.behavior.radio import DELIVERED, LOST, Hop
from uavsim.behavior.services.aim_server.service import AIMServer
from uavsim.errors import describe
from uavsim.sim.records import TICKS_PER_S

_LINK_SHOWN_TICKS = TICKS_PER_S // 2
_UNWATCHED_TICKS = 60 * TICKS_PER_S  # long enough for a slow onlooker of a fast world


def status_of(attack: Attack) -> AttackStatus:
    return AttackStatus(
        attack.name,
        attack.status,
        attack.reason,
        tuple(attack.targets),
        attack.effect,
        tuple(attack.history),
    )


class NetworkMonitor:
    """It listens to the radio from a look on, and gives that up when nobody looks any more."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._heard: dict[tuple[str, str], tuple[int, str]] = {}
        self._looked_tick = 0

    def look(self, node_id: str) -> V2xPicture:
        """With the states of `node_id`. If there is no such node, they are the first RSU's."""
        network = self.network
        self._looked_tick = tick = network.tick
        if self._hear not in network.radio.watchers:
            network.radio.watchers.append(self._hear)
        self._heard = {
            pair: last for pair, last in self._heard.items() if tick - last[0] <= _LINK_SHOWN_TICKS
        }
        nodes = tuple(
            V2xNode(node.id, isinstance(node, RSUManager), *node.location[:2])
            for node in network.nodes.values()
        )
        if node_id not in network.nodes and nodes:
            node_id = max(nodes, key=lambda node: node.is_rsu).node_id
        return V2xPicture(
            network.setup.episode,
            tick,
            nodes,
            tuple(network.sightings),
            self._reservations(),
            tuple(RadioLink(*pair, fate) for pair, (_, fate) in self._heard.items()),
            self._states(node_id) if nodes else (),
            tuple(map(status_of, network.attacks)),
            dict(network.radio.counts),
            dict(sorted(network.counts.items())),
            self._detection(),
        )

    def _detection(self) -> tuple[DetectionScore, ...]:
        keys = DetectionScore._fields[1:]
        return tuple(
            DetectionScore(name, *(-1 if figures[key] is None else figures[key] for key in keys))
            for name, figures in self.network.reception.figures().items()
        )

    def _hear(self, tick: int, hop: Hop, fate: str) -> None:
        if tick - self._looked_tick > _UNWATCHED_TICKS:
            radio = self.network.radio  # a new list, since the radio is walking the old one
            radio.watchers = [watcher for watcher in radio.watchers if watcher != self._hear]
        elif fate in (DELIVERED, LOST):
            self._heard[hop.sender_id, hop.receiver_id] = (tick, fate)

    def _reservations(self) -> tuple[ReservedPath, ...]:
        return tuple(
            ReservedPath(
                name,
                one.is_confirmed,
                tuple(place[0] for place in one.trajectory),
                tuple(place[1] for place in one.trajectory),
            )
            for node in self.network.nodes.values()
            for service in node.services.values()
            if isinstance(service, AIMServer)
            for name, one in service.reservations.items()
            if not one.is_void
        )

    def _states(self, node_id: str) -> tuple[ServiceReading, ...]:
        readings = []
        for service_type, state in self.network.nodes[node_id].behavior_service_states.items():
            try:
                values = flattened(state)
            except Exception as error:  # a user's state may do anything
                values = {"error": describe(error)}
            readings.append(ServiceReading(node_id, service_type, type(state).__name__, values))
        return tuple(readings)
