"""Stepping a runtime at an address in real time, once for all the sessions that drive in it."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Protocol

from uavsim.errors import UavsimError, UnavailableError
from uavsim.operator.backends.base import DRIVE_LAPSE_S, LATCHED, LINK_LOST, SCENE_RESET
from uavsim.operator.backends.runtime_client import pairs
from uavsim.operator.backends.simulator import LEVEL_FLIGHT
from uavsim.operator.events import Json
from uavsim.sim.command import Command, Values

BRAKE = Command(brake=1.0, extensions=LEVEL_FLIGHT)
_STEP_S = 0.03  # a step's usual length at a time scale of 1
_SETTLING_STEPS = 20  # for a vehicle to halt, and for a servo to cross its range
_RETRY_S, _SETTLING_S = 0.5, 1.0


class Holder(Protocol):
    async def ask(self, path: str, body: Json | None = None) -> Json: ...

    def let_go(self, reason: str, error: str = "") -> None: ...


@dataclass
class HeldCommand:
    """An agent's command until it lapses, and then its brake for the steps that are left."""

    holder: Holder
    command: Command = field(default_factory=Command)
    lapses_at_s: float | None = None
    steps_left: int = _SETTLING_STEPS
    accessories: Values = field(default_factory=dict)
    time_ms: int = 0

    def drive(self, command: Command) -> None:
        self.command, self.lapses_at_s = command, time.monotonic() + DRIVE_LAPSE_S
        self.steps_left = _SETTLING_STEPS

    def stop(self) -> None:
        self.command, self.lapses_at_s, self.steps_left = BRAKE, None, _SETTLING_STEPS

    def fit(self, extensions: Values) -> None:
        """A picture for the lamps replaces the last, in whichever form that came."""
        kept = {key: v for key, v in self.accessories.items() if not key.startswith("led.")}
        has_lamps = any(key.startswith("led.") for key in extensions)
        self.accessories = {**(kept if has_lamps else self.accessories), **extensions}
        self.steps_left = _SETTLING_STEPS


class RemoteStepper:
    def __init__(self) -> None:
        self.held: dict[str, HeldCommand] = {}
        self._task: asyncio.Task[None] | None = None
        self._frame_waiters: dict[str, asyncio.Future[Json]] = {}  # of autopilots, by agent
        self._was_playing: bool | None = None
        self._through: Holder | None = None  # whose link carries the steps

    def hold(self, agent_id: str, holder: Holder, takes_over: bool = True) -> HeldCommand:
        held = self.held.setdefault(agent_id, HeldCommand(holder))
        if takes_over:
            held.holder = holder
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
        return held

    def held_by(self, holder: Holder) -> dict[str, HeldCommand]:
        return {agent_id: held for agent_id, held in self.held.items() if held.holder is holder}

    async def look(self, agent_id: str, holder: Holder) -> Json:
        """The result of a coming step, with the agent's `modelFrame`."""
        self.hold(agent_id, holder)
        self._frame_waiters[agent_id] = asyncio.get_running_loop().create_future()
        return await self._frame_waiters[agent_id]

    async def settle(self, holder: Holder) -> None:
        """Waits a while for its agents to halt. The last holder also waits for the world's play."""
        until_s = time.monotonic() + _SETTLING_S
        while self._task and not self._task.done() and time.monotonic() < until_s:
            if self.held and not self.held_by(holder):
                return
            await asyncio.sleep(_STEP_S)

    def is_settling(self) -> bool:
        """Whether it steps for commands that will lapse, and for no autopilot."""
        return bool(self.held) and all(waiter.done() for waiter in self._frame_waiters.values())

    def play_afterwards(self) -> None:
        """The steps under way, each of which pauses the world, are to be followed by Play."""
        if self.held:
            self._was_playing = True

    def forget(self, holder: Holder) -> None:
        """Afterwards no step goes through it."""
        for agent_id in self.held_by(holder):
            del self.held[agent_id]
        if self._task and self._through is holder:
            self._task.cancel()
            self._task = asyncio.create_task(self._run())
            self._through = None

    async def _run(self) -> None:
        """While anything is held. A world that was playing then plays on."""
        while self.held:
            started_s = time.monotonic()
            holder = self._through = next(iter(self.held.values())).holder
            try:
                if self._was_playing is None:
                    is_playing = (await holder.ask("/health"))["playing"]
                    self._was_playing = self._was_playing or is_playing
                await self._step(holder)
                if self._was_playing and not self.held:
                    await holder.ask("/play", {})
            except UnavailableError as error:  # the brake is sent as soon as it is back
                self._let_go(LINK_LOST, str(error))
                await asyncio.sleep(_RETRY_S)
            except UavsimError as error:  # its scene no longer has these agents
                self.clear(SCENE_RESET, str(error))
            await asyncio.sleep(_STEP_S - (time.monotonic() - started_s))
        self._was_playing = self._through = None

    def _let_go(self, reason: str, error: str = "") -> None:
        for holder in {held.holder for held in self.held.values()}:
            holder.let_go(reason, error)

    def clear(self, reason: str, error: str = "") -> None:
        self._let_go(reason, error)
        self.held.clear()

    async def _step(self, holder: Holder) -> None:
        commands: list[Json] = []
        self._frame_waiters = {
            a: f for a, f in self._frame_waiters.items() if a in self.held and not f.done()
        }
        # Only the first command gets the driver's view.
        waiter = next(iter(self._frame_waiters), None)
        for agent_id, held in sorted(self.held.items(), key=lambda item: item[0] != waiter):
            if held.lapses_at_s is not None and time.monotonic() >= held.lapses_at_s:
                held.stop()
            throttle, steer, brake, _, extensions = held.command
            channels = {key: str(v) for key, v in {**extensions, **held.accessories}.items()}
            if agent_id == waiter:
                channels["camera.model_capture_mode"] = "driver"
            commands.append({
                "targetAgentId": agent_id, "throttle": throttle, "steer": steer, "brake": brake,
                "extensions": pairs(channels),
            })  # fmt: skip
        if not commands:
            return
        result = await holder.ask("/step", {"commands": commands, "episode": 0})
        is_driving = any(held.lapses_at_s for held in self.held.values()) or self._frame_waiters
        if is_driving and {"key": "control.source", "value": "emergency_stop"} in result["info"]:
            self._let_go(LATCHED)
        if waiter and (waiting := self._frame_waiters.pop(waiter, None)) and not waiting.done():
            waiting.set_result(result)
        for agent in result["agents"]:
            if (stepped := self.held.get(agent["agentId"])) is None:
                continue
            if agent["state"]["timestamp"] < stepped.time_ms:
                self._let_go(SCENE_RESET)
            stepped.time_ms = agent["state"]["timestamp"]
            stepped.steps_left -= (
                stepped.lapses_at_s is None and agent["agentId"] not in self._frame_waiters
            )
            if stepped.steps_left <= 0:
                del self.held[agent["agentId"]]
