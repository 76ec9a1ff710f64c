"""Which DriveData count, and how much time lies between them. Arrival times play no part."""

from typing import NamedTuple

from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.messages import Connection, DriveData, Fault

LONGEST_GAP_S = 2.0  # beyond it, nobody knows where the car went
_USUAL_PERIOD_MS = 20.0
_WRAP = 200  # a counter that falls by more, while time goes on, has wrapped


class Step(NamedTuple):
    step_s: float
    elapsed_s: float
    fault: Fault | None = None


class Sequencer:
    """The samples of one run."""

    def __init__(self) -> None:
        self._last: DriveData | None = None
        self._origin_ms = 0.0
        self._lost = 0
        self._resumed = self._reconnected = False

    def resume(self) -> None:
        """What the car did meanwhile is neither lost nor driven."""
        self._resumed = True

    def reconnect(self) -> None:
        """The counter and the clock may start again."""
        self._reconnected = True

    def connection(self) -> Connection:
        if self._last is None:
            return Connection()
        return Connection(
            last_drive_data_seq=self._last.seq,
            last_drive_data_time=self._last.ts,
            data_loss_count=self._lost,
        )

    def accept(self, drive: DriveData) -> Step:
        last, step_s, fault = self._last, 0.0, None
        if last is None:
            self._origin_ms = drive.ts
        else:
            step_s = (drive.ts - last.ts) / 1000
            self._check_order(last, drive, step_s)
            if not self._resumed:
                self._lost += max(0, drive.seq - last.seq - 1)
            if step_s < 0:  # `elapsed` never runs backwards
                self._origin_ms += drive.ts - last.ts - _USUAL_PERIOD_MS
            if self._resumed or (self._reconnected and step_s < 0):
                step_s = 0.0
            elif not 0 <= step_s <= LONGEST_GAP_S:
                fault = Code.GAP.fault(
                    f"ts jumps by {step_s:.3f} s at seq {drive.seq}; the car was held still. "
                    f"Gaps of up to {LONGEST_GAP_S:g} s are bridged"
                )
                step_s = 0.0
        self._last, self._resumed, self._reconnected = drive, False, False
        return Step(step_s, (drive.ts - self._origin_ms) / 1000, fault)

    def _check_order(self, last: DriveData, drive: DriveData, step_s: float) -> None:
        if (drive.seq, drive.ts) != (last.seq, last.ts) and self._reconnected:
            return
        wrapped = last.seq - drive.seq > _WRAP and step_s > 0
        if drive.seq <= last.seq and not wrapped:
            why = "is a duplicate" if drive.seq == last.seq else f"comes after seq {last.seq}"
            raise RefusedError(Code.REPEATED, f"drive seq {drive.seq} {why}, and is dropped")
        if -LONGEST_GAP_S <= step_s < 0:
            raise RefusedError(
                Code.REPEATED,
                f"drive seq {drive.seq} has an older ts than the last, and is dropped",
            )
