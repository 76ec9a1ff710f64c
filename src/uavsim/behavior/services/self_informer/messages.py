from dataclasses import dataclass

from uavsim.behavior.located import Localization


@dataclass(frozen=True)
class SelfInformerResponse:
    """Where the sending node is."""

    localization: Localization
