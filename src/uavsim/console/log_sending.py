"""Feeding the twin with a drive log from the browser, by running `rusim twin send` on it."""

import asyncio
import contextlib
import re
import sys
import tempfile
from pathlib import Path

from starlette.datastructures import FormData, UploadFile

from uavsim.console.uploads import is_ticked, store
from uavsim.errors import ConflictError, UnavailableError
from uavsim.twin_service.watch import TwinWatch

# The form's files, each with its option and its label.
FILES = {
    "log": ("", "Drive log"),
    "task": ("--init", "Task file"),
    "fixes": ("--gps", "GNSS fixes"),
    "dbc": ("--dbc", "DBC file"),
    "mapping": ("--mapping", "Signal mapping"),
}
_MOST_LINES = 8
_INTERRUPTED = 130  # its exit code


class LogSender:
    """One log at a time, for all tabs. It goes on when the tab is closed.

    Attributes:
        outcome: What the last sending printed, in the form's words.
    """

    def __init__(self, twin: TwinWatch | None) -> None:
        self._twin = twin
        self._task: asyncio.Task[None] | None = None
        self._child: asyncio.subprocess.Process | None = None
        self.name = self.outcome = ""
        self.has_failed = False

    @property
    def is_sending(self) -> bool:
        return bool(self._task and not self._task.done())

    def free_port(self) -> int:
        """The twin's, unless it cannot take a log now."""
        if not (view := self._twin and self._twin.view()):
            raise UnavailableError("The twin is not running.")
        if self.is_sending or view.state.is_busy:
            raise ConflictError("The twin is busy with a drive. Finish that first.")
        return view.port

    async def start(self, form: FormData) -> None:
        arguments = ["--to", f"127.0.0.1:{self.free_port()}", *["--fast"] * is_ticked(form)]
        folder, self.name = tempfile.TemporaryDirectory(prefix="uavsim-drive-"), "the sample drive"
        for field, (option, _) in FILES.items():
            if isinstance(upload := form.get(field), UploadFile):
                file = Path(folder.name, field, _harmless(upload.filename or ""))
                await asyncio.to_thread(store, upload, file)
                arguments += [option, str(file)] if option else [str(file)]
                self.name = self.name if option else file.name
        self.outcome, self.has_failed = "", False
        self._task = asyncio.create_task(self._send(arguments, folder))

    async def _send(self, arguments: list[str], folder: tempfile.TemporaryDirectory[str]) -> None:
        with folder:
            self._child = child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "uavsim.cli", "twin", "send", *arguments),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
            )
            try:
                output, _ = await child.communicate()
            finally:
                self.finish()
        text = re.sub(rf"{re.escape(folder.name)}/\w+/", "", output.decode(errors="replace"))
        for option, label in FILES.values():
            text = re.sub(rf"{option}\b", f"“{label}”", text) if option else text
        is_fault = child.returncode not in (0, _INTERRUPTED)
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        self.outcome, self.has_failed = "\n".join(lines[-_MOST_LINES:]), is_fault

    def finish(self) -> None:
        """End the drive early, and in good order."""
        if self._child:
            with contextlib.suppress(ProcessLookupError):
                self._child.terminate()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])


def _harmless(name: str) -> str:
    """The suffix tells the format, so the name stays, less what could be a path or a bus."""
    return re.sub(r"[^\w.-]", "_", name)[-60:].lstrip(".") or "file"
