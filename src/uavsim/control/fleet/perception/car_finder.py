"""Finding a car by its tyres, which are all that a scanner below its sills can see of it.

It assumes no size of tyre. The axles come from the tyres' ends, and the centre line from their
inner sides, which face the robots.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from uavsim.control.fleet.body import WHEELBASES_M
from uavsim.geometry.boxes import Floats, to_parent
from uavsim.geometry.planar import Pose2D

_WINDOW_M = (3.2, 2.0)  # ahead and aside of the expected middle
_CELL_M = (0.3, 0.07)  # beams graze a tyre's side, so its points lie far apart along it
_LARGEST_TYRE_M, _ONE_TYRE_M = (1.0, 0.5), (0.8, 0.4)
_FEWEST_POINTS = 2
_MOST_TYRES = 16  # of the clusters, the nearest to the expected middle
_TRACKS_M = (1.15, 1.95)
_MOST_SKEW_RAD = math.radians(16)
_CORNER_M = (0.5, 0.25)  # how far a cluster's middle may lie from a rectangle's corner
_MISSING_TYRE_M = 0.5  # a car with a hidden tyre counts as this much farther off
_SIDE_BAND_M = 0.03
_PASSES = 3


class FoundCar(NamedTuple):
    """The pose is that of the middle between its axles, along the car either way round."""

    pose: Pose2D
    wheelbase_m: float
    half_gap_m: float  # from its centre line to the inner side of a tyre
    tyres: int  # that were seen


def find_car(points_m: Floats, viewpoint_m: float) -> FoundCar | None:
    """The car nearest to the origin that lies about along x, from at least three of its tyres.

    `viewpoint_m` is where along x the points were seen from.
    """
    clusters = _clusters(points_m[(np.abs(points_m) < _WINDOW_M).all(1)])
    if not (match := _nearest_rectangle(clusters)):
        return None
    pose, parts = match
    # Two scanners may each see another end of one tyre, with a gap between.
    tyres = [np.vstack([one for one in clusters if _is_same_tyre(one, part)]) for part in parts]
    for _ in range(_PASSES):
        car = _fitted([to_parent(pose.inverse(), one) for one in tyres], viewpoint_m - pose.x_m)
        pose = pose.compose(car.pose)
    return car._replace(pose=pose)


def _clusters(points_m: Floats) -> list[Floats]:
    """The groups of points that are small enough for a tyre."""
    members: dict[tuple[int, int], list[int]] = {}
    for index, (column, row) in enumerate(np.floor(points_m / _CELL_M).astype(int).tolist()):
        members.setdefault((column, row), []).append(index)
    clusters = []
    while members:
        cells, indices = [next(iter(members))], []
        for column, row in cells:
            if (column, row) in members:
                indices += members.pop((column, row))
                cells += itertools.product(range(column - 1, column + 2), range(row - 1, row + 2))
        cluster = points_m[indices]
        if len(cluster) >= _FEWEST_POINTS and (np.ptp(cluster, axis=0) <= _LARGEST_TYRE_M).all():
            clusters.append(cluster)
    return sorted(clusters, key=lambda one: abs(_middle_m(one)))[:_MOST_TYRES]


def _middle_m(cluster: Floats) -> complex:
    return complex(*(cluster.min(0) + cluster.max(0)) / 2)


def _is_same_tyre(cluster: Floats, other: Floats) -> bool:
    return (
        bool((np.ptp(np.vstack([cluster, other]), axis=0) <= _ONE_TYRE_M).all()) or cluster is other
    )


def _nearest_rectangle(clusters: list[Floats]) -> tuple[Pose2D, list[Floats]] | None:
    middles_m = list(map(_middle_m, clusters))
    best: tuple[float, Pose2D, list[Floats]] | None = None
    for corner, along in itertools.permutations(range(len(clusters)), 2):
        side_m = middles_m[along] - middles_m[corner]
        yaw_rad = math.remainder(math.atan2(side_m.imag, side_m.real), math.pi)
        is_side = WHEELBASES_M[0] - _CORNER_M[0] <= abs(side_m) <= WHEELBASES_M[1] + _CORNER_M[0]
        if not (is_side and abs(yaw_rad) <= _MOST_SKEW_RAD):
            continue
        turn = complex(math.cos(yaw_rad), -math.sin(yaw_rad))
        for across, across_m in enumerate(middles_m):
            axle_m = (across_m - middles_m[corner]) * turn
            if (
                abs(axle_m.real) > _CORNER_M[0]
                or not _TRACKS_M[0] <= abs(axle_m.imag) <= _TRACKS_M[1]
            ):
                continue
            misses_m = ((one - across_m - side_m) * turn for one in middles_m)
            fourth = [
                index
                for index, miss_m in enumerate(misses_m)
                if abs(miss_m.real) <= 2 * _CORNER_M[0] and abs(miss_m.imag) <= _CORNER_M[1]
            ]
            middle_m = (middles_m[along] + across_m) / 2
            off_m = abs(middle_m) + _MISSING_TYRE_M * (not fourth)
            if best is None or off_m < best[0]:
                tyres = [clusters[index] for index in (corner, along, across, *fourth[:1])]
                best = (off_m, Pose2D(middle_m.real, middle_m.imag, yaw_rad), tyres)
    return best and best[1:]


def _fitted(tyres: list[Floats], viewpoint_m: float) -> FoundCar:
    """Of tyres whose car is within some centimetres and degrees of the origin."""
    length_m = max(float(np.ptp(tyre[:, 0])) for tyre in tyres)
    rows, inner_m = [], []
    axles_m: dict[bool, list[float]] = {True: [], False: []}
    for tyre in tyres:
        side = math.copysign(1.0, tyre[:, 1].mean())
        depths_m = side * tyre[:, 1]
        on_side = depths_m <= np.quantile(depths_m, 0.05) + _SIDE_BAND_M
        rows.append((1.0, tyre[on_side, 0].mean(), side))
        inner_m.append(tyre[on_side, 1].mean())
        low_m, high_m = float(tyre[:, 0].min()), float(tyre[:, 0].max())
        # A tyre that seems short is hidden at its far end.
        hidden_m = length_m - (high_m - low_m) if high_m - low_m < 0.85 * length_m else 0.0
        middle_m = (low_m + high_m + math.copysign(hidden_m, low_m - viewpoint_m)) / 2
        axles_m[middle_m > 0].append(middle_m)
    matrix = np.array(rows)
    aside_m, slope, half_gap_m = np.linalg.lstsq(matrix, np.array(inner_m), rcond=None)[0].tolist()
    front_m, rear_m = (float(np.mean(axles_m[end] or [0.0])) for end in (True, False))
    ahead_m = (front_m + rear_m) / 2
    pose = Pose2D(ahead_m, aside_m + slope * ahead_m, math.atan(slope))
    return FoundCar(pose, front_m - rear_m, half_gap_m, len(tyres))
