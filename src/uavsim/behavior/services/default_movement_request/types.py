from dataclasses import dataclass

from uavsim.behavior.protocol import ServiceState


@dataclass(frozen=True)
class DefaultMovementRequestState(ServiceState):
    pass
