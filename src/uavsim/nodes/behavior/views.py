"""The behavior layer as other tools see it: radio traffic, states, attacks and markers."""

import contextlib
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg
from visualization_msgs.msg import MarkerArray

from uavsim.behavior.exchange import PERIOD_TICKS, BehaviorInput
from uavsim.behavior.framework.flat import flattened
from uavsim.behavior.monitor import status_of
from uavsim.behavior.network import Network
from uavsim.behavior.picture import AttackStatus
from uavsim.behavior.radio import Hop
from uavsim.errors import describe
from uavsim.nodes.behavior.markers import DrawnLink, behavior_markers
from uavsim.nodes.convert import pack_values, to_message
from uavsim.nodes.names import NO_BEHAVIOR_EPISODE
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED, STEADY_CLOCK

_SHOWN_EVERY_TICKS = 2 * PERIOD_TICKS
_REFRESH_S = 0.2
_TRAFFIC_QUEUE_DEPTH = 100


class BehaviorViews:
    def __init__(self, node: Node) -> None:
        self._log = node.get_logger()
        self._traffic = Outlet(node, msg.V2xTraffic, "behavior/traffic", _TRAFFIC_QUEUE_DEPTH)
        self._states = Outlet(node, msg.ServiceStates, "behavior/states")
        self._attacks = Outlet(node, msg.AttackStatuses, "behavior/attacks", LATCHED)
        self._markers = Outlet(node, MarkerArray, "behavior/markers")
        self._timer = node.create_timer(_REFRESH_S, self._refresh, clock=STEADY_CLOCK)
        self.follow(None)

    def follow(self, network: Network | None) -> None:
        self._network = network
        self._now = BehaviorInput(network.setup.episode if network else NO_BEHAVIOR_EPISODE, 0, ())
        self._ended: list[tuple[Hop, str]] = []
        self._links: set[DrawnLink] = set()
        self._told: list[AttackStatus] | None = None
        self._refresh()
        (self._timer.reset if network else self._timer.cancel)()

    def before_tick(self) -> None:
        assert self._network
        is_watched = self._traffic.is_heard or self._markers.is_heard
        radio = self._network.radio
        others = [watcher for watcher in radio.watchers if watcher != self._watch]
        radio.watchers = [*others, self._watch] if is_watched else others

    def _watch(self, _tick: int, hop: Hop, fate: str) -> None:
        self._ended.append((hop, fate))

    def after_tick(self, question: BehaviorInput) -> None:
        self._now = question
        ended, self._ended = self._ended, []
        if self._markers.is_heard:
            self._links.update(
                DrawnLink(hop.sender_id, hop.receiver_id, fate) for hop, fate in ended
            )
        if ended and self._traffic.is_heard:
            with self._sparing_the_node("traffic"):
                messages = list(_v2x_messages(ended))
                self._traffic.publish(msg.V2xTraffic(**self._when(), messages=messages))
        self._publish_scene()

    def _refresh(self) -> None:
        """Also in a paused world, where a newcomer would otherwise hear nothing."""
        self.publish_attacks()
        self._publish_scene()

    def _when(self) -> dict[str, int]:
        return {"episode": self._now.episode, "tick": self._now.tick}

    def _publish_scene(self) -> None:
        episode, period = self._now.episode, self._now.tick // _SHOWN_EVERY_TICKS
        if self._states.is_due(episode, period):
            with self._sparing_the_node("states"):
                states = list(_states(self._network)) if self._network else []
                self._states.publish(msg.ServiceStates(**self._when(), states=states))
        if self._markers.is_due(episode, period):
            links, self._links = self._links, set()
            with self._sparing_the_node("markers"):
                self._markers.publish(behavior_markers(self._network, self._now.sightings, links))

    def publish_attacks(self) -> None:
        attacks = [status_of(one) for one in (self._network.attacks if self._network else ())]
        if attacks != self._told:
            self._told = attacks
            with self._sparing_the_node("attacks"):
                packed = [to_message(one, msg.AttackStatus) for one in attacks]
                self._attacks.publish(msg.AttackStatuses(**self._when(), attacks=packed))

    @contextlib.contextmanager
    def _sparing_the_node(self, topic: str) -> Iterator[None]:
        """Users' objects are read here, and looking at a run must not end it."""
        try:
            yield
        except Exception as error:
            self._log.error(
                f"behavior/{topic} skips a message: {describe(error)}", throttle_duration_sec=5.0
            )


def _v2x_messages(ended: list[tuple[Hop, str]]) -> Iterator[Any]:
    payloads: dict[int, Any] = {}  # a broadcast's is packed once
    for (sent_tick, sender_id, receiver_id, message, *_), fate in ended:
        if id(message.payload) not in payloads:
            payloads[id(message.payload)] = pack_values(flattened(message.payload))
        yield msg.V2xMessage(
            src_owner_id=message.src_owner_id,
            src_service_type=message.src_service_type,
            dst_owner_id=message.dst_owner_id,
            dst_service_type=message.dst_service_type,
            sender_id=sender_id,
            receiver_id=receiver_id,
            sent_tick=sent_tick,
            fate=fate,
            payload_type=type(message.payload).__name__,
            payload=payloads[id(message.payload)],
        )


def _states(network: Network) -> Iterator[Any]:
    for owner in network.nodes.values():
        for service_type, state in owner.behavior_service_states.items():
            yield msg.ServiceState(
                owner_id=owner.id,
                service_type=service_type,
                state_type=type(state).__name__,
                state=pack_values(flattened(state)),
            )
