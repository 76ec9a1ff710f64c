"""A topic that costs nothing while nobody listens."""

import time
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

# A best-effort subscriber drops what is sent before it has found the publisher in its turn.
_REPEATS_AFTER_S = (0.3, 1.0, 3.0)
_QUIET_S = 0.25  # a topic that moves on within this needs no repeat


class Outlet:
    """A publisher that knows when a message is due. Every kind of subscriber can read it."""

    def __init__(self, node: Node, message_type: type, topic: str, qos: Any = 10) -> None:
        self._node, self._settings = node, (message_type, topic, qos)
        self._publisher = self._open()
        self._is_latched = (
            self._publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        )
        self._period: tuple[int, int] | None = None
        self.listeners = 0  # when `is_due` last looked
        self.has_newcomer = False
        self._repeats_at_s: list[float] = []
        self._due_at_s = 0.0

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
        self.has_newcomer = for_newcomers and self._greets(self.listeners > before)
        if not self.listeners:
            if self._is_latched and self._period and self._period[0] != episode:
                # The next subscriber would first get the old episode's message. This drops it.
                self.close()
                self._publisher, self._period = self._open(), None
            return False
        last, self._period = self._period, (episode, period)
        if is_due := self._period != last or self.has_newcomer:
            self._due_at_s = time.monotonic()
        return is_due

    def _greets(self, has_grown: bool) -> bool:
        """When a subscriber joins, and again while a best-effort one may have missed that."""
        if not (has_grown or self._repeats_at_s):
            return False
        now_s = time.monotonic()
        if has_grown:
            self._repeats_at_s = [now_s + delay_s for delay_s in _REPEATS_AFTER_S]
            return True
        if now_s < self._repeats_at_s[0]:
            return False
        del self._repeats_at_s[0]
        topic = self._publisher.topic_name
        return now_s - self._due_at_s >= _QUIET_S and any(
            one.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
            for one in self._node.get_subscriptions_info_by_topic(topic)
        )

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
