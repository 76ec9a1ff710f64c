"""The product as users start it: in processes of its own."""

import contextlib
import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RUSIM = [sys.executable, "-m", "uavsim.cli"]
LAUNCH = ["ros2", "launch", "uavsim", "sim.launch.py"]
ONLY_THE_FLEET = ("behavior:=false", "autopilot:=false", "twin:=false")
NO_CONTROLLERS = ("fleet:=false", "behavior:=false", "autopilot:=false")


def has_graph():
    return bool(importlib.util.find_spec("rclpy") and importlib.util.find_spec("uavsim_msgs"))


def require_ros():
    """Skip only where there is no ROS 2, or where `make test ROS=none` has said so."""
    if has_graph():
        return
    is_installed = os.environ.get("AMENT_PREFIX_PATH") or any(Path("/opt/ros").glob("*/bin/ros2"))
    if is_installed and os.environ.get("ROS") != "none":
        cure = "Run `make test`, or leave the graph out with `make test ROS=none`"
        pytest.fail(f"ROS 2 is installed, but the graph is not built and sourced. {cure}", False)
    pytest.skip("ROS 2 was not found, so the graph is not tested", allow_module_level=True)


def wait_for(condition, what, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


class Process:
    """A child in a process group of its own, with its output kept."""

    def __init__(self, command, cwd=ROOT, **environment):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            cwd=cwd,
            env={**os.environ, "PYTHONUNBUFFERED": "1", **environment},
            start_new_session=True,
            # A shell's background job inherits an ignored SIGINT; a terminal's does not.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    @property
    def output(self):
        return os.pread(self._log.fileno(), 2**24, 0).decode()

    def expect(self, pattern, timeout_s=60):
        def found():
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, f"it ended without printing {pattern}:\n{self.output}"
            return match

        return wait_for(found, pattern, timeout_s)

    def url(self):
        return self.expect(r"The runtime API is at (\S+)/docs")[1]

    def operator_url(self):
        return self.expect(r"The operator API is at (\S+)/docs")[1]

    def pids(self, node):
        """Of each life that a launch has given the node so far."""
        started = rf"\[{node}-\d+\]: process started with pid \[(\d+)\]"
        return [int(pid) for pid in re.findall(started, self.output)]

    def is_gone(self):
        """Whether it and all that it started have ended."""
        self.popen.poll()
        try:
            os.killpg(self.popen.pid, 0)
        except ProcessLookupError:
            return True
        return False

    def interrupt(self):
        """Ctrl-C, as a terminal sends it: to the whole group."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGINT)

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        self.interrupt()
        try:
            wait_for(self.is_gone, "the process to end", 15)
        finally:
            if not self.is_gone():
                os.killpg(self.popen.pid, signal.SIGKILL)
            self._log.close()


def serve(*arguments, **environment):
    return Process([*RUSIM, "serve", "--port", "0", *arguments], **environment)


def launch(*arguments, **environment):
    require_ros()
    return Process([*LAUNCH, "api_port:=0", *arguments], **environment)


def launch_robot(*arguments, **environment):
    require_ros()
    return Process([*LAUNCH[:-1], "robot.launch.py", *arguments], **environment)


def rusim(*arguments, **environment):
    return subprocess.run(
        [*RUSIM, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env={**os.environ, **environment},
        timeout=120,
    )


def rusim_run(*arguments, exit_code=0):
    ended = rusim("run", *arguments, "--json")
    assert ended.returncode == exit_code, ended.stderr
    return json.loads(ended.stdout)
