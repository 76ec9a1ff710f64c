"""A person's smooth controls."""

from typing import NamedTuple

from uavsim.robot.protocol import STOP

_LEAST_LEAN = 0.25  # a key begins with this, and a worn stick at rest stays below it


class Sticks(NamedTuple):
    """Each from -1 to 1. Positive is ahead, to the right and up."""

    throttle: float = 0.0
    steer: float = 0.0
    strafe: float = 0.0
    climb: float = 0.0
    is_by_hand: bool = True  # otherwise nobody holds them, and they must not unpause the world

    @property
    def nearest_command(self) -> str:
        """For a real KS0223, which knows five, and for logs. Half of full steer is a turn."""
        if max(abs(self.throttle), abs(self.steer)) < _LEAST_LEAN:
            return STOP
        if abs(self.steer) >= abs(self.throttle) / 2:
            return "DirRight" if self.steer > 0 else "DirLeft"
        return "DirForward" if self.throttle > 0 else "DirBack"
