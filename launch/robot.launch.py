"""A real parking robot, or its fleet's coordinator. There is no simulator and no /clock."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.parameter_descriptions import ParameterValue

shared = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("shared.py"))))

ARGUMENTS = [
    DeclareLaunchArgument(
        "role",
        default_value="member",
        choices=["member", "coordinator", "both"],
        description="A member runs a driver and an estimator; one computer of a fleet coordinates.",
    ),
    DeclareLaunchArgument("agent", default_value="", description="This robot's id in the fleet."),
    DeclareLaunchArgument(
        "port", default_value="", description="The bridge's serial port, or the adapter's channel."
    ),
    DeclareLaunchArgument(
        "interface", default_value="", description="A python-can interface, in place of the bridge."
    ),
    DeclareLaunchArgument(
        "profile",
        default_value="parking-robot",
        description="The chassis profile. Only a verified one can be enabled.",
    ),
    DeclareLaunchArgument(
        "detour_url",
        default_value="",
        description="This robot's Detour, such as http://127.0.0.1:4321.",
    ),
    DeclareLaunchArgument(
        "scan_topic",
        default_value="",
        description="The LaserScan of the profile's scanner, such as /scan. Blank only creeps.",
    ),
    DeclareLaunchArgument(
        "log_file",
        default_value="",
        description="A new CSV file for the estimator's log, which `rusim detour replay` reads.",
    ),
    DeclareLaunchArgument(
        "fleet_file",
        default_value="",
        description="A scenario with the fleets and the map. Blank is this robot alone.",
    ),
    DeclareLaunchArgument(
        "namespace",
        default_value="robot",
        description="One for each coordinator. Never the simulator's, whose goals would drive it.",
    ),
    shared.DISCOVERY,
]


def nodes(context, _given):
    def text(name):
        return LaunchConfiguration(name).perform(context)

    def node(executable, *names, **options):
        given = {name: ParameterValue(LaunchConfiguration(name), value_type=str) for name in names}
        return shared.our_node(executable, given, namespace=shared.namespace(context), **options)

    role = text("role")
    needed = ["fleet_file"] if role == "coordinator" else ["agent", "port", "detour_url"]
    if missing := [f"{name}:=…" for name in needed if not text(name)]:
        raise RuntimeError(f"the role {role} needs {' and '.join(missing)}")
    actions = [shared.discovery_range(context)]
    if role != "coordinator":
        # Every robot's computer runs these two, so their names tell them apart.
        own = re.sub(r"[^A-Za-z0-9]+", "_", text("agent")).strip("_")
        actions += [
            node(
                "chassis_driver",
                "agent",
                "port",
                "interface",
                "profile",
                name=f"chassis_driver_{own}",
            ),
            node(
                "state_estimator",
                "agent",
                "fleet_file",
                "detour_url",
                "scan_topic",
                "profile",
                "log_file",
                name=f"state_estimator_{own}",
            ),
        ]
    if role != "member":
        served = ["fleet_file"] if text("fleet_file") else ["agent", "profile"]
        actions.append(node("fleet_controller", *served))
    return actions


def generate_launch_description():
    return shared.description(__file__, ARGUMENTS, nodes)
