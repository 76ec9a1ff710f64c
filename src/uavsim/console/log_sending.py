"""Feeding the twin with a drive log from the browser, by running `rusim twin send` on it."""

import asyncio
import re

from starlette.datastructures import FormData, UploadFile

from uavsim.console.uploads import copy_upload, is_ticked
from uavsim.errors import ConflictError, UnavailableError, file_errors
from uavsim.operator.tools.catalog import DRIVE_LOG, TOOLS
from uavsim.operator.tools.child import Command
from uavsim.operator.tools.fields import lines
from uavsim.operator.tools.records import RESULTS, Run
from uavsim.operator.tools.runner import INPUTS, Runner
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


def feeding(runner: Runner) -> list[Run]:
    """The runs that control the twin."""
    return [run for run in runner.running() if run.command.startswith("rusim twin send --to")]


def free_twin(runner: Runner, twin: TwinWatch | None) -> str:
    """Its address, unless it cannot take a drive now."""
    if not (view := twin and twin.view()):
        raise UnavailableError("The twin is not running.")
    if view.state.is_busy or feeding(runner):
        raise ConflictError("The twin is busy with a drive. Finish that first.")
    return f"127.0.0.1:{view.port}"


async def send_log(runner: Runner, twin: TwinWatch | None, form: FormData) -> None:
    words = ["rusim", "twin", "send", f"--to={free_twin(runner, twin)}"]
    async with runner.new_run(DRIVE_LOG) as run:
        words += [f"--out={run.folder / RESULTS}/replies.jsonl", *["--fast"] * is_ticked(form)]
        subject = "the sample drive"
        for field, (option, _) in FILES.items():
            if isinstance(upload := form.get(field), UploadFile):
                file = run.folder / INPUTS / field / _harmless(upload.filename or "")
                with file_errors(f"cannot store {file.name}", UnavailableError):
                    file.parent.mkdir(parents=True)
                    await asyncio.to_thread(copy_upload, upload, file)
                words.append(f"{option}={file}" if option else str(file))
                subject = subject if option else file.name
        await runner.start(run.changed(subject=subject), Command(words, run.folder, is_timed=True))


def outcome_of(run: Run) -> str:
    """What it printed last, in the form's words."""
    text = re.sub(rf"{re.escape(str(run.folder / INPUTS))}/\w+/", "", run.tail()[0])
    return "\n".join(lines(TOOLS[DRIVE_LOG].in_form_words(text))[-_MOST_LINES:])


def _harmless(name: str) -> str:
    """The suffix tells the format, so the name stays, less what could be a path or a bus."""
    return re.sub(r"[^\w.-]", "_", name)[-60:].lstrip(".") or "file"
