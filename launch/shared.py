"""What every launch file does alike. They load it by its path, since launch runs outside .venv."""

from launch.actions import DeclareLaunchArgument, SetEnvironmentVariable, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

DISCOVERY = DeclareLaunchArgument(
    "discovery",
    default_value="localhost",
    choices=["localhost", "subnet"],
    description="Who can find the nodes. With subnet, anyone on the network can drive.",
)


def discovery_range(context):
    wanted = LaunchConfiguration("discovery").perform(context)
    return SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", wanted.upper())


def _stop_all(event, context):
    """Half a system is of no use, and ending a robot's driver stops the robot."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed; its message is above")
    return Shutdown(reason=f"{event.process_name} ended")


def our_node(executable, parameters, **options):
    return Node(
        package="uavsim",
        executable=executable,
        exec_name=executable,
        parameters=[parameters] if parameters else None,
        output="screen",
        on_exit=_stop_all,
        sigterm_timeout="3",
        # Left behind by a launch that was killed, the nodes would drive on.
        prefix="setpriv --pdeathsig TERM",
        **options,
    )
