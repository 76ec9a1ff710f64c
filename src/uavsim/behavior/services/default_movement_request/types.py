from dataclasses import dataclass

from uavsim.behavior.framework.protocol import ServiceState


@dataclass(frozen=True)
class DefaultMovementRequestState(ServiceState):
    pass
