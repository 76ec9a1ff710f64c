"""A TF topic, and when it is sent."""

from collections.abc import Iterable

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from uavsim.nodes.outlet import Outlet
from uavsim.nodes.views.agent_topics import AgentTopics
from uavsim.nodes.views.tf_bytes import tf_message
from uavsim.sim.physics.sample_hold import sample_number

TF_RATE_HZ = 50


class TfTopic:
    def __init__(self, node: Node, topic: str) -> None:
        self._outlet = Outlet(node, TFMessage, topic, 100)
        self._showing, self._sent_ticks = -1, -1

    def publish(
        self, agents: Iterable[AgentTopics], showing: int, clock_ticks: int, is_needed: bool
    ) -> None:
        """At its rate, and on any other tick where it `is_needed`."""
        is_due = self._outlet.is_due(showing, sample_number(clock_ticks, TF_RATE_HZ))
        is_behind = self._outlet.listeners and self._sent_ticks != clock_ticks
        if not (is_due or (is_needed and is_behind)):
            return
        is_fresh = self._outlet.has_newcomer or showing != self._showing
        after_ticks = -1 if is_fresh else self._sent_ticks
        self._showing, self._sent_ticks = showing, clock_ticks
        stamped = [one for agent in agents for one in agent.transforms(after_ticks, clock_ticks)]
        if stamped:
            self._outlet.publish(tf_message(stamped))

    def close(self) -> None:
        self._outlet.close()
