"""Servers on a free loopback port, started as users start them."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Self

from benchmarks.errors import BenchmarkError

_START_S = 300  # a cold compile on a slow machine
_STOP_S = 10
_HTTP_ADDRESS = r"at (http://127\.0\.0\.1:\d+)/"  # the first, which is the runtime API

# DDS stays on loopback, without multicast, and away from any robot on domain 0.
DDS = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_DOMAIN_ID": "88",
    "CYCLONEDDS_URI": (
        "<General><Interfaces><NetworkInterface address='127.0.0.1' multicast='false'/>"
        "</Interfaces><AllowMulticast>false</AllowMulticast></General>"
    ),
}
_SET = {"PYTHONUNBUFFERED": "1", "UAVSIM_OPERATOR_PORT": "0", "UAVSIM_TWIN_PORT": "0"}
_NOT_INHERITED = ("ROS_STATIC_PEERS", "UAVSIM_API_HOST", "UAVSIM_API_PORT", "UAVSIM_API_TOKEN")


class Server:
    """A process group. Entering starts it and waits until it prints its address."""

    def __init__(
        self, command: list[str], address: str = _HTTP_ADDRESS, **environment: str
    ) -> None:
        self._address = address
        inherited = {key: text for key, text in os.environ.items() if key not in _NOT_INHERITED}
        self._command = command
        self._environment = {**inherited, **_SET, **environment}

    def __enter__(self) -> Self:
        self._log = tempfile.TemporaryFile()
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env=self._environment,
            start_new_session=True,
            # A shell's background job inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            self.url = self.await_address(self._address)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_exception: object) -> None:
        self._signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_S)
        self._signal(signal.SIGKILL)
        self._process.wait()
        self._log.close()

    @property
    def output(self) -> str:
        return os.pread(self._log.fileno(), 2**20, 0).decode(errors="replace")

    @property
    def pid(self) -> int:
        return self._process.pid

    def pids(self) -> list[int]:
        """It and all that it started."""
        members = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if os.getpgid(int(entry.name)) == self._process.pid:
                    members.append(int(entry.name))
        return members

    def await_address(self, pattern: str) -> str:
        deadline_s = time.monotonic() + _START_S
        while not (found := re.search(pattern, self.output)):
            if self._process.poll() is not None or time.monotonic() > deadline_s:
                raise BenchmarkError(f"`{' '.join(self._command)}` did not start:\n{self.output}")
            time.sleep(0.01)
        return found[1]

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)


def one_process(**environment: str) -> Server:
    return Server([sys.executable, "-m", "uavsim.cli", "serve", "--port", "0"], **environment)


def twin() -> Server:
    command = [sys.executable, "-m", "uavsim.cli", "twin", "serve", "--port", "0"]
    return Server(command, r"(127\.0\.0\.1:\d+)\D")


def children(pid: int) -> list[int]:
    """Also those in a process group of their own."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int((entry / "stat").read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(entry.name))
    return found


def graph(*arguments: str) -> Server:
    launch = ["ros2", "launch", "uavsim", "sim.launch.py", "scenario:=none", "api_port:=0"]
    return Server([*launch, *arguments], **DDS)


def nodes_of(launch: Server) -> dict[str, int]:
    """The process ids of a graph's nodes, by name."""
    found = {}
    for pid in children(launch.pid):
        with contextlib.suppress(OSError, ValueError):  # it is ending, or starting
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            found[words[words.index("uavsim.nodes") + 1].rpartition(".")[2]] = pid
    return found


def do_nothing(reply: Path) -> Server:
    return Server([sys.executable, "-m", "benchmarks.peers.do_nothing", str(reply)])
