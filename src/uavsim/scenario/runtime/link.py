"""What a front end needs of a runtime, whether that is in this process or in the graph."""

from collections.abc import Sequence
from typing import Protocol

from uavsim.autopilot.status import PilotStatus
from uavsim.behavior.link import V2xLink
from uavsim.parking.link import FleetLink
from uavsim.sim.command import Order
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.listing import Listing
from uavsim.sim.mirror import Mirror
from uavsim.sim.reports import Frame, Status, StepReport
from uavsim.sim.scenery import Scenery, WorldState
from uavsim.sim.traces import ReplayRequest, ReplayStatus, TraceReport, TraceRequest


class RuntimeLink(Protocol):
    @property
    def fleet(self) -> FleetLink: ...

    @property
    def v2x(self) -> V2xLink: ...

    async def status(self) -> Status: ...

    async def listing(self) -> Listing: ...

    async def reset(self, config: SceneConfig) -> StepReport: ...

    async def step(self, orders: Sequence[Order], episode: int = 0) -> StepReport:
        """Unless `episode` is 0, the step is refused in any other."""

    async def observe(self, agent_id: str) -> StepReport: ...

    async def scenery(self) -> Scenery: ...

    async def world_state(self, agent_id: str) -> WorldState:
        """It needs no scene. A blank or unknown id is the primary agent's."""

    async def restart(self) -> StepReport:
        """Reset to the start of the current scene."""

    async def set_time_scale(self, time_scale: float) -> None:
        """How fast this episode plays."""

    async def snapshot(self) -> bytes: ...

    async def restore(self, snapshot: bytes) -> StepReport: ...

    async def set_playing(self, playing: bool) -> None: ...

    async def unpause(self) -> None:
        """Like Play, for a person's own command: automation that is held stays so."""

    async def set_emergency_stop(self, engaged: bool) -> None:
        """This and `status` answer however busy the runtime is."""

    async def drive(self, order: Order) -> None:
        """A person's command. It ends the agent's autopilot, and lapses unless it is renewed."""

    async def set_accessories(self, order: Order) -> None:
        """Servos and lamps, from the command's extensions. Whoever drives goes on driving."""

    async def mirror(self, agent_id: str, mirror: Mirror) -> None:
        """Pose a twin. In the graph nothing is waited for, so a refusal is only logged there."""

    async def look(
        self,
        agent_id: str,
        mode: str,
        width: int,
        height: int,
        vertical_fov_deg: float | None = None,
    ) -> Frame:
        """An RGB24 picture of any size. A blank mode is the agent's own."""

    async def start_autopilot(self, agent_id: str, settings: Settings) -> None:
        """`settings` are `autopilot.*` keys. It replaces a run that the agent has."""

    async def stop_autopilot(self, agent_id: str, reason: str) -> None: ...

    async def read_traces(self, request: TraceRequest) -> TraceReport:
        """What vehicles have obeyed since this reader last asked. It needs no scene."""

    async def replay(self, request: ReplayRequest) -> ReplayStatus:
        """Start a replay of traces, end it, or only ask how it stands."""

    async def autopilot_status(self, agent_id: str) -> PilotStatus:
        """Of the agent's last run in this episode."""
