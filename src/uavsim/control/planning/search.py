"""The cheapest way over a lattice, by straight runs, spins and quarter arcs.

Every motion begins and ends at rest, so a stop costs as much as some metres. One round of array
sweeps extends every way by a run along the rows, a run along the columns, and a turn.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from uavsim.control.planning.lattice import CLEARANCE_M, ROOMY_M, Cell, Lattice, Mask
from uavsim.control.planning.moves import SPIN_M_PER_RAD, STOP_M, Arc, Waypoint, arc_poses
from uavsim.control.planning.work import Work
from uavsim.geometry.boxes import Floats, placed
from uavsim.geometry.pose import wrap_angle

State = tuple[int, int, int]  # heading, row and column

UNREACHED_M = 1e5

_CROWDING = 1.0  # a metre with no more than the clearance costs this much more
_BROADSIDE = 0.15  # and one driven sideways, which fills an aisle
_TRAFFIC = 2.0  # and one that another fleet has reserved
_MOST_ROUNDS = 400
_SWEEP_US = 0.012  # for each cell


class _ArcEdge(NamedTuple):
    arc: Arc
    before: int  # headings
    after: int
    shift: Cell
    costs_m: Floats  # by the cell where it begins


class LatticeSearch:
    """`either_way` takes a heading and its opposite for the same, which halves the work."""

    def __init__(self, lattice: Lattice, either_way: bool) -> None:
        self.lattice, self._period_rad = lattice, math.pi if either_way else math.tau
        turns_rad = (0.0,) if either_way else (0.0, math.pi)
        self._headings_rad = [turn + one for turn in turns_rad for one in lattice.headings_rad]
        self.costs_m = np.full((len(self._headings_rad), *lattice.distances_m.shape), UNREACHED_M)
        self._runs_m: list[tuple[Floats, Floats]] = []  # running sums along columns and rows
        self._arcs: list[_ArcEdge] = []
        self._spins_m = np.zeros(0)
        self._starts: Mapping[State, float] = {}

    def nearest_heading(self, yaw_rad: float) -> tuple[int, float]:
        """The lattice's heading nearest to a yaw in the world, and the turn to it."""
        own_rad = yaw_rad - self.lattice.frame.yaw_rad
        turns_rad = [math.remainder(one - own_rad, self._period_rad) for one in self._headings_rad]
        return min(enumerate(turns_rad), key=lambda pair: abs(pair[1]))

    def gap_m(self, state: State) -> float:
        return float(self.lattice.gaps_m[state[0] % len(self.lattice.gaps_m), state[1], state[2]])

    def prepare(self, quarter_arc: Floats, traffic: Lattice | None = None) -> Work[None]:
        """Price every motion. `traffic` holds the space that others have reserved."""
        lattice = self.lattice
        slice_us = _SWEEP_US * lattice.distances_m.size
        for index, heading_rad in enumerate(lattice.headings_rad):
            rates = _rates(lattice.gaps_m[index])
            if traffic:
                rates += _TRAFFIC * (traffic.gaps_m[index] < CLEARANCE_M)
            sums_m = []
            for axis, sideways in enumerate((math.cos(heading_rad), math.sin(heading_rad))):
                steps_m = lattice.pitch_m * (rates + _BROADSIDE * sideways**2)
                sums_m.append(steps_m.cumsum(axis) - steps_m / 2)
                yield slice_us
            self._runs_m.append((sums_m[0], sums_m[1]))
        self._runs_m *= len(self._headings_rad) // len(self._runs_m)
        self._spins_m = STOP_M * _rates(lattice.distances_m - lattice.outline.radius_m)
        if traffic:
            self._spins_m += STOP_M * _TRAFFIC * (traffic.gaps_m.min(0) < CLEARANCE_M)
        yield from self._prepare_arcs(quarter_arc)

    def _prepare_arcs(self, quarter_arc: Floats) -> Iterator[float]:
        lattice, masks = self.lattice, dict[tuple[int, Arc], Mask]()
        cost_m = STOP_M + 1.3 * float(np.hypot(*np.diff(quarter_arc[:, :2], axis=0).T).sum())
        for before, heading_rad in enumerate(self._headings_rad):
            for arc in Arc.every():
                poses = arc_poses(quarter_arc, arc, (0.0, 0.0, heading_rad))
                after, off_rad = self.nearest_heading(lattice.frame.yaw_rad + poses[-1, 2])
                if abs(off_rad) > 1e-3 or before % len(lattice.headings_rad) > 1:
                    continue  # only the grid's own two headings have arcs
                masks[before, arc] = lattice.can_sweep(placed(lattice.outline.box, poses[::3]))
                column, row = np.rint(poses[-1, :2] / lattice.pitch_m).astype(int).tolist()
                costs_m = np.where(masks[before, arc], cost_m, UNREACHED_M)
                if masks[before, arc].any():
                    self._arcs.append(_ArcEdge(arc, before, after, (row, column), costs_m))
                yield 1000 + 2 * _SWEEP_US * costs_m.size

    def spread(
        self, starts: Mapping[State, float], ends: Mapping[State, float]
    ) -> Work[State | None]:
        """Find the cheapest of `ends`; both give a further cost. Without any, reach all it can."""
        self._starts = starts
        for state, cost_m in starts.items():
            self.costs_m[state] = cost_m
        best: State | None = None
        for _ in range(_MOST_ROUNDS):
            before_m = self.costs_m.copy()
            yield from self._sweep()
            best = min(ends, key=lambda state: self.costs_m[state] + ends[state], default=None)
            best_m = self.costs_m[best] + ends[best] if best else UNREACHED_M
            if best_m >= UNREACHED_M:
                if not ((before_m == UNREACHED_M) & (self.costs_m < UNREACHED_M)).any():
                    return None
            elif best_m <= self.costs_m.min(where=self.costs_m < before_m, initial=best_m) + STOP_M:
                break
            yield _SWEEP_US * self.costs_m.size / 2
        return best if best and self.costs_m[best] < UNREACHED_M else None

    def _sweep(self) -> Iterator[float]:
        slice_us = _SWEEP_US * self.lattice.distances_m.size
        for costs_m, runs_m in zip(self.costs_m, self._runs_m, strict=True):
            for axis in (1, 0):
                onward_m = np.minimum.accumulate(costs_m - runs_m[axis], axis) + runs_m[axis]
                yield slice_us
                back_m = np.minimum.accumulate(np.flip(costs_m + runs_m[axis], axis), axis)
                np.minimum(onward_m, np.flip(back_m, axis) - runs_m[axis], out=onward_m)
                np.minimum(costs_m, onward_m + STOP_M, out=costs_m)
                yield slice_us
        for after, costs_m in enumerate(self.costs_m):
            for before, earlier_m in enumerate(self.costs_m):
                if before != after:
                    turn_m = self._turn_m(before, after)
                    np.minimum(costs_m, earlier_m + self._spins_m + turn_m, out=costs_m)
                    yield slice_us / 3
        for _, before, after, shift, arcs_m in self._arcs:
            source, target = zip(*map(_shifted, shift, arcs_m.shape), strict=True)
            costs_m = self.costs_m[after][target]
            np.minimum(costs_m, self.costs_m[before][source] + arcs_m[source], out=costs_m)
            yield slice_us / 3

    def _turn_m(self, before: int, after: int) -> float:
        turn_rad = self._headings_rad[after] - self._headings_rad[before]
        return SPIN_M_PER_RAD * abs(math.remainder(turn_rad, self._period_rad))

    def way_to(self, end: State) -> list[tuple[State, Arc | None]]:
        """The states from a start to `end`, each with the arc that leads to it, if any."""
        way: list[tuple[State, Arc | None]] = []
        state: State | None = end
        while state:
            _, earlier, arc = min(self._ways_into(state), key=lambda option: option[0])
            way.append((state, arc))
            state = earlier
        return way[::-1]

    def _ways_into(self, state: State) -> Iterator[tuple[float, State | None, Arc | None]]:
        heading, row, column = state
        yield self._starts.get(state, UNREACHED_M), None, None
        down_m, along_m = self._runs_m[heading]
        sums_m = self.costs_m[heading, row] + np.abs(along_m[row] - along_m[row, column])
        yield sums_m.min() + STOP_M, (heading, row, int(sums_m.argmin())), None
        sums_m = self.costs_m[heading, :, column] + np.abs(down_m[:, column] - down_m[row, column])
        yield sums_m.min() + STOP_M, (heading, int(sums_m.argmin()), column), None
        for before, cost_m in enumerate(self.costs_m[:, row, column].tolist()):
            turn_m = self._spins_m[row, column] + self._turn_m(before, heading)
            yield cost_m + turn_m, (before, row, column), None
        for arc, before, after, (up, right), arcs_m in self._arcs:
            cell, (rows, columns) = (row - up, column - right), arcs_m.shape
            if after == heading and 0 <= cell[0] < rows and 0 <= cell[1] < columns:
                yield self.costs_m[before][cell] + arcs_m[cell], (before, *cell), arc

    def waypoints(
        self, way: list[tuple[State, Arc | None]], yaw_rad: float, quarter_arc: Floats
    ) -> list[Waypoint]:
        """`way` in the world, for a body that comes to it with this yaw."""
        waypoints: list[Waypoint] = []
        sense = 1  # -1 where the body faces against the lattice's heading
        for (heading, row, column), arc in way:
            if arc:
                own = arc._replace(direction=sense * arc.direction)
                waypoints.append(Waypoint.after(waypoints[-1].pose, own, quarter_arc))
                yaw_rad = waypoints[-1].pose.yaw_rad
            pose = self.lattice.pose_of((row, column), self._headings_rad[heading])
            yaw_rad = wrap_angle(yaw_rad + math.remainder(pose.yaw_rad - yaw_rad, self._period_rad))
            sense = round(math.cos(yaw_rad - pose.yaw_rad))
            waypoints.append(Waypoint(pose._replace(yaw_rad=yaw_rad)))
        return waypoints


def _rates(gaps_m: Floats) -> Floats:
    """What a metre costs with so much room."""
    crowding = (ROOMY_M - gaps_m) * (_CROWDING / (ROOMY_M - CLEARANCE_M))
    return np.where(gaps_m < CLEARANCE_M, 10 * UNREACHED_M, 1 + crowding)


def _shifted(shift: int, size: int) -> tuple[slice, slice]:
    """The cells along one axis that stay inside when shifted, and where they go."""
    count = max(size - abs(shift), 0)
    return slice(max(-shift, 0), max(-shift, 0) + count), slice(
        max(shift, 0), max(shift, 0) + count
    )
