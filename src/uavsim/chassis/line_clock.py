"""The time that the driver of an emulated MCU goes by."""

_LONGEST_STEP_S = 0.01  # between two updates of a driver


class LineClock:
    """It moves when the simulation does, and by one exchange on the line at most.

    So a simulator that is slow, stalled or paused is neither silent nor sent more than it carries.
    """

    def __init__(self, now_s: float) -> None:
        self.now_s = now_s
        self._simulated_s: float | None = None

    def follow(self, simulated_s: float) -> bool:
        """Whether it has moved."""
        if simulated_s == self._simulated_s:
            return False
        self._simulated_s = simulated_s
        self.now_s += _LONGEST_STEP_S
        return True
