"""Routes between any two poses of a garage: out of a bay, over the lattice, and into a bay."""

import functools
import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uavsim.control.planning.lattice import CLEARANCE_M, ROOMY_M, Lattice, Mask, Outline
from uavsim.control.planning.moves import (
    LEAST_GAP_M,
    SPIN_M_PER_RAD,
    STOP_M,
    Waypoint,
    poses_between,
    shortened,
)
from uavsim.control.planning.search import UNREACHED_M, LatticeSearch, State
from uavsim.control.planning.work import Work, finished
from uavsim.geometry.boxes import (
    NO_BOXES,
    Floats,
    as_boxes,
    bounds_m,
    box_gaps_m,
    grown,
    least_gaps_m,
    near,
    placed,
    point_gaps_m,
    to_parent,
)
from uavsim.geometry.planar import Pose2D

PARKING_ERROR_M = 0.2  # by which a bay's box is larger than the largest car, on every side

_DOCK_M, _DOCK_STRIDE_M = 8.0, 0.125  # the straight way between a pose and the lattice
_TIGHTEST_GOAL_M = 0.05
_SAME_HEADING_RAD = math.radians(3)
_MOST_HEADINGS = 6
_MARGIN_M, _WINDOW_STEP_M = 7.0, 4.0
_MOST_LATTICES = 8
_DOCKS_US = 2500.0


class Trip(NamedTuple):
    """What a route is asked for. Without a goal, it only leaves the bay that it starts in."""

    start: Pose2D
    goal: Pose2D | None
    outline: Outline
    either_way: bool = True  # the goal's heading, or its opposite
    is_low: bool = True  # it enters a bay between a car's tyres, so never sideways
    bays: Floats = NO_BOXES  # to keep out of, but for those at the two ends
    obstacles: Floats = NO_BOXES  # beside the walls
    traffic: Floats = NO_BOXES  # better avoided


class _Dock(NamedTuple):
    """A way between a pose and the lattice."""

    cost_m: float
    mouth: Pose2D  # where its straight part ends
    turn_rad: float  # from there to the lattice's heading


