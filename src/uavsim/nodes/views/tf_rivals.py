"""Noticing well-known nodes that publish frames which the simulator publishes too."""

from rclpy.node import Node

from uavsim.nodes.views.naming import Naming

_LOCALISERS = ("amcl", "slam_toolbox")


class TfRivals:
    """tf2 takes both publishers' poses in turn without a word, so the robot seems to jump."""

    def __init__(self, node: Node) -> None:
        self._node, self._told = node, set[str]()

    def check(self, naming: Naming, is_described: bool) -> None:
        """Warn once of each rival on one agent's TF topic."""
        for publisher in self._node.get_publishers_info_by_topic(naming.tf):
            name = f"{publisher.node_namespace.rstrip('/')}/{publisher.node_name}"
            if publisher.node_name in _LOCALISERS and naming.map_to_odom:
                frames, argument = "map to odom", "map_to_odom"
            elif publisher.node_name == "robot_state_publisher" and naming.robot_tf:
                if naming.frames or not is_described:  # its frames have other names than ours
                    continue
                frames, argument = "the robot's frames", "robot_tf"
            else:
                continue
            if name not in self._told:
                self._told.add(name)
                self._node.get_logger().warning(
                    f"{name} publishes {frames}, and so does the simulator. "
                    f"Launch with {argument}:=false."
                )
