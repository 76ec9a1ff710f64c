"""Reads an estimator's log, also as a spreadsheet saved it, and runs it again."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from uavsim.control.messages import ChassisFeedback, DetourReading, MemberSensors
from uavsim.errors import InputError, file_errors, quoted
from uavsim.estimation.detour_wire import TICKS_PER_S
from uavsim.estimation.params import EstimationParams
from uavsim.estimation.replay import LoggedCycle, Replay
from uavsim.files.storage import drafting
from uavsim.files.tables import DecimalMarks, find_table, read_number
from uavsim.files.units import plain
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.params import did_you_mean
from uavsim.recording.estimator_log import VERSION, lines_of, log_row
from uavsim.recording.tables import Table

LARGEST_BYTES = 2 * 2**30
MOST_ROBOTS = 256
LARGEST_NUMBER = 1e12
ROUNDING_M = 0.0005  # what a spreadsheet's fewer digits may change
_NOT_FINITE = ("nan", "inf", "-inf")  # a corrupt measurement is logged as it came

_TWIST = tuple(f"raw_wheel_{name}" for name in Twist2D._fields)
_ESTIMATE = tuple(f"estimated_{name}" for name in Pose2D._fields)
_TRUTH = tuple(f"true_{name}" for name in Pose2D._fields)
_FRAME = ("detour_x_mm", "detour_y_mm", "detour_th_deg")
_COUNTS = ("detour_tick_s", "detour_tick_100ns", "detour_l_step")
_NEEDED = (
    *("time_s", "agent_id", "wheel_sample_time_s", "clamp_position", *_TWIST, *_ESTIMATE),
    *(*_FRAME, *_COUNTS, "detour_error"),
    *("wheels_only", "reinitialisations", "estimation_settings", "log_version"),
)


class _Row:
    def __init__(self, cells: list[str], places: Mapping[str, int], marks: DecimalMarks) -> None:
        self._texts = {name: cells[at] if at < len(cells) else "" for name, at in places.items()}
        self._marks = marks

    def text(self, name: str) -> str:
        return self._texts.get(name, "")

    def number(self, name: str, largest: float = LARGEST_NUMBER) -> float:
        self._marks.see(0, text := self._texts[name])
        try:
            return read_number(text, largest)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def measured(self, name: str) -> float:
        text = self._texts[name]
        return float(text) if text.lower() in _NOT_FINITE else self.number(name, math.inf)

    def whole(self, name: str) -> int:
        if "e" in self._texts[name].lower() or not (number := self.number(name)).is_integer():
            shown = quoted(self._texts[name])
            raise InputError(f"{name}: should be a whole number with all its digits, not {shown}")
        return int(number)

    def cycle(self) -> LoggedCycle:
        if (version := self.whole("log_version")) != VERSION:
            raise InputError(f"log_version: is {version}, and this uavsim reads {VERSION}")
        chassis = ChassisFeedback(
            self.measured("wheel_sample_time_s"),
            twist_in_body=Twist2D(*map(self.measured, _TWIST)),
            clamp_position=self.measured("clamp_position"),
            wheels_only=bool(self.whole("wheels_only")),
        )
        detour = None
        if any(map(self.text, (*_FRAME, *_COUNTS))):
            x_mm, y_mm, th_deg = map(self.measured, _FRAME)
            seconds, rest, l_step = map(self.whole, _COUNTS)
            tick = seconds * TICKS_PER_S + rest
            detour = DetourReading(x_mm, y_mm, th_deg, tick, l_step, self.text("detour_error"))
        if not self.text("agent_id"):
            raise InputError("agent_id: has no value")
        return LoggedCycle(
            self.number("time_s"),
            self.text("agent_id"),
            self.text("estimation_settings"),
            self.whole("reinitialisations"),
            MemberSensors(chassis, detour),
            Pose2D(*map(self.number, _ESTIMATE)),
            Pose2D(*map(self.number, _TRUTH)) if _TRUTH[0] in self._texts else None,
        )


def _is_header(headings: list[str]) -> bool:
    return {plain(_TWIST[0]), "agentid"} <= set(map(plain, headings))


def _places(headings: list[str], where: str) -> dict[str, int]:
    spelled = list(map(plain, headings))
    has_truth = any(plain(name) in spelled for name in _TRUTH)
    names = (*_NEEDED, *_TRUTH) if has_truth else _NEEDED
    missing = [name for name in names if plain(name) not in spelled]
    if {*_FRAME, "log_version"} <= set(missing):
        raise InputError(
            f"{where}: has no raw Detour readings, as in the reports of earlier versions of "
            "uavsim. Run the scenario again with --report"
        )
    if missing:
        raise InputError(f"{where}: has no column {', '.join(missing)}")
    if twice := [name for name in names if spelled.count(plain(name)) > 1]:
        raise InputError(f"{where}: has the column {twice[0]} twice")
    return {name: spelled.index(plain(name)) for name in names}


class LogReplay:
    """`overrides` win over the log's own settings. After `run`, see `robots` and `warnings`."""

    def __init__(self, file: Path, overrides: Mapping[str, str]) -> None:
        EstimationParams.parse(overrides)
        self.robots: dict[str, Replay] = {}
        self.warnings: list[str] = []
        self._file, self._overrides = file, overrides
        self._last: dict[str, LoggedCycle] = {}

    def run(self, out: Path | None = None) -> None:
        """`out` becomes the log of the replay, whole or not at all, and is never overwritten."""
        with contextlib.ExitStack() as stack:
            table = None
            if out:
                stack.enter_context(file_errors(out))
                draft = stack.enter_context(drafting(out, overwrite=False))
                table = stack.enter_context(contextlib.closing(Table(draft)))
            for number, cycle in enumerate(self._cycles()):
                robot = self.robots[cycle.agent_id]
                member = robot.update(cycle)
                if table:
                    row = log_row(cycle._replace(settings=robot.params.as_words()), member)
                    for cells in lines_of(row, is_first=not number):
                        table.add(cells)
        for name, robot in self.robots.items():
            if not self._overrides and robot.largest_change_m > ROUNDING_M:
                self.warnings.append(
                    f"{name}'s estimates differ from the log's by up to "
                    f"{1000 * robot.largest_change_m:.1f} mm: rows are missing, numbers were "
                    "rounded, or another version of uavsim wrote it"
                )

    def _cycles(self) -> Iterator[LoggedCycle]:
        file = self._file
        table = find_table(file, LARGEST_BYTES, _is_header, f"agent_id and {_TWIST[0]}")
        places = _places(table.headings, f"{file}:{table.header_line}")
        marks = DecimalMarks(table.comma_is_decimal)
        for line, cells in table.records:
            table.check_shape(cells, where := f"{file}:{line}", "rows")
            row = _Row(cells, places, marks)
            if not row.text("log_version") and next(table.records, None) is None:
                self.warnings.append(f"{where}: the last row is incomplete, and is left out")
                break
            try:
                self._admit(cycle := row.cycle())
            except InputError as error:
                raise InputError(f"{where}: {error}") from None
            yield cycle
        if doubt := marks.doubt():
            raise InputError(f"{file}: {doubt[1]}")
        if not self.robots:
            raise InputError(f"{file}: has no rows")

    def _admit(self, cycle: LoggedCycle) -> None:
        name = cycle.agent_id
        if name not in self.robots:
            if len(self.robots) == MOST_ROBOTS:
                raise InputError(f"is over the limit of {MOST_ROBOTS} robots")
            settings = {**read_settings(cycle.settings.split()), **self._overrides}
            self.robots[name] = Replay(EstimationParams.parse(settings))
        last, self._last[name] = self._last.get(name, cycle), cycle
        if cycle.time_s < last.time_s:
            raise InputError("time_s goes back; the rows should be those of one run, in its order")
        if cycle.settings != last.settings:
            raise InputError("estimation_settings: differs from this robot's earlier rows")


def read_settings(words: Iterable[str]) -> dict[str, str]:
    """Each word is `estimation.KEY=VALUE`."""
    settings, known = {}, EstimationParams.known_keys()
    for word in words:
        key, equals, value = (part.strip() for part in word.partition("="))
        if not equals:
            raise InputError(f"{quoted(word)} should be KEY=VALUE")
        if key not in known:
            hint = did_you_mean(key, known) or did_you_mean(f"estimation.{key}", known)
            raise InputError(f"the estimator has no parameter {quoted(key)}.{hint}")
        settings[key] = value
    return settings
