"""Starting, stopping and previewing a model in a session."""

import asyncio
import contextlib
from typing import NamedTuple

from uavsim.autopilot.compatibility import Vehicle, any_vehicle_in, require_compatible
from uavsim.autopilot.models import find_model, open_policy
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.policy import Policy
from uavsim.autopilot.preview import preview
from uavsim.autopilot.registry import Model, Registry
from uavsim.errors import UavsimError
from uavsim.operator.backends.base import STOPPED, Picture, Run
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import Json
from uavsim.operator.session import Session
from uavsim.operator.sessions import CONSOLE_PREFIX

USUAL_DURATION_S = 60
SHORTEST_S, LONGEST_S = 5, 600


class PolicyPreview(NamedTuple):
    policy: Policy
    picture: Picture | None
    decision: Json


def binding_key(session: Session, agent_id: str) -> tuple[str, str, str]:
    """The key of a model's binding. All console tabs share one client's, since tabs end."""
    is_tab = session.client_id.startswith(CONSOLE_PREFIX)
    return "console" if is_tab else session.client_id, session.runtime_mode, agent_id


async def vehicle_of(session: Session, agent_id: str) -> Vehicle:
    """The kind of vehicle of an agent, by an id that `Session.agent` gave."""
    if not isinstance(session.backend, Simulator):
        return any_vehicle_in(session.runtime_mode)
    health = await session.backend.runtime_health()
    vehicle_ids = dict(zip(health["activeAgentIds"], health["activeVehicleIds"], strict=False))
    return Vehicle(session.runtime_mode, vehicle_ids.get(agent_id, ""))


async def chosen_model(
    session: Session, asked_agent_id: str, model_id: str = ""
) -> tuple[str, Model]:
    """The agent's own id, and the model named, bound or active. It must fit the vehicle."""
    agent_id = await session.agent(asked_agent_id)
    vehicle = await vehicle_of(session, agent_id)
    # A real robot answers to any id, so a binding may be under the one that was asked for.
    who = *binding_key(session, asked_agent_id), agent_id
    model = await asyncio.to_thread(lambda: find_model(Registry().choose(model_id, *who) or ""))
    require_compatible(model.label, model.compatibility, vehicle)
    return agent_id, model


async def start(
    session: Session,
    agent_id: str = "",
    model_id: str = "",
    loop_interval_ms: float | None = None,
    max_duration_s: float = USUAL_DURATION_S,
) -> Run:
    check = session.watch_for_stop(agent_id)
    await session.check_is_own(agent_id)
    agent_id, model = await chosen_model(session, agent_id, model_id)
    settings = {
        "autopilot.model": model.model_id,
        "autopilot.loop_interval_s": _interval_text(loop_interval_ms),
        "autopilot.max_duration_s": str(min(max(max_duration_s, SHORTEST_S), LONGEST_S)),
    }
    check()
    return await session.start_autopilot(agent_id, settings)


def _interval_text(interval_ms: float | None) -> str:
    """In whole ticks. Blank leaves it to the model."""
    return "" if interval_ms is None else f"{min(max(interval_ms, 80), 1000) / 1000:.2f}"


async def runs(session: Session, agent_id: str, is_one_of_many: bool = False) -> list[Run]:
    """The agent's autopilot runs; with none named, the session's and its selected agent's."""
    agent_ids = {agent_id} if agent_id else set(session.runs)
    if session.connected:
        with contextlib.suppress(*((UavsimError,) if is_one_of_many or not agent_id else ())):
            agent_ids.add(await session.agent(agent_id))
    found = [
        await session.backend.autopilot_run(each) if session.backend else session.runs.get(each)
        for each in sorted(agent_ids)
    ]
    return [run for run in found if run]


async def stop(sessions: list[Session], agent_id: str = "") -> None:
    async def stop_in(session: Session) -> None:
        for run in await runs(session, agent_id, len(sessions) > 1):
            if session.backend and run.status.is_running:
                await session.backend.stop_autopilot(run.agent_id, STOPPED)

    for session in sessions:
        session.note_stop(agent_id)
    # Each on its own: a silent runtime must not delay the stop of a robot.
    await asyncio.gather(*map(stop_in, sessions))


async def preview_policy(session: Session, agent_id: str = "", model_id: str = "") -> PolicyPreview:
    """What the model would do now. Nothing is sent."""
    agent_id, model = await chosen_model(session, agent_id, model_id)
    policy, model_id = await asyncio.to_thread(open_policy, model.model_id)
    picture, telemetry, *_ = await session.require_backend().sense(agent_id)
    params = AutopilotParams.parse({})
    decision = await asyncio.to_thread(preview, policy, picture, telemetry, params, model_id)
    return PolicyPreview(policy, picture, decision)
