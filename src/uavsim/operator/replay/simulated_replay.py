"""A replay in simulation. The runtime drives it tick by tick; this starts it and judges its end."""

import asyncio
import bisect
import math
import uuid

from uavsim.errors import InputError, UavsimError, quoted
from uavsim.operator.backends.base import STOP_COMMAND
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import Json
from uavsim.operator.logs.log_files import Log, Recorded
from uavsim.operator.logs.log_lines import Traced
from uavsim.operator.replay import replay_plan, trace_plan
from uavsim.operator.replay.session_replay import PROGRESS_PERIOD_S, SOURCE, Replay
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.traces import SAME_PLACE_M, ReplayRequest, ReplayStatus


class SimulatedReplay(Replay):
    backend: Simulator
    _plan: trace_plan.TracePlan
    _commands: list[Recorded]
    _own_ids: dict[str, str]  # by the log's agent ids
    _replay_id = ""  # while the runtime may be driving it

    async def _load(self, log: Log, agent_id: str) -> int:
        if await asyncio.to_thread(trace_plan.has_only_traces, log):
            commands, traced = [], log.traces
        else:
            commands = await self._choose_commands(log, agent_id)
            traced = await asyncio.to_thread(trace_plan.of_sessions, log.traces, commands)
        active = await asyncio.to_thread(trace_plan.moving, traced)
        recorded_ids = {sent.agent_id for sent in commands} or replay_plan.choose_agents(
            {each.trace.agent_id for each in active}, agent_id
        )
        health = await self.backend.runtime_health()
        self._commands, self._own_ids = commands, await self._match(recorded_ids, agent_id, health)
        self.agent_ids = set(self._own_ids.values())
        vehicle_of = dict(zip(health["activeAgentIds"], health["activeVehicleIds"], strict=True))
        vehicles = {given: vehicle_of.get(own, "") for given, own in self._own_ids.items()}
        if _vehicles_in(active, recorded_ids) == set(vehicles.items()):
            traced = [each for each in traced if each.trace.agent_id in recorded_ids]
            self._plan = await asyncio.to_thread(
                trace_plan.from_traces, traced, commands, health["tick"]
            )
        elif commands:
            motions = {given: await self.backend.motions(one) for given, one in vehicles.items()}
            self._plan = await asyncio.to_thread(
                trace_plan.from_commands, commands, log.readings, motions, self.backend.drive_share
            )
        else:
            kinds = ", ".join(sorted({kind for _, kind in _vehicles_in(active, recorded_ids)}))
            raise InputError(f"The log drives a {kinds}, and can be replayed only on that.")
        return len(self._plan.command_ticks)

    async def _match(self, recorded_ids: set[str], agent_id: str, health: Json) -> dict[str, str]:
        """A log of one agent drives the named one, else the selected one, else its own."""
        if len(recorded_ids) == 1:
            (given,) = recorded_ids
            own = given if given in health["activeAgentIds"] else ""
            return {
                given: await self.session.agent(agent_id or self.session.control_agent_id or own)
            }
        own_ids = {given: await self.session.agent(given) for given in recorded_ids}
        if len(set(own_ids.values())) < len(own_ids):
            raise replay_plan.several_agents(sorted(own_ids), "give one of them for this vehicle")
        return own_ids

    async def _begin(self, speed: float) -> float:
        traces = tuple(
            trace._replace(agent_id=self._own_ids[trace.agent_id]) for trace in self._plan.traces
        )
        for agent_id in self.agent_ids:
            await self.session.claim_for(SOURCE, STOP_COMMAND, agent_id)
        self.check_link()
        if self._status["stopReason"]:
            return 0.0
        self._replay_id, self._moving = uuid.uuid4().hex, set(self.agent_ids)
        status = await self.backend.replay(ReplayRequest(self._replay_id, traces, speed))
        return max(trace.end_tick for trace in traces) / TICKS_PER_S / status.time_scale

    async def _play(self) -> None:
        while True:
            status = await self.backend.replay(ReplayRequest(self._replay_id))
            self._show_progress(status.elapsed_ticks)
            if not status.is_running:
                break
            await asyncio.sleep(PROGRESS_PERIOD_S)
        self._replay_id = ""
        if status.stop_reason:
            self.end(status.stop_reason)
        else:
            self._judge(status)

    def _show_progress(self, elapsed_ticks: int) -> None:
        done = bisect.bisect_right(self._plan.command_ticks, elapsed_ticks)
        for sent in self._commands[self._status["currentIndex"] : done]:
            self._count(sent)
            self.session.announce(sent.command, SOURCE, self._own_ids[sent.agent_id])
        self._status["currentIndex"] = done

    def _judge(self, status: ReplayStatus) -> None:
        plan, start_m, end_m = self._plan, status.start_offset_m, status.end_offset_m
        if plan.tolerance_m is None:
            return
        self._status |= {"startOffsetM": round(start_m, 4), "endOffsetM": round(end_m, 4)}
        is_turned = status.end_turn_rad > plan.tolerance_rad
        if is_turned or end_m > plan.tolerance_m:
            turn = f" and {math.degrees(status.end_turn_rad):.0f}°" if is_turned else ""
            cause = f" It started {start_m:.2f} m from the recorded start; put it there first."
            raise UavsimError(
                f"{quoted(status.agent_id)} ended {end_m:.2f} m{turn} from where it did in the log."
                + (cause if start_m > SAME_PLACE_M else "")
            )

    async def _halt(self) -> None:
        if self._replay_id and self.session.backend is self.backend:  # else its halt has done so
            reason = self._status["stopReason"] or "it failed"
            await self.backend.replay(ReplayRequest(self._replay_id, stop_reason=reason))
        last = self._commands[self._status["currentIndex"] - 1] if self._commands else None
        if last and last.command == STOP_COMMAND and self._status["currentIndex"]:
            self._moving.discard(self._own_ids[last.agent_id])
        while self._moving:
            self.session.announce(STOP_COMMAND, SOURCE, self._moving.pop())
            self._status["lastCommand"] = STOP_COMMAND


def _vehicles_in(traced: list[Traced], agent_ids: set[str]) -> set[tuple[str, str]]:
    """Each of these agents with its vehicle's id."""
    pairs = {(each.trace.agent_id, each.trace.vehicle_id) for each in traced}
    return {pair for pair in pairs if pair[0] in agent_ids}
