"""A replay on a real robot: the log's `Dir` commands, on the steady clock."""

import asyncio
import contextlib
import time

from uavsim.errors import InputError
from uavsim.operator.backends.base import REAL_ROBOT, STOP_COMMAND
from uavsim.operator.logs.log_files import Log, Recorded
from uavsim.operator.logs.log_lines import POWER_KEY
from uavsim.operator.replay import replay_plan
from uavsim.operator.replay.session_replay import SOURCE, Replay


class RobotReplay(Replay):
    """Sends a log's commands to a robot. It has no position, so its end is not checked."""

    _commands: list[Recorded]
    _speed: float

    async def _load(self, log: Log, agent_id: str) -> int:
        self._commands = commands = await self._choose_commands(log, agent_id)
        if len(recorded_ids := {sent.agent_id for sent in commands}) > 1:
            advice = "give one of them for this vehicle"
            raise replay_plan.several_agents(sorted(recorded_ids), advice)
        self.agent_ids = {await self.session.agent(agent_id)}
        await self._check_power(log)
        return len(commands)

    async def _check_power(self, log: Log) -> None:
        """The power is the robot's own setting, which a replay leaves to its operator."""
        real = [
            c for c in self._commands if c.runtime_mode == REAL_ROBOT and c.command != STOP_COMMAND
        ]
        powers = await asyncio.to_thread(replay_plan.powers_percent, real, log.readings)
        recorded = {percent for percent in powers if percent is not None}
        present = None
        if telemetry := await self.session.telemetry():
            with contextlib.suppress(KeyError, ValueError):
                present = float(telemetry["flat"][POWER_KEY])
        if recorded and present is not None and recorded != {present}:
            told = " and ".join(f"{percent:g}%" for percent in sorted(recorded))
            cure = "Set its driveSpeedPercent to that first."
            raise InputError(
                f"The log was driven at {told} power, and the robot is at {present:g}%. "
                + (cure if len(recorded) == 1 else "Record it at one power.")
            )

    async def _begin(self, speed: float) -> float:
        self._speed = speed
        return replay_plan.offsets_s(self._commands)[-1] / speed

    async def _play(self) -> None:
        (agent_id,) = self.agent_ids
        for due in replay_plan.timed_commands(self._commands, self._speed):
            await asyncio.sleep(max(self._started_s + due.at_s - time.monotonic(), 0))
            self.check_link()
            if self._status["stopReason"]:
                return
            self._moving.add(agent_id)
            await self.session.command(due.command, agent_id, SOURCE)
            if due.command == STOP_COMMAND:
                self._moving.discard(agent_id)
            self._status["lastCommand"] = due.command
            if due.recorded:
                self._count(due.recorded)

    async def _halt(self) -> None:
        if self._moving and self.session.backend is self.backend:
            await self.session.command(STOP_COMMAND, self._moving.pop(), SOURCE)
            self._status["lastCommand"] = STOP_COMMAND
