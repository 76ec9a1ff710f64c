"""Trajectories from CSV and YAML files: one point a row, in the world frame."""

import difflib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from uavsim.control.params import ControlParams
from uavsim.control.trajectory import MOST_POINTS, PointError, Trajectory2D
from uavsim.control.trajectory_factory import from_poses, poses_along
from uavsim.errors import InputError, quoted
from uavsim.geometry.planar import Point2D, Pose2D
from uavsim.scenario.document import read_document
from uavsim.scenario.tables import (
    MOST_COLUMNS,
    DecimalMarks,
    Table,
    find_table,
    read_number,
    words,
)

LARGEST_CSV_BYTES = 16 * 2**20

# A column's name, its quantity, and what turns it into SI.
_COLUMNS = {
    "x_m": ("x", 1.0),
    "y_m": ("y", 1.0),
    "yaw_rad": ("yaw", 1.0),
    "yaw_deg": ("yaw", math.pi / 180),
    "curvature_per_m": ("curvature", 1.0),
    "speed_mps": ("speed", 1.0),
}
_SPELLINGS = {
    "curvature_1_m": "curvature_per_m",
    "speed_m_s": "speed_mps",
    "reference_speed_mps": "speed_mps",
}
_SYNONYMS = {"heading": "yaw", "theta": "yaw", "th": "yaw", "v": "speed", "velocity": "speed"}
_LARGEST_NUMBER = 1e9


class _Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by the names in _COLUMNS


class _Table(NamedTuple):
    rows: list[_Row]
    comma_is_decimal: bool = False  # beyond doubt, as it is between semicolons


def load_trajectory(
    path: Path | str,
    *,
    speed_mps: float,
    params: ControlParams,
    beta_rad: float = 0.0,
    reach_m: float = 0.6,
) -> Trajectory2D:
    """Speeds in the file decide the direction, and the size of `speed_mps` then only caps them."""
    file = Path(path)
    readers = {".csv": _read_csv, ".tsv": _read_csv, ".yaml": _read_yaml, ".yml": _read_yaml}
    if (read := readers.get(file.suffix.lower())) is None:
        raise InputError(f"{file}: the name should end in one of {', '.join(readers)}")
    table = read(file)
    if len(table.rows) < 2:
        raise InputError(f"{file}: needs at least 2 points, and has {len(table.rows)}")
    try:
        return _build(_numbers(table), speed_mps, beta_rad, params, reach_m)
    except PointError as error:
        raise InputError(f"{file}:{table.rows[error.index].line}: {error}") from None
    except InputError as error:
        raise InputError(f"{file}: {error}", error.key) from None


def _build(
    columns: dict[str, list[float]],
    speed_mps: float,
    beta_rad: float,
    params: ControlParams,
    reach_m: float,
) -> Trajectory2D:
    if speeds_mps := columns.get("speed"):
        speed_mps = math.copysign(speed_mps, next(filter(None, speeds_mps), speed_mps))
        speeds_mps = [math.copysign(min(abs(one), abs(speed_mps)), one) for one in speeds_mps]
    if "yaw" in columns:
        poses = list(map(Pose2D, columns["x"], columns["y"], columns["yaw"]))
    else:
        points = list(map(Point2D, columns["x"], columns["y"]))
        poses = poses_along(points, beta_rad + (math.pi if speed_mps < 0 else 0.0))
    return from_poses(
        poses,
        speed_mps=speed_mps,
        beta_rad=beta_rad,
        params=params,
        reach_m=reach_m,
        curvatures_per_m=columns.get("curvature"),
        speeds_mps=speeds_mps,
    )


def _numbers(table: _Table) -> dict[str, list[float]]:
    """Each quantity in SI. An optional one is given for every point or for none."""
    used = {name for row in table.rows for name, text in row.cells.items() if text}
    columns: dict[str, list[float]] = {}
    for name, (quantity, scale) in _COLUMNS.items():
        if name in used or quantity in ("x", "y"):
            columns[quantity] = [
                scale * _number(index, name, row.cells.get(name, ""))
                for index, row in enumerate(table.rows)
            ]
    _check_decimal_marks(table)
    return columns