class Router:
    """Plans among `walls`, with the headings of `bays`. Both hold boxes.

    What it keeps from earlier trips is built without a pause, so it changes no trip's slices.
    """

    def __init__(self, walls: Floats, bays: Floats) -> None:
        self.walls, self._bays = walls, bays
        self._yaw_rad, self._headings_rad = _headings(bays if len(bays) else walls, bool(len(bays)))
        self._lattice = functools.lru_cache(_MOST_LATTICES)(self._new_lattice)
        self._regions: dict[tuple[object, ...], tuple[LatticeSearch, list[Mask]]] = {}

    def route(self, trip: Trip, quarter_arc: Floats) -> Work[list[Waypoint] | None]:
        """The poses from the start to the goal, or None if there is no way."""
        if trip.goal and (direct := self._direct(trip, trip.goal)):
            return direct
        for window in dict.fromkeys(self._windows(trip)):
            lattice = self._lattice(window, trip.outline).copy()
            yield from lattice.add(np.vstack([trip.bays, trip.obstacles]))
            search = LatticeSearch(lattice, trip.either_way)
            exits = self._docks(trip, trip.start, search, is_goal=False)
            yield _DOCKS_US
            if trip.goal is None:
                mouth = min(exits.values()).mouth if exits else None
                return mouth and [Waypoint(trip.start), Waypoint(mouth)]
            entries = self._docks(trip, trip.goal, search, is_goal=True)
            yield _DOCKS_US
            if not (exits and entries):
                return None
            traffic = lattice.copy(is_empty=True) if len(trip.traffic) else None
            yield from traffic.add(trip.traffic) if traffic else ()
            yield from search.prepare(quarter_arc, traffic)
            if end := (yield from search.spread(_costs(exits), _costs(entries))):
                way = search.way_to(end)
                middle = search.waypoints(way, trip.start.yaw_rad, quarter_arc)
                route = _joined(trip.start, exits[way[0][0]], middle, entries[end], trip.goal)
                obstacles = np.vstack([self.walls, trip.bays, trip.obstacles])
                return (yield from shortened(route, trip.outline, obstacles, trip.traffic))
            if not _touches_rim(np.asarray((search.costs_m < UNREACHED_M).any(0))):
                return None
        return None

    def connects(self, trip: Trip, quarter_arc: Floats) -> bool:
        """Whether there is a route that crosses no bay at all. Later trips are answered quickly."""
        trip = trip._replace(bays=self._bays, obstacles=NO_BOXES)
        window = next(self._windows(trip))
        key = (window, trip.outline, quarter_arc.tobytes())
        if key not in self._regions:
            lattice = self._lattice(window, trip.outline).copy()
            finished(lattice.add(self._bays))
            self._regions = dict(list(self._regions.items())[-3:])
            self._regions[key] = (LatticeSearch(lattice, True), [])
        search, regions = self._regions[key]
        exits = self._docks(trip, trip.start, search, is_goal=False)
        if trip.goal is None or not exits:
            return bool(exits)
        entries = self._docks(trip, trip.goal, search, is_goal=True)
        for state in exits:
            region = next((one for one in regions if one[state]), None)
            if region is None:
                flood = LatticeSearch(search.lattice, True)
                finished(flood.prepare(quarter_arc))
                finished(flood.spread({state: 0.0}, {}))
                regions.append(region := flood.costs_m < UNREACHED_M)
            if any(region[entry] for entry in entries):
                return True
        return False

    def _windows(self, trip: Trip) -> Iterator[tuple[float, ...]]:
        """First round the bays, then round every wall. Most trips share the first."""
        ends = placed(trip.outline.box, [trip.start, trip.goal or trip.start])
        everything = grown(np.vstack([self._bays, self.walls]), _MARGIN_M)
        outer = self._window(np.vstack([everything, grown(ends, _MARGIN_M)]))
        inner = self._window(np.vstack([grown(self._bays, 2 * _MARGIN_M), grown(ends, _MARGIN_M)]))
        yield (*map(max, inner[:2], outer[:2]), *map(min, inner[2:], outer[2:]))
        yield outer

    def _window(self, boxes: Floats) -> tuple[float, ...]:
        low_m, high_m = bounds_m(to_parent(Pose2D(yaw_rad=-self._yaw_rad), boxes))
        steps = np.append(np.floor(low_m / _WINDOW_STEP_M), np.ceil(high_m / _WINDOW_STEP_M))
        return tuple((steps * _WINDOW_STEP_M).tolist())

    def _new_lattice(self, window: tuple[float, ...], outline: Outline) -> Lattice:
        frame = Pose2D(yaw_rad=self._yaw_rad).compose(Pose2D(*window[:2]))
        lattice = Lattice(frame, np.subtract(window[2:], window[:2]), self._headings_rad, outline)
        finished(lattice.add(self.walls))
        return lattice

    def _around(self, trip: Trip, *poses: Pose2D) -> tuple[Floats, bool]:
        """What a body at these poses must keep clear of, and whether it is in a bay."""
        boxes = placed(trip.outline.box, poses)
        # Bays may lie closer together than their boxes allow, which include a parking error.
        is_close = np.asarray((box_gaps_m(boxes, trip.bays) < LEAST_GAP_M).any(0))
        bays = np.where(is_close[:, None], grown(trip.bays, -PARKING_ERROR_M), trip.bays)
        is_own = (box_gaps_m(boxes, bays) < 0).any(0)
        obstacles = np.vstack([self.walls, bays[~is_own], trip.obstacles])
        return near(obstacles, boxes, _DOCK_M + trip.outline.radius_m), bool(is_own.any())

    def _direct(self, trip: Trip, goal: Pose2D) -> list[Waypoint] | None:
        """Straight ahead or back, as from a bay's mouth or from half way in."""
        ahead_m, left_m, turn_rad = trip.start.relative(goal)
        off_rad = math.remainder(turn_rad, math.pi if trip.either_way else math.tau)
        if abs(left_m) > 0.03 or abs(off_rad) > math.radians(0.7) or abs(ahead_m) > _DOCK_M:
            return None
        goal = goal.compose(Pose2D(yaw_rad=off_rad - turn_rad))
        start = goal.compose(Pose2D(-ahead_m))
        in_bays = box_gaps_m(placed(trip.outline.box, [start, goal]), trip.bays) < -PARKING_ERROR_M
        if trip.is_low and (in_bays[0] & ~in_bays[1]).any() and in_bays[1].any():
            return None  # from beneath one car, it cannot line up with the next
        boxes = placed(trip.outline.box, poses_between(start, goal, _DOCK_STRIDE_M, 0.0))
        gaps_m = least_gaps_m(boxes, self._around(trip, start, goal)[0], ROOMY_M)
        return [Waypoint(start), Waypoint(goal)] if gaps_m.min() >= _TIGHTEST_GOAL_M else None

    def _docks(
        self, trip: Trip, pose: Pose2D, search: LatticeSearch, is_goal: bool
    ) -> dict[State, _Dock]:
        obstacles, is_in_bay = self._around(trip, pose)
        at_pose_m = box_gaps_m(placed(trip.outline.box, pose), obstacles)
        if is_goal and at_pose_m.min(initial=ROOMY_M) < _TIGHTEST_GOAL_M:
            return {}
        heading, turn_rad = search.nearest_heading(pose.yaw_rad)
        docks: dict[State, _Dock] = {}
        distances_m = np.arange(0.0, _DOCK_M, _DOCK_STRIDE_M)
        sides = ((0, 1, 0), (0, -1, 0)) * (not (is_in_bay and trip.is_low))
        for direction in ((1, 0, 0), (-1, 0, 0), *sides):
            poses = to_parent(pose, distances_m[:, None] * direction)
            boxes = placed(trip.outline.box, poses)
            # It may leave what it already stands too near to, but come no nearer.
            is_clear = box_gaps_m(boxes, obstacles) >= np.minimum(at_pose_m - 1e-3, LEAST_GAP_M)
            rooms_m = self._rooms_m(trip, boxes, abs(turn_rad))
            is_mouth = np.logical_and.accumulate(is_clear.all(1)) & (rooms_m >= CLEARANCE_M)
            for index in np.flatnonzero(is_mouth).tolist():
                mouth = Pose2D(*poses[index].tolist())
                cell = search.lattice.cell_of(mouth)
                if cell and search.gap_m(state := (heading, *cell)) >= CLEARANCE_M:
                    cost_m = (
                        index * _DOCK_STRIDE_M
                        + STOP_M * bool(index)
                        + 3 * (ROOMY_M - rooms_m[index])
                    )
                    dock = _Dock(cost_m + SPIN_M_PER_RAD * abs(turn_rad), mouth, turn_rad)
                    docks[state] = min(dock, docks.get(state, dock))
        return docks

    def _rooms_m(self, trip: Trip, boxes: Floats, turn_rad: float) -> Floats:
        """The room that is left while the body turns by so much in each place."""
        obstacles, radius_m = (
            np.vstack([self.walls, trip.bays, trip.obstacles]),
            trip.outline.radius_m,
        )
        if turn_rad <= _SAME_HEADING_RAD:
            return least_gaps_m(boxes, obstacles, ROOMY_M) - turn_rad * radius_m
        gaps_m = point_gaps_m(near(obstacles, boxes, radius_m), boxes[:, :2]) - radius_m
        return np.asarray(gaps_m.min(0, initial=ROOMY_M))


