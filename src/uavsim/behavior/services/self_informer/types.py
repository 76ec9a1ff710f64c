from dataclasses import dataclass

from uavsim.behavior.framework.protocol import ServiceState
from uavsim.behavior.located import Localization


@dataclass(frozen=True)
class SelfInformerState(ServiceState):
    localization: Localization | None
