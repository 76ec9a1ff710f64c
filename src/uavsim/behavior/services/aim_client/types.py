from dataclasses import dataclass

from uavsim.behavior.located import Location
from uavsim.behavior.protocol import ServiceState


@dataclass(frozen=True)
class AIMClientState(ServiceState):
    """The reservation that the vehicle follows. Without one the fields are empty."""

    trajectory: tuple[Location, ...] = ()
    reservation: int = 0
    server_id: str = ""
