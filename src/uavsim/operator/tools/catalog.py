"""The tools, by group and by name."""

import importlib.util
from collections.abc import Callable

from uavsim.extras import install_command
from uavsim.operator.scenarios.library import SUFFIXES
from uavsim.operator.tools import choices
from uavsim.operator.tools.choices import files
from uavsim.operator.tools.fields import (
    Field,
    Tool,
    lines,
    matching,
    number,
    words,
)
from uavsim.operator.user_files import CODE_IS_OFF, is_code_allowed

EMULATOR, DRIVE_LOG = "emulate-chassis", "drive-log"
PORT = "Port"


def _needs(module: str, problem: str) -> Callable[[], str]:
    return lambda: "" if importlib.util.find_spec(module) else problem


def _needs_code() -> str:
    return "" if is_code_allowed() else CODE_IS_OFF


def _one_of(*names: str) -> Callable[[], dict[str, str]]:
    return lambda: {name: name for name in names}


_NEEDS_ROS = _needs("uavsim_msgs", "This needs a server that was started with ROS 2 sourced.")
_NEEDS_TORCH = _needs("torch", f"This needs PyTorch on the server: {install_command('train')}")
_NAMES = r"[\w-]+(,[\w-]+)*"

_SCENARIO = Field("Scenario", "", choices=choices.scenarios, is_required=True)
_SEED = Field("Seed", "--seed", "0", read=number(0, 2**32))
_SETTINGS = Field("Settings", "--set", hint="KEY=VALUE, one on each line", read=lines)
_ADDITIONS = (
    _SETTINGS,
    Field("Attacks", "--attack", [], "Besides the scenario's own", choices=choices.attacks),
    Field("Your services", "--behavior", [], "Python files", choices=files(".py"), is_code=True),
    Field(
        "Your controllers",
        "--controller",
        hint="NAME=FILE.py:CLASS, one on each line",
        read=lines,
        is_code=True,
    ),
)
_PYTHON_FILE = Field("Python file", "", choices=files(".py"), is_required=True, is_code=True)

_SIMULATION = {
    "run": Tool(
        "Run with a report",
        "Runs a scenario as fast as it can, and gives its metrics. A fleet or traffic also gets "
        "tables and plots. With an attack, it also runs the same seed without.",
        "rusim run --no-json --report={results}",
        (_SCENARIO, _SEED._replace(usual="", hint="Else the scenario's own"), *_ADDITIONS),
    ),
    "sweep": Tool(
        "Sweep",
        "Runs a scenario for every combination of seeds and settings, with confidence intervals.",
        "rusim sweep --no-json --out={results}",
        (
            _SCENARIO,
            Field("Seeds", "--seeds", "1-5", "Numbers and ranges, such as 1,5,10-12"),
            Field(
                "Grid", "--grid", hint="KEY=A,B,C or KEY=FIRST:LAST:STEP on each line", read=lines
            ),
            *_ADDITIONS,
            Field("Runs at once", "--jobs", hint="Else one for each CPU", read=number(1, 256)),
        ),
        is_resumable=True,
    ),
}

_OWN_CODE = {
    "python": Tool(
        "Run your Python",
        "A trainer, a client or a ROS node of yours. It runs among your files, and writes there.",
        "python",
        (
            _PYTHON_FILE,
            Field(
                "Arguments",
                "",
                hint="For a node: --ros-args -r __ns:=/uavsim/ego -p use_sim_time:=true",
                read=words,
            ),
        ),
        "The emergency stop holds this server's vehicles, but does not end your program.",
        is_timed=True,
        needs=_needs_code,
    ),
    "launch-test": Tool(
        "Test a ROS node",
        "Runs a launch_testing suite, which starts a simulator of its own.",
        "python -P -m launch_testing.launch_test --junit-xml={results}/results.xml",
        (
            _PYTHON_FILE,
            Field(
                "ROS domain",
                "$ROS_DOMAIN_ID",
                "7",
                "Not the one that this server or a robot is in",
                number(0, 101),
                is_required=True,
            ),
        ),
        is_timed=True,
        needs=lambda: _needs_code() or _NEEDS_ROS(),
    ),
}

