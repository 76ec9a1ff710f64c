"""The routes of the autopilot."""

from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict, Field

from uavsim.api.bodies import reply
from uavsim.api.operator.common import ForAgent, in_body, in_query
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
    loop_interval_ms: float = Field(
        autopilot.USUAL_INTERVAL_MS, description="Kept from 80 to 1000, and rounded to tens."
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
    routes = APIRouter(prefix="/api/autopilot", tags=["Autopilot"])

    async def meant(asked: ForAgent) -> list[tuple[Session, Run]]:
        """Running ones come last, and the newest last of those."""
        found: list[tuple[Session, Run]] = []
        sessions = operator.sessions.matching(asked.client_id, asked.runtime_mode)
        for session in sessions:
            runs = await autopilot.runs(session, asked.agent_id, len(sessions) > 1)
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
        limits = asked.loop_interval_ms, asked.max_duration_seconds
        run = await autopilot.start(session, asked.agent_id, asked.model_id, *limits)
        return reply(_status(session, run))

    @routes.post("/stop", **in_body(ForAgent))
    async def stop(request: Request) -> Response:
        """End every run that the request could mean, and stop those vehicles."""
        asked = await ForAgent.read(request)
        sessions = operator.sessions.matching(asked.client_id, asked.runtime_mode)
        await autopilot.stop(sessions, asked.agent_id)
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
            return reply(
                (await autopilot.preview_policy(session, asked.agent_id, asked.model_id)).decision
            )
        except UavsimError as error:
            return reply(_NO_PREVIEW | {"reason": str(error)})

    return routes
