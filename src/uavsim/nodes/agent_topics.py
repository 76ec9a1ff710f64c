"""One agent's topics and frames."""

import functools
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Twist as TwistMessage
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from uavsim.geometry.pose import Pose, Twist
from uavsim.nodes import standard
from uavsim.nodes.feeds import feeds_of
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.spatial import MAP_FRAME
from uavsim.scenario.scene import Scene
from uavsim.sim.reports import pose_of
from uavsim.sim.sensors.holding import sample_number
from uavsim.sim.sensors.proximity import range_offset_m
from uavsim.sim.sensors.suite import lidar_height_m
from uavsim.sim.specs import Agent

# Only the newest command matters, and best effort hears every kind of publisher.
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class AgentTopics:
    def __init__(self, node: Node, name: str, on_twist: Callable[[str, Twist], None]) -> None:
        self._node, self._name = node, name
        self._outlets: dict[str, Outlet] = {}
        self._cmd_vel = node.create_subscription(
            TwistMessage, f"{name}/cmd_vel", functools.partial(self._on_cmd_vel, on_twist), _NEWEST
        )

    def follow(self, scene: Scene, agent: Agent) -> None:
        """Offer just the topics that this agent has. Those that stay keep their subscribers."""
        self._scene, self._agent = scene, agent
        self._feeds = {feed.topic: feed for feed in feeds_of(scene, agent.index, self._name)}
        for topic in self._outlets.keys() - self._feeds.keys():
            self._outlets.pop(topic).close()
        for topic in self._feeds.keys() - self._outlets.keys():
            self._outlets[topic] = Outlet(
                self._node, self._feeds[topic].message_type, f"{self._name}/{topic}"
            )

    def close(self) -> None:
        self._node.destroy_subscription(self._cmd_vel)
        for outlet in self._outlets.values():
            outlet.close()

    def _on_cmd_vel(self, on_twist: Callable[[str, Twist], None], message: Any) -> None:
        linear = message.linear
        on_twist(self._agent.agent_id, Twist(linear.x, linear.y, linear.z, message.angular.z))

    def publish(self, clock_ticks: int) -> None:
        simulation, index = self._scene.simulation, self._agent.index
        tick = simulation.tick_of(index)
        for topic, feed in self._feeds.items():
            if self._outlets[topic].is_due(self._scene.episode, sample_number(tick, feed.rate_hz)):
                age_ticks = tick - simulation.sensors.sample_tick(feed.sample_rate_hz, index)
                stamp = standard.stamp_of(max(clock_ticks - age_ticks, 0))
                self._outlets[topic].publish(
                    feed.make(Header(stamp=stamp, frame_id=f"{self._name}/{feed.frame}"))
                )

    def transforms(self, stamp: Any) -> list[Any]:
        """All of them move or change with a reset, so none goes on `/tf_static`."""
        agent, simulation = self._agent, self._scene.simulation
        body = simulation.state.bodies[agent.index]
        pose = pose_of(body)
        links = [("odom", "base_link", pose)]
        if simulation.sensors.has("lidar", agent.index):
            level = "base_level" if agent.vehicle.body.flies else "base_link"
            links.append((level, "lidar", Pose(z_m=lidar_height_m(agent))))
        if simulation.sensors.has("odometry", agent.index):
            links.append(("odom", "wheel_odom", simulation.vehicles[agent.index].start))
        if sensor := simulation.sensors.range_mounts[agent.index]:
            panned = Pose(z_m=sensor.up_m, yaw_rad=float(body["range_pan_rad"]))
            offset_m = range_offset_m(sensor.ahead_m, body["half_width_m"], panned.yaw_rad)
            links.append(("base_link", "ultrasonic", panned.shifted(offset_m, 0.0)))
        if agent.vehicle.camera:
            mount = simulation.cameras.mount_of(agent.index)
            camera = Pose(*mount[:6])
            if mount.onboard:
                camera = camera._replace(
                    yaw_rad=camera.yaw_rad + body["camera_pan_rad"],
                    pitch_rad=camera.pitch_rad + body["camera_tilt_rad"],
                )
            links.append(("base_link" if mount.onboard else "base_level", "camera_link", camera))
            links.append(("camera_link", "camera_optical", standard.OPTICAL_IN_CAMERA))
        if any(parent == "base_level" for parent, _, _ in links):
            links.append(("odom", "base_level", pose._replace(pitch_rad=0.0, roll_rad=0.0)))
        own = f"{self._name}/"
        return [
            standard.transform(stamp, MAP_FRAME, own + "odom", Pose()),
            *(
                standard.transform(stamp, own + parent, own + child, at)
                for parent, child, at in links
            ),
        ]
