"""Keeps a peer's mistakes from flooding the log or the link."""

import logging
import time

_log = logging.getLogger("uavsim.twin")


class Allowance:
    """So many events a second, and as many in a burst."""

    def __init__(self, per_s: float) -> None:
        self._per_s = self._left = per_s
        self._at_s = time.monotonic()

    def take(self) -> bool:
        now_s = time.monotonic()
        self._left = min(self._per_s, self._left + (now_s - self._at_s) * self._per_s)
        self._at_s = now_s
        granted = self._left >= 1
        self._left -= granted
        return granted


class QuietLog:
    def __init__(self) -> None:
        self._allowance, self._skipped = Allowance(3), 0

    def warn(self, text: str) -> None:
        if not self._allowance.take():
            self._skipped += 1
            return
        _log.warning("%s%s", text, f" (and {self._skipped} more)" if self._skipped else "")
        self._skipped = 0
