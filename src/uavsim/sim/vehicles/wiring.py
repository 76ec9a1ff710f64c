"""Electronics between a parking robot's commands and its motors, in place of the direct chassis."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from uavsim.control.messages import ChassisCommand, ChassisFeedback


class MotorDemand(NamedTuple):
    angles_rad: Sequence[float] | None  # None holds them
    speeds_mps: Sequence[float]  # by the nominal wheel radius
    clamp_speed: int  # -1 opens, 1 closes


class Wiring(Protocol):
    """Times are the episode's."""

    def demand(self, command: ChassisCommand | None, now_s: float) -> MotorDemand:
        """Before a tick. `command` is None while the robot hears none."""

    def sense(
        self,
        angles_rad: Sequence[float],
        speeds_mps: Sequence[float],
        clamp_position: float,
        now_s: float,
    ) -> None:
        """After it."""

    def feedback(self, now_s: float) -> ChassisFeedback | None:
        """What the driver reports, if it is in this process."""