def _number(index: int, name: str, text: str) -> float:
    try:
        return read_number(text, _LARGEST_NUMBER)
    except InputError as error:
        raise PointError(index, f"{name}: {error}") from None


def _check_decimal_marks(table: _Table) -> None:
    marks = DecimalMarks(table.comma_is_decimal)
    for index, row in enumerate(table.rows):
        for text in row.cells.values():
            marks.see(index, text)
    if doubt := marks.doubt():
        raise PointError(*doubt)


def _spelled(heading: str) -> str:
    """`X (m)` as `x_m`."""
    name = "_".join(words(heading))
    return _SPELLINGS.get(name, name)


def _known_columns(headings: Sequence[str], where: str) -> dict[str, int]:
    """Where each known column is. Others pass, unless they look like one that is missing."""
    names = [_spelled(heading) for heading in headings]
    found: dict[str, str] = {}
    for name in filter(_COLUMNS.__contains__, names):
        if (quantity := _COLUMNS[name][0]) in found:
            raise InputError(f"{where}: {quantity} is given twice: {found[quantity]} and {name}")
        found[quantity] = name
    missing = [name for name, (quantity, _) in _COLUMNS.items() if quantity not in found]
    for heading, name in zip(headings, names, strict=True):
        stem = name.partition("_")[0]
        meant = [one for one in missing if _COLUMNS[one][0] == _SYNONYMS.get(stem, stem)]
        if meant := meant or difflib.get_close_matches(name[:40], missing, cutoff=0.8):
            raise InputError(
                f"{where}: {quoted(heading)} should be {' or '.join(meant)}, in that unit"
            )
    return {name: names.index(name) for name in found.values()}


def _read_yaml(file: Path) -> _Table:
    points = read_document(file)
    if isinstance(points.value, dict):
        for key, node in points.value.items():
            if key.lower() != "points":
                raise node.error(f"{quoted(key)} is not known here; the only key is points")
        points, *others = points.value.values() or [points]
        if others:
            raise others[0].error("points: is given twice")
    if not isinstance(points.value, list):
        raise points.error("points: should be a list such as [{x_m: 0, y_m: 0}, {x_m: 1, y_m: 0}]")
    rows, yaw_names = [], set()
    all_keys: set[str] = set()
    places_by_keys: dict[tuple[str, ...], dict[str, int]] = {}
    for number, point in enumerate(points.value, 1):
        where = f"{file}:{point.line}: point {number}"
        if not isinstance(point.value, dict):
            raise InputError(f"{where}: should be a mapping such as {{x_m: 0, y_m: 0}}")
        keys, nodes = tuple(point.value), list(point.value.values())
        if keys not in places_by_keys:
            all_keys.update(keys)
            if len(all_keys) > MOST_COLUMNS:
                raise InputError(f"{where}: is over the limit of {MOST_COLUMNS} different keys")
            places_by_keys[keys] = _known_columns(keys, where)
        cells = {}
        for name, place in places_by_keys[keys].items():
            if isinstance(text := nodes[place].value, dict | list):
                raise InputError(f"{where}: {name}: should be one number")
            cells[name] = (text or "").strip()
        yaw_names |= cells.keys() & {"yaw_rad", "yaw_deg"}
        if len(yaw_names) > 1:
            raise InputError(f"{where}: use yaw_rad or yaw_deg throughout, not both")
        rows.append(_Row(point.line, cells))
    return _Table(rows)


def _is_header(headings: list[str]) -> bool:
    return {"x", "y"} <= {_spelled(heading).partition("_")[0] for heading in headings}


def _read_csv(file: Path) -> _Table:
    table = find_table(file, LARGEST_CSV_BYTES, _is_header, "x_m and y_m")
    return _Table(list(_rows(file, table)), table.comma_is_decimal)


def _rows(file: Path, table: Table) -> Iterator[_Row]:
    places = _known_columns(table.headings, f"{file}:{table.header_line}")
    for number, (line, cells) in enumerate(table.records, 1):
        where = f"{file}:{line}: point {number}"
        if number > MOST_POINTS:
            raise InputError(f"{where}: is over the limit of {MOST_POINTS} points")
        table.check_shape(cells, where, "points")
        yield _Row(line, {name: cells[at] for name, at in places.items() if at < len(cells)})
