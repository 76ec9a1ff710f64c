"""Holding a motion against what the sensors say: a fleet that is blocked, or is not at its goal."""

import math
from collections.abc import Sequence

from uavsim.control.fleet.formation import MEMBER_REACH_M, fit_fleet_pose, formation_errors
from uavsim.control.fleet.models import FleetLayout
from uavsim.control.fleet.motions import Goal
from uavsim.control.messages import MOVE, ChassisCommand, MemberState
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D

_STALL_S = 1.0  # far longer than a drive takes to set off
_STALL_SHARE = 0.05  # of the commanded speed
_STILL_MPS = 0.003
_UNSEEN_TYRE_S = 0.5


def refusal_of(names: Sequence[str], members: Sequence[MemberState]) -> str:
    """Why a member's chassis will not move, if so."""
    refusals = ((name, one.chassis.refusal) for name, one in zip(names, members, strict=False))
    return next((f"{name} cannot move: {refusal}" for name, refusal in refusals if refusal), "")


def unrest_of(members: Sequence[MemberState]) -> str:
    speeds_mps = (abs(speed) for member in members for speed in member.chassis.wheel_speeds_mps)
    return "coming to rest" * (max(speeds_mps, default=0.0) > _STILL_MPS)


def require_one_map(members: Sequence[MemberState], limit_m: float) -> None:
    """A route is planned in Detour's map, so it cannot be driven once a jump was absorbed."""
    for found in (member.diagnostics for member in members):
        seen = found.pose_in_detour
        if (off_m := found.control_from_detour.compose(seen).distance_m(seen)) > limit_m:
            raise InputError(f"Detour has jumped by {off_m:.2f} m, so reinitialise the estimators")


class GripWatch:
    """Finds a car that has slipped from the arms."""

    def __init__(self) -> None:
        self._unseen_s = 0.0

    def update(self, empty_handed: str, dt_s: float) -> str:
        """Takes the name of a member that sees no tyre in its arms. Returns the failure, if any."""
        self._unseen_s = self._unseen_s + dt_s if empty_handed else 0.0
        return f"{empty_handed} has lost its grip on the car" * (self._unseen_s > _UNSEEN_TYRE_S)


class StallWatch:
    """Finds the wheels that cannot turn, as on a drive that is at its torque limit."""

    def __init__(self, layout: FleetLayout) -> None:
        self._names = [member.vehicle_id for member in layout.members]
        self._stalled_s = [0.0] * len(self._names)

    def update(
        self, commands: Sequence[ChassisCommand], members: Sequence[MemberState], dt_s: float
    ) -> None:
        for index, command in enumerate(commands):
            twist = command.twist_in_body
            wanted_mps = twist.speed_mps + abs(twist.omega_radps) * MEMBER_REACH_M
            is_stalled = command.mode == MOVE and all(
                abs(speed_mps) < _STALL_SHARE * wanted_mps
                for speed_mps in members[index].chassis.wheel_speeds_mps or (math.inf,)
            )
            self._stalled_s[index] = self._stalled_s[index] + dt_s if is_stalled else 0.0

    def blockage(self, members: Sequence[MemberState]) -> str:
        """Why the fleet is blocked, if any member's wheels slip or stall."""
        for name, member, stalled_s in zip(self._names, members, self._stalled_s, strict=False):
            if member.diagnostics.slip_m:
                return f"blocked: {name}'s wheels turn, but Detour shows that it does not follow"
            if stalled_s > _STALL_S:
                return f"blocked: {name}'s wheels do not turn"
        return ""


def missed_goal(
    goal: Goal,
    layout: FleetLayout,
    members: Sequence[MemberState],
    plan_from_detour: Sequence[Pose2D],
    formation_limit_m: float,
) -> str:
    """Why Detour does not put the fleet at `goal`, if so. Each member's Detour has its own map."""
    seen = [
        frame.compose(member.diagnostics.pose_in_detour)
        for frame, member in zip(plan_from_detour, members, strict=True)
    ]
    places = [member.pose_in_fleet for member in layout.members]
    pose = fit_fleet_pose(places, seen, MEMBER_REACH_M)
    for (name, _), place in zip(layout.members, formation_errors(pose, places, seen), strict=True):
        if (off_m := math.hypot(place.x_m, place.y_m)) > formation_limit_m:
            return f"missed the goal: Detour puts {name} {off_m:.3f} m from its place"
    error = goal.pose_in_world.relative(pose)
    error_m, error_deg = math.hypot(error.x_m, error.y_m), abs(math.degrees(error.yaw_rad))
    if error_m <= goal.distance_m and error_deg <= goal.heading_deg:
        return ""
    jumped = any(
        member.diagnostics.control_from_detour != frame
        for frame, member in zip(plan_from_detour, members, strict=True)
    )
    return (
        f"missed the goal: {'after a jump, ' if jumped else ''}Detour puts the fleet "
        f"{error_m:.3f} m and {error_deg:.1f}° from it, "
        f"and the limits are {goal.distance_m:g} m and {goal.heading_deg:g}°"
    )
