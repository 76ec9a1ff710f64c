"""A person's smooth controls."""

from typing import NamedTuple

from uavsim.robot.protocol import STOP


class Sticks(NamedTuple):
    """Each from -1 to 1. Positive is ahead, to the right and up."""

    throttle: float = 0.0
    steer: float = 0.0
    strafe: float = 0.0
    climb: float = 0.0

    @property
    def nearest_command(self) -> str:
        """For a real KS0223, which knows five, and for logs. Half of full steer is a turn."""
        if self.steer and abs(self.steer) >= abs(self.throttle) / 2:
            return "DirRight" if self.steer > 0 else "DirLeft"
        return "DirForward" if self.throttle > 0 else "DirBack" if self.throttle else STOP
