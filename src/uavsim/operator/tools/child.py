"""A command in a process of its own, with a terminal to type into."""

import asyncio
import contextlib
import fcntl
import os
import sys
import termios
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from uavsim.errors import UnavailableError, file_errors

_LOCAL_MODES = 3  # in a terminal's attributes
_NICENESS = 10


class Command(NamedTuple):
    words: Sequence[str]  # the first is `rusim`, or `python`
    folder: Path  # to run in
    is_confined: bool = True
    is_timed: bool = False  # it keeps pace with a device, so it does not give way to the server
    moves: bool = False  # a real machine
    variables: Sequence[tuple[str, str]] = ()


class Child:
    """The terminal hangs up when the server ends, however that happens, and the command with it."""

    def __init__(self, process: asyncio.subprocess.Process, keyboard: int) -> None:
        self.process, self._keyboard = process, keyboard

    @classmethod
    async def start(cls, command: Command, output: Path) -> Self:
        with (
            file_errors("The command cannot start", UnavailableError),
            contextlib.ExitStack() as on_failure,
        ):
            command.folder.mkdir(parents=True, exist_ok=True)
            keyboard, line = os.openpty()
            on_failure.callback(os.close, keyboard)
            os.set_blocking(keyboard, False)
            with open(line, "rb") as terminal, output.open("ab") as file:  # noqa: PTH123
                attributes = termios.tcgetattr(terminal)
                attributes[_LOCAL_MODES] &= ~termios.ECHO
                termios.tcsetattr(terminal, termios.TCSANOW, attributes)
                fcntl.flock(file, fcntl.LOCK_EX)
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-uP", "-m", "uavsim.cli.from_console"),
                    *("confined" if command.is_confined else "free", *command.words),
                    stdin=terminal,
                    stdout=file,
                    stderr=file,
                    cwd=command.folder,
                    env=os.environ | dict(command.variables) | {"PYTHONUTF8": "1"},
                    start_new_session=True,
                )
            on_failure.pop_all()
        if not command.is_timed:
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
        return cls(process, keyboard)

    @property
    def reads_keys(self) -> bool:
        """One by one, and not a line at a time."""
        with contextlib.suppress(termios.error):
            return not termios.tcgetattr(self._keyboard)[_LOCAL_MODES] & termios.ICANON
        return False

    def type(self, text: str) -> None:
        with contextlib.suppress(OSError):  # it has ended, or does not read
            os.write(self._keyboard, text.encode())

    def signal(self, number: int) -> None:
        """Its own children get it too, as from a terminal."""
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    def close(self) -> None:
        os.close(self._keyboard)
