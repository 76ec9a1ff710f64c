"""One agent's topics and frames, and the TF topics that carry the frames."""

from collections.abc import Callable, Iterable

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from uavsim.geometry.pose import Twist
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.views.naming import Naming
from uavsim.nodes.views.standard import filled, message_class
from uavsim.nodes.views.tf_bytes import tf_message
from uavsim.nodes.views.velocity_input import VelocityInput
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.topics.feeds import Feed, feeds_of
from uavsim.scenario.topics.frames import AgentFrames, TfLink
from uavsim.scenario.topics.messages import header
from uavsim.sim.physics.sample_hold import sample_number
from uavsim.sim.specs import Agent

TF_RATE_HZ = 50
_MODEL_RATE_HZ = 20


class AgentTopics:
    def __init__(
        self,
        node: Node,
        naming: Naming,
        cmd_vel: str,
        on_twist: Callable[[str, Twist], None],
        moving_links: Callable[[Agent], list[TfLink]],
    ) -> None:
        self._node, self.naming, self._moving_links = node, naming, moving_links
        self._static: tuple[list[TfLink], Outlet] | None = None
        self._outlets: dict[str, Outlet] = {}
        self.cmd_vel = VelocityInput(
            node,
            f"{naming.topics}cmd_vel",
            cmd_vel,
            lambda twist: on_twist(self._agent.agent_id, twist),
        )

    def follow(self, scene: Scene, agent: Agent) -> None:
        """Offer just the topics that this agent has. Those that stay keep their subscribers."""
        self._simulation, self._agent = scene.simulation, agent
        naming, prefix = self.naming, self.naming.frames
        self._frames = frames = AgentFrames(
            scene.simulation, agent.index, prefix, naming.map_to_odom, with_tree=False
        )
        self._fix(frames.named(frames.joints.fixed) if frames.joints and naming.robot_tf else [])
        self._feeds = {feed.topic: feed for feed in feeds_of(scene, agent.index, prefix)}
        self._classes = {
            topic: message_class(feed.message_type) for topic, feed in self._feeds.items()
        }
        self._sample_rates_hz = {feed.sample_rate_hz for feed in self._feeds.values()}
        self._heard = list(self._feeds)
        self._model_period, self._model = -1, list[TfLink]()
        for topic in self._outlets.keys() - self._feeds.keys():
            self._outlets.pop(topic).close()
        for topic in self._feeds.keys() - self._outlets.keys():
            self._outlets[topic] = Outlet(self._node, self._classes[topic], naming.topics + topic)

    def _fix(self, links: list[TfLink]) -> None:
        """A described robot's rigid links are static, as robot_state_publisher has them."""
        if self._static and self._static[0] != links:
            self._static[1].close()
            self._static = None
        if links and not self._static:
            self._static = links, Outlet(self._node, TFMessage, f"{self.naming.tf}_static", LATCHED)
            self._static[1].publish(tf_message([(0, links)]))

    def close(self) -> None:
        self._fix([])
        self.cmd_vel.close()
        for outlet in self._outlets.values():
            outlet.close()

    def due(self, showing: int, seeks_listeners: bool) -> list[Feed]:
        """The feeds to publish now. Without `seeks_listeners`, unheard ones are not even asked."""
        topics = list(self._feeds) if seeks_listeners else self._heard
        if not topics:
            return []
        tick, outlets = self._simulation.tick_of(self._agent.index), self._outlets
        due = [
            feed
            for feed in map(self._feeds.__getitem__, topics)
            if outlets[feed.topic].is_due(showing, sample_number(tick, feed.rate_hz))
        ]
        self._heard = [topic for topic in topics if outlets[topic].listeners]
        return due

    def _sampled_at(self, rate_hz: float, clock_ticks: int) -> int:
        simulation, index = self._simulation, self._agent.index
        if rate_hz not in simulation.sensors.held:
            return clock_ticks
        age_ticks = simulation.tick_of(index) - simulation.sensors.sample_tick(rate_hz, index)
        return max(clock_ticks - age_ticks, 0)

    def publish(self, feeds: list[Feed], clock_ticks: int) -> None:
        for feed in feeds:
            ticks = self._sampled_at(feed.sample_rate_hz, clock_ticks)
            fields = feed.make(header(ticks, feed.frame))
            self._outlets[feed.topic].publish(filled(self._classes[feed.topic](), fields))

    def transforms(self, after_ticks: int, clock_ticks: int) -> list[tuple[int, list[TfLink]]]:
        """The frames now, and as they were at each sensor's sample since `after_ticks`.

        Several ticks may pass between two messages, and tf2 would have to guess at those poses.
        """
        sensors = self._simulation.sensors
        samples = {self._sampled_at(hz, clock_ticks): hz for hz in self._sample_rates_hz}
        earlier = [
            (ticks, self._frames.links(sensors.moment(rate_hz)))
            for ticks, rate_hz in sorted(samples.items())
            if after_ticks < ticks < clock_ticks
        ]
        # A wheel's last angle is sent again: rviz2 would draw an older stamp behind the car.
        if self._model_period != (period := sample_number(clock_ticks, _MODEL_RATE_HZ)):
            self._model_period = period
            if not (joints := self._frames.joints):
                self._model = self._frames.named(self._moving_links(self._agent))
            elif self.naming.robot_tf:
                self._model = self._frames.named(joints.poses())
        return [*earlier, (clock_ticks, self._frames.links(sensors.now) + self._model)]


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
