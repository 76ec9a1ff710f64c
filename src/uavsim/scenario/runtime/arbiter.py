"""Who drives a vehicle."""

import enum
import math
from collections.abc import Collection
from typing import Generic, NamedTuple, TypeVar

Payload = TypeVar("Payload")

# In real time a command lapses within 0.5 s, the runtime's own 0.01 s period included.
LAPSE_S = 0.45


class Rank(enum.IntEnum):
    """The higher rank drives. An emergency stop is above them all."""

    ACCESSORIES = -2
    IDLE_STEP = -1
    BUILT_IN = 0
    OUTSIDE_CONTROLLER = 1
    STEP = 2
    MANUAL = 3


class CommandSource(NamedTuple):
    """Within a rank, the later stage drives."""

    rank: Rank
    stage: int
    name: str


STEP = CommandSource(Rank.STEP, 0, "step")
IDLE_STEP = CommandSource(Rank.IDLE_STEP, 0, "none")  # a stop, which may still set servos and lamps
ACCESSORIES = CommandSource(Rank.ACCESSORIES, 0, "none")  # likewise, from an operator
OPERATOR = CommandSource(Rank.MANUAL, 1, "operator")
CMD_VEL = CommandSource(Rank.MANUAL, 0, "cmd_vel")


def is_automation(source: CommandSource) -> bool:
    """Whether it goes on driving with nobody at the controls."""
    return source.rank in (Rank.BUILT_IN, Rank.OUTSIDE_CONTROLLER) or source == CMD_VEL


class Arbiter(Generic[Payload]):
    """One input for each source. Times are on the caller's steady clock.

    Attributes:
        is_taken: A person has the vehicle, so its automation has no say, even between commands.
    """

    def __init__(self) -> None:
        self.emergency_stop = self.is_taken = False
        self._inputs: dict[CommandSource, tuple[Payload, float]] = {}

    def offer(
        self, source: CommandSource, payload: Payload | None, lapses_at_s: float = math.inf
    ) -> None:
        """Set a source's input, or withdraw it with None. An emergency stop discards it."""
        if payload is None or self.emergency_stop:
            self._inputs.pop(source, None)
        else:
            self._inputs[source] = (payload, lapses_at_s)

    def expire(self, now_s: float) -> None:
        self._inputs = {source: entry for source, entry in self._inputs.items() if entry[1] > now_s}

    def latch(self, emergency_stop: bool) -> None:
        """Engage or clear the emergency stop. Nothing from before it drives afterwards."""
        self.emergency_stop = emergency_stop
        if emergency_stop:
            self._inputs.clear()

    def inputs(self) -> dict[CommandSource, Payload]:
        return {source: payload for source, (payload, _) in self._inputs.items()}

    @property
    def has_several(self) -> bool:
        return len(self._inputs) > 1

    def outranks(self, source: CommandSource) -> bool:
        """Whether `source` would have no say."""
        if self.emergency_stop or (self.is_taken and is_automation(source)):
            return True
        return any(other > source for other in self._inputs)

    def choice(self) -> tuple[str, Payload | None]:
        """The name of the source that drives and its input. None means stop."""
        sources: Collection[CommandSource] = self._inputs
        if self.is_taken:
            sources = [source for source in sources if not is_automation(source)]
        if not sources:
            return ("emergency_stop" if self.emergency_stop else "none"), None
        source = max(sources)
        return source.name, self._inputs[source][0]
