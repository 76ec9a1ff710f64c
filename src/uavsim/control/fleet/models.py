"""A fleet as one rigid body: its layout, its state, and what its motion means for each member."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.geometry.number_checks import require_finite
from uavsim.geometry.planar import Point2D, Pose2D, Twist2D


class VehicleLayout(NamedTuple):
    """One member's place in the fleet's frame."""

    vehicle_id: str
    pose_in_fleet: Pose2D


@dataclass(frozen=True, init=False)
class FleetLayout:
    """The places of all members of a fleet, which moves as one rigid body."""

    members: tuple[VehicleLayout, ...]

    def __init__(self, members: Iterable[VehicleLayout]) -> None:
        object.__setattr__(self, "members", tuple(members))
        if not self.members:
            raise InputError("layout: needs at least one member", "layout")
        seen: set[str] = set()
        for vehicle_id, pose_in_fleet in self.members:
            if not vehicle_id.strip():
                raise InputError(f"layout: member {len(seen) + 1} has no vehicle id", "layout")
            if vehicle_id in seen:
                raise InputError(f"layout: {quoted(vehicle_id)} is listed twice", "layout")
            require_finite(f"layout: the pose of {quoted(vehicle_id)}", *pose_in_fleet)
            seen.add(vehicle_id)


class FleetMotionCommand(NamedTuple):
    """The velocity of the reference point. The default is a stop."""

    reference_point_in_fleet: Point2D = Point2D(0.0, 0.0)
    twist_in_fleet: Twist2D = Twist2D()


class FleetMemberCommand(NamedTuple):
    """One member's share of the fleet's motion."""

    vehicle_id: str
    twist_in_body: Twist2D


@dataclass(frozen=True, slots=True)
class FleetState:
    """The virtual centre, on the coordinator's clock. Without a valid velocity, that is zero."""

    sample_time_s: float
    fleet_pose_in_world: Pose2D
    twist_at_fleet_origin_in_world: Twist2D
    has_valid_velocity: bool

    def __post_init__(self) -> None:
        if not self.has_valid_velocity:
            object.__setattr__(self, "twist_at_fleet_origin_in_world", Twist2D())
        require_finite("sample_time_s", self.sample_time_s)
        require_finite("fleet_pose_in_world", *self.fleet_pose_in_world)
        require_finite("twist_at_fleet_origin_in_world", *self.twist_at_fleet_origin_in_world)

    @property
    def twist_at_fleet_origin_in_fleet(self) -> Twist2D:
        return self.twist_at_fleet_origin_in_world.rotated(-self.fleet_pose_in_world.yaw_rad)


class FleetKinematics:
    """Divides the motion of a rigid fleet among its members."""

    @staticmethod
    def decompose(
        layout: FleetLayout, command: FleetMotionCommand
    ) -> tuple[FleetMemberCommand, ...]:
        """v_i = v_ref + ω × (r_i - r_ref), in each member's own body frame."""
        reference, twist = command
        require_finite("fleet motion command", *reference, *twist)
        return tuple(
            FleetMemberCommand(
                vehicle_id, twist.at(x_m - reference.x_m, y_m - reference.y_m).rotated(-yaw_rad)
            )
            for vehicle_id, (x_m, y_m, yaw_rad) in layout.members
        )
