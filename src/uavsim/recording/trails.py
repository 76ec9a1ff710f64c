"""Where every vehicle of a scene with behavior services went, and where it hit something."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uavsim.behavior.exchange import BehaviorInput, Sighting
from uavsim.sim.records import TICKS_PER_S, Array

MOST_POINTS = 2_000_000
_STRIDE_TICKS = TICKS_PER_S // 4


class Trail(NamedTuple):
    first: Sighting
    numbers: "array[float]"
    hits: list[int]  # the rows at which it collided
    ways: list[tuple[int, int, int]]  # the row from which it had each junction and lane, or -1

    @property
    def rows(self) -> Array:
        """Time in s, then east and north in m."""
        return np.array(self.numbers).reshape(-1, 3)

    def on_lanes(self, junction: int) -> Iterator[tuple[int, "Trail"]]:
        """Each part of it on one of that junction's lanes, after the lane's number."""
        ends = [*(row for row, _, _ in self.ways[1:]), len(self.numbers) // 3]
        for (first, own, lane), end in zip(self.ways, ends, strict=True):
            if own == junction and lane >= 0:
                hits = [row - first for row in self.hits if first <= row < end]
                yield lane, Trail(self.first, self.numbers[3 * first : 3 * end], hits, [])


class Trails:
    """A watcher of the behavior participant. It stops looking after `MOST_POINTS`."""

    def __init__(self, bodies: Array) -> None:
        self.by_track: dict[int, Trail] = {}
        self.until_s = 0.0
        self._bodies, self._collisions = bodies, bodies["collisions"].copy()
        self._points = 0

    def watch(self, question: BehaviorInput) -> None:
        if self._points >= MOST_POINTS:
            return
        self.until_s = question.tick / TICKS_PER_S
        struck = self._bodies[self._bodies["collisions"] > self._collisions]
        self._collisions = self._bodies["collisions"].copy()
        struck_m = set(zip(struck["x_m"].tolist(), struck["y_m"].tolist(), strict=True))
        for seen in question.sightings:
            is_hit = (seen.x_m, seen.y_m) in struck_m
            if question.tick % _STRIDE_TICKS and not is_hit:
                continue
            if seen.track not in self.by_track:
                self.by_track[seen.track] = Trail(seen, array("d"), [], [])
            trail = self.by_track[seen.track]
            if not trail.ways or trail.ways[-1][1:] != (seen.junction, seen.lane):
                trail.ways.append((len(trail.numbers) // 3, seen.junction, seen.lane))
            if is_hit:
                trail.hits.append(len(trail.numbers) // 3)
            trail.numbers.extend((self.until_s, seen.x_m, seen.y_m))
            self._points += 1
