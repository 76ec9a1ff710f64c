"""Which command goes on the wire, and when. The caller gives the time and does the writing."""

import math

from uavsim.errors import UnavailableError
from uavsim.robot.protocol import CAMERA_COMMANDS, CAMERA_STOP, STOP

LAPSE_S = 0.32
# Commands have no terminator. Stock firmware ignores two that it reads at once, and drives on.
GAP_S = 0.04
# So a stop is said again after each of these waits, in case the robot was slow to read.
STOP_REPEATS_S = (0.08, 0.16, 0.32, 0.64, 1.28, 2.56)


class Gate:
    """Queues one drive and one camera command. The newer replaces the older, but no stop."""

    def __init__(self) -> None:
        self._waiting: list[str] = []
        self._written_s = -math.inf
        self._asked_s = -math.inf  # of the last motion, whether it was taken or refused
        self._repeats_s: list[float] = []
        self._held_by = ""
        self.is_driving = False
        self.is_turning_camera = False

    @property
    def waiting(self) -> tuple[str, ...]:
        return tuple(self._waiting)

    @property
    def is_idle(self) -> bool:
        return not (self._waiting or self._repeats_s or self.is_driving)

    def ask(self, command: str, now_s: float, outage: str = "") -> None:
        """Take a command, or refuse it. `outage` says why nothing can be written now."""
        if command == STOP:
            self._held_by = ""
        elif command not in CAMERA_COMMANDS:
            self._admit_motion(now_s, outage)
        if outage:
            raise UnavailableError(outage)
        if command == STOP:
            self._stop()
            return
        is_camera = command in CAMERA_COMMANDS
        self.is_driving |= not is_camera
        for place, older in enumerate(self._waiting):
            if older != STOP and (older in CAMERA_COMMANDS) == is_camera:
                self._waiting[place] = command
                return
        self._waiting.append(command)

    def _admit_motion(self, now_s: float, outage: str) -> None:
        """A key that is held through a loss must not set the robot off again."""
        if now_s - self._asked_s > LAPSE_S:
            self._held_by = ""
        self._asked_s = now_s
        if outage:
            self._held_by = "the link was down"
        elif self._held_by:
            raise UnavailableError(f"stopped, as {self._held_by}: let go first")

    def halt(self, reason: str) -> None:
        """Stop because something was lost. The same motion is refused until it is let go."""
        if self.is_driving:
            self._held_by = reason
        self._waiting = [CAMERA_STOP] if self.is_turning_camera else []
        self._stop()

    def repeat_stop(self) -> None:
        """A robot that froze reads all that it was sent at once, and so obeys none of it."""
        if not self.is_driving:
            self._stop()

    def _stop(self) -> None:
        self.is_driving = False
        self._waiting = [STOP, *(older for older in self._waiting if older in CAMERA_COMMANDS)]

    def note_arrival(self, now_s: float) -> None:
        """A command that was held up has reached the robot, which needs the gap to read it."""
        self._written_s = now_s

    def due(self, now_s: float) -> str | None:
        """The command to write now, if any."""
        if self.is_driving and now_s - self._asked_s >= LAPSE_S:
            self._stop()
        quiet_s = now_s - self._written_s
        if self._waiting and quiet_s >= GAP_S:
            command = self._waiting.pop(0)
            if command in CAMERA_COMMANDS:
                self.is_turning_camera = command != CAMERA_STOP
            else:
                self._repeats_s = list(STOP_REPEATS_S) if command == STOP else []
        elif self._repeats_s and quiet_s >= self._repeats_s[0]:
            command = STOP
            del self._repeats_s[0]
        else:
            return None
        self._written_s = now_s
        return command
