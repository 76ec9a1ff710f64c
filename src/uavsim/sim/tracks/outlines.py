"""Lines and convex outlines on the ground. Outlines run anticlockwise."""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from uavsim.geometry.pose import Pose
from uavsim.sim.records import Array
from uavsim.sim.world.layout import Point


def arc(centre: Point, radius_m: float, from_rad: float, to_rad: float, steps: int) -> list[Point]:
    """`steps` + 1 points, both ends included."""
    angles = (from_rad + (to_rad - from_rad) * step / steps for step in range(steps + 1))
    return [
        (centre[0] + radius_m * math.cos(a), centre[1] + radius_m * math.sin(a)) for a in angles
    ]


def disc(centre: Point, radius_m: float, sides: int = 12) -> list[Point]:
    return arc(centre, radius_m, 0.0, math.tau, sides)[:-1]


def rectangle(middle: Pose, length_m: float, width_m: float) -> list[Point]:
    signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    return [middle.shifted(ahead * length_m / 2, left * width_m / 2)[:2] for ahead, left in signs]


def rounded_square(centre: Point, half_side_m: float, radius_m: float) -> list[Point]:
    inner = rectangle(Pose(*centre), *[2 * (half_side_m - radius_m)] * 2)
    return [
        point
        for quarter, corner in enumerate(inner, 2)
        for point in arc(corner, radius_m, quarter * math.pi / 2, (quarter + 1) * math.pi / 2, 5)
    ]


def heading(start: Point, end: Point) -> Pose:
    return Pose(*start, 0.0, math.atan2(end[1] - start[1], end[0] - start[0]))


def _leftness(start: Point, end: Point, point: Point) -> float:
    """Positive where `point` is to the left of the line."""
    east_m, north_m = end[0] - start[0], end[1] - start[1]
    return east_m * (point[1] - start[1]) - north_m * (point[0] - start[0])


def hull(points: Iterable[Point]) -> list[Point]:
    ordered, outline = sorted(points), []
    for half in (ordered, ordered[::-1]):
        chain: list[Point] = []
        for point in half:
            while len(chain) > 1 and _leftness(chain[-2], chain[-1], point) <= 1e-9:
                chain.pop()
            chain.append(point)
        outline += chain[:-1]
    return outline


def clipped(outline: Sequence[Point], window: Sequence[Point]) -> list[Point]:
    """The part of one outline that lies inside another."""
    inside = list(outline)
    for start, end in itertools.pairwise((*window, window[0])):
        sides = [_leftness(start, end, point) for point in inside]
        if max(sides) <= 0:
            return []
        if min(sides) < 0:
            corners, inside = list(zip(inside, sides, strict=True)), []
            for ((x0, y0), before), ((x1, y1), after) in itertools.pairwise(
                [corners[-1], *corners]
            ):
                if before * after < 0:
                    share = before / (before - after)
                    inside.append((x0 + share * (x1 - x0), y0 + share * (y1 - y0)))
                if after >= 0:
                    inside.append((x1, y1))
    return inside


def spline(knots: Sequence[Point], steps: int = 10) -> list[Point]:
    """A smooth line through `knots`, in `steps` pieces a span. It closes if they do."""
    points = np.array(knots)
    chords = np.diff(points, axis=0)
    lengths_m = np.linalg.norm(chords, axis=1, keepdims=True)
    ways = chords / lengths_m
    first, last = (ways[-1], ways[0]) if knots[0] == knots[-1] else (ways[0], ways[-1])
    # At a knot the line runs midway between the two chords that meet there.
    tangents = np.vstack([first, ways]) + np.vstack([ways, last])
    tangents /= np.maximum(np.linalg.norm(tangents, axis=1, keepdims=True), 1e-9)
    handles_m = 0.4 * lengths_m
    leaving = points[:-1] + handles_m * tangents[:-1]
    arriving = points[1:] - handles_m * tangents[1:]
    controls = np.stack([points[:-1], leaving, arriving, points[1:]], axis=1)
    t = np.arange(steps) / steps
    weights = np.column_stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    curve = np.einsum("tc,scw->stw", weights, controls).reshape(-1, 2)
    return [*((x, y) for x, y in curve.tolist()), knots[-1]]


def length_m(line: Sequence[Point]) -> float:
    return sum(itertools.starmap(math.dist, itertools.pairwise(line)))


def evenly(line: Sequence[Point], spacing_m: float) -> list[Point]:
    """Points along a line, both ends included, about `spacing_m` apart."""
    points = np.array(line)
    along_m = np.cumsum([0.0, *np.linalg.norm(np.diff(points, axis=0), axis=1)])
    wanted_m = np.linspace(0.0, along_m[-1], max(round(along_m[-1] / spacing_m), 1) + 1)
    east_m, north_m = (np.interp(wanted_m, along_m, values).tolist() for values in points.T)
    return list(zip(east_m, north_m, strict=True))


def distances_m(points: Sequence[Point], line: Sequence[Point]) -> Array:
    """How far each point is from a line."""
    legs = np.diff(line, axis=0)
    offsets = np.array(points)[:, None] - np.array(line[:-1])
    shares = np.clip((offsets * legs).sum(2) / (legs * legs).sum(1), 0.0, 1.0)
    return np.asarray(np.linalg.norm(offsets - shares[..., None] * legs, axis=2).min(1))


def surround(line: Sequence[Point], away_m: float) -> list[Point]:
    """The closed line at `away_m` round an open one, cut short inside its tight bends."""
    there = evenly(line, away_m / 20)
    points: list[Point] = []
    for way in (there, there[::-1]):
        poses = list(itertools.starmap(heading, itertools.pairwise(way)))
        points += [pose.shifted(0.0, -away_m)[:2] for pose in poses]
        yaw_rad = poses[-1].yaw_rad
        points += arc(way[-1], away_m, yaw_rad - math.pi / 2, yaw_rad + math.pi / 2, 12)
    kept = list(itertools.compress(points, distances_m(points, line) > 0.995 * away_m))
    return [*kept, kept[0]]
