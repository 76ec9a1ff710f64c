"""What `rusim twin send` shows on standard error as it goes."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from uavsim.cli.output import plain
from uavsim.twin_service.controller.link import Document
from uavsim.twin_service.controller.sender import Watcher

_MOST_NOTES = 200


class Display(Watcher):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._noted: set[str] = set()
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=not self._console.is_terminal,
        )
        self._task = self._progress.add_task("connecting", total=None)
        self._state, self._is_own_task = "", False

    @contextlib.contextmanager
    def showing(self, store: Callable[[Document], None], total: int | None) -> Iterator[None]:
        self._store = store
        self._progress.update(self._task, total=total)
        with self._progress if self._console.is_terminal else contextlib.nullcontext():
            yield

    def warn(self, text: str) -> None:
        self._note(f"warning: {text}")

    def reply(self, reply: Document) -> None:
        self._store(reply)
        self._is_own_task |= reply.get("state") == "ready"  # until then, the lesson is the last one
        for mistake in reply.get("lesson", {}).get("mistakes", ()) if self._is_own_task else ():
            self._note(f"lesson: at {mistake['elapsed']:.1f} s, {mistake['text']}")
        if reply.get("msgType") == "status" and (state := str(reply.get("state"))) != self._state:
            self._state = state
            self._progress.update(self._task, description=plain(state))
            if not self._console.is_terminal:
                self._print(f"twin: {state}")

    def answered(self, delay_s: float) -> None:
        self._progress.advance(self._task)

    def played(self, frame_count: int) -> None:
        self._progress.update(self._task, advance=1, total=frame_count or None)

    def fault(self, code: int, message: str) -> None:
        self._note(f"twin: fault {code}: {message}")

    def _note(self, text: str) -> None:
        if text not in self._noted and len(self._noted) < _MOST_NOTES:
            self._noted.add(text)
            self._print(text)

    def _print(self, text: str) -> None:
        self._console.print(plain(text), soft_wrap=True)