_LEARNING = {
    "train": Tool(
        "Train a policy",
        "Teaches the built-in network to drive mazes. The usual frames take minutes.",
        "rusim train --out={results}/policy.onnx",
        (
            Field("Frames", "--frames", "400000", "To learn from", number(1, 10**9)),
            _SEED,
            Field("Threads", "--threads", "1", read=number(1, 256)),
        ),
        needs=_NEEDS_TORCH,
    ),
    "eval": Tool(
        "Score a model",
        "Drives it through many episodes, and gives its rates of success and collision.",
        "rusim eval --no-json",
        (
            Field("Model", "--model", hint="Else the shipped policy", choices=choices.models),
            Field("Episodes", "--episodes", "100", read=number(1, 10**6)),
            _SEED._replace(hint="Of the first episode"),
            Field(
                "Scenario", "--scenario", hint="Else its own, or a maze", choices=choices.scenarios
            ),
            Field(
                "Randomisation", "--randomisation", "heavy", choices=_one_of("off", "mild", "heavy")
            ),
            Field("With a real robot's frames and delays", "--as-robot", False),
            _SETTINGS,
        ),
    ),
    "install": Tool(
        "Add to Models",
        "Tries a trained policy and lists it on the Models page.",
        "rusim model install --no-json",
        (
            Field("Model", "", choices=choices.model_files, is_required=True),
            Field("Name", "--name", is_required=True),
            Field("Version", "--version", "1", is_required=True),
        ),
    ),
    "emulate-robot": Tool(
        "Emulate a KS0223",
        "Stands in for a real robot until you stop it. On Live, connect to the robot 127.0.0.1.",
        "rusim robot emulate",
        (Field("Scenario", "--scenario", "maze", choices=choices.scenarios),),
        is_timed=True,
    ),
}

_TASK_FILE = Field("Task file", "--init", choices=files(*SUFFIXES, shipped="twin/*lesson.yaml"))
_DBC = Field("DBC file", "--dbc", choices=files(".dbc", shipped="twin/*.dbc"))
_MAPPING = Field(
    "Signal mapping", "--mapping", hint="Else the DBC's name with .yaml", choices=files(*SUFFIXES)
)
_BUS = (
    Field("Bus", "", "socketcan:can0", "INTERFACE:CHANNEL", choices.bus, is_required=True),
    _DBC._replace(is_required=True),
    _MAPPING,
    _TASK_FILE,
    Field("Bit rate", "--bitrate", hint="In bit/s, for an adapter", read=number(1, 10**7)),
)
_LOG = (
    Field(
        "Drive log",
        "",
        choices=files(
            *(".csv", ".tsv", ".jsonl", ".ndjson", ".log", ".asc", ".blf", ".trc"),
            shipped="twin/*lesson.csv",
        ),
        is_required=True,
    ),
    _TASK_FILE,
    Field("GNSS fixes", "--gps", hint="Else the log's own", choices=files(".csv", ".gpx")),
    _DBC,
    _MAPPING,
)
_RECORDING = Field("Recording", "", choices=choices.recordings, is_required=True)
_FEED = "rusim twin send --to={twin} --out={results}/replies.jsonl"
_LISTEN_ONLY = "A SocketCAN bus has to be up already, in listen-only mode."

_TWIN = {
    DRIVE_LOG: Tool(
        "Send a drive log",
        "The twin drives and records it, in place of the scene. Watch it on Live or Recordings.",
        _FEED,
        (*_LOG, Field("As fast as the twin can", "--fast", False)),
        is_timed=True,
    ),
    "check-can": Tool(
        "Check a car's signals",
        "Shows what a live CAN bus says, until you stop it. "
        "“steer” should rise in a right turn, and “gear” be -1 in reverse.",
        "rusim twin send --dry-run",
        _BUS,
        _LISTEN_ONLY,
        is_timed=True,
    ),
    "live-can": Tool(
        "Mirror a live car",
        "Feeds the twin from a CAN bus and records the drive, until you stop it. "
        "It replaces the scene. Watch it on Live or Recordings.",
        _FEED,
        _BUS,
        _LISTEN_ONLY,
        is_timed=True,
    ),
    "playback": Tool(
        "Drive a recording again",
        "The twin repeats it in the world, in place of the scene. Watch it on Live.",
        _FEED,
        (
            _RECORDING._replace(option="--playback"),
            Field("Speed", "--speed", "1", "Times real time", number(0.1, 16.0)),
        ),
        is_timed=True,
    ),
    "lesson-report": Tool(
        "Judge by your rules",
        "Writes a lesson's report by the rules that you choose.",
        "rusim twin report --out={results}/report.html",
        (
            _RECORDING,
            Field("Rules", "--rules", hint="Else the usual ones", choices=files(*SUFFIXES)),
            Field("Language", "--language", hint="Else the rules'", choices=_one_of("en", "zh")),
        ),
    ),
    "calibrate-car": Tool(
        "Calibrate a car",
        "Fits its speed and steering errors to a drive's GNSS fixes, for the task file.",
        "rusim twin calibrate",
        _LOG,
    ),
}

