"""One agent's topics and frames."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist as TwistMessage
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, Range
from std_msgs.msg import Header

from uavsim.geometry.pose import Pose, Twist
from uavsim.nodes import standard
from uavsim.nodes.outlet import Outlet
from uavsim.scenario.scene import Scene
from uavsim.sim.descriptors import CAMERA, ULTRASONIC
from uavsim.sim.reports import pose_of
from uavsim.sim.specs import Agent

POSE_RATE_HZ = 50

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
        wanted = {"odom": Odometry}
        if agent.vehicle.ultrasonic:
            wanted["ultrasonic/front"] = Range
        if agent.camera and agent.vehicle.camera:
            wanted |= {"camera/front/image_raw": Image, "camera/front/camera_info": CameraInfo}
        for topic in self._outlets.keys() - wanted.keys():
            self._outlets.pop(topic).close()
        for topic in wanted.keys() - self._outlets.keys():
            self._outlets[topic] = Outlet(self._node, wanted[topic], f"{self._name}/{topic}")

    def close(self) -> None:
        self._node.destroy_subscription(self._cmd_vel)
        for outlet in self._outlets.values():
            outlet.close()

    def _on_cmd_vel(self, on_twist: Callable[[str, Twist], None], message: Any) -> None:
        linear = message.linear
        on_twist(self._agent.agent_id, Twist(linear.x, linear.y, linear.z, message.angular.z))

    def publish(self, clock_ticks: int) -> None:
        scene, agent, simulation = self._scene, self._agent, self._scene.simulation
        tick, reader = scene.observer.tick_of(agent.index), np.array([agent.index])

        def due(topic: str, rate_hz: float) -> Outlet | None:
            outlet = self._outlets.get(topic)
            return outlet if outlet and outlet.is_due(scene.episode, tick, rate_hz) else None

        def header(frame: str) -> Header:
            return Header(stamp=standard.stamp_of(clock_ticks), frame_id=f"{self._name}/{frame}")

        if outlet := due("odom", POSE_RATE_HZ):
            state = simulation.states(reader)[0]
            outlet.publish(standard.odometry(header("odom"), f"{self._name}/base_link", state))
        if (outlet := due("ultrasonic/front", ULTRASONIC.rate_hz)) and (
            sensor := agent.vehicle.ultrasonic
        ):
            range_m = float(simulation.sensors.ranges_m(reader)[0])
            outlet.publish(standard.ultrasonic(header("ultrasonic"), sensor, range_m))
        if outlet := due("camera/front/image_raw", CAMERA.rate_hz):
            rgb = scene.observer.pictures([agent.index])[agent.index]
            outlet.publish(standard.image(header("camera_optical"), rgb, "rgb8"))
        if (outlet := due("camera/front/camera_info", CAMERA.rate_hz)) and (camera := agent.camera):
            mount = simulation.mount_of(agent.index)
            outlet.publish(
                standard.camera_info(header("camera_optical"), mount, camera.width, camera.height)
            )

    def transforms(self, stamp: Any) -> list[Any]:
        """All of them move or change with a reset, so none goes on `/tf_static`."""
        agent, simulation = self._agent, self._scene.simulation
        body = simulation.state.bodies[agent.index]
        pose = pose_of(body)
        links = [("odom", "base_link", pose)]
        if sensor := agent.vehicle.ultrasonic:
            panned = Pose(z_m=sensor.up_m, yaw_rad=float(body["range_pan_rad"]))
            links.append(("base_link", "ultrasonic", panned.shifted(sensor.ahead_m, 0.0)))
        if agent.vehicle.camera:
            mount = simulation.mount_of(agent.index)
            camera = Pose(*mount[:6])
            if mount.onboard:
                camera = camera._replace(
                    yaw_rad=camera.yaw_rad + body["camera_pan_rad"],
                    pitch_rad=camera.pitch_rad + body["camera_tilt_rad"],
                )
            else:
                links.append(("odom", "base_level", pose._replace(pitch_rad=0.0, roll_rad=0.0)))
            links.append(("base_link" if mount.onboard else "base_level", "camera_link", camera))
            links.append(("camera_link", "camera_optical", standard.OPTICAL_IN_CAMERA))
        own = f"{self._name}/"
        return [
            standard.transform(stamp, standard.MAP_FRAME, own + "odom", Pose()),
            *(
                standard.transform(stamp, own + parent, own + child, at)
                for parent, child, at in links
            ),
        ]
