"""Starting, stopping and asking about an agent's autopilot."""

from typing import TYPE_CHECKING

from uavsim.autopilot.models import open_policy
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.status import PilotStatus
from uavsim.scenario.runtime.declaration import operation
from uavsim.sim.config import Settings

if TYPE_CHECKING:
    from uavsim.autopilot.participant import AutopilotParticipant
    from uavsim.scenario.runtime.core import Runtime


def _of(runtime: "Runtime", agent_id: str) -> tuple["AutopilotParticipant", int]:
    from uavsim.autopilot.participant import AutopilotParticipant  # it loads the simulator

    scene, index = runtime.find_agent(agent_id)
    autopilot = scene.participants.find(AutopilotParticipant)
    assert autopilot
    return autopilot, index


def _load_model(agent_id: str, settings: Settings) -> None:
    """It takes a while, and the model stays loaded."""
    open_policy(AutopilotParams.parse(settings).model)


@operation("autopilot/start", "srv/Autopilot", prepare=_load_model)
def start_autopilot(runtime: "Runtime", agent_id: str, settings: Settings) -> PilotStatus:
    """Start a policy, in place of any that the agent has. `settings` takes `autopilot.*` keys."""
    autopilot, index = _of(runtime, agent_id)
    autopilot.start(index, settings)
    return autopilot.statuses.get(index, PilotStatus())


@operation("autopilot/stop", "srv/Autopilot", route="POST /autopilot/stop")
def stop_autopilot(runtime: "Runtime", agent_id: str = "", reason: str = "") -> PilotStatus:
    """Stop an agent's policy."""
    autopilot, index = _of(runtime, agent_id)
    autopilot.end(index, reason or "stopped")
    return autopilot.statuses.get(index, PilotStatus())


@operation("autopilot/get_status", "srv/Autopilot", changes="nothing", route="GET /autopilot")
def autopilot_status(runtime: "Runtime", agent_id: str = "") -> PilotStatus:
    """The status of an agent's last run in this episode, including a model's load error."""
    autopilot, index = _of(runtime, agent_id)
    return autopilot.statuses.get(index, PilotStatus())
