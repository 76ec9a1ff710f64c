"""Seeded closed circuits: straights between corners of many radii, from sweeps to hairpins."""

import cmath
import math

import numpy as np

from uavsim.geometry.pose import Pose
from uavsim.sim.randomness import Stream
from uavsim.sim.records import Array

LEAST_LENGTH, MOST_LENGTH = 15, 500  # in widths

_CORNER_SPACING = 5.5  # in widths
_TIGHTEST, _WIDEST = 0.52, 6.0  # radii in widths. At a half, the inner wall comes to a point
_CLEARANCE = 1.15  # in widths, between stretches that do not meet at a corner
_HAIRPIN_RAD = math.radians(100)  # half of the corners that turn further become U-turns
_ARC_STEP_RAD = math.radians(14)
_TAMING = 0.97  # of the roughness, after each failed draw; so the draws end, at worst in a ring


def generate_circuit(seed: int, length_m: float, width_m: float) -> list[Pose]:
    """The middle of the track, with its heading, from a place on a straight round to that place."""
    stream = Stream(seed, "circuit")
    count = max(round(length_m / width_m / _CORNER_SPACING), 6)
    way, roughness = 1 if stream.below(2) else -1, 1.0
    while True:
        corners = _polygon(stream, count, roughness)[::way]
        corners *= length_m / np.abs(corners - np.roll(corners, 1)).sum()
        if _is_clear(corners, width_m) and (
            poses := _rounded(_with_hairpins(corners, width_m, stream), width_m, stream)
        ):
            return poses
        roughness *= _TAMING


def _polygon(stream: Stream, count: int, roughness: float) -> Array:
    """As complex numbers. They are in order of their bearings, so no two sides cross."""
    draws = roughness * np.array([stream.within(1.0) for _ in range(2 * count)]).reshape(2, -1)
    radii = 1 + min(0.7, 9 / count) * draws[0]
    bearings = np.cumsum(np.exp(0.7 * draws[1]))  # no gap between them reaches half a turn
    corners: Array = radii * np.exp(1j * math.tau * bearings / bearings[-1])
    corners.real *= 1 + roughness * stream.uniform(0, 1.5)
    return corners


def _with_hairpins(corners: Array, width_m: float, stream: Stream) -> Array:
    """A corner is split in two. Neither moves by the clearance, so none jumps another stretch."""
    split = []
    for before, corner, after in zip(
        np.roll(corners, 1), corners, np.roll(corners, -1), strict=True
    ):
        turn_rad = cmath.phase((after - corner) / (corner - before))
        if abs(turn_rad) > _HAIRPIN_RAD and stream.below(2):
            across_rad = cmath.phase(corner - before) + turn_rad / 2
            aside = cmath.rect(stream.uniform(0.65, 1.1) * width_m, across_rad)
            split += [corner - aside, corner + aside]
        else:
            split.append(corner)
    return np.array(split)


def _rounded(corners: Array, width_m: float, stream: Stream) -> list[Pose]:
    """Nothing if a corner is too sharp for its sides, or the track would touch itself."""
    arriving = corners - np.roll(corners, 1)
    leaving = np.roll(arriving, -1)
    turns_rad = np.angle(leaving / arriving)
    tangents = np.maximum(np.tan(np.abs(turns_rad) / 2), 1e-9)
    widest_m = 0.48 * np.minimum(np.abs(arriving), np.abs(leaving)) / tangents
    least_m = _TIGHTEST * width_m
    if widest_m.min() < least_m or not _is_clear(corners, width_m):
        return []
    poses = []
    columns = (corners, np.angle(arriving), turns_rad, tangents, widest_m)
    for corner, yaw_rad, turn_rad, tangent, most_m in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        radius_m = least_m * (min(most_m, _WIDEST * width_m) / least_m) ** stream.uniform()
        left_m = math.copysign(radius_m, turn_rad)
        centre = Pose(corner.real, corner.imag, 0.0, yaw_rad).shifted(-radius_m * tangent, left_m)
        steps = math.ceil(abs(turn_rad) / _ARC_STEP_RAD) or 1
        for step in range(steps + 1):
            at_rad = yaw_rad + turn_rad * step / steps
            x_m, y_m = centre[0] + left_m * math.sin(at_rad), centre[1] - left_m * math.cos(at_rad)
            poses.append(Pose(x_m, y_m, 0.0, at_rad))
    start = poses[0].shifted(-math.dist(poses[0][:2], poses[-1][:2]) / 2, 0.0)
    return [start, *poses, start]


def _is_clear(corners: Array, width_m: float) -> bool:
    """Whether every corner is far enough from the sides that do not end in it."""
    sides = np.roll(corners, -1) - corners
    offsets = (corners[:, None] - corners) / sides
    gaps_m = np.abs(offsets - offsets.real.clip(0, 1)) * np.abs(sides)
    own = np.arange(len(corners))
    gaps_m[own, own] = gaps_m[own, own - 1] = math.inf
    return bool(gaps_m.min() >= _CLEARANCE * width_m)
