"""A fleet as one body: where its members are just now, and its outline with and without a car."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from uavsim.control.fleet.models import FleetLayout, VehicleLayout
from uavsim.control.fleet.params import ValetParams
from uavsim.control.messages import MemberState, RobotShape
from uavsim.control.planning.lattice import Outline
from uavsim.geometry.boxes import NO_BOXES, Floats, as_boxes, bounds_m, placed
from uavsim.geometry.planar import Pose2D

WHEELBASES_M = (1.9, 3.6)  # of anything that is taken for a car

_AXLE_HALF_LENGTH_M = 0.42  # holds a tyre, and the arms before and behind it
_ON_AXLE_M = 0.02
_MEASURED_M = 0.05  # by which a measured wheelbase may pass the limit
_ARMS_ERROR = 0.05  # of their travel


class FleetBody:
    """A fleet can carry a car if its members face along it and stand on two axles.

    Attributes:
        layout: It follows each car's wheelbase. While a car is gripped, the fleet's frame is
            moved so that the car stands exactly at `car_in_fleet`.
        gripped: Meanwhile, the members' own frame in the fleet's.
        is_spacing: The members are moving apart or together, so `layout` does not hold.
    """

    unsaved = ("shapes", "params", "_nominal", "_ends", "car_in_fleet", "can_carry")

    def __init__(
        self, layout: FleetLayout, shapes: Sequence[RobotShape], params: ValetParams
    ) -> None:
        self.layout = self._nominal = layout
        self.shapes, self.params = shapes, params
        xs_m, ys_m, yaws_rad = zip(*(one.pose_in_fleet for one in layout.members), strict=True)
        self.wheelbase_m = max(xs_m) - min(xs_m)
        self.car_in_fleet = Pose2D(min(xs_m) + self.wheelbase_m / 2, (min(ys_m) + max(ys_m)) / 2)
        self._ends = [math.copysign(1.0, x_m - self.car_in_fleet.x_m) for x_m in xs_m]
        self.can_carry = (
            WHEELBASES_M[0] <= self.wheelbase_m <= WHEELBASES_M[1]
            and all(min(max(xs_m) - x_m, x_m - min(xs_m)) <= _ON_AXLE_M for x_m in xs_m)
            and all(abs(math.sin(yaw_rad)) < 1e-3 for yaw_rad in yaws_rad)
        )
        self.is_spacing = self.is_loaded = self.is_closed = False
        self.gripped: Pose2D | None = None

    @property
    def names(self) -> list[str]:
        return [member.vehicle_id for member in self.layout.members]

    @property
    def places(self) -> list[Pose2D]:
        return [member.pose_in_fleet for member in self.layout.members]

    def sense(self, members: Sequence[MemberState]) -> None:
        """Unless all its arms are open, a fleet is taken to hold a car, whoever closed them."""
        if arms := [member.chassis.clamp_position for member in members]:
            self.is_loaded = len(arms) > 1 and max(arms) > _ARMS_ERROR
            self.is_closed = min(arms) >= 1 - _ARMS_ERROR

    def axles_m(self, wheelbase_m: float) -> list[float]:
        """How far each member stands ahead of the middle of such a car."""
        return [end * wheelbase_m / 2 for end in self._ends]

    def wheelbase_between(self, poses_in_fleet: Sequence[Pose2D]) -> float:
        """The distance between the axles of members that stand so."""
        pairs = list(zip(poses_in_fleet, self._ends, strict=True))
        front_m, rear_m = (fmean(at.x_m for at, end in pairs if end == side) for side in (1, -1))
        return front_m - rear_m

    def space(self, wheelbase_m: float, gripped: Pose2D | None = None) -> None:
        """Give the members their places for this wheelbase."""
        self.wheelbase_m, self.is_spacing, self.gripped = wheelbase_m, False, gripped
        members = []
        for (name, pose), axle_m in zip(
            self._nominal.members, self.axles_m(wheelbase_m), strict=True
        ):
            place = pose._replace(x_m=self.car_in_fleet.x_m + axle_m)
            members.append(VehicleLayout(name, (gripped or Pose2D()).compose(place)))
        self.layout = FleetLayout(members)

    def robot_boxes(self, poses: Sequence[Pose2D]) -> Floats:
        """The members' own outlines, if they stand at these poses."""
        pairs = zip(poses, self.shapes, strict=True)
        return as_boxes([(*pose, shape.length_m / 2, shape.width_m / 2) for pose, shape in pairs])

    def car_box(self) -> Floats:
        """The largest car, in the fleet's frame."""
        size_m = (self.params.car_length_m / 2, self.params.car_width_m / 2)
        return as_boxes((*self.car_in_fleet, *size_m))

    def axle_boxes(self) -> Floats:
        """Where the tyres of its load may be, in the fleet's frame."""
        if not (self.is_loaded and self.gripped):
            return self.car_box() if self.is_loaded else NO_BOXES
        axle = (0.0, 0.0, 0.0, _AXLE_HALF_LENGTH_M, self.params.car_width_m / 2)
        ends = (Pose2D(end * self.wheelbase_m / 2) for end in (1, -1))
        return placed(axle, [self.car_in_fleet.compose(end) for end in ends])

    def outline_box(
        self,
        is_loaded: bool | None = None,
        *,
        is_longest: bool = False,
        places: Sequence[Pose2D] = (),
    ) -> Floats:
        """One box round the members and any load, in the fleet's frame."""
        is_longest |= self.is_spacing and not places
        places = places or self.places
        if self.can_carry and is_longest:
            axles_m = self.axles_m(max(self.params.max_wheelbase_m + _MEASURED_M, self.wheelbase_m))
            pairs = zip(self._nominal.members, axles_m, strict=True)
            places = [at._replace(x_m=self.car_in_fleet.x_m + x_m) for (_, at), x_m in pairs]
        boxes = self.robot_boxes(places).tolist()
        if self.is_loaded if is_loaded is None else is_loaded:
            boxes += self.car_box().tolist()
        low_m, high_m = bounds_m(as_boxes(boxes))
        return np.array([*(low_m + high_m) / 2, 0.0, *(high_m - low_m) / 2])

    def routing_outline(self, is_loaded: bool) -> Outline:
        """It holds the fleet either way round, at any wheelbase."""
        x_m, y_m, _, length_m, width_m = self.outline_box(is_loaded, is_longest=True).tolist()
        return Outline(round(abs(x_m) + length_m, 3), round(abs(y_m) + width_m, 3))
