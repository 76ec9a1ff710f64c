"""A real KS0223 and its autopilot. There is no simulator and no /clock."""

import runpy
from pathlib import Path
from types import SimpleNamespace

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.parameter_descriptions import ParameterValue

shared = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("shared.py"))))

ARGUMENTS = [
    DeclareLaunchArgument("host", description="The robot's name or IPv4 address."),
    DeclareLaunchArgument("port", default_value="5051", description="TCP, for commands."),
    DeclareLaunchArgument(
        "addon_port", default_value="0", description="0 is UAVSIM_ROBOT_ADDON_PORT, or 8765."
    ),
    DeclareLaunchArgument(
        "camera_port", default_value="0", description="0 is UAVSIM_ROBOT_CAMERA_PORT, or 5051."
    ),
    DeclareLaunchArgument("agent", default_value="ego", description="The robot's name in topics."),
    DeclareLaunchArgument(
        "set", default_value="", description="autopilot.KEY=VALUE pairs, split by spaces."
    ),
    DeclareLaunchArgument(
        "namespace",
        default_value="robot",
        description="One for each robot. Not the simulator's, whose commands would drive it.",
    ),
    shared.DISCOVERY,
]


def nodes(context, _given):
    def node(executable, **kinds):
        given = {
            name: ParameterValue(LaunchConfiguration(name), value_type=kind)
            for name, kind in kinds.items()
        }
        return shared.our_node(executable, given, namespace=shared.namespace(context))

    return [
        shared.discovery_range(context),
        node("robot_link", agent=str, host=str, port=int, addon_port=int, camera_port=int),
        node("autopilot", agent=str, set=str),
    ]


def generate_launch_description():
    return shared.description(__file__, ARGUMENTS, nodes)
