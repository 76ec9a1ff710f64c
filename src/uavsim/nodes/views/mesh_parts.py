"""Finding wheels, rotors and solids among the faces that a vehicle is drawn with."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.records import Array

_SAME_DECIMALS = 6
_SAME_M = 1e-5
_LEAST_WHEEL_CORNERS = 8
_MOST_SOLID_FACES = 200
# Shares of a piece's size that a box may give up on each of its six sides.
_INSETS = np.array(list(itertools.product((0.0, 0.08, 0.18, 0.3), repeat=6)))


class Disc(NamedTuple):
    centre_m: Vector
    radius_m: float
    width_m: float


def normals(corners_m: Array) -> Array:
    """Of unit length, or zero for a face without area."""
    across = np.cross(corners_m[:, 2] - corners_m[:, 0], corners_m[:, 3] - corners_m[:, 1])
    unit: Array = across / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-30)
    return unit


def pieces_of(faces: Array) -> list[Array]:
    """The indices of each group of faces that have one colour and hang together by corners."""
    leaders = list(range(len(faces)))

    def leader(face: int) -> int:
        while leaders[face] != face:
            leaders[face] = leaders[leaders[face]]
            face = leaders[face]
        return face

    first_at: dict[tuple[float, ...], int] = {}
    rows = zip(
        faces["rgb"].tolist(), faces["corners_m"].round(_SAME_DECIMALS).tolist(), strict=True
    )
    for face, (rgb, corners_m) in enumerate(rows):
        for corner_m in corners_m:
            leaders[leader(first_at.setdefault((*rgb, *corner_m), face))] = leader(face)
    groups: dict[int, list[int]] = {}
    for face in range(len(faces)):
        groups.setdefault(leader(face), []).append(face)
    return [np.array(group) for group in groups.values()]


def _points(corners_m: Array) -> Array:
    points_m: Array = np.unique(corners_m.reshape(-1, 3).round(_SAME_DECIMALS) + 0.0, axis=0)
    return points_m


def as_wheel(corners_m: Array) -> Disc | None:
    """A round prism that lies across the vehicle and stands on the ground."""
    points_m = _points(corners_m)
    x, y, z = points_m.mean(axis=0).tolist()
    radii_m = np.hypot(points_m[:, 0] - x, points_m[:, 2] - z)
    sides_m, radius_m = np.unique(points_m[:, 1]), float(radii_m.mean())
    is_round = len(points_m) >= 2 * _LEAST_WHEEL_CORNERS and np.ptp(radii_m) < _SAME_M
    if is_round and len(sides_m) == 2 and abs(z - radius_m) < radius_m / 10:
        return Disc((x, y, z), radius_m, float(np.ptp(sides_m)))
    return None


def on_wheel(corners_m: Array, wheel: Disc) -> Array:
    """Which faces are the wheel's, with its hub caps."""
    x, y, z = np.moveaxis(corners_m - wheel.centre_m, -1, 0)
    within = np.hypot(x, z) < wheel.radius_m + _SAME_M
    mask: Array = (within & (abs(y) < wheel.width_m / 2 + wheel.radius_m / 10)).all(axis=1)
    return mask


def as_rotor(corners_m: Array) -> Disc | None:
    """Level blades that are seen from both sides and meet in their middle."""
    points_m, ups = _points(corners_m), normals(corners_m)[:, 2]
    x, y, z = points_m.mean(axis=0).tolist()
    radii_m = np.linalg.norm(points_m - (x, y, z), axis=1)
    if np.ptp(points_m[:, 2]) < _SAME_M and ups.min() < 0 < ups.max() and radii_m.min() < _SAME_M:
        return Disc((x, y, z), float(radii_m.max()), 0.0)
    return None


def box_within(corners_m: Array, margin_m: float) -> tuple[Pose, Vector] | None:
    """The middle and size of an upright box that fills a convex piece but for `margin_m`."""
    if len(corners_m) > _MOST_SOLID_FACES:
        return None
    edges_m = (corners_m - np.roll(corners_m, 1, axis=1)).reshape(-1, 3)
    ahead_m, left_m, _ = edges_m[np.hypot(edges_m[:, 0], edges_m[:, 1]).argmax()]
    turned = Pose(yaw_rad=math.atan2(left_m, ahead_m))
    corners_m = corners_m @ np.array(turned.axes()).T
    low_m, high_m = corners_m.min(axis=(0, 1)), corners_m.max(axis=(0, 1))
    size_m, outward = high_m - low_m, normals(corners_m)
    if size_m.min() < _SAME_M:
        return None
    lows_m, highs_m = low_m + _INSETS[:, :3] * size_m, high_m - _INSETS[:, 3:] * size_m
    middles_m, halves_m = (lows_m + highs_m) / 2, (highs_m - lows_m) / 2
    # einsum, since a matrix product of this size would wake every core.
    reach_m = np.einsum("bi,fi->bf", middles_m, outward)
    reach_m += np.einsum("bi,fi->bf", halves_m, abs(outward))
    fits = (reach_m <= (outward * corners_m[:, 0]).sum(axis=1) + _SAME_M).all(axis=1)
    if not fits.any():
        return None
    best = (fits * halves_m.prod(axis=1)).argmax()
    length_m, width_m, height_m = np.maximum(
        2 * (halves_m[best] - margin_m), halves_m[best]
    ).tolist()
    middle = Pose(*turned.to_parent(middles_m[best].tolist()), turned.yaw_rad)
    return middle, (length_m, width_m, height_m)
