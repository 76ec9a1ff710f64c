"""A `cmd_vel` topic, of the type that was chosen or that its publishers use."""

from collections.abc import Callable
from typing import Any

from geometry_msgs import msg as geometry
from rclpy.node import Node

from uavsim.geometry.pose import Twist
from uavsim.nodes.shell import NEWEST

AUTO = "auto"
CMD_VEL_TYPES = {"twist": geometry.Twist, "stamped": geometry.TwistStamped}
_CHOICE_OF = {f"geometry_msgs/msg/{kind.__name__}": key for key, kind in CMD_VEL_TYPES.items()}


class VelocityInput:
    """One type at a time, since Fast DDS lets a process have no more on one topic."""

    def __init__(
        self, node: Node, topic: str, choice: str, on_twist: Callable[[Twist], None]
    ) -> None:
        self._node, self._follows, self._on_twist = node, choice == AUTO, on_twist
        self._name, self._topic = topic, node.resolve_topic_name(topic)
        self._named: set[bytes] = set()
        self._open("twist" if self._follows else choice)

    def _open(self, choice: str) -> None:
        self._choice = choice
        self._subscription = self._node.create_subscription(
            CMD_VEL_TYPES[choice], self._name, self._hear, NEWEST
        )

    def _hear(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        linear = twist.linear
        self._on_twist(Twist(linear.x, linear.y, linear.z, twist.angular.z))

    def check_publishers(self) -> None:
        """DDS drops messages of another type without a word. Change over, or name the sender."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        used = {_CHOICE_OF[one.topic_type] for one in publishers if one.topic_type in _CHOICE_OF}
        if self._follows and used and self._choice not in used:
            self.close()
            self._open(used.pop())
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
                first = (
                    f"End the publishers of {wanted}"
                    if self._follows
                    else f"Launch with cmd_vel:={choice}"
                )
                cure = f"{first}, or publish {wanted} (in Nav2, {nav2})"
            self._node.get_logger().error(
                f"{one.node_namespace.rstrip('/')}/{one.node_name} publishes {one.topic_type} on "
                f"{self._topic}, which takes {wanted}, so nothing arrives. {cure}."
            )
        self._named = set(strangers)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
