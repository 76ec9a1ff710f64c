"""The scene as other tools see it: the clock, TF, markers and each agent's topics."""

from collections.abc import Callable

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage
from uavsim_msgs import msg

from uavsim.geometry.pose import Twist
from uavsim.nodes.agent_topics import AgentTopics
from uavsim.nodes.convert import to_message
from uavsim.nodes.emulated_ports import EmulatedPorts
from uavsim.nodes.exhibits import Exhibits
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.standard import stamp_of
from uavsim.scenario.ros_names import ros_names
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.scene import Scene

MOST_AGENTS_WITH_TOPICS = 64  # DDS discovery slows with the square of the number of topics


class Views:
    def __init__(
        self, node: Node, runtime: Runtime, on_twist: Callable[[str, Twist], None]
    ) -> None:
        self._node, self._runtime, self._on_twist = node, runtime, on_twist
        self._clock = Outlet(node, Clock, "/clock")
        self._tf = Outlet(node, TFMessage, "/tf", 100)
        self._exhibits = Exhibits(node)
        self._scene = node.create_publisher(msg.Scene, "scene", LATCHED)
        self._announced: tuple[int, bool, bool] | None = None
        self._names: list[str] = []
        self._ports = EmulatedPorts(node)
        self._agents: dict[str, AgentTopics] = {}

    def follow(self, scene: Scene) -> None:
        own = scene.agents[: scene.pool.start]  # `behavior_services` shows the traffic's cars
        names = ros_names([agent.agent_id for agent in own])
        self._names = names + [""] * len(scene.pool)
        self._ports.follow(scene, self._names)
        shown = dict(zip(names[:MOST_AGENTS_WITH_TOPICS], own, strict=False))
        self._exhibits.follow(scene, shown)
        if len(shown) < len(own):
            self._node.get_logger().warning(
                f"only the first {len(shown)} agents get topics", once=True
            )
        for name in self._agents.keys() - shown.keys():
            self._agents.pop(name).close()
        for name, agent in shown.items():
            if name not in self._agents:
                self._agents[name] = AgentTopics(self._node, name, self._on_twist)
            self._agents[name].follow(scene, agent)

    def publish_clock(self) -> None:
        ticks = self._runtime.clock_ticks
        if self._clock.is_due(0, ticks):
            self._clock.publish(Clock(clock=stamp_of(ticks)))

    def publish(self) -> None:
        """Send whatever is due for the scene as it stands."""
        runtime = self._runtime
        if not (scene := runtime.scene):
            return
        if self._announced != (now := (scene.episode, runtime.playing, runtime.emergency_stop)):
            self._announced = now
            status, config = (
                to_message(runtime.status(), msg.Status),
                to_message(scene.config, msg.SceneConfig),
            )
            self._scene.publish(
                msg.Scene(
                    status=status,
                    config=config,
                    agent_names=self._names,
                    mcu_ports=self._ports.names(len(self._names)),
                )
            )
        self._ports.publish(scene)
        clock_ticks = runtime.clock_ticks
        # Sensors are stamped on any tick, so TF goes out on each one, and ahead of them.
        if self._tf.is_due(scene.episode, scene.tick):
            stamp = stamp_of(clock_ticks)
            transforms = [
                link for agent in self._agents.values() for link in agent.transforms(stamp)
            ]
            self._tf.publish(TFMessage(transforms=transforms))
        self._exhibits.publish(clock_ticks)
        for agent in self._agents.values():
            agent.publish(clock_ticks)
