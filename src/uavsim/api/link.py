"""What the HTTP API needs of a runtime, whether that is in this process or in the graph."""

from collections.abc import Sequence
from typing import Protocol

from uavsim.sim.command import Order
from uavsim.sim.config import SceneConfig
from uavsim.sim.listing import Listing
from uavsim.sim.reports import Status, StepReport


class RuntimeLink(Protocol):
    async def status(self) -> Status: ...

    async def listing(self) -> Listing: ...

    async def reset(self, config: SceneConfig) -> StepReport: ...

    async def step(self, orders: Sequence[Order]) -> StepReport: ...

    async def observe(self, agent_id: str) -> StepReport: ...

    async def set_playing(self, playing: bool) -> None: ...

    async def set_emergency_stop(self, engaged: bool) -> None: ...
