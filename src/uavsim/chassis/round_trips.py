"""How old the frames from the bus may be, judged by the answers to our guarding requests.

A frame may have waited anywhere: in an adapter, a serial line, a network or this computer. But
those queues keep their order, so whatever follows an answer was sent after its request was.
"""

import math
from collections import deque

USUAL_ROUND_TRIP_S = 0.04  # up to this, a frame counts as new when it is read
_OVERTAKEN_S = 0.035  # drives answer within this of each other; it is less than a guarding period


class RoundTrips:
    """Shared by the devices of one bus."""

    def __init__(self) -> None:
        self.latest_s = 0.0  # how long the last answer took
        self.answered_s = -math.inf  # when it was read
        self._asked_s = -math.inf  # the latest request that is known to be answered
        self._unanswered: dict[int, deque[float]] = {}  # by guarded node, the oldest first

    def ask(self, node: int, now_s: float) -> None:
        if not self._unanswered:
            self._asked_s = now_s
        self._unanswered.setdefault(node, deque()).append(now_s)

    def answer(self, node: int, now_s: float) -> None:
        """An answer names no request. Taking the oldest can only make frames seem older."""
        requests_s = self._unanswered.get(node)
        while requests_s:
            asked_s = requests_s.popleft()
            if asked_s >= self._asked_s - _OVERTAKEN_S:  # or else it, or its answer, was lost
                self._asked_s = max(self._asked_s, asked_s)
                self.latest_s, self.answered_s = now_s - self._asked_s, now_s
                return

    def forget(self, node: int) -> None:
        """It is no longer guarded."""
        self._unanswered.pop(node, None)

    def sent_s(self, now_s: float) -> float:
        """The time to give a frame that is read now."""
        return min(now_s, self._asked_s + USUAL_ROUND_TRIP_S) if self._unanswered else now_s
