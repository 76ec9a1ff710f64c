"""The simulator, and a Nav2 with AMCL for each of its robots."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import yaml
from ament_index_python import PackageNotFoundError, get_package_share_directory
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration

HERE = Path(__file__).parent
shared = SimpleNamespace(**runpy.run_path(str(HERE / "shared.py")))
simulator = runpy.run_path(str(HERE / "sim.launch.py"))

_PASSED_ON = ("seed", "set", "speed", "discovery", "http", "api_port", "operator_port")
_SIMULATOR_ALONE = dict.fromkeys(("fleet", "behavior", "autopilot", "twin"), "false")

ARGUMENTS = [
    DeclareLaunchArgument(
        "scenario",
        default_value="nav2-two-robots",
        description="A scenario file or a shipped name.",
    ),
    DeclareLaunchArgument(
        "nav2_params",
        default_value=str(
            Path(get_package_share_directory("uavsim"), "config/nav2/two_robots.yaml")
        ),
        description="The robots that navigate, and what differs from Nav2's own parameters.",
    ),
    *(argument for argument in simulator["ARGUMENTS"] if argument.name in _PASSED_ON),
]


def _bringup_folder():
    try:
        return Path(get_package_share_directory("nav2_bringup"))
    except PackageNotFoundError:
        raise RuntimeError(
            "Nav2 is not installed. On Ubuntu: sudo apt install ros-$ROS_DISTRO-nav2-bringup"
        ) from None


def _changes(file):
    """By robot, the layers to put over Nav2's own parameters."""
    try:
        document = yaml.safe_load(Path(file).expanduser().read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise RuntimeError(f"nav2_params: {error}") from None
    match document:
        case {"robots": dict(robots), **rest} if robots and rest.keys() <= {"every_robot"}:
            return {
                name: (rest.get("every_robot") or {}, own or {}) for name, own in robots.items()
            }
    raise RuntimeError(f"nav2_params: {file} should have the key robots, and may have every_robot")


def _in_namespace(parameters, namespace):
    """Nav2's own file names some topics from the root, which suits only a robot that is alone."""
    moved = {}
    for key, value in parameters.items():
        if isinstance(value, dict):
            value = _in_namespace(value, namespace)
        elif key.endswith("topic") and value.startswith("/"):
            value = namespace + value
        moved[key] = value
    return moved


def _merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def nodes(context, _given):
    bringup, folder = _bringup_folder(), shared.private_folder()
    stock = yaml.safe_load((bringup / "params" / "nav2_params.yaml").read_bytes())
    robots = _changes(LaunchConfiguration("nav2_params").perform(context))
    actions = [
        shared.discovery_range(context),
        IncludeLaunchDescription(
            str(HERE / "sim.launch.py"),
            launch_arguments=(
                _SIMULATOR_ALONE | {"tf": "per_agent", "map_to_odom": "false"}
            ).items(),
        ),
    ]
    for number, (name, (common, own)) in enumerate(robots.items()):
        namespace, file = f"uavsim/{name}", folder / f"{number}.yaml"
        parameters = _merged(_merged(_in_namespace(stock, f"/{namespace}"), common), own)
        file.write_text(yaml.safe_dump(parameters))
        arguments = {
            "namespace": namespace,
            "use_namespace": "true",
            "use_sim_time": "true",
            "params_file": str(file),
        }
        nav2 = IncludeLaunchDescription(
            str(bringup / "launch" / "bringup_launch.py"), launch_arguments=arguments.items()
        )
        actions.append(GroupAction([nav2]))
    return actions


def generate_launch_description():
    return shared.description(__file__, ARGUMENTS, nodes)
