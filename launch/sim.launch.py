"""The simulator and its HTTP API as a ROS 2 graph."""

import runpy
from pathlib import Path
from types import SimpleNamespace

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.substitutions import EnvironmentVariable, LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

shared = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("shared.py"))))

SWITCH = ["true", "false", "True", "False"]

ARGUMENTS = [
    DeclareLaunchArgument(
        "scenario",
        default_value="corridor",
        description="A scenario file or a shipped name. It starts playing. `none` starts empty.",
    ),
    DeclareLaunchArgument("seed", default_value="", description="Replaces the scenario's seed."),
    DeclareLaunchArgument(
        "lockstep",
        default_value="false",
        choices=SWITCH,
        description="While playing, wait for every controller's answer, so that a run repeats.",
    ),
    DeclareLaunchArgument(
        "set",
        default_value="",
        description="KEY=VALUE pairs, split by spaces, that override every reset.",
    ),
    shared.DISCOVERY,
    DeclareLaunchArgument(
        "fleet",
        default_value="true",
        choices=SWITCH,
        description="Start the estimator, controller and driver that a scene's fleet needs.",
    ),
    DeclareLaunchArgument(
        "behavior",
        default_value="true",
        choices=SWITCH,
        description="Start the node that runs a scene's behavior services.",
    ),
    DeclareLaunchArgument(
        "behavior_files",
        default_value="",
        description="Python files with your own services or attack stages, split by spaces.",
    ),
    DeclareLaunchArgument(
        "autopilot",
        default_value="true",
        choices=SWITCH,
        description="Start the node that runs ONNX policies.",
    ),
    DeclareLaunchArgument("rviz", default_value="false", choices=SWITCH, description="Open rviz2."),
    DeclareLaunchArgument(
        "api_port",
        default_value=EnvironmentVariable("UAVSIM_API_PORT", default_value="8000"),
        description="The runtime API's port. 0 picks a free one.",
    ),
    DeclareLaunchArgument(
        "operator_port",
        default_value=EnvironmentVariable("UAVSIM_OPERATOR_PORT", default_value="5210"),
        description="The operator API's port. 0 picks a free one.",
    ),
    DeclareLaunchArgument(
        "api_host",
        default_value=EnvironmentVariable("UAVSIM_API_HOST", default_value="127.0.0.1"),
        description="Where the API listens. Any but loopback needs UAVSIM_API_TOKEN.",
    ),
    DeclareLaunchArgument(
        "twin",
        default_value="true",
        choices=SWITCH,
        description="Start the node that mirrors a real car.",
    ),
    DeclareLaunchArgument(
        "twin_port",
        default_value=EnvironmentVariable("UAVSIM_TWIN_PORT", default_value=""),
        description="The twin's port. 0 picks a free one, as does blank if 9000 is busy.",
    ),
    DeclareLaunchArgument(
        "twin_host",
        default_value="127.0.0.1",
        description="Where the twin listens. Any but loopback needs twin_allow.",
    ),
    DeclareLaunchArgument(
        "twin_allow",
        default_value="",
        description="Addresses and networks that may drive the twin, split by spaces or commas.",
    ),
    DeclareLaunchArgument(
        "twin_framing",
        default_value="json",
        description="On TCP: json, or a 4-byte prefix: length (big-endian) or length-le.",
    ),
    DeclareLaunchArgument(
        "twin_reply_port",
        default_value="0",
        description="Where the twin's UDP replies go. 0 is the sender's own port.",
    ),
    DeclareLaunchArgument(
        "twin_gyro", default_value="", description="Steer the twin by this IMU field, such as -gz."
    ),
    DeclareLaunchArgument(
        "twin_scenes", default_value="", description="A file of your own scenes for the twin."
    ),
]


def nodes(context):
    def text(name):
        return LaunchConfiguration(name).perform(context)

    def verbatim(name):
        return ParameterValue(LaunchConfiguration(name), value_type=str)

    def port(name):
        if not text(name).isdecimal():
            raise RuntimeError(f"{name} should be a number, not {text(name)!r}")
        return int(text(name))

    parameters = {
        "sim_runtime": {
            **{name: verbatim(name) for name in ("scenario", "seed", "set", "behavior_files")},
            "lockstep": text("lockstep").lower() == "true",
        },
        "http_bridge": {
            "host": verbatim("api_host"),
            "port": port("api_port"),
            "operator_port": port("operator_port"),
        },
    }
    if text("fleet").lower() == "true":
        parameters |= {"state_estimator": {}, "fleet_controller": {}, "chassis_driver": {}}
    if text("behavior").lower() == "true":
        parameters["behavior_services"] = {"behavior_files": verbatim("behavior_files")}
    if text("autopilot").lower() == "true":
        parameters["autopilot"] = {}
    if text("twin").lower() == "true":
        texts = ("port", "host", "allow", "framing", "gyro", "scenes")
        parameters["twin_link"] = {name: verbatim(f"twin_{name}") for name in texts}
        parameters["twin_link"]["reply_port"] = port("twin_reply_port")
    actions = [shared.discovery_range(context)]
    actions += [shared.our_node(name, own) for name, own in parameters.items()]
    if text("rviz").lower() == "true":
        layout = PathJoinSubstitution([FindPackageShare("uavsim"), "config", "rviz", "sim.rviz"])
        rviz = {"arguments": ["-d", layout], "parameters": [{"use_sim_time": True}]}
        actions.append(Node(package="rviz2", executable="rviz2", **rviz))
    return actions


def generate_launch_description():
    # The group keeps the discovery range from leaking into a launch file that includes this one.
    return LaunchDescription([*ARGUMENTS, GroupAction([OpaqueFunction(function=nodes)])])
