"""What is stored of each run: its settings, its output and its results."""

import contextlib
import itertools
import os
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from uavsim.errors import ConflictError, InputError, NotFoundError, quoted
from uavsim.files.storage import folder_errors, locked, write_whole
from uavsim.paths import home_dir

Values = dict[str, str | bool | list[str]]  # of a form, by its fields' labels

RESULTS = "results"
_RECORD, _OUTPUT = "run.json", "output.txt"
_ID = re.compile(r"\d{8}-\d{6}-[\w-]{1,40}")
_TAIL_BYTES = 20_000


def runs_folder() -> Path:
    return home_dir() / "runs"


class Run(BaseModel, frozen=True):
    """One use of a tool."""

    version: Literal[1] = 1
    id: str
    tool: str
    subject: str = ""  # such as the scenario's name
    values: Values = {}
    command: str = ""  # as it would be typed
    started: datetime
    ended: datetime | None = None
    exit_code: int | None = None
    stop_reason: str = ""

    @classmethod
    def new(cls, tool: str) -> Self:
        """With a folder of its own, in which nothing is stored yet."""
        now = datetime.now(UTC)
        with folder_errors(runs_folder()):
            for number in itertools.count(1):
                name = f"{now:%Y%m%d-%H%M%S}-{tool}" + f"-{number}" * (number > 1)
                with contextlib.suppress(FileExistsError):
                    (runs_folder() / name / RESULTS).mkdir(parents=True)
                    break
        return cls(id=name, tool=tool, started=now)

    @classmethod
    def read(cls, run_id: str) -> Self:
        file = runs_folder() / run_id / _RECORD
        if not (_ID.fullmatch(run_id) and file.is_file()):
            raise NotFoundError(f"There is no run {quoted(run_id)}. It may have been removed.")
        try:
            with folder_errors(file):
                return cls.model_validate_json(file.read_bytes()).changed(id=run_id)
        except ValidationError:
            raise InputError(f"{file} is damaged, or from a newer uavsim.") from None

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    def write(self) -> None:
        with folder_errors(self.folder):
            write_whole(self.folder / _RECORD, self.model_dump_json(indent=2).encode())

    def delete(self) -> None:
        if self.is_locked():
            raise ConflictError("It is still running. Stop it first.")
        with folder_errors(self.folder):
            shutil.rmtree(self.folder)

    @property
    def folder(self) -> Path:
        return runs_folder() / self.id

    @property
    def output(self) -> Path:
        """The command holds a lock on it, by which other servers know that it runs."""
        return self.folder / _OUTPUT

    def is_locked(self) -> bool:
        try:
            with locked(self.output, wait=False):
                return False
        except OSError as error:
            return isinstance(error, BlockingIOError)

    def head(self) -> str:
        """The output's first line."""
        with folder_errors(self.folder), self.output.open(errors="replace") as file:
            return file.readline(_TAIL_BYTES)

    def tail(self, after: int = 0) -> tuple[str, int]:
        """The output's last lines, less its first `after` bytes, and the size of all of it."""
        try:
            with self.output.open("rb") as file:
                start = file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, after))
                data = file.read(_TAIL_BYTES)
        except OSError:
            return "", 0
        text = data.decode(errors="replace")
        return "…\n" + text.split("\n", 1)[-1] if start > after else text, start + len(data)

    def results(self) -> list[Path]:
        found = sorted((self.folder / RESULTS).glob("[!.]*"))
        return [file for file in found if file.is_file() and not file.is_symlink()]


def run_ids() -> list[str]:
    """The newest first."""
    return sorted((file.parent.name for file in runs_folder().glob(f"*/{_RECORD}")), reverse=True)
