from dataclasses import dataclass

from uavsim.behavior.located import Localization
from uavsim.behavior.protocol import ServiceState


@dataclass(frozen=True)
class SelfInformerState(ServiceState):
    localization: Localization | None