_PROFILE = Field(
    "Profile",
    "--profile",
    hint="Else the shipped parking-robot",
    choices=files(*SUFFIXES, results="profile.yaml", shipped="chassis/*.yaml"),
)
_LINK = (
    Field(PORT, "", hint="Such as /dev/ttyACM0", read=choices.port, is_required=True),
    _PROFILE,
    Field(
        "CAN adapter",
        "--interface",
        hint="Such as socketcan. Else the robot's microcontroller",
        read=matching(r"[a-z][a-z0-9_]+", "socketcan"),
    ),
)
_JOG_SPEED = Field(
    "Speed",
    "--speed",
    "0.1",
    "A share of 0.1 m/s, or of 10°/s",
    number(0.01, 1.0),
    is_required=True,
)
_SECONDS = Field("Seconds", "--seconds", "30", read=number(0.1, 86_400.0), is_required=True)
_RESETS = "Stop the robot's own software first: opening the port resets its microcontroller."
_HAND_ON_STOP = "Keep a hand on the robot's own emergency stop. This has never run on hardware."
_ON_BLOCKS = f"Put the robot on blocks. Nothing knows the end stops. {_HAND_ON_STOP}"

_CHASSIS = {
    "diagnose": Tool(
        "Measure Detour's noise",
        "Reads the localiser while the robot stands still, and gives the settings for it.",
        "rusim detour diagnose --no-json --out={results}/static.csv",
        (
            Field(
                "Address",
                "",
                hint="Such as http://192.168.1.20:4321",
                read=matching(r"https?://[\w.:\[\]-]+/?", "http://HOST:4321"),
                is_required=True,
            ),
            _SECONDS,
        ),
        is_timed=True,
    ),
    "replay": Tool(
        "Replay an estimator's log",
        "Runs its readings through the estimator again, with other estimation.* settings.",
        "rusim detour replay --no-json --out={results}/replay.csv",
        (
            Field("Log", "", choices=files(".csv", results="experiment.csv"), is_required=True),
            _SETTINGS,
        ),
    ),
    EMULATOR: Tool(
        "Emulate a chassis",
        "Stands in for a robot on blocks until you stop it. Chassis tools then offer its port.",
        "rusim chassis emulate --loopback",
        (_PROFILE,),
        is_timed=True,
    ),
    "probe": Tool(
        "Probe a chassis",
        "Lists what answers, and what is missing or unlike the profile. It moves nothing.",
        "rusim chassis probe",
        _LINK,
        _RESETS,
        is_timed=True,
    ),
    "record-bus": Tool(
        "Record its bus",
        "Writes the CAN traffic to a file. It sends no frame.",
        "rusim chassis record --out={results}/bus.log",
        (*_LINK, _SECONDS),
        _RESETS,
        is_timed=True,
    ),
    "jog": Tool(
        "Jog a drive",
        "Turns one drive slowly, while you hold a button.",
        "rusim chassis jog",
        (
            *_LINK,
            Field(
                "Drive",
                "",
                hint="A name that the probe lists, or a node",
                read=matching(r"\w+", "front_left_traction"),
                is_required=True,
            ),
            _JOG_SPEED,
            Field("Clear the drive's fault first", "--reset-fault", False),
        ),
        _ON_BLOCKS,
        moves=True,
    ),
    "calibrate": Tool(
        "Calibrate a chassis",
        "You jog and measure each part. The result is a verified profile, which the driver needs.",
        "rusim chassis calibrate --out={results}/profile.yaml",
        (*_LINK, _JOG_SPEED._replace(usual="0.5")),
        _ON_BLOCKS,
        moves=True,
    ),
    "nudge": Tool(
        "Move a real fleet",
        "Enables the drives of robots that run robot.launch.py, and drives straight ahead "
        "while you hold a button.",
        "python -P -m uavsim.nodes parking.nudge",
        (
            Field(
                "Robots",
                "--agents",
                hint="Every member, such as front,rear",
                read=matching(_NAMES, "front,rear"),
                is_required=True,
            ),
            Field("Length (m)", "--length", "0.5", read=number(0.05, 2.0), is_required=True),
            Field("Speed (m/s)", "--speed", "0.1", "Negative reverses", number(-0.3, 0.3)),
            Field("Clear faults and trust Detour again", "--recover", False),
            Field("Fleet", "--fleet", hint="Its name, if there are several"),
            Field("Namespace", "--namespace", "robot", read=matching(r"[A-Za-z][\w/]*", "robot")),
        ),
        f"Clear the floor, and put the robots in formation. {_HAND_ON_STOP}",
        moves=True,
        needs=_NEEDS_ROS,
    ),
}

GROUPS = {
    "Simulation and V2X": _SIMULATION,
    "Learning": _LEARNING,
    "Driving lessons": _TWIN,
    "Parking robots": _CHASSIS,
    "Your own code": _OWN_CODE,
}
TOOLS = {name: tool for tools in GROUPS.values() for name, tool in tools.items()}
