"""How fast a graph plays in lockstep. With ROS 2 sourced: `python -m benchmarks.lockstep`."""

import contextlib
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from std_srvs.srv import Trigger
from uavsim_msgs.srv import ResetScenario

LAUNCH = "ros2 launch uavsim sim.launch.py scenario:=none lockstep:=true speed:=max http:=false"
EXAMPLE = Path(__file__).parents[1] / "examples/lockstep_node.py"
DURATIONS_S = {
    "maze-lockstep": 20,
    "maze-autopilot": 9.6,
    "intersection-aim": 60,
    "parking-fleet": 70,
}


@contextlib.contextmanager
def running(*command: str) -> Iterator[Any]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def call(node: Node, kind: Any, name: str, **fields: object) -> None:
    client = node.create_client(kind, f"/uavsim/{name}")
    client.wait_for_service()
    rclpy.spin_until_future_complete(node, client.call_async(kind.Request(**fields)))


def cpu_s(pids: list[int]) -> float:
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("benchmark")
    with (
        running(*LAUNCH.split(), "twin:=false") as graph,
        running(sys.executable, str(EXAMPLE)) as pilot,
        tempfile.NamedTemporaryFile(suffix=".yaml") as scenario,
    ):
        pids = [pilot.pid]

        def play(name: str, duration_s: float) -> tuple[float, float]:
            text = f"{{include: {name}, flags: {{sim.duration_s: {duration_s}}}}}"
            Path(scenario.name).write_text(text)
            call(node, ResetScenario, "reset_scenario", scenario=scenario.name)
            began_s, used_s = time.monotonic(), cpu_s(pids)
            call(node, Trigger, "play")
            for line in graph.stdout:
                pids.extend(map(int, re.findall(r"started with pid \[(\d+)", line)))
                if "finished at tick" in line:
                    return time.monotonic() - began_s, cpu_s(pids) - used_s
            sys.exit("the launch ended")

        for name, duration_s in DURATIONS_S.items():
            play(name, 1)  # the nodes meet, and load what they need
            wall_s, used_s = play(name, duration_s)
            print(
                f"{name}: {duration_s / wall_s:.1f} times real time, "
                f"{duration_s / used_s:.1f} simulated seconds per CPU second",
                flush=True,
            )


if __name__ == "__main__":
    main()
