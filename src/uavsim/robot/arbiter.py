"""Who may drive a real KS0223, and how a velocity becomes commands. The caller gives the time."""

import math
from typing import NamedTuple

from uavsim.robot.command_gate import LAPSE_S
from uavsim.robot.protocol import STOP
from uavsim.sim.vehicles.ks0223 import KS0223

# The simulated robot's figures at a drive speed of 80%. The real one reports no speed.
TOP_SPEED_MPS = 0.8 * KS0223.agility.top_speed_mps
TOP_YAW_RATE_RADPS = 0.8 * KS0223.agility.top_yaw_rate_radps
PULSE_S = 0.1


class Shares(NamedTuple):
    """Of the time, spent driving forward and spinning left. Negative is back, or right."""

    forward: float = 0.0
    left: float = 0.0

    @classmethod
    def of(cls, forward_mps: float, yaw_rate_radps: float) -> "Shares":
        """Too fast keeps its curve, and what is not a number is a stop."""
        forward, left = forward_mps / TOP_SPEED_MPS, yaw_rate_radps / TOP_YAW_RATE_RADPS
        total = abs(forward) + abs(left)
        if not math.isfinite(total):
            return cls()
        return cls(forward / max(total, 1.0), left / max(total, 1.0))


class Pulses:
    """Approximates a velocity by alternating commands, since the motors are on or off."""

    def __init__(self) -> None:
        self._owed: dict[str, float] = {}  # in pulses
        self._command, self._until_s = STOP, -math.inf

    def command(self, shares: Shares, now_s: float) -> str:
        wanted = {
            "DirLeft" if shares.left > 0 else "DirRight": abs(shares.left),
            "DirForward" if shares.forward > 0 else "DirBack": abs(shares.forward),
            STOP: 1.0 - abs(shares.left) - abs(shares.forward),
        }
        wanted = {name: share for name, share in wanted.items() if share > 1e-6}
        if now_s >= self._until_s or self._command not in wanted:
            owed = {name: self._owed.get(name, 0.0) + share for name, share in wanted.items()}
            self._command = max(owed, key=owed.__getitem__)
            owed[self._command] -= 1.0
            # A command that is no longer wanted takes its debt along, so the rest is evened out.
            mean = sum(owed.values()) / len(owed)
            self._owed = {name: pulses - mean for name, pulses in owed.items()}
            self._until_s = now_s + PULSE_S
        return self._command


class _Input(NamedTuple):
    shares: Shares = Shares()
    until_s: float = -math.inf


class RobotArbiter:
    """Picks who drives: the emergency stop, then a person, then the autopilot."""

    def __init__(self) -> None:
        self.disabled_by = "it has not been enabled"  # blank while it is enabled
        self.emergency_stop = False
        self._person = self._autopilot = _Input()
        self._is_overruled = False
        self._pulses = Pulses()

    def enable(self) -> str:
        """Why it cannot be, or nothing."""
        if self.emergency_stop:
            return "the emergency stop holds; clear it first"
        self.disabled_by = ""
        return ""

    def disable(self, reason: str) -> None:
        self.disabled_by, self._is_overruled = reason, True
        self._person = _Input()

    def latch(self, emergency_stop: bool) -> None:
        self.emergency_stop = emergency_stop
        if emergency_stop:
            self.disable("an emergency stop was called")

    def from_person(self, shares: Shares, now_s: float) -> None:
        if not self.disabled_by:
            self._person, self._is_overruled = _Input(shares, now_s + LAPSE_S), True

    def from_autopilot(self, shares: Shares, now_s: float) -> None:
        """Once overruled, it is heard again only after a silence: that is a new run."""
        if self.disabled_by or now_s < self._person.until_s:
            self._is_overruled = True
        elif now_s >= self._autopilot.until_s:
            self._is_overruled = False
        self._autopilot = _Input(shares, now_s + LAPSE_S)

    def command(self, now_s: float) -> str:
        chosen = self._person if self._is_overruled else self._autopilot
        is_live = not self.disabled_by and now_s < chosen.until_s
        return self._pulses.command(chosen.shares if is_live else Shares(), now_s)
