"""Feeding the twin with a drive log from the browser, by running `rusim twin send` on it."""

import asyncio
import contextlib
import re
import shutil
import sys
import tempfile
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import FormData, UploadFile

from uavsim.errors import ConflictError, InputError, UavsimError, UnavailableError, file_errors
from uavsim.twin_service.watch import TwinWatch

LARGEST_UPLOAD_BYTES = 2**30
# The form's files, each with its option and its label.
_FILES = {
    "log": ("", "Drive log"),
    "task": ("--init", "Task file"),
    "fixes": ("--gps", "GNSS fixes"),
    "dbc": ("--dbc", "DBC file"),
    "mapping": ("--mapping", "Signal mapping"),
}
_MOST_LINES = 8


class LogSender:
    """One log at a time, for all tabs. It goes on when the tab is closed.

    Attributes:
        outcome: What the last sending printed, in the form's words.
    """

    def __init__(self, twin: TwinWatch | None) -> None:
        self._twin = twin
        self._task: asyncio.Task[None] | None = None
        self._receiving = asyncio.Lock()
        self.name = self.outcome = ""
        self.has_failed = False

    @property
    def is_sending(self) -> bool:
        return bool(self._task and not self._task.done())

    def router(self) -> APIRouter:
        routes = APIRouter()

        @routes.post("/console/drive-log")
        async def receive(request: Request) -> JSONResponse:
            try:
                if not 0 < int(request.headers.get("content-length", 0)) <= LARGEST_UPLOAD_BYTES:
                    raise InputError("The files may have 1 GiB together.")
                async with request.form(max_files=len(_FILES)) as form, self._receiving:
                    await self._start(form)
            except UavsimError as error:
                return JSONResponse({"error": str(error)}, 400)
            return JSONResponse({})

        return routes

    async def _start(self, form: FormData) -> None:
        if not (view := self._twin and self._twin.view()):
            raise UnavailableError("The twin is not running.")
        if self.is_sending or view.state.is_busy:
            raise ConflictError("The twin is busy with a drive. Finish that first.")
        folder = tempfile.TemporaryDirectory(prefix="uavsim-drive-")
        arguments = ["--to", f"127.0.0.1:{view.port}", *["--fast"] * (form.get("fast") == "true")]
        self.name = "the sample drive"
        for field, (option, _) in _FILES.items():
            if isinstance(upload := form.get(field), UploadFile):
                file = await asyncio.to_thread(_store, upload, Path(folder.name, field))
                arguments += [option, str(file)] if option else [str(file)]
                self.name = self.name if option else file.name
        self.outcome, self.has_failed = "", False
        self._task = asyncio.create_task(self._send(arguments, folder))

    async def _send(self, arguments: list[str], folder: tempfile.TemporaryDirectory[str]) -> None:
        with folder:
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "uavsim.cli", "twin", "send", *arguments),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
            )
            try:
                output, _ = await child.communicate()
            finally:
                with contextlib.suppress(ProcessLookupError):
                    child.terminate()  # it ends the drive in good order
        text = re.sub(rf"{re.escape(folder.name)}/\w+/", "", output.decode(errors="replace"))
        for option, label in _FILES.values():
            text = re.sub(rf"{option}\b", f"“{label}”", text) if option else text
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        self.outcome, self.has_failed = "\n".join(lines[-_MOST_LINES:]), bool(child.returncode)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])


def _store(upload: UploadFile, folder: Path) -> Path:
    """The suffix tells the format, so the name stays, less what could be a path or a bus."""
    file = folder / (re.sub(r"[^\w.-]", "_", upload.filename or "")[-60:].lstrip(".") or "file")
    with file_errors("cannot store the upload", UnavailableError):
        folder.mkdir()
        with file.open("wb") as stored:
            shutil.copyfileobj(upload.file, stored)
    return file
