"""The estimator's log: a CSV row for each robot and cycle, with all that a replay needs."""

import contextlib
import csv
import io
import queue
import threading
from collections.abc import Iterable
from pathlib import Path

from uavsim.control.messages import DetourReading, MemberState
from uavsim.estimation.detour_wire import TICKS_PER_S, as_cell
from uavsim.estimation.replay import LoggedCycle
from uavsim.geometry.planar import Twist2D
from uavsim.recording.appending import create_new, write_failure
from uavsim.recording.tables import MOST_ROWS, Row, safe_cell

VERSION = 1
MOST_WAITING_ROWS = 3000  # a minute's
_CLOSING_S = 2.0  # the launch kills a node that takes much longer


def named(prefix: str, record: tuple[object, ...]) -> Row:
    """A named tuple's fields as columns."""
    fields: dict[str, object] = record._asdict()  # type: ignore[attr-defined]
    return {prefix + name: value for name, value in fields.items()}


def estimate_columns(member: MemberState) -> Row:
    """What the estimator said, and the wheels' twist."""
    chassis, diagnostics = member.chassis, member.diagnostics
    notes = named("", diagnostics) | {"unavailable_reason": as_cell(diagnostics.unavailable_reason)}
    del notes["control_from_detour"], notes["pose_in_detour"], notes["detour_latency_s"]
    return {
        **named("estimated_", member.state.pose_in_world),
        "pose_valid": member.pose_valid,
        "heading_valid": member.heading_valid,
        **named("raw_wheel_", chassis.twist_in_body),
        **named("filtered_wheel_", member.wheel_twist_in_body or Twist2D()),
        "wheel_sample_time_s": chassis.time_s,
        **notes,
        **named("control_from_detour_", diagnostics.control_from_detour),
        **named("pose_in_detour_", diagnostics.pose_in_detour),
    }


def replay_columns(
    member: MemberState, detour: DetourReading | None, settings: str, reinitialisations: int = 0
) -> Row:
    """The last columns of a row. The version ends it, so a row that was cut short shows."""
    x_mm, y_mm, th_deg, tick, l_step, error = detour or DetourReading(0.0, 0.0, 0.0, 0)
    seconds, rest = divmod(tick, TICKS_PER_S)  # a spreadsheet would round the tick's 18 digits
    reading = {
        "detour_x_mm": x_mm,
        "detour_y_mm": y_mm,
        "detour_th_deg": th_deg,
        "detour_tick_s": seconds,
        "detour_tick_100ns": rest,
        "detour_l_step": l_step,
        "detour_error": as_cell(error),
    }
    return {
        "detour_latency_s": member.diagnostics.detour_latency_s,
        **(reading if detour else dict.fromkeys(reading, "")),
        "wheels_only": int(member.chassis.wheels_only),
        "reinitialisations": reinitialisations,
        "estimation_settings": settings,
        "log_version": VERSION,
    }


def log_row(cycle: LoggedCycle, member: MemberState) -> Row:
    """`member` is what the estimator made of the cycle."""
    return {
        "time_s": round(cycle.time_s, 6),
        "agent_id": cycle.agent_id,
        **(named("true_", cycle.true_pose) if cycle.true_pose else {}),
        **estimate_columns(member),
        "clamp_position": member.chassis.clamp_position,
        **replay_columns(member, cycle.sensors.detour, cycle.settings, cycle.reinitialisations),
    }


def lines_of(row: Row, *, is_first: bool) -> list[Iterable[object]]:
    """Its cells, under the header if it is the first."""
    return [row.keys(), row.values()] if is_first else [row.values()]


class EstimatorLog(contextlib.AbstractContextManager["EstimatorLog", None]):
    """Writes a new file on a thread of its own, so that a slow disk holds up no cycle.

    It ends at its first failure, since a log with a gap would replay wrongly.
    """

    def __init__(self, path: Path) -> None:
        self.failure = ""  # why it has ended
        self._file = create_new(path, "a log")
        self._waiting: queue.SimpleQueue[Row | None] = queue.SimpleQueue()
        self._rows = 0
        self._thread = threading.Thread(target=self._write, name="estimator-log", daemon=True)
        self._thread.start()

    def add(self, cycle: LoggedCycle, member: MemberState) -> None:
        """Never blocks, and never raises for the disk."""
        if self.failure:
            return
        if self._rows == MOST_ROWS:
            self.failure = f"{self._file.path} has reached the limit of {MOST_ROWS} rows"
        elif self._waiting.qsize() >= MOST_WAITING_ROWS:
            self.failure = f"the disk of {self._file.path} is too slow"
        else:
            self._rows += 1
            self._waiting.put(log_row(cycle, member))

    def __exit__(self, *_exception: object) -> None:
        self._waiting.put(None)
        self._thread.join(_CLOSING_S)

    def _write(self) -> None:
        file = self._file
        try:
            with contextlib.closing(file):
                for row in iter(self._waiting.get, None):
                    lines = lines_of(row, is_first=not file.size_bytes)
                    text = io.StringIO()
                    csv.writer(text).writerows(map(safe_cell, cells) for cells in lines)
                    file.append(text.getvalue().encode(errors="backslashreplace"))
                file.sync()
            if not file.size_bytes:
                file.path.unlink()  # or a start that failed would block the next
        except OSError as error:
            self.failure = write_failure(file.path, error)
