"""Lays a review's ground, path and mistakes out on a drawing, with north up."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from uavsim.geometry import boxes
from uavsim.geometry.boxes import Floats
from uavsim.twin.messages import Mistake
from uavsim.twin_service.report.review import Review

WIDTH, HEIGHT = 720, 470
_MARGIN, _LEAST_SPAN_M = 30, 30.0
_BADGE_APART, _LEADER = 19, 22

Point = tuple[float, float]


class Badge(NamedTuple):
    number: int
    at: Point  # where it happened
    shown: Point


class PathMap:
    def __init__(self, review: Review) -> None:
        self._review = review
        points_m = np.array([point for stretch in review.path for point in stretch.points_m])
        low_m, high_m = points_m.min(0), points_m.max(0)
        self._middle_m = (low_m + high_m) / 2
        spans_m = np.maximum(high_m - low_m + 8, _LEAST_SPAN_M)
        self.per_m = float(((np.array([WIDTH, HEIGHT]) - 2 * _MARGIN) / spans_m).min())
        self._view = boxes.as_boxes([*self._middle_m, 0, WIDTH / 2, HEIGHT / 2])
        self._view[:, boxes.HALF_LENGTH :] /= self.per_m

    def place(self, east_m: float, north_m: float) -> Point:
        x = WIDTH / 2 + (east_m - self._middle_m[0]) * self.per_m
        return round(float(x), 1), round(
            float(HEIGHT / 2 - (north_m - self._middle_m[1]) * self.per_m), 1
        )

    def _text(self, points_m: Iterable[Sequence[float]]) -> str:
        places: list[Point] = []
        for place in (self.place(*point) for point in points_m):
            if len(places) > 1 and math.dist(places[-2], place) < 1:
                places.pop()
            places.append(place)
        return "M" + " ".join(f"{x},{y}" for x, y in places)

    def outlines(self, solids: Floats) -> str:
        """An SVG path of the boxes that are in view."""
        solids = boxes.near(solids, self._view, 0.0)
        corners_m = (
            [boxes.placed((a * box[3], b * box[4], 0, 0, 0), box[:3])[0, :2] for a, b in _CORNERS]
            for box in solids
        )
        places = ((self.place(*corner) for corner in box) for box in corners_m)
        return "".join("M" + " ".join(f"{x},{y}" for x, y in box) + "Z" for box in places)

    def path(self, is_reverse: bool) -> str:
        stretches = (one for one in self._review.path if one.is_reverse == is_reverse)
        return "".join(self._text(one.points_m) for one in stretches if len(one.points_m) > 1)

    @property
    def start(self) -> Point:
        return self.place(*self._review.path[0].points_m[0])

    def line_names(self) -> list[tuple[str, Point]]:
        """Each id, at the middle of its easternmost piece."""
        ground, names = self._review.ground, []
        for name in filter(None, dict.fromkeys(ground.line_ids)):
            own = ground.lines[[one == name for one in ground.line_ids]]
            names.append((name, self.place(*own[own[:, boxes.X].argmax(), : boxes.YAW])))
        return names

    def badges(self, mistakes: Sequence[Mistake]) -> list[Badge]:
        """Each stands beside its place, where it covers no other."""
        made: list[Badge] = []
        for number, mistake in enumerate(mistakes, 1):
            x, y = at = self.place(mistake.x, mistake.z)
            spots = (
                (
                    round(x - ring * _LEADER * math.cos(turn), 1),
                    round(y - ring * _LEADER * math.sin(turn), 1),
                )
                for ring in range(1, len(mistakes) + 1)
                for turn in np.arange(0, math.tau, 0.9 / ring).tolist()
            )
            free = (
                spot for spot in spots
                if all(math.dist(spot, other.shown) >= _BADGE_APART for other in made)
            )  # fmt: skip
            made.append(Badge(number, at, next(free, at)))
        return made

    @property
    def scale_bar_m(self) -> float:
        """A round length of about a sixth of the width."""
        wanted_m = WIDTH / 6 / self.per_m
        power = 10.0 ** math.floor(math.log10(wanted_m))
        return max(step * power for step in (1, 2, 5) if step * power <= wanted_m)


_CORNERS = ((1, 1), (-1, 1), (-1, -1), (1, -1))
