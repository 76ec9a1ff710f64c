"""A real KS0223 and its autopilot. There is no simulator and no /clock."""

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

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
    DeclareLaunchArgument(
        "discovery",
        default_value="localhost",
        choices=["localhost", "subnet"],
        description="Who can find the nodes. With subnet, anyone on the network can drive.",
    ),
]


def stop_all(event, context):
    """Ending the link stops the robot."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed; its message is above")
    return Shutdown(reason=f"{event.process_name} ended")


def nodes(context):
    def text(name):
        return LaunchConfiguration(name).perform(context)

    def node(executable, **kinds):
        given = {
            name: ParameterValue(LaunchConfiguration(name), value_type=kind)
            for name, kind in kinds.items()
        }
        return Node(
            package="uavsim",
            executable=executable,
            exec_name=executable,
            namespace=text("namespace"),
            parameters=[given],
            output="screen",
            on_exit=stop_all,
            sigterm_timeout="3",
            # Left behind by a launch that was killed, the nodes would drive on.
            prefix="setpriv --pdeathsig TERM",
        )

    return [
        SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", text("discovery").upper()),
        node("robot_link", agent=str, host=str, port=int, addon_port=int, camera_port=int),
        node("autopilot", agent=str, set=str),
    ]


def generate_launch_description():
    return LaunchDescription([*ARGUMENTS, GroupAction([OpaqueFunction(function=nodes)])])
