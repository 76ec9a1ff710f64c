"""Where a node leaves notes for the one that takes its place."""

from rclpy.node import Node

from uavsim.nodes.shell import parameter


def state_dir(node: Node) -> str:
    about = "A folder for what it needs to rejoin after a kill. The launch gives it one."
    return parameter(node, "state_dir", "", about)
