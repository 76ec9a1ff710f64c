"""The topics of a fleet's members, which three nodes each hold one end of."""

import functools
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

_DEPTH = 5  # a node that falls further behind skips ahead instead of steering by the past

SENSORS = ("member/sensors", msg.MemberInput)
ESTIMATE = ("member/estimate", msg.MemberEstimate)
COMMAND = ("member/command", msg.MemberCommand)


Topic = tuple[str, type]


class MemberTopics:
    """A subscription and a publisher for each member. Those that stay keep their peers."""

    def __init__(
        self, node: Node, inputs: Topic, outputs: Topic, on_message: Callable[[str, Any], None]
    ) -> None:
        self._node, self._inputs, self._outputs, self._on_message = (
            node,
            inputs,
            outputs,
            on_message,
        )
        self._ends: dict[str, tuple[str, Any, Any]] = {}

    def follow(self, names: dict[str, str]) -> None:
        """`names` has each member's name in topics, by its agent id."""
        for agent_id, (name, subscription, publisher) in list(self._ends.items()):
            if names.get(agent_id) != name:
                self._node.destroy_subscription(subscription)
                self._node.destroy_publisher(publisher)
                del self._ends[agent_id]
        (taken, taken_type), (given, given_type) = self._inputs, self._outputs
        for agent_id in names.keys() - self._ends.keys():
            name, hear = names[agent_id], functools.partial(self._on_message, agent_id)
            self._ends[agent_id] = (
                name,
                self._node.create_subscription(taken_type, f"{name}/{taken}", hear, _DEPTH),
                self._node.create_publisher(given_type, f"{name}/{given}", _DEPTH),
            )

    def publish(self, agent_id: str, message: Any) -> None:
        self._ends[agent_id][2].publish(message)
