"""One scene's SUMO, in a process of its own, and the log from which another can catch up with it.

SUMO's own saved state leaves out too much for a run to go on exactly. A snapshot therefore holds
all orders that SUMO was given, and a restore gives them again.
"""

import contextlib
import importlib.util
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import uavsim
from uavsim.errors import InputError, UavsimError
from uavsim.extras import install_command
from uavsim.sumo_worker.names import LONGEST_REQUEST_S

LARGEST_LOG_BYTES = 32 * 2**20  # packed
MOST_LOGGED_STEPS = 24 * 3600 * 20

_LINES_A_CHUNK = 200
_LARGEST_CHUNK_BYTES = 256 * 2**20  # unpacked


class SumoError(UavsimError):
    """SUMO has refused something, or has crashed. Either way it has ended."""


def check_installed() -> None:
    if not importlib.util.find_spec("libsumo"):
        problem = f"traffic on a road network needs SUMO: {install_command('sumo')}"
        raise InputError(f"world.network: {problem}", "network.roads")


class OrderLog:
    """A line of JSON for each step. Past its limit it keeps nothing."""

    def __init__(self) -> None:
        self.step_count, self.size_bytes = 0, 0
        self._chunks: list[bytes] = []
        self._recent: list[str] = []

    @property
    def is_over_its_limit(self) -> bool:
        return self.size_bytes > LARGEST_LOG_BYTES or self.step_count > MOST_LOGGED_STEPS

    def add(self, line: str) -> None:
        self.step_count += 1
        if self.is_over_its_limit:
            self._chunks.clear()
            return
        self._recent.append(line)
        if len(self._recent) == _LINES_A_CHUNK:
            self._chunks.append(zlib.compress("\n".join(self._recent).encode(), 3))
            self.size_bytes += len(self._chunks[-1])
            self._recent = []

    def lines(self) -> Iterator[str]:
        for chunk in self._chunks:
            text = zlib.decompressobj().decompress(chunk, _LARGEST_CHUNK_BYTES).decode()
            yield from text.split("\n", _LINES_A_CHUNK - 1)
        yield from self._recent


class SumoProcess:
    """It is spoken to over pipes, and ends when they close.

    Attributes:
        greeting: SUMO's `version`, and the figures of its vehicle `types`.
    """

    def __init__(self, files: Mapping[str, bytes], request: Mapping[str, Any]) -> None:
        check_installed()
        self._said = tempfile.TemporaryFile()  # noqa: SIM115
        paths = (str(Path(uavsim.__file__).parents[1]), os.environ.get("PYTHONPATH", ""))
        # SUMO keeps its files open. With their folder gone, it can leave nothing behind.
        with tempfile.TemporaryDirectory(prefix="uavsim-") as folder:
            for name, data in files.items():
                Path(folder, name).write_bytes(data)
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", "uavsim.sumo_worker"],
                cwd=folder,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._said,
                process_group=0,  # Ctrl-C is for its parent to handle
            )
            self.close = weakref.finalize(self, _end, process, self._said)
            self.greeting = self.ask(json.dumps(request))

    @property
    def pid(self) -> int:
        return self._process.pid

    def ask(self, line: str) -> dict[str, Any]:
        assert self._process.stdout
        try:
            self._send(line)
            answer: dict[str, Any] | str = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            answer = "its process ended"
        if isinstance(answer, str):
            raise SumoError(self._last_words(answer))
        return answer

    def replay(self, log: OrderLog) -> dict[str, Any]:
        """Give a new SUMO the orders of an old one. Returns the last report."""
        last = None
        for _, line in zip(range(log.step_count), log.lines(), strict=True):
            if last is not None:
                self._send(f"-{last}")
            last = line.replace("\n", "").lstrip("-")
        return {} if last is None else self.ask(last)

    def _send(self, line: str) -> None:
        """If it has ended, reading its answer says why."""
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(line.encode() + b"\n")
            self._process.stdin.flush()

    def _last_words(self, answer: str) -> str:
        errors = []
        if self.close.alive:
            self._said.seek(0)
            said = self._said.read(2**16).decode(errors="replace").splitlines()
            errors = [line.removeprefix("Error: ") for line in said if line.startswith("Error: ")]
        self.close()
        if self._process.returncode == -signal.SIGPROF:
            return f"it computed for over {LONGEST_REQUEST_S} s without an answer"
        vague = errors and answer in ("Process Error", "its process ended")
        return " ".join(dict.fromkeys(errors[:3] + [answer] * (not vague))).strip()[:600]


def _end(process: "subprocess.Popen[bytes]", said: Any) -> None:
    process.kill()
    with said:
        process.communicate()
