"""The space that each of a garage's fleets has reserved, so that they neither meet nor deadlock.

A fleet reserves a whole trip before it sets off. Trips may overlap, and then the earlier one goes
first: the later fleet stops short of whatever the earlier has yet to pass. No trip is planned
through the place where another ends, so the earliest can always finish, and then so can the next.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from uavsim.geometry.boxes import NO_BOXES, Floats, least_gaps_m

SEPARATION_M = 0.3

_TURN_ARM_M = 2.0  # weighs a heading against a position


@dataclass
class Reservation:
    """All its boxes are in the world frame."""

    footprint: Floats = field(default_factory=NO_BOXES.copy)  # the fleet's outline now, if known
    ahead: Floats = field(default_factory=NO_BOXES.copy)  # along what is left of its trip
    order: float = math.inf
    is_moving: bool = False
    is_driven: bool = False  # it moves, or its steering or arms do
    wanted: Floats = field(default_factory=NO_BOXES.copy)  # a route that standing fleets bar

    @property
    def resting_place(self) -> Floats:
        return self.ahead[-1:] if len(self.ahead) else self.footprint


def overlap(boxes: Floats, others: Floats) -> bool:
    """Whether any two come nearer than the separation."""
    return bool((least_gaps_m(boxes, others, SEPARATION_M) < SEPARATION_M).any())


class Reservations:
    """Fleets go by name.

    Attributes:
        changes: It counts the trips that began or ended, after which a barred route may be open.
        moved_s: When any fleet last moved.
    """

    def __init__(self, names: list[str]) -> None:
        self.of = {name: Reservation() for name in names}
        self.changes, self.moved_s = 0, -math.inf

    def others(self, name: str) -> dict[str, Reservation]:
        return {other: one for other, one in self.of.items() if other != name}

    def follow(self, name: str, footprint: Floats, now_s: float) -> None:
        """Note where a fleet is, and free what it has passed."""
        own = self.of[name]
        own.footprint = footprint
        self.moved_s = now_s if own.is_moving else self.moved_s
        while len(own.ahead) > 2:
            # One box stays behind the fleet, so that it is never outside its reservation.
            offsets = own.ahead[1:3, :3] - footprint[0, :3]
            offsets[:, 2] = _TURN_ARM_M * np.sin(offsets[:, 2])
            nearer_m, farther_m = np.square(offsets).sum(1).tolist()
            if farther_m > nearer_m:
                return
            own.ahead = own.ahead[1:]

    def reserve(self, name: str, boxes: Floats) -> None:
        """It comes last, but before any fleet in whose way it already stands."""
        own, others = self.of[name], self.others(name).values()
        orders = [one.order for one in others if len(one.ahead)]
        barred = [one.order for one in others if overlap(own.footprint, one.ahead)]
        if barred:
            before = max(
                (order for order in orders if order < min(barred)), default=min(barred) - 2
            )
            own.order = (before + min(barred)) / 2
        else:
            own.order = max(orders, default=0.0) + 1
        own.ahead, own.wanted = boxes, NO_BOXES
        self.changes += 1

    def release(self, name: str) -> None:
        own = self.of[name]
        self.changes += bool(len(own.ahead))
        own.ahead, own.wanted, own.order = NO_BOXES, NO_BOXES, math.inf

    def first_conflict(self, name: str, boxes: Floats) -> tuple[int, str, bool] | None:
        """The first of `boxes` that it may not enter yet, for whom, and whether they stand."""
        conflicts = []
        for other, theirs in self.others(name).items():
            gaps_m = least_gaps_m(boxes, theirs.footprint, SEPARATION_M)
            # It may leave a fleet that it already stands too near to.
            conflicts += [(n, other, True) for n in np.flatnonzero(gaps_m < gaps_m[0] - 1e-3)[:1]]
            if theirs.order < self.of[name].order:
                gaps_m = least_gaps_m(boxes, theirs.ahead, SEPARATION_M)
                conflicts += [(n, other, False) for n in np.flatnonzero(gaps_m < SEPARATION_M)[:1]]
        index, other, is_there = min(conflicts, default=(0, "", False))
        return (int(index), other, is_there and not self.of[other].is_moving) if other else None

    def in_the_way(self, name: str) -> Floats:
        """The routes of others that this fleet bars by standing where it does."""
        own = self.of[name]
        wanted = (one.wanted for one in self.others(name).values())
        return np.vstack([NO_BOXES, *(one for one in wanted if overlap(own.footprint, one))])