@functools.lru_cache(maxsize=4)
def router_for(walls: tuple[float, ...], bays: tuple[float, ...]) -> Router:
    """Shared between episodes, since its lattices take a while to build."""
    return Router(as_boxes(walls), as_boxes(bays))


def _headings(boxes: Floats, are_bays: bool) -> tuple[float, list[float]]:
    """The commonest direction of the bays or walls, and the lattice's headings from it."""
    weights = Counter[int]()
    degrees = np.rint(np.degrees(boxes[:, 2]) * 10).astype(int) % 1800
    for tenths, size_m in zip(degrees.tolist(), boxes[:, 3:].max(1).tolist(), strict=True):
        weights[tenths] += math.ceil(size_m)
    commonest = [tenths for tenths, _ in weights.most_common()] or [0]
    # Exactly that of a bay, or each route to one would end with a tiny spin.
    yaws_rad = [float(boxes[degrees == one, 2][0]) if len(boxes) else 0.0 for one in commonest]
    frame_rad, headings_rad = (
        _row_rad(boxes, yaws_rad[0]) if are_bays else yaws_rad[0],
        [0.0, math.pi / 2],
    )
    for yaw_rad in yaws_rad if are_bays else ():
        own_rad = (yaw_rad - frame_rad) % math.pi
        if all(
            abs(math.remainder(own_rad - one, math.pi)) > _SAME_HEADING_RAD for one in headings_rad
        ):
            headings_rad.append(own_rad)
    return frame_rad, headings_rad[:_MOST_HEADINGS]


def _row_rad(bays: Floats, yaw_rad: float) -> float:
    """The direction of the rows if the bays stand at a slant to them, and otherwise their own."""
    places_m = bays[:, 0] + 1j * bays[:, 1]
    apart_m = np.abs(places_m - places_m[:, None]) + np.diag(np.full(len(bays), np.inf))
    # Four times each direction, so that those a quarter turn apart count as one.
    mean = np.exp(4j * np.angle(places_m[apart_m.argmin(1)] - places_m)).mean()
    row_rad = float(np.angle(mean)) / 4
    is_slanted = abs(math.remainder(row_rad - yaw_rad, math.pi / 2)) > 3 * _SAME_HEADING_RAD
    return row_rad if len(bays) > 2 and abs(mean) > 0.8 and is_slanted else yaw_rad


def _costs(docks: dict[State, _Dock]) -> dict[State, float]:
    return {state: dock.cost_m for state, dock in docks.items()}


def _touches_rim(mask: Mask) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())


def _joined(
    start: Pose2D, leaving: _Dock, middle: list[Waypoint], entering: _Dock, goal: Pose2D
) -> list[Waypoint]:
    first_rad, last_rad = middle[0].pose.yaw_rad, middle[-1].pose.yaw_rad
    final = entering.mouth._replace(yaw_rad=last_rad).compose(Pose2D(yaw_rad=-entering.turn_rad))
    out = (start, leaving.mouth, leaving.mouth._replace(yaw_rad=first_rad))
    into = (final._replace(yaw_rad=last_rad), final, goal._replace(yaw_rad=final.yaw_rad))
    return [*map(Waypoint, out), *middle, *map(Waypoint, into)]
