"""Running tools for all tabs. A run goes on when the tab that started it is closed."""

import asyncio
import contextlib
import logging
import math
import re
import shlex
import shutil
import signal
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from uavsim.errors import ConflictError, UavsimError, printable
from uavsim.operator.sessions import Sessions
from uavsim.operator.tools.child import Child, Command
from uavsim.operator.tools.records import Run

MOST_AT_ONCE = 4
LARGEST_OUTPUT_BYTES = 2**28
STOPPED = "Stopped"
INPUTS = "inputs"  # a folder of the run's that goes when the run ends

_LATCHED, _SERVER_ENDED = "Ended by the emergency stop", "Ended with the server"
_WATCH_S, _KILL_AFTER_S, _CLOSING_S = 0.1, 30.0, 1.0
_KEY_PROMPT = re.compile(r"^\n(?P<task>.+)\nHold (?P<help>.+)\n\Z", re.MULTILINE)
_INTERRUPTED = 130
_SOME_FAILED = 3  # the exit code of `rusim run` and `rusim sweep`

Phase = Literal["running", "stopping", "elsewhere", "done", "flawed", "failed", "stopped"]
ACTIVE = "running", "stopping", "elsewhere"


class Prompt(NamedTuple):
    """What a command waits for."""

    place: int  # in the output, by which no answer reaches a later prompt
    text: str
    keys: str = ""  # that may be held; none for a question
    lead: str = ""  # what it has said since the last answer


@dataclass
class _Live:
    run: Run
    command: Command
    child: Child
    kill_s: float = math.inf
    answered: int = 0  # the output's size at the last answer


class Runner:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._live: dict[str, _Live] = {}
        self._watches: set[asyncio.Task[None]] = set()
        self._starting = asyncio.Lock()
        self.latest: dict[str, str] = {}  # each tool's last run in this server

    def running(self) -> list[Run]:
        return [live.run for live in self._live.values()]

    @contextlib.asynccontextmanager
    async def new_run(self, tool: str) -> AsyncIterator[Run]:
        """To `start` in the block. One that is refused leaves nothing behind."""
        run = await asyncio.to_thread(Run.new, tool)
        try:
            yield run
        except BaseException:
            if run.id not in self._live:
                shutil.rmtree(run.folder, ignore_errors=True)
            raise

    async def start(self, run: Run, command: Command) -> None:
        """A run that has ended may start again, in its folder."""
        async with self._starting:
            if run.is_locked():
                raise ConflictError("It is running already.")
            if len(self._live) >= MOST_AT_ONCE:
                raise ConflictError(f"{MOST_AT_ONCE} tools are running. Stop one, or wait.")
            if command.moves and await self._sessions.is_latched():
                raise ConflictError("The emergency stop is engaged. Clear it first.")
            run = run.changed(command=shlex.join(command.words), started=datetime.now(UTC))
            run = run.changed(ended=None, exit_code=None, stop_reason="")
            self._live[run.id] = live = _Live(run, command, await Child.start(command, run.output))
            self.latest[run.tool] = run.id
            self._watches.add(watch := asyncio.create_task(self._watch(live)))
            watch.add_done_callback(self._watches.discard)
            try:
                run.write()
            except UavsimError:
                self.stop(run.id)
                raise

    def stop(self, run_id: str, reason: str = STOPPED) -> None:
        """As by Ctrl-C. A command that does not end is killed."""
        if (live := self._live.get(run_id)) and not live.run.stop_reason:
            live.run = live.run.changed(stop_reason=reason)
            live.kill_s = time.monotonic() + _KILL_AFTER_S
            live.child.signal(signal.SIGINT)

    def look(self, run_id: str) -> tuple[Run, Phase]:
        if live := self._live.get(run_id):
            return live.run, "stopping" if live.run.stop_reason else "running"
        run = Run.read(run_id)
        if run.exit_code is None:
            if run.is_locked():
                return run, "elsewhere"
            return run.changed(stop_reason=_SERVER_ENDED), "stopped"
        if run.stop_reason or run.exit_code == _INTERRUPTED:
            return run.changed(stop_reason=run.stop_reason or STOPPED), "stopped"
        if run.exit_code == _SOME_FAILED and run.command.startswith("rusim"):
            return run, "flawed"
        return run, "failed" if run.exit_code else "done"

    def prompt(self, run_id: str) -> Prompt | None:
        live = self._live.get(run_id)
        if not (live and live.command.moves) or live.run.stop_reason:
            return None
        text, place = live.run.tail(live.answered)
        if not live.child.reads_keys:
            lead, _, question = text.rpartition("\n")
            is_asked = question.endswith(" ")
            return Prompt(place, question.strip(), lead=lead.strip()) if is_asked else None
        if told := _KEY_PROMPT.search(text):
            return Prompt(place, told["task"], "+-.," if "creep" in told["help"] else "+")
        return None

    def press(self, run_id: str, prompt: Prompt, key: str) -> None:
        if prompt.keys and self.prompt(run_id) == prompt:
            self._live[run_id].child.type(key)

    def answer(self, run_id: str, prompt: Prompt, text: str = "") -> None:
        """It also ends a prompt for keys."""
        if self.prompt(run_id) == prompt:
            live, line = self._live[run_id], "" if prompt.keys else printable(text[:80])
            live.answered = prompt.place
            if not prompt.keys:
                with contextlib.suppress(OSError), live.run.output.open("ab") as output:
                    live.answered += output.write(f"{line}\n".encode())
            live.child.type(line + "\n")

    async def _watch(self, live: _Live) -> None:
        ending = asyncio.create_task(live.child.process.wait())
        while not (await asyncio.wait([ending], timeout=_WATCH_S))[0]:
            if live.command.moves and await self._sessions.is_latched():
                self.stop(live.run.id, _LATCHED)
            with contextlib.suppress(OSError):
                if live.run.output.stat().st_size > LARGEST_OUTPUT_BYTES:
                    self.stop(live.run.id, "Stopped, since it printed too much")
            if time.monotonic() > live.kill_s:
                live.child.signal(signal.SIGKILL)
        try:
            shutil.rmtree(live.run.folder / INPUTS, ignore_errors=True)
            live.run.changed(ended=datetime.now(UTC), exit_code=ending.result()).write()
        except UavsimError as error:
            logging.getLogger(__name__).warning("a run's end cannot be stored: %s", error)
        finally:
            self._live.pop(live.run.id).child.close()

    async def close(self) -> None:
        for run_id in self._live:
            self.stop(run_id, _SERVER_ENDED)
        if self._watches:
            await asyncio.wait(self._watches, timeout=_CLOSING_S)
