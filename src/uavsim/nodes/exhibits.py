"""What the scene looks like, for rviz2."""

from collections.abc import Mapping

from rclpy.node import Node
from visualization_msgs.msg import MarkerArray

from uavsim.geometry.pose import Pose
from uavsim.nodes.markers import scene_markers
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED
from uavsim.scenario.scene import Scene
from uavsim.sim.specs import Agent


class Exhibits:
    def __init__(self, node: Node) -> None:
        self._markers = Outlet(node, MarkerArray, "markers", LATCHED)

    def follow(self, scene: Scene, shown: Mapping[str, Agent]) -> None:
        """`shown` are the agents that have topics and frames, by their names there."""
        self._scene, self._shown = scene, shown

    def moving_links(self, agent: Agent) -> list[tuple[str, str, Pose]]:
        """Parent, child and pose of each link of the agent's model that TF has to place."""
        return []

    def publish(self, clock_ticks: int) -> None:
        if self._markers.is_due(self._scene.episode, 0):
            self._markers.publish(scene_markers(self._scene, list(self._shown)))
