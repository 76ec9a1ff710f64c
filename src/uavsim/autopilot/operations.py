"""Starting, stopping and asking about an agent's autopilot."""

from uavsim.autopilot.participant import AutopilotParticipant
from uavsim.autopilot.status import PilotStatus
from uavsim.scenario.runtime.core import Runtime
from uavsim.sim.config import Settings


def _of(runtime: Runtime, agent_id: str) -> tuple[AutopilotParticipant, int]:
    scene, index = runtime.find_agent(agent_id)
    autopilot = scene.participants.find(AutopilotParticipant)
    assert autopilot
    return autopilot, index


def start_autopilot(runtime: Runtime, agent_id: str, settings: Settings) -> None:
    autopilot, index = _of(runtime, agent_id)
    autopilot.start(index, settings)


def stop_autopilot(runtime: Runtime, agent_id: str, reason: str) -> None:
    autopilot, index = _of(runtime, agent_id)
    autopilot.end(index, reason or "stopped")


def autopilot_status(runtime: Runtime, agent_id: str) -> PilotStatus:
    autopilot, index = _of(runtime, agent_id)
    return autopilot.statuses.get(index, PilotStatus())
