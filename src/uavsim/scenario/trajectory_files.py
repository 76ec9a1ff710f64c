"""Trajectories from CSV and YAML files: one point a row, in the world frame."""

import math
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from uavsim.control.params import ControlParams
from uavsim.control.trajectory.curve import (
    MOST_POINTS,
    SHORTEST_SEGMENT_M,
    PointError,
    Trajectory2D,
)
from uavsim.control.trajectory_factory import from_poses, poses_along
from uavsim.errors import InputError, quoted
from uavsim.files.document import read_document
from uavsim.files.tables import MOST_COLUMNS, DecimalMarks, Table, find_table, read_number
from uavsim.geometry.planar import Point2D, Pose2D
from uavsim.geometry.pose import wrap_angle
from uavsim.scenario.trajectory_columns import Column, find_columns, is_header, is_race_line

LARGEST_CSV_BYTES = 16 * 2**20

_LARGEST_NUMBER = 1e9
_SAME_YAW_RAD = math.radians(2.0)

_Point = dict[str, float]  # by quantity, in SI


class _Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by quantity


class _Table(NamedTuple):
    columns: dict[str, Column]
    rows: list[_Row]
    comma_is_decimal: bool = False  # beyond doubt, as it is between semicolons
    is_race_line: bool = False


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
    table = _read(file)
    kept: Sequence[int] = range(len(table.rows))
    try:
        points = _points(table)
        kept = _without_repeats(points)
        if len(kept) < 2:
            raise InputError(f"needs at least 2 points, and has {len(kept)}")
        points = [points[index] for index in kept]
        if table.is_race_line:
            points = _yaws_from_east(points)
        return _build(points, speed_mps, beta_rad, params, reach_m)
    except PointError as error:
        index = kept[error.index]
        where = f"{file}:{table.rows[index].line}"
        raise InputError(f"{where}: {PointError(index, error.problem)}") from None
    except InputError as error:
        raise InputError(f"{file}: {error}", error.key) from None


def load_places(file: Path) -> list[Point2D]:
    """Only where a trajectory runs, as for a track's centre line."""
    table = _read(file)
    rows = [_Row(line, {name: cells.get(name, "") for name in "xy"}) for line, cells in table.rows]
    try:
        points = _points(table._replace(rows=rows))
    except PointError as error:
        raise InputError(f"{file}:{rows[error.index].line}: {error}") from None
    if len(points) < 2:
        raise InputError(f"{file}: needs at least 2 points, and has {len(points)}")
    return _places(points)


def _read(file: Path) -> _Table:
    readers = {".csv": _read_csv, ".tsv": _read_csv, ".yaml": _read_yaml, ".yml": _read_yaml}
    if (read := readers.get(file.suffix.lower())) is None:
        raise InputError(f"{file}: the name should end in one of {', '.join(readers)}")
    return read(file)


def _build(
    points: list[_Point], speed_mps: float, beta_rad: float, params: ControlParams, reach_m: float
) -> Trajectory2D:
    columns = {name: [point[name] for point in points] for name in points[0]}
    if speeds_mps := columns.get("speed"):
        speed_mps = math.copysign(speed_mps, next(filter(None, speeds_mps), speed_mps))
        speeds_mps = [math.copysign(min(abs(one), abs(speed_mps)), one) for one in speeds_mps]
    if "yaw" in columns:
        poses = list(map(Pose2D, columns["x"], columns["y"], columns["yaw"]))
    else:
        poses = poses_along(_places(points), beta_rad + (math.pi if speed_mps < 0 else 0.0))
    return from_poses(
        poses,
        speed_mps=speed_mps,
        beta_rad=beta_rad,
        params=params,
        reach_m=reach_m,
        curvatures_per_m=columns.get("curvature"),
        speeds_mps=speeds_mps,
    )


def _places(points: list[_Point]) -> list[Point2D]:
    return [Point2D(point["x"], point["y"]) for point in points]


