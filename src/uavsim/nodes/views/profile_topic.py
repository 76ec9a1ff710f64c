"""The profiles of the robots with an emulated MCU, for the node that drives them."""

from collections.abc import Sequence

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.chassis.profile_files import profile_text
from uavsim.nodes.convert import settings_message
from uavsim.nodes.names import PROFILES_TOPIC, profile_key
from uavsim.nodes.shell import LATCHED
from uavsim.parking.emulated_chassis import has_mcu
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.vehicles.parking_robot import ParkingRobotDescriptor


class ProfileTopic:
    """It carries the files' text, as `robot_description` does: a plugin's folder may be gone."""

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(msg.Settings, PROFILES_TOPIC, LATCHED)

    def follow(self, scene: Scene, names: Sequence[str]) -> None:
        texts = {
            profile_key(scene.episode, name): profile_text(agent.vehicle.profile)
            for name, agent in zip(names, scene.agents, strict=False)
            if has_mcu(agent) and isinstance(agent.vehicle, ParkingRobotDescriptor)
        }
        self._publisher.publish(settings_message(texts))
