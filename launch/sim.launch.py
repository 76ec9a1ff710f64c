"""The simulator and its HTTP API as a ROS 2 graph."""

import re
import runpy
import shlex
from pathlib import Path
from types import SimpleNamespace

from ament_index_python import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument
from launch.substitutions import EnvironmentVariable, LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

shared = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("shared.py"))))
read_params = runpy.run_path(str(Path(__file__).with_name("params_file.py")))["read"]

SWITCH = ["true", "false", "True", "False"]

ARGUMENTS = [
    DeclareLaunchArgument(
        "scenario",
        default_value="showcase",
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
        "patience_s",
        default_value="10",
        description="How long lockstep waits for a controller that has joined. 0 is for ever.",
    ),
    DeclareLaunchArgument(
        "set",
        default_value="",
        description="KEY=VALUE pairs, split by spaces, that override every reset.",
    ),
    DeclareLaunchArgument(
        "speed",
        default_value="",
        description="Simulated seconds per real second, or `max`. Blank is the scenario's.",
    ),
    DeclareLaunchArgument(
        "cmd_vel",
        default_value="auto",
        choices=["auto", "twist", "stamped"],
        description="Whether cmd_vel is a Twist, a TwistStamped, or whichever is published.",
    ),
    DeclareLaunchArgument(
        "tf",
        default_value="shared",
        choices=["shared", "per_agent"],
        description="One tree whose frames have prefixes, or a tree in each agent's namespace.",
    ),
    DeclareLaunchArgument(
        "map_to_odom",
        default_value="true",
        choices=SWITCH,
        description="Publish the transform from map to odom. Switch it off for AMCL or SLAM.",
    ),
    DeclareLaunchArgument(
        "topics",
        default_value="namespaced",
        choices=["namespaced", "plain"],
        description="With plain, the one robot has /scan, /odom, /cmd_vel, /tf and plain frames.",
    ),
    DeclareLaunchArgument(
        "robot_tf",
        default_value="true",
        choices=SWITCH,
        description="Publish a URDF robot's frames. Switch it off for your robot_state_publisher.",
    ),
    DeclareLaunchArgument(
        "namespace",
        default_value="uavsim",
        description="Of every node. Any but uavsim also takes in /clock, /tf and /tf_static.",
    ),
    DeclareLaunchArgument(
        "params_file",
        default_value="",
        description="A ROS 2 parameter file for these nodes. An argument that you give wins.",
    ),
    shared.DISCOVERY,
    DeclareLaunchArgument(
        "simulator",
        default_value="true",
        choices=SWITCH,
        description="Start sim_runtime. Without it, the other nodes join one that runs elsewhere.",
    ),
    DeclareLaunchArgument(
        "http",
        default_value="true",
        choices=SWITCH,
        description="Start the node that serves the HTTP APIs and the console.",
    ),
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


# Each node's switch, and which argument sets which of its parameters.
_RUNTIME = """
    scenario seed set behavior_files lockstep patience_s speed cmd_vel
    tf map_to_odom topics robot_tf
"""
_TWIN = "port host allow framing reply_port gyro scenes"
NODES = {
    "sim_runtime": ("simulator", {name: name for name in _RUNTIME.split()}),
    "http_bridge": (
        "http",
        {"api_host": "host", "api_port": "port", "operator_port": "operator_port"},
    ),
    "state_estimator": ("fleet", {}),
    "fleet_controller": ("fleet", {}),
    "chassis_driver": ("fleet", {}),
    "behavior_services": ("behavior", {"behavior_files": "behavior_files"}),
    "autopilot": ("autopilot", {}),
    "twin_link": ("twin", {f"twin_{name}": name for name in _TWIN.split()}),
}
_NUMBERS = {"api_port": int, "operator_port": int, "twin_reply_port": int, "patience_s": float}
_SWITCHES = {argument.name for argument in ARGUMENTS if argument.choices == SWITCH}
_USUAL_NAMESPACE = "/uavsim"
_TAKE_NOTES = ("sim_runtime", "state_estimator", "fleet_controller", "chassis_driver", "autopilot")
_GLOBAL_TOPICS = ("clock", "tf", "tf_static")


def _value(context, name):
    text = LaunchConfiguration(name).perform(context)
    if name in _SWITCHES:
        return text.lower() == "true"
    try:
        return _NUMBERS.get(name, str)(text)
    except ValueError:
        raise RuntimeError(f"{name} should be a number, not {text!r}") from None


def _rviz(folder, namespace, remappings, aims, is_plain):
    shipped = Path(get_package_share_directory("uavsim"), "config", "rviz", "sim.rviz")
    layout, text = folder / shipped.name, shipped.read_text()
    if is_plain:
        text = text.replace("/uavsim/ego/", "/").replace("ego/base_link", "base_link")
    layout.write_text(re.sub(r"(?<![\w/])/uavsim/", f"{namespace}/", text))
    aim = [str(Path(get_package_prefix("uavsim"), "lib", "uavsim", "aim_rviz"))] if aims else []
    return Node(
        package="rviz2",
        executable="rviz2",
        exec_name="rviz2",
        namespace=namespace,
        arguments=["-d", str(layout)],
        parameters=[{"use_sim_time": True}],
        remappings=remappings,
        prefix=shlex.join(["setpriv", "--pdeathsig", "TERM", *aim]),
        **shared.ENDS_IN_TIME,
    )


def _parameters(context, given, names, from_file):
    """An argument that was given beats the file, which beats an argument's default."""
    usual = {name: _value(context, argument) for argument, name in names.items()}
    chosen = {names[argument] for argument in given & names.keys()}
    return usual | from_file | {name: usual[name] for name in chosen}


def nodes(context, given):
    pushed = context.launch_configurations.get("ros_namespace")
    namespace = make_namespace_absolute(prefix_namespace(pushed, shared.namespace(context)))
    # ROS's tools expect one clock and one tree, which only one simulator in a domain can have.
    apart = () if namespace == _USUAL_NAMESPACE else _GLOBAL_TOPICS
    remappings = [(f"/{topic}", f"{namespace}/{topic}") for topic in apart]
    folder = shared.private_folder()
    (folder / "state").mkdir()
    file = _value(context, "params_file")
    from_file = read_params(file, namespace, list(NODES), shared.did_you_mean) if file else {}
    parameters = {
        node: _parameters(context, given, names, from_file.get(node, {}))
        for node, (_, names) in NODES.items()
    }
    if parameters["sim_runtime"]["topics"] == "plain" and apart:
        raise RuntimeError("topics:=plain puts the robot outside any namespace; give no namespace")
    actions = [shared.discovery_range(context)]
    for node, (switch, _) in NODES.items():
        if not _value(context, switch):
            continue
        own = {"state_dir": str(folder / "state")} if node in _TAKE_NOTES else {}
        # Launch would read bare text as YAML once more.
        typed = {
            name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
            for name, value in (own | parameters[node]).items()
        }
        actions.append(
            shared.our_node(node, typed, folder / node, namespace=namespace, remappings=remappings)
        )
    if _value(context, "rviz"):
        # The layout's own view is of the showcase, and an empty world has nothing to aim at.
        scenario = parameters["sim_runtime"]["scenario"]
        aims = scenario not in ("showcase", "none") or not _value(context, "simulator")
        is_plain = parameters["sim_runtime"].get("topics") == "plain"
        actions.append(_rviz(folder, namespace, remappings, aims, is_plain))
    return actions


def generate_launch_description():
    return shared.description(__file__, ARGUMENTS, nodes)
