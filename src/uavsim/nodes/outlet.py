"""A topic that costs nothing while nobody listens."""

from typing import Any

from rclpy.event_handler import PublisherEventCallbacks
from rclpy.node import Node


class Outlet:
    """Reliable, so that reliable and best-effort subscribers can both read it."""

    def __init__(self, node: Node, message_type: type, topic: str, qos: Any = 10) -> None:
        self._node = node
        # Each event handler slows every turn of the executor, and subscribers warn of bad QoS too.
        unwatched = PublisherEventCallbacks(use_default_callbacks=False)
        self._publisher = node.create_publisher(message_type, topic, qos, event_callbacks=unwatched)
        self.publish = self._publisher.publish
        self._listeners = 0
        self._period: tuple[int, int] | None = None

    @property
    def is_heard(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def is_due(self, episode: int, period: int) -> bool:
        """Once in each numbered period, and for each newcomer, even in a paused world."""
        before, self._listeners = self._listeners, self._publisher.get_subscription_count()
        if not self._listeners:
            return False
        last, self._period = self._period, (episode, period)
        return self._period != last or self._listeners > before

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
