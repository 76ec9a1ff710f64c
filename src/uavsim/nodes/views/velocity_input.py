"""A `cmd_vel` topic of either type, which says so when a publisher uses the other."""

from collections.abc import Callable
from typing import Any

from geometry_msgs import msg as geometry
from rclpy.node import Node

from uavsim.geometry.pose import Twist
from uavsim.nodes.shell import NEWEST

CMD_VEL_TYPES = {"twist": geometry.Twist, "stamped": geometry.TwistStamped}
_CHOICE_OF = {f"geometry_msgs/msg/{kind.__name__}": key for key, kind in CMD_VEL_TYPES.items()}


class VelocityInput:
    def __init__(
        self, node: Node, topic: str, choice: str, on_twist: Callable[[Twist], None]
    ) -> None:
        self._node, self._choice, self._on_twist = node, choice, on_twist
        self._subscription = node.create_subscription(
            CMD_VEL_TYPES[choice], topic, self._hear, NEWEST
        )
        self._topic = node.resolve_topic_name(topic)
        self._named: set[bytes] = set()

    def _hear(self, message: Any) -> None:
        twist = message.twist if self._choice == "stamped" else message
        linear = twist.linear
        self._on_twist(Twist(linear.x, linear.y, linear.z, twist.angular.z))

    def name_mismatches(self) -> None:
        """Once for each publisher of another type. DDS drops its messages without a word."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        strangers = {
            bytes(one.endpoint_gid): one
            for one in publishers
            if _CHOICE_OF.get(one.topic_type) != self._choice
            and one.node_name != "_NODE_NAME_UNKNOWN_"  # its name is still on its way
        }
        wanted = CMD_VEL_TYPES[self._choice].__name__
        for one in (strangers[key] for key in strangers.keys() - self._named):
            cure = f"Publish geometry_msgs/msg/{wanted}"
            if choice := _CHOICE_OF.get(one.topic_type):
                nav2 = f"enable_stamped_cmd_vel: {str(self._choice == 'stamped').lower()}"
                cure = f"Launch with cmd_vel:={choice}, or publish {wanted} (in Nav2, {nav2})"
            self._node.get_logger().error(
                f"{one.node_namespace.rstrip('/')}/{one.node_name} publishes {one.topic_type} on "
                f"{self._topic}, which takes {wanted}, so nothing arrives. {cure}."
            )
        self._named = set(strangers)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
