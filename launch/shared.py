"""What every launch file does alike. They load it by its path, since launch runs outside .venv."""

import atexit
import collections
import difflib
import re
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    OpaqueFunction,
    RegisterEventHandler,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.event_handlers import OnShutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

MOST_DEATHS, DEATHS_WITHIN_S = 5, 120
_RESPAWN_DELAY_S = 0.5  # in which the launch hears of a Ctrl-C that reached the node first
ENDS_IN_TIME = {"sigterm_timeout": "3", "sigkill_timeout": "1"}  # seconds, one after the other

DISCOVERY = DeclareLaunchArgument(
    "discovery",
    default_value="localhost",
    choices=["localhost", "subnet"],
    description="Who is heard: this computer and ROS_STATIC_PEERS, or anyone on the network.",
)


def did_you_mean(word, known):
    near = difflib.get_close_matches(word.lower(), known, 1)
    return f" Did you mean {near[0]!r}?" if near else ""


def description(path, arguments, nodes):
    """`nodes(context, given)` makes the actions; `given` names the arguments that were set."""
    known, given = [argument.name for argument in arguments], set()

    def before_defaults(context):
        given.update(context.launch_configurations)
        # A launch file that includes this one hands down its own arguments too.
        if _is_outermost(path):
            for name in (word.partition(":=")[0] for word in context.argv):
                if name not in [*known, "emulate_tty", "launch-prefix", "launch-prefix-filter"]:
                    hint = did_you_mean(name, known) or " --show-args lists them."
                    raise RuntimeError(f"there is no launch argument {name!r}.{hint}")

    actions = [
        OpaqueFunction(function=_hear_ctrl_c_in_the_loop_only),
        OpaqueFunction(function=before_defaults),
        *arguments,
        OpaqueFunction(function=nodes, args=[given]),
    ]
    # The group keeps our defaults and discovery range out of a launch file that includes this one.
    return LaunchDescription([GroupAction(actions)])


def _hear_ctrl_c_in_the_loop_only(_context):
    """Launch hears the signal in its loop, but also lets Python raise KeyboardInterrupt anywhere.

    If that strikes while a node is being spawned, launch waits for the node for ever.
    """
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return []
    signal.signal(signal.SIGINT, lambda *_: None)

    def give_back(_event, _context):
        signal.signal(signal.SIGINT, signal.default_int_handler)

    # Any program but `ros2 launch` may go on after the launch.
    is_ros2_launch = sys.argv[1:2] == ["launch"]
    return [] if is_ros2_launch else [RegisterEventHandler(OnShutdown(on_shutdown=give_back))]


def _is_outermost(path):
    """Whether the command line names this very file. The context does not say who included it."""
    words = [word for word in sys.argv[1:] if ":=" not in word and not word.startswith("-")]
    return words == ["launch", "uavsim", Path(path).name] or (
        len(words) == 2 and Path(words[1]).resolve() == Path(path).resolve()
    )


def discovery_range(context):
    wanted = LaunchConfiguration("discovery").perform(context)
    return SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", wanted.upper())


def namespace(context):
    text = LaunchConfiguration("namespace").perform(context)
    if not re.fullmatch(r"/?[A-Za-z]\w*(/[A-Za-z]\w*)*/?", text, re.ASCII):
        raise RuntimeError(f"namespace should be a ROS name such as sim_2 or lab/a, not {text!r}")
    return text.rstrip("/")


def private_folder():
    """It lives as long as the launch."""
    folder = tempfile.mkdtemp(prefix="uavsim-launch-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _stop_all(event, context):
    """Half a system is of no use, and ending a robot's driver stops the robot."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed; its message is above")
    return Shutdown(reason=f"{event.process_name} ended")


def _unless_it_can_come_back(folder):
    deaths_s = collections.deque(maxlen=MOST_DEATHS)

    def on_exit(event, context):
        if context.is_shutdown or not (folder / "started").exists():
            return _stop_all(event, context)
        deaths_s.append(time.monotonic())
        if len(deaths_s) == MOST_DEATHS and deaths_s[-1] - deaths_s[0] < DEATHS_WITHIN_S:
            raise RuntimeError(
                f"{event.process_name} ended {MOST_DEATHS} times within {DEATHS_WITHIN_S} s"
            )
        return None

    return on_exit


def our_node(executable, parameters, folder=None, **options):
    """With a `folder` for its notes, a node that has once started comes back whenever it ends.

    A real machine's nodes get none: they would come back without their emergency stop and faults.
    """
    if folder:
        options |= {
            "respawn": True,
            "respawn_delay": _RESPAWN_DELAY_S,
            "additional_env": {"UAVSIM_NODE_DIR": str(folder)},
        }
    return Node(
        package="uavsim",
        executable=executable,
        exec_name=executable,
        parameters=[parameters] if parameters else None,
        output="screen",
        on_exit=_unless_it_can_come_back(folder) if folder else _stop_all,
        **ENDS_IN_TIME,
        # Left behind by a launch that was killed, the nodes would drive on.
        prefix="setpriv --pdeathsig TERM",
        **options,
    )
