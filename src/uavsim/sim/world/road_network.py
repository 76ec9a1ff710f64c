"""A SUMO road network: its lanes, how they connect, and which is nearest to a place.

Its x and y are east and north. Heights are left out, since the ground is flat. One that lies
far from the origin is moved there by whole kilometres.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from uavsim.errors import quoted
from uavsim.files.sumo_xml import unpacked
from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.sim.records import Array
from uavsim.sim.world.layout import Point

NETWORK_KEY, MANAGED_KEY = "network.roads", "network.managed"
FARTHEST_M, SOUTHMOST_M = 50_000.0, -15_000.0  # idle vehicles wait further south
TAGS = frozenset({
    "location", "type", "restriction", "edge", "lane", "neigh", "stopOffset", "param", "tlLogic",
    "phase", "condition", "assignment", "function", "junction", "request", "connection",
    "conflict", "prohibition", "roundabout", "taz", "tazSource", "tazSink",
})  # fmt: skip
ROAD, INSIDE, CROSSING, WALKING_AREA = "", "internal", "crossing", "walkingarea"
RAIL_CLASSES = frozenset({"tram", "rail", "rail_urban", "rail_electric", "rail_fast", "subway"})

_USUAL_WIDTH_M = 3.2
_CELL_M, _REACH_M = 100.0, 25.0
_MOST_CELLS, _EVERYWHERE = 100, (2**31, 0)  # a segment that spans more is looked at always
_SAME_WAY_RAD = math.radians(60)


class RoadLane(NamedTuple):
    """One lane of an edge, which is a road in one direction or a way across a junction."""

    id: str
    edge: str
    number: int  # from the right
    function: str
    shape_m: Array
    reached_m: Array  # along its shape, to each of its points
    width_m: float
    speed_mps: float
    length_m: float  # as SUMO counts it, which may differ from its shape's
    allow: frozenset[str]
    disallow: frozenset[str]

    def allows(self, vehicle_class: str) -> bool:
        if self.allow:
            return not self.allow.isdisjoint((vehicle_class, "all"))
        return self.disallow.isdisjoint((vehicle_class, "all"))

    @property
    def is_for_wheels(self) -> bool:
        """Not only for walking, trains or ships."""
        others = self.allow - RAIL_CLASSES - {"pedestrian", "ship"}
        return bool(others) if self.allow else "all" not in self.disallow

    def pose_at(self, along_m: float) -> Pose:
        """At a distance along its shape."""
        reached_m = self.reached_m
        after = min(max(int(np.searchsorted(reached_m, along_m)), 1), len(reached_m) - 1)
        (x_m, y_m), (to_x_m, to_y_m) = self.shape_m[after - 1 : after + 1].tolist()
        start = Pose(x_m, y_m, 0.0, math.atan2(to_y_m - y_m, to_x_m - x_m))
        return start.shifted(along_m - float(reached_m[after - 1]), 0.0)

    @property
    def end(self) -> Pose:
        return self.pose_at(float(self.reached_m[-1]))


class Connection(NamedTuple):
    """From the end of one lane to the start of another, by way of a lane inside the junction."""

    from_lane: str
    to_lane: str
    via: str
    direction: str  # s, l, r, t for a U-turn, or L and R for a slight turn
    state: str  # M if it has the right of way
    signal: str
    signal_index: int


class Node(NamedTuple):
    """What SUMO calls a junction, which may also be a dead end or a mere change of lanes."""

    id: str
    kind: str
    place_m: tuple[float, float]
    outline_m: Array


class Nearest(NamedTuple):
    lane: RoadLane
    along_m: float  # its shape
    away_m: float


class RoadNetwork:
    """Raises `ValueError` for a network that cannot be used."""

    def __init__(self, root: Element) -> None:
        if root.tag != "net":
            raise ValueError(f"its root element is {quoted(root.tag)}, and a network's is 'net'")
        self.lanes: dict[str, RoadLane] = {}
        self.edges: dict[str, list[RoadLane]] = {}
        self.end_nodes: dict[str, str] = {}  # by edge
        self.nodes: dict[str, Node] = {}
        self.leaving: defaultdict[str, list[Connection]] = defaultdict(list)  # by lane
        self.arriving: defaultdict[str, list[Connection]] = defaultdict(list)  # from roads only
        self.shift_m = _shift_m(root)  # what is added to the file's coordinates
        self.offset_m = self.shift_m  # and to those of the map that it was converted from
        for element in root:
            try:
                self._read(element)
            except (ValueError, LookupError) as error:
                name = element.get("id") or f"{element.get('from')} to {element.get('to')}"
                problem = f"lacks {error}" if isinstance(error, KeyError) else f"is wrong: {error}"
                raise ValueError(f"the {element.tag} {quoted(name)} {problem}") from None
        self.roads = [one for one in self.lanes.values() if not one.function and one.is_for_wheels]
        if not self.roads:
            raise ValueError("it has no lane for cars")

    def _read(self, element: Element) -> None:
        given = element.attrib
        if element.tag == "location":
            east_m, north_m, *_ = map(float, given.get("netOffset", "0,0").split(","))
            self.offset_m = (east_m + self.shift_m[0], north_m + self.shift_m[1])
        elif element.tag == "edge":
            function = given.get("function", ROAD).replace("normal", ROAD)
            self.edges[given["id"]] = lanes = [
                _lane(one.attrib, given["id"], number, function, self.shift_m)
                for number, one in enumerate(element.iterfind("lane"))
            ]
            self.lanes |= {lane.id: lane for lane in lanes}
            self.end_nodes[given["id"]] = given.get("to", "")
        elif element.tag == "junction" and given.get("type") != INSIDE:
            [(x_m, y_m)] = _points(f"{given['x']},{given['y']}", self.shift_m).tolist()
            outline_m = _points(given.get("shape", ""), self.shift_m)
            self.nodes[given["id"]] = Node(given["id"], given["type"], (x_m, y_m), outline_m)
        elif element.tag == "connection":
            start, end = (
                self.edges[given[one]][int(given[f"{one}Lane"])] for one in ("from", "to")
            )
            via = self.lanes[given["via"]].id if "via" in given else ""
            signal = given.get("tl", ""), int(given.get("linkIndex", -1))
            link = Connection(start.id, end.id, via, given["dir"], given["state"], *signal)
            self.leaving[start.id].append(link)
            if not start.function:
                self.arriving[end.id].append(link)

    def inside(self, link: Connection) -> list[RoadLane]:
        """The lanes on which a connection crosses its junction."""
        lanes: list[RoadLane] = []
        while link.via and len(lanes) < 8:
            lanes.append(self.lanes[link.via])
            link = next(iter(self.leaving.get(link.via, ())), link._replace(via=""))
        return lanes

    def links(self, edge: str) -> Iterator[Connection]:
        """Those from an edge to other roads."""
        for lane in self.edges[edge]:
            for link in self.leaving.get(lane.id, ()):
                if not self.lanes[link.to_lane].function:
                    yield link

    @functools.cached_property
    def _segments(self) -> Array:
        """Of the roads: rows of both ends, the lane's number and the distance along it."""
        return np.vstack([
            np.column_stack([
                lane.shape_m[:-1], lane.shape_m[1:],
                np.full(len(lane.shape_m) - 1, number), lane.reached_m[:-1],
            ])
            for number, lane in enumerate(self.roads)
        ])  # fmt: skip

    @functools.cached_property
    def _cells(self) -> dict[tuple[int, int], list[int]]:
        """The rows of `_segments` that may come within `_REACH_M` of each square of a grid."""
        cells, rows = defaultdict(list), self._segments
        lows = ((np.minimum(rows[:, :2], rows[:, 2:4]) - _REACH_M) // _CELL_M).astype(int).tolist()
        highs = ((np.maximum(rows[:, :2], rows[:, 2:4]) + _REACH_M) // _CELL_M).astype(int).tolist()
        for row, ((west, south), (east, north)) in enumerate(zip(lows, highs, strict=True)):
            if (east - west + 1) * (north - south + 1) > _MOST_CELLS:
                cells[_EVERYWHERE].append(row)
                continue
            for cell in itertools.product(range(west, east + 1), range(south, north + 1)):
                cells[cell].append(row)
        return dict(cells)

    def near(self, place_m: tuple[float, float], within_m: float) -> Iterator[Nearest]:
        """The roads within a distance of up to 25 m, each once, the nearest first."""
        cell = int(place_m[0] // _CELL_M), int(place_m[1] // _CELL_M)
        rows = self._segments[self._cells.get(cell, []) + self._cells.get(_EVERYWHERE, [])]
        ways_m, offsets_m = rows[:, 2:4] - rows[:, :2], place_m - rows[:, :2]
        lengths_m = np.hypot(*ways_m.T) + 1e-9
        ahead_m = np.clip((offsets_m * ways_m).sum(1) / lengths_m, 0.0, lengths_m)
        away_m = np.hypot(*(offsets_m - ways_m * (ahead_m / lengths_m)[:, None]).T)
        met = set()
        for row in sorted(np.flatnonzero(away_m <= within_m).tolist(), key=away_m.__getitem__):
            if (number := int(rows[row, 4])) not in met:
                met.add(number)
                along_m = float(rows[row, 5] + ahead_m[row])
                yield Nearest(self.roads[number], along_m, float(away_m[row]))

    def beside(self, place_m: tuple[float, float], within_m: float) -> Iterator[Nearest]:
        """Those of `near` that neither begin after the place nor end before it."""
        found = self.near(place_m, within_m)
        return (one for one in found if 0 < one.along_m < one.lane.reached_m[-1] - 1e-6)

    def nearest(
        self, points_m: Array, yaws_rad: Array | None, within_m: float
    ) -> Iterator[Nearest | None]:
        """For each point, the nearest road that runs its way."""
        for index, (x_m, y_m) in enumerate(points_m.tolist()):
            found = self.near((x_m, y_m), within_m)
            if yaws_rad is not None:
                found = _running(found, float(yaws_rad[index]))
            yield next(found, None)


def _running(found: Iterator[Nearest], yaw_rad: float) -> Iterator[Nearest]:
    for one in found:
        if abs(wrap_angle(one.lane.pose_at(one.along_m).yaw_rad - yaw_rad)) < _SAME_WAY_RAD:
            yield one


def _shift_m(root: Element) -> Point:
    try:
        places_m = np.array(
            [(one.get("x"), one.get("y")) for one in root.iterfind("junction")], float
        )
        if _fit(places_m):
            return 0.0, 0.0
        east_m, north_m = (-1000 * math.floor(least_m / 1000) for least_m in places_m.min(0))
    except (ValueError, LookupError, OverflowError):  # reading it will say what is wrong
        return 0.0, 0.0
    return east_m, north_m


def _fit(points_m: Array) -> bool:
    return bool((abs(points_m) <= FARTHEST_M).all() and (points_m[:, 1] >= SOUTHMOST_M).all())


def _points(text: str, shift_m: Point) -> Array:
    points_m = np.array([point.split(",")[:2] for point in text.split()], np.float64).reshape(-1, 2)
    if not _fit(points_m := points_m + shift_m):
        limit = f"a network should be at most {FARTHEST_M / 1000:g} km across"
        raise ValueError(f"{limit}; cut it down with netconvert --keep-edges.in-boundary")
    return points_m


def _lane(given: dict[str, str], edge: str, number: int, function: str, shift_m: Point) -> RoadLane:
    if len(shape_m := _points(given["shape"], shift_m)) < 2:
        raise ValueError("a lane's shape has fewer than two points")
    figures = [
        float(given.get("width", _USUAL_WIDTH_M)),
        float(given["speed"]),
        float(given["length"]),
    ]
    if not all(0 <= figure <= FARTHEST_M for figure in figures):
        raise ValueError("a lane's width, speed or length is out of range")
    classes = (_classes(given.get(key, "")) for key in ("allow", "disallow"))
    width_m, speed_mps, length_m = figures
    reached_m = np.cumsum([0.0, *np.hypot(*np.diff(shape_m, axis=0).T)])
    return RoadLane(
        given["id"],
        edge,
        number,
        function,
        shape_m,
        reached_m,
        width_m,
        speed_mps,
        length_m,
        *classes,
    )


@functools.lru_cache(maxsize=256)
def _classes(text: str) -> frozenset[str]:
    return frozenset(text.split())


@functools.lru_cache(maxsize=2)
def network_of(text: str) -> RoadNetwork:
    """From the text of its setting. Raises `ValueError`."""
    return RoadNetwork(unpacked(text, TAGS))
