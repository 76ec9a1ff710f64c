"""Runtimes in the background, each with a record, a log and a lock under RUSIM_HOME/servers.

A server inherits its lock, which the system frees when the process ends. So a record whose lock is
free names a process that is gone, whoever has its number now.
"""

import contextlib
import fcntl
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from uavsim.errors import UavsimError, UnavailableError
from uavsim.files.storage import folder_errors, locked, write_whole
from uavsim.paths import home_dir

_POLL_S, _GRACE_S = 0.05, 10.0
_GREETING_BYTES = 2**20


def _folder() -> Path:
    return home_dir() / "servers"


def _file(port: int, suffix: str) -> Path:
    return _folder() / f"{port}.{suffix}"


@contextlib.contextmanager
def _changing() -> Iterator[None]:
    with folder_errors(_folder()):
        _folder().mkdir(parents=True, exist_ok=True)
        with locked(_folder() / ".lock"):
            yield


def _is_held(port: int) -> bool:
    try:
        with locked(_file(port, "lock"), wait=False):
            return False
    except BlockingIOError:
        return True


class Server(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    format_version: Literal[1]
    host: str
    port: int
    pid: int = Field(gt=1)

    @property
    def log(self) -> Path:
        return _file(self.port, "log")

    def output(self) -> str:
        with contextlib.suppress(OSError), self.log.open(errors="replace") as file:
            return file.read(_GREETING_BYTES)
        return ""

    def operator_url(self) -> str:
        """Blank until it is ready."""
        found = re.search(r"operator API is at (\S+)/docs", self.output())
        return found[1] if found else ""

    def is_running(self) -> bool:
        with _changing():
            return self._is_running()

    def _is_running(self) -> bool:
        try:
            is_current = _read(_file(self.port, "json")) == self
            return is_current and _is_held(self.port) and os.getsid(self.pid) == self.pid
        except (ProcessLookupError, FileNotFoundError):
            return False

    def send(self, number: signal.Signals) -> None:
        with _changing(), contextlib.suppress(ProcessLookupError):
            if self._is_running():
                os.kill(self.pid, number)


def _read(record: Path) -> Server:
    try:
        return Server.model_validate_json(record.read_bytes())
    except ValidationError:
        raise UavsimError(f"{record} is damaged or of a newer format. Remove it.") from None


def recorded() -> list[Server]:
    with _changing():
        return sorted(map(_read, _folder().glob("*.json")), key=lambda server: server.port)


def start(host: str, port: int, arguments: Sequence[str], environment: Mapping[str, str]) -> Server:
    with _changing(), _file(port, "lock").open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            cure = f"stop it with `rusim server down --port {port}`"
            raise UnavailableError(f"a runtime is already up on port {port}; {cure}") from None
        _file(port, "json").unlink(missing_ok=True)  # the lock must never vouch for an old pid
        serve = [sys.executable, "-uP", "-m", "uavsim.cli", "serve"]
        with _file(port, "log").open("wb") as log:
            child = subprocess.Popen(
                [*serve, f"--host={host}", f"--port={port}", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **environment},
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        server = Server(format_version=1, host=host, port=port, pid=child.pid)
        try:
            write_whole(_file(port, "json"), server.model_dump_json(by_alias=True).encode())
        except BaseException:
            child.kill()
            raise
        return server


def wait_until_ready(server: Server, deadline_s: float) -> None:
    while not server.operator_url():
        if not server.is_running():
            reason = server.output().strip().rpartition("\n")[2].removeprefix("error: ")
            raise UnavailableError(
                f"the runtime on port {server.port} did not start: {reason or 'it was killed'}"
            )
        if time.monotonic() > deadline_s:
            raise UnavailableError(
                f"the runtime on port {server.port} was not ready in time; "
                f"raise --wait-seconds, or read {server.log}"
            )
        time.sleep(_POLL_S)


def stop(servers: Sequence[Server]) -> None:
    """Asks first, so that vehicles stop and recordings close. The logs stay."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        for server in servers:
            server.send(number)
        deadline_s = time.monotonic() + _GRACE_S
        while any(map(Server.is_running, servers)) and time.monotonic() < deadline_s:
            time.sleep(_POLL_S)
    with _changing():
        for server in servers:
            if server._is_running():
                raise UnavailableError(f"process {server.pid} on port {server.port} will not end")
            record = _file(server.port, "json")
            if record.exists() and _read(record) == server:
                record.unlink()
