from dataclasses import dataclass

from uavsim.behavior.framework.protocol import ServiceState
from uavsim.behavior.located import Location


@dataclass(frozen=True)
class AIMClientState(ServiceState):
    """The reservation that the vehicle follows. Without one the fields are empty."""

    trajectory: tuple[Location, ...] = ()
    reservation: int = 0
    server_id: str = ""
