"""The one way to join a scene's schedule.

A participant is the world's side of a controller or a subsystem: it owns slots in the schedule,
turns the world into questions, and turns answers into commands. Its responder works the answers
out, in this process or in a node, and sees nothing but the questions.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from uavsim.errors import InputError
from uavsim.files.object_state import load_state, save_state
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.schedule import Slot
from uavsim.sim.command import STOP, Command
from uavsim.sim.snapshot import Json

_log = logging.getLogger(__name__)


class Responder(Protocol):
    """Answers a participant's questions. It reads no clock, so that a run repeats."""

    def answer(self, question: Any, /) -> Any:
        """A repeated question gets the same answer, without being run again."""

    def save(self) -> Json:
        """All that it remembers, as JSON data."""

    def load(self, saved: Json, /) -> None:
        """Take what `save` gave, and go on in whichever episode is asked about next."""


class Question(NamedTuple):
    """One message to a responder, and the slots that wait for its answer."""

    participant: "Participant"
    slots: Sequence[Slot]
    content: Any

    @property
    def is_open(self) -> bool:
        """Whether a slot still waits."""
        return any(slot.is_awaited for slot in self.slots)


class Task(NamedTuple):
    """Work that a run without `sim.duration_s` waits for."""

    is_over: bool
    progress: float = 0.0  # from 0 to 1
    longest_s: float | None = None  # if given, the run ends with this task and ignores routes


class Role(NamedTuple):
    """Why an agent can be neither moved nor deleted."""

    tag: str  # of its entity
    reason: str  # follows the agent's name in a sentence


class Participant:
    """Subclasses add their slots to `scene.schedule`, and override what they need.

    Attributes:
        name: The name of its slots, which is also the `control.source` of what it drives.
        responder: None if that runs in another process.
        remote_state: In that case, the responder's state on its way to or from a snapshot.
    """

    unsaved: tuple[str, ...] = ("scene", "name", "responder", "remote_state")
    waits_for_play = True  # after an emergency stop; False if the responder decides that itself
    needs_shared_world = False
    is_on_demand = False  # it joins every scene, and does nothing until it has a slot
    real_time_reason = ""  # why the scene cannot play at another speed, if so
    most_ticks_at_once: int | None = None  # while playing, between two turns of other work

    def __init__(self, scene: SceneContext, name: str) -> None:
        self.scene, self.name = scene, name
        self.responder: Responder | None = None
        self.remote_state: Json | None = None
        self._unusable_commands: dict[str, str] = {}  # the first error, by agent id

    def ask(self, due: Sequence[Slot], /) -> Iterable[Question]:
        """The questions of this tick, for those of its slots that are due."""
        return ()

    def accept(self, answer: Any, /) -> None:
        """Take a responder's answer. Over a network it may be late or repeated."""

    def before_move(self) -> None:
        """Called before each move of a scene with slots, once the due answers are applied."""

    def expire(self, slot: Slot, silent_s: float) -> None:
        """In real time, an answer is overdue: withdraw the last command."""
        slot.pending.clear()
        self.scene.arbiters.offer(slot.agent, slot.source, None)

    def stand_in(self, slot: Slot) -> None:
        """In lockstep, the responder is lost: answer for it with a stop."""
        self.command(slot, slot.asked_tick, STOP)

    def stop(self, is_engaged: bool) -> None:
        """The emergency stop was engaged or cleared. The arbiters have seen to the vehicles."""

    def resume(self) -> None:
        """Automation may go on after an emergency stop."""

    def give_way(self, agent: int, reason: str) -> None:
        """A person has taken an agent over."""

    def renumber(self, bodies: Mapping[int, int]) -> None:
        """Agents came or went. `bodies` maps old numbers to new; the slots have theirs already."""

    def save(self) -> Json:
        """What it remembers beside its slots and its responder, as JSON data.

        By default that is every attribute which the class does not list in `unsaved`.
        """
        return save_state(self)

    def load(self, saved: Json) -> None:
        """Take what `save` gave, in a scene that was just built from the same config."""
        load_state(self, saved)

    def check_remote_state(self, saved: Json) -> None:
        """Raise `InputError` if its responder, which runs in another process, would refuse this."""

    def close(self) -> None:
        """The episode is over."""

    def role_of(self, agent: int) -> Role | None:
        """Its claim on an agent, if it has one."""
        return None

    def present_pool(self) -> Iterable[int]:
        """The vehicles of the pool that it has put on the scene."""
        return ()

    def task(self) -> Task | None:
        """What `rusim run` should wait for, if anything."""
        return None

    def metrics(self) -> dict[str, Any]:
        """What it adds to the results of a run."""
        return {}

    def failures(self) -> Iterable[str]:
        """What has gone wrong so far. Environments report it on each step; `rusim run` fails."""
        for agent_id, error in self._unusable_commands.items():
            yield f"the controller {self.name} gave {agent_id} no usable command: {error}"

    def check_plan(self) -> None:
        """Raise `InputError` for what the run is bound to fail on. Only `validate` asks."""

    def shortfalls(self) -> Iterable[str]:
        """The goals that it has missed, now that the run is over. Any one fails `rusim run`."""
        return ()

    def is_held(self, slot: Slot) -> bool:
        """Whether the slot's commands wait for Play."""
        return self.scene.is_held and self.waits_for_play and not slot.is_started_by_hand

    def command(self, slot: Slot, tick: int, command: Command | None) -> None:
        """Answer the slot's question of `tick`. The command takes effect after the slot's delay."""
        row, simulation = None, self.scene.simulation
        if command is not None and not (self.scene.arbiters.is_latched or self.is_held(slot)):
            try:
                row = simulation.encode(slot.agent, command)
            except InputError as error:
                agent_id = simulation.agents[slot.agent].agent_id
                if agent_id not in self._unusable_commands:
                    self._unusable_commands[agent_id] = str(error)
                    _log.error(
                        "controller %s gave %s no usable command: %s", self.name, agent_id, error
                    )
        if slot.accept(tick):
            slot.pending.append((tick + slot.delay_ticks, row))
