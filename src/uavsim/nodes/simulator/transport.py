"""Running the schedule across the graph: questions go out, and in lockstep the world waits."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from uavsim.errors import InputError, UnavailableError
from uavsim.nodes.simulator.channel import Channel, ControllerChannel, Hop
from uavsim.nodes.simulator.liveness import Liveness
from uavsim.nodes.simulator.state_transfer import StateTransfer
from uavsim.scenario.controller import load_class
from uavsim.scenario.runtime.participant import Participant, Question
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.scheduler import Run
from uavsim.subsystems import SUBSYSTEMS

_REPEAT_S = 0.2  # a question sent before its responder was discovered is lost
_LONGEST_TURN_S = 0.05


@dataclass
class _Job:
    run: Run[Any]
    waits: bool
    patience_s: float
    spares: bool
    on_end: Callable[[Any, Exception | None], None]
    questions: Sequence[Question] = ()
    asked_at_s: float = 0.0
    sent_at_s: float = 0.0

    @property
    def names(self) -> list[str]:
        """Of the participants that it waits for."""
        return list(dict.fromkeys(question.participant.name for question in self.questions))

    def drop_answered(self) -> None:
        self.questions = [question for question in self.questions if question.is_open]


class GraphTransport:
    """Carries the questions of one run at a time, in turns too short to hold up a stop."""

    def __init__(self, node: Node, on_break: Callable[[str], None]) -> None:
        """`on_break` is told why, whenever a responder keeps the run from repeating."""
        self._node, self._on_break = node, on_break
        self.liveness = Liveness(node, self._hops)
        self.states = StateTransfer(node, self._hops, self._on_loaded)
        kinds = (load_class(entry.channel) for entry in SUBSYSTEMS if entry.channel)
        self.channels: list[Channel] = [
            kind(node, self._on_answer) for kind in (*kinds, ControllerChannel)
        ]
        self._scene: Scene | None = None
        self._job: _Job | None = None
        self._remote: dict[str, Participant] = {}
        self._channel_of: dict[str, Channel] = {}
        self._newest: dict[str, list[Question]] = {}  # each participant's last questions

    @property
    def busy(self) -> bool:
        return self._job is not None

    def follow(self, scene: Scene) -> None:
        """Switch to a new scene's participants, or to those of a scene that has changed."""
        self.abandon()
        is_new = scene is not self._scene
        self._scene, self._channel_of = scene, {}
        self._remote = {one.name: one for one in scene.participants if one.responder is None}
        for channel in self.channels:
            served = [
                one
                for name, one in self._remote.items()
                if isinstance(one, channel.serves) and name not in self._channel_of
            ]
            self._channel_of |= {one.name: channel for one in served}
            channel.follow(scene, served)
        if is_new:
            self._newest.clear()
            self.liveness.begin_episode()
            self.states.begin_episode(scene, self._remote)

    def _hops(self, name: str) -> list[Hop]:
        return self._channel_of[name].hops(name) if name in self._channel_of else []

    def _on_loaded(self, name: str) -> None:
        """It has joined, so a restart before its first answer is noticed."""
        self.liveness.asked(name, time.monotonic())
        self.liveness.heard(name)

    def finish_questions(self, names: Iterable[str]) -> Run[None]:
        """A run that only waits for what these were last asked, before a pause or in real time."""
        slots = set(self._scene.schedule.slots if self._scene else ())
        questions = (
            question._replace(slots=[slot for slot in question.slots if slot in slots])
            for name in names
            for question in self._newest.get(name, ())
        )
        yield [question for question in questions if question.is_open]

    def start(
        self,
        run: Run[Any],
        on_end: Callable[[Any, Exception | None], None],
        *,
        waits: bool,
        patience_s: float = math.inf,
        spares: bool = False,
    ) -> None:
        """`on_end` gets the generator's result, or the error that ended it.

        When patience ends the job fails, unless it `spares` a controller that has joined: then it
        is abandoned, and later such jobs go on without that controller until it is heard again.
        """
        self._job = _Job(run, waits, patience_s, spares, on_end)
        self._resume(self._job)

    def abandon(self) -> None:
        """Stop waiting. The world stays on its tick, whose open questions are asked again later."""
        self._job = None
        self.liveness.excuse()

    def watch(self, now_s: float) -> None:
        """Go on with a long job, repeat open questions, and give up when patience ends."""
        self.states.watch(now_s)
        self.look_for_restarts(now_s)
        self.liveness.dismiss_unless(self._is_needed, now_s)
        job = self._job
        if job and self.states.refusal:
            job.questions = ()
        if job and not (job.waits and job.questions):
            self._resume(job)
            return
        if job is None or now_s - job.sent_at_s < _REPEAT_S:
            return
        awaited = job.names
        job.drop_answered()  # a slot may have been removed
        self.liveness.excuse(set(awaited).difference(job.names))
        waited_s = now_s - job.asked_at_s
        if job.spares:
            self._spare(job, waited_s)
        elif waited_s > job.patience_s and job.questions:
            names = ", ".join(job.names)
            problem = (
                f"Controller {names} gave no answer in {job.patience_s:g} s. Is its node running?"
            )
            self.liveness.excuse()
            self._end(job, None, UnavailableError(problem))
        if self._job is job:
            self._send(job)

    def _is_needed(self, name: str) -> bool:
        return bool(self._scene and any(name == own for own, _ in self._scene.schedule.by_name))

    def look_for_restarts(self, now_s: float, *, at_once: bool = False) -> None:
        """A node that comes back before it is missed has still forgotten all that it knew."""
        for title in self.liveness.look(now_s, at_once=at_once):
            self._on_break(f"{title} was restarted, or runs twice")

    def _spare(self, job: _Job, waited_s: float) -> None:
        # A debugger that stops every thread looks like a death, so endless patience covers both.
        for name in filter(
            self.liveness.has_joined, job.names if job.patience_s < math.inf else ()
        ):
            if self.liveness.has_left(name):
                fate = "has ended"
            elif waited_s > job.patience_s:
                fate = f"gave no answer in {job.patience_s:g} s"
            else:
                continue
            self.liveness.lost.add(name)
            self._job = None
            title = self.liveness.title(name)
            self._node.get_logger().error(
                f"{title} {fate}. Its vehicles are stopped, and until it is back the others go on "
                "no faster than real time"
            )
            self._on_break(f"{title} {fate}")

    def _stand_in(self, job: _Job) -> None:
        """Answer for the lost with a stop. Their own late answers then count as repeats."""
        for participant, slots, _ in job.questions:
            for slot in slots if participant.name in self.liveness.lost else ():
                participant.stand_in(slot)
        job.drop_answered()

    def _resume(self, job: _Job) -> None:
        """Run until the job waits, ends, or has held the executor long enough for one turn."""
        began_s = time.monotonic()
        while not (job.waits and job.questions) and time.monotonic() - began_s < _LONGEST_TURN_S:
            try:
                if self.states.refusal:
                    raise InputError(self.states.refusal)
                self._ask(job, next(job.run))
            except StopIteration as end:
                self._end(job, end.value, None)
                return
            except Exception as error:
                self._end(job, None, error)
                return

    def _ask(self, job: _Job, questions: Sequence[Question]) -> None:
        job.questions = questions
        self._send(job)
        job.asked_at_s = job.sent_at_s
        for name in job.names:
            self.liveness.asked(name, job.sent_at_s)
            self._newest[name] = [one for one in questions if one.participant.name == name]
        if job.spares and self.liveness.lost:
            self._stand_in(job)

    def _end(self, job: _Job, result: Any, error: Exception | None) -> None:
        self._job = None
        job.on_end(result, error)

    def _send(self, job: _Job) -> None:
        for question in job.questions:
            name = question.participant.name
            if not (self.states.is_loading(name) or self.states.refusal):
                self._channel_of[name].send(question)
        job.sent_at_s = time.monotonic()

    def _on_answer(self, name: str, episode: int, answer: Any) -> None:
        if not (self._scene and name in self._remote):
            return
        self._remote[name].accept(answer)
        job = self._job if self._job and self._job.waits else None
        if job:
            job.drop_answered()
        if episode == self._scene.episode and not (job and name in job.names):
            self.liveness.heard(name)
            self.states.note_answer(name)
        if job and not job.questions:
            self._resume(job)
