"""A topic that costs nothing while nobody listens."""

from typing import Any

from rclpy.event_handler import PublisherEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy


class Outlet:
    """Reliable, so that reliable and best-effort subscribers can both read it."""

    def __init__(self, node: Node, message_type: type, topic: str, qos: Any = 10) -> None:
        self._node, self._settings = node, (message_type, topic, qos)
        self._publisher = self._open()
        self._is_latched = (
            self._publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        )
        self._period: tuple[int, int] | None = None
        self.listeners = 0  # when `is_due` last looked
        self.has_newcomer = False

    def _open(self) -> Any:
        # An agent has dozens of topics, and their subscribers warn of bad QoS themselves.
        unwatched = PublisherEventCallbacks(use_default_callbacks=False)
        return self._node.create_publisher(*self._settings, event_callbacks=unwatched)

    def publish(self, message: Any) -> None:
        """A message, or its CDR bytes."""
        self._publisher.publish(message)

    @property
    def is_heard(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def is_due(self, episode: int, period: int, *, for_newcomers: bool = True) -> bool:
        """Once in each numbered period, and for each newcomer, even in a paused world."""
        before, self.listeners = self.listeners, self._publisher.get_subscription_count()
        self.has_newcomer = self.listeners > before
        if not self.listeners:
            if self._is_latched and self._period and self._period[0] != episode:
                # The next subscriber would first get the old episode's message. This drops it.
                self.close()
                self._publisher, self._period = self._open(), None
            return False
        last, self._period = self._period, (episode, period)
        return self._period != last or (for_newcomers and self.has_newcomer)

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