def _without_repeats(points: list[_Point]) -> list[int]:
    """The indices to keep. Of points in one place the slowest stays, so that no stop is lost."""
    kept: list[int] = []
    places = _places(points)
    for index, point in enumerate(points):
        if not kept or math.dist(places[kept[-1]], places[index]) >= SHORTEST_SEGMENT_M:
            kept.append(index)
            continue
        before = points[kept[-1]]
        if abs(wrap_angle(point.get("yaw", 0.0) - before.get("yaw", 0.0))) > _SAME_YAW_RAD:
            raise PointError(index, "turns on the spot; split the trajectory here, and add a spin")
        if abs(point.get("speed", 0.0)) < abs(before.get("speed", 0.0)):
            kept[-1] = index
    return kept


def _yaws_from_east(points: list[_Point]) -> list[_Point]:
    """Under the same headings TUM counts the yaw from north, and F1TENTH from east."""
    if "yaw" not in points[0]:
        return points
    pairs = zip(poses_along(_places(points)), points, strict=True)
    offset_rad = statistics.median(wrap_angle(pose.yaw_rad - one["yaw"]) for pose, one in pairs)
    if abs(offset_rad - math.pi / 2) > math.pi / 8:
        return points
    return [point | {"yaw": point["yaw"] + math.pi / 2} for point in points]


def _points(table: _Table) -> list[_Point]:
    """An optional quantity is given for every point or for none."""
    used = {"x", "y"} | {name for row in table.rows for name, text in row.cells.items() if text}
    columns = {name: column for name, column in table.columns.items() if name in used}
    marks, points = DecimalMarks(table.comma_is_decimal), []
    for index, row in enumerate(table.rows):
        point = {}
        for name, (_, heading, scale) in columns.items():
            marks.see(index, text := row.cells.get(name, ""))
            try:
                point[name] = scale * read_number(text, _LARGEST_NUMBER)
            except InputError as error:
                raise PointError(index, f"{heading}: {error}") from None
            if name == "sideways speed" and point[name]:
                raise PointError(index, f"{heading}: should be 0; give the speed along the path")
        points.append(point)
    if doubt := marks.doubt():
        raise PointError(*doubt)
    return points


def _columns(headings: Sequence[str], where: str) -> dict[str, Column]:
    try:
        return find_columns(headings)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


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
    rows = []
    all_keys: set[str] = set()
    columns: dict[str, Column] = {}
    columns_by_keys: dict[tuple[str, ...], dict[str, Column]] = {}
    for number, point in enumerate(points.value, 1):
        where = f"{file}:{point.line}: point {number}"
        if not isinstance(point.value, dict):
            raise InputError(f"{where}: should be a mapping such as {{x_m: 0, y_m: 0}}")
        keys, nodes = tuple(point.value), list(point.value.values())
        if keys not in columns_by_keys:
            all_keys.update(keys)
            if len(all_keys) > MOST_COLUMNS:
                raise InputError(f"{where}: is over the limit of {MOST_COLUMNS} different keys")
            columns_by_keys[keys] = _columns(keys, where)
        cells = {}
        for name, column in columns_by_keys[keys].items():
            if isinstance(text := nodes[column.place].value, dict | list):
                raise InputError(f"{where}: {column.heading}: should be one number")
            if (first := columns.setdefault(name, column)).scale != column.scale:
                raise InputError(
                    f"{where}: use {first.heading} or {column.heading} throughout, not both"
                )
            cells[name] = (text or "").strip()
        rows.append(_Row(point.line, cells))
    if rows and not {"x", "y"} <= columns.keys():
        raise points.error("points: should have x_m and y_m")
    return _Table(columns, rows)


def _read_csv(file: Path) -> _Table:
    table = find_table(file, LARGEST_CSV_BYTES, is_header, "x_m and y_m")
    columns = _columns(table.headings, f"{file}:{table.header_line}")
    if not {"x", "y"} <= columns.keys():
        raise InputError(f"{file}:{table.header_line}: should have x_m and y_m")
    rows = list(_rows(file, table, columns))
    return _Table(columns, rows, table.comma_is_decimal, is_race_line(table.headings))


def _rows(file: Path, table: Table, columns: dict[str, Column]) -> Iterator[_Row]:
    places = {name: column.place for name, column in columns.items()}
    for number, (line, cells) in enumerate(table.records, 1):
        where = f"{file}:{line}: point {number}"
        if number > MOST_POINTS:
            raise InputError(f"{where}: is over the limit of {MOST_POINTS} points")
        table.check_shape(cells, where, "points")
        yield _Row(line, {name: cells[at] for name, at in places.items() if at < len(cells)})
