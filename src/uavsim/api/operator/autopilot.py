"""The routes of the autopilot."""

from fastapi import APIRouter
from pydantic import ConfigDict, Field

from uavsim.api.operator.common import ForAgent, Routes
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import UavsimError
from uavsim.operator import Operator, autopilot
from uavsim.operator.backends.base import Run
from uavsim.operator.events import Json
from uavsim.operator.session import Session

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

    model_id: str = Field(
        "", description="Else the bound or the active model. In simulation, else the shipped one."
    )


class Start(WithModel):
    loop_interval_ms: float | None = Field(
        None,
        description="Kept from 80 to 1000, and rounded to tens. "
        "By default the model's trained step length, or else 140.",
    )
    max_duration_seconds: float = Field(
        autopilot.USUAL_DURATION_S, description="Kept from 5 to 600."
    )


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


def router(operator: Operator) -> APIRouter:
    routes = Routes(operator, "Autopilot", "/api/autopilot")

    async def newest(asked: ForAgent) -> Json:
        """The status of the newest run that the request could mean, a running one first."""
        sessions = operator.sessions.matching(asked.client_id, asked.runtime_mode)
        found = [
            (session, run)
            for session in sessions
            for run in await autopilot.runs(session, asked.agent_id, len(sessions) > 1)
        ]
        if not found:
            return _status(sessions[-1] if sessions else asked.session(operator), None)
        found.sort(key=lambda pair: (pair[1].status.is_running, pair[1].started_at or ""))
        return _status(*found[-1])

    @routes.reading("POST", "/start", maxDurationSeconds=60)
    async def start(asked: Start, session: Session) -> Json:
        """Let a model drive. It replaces the agent's run, and sets the world playing."""
        limits = asked.loop_interval_ms, asked.max_duration_seconds
        run = await autopilot.start(session, asked.agent_id, asked.model_id, *limits)
        return _status(session, run)

    @routes.reading("POST", "/stop")
    async def stop(asked: ForAgent) -> Json:
        """End every run that the request could mean, and stop those vehicles."""
        sessions = operator.sessions.matching(asked.client_id, asked.runtime_mode)
        await autopilot.stop(sessions, asked.agent_id)
        return await newest(asked)

    @routes.reading("GET", "/status")
    async def autopilot_status(asked: ForAgent) -> Json:
        """The newest run that the request could mean, a running one first."""
        return await newest(asked)

    @routes.reading("GET", "/preview")
    async def preview_step(asked: WithModel, session: Session) -> Json:
        """What the model would do now. Nothing is sent. If `ok` is false, `reason` says why."""
        try:
            preview = await autopilot.preview_policy(session, asked.agent_id, asked.model_id)
            return preview.decision
        except UavsimError as error:
            return _NO_PREVIEW | {"reason": str(error)}

    return routes
