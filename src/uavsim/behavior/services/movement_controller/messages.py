from dataclasses import dataclass

from uavsim.behavior.driving.passage import Passage
from uavsim.behavior.located import Location


@dataclass(frozen=True)
class MovementControllerRequestMessage:
    """How a service wants its vehicle driven. What is None, its own planner decides."""

    target_speed_mps: float | None = None
    target_location: Location | None = None
    passage: Passage | None = None  # sent once; the vehicle keeps it
