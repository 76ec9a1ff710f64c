"""The routes of the autopilot."""

import asyncio
import contextlib

from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict, Field

from uavsim.api.bodies import reply
from uavsim.api.operator.common import ForAgent, in_body, in_query
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.preview import preview
from uavsim.autopilot.registry import Registry
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import UavsimError
from uavsim.operator import Operator
from uavsim.operator.backend import STOPPED, Run
from uavsim.operator.events import Json
from uavsim.operator.session import Session
from uavsim.sim.autopilot_params import AutopilotParams

_NO_PREVIEW = {
    **dict.fromkeys(("modelId", "chosenAction", "chosenIndex", "frontUltrasonicM")),
    **dict.fromkeys(("guardReason", "imageFeatures")),
    "ok": False,
    "logits": (),
    "probabilities": (),
    "assumptions": (),
}


class WithModel(ForAgent):
    model_config = ConfigDict(protected_namespaces=())

    model_id: str = Field("", description="Else the bound, the active or the shipped model.")

    async def model(self, session: Session, agent_id: str) -> str:
        who = (session.client_id, session.runtime_mode, agent_id)
        return await asyncio.to_thread(Registry().choose, self.model_id, *who) or ""


class Start(WithModel):
    loop_interval_ms: float = Field(140, description="Kept from 80 to 1000.")
    max_duration_seconds: float = Field(60, description="Kept from 5 to 600.")


def _status(session: Session, run: Run | None) -> Json:
    status = run.status if run else PilotStatus()
    return {
        "isRunning": status.is_running,
        "clientId": session.client_id,
        "runtimeMode": session.runtime_mode,
        "agentId": run.agent_id if run else None,
        "modelId": status.model_id or None,
        "startedAtUtc": run.started_at if run else None,
        "lastStepAtUtc": run.last_step_at if run else None,
        "stepsTotal": status.steps_total,
        "commandsSent": status.commands_sent,
        "lastCommand": status.last_command or None,
        "lastThrottle": status.last_throttle,
        "lastSteer": status.last_steer,
        "lastError": status.last_error or None,
        "mode": "autopilot" if status.is_running else "manual",
        "safetyEnabled": status.safety_enabled,
        "eStopActive": status.emergency_stop_active,
        "eStopTriggerCount": status.emergency_stop_count,
        "throttleMax": status.throttle_max,
        "maxDurationSeconds": status.max_duration_s,
        "repeatedCommandCount": status.repeated_command_count,
        "stopReason": status.stop_reason or None,
        "assumptions": status.assumptions,
        "probabilities": status.probabilities,
    }


async def _runs(session: Session, agent_id: str, is_one_of_many: bool) -> list[Run]:
    """The agent's; with none named, all of the session's and that of its selected agent."""
    agent_ids = {agent_id} if agent_id else set(session.runs)
    if session.connected:
        with contextlib.suppress(*((UavsimError,) if is_one_of_many or not agent_id else ())):
            agent_ids.add(await session.agent(agent_id))
    runs = [
        await session.backend.autopilot_run(each) if session.backend else session.runs.get(each)
        for each in sorted(agent_ids)
    ]
    return [run for run in runs if run]


async def _stop(session: Session, agent_id: str, is_one_of_many: bool) -> None:
    for run in await _runs(session, agent_id, is_one_of_many):
        if session.backend and run.status.is_running:
            await session.backend.stop_autopilot(run.agent_id, STOPPED)


def router(operator: Operator) -> APIRouter:
    routes = APIRouter(prefix="/api/autopilot", tags=["Autopilot"])

    async def meant(asked: ForAgent) -> list[tuple[Session, Run]]:
        """Running ones come last, and the newest last of those."""
        found: list[tuple[Session, Run]] = []
        sessions = operator.sessions.matching(asked.client_id, asked.runtime_mode)
        for session in sessions:
            runs = await _runs(session, asked.agent_id, len(sessions) > 1)
            found += [(session, run) for run in runs]
        return sorted(found, key=lambda pair: (pair[1].status.is_running, pair[1].started_at or ""))

    def report(asked: ForAgent, found: list[tuple[Session, Run]]) -> Response:
        if found:
            return reply(_status(*found[-1]))
        sessions = operator.sessions.matching(asked.client_id, asked.runtime_mode)
        return reply(_status(sessions[-1] if sessions else asked.session(operator), None))

    @routes.post("/start", **in_body(Start, maxDurationSeconds=60))
    async def start(request: Request) -> Response:
        """Let a model drive. It replaces the agent's run, and sets the world playing."""
        asked = await Start.read(request)
        session = asked.session(operator)
        check = session.watch_for_stop(asked.agent_id)
        agent_id = await session.agent(asked.agent_id)
        settings = {
            "autopilot.model": await asked.model(session, agent_id),
            "autopilot.loop_interval_s": str(min(max(asked.loop_interval_ms, 80), 1000) / 1000),
            "autopilot.max_duration_s": str(min(max(asked.max_duration_seconds, 5), 600)),
        }
        check()
        return reply(_status(session, await session.start_autopilot(agent_id, settings)))

    @routes.post("/stop", **in_body(ForAgent))
    async def stop(request: Request) -> Response:
        """End every run that the request could mean, and stop those vehicles."""
        asked = await ForAgent.read(request)
        sessions = operator.sessions.matching(asked.client_id, asked.runtime_mode)
        for session in sessions:
            session.note_stop(asked.agent_id)
        # Each on its own: a silent runtime must not delay the stop of a robot.
        await asyncio.gather(*(_stop(s, asked.agent_id, len(sessions) > 1) for s in sessions))
        return report(asked, await meant(asked))

    @routes.get("/status", **in_query(ForAgent))
    async def autopilot_status(request: Request) -> Response:
        """The newest run that the request could mean, a running one first."""
        asked = await ForAgent.read(request)
        return report(asked, await meant(asked))

    @routes.get("/preview", **in_query(WithModel))
    async def preview_step(request: Request) -> Response:
        """What the model would do now. Nothing is sent. If `ok` is false, `reason` says why."""
        asked = await WithModel.read(request)
        session = asked.session(operator)
        try:
            agent_id = await session.agent(asked.agent_id)
            policy, model_id = await asyncio.to_thread(
                open_policy, await asked.model(session, agent_id)
            )
            picture, telemetry, *_ = await session.require_backend().sense(agent_id)
        except UavsimError as error:
            return reply(_NO_PREVIEW | {"reason": str(error)})
        params = AutopilotParams.parse({})
        return reply(await asyncio.to_thread(preview, policy, picture, telemetry, params, model_id))

    return routes
