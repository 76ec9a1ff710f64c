"""A garage's bays, and the books of which of them hold a car."""

import math
from collections.abc import Iterable

import numpy as np

from uavsim.control.fleet.legs import ValetError
from uavsim.control.fleet.params import ValetParams
from uavsim.control.planning.garage import Bay
from uavsim.control.planning.router import PARKING_ERROR_M
from uavsim.errors import InputError, quoted
from uavsim.geometry.boxes import Floats, as_boxes, box_gaps_m
from uavsim.geometry.planar import Pose2D
from uavsim.params import did_you_mean

_IN_BAY_M = (1.5, 1.0)  # along and aside: a car this near to a bay's middle is in it


def is_in_bay(bay: Bay, pose: Pose2D) -> bool:
    ahead_m, left_m, _ = bay.pose_in_world.relative(pose)
    return abs(ahead_m) <= _IN_BAY_M[0] and abs(left_m) <= _IN_BAY_M[1]


def facing(pose: Pose2D, yaw_rad: float) -> Pose2D:
    """`pose` or its opposite, whichever is nearer to that heading."""
    return pose if math.cos(pose.yaw_rad - yaw_rad) >= 0 else pose.compose(Pose2D(yaw_rad=math.pi))


class BayBook:
    """Ids are found in any letter case. A clamp or a release in a bay keeps `occupied` true."""

    unsaved = ("bays", "_by_id", "_half_size_m")

    def __init__(self, bays: Iterable[Bay], params: ValetParams) -> None:
        self.bays = tuple(bays)
        self._by_id = {bay.id.casefold(): bay for bay in self.bays}
        sizes_m = (params.car_length_m, params.car_width_m)
        self._half_size_m = tuple(size_m / 2 + PARKING_ERROR_M for size_m in sizes_m)
        self.occupied, self.changes = {bay.id for bay in self.bays if bay.occupied}, 0

    def find(self, bay_id: str) -> Bay:
        if bay := self._by_id.get(bay_id.strip().casefold()):
            return bay
        hint = did_you_mean(bay_id, [one.id for one in self.bays])
        hint = hint if self.bays else " The world has no `bays`."
        raise InputError(f"there is no bay {quoted(bay_id)}.{hint}".removesuffix("."))

    def at(self, pose: Pose2D) -> Bay | None:
        """The bay that a car at this pose stands in."""
        inside = (bay for bay in self.bays if is_in_bay(bay, pose))
        return min(inside, key=lambda bay: pose.distance_m(bay.pose_in_world), default=None)

    def book(self, pose: Pose2D, is_occupied: bool) -> None:
        """A car was put down or picked up there."""
        if bay := self.at(pose):
            self.correct(bay.id, is_occupied)

    def correct(self, bay_id: str, is_occupied: bool) -> Bay:
        """Book a bay by its id, and return it."""
        bay, self.changes = self.find(bay_id), self.changes + 1
        (self.occupied.add if is_occupied else self.occupied.discard)(bay.id)
        return bay._replace(occupied=is_occupied)

    def require_free(self, bay: Bay, occupied: set[str]) -> None:
        """Refuse a bay that is among those, or that overlaps one of them."""
        if bay.id in occupied:
            raise ValetError(f"bay {bay.id} is occupied")
        taken = [one for one in self.bays if one.id in occupied]
        gaps_m = box_gaps_m(self.box_at(bay.pose_in_world), self.boxes(occupied))[0]
        for index in np.flatnonzero(gaps_m < -2 * PARKING_ERROR_M):
            raise ValetError(f"bay {bay.id} overlaps bay {taken[index].id}, which is occupied")

    def box_at(self, pose: Pose2D) -> Floats:
        """The space that a car there may take."""
        return as_boxes((*pose, *self._half_size_m))

    def boxes(self, ids: Iterable[str] | None = None) -> Floats:
        """The space that cars in these bays may take. By default, of every bay."""
        wanted = None if ids is None else set(ids)
        bays = (bay for bay in self.bays if wanted is None or bay.id in wanted)
        return as_boxes([(*bay.pose_in_world, *self._half_size_m) for bay in bays])

    def booked(self) -> tuple[Bay, ...]:
        """The bays, with whether each is occupied now."""
        return tuple(bay._replace(occupied=bay.id in self.occupied) for bay in self.bays)
