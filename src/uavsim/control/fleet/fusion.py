"""One state for a fleet whose members each keep their own clock."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from uavsim.control.fleet.formation import MEMBER_REACH_M, fit_fleet_pose, formation_errors
from uavsim.control.fleet.models import FleetLayout, FleetState
from uavsim.control.messages import ROUNDING_S, MemberState
from uavsim.geometry.planar import Pose2D, Twist2D

_CLOCK_DRIFT = 1e-3  # twenty times that of a poor crystal


@dataclass
class _Heard:
    """A member's newest state, and what to add to its clock to get the coordinator's."""

    member: MemberState
    heard_at_s: float
    offset_s: float

    def take(self, member: MemberState, now_s: float) -> None:
        sample_s = member.chassis.time_s
        if sample_s == self.member.chassis.time_s:
            return  # a repeat says nothing new, so it keeps ageing
        # The quickest message so far bounds the offset; a slower one is then known to be old.
        known_s = self.offset_s + _CLOCK_DRIFT * (now_s - self.heard_at_s)
        restarted = sample_s < self.member.chassis.time_s
        self.offset_s = now_s - sample_s if restarted else min(known_s, now_s - sample_s)
        self.member, self.heard_at_s = member, now_s

    def age_s(self, now_s: float) -> float:
        return now_s - self.member.chassis.time_s - self.offset_s


class FleetView(NamedTuple):
    """The fleet at one instant of the coordinator's clock. `problem` is why `state` is None."""

    members: tuple[MemberState, ...]  # in the layout's order; empty while any is lost
    problem: str = ""
    state: FleetState | None = None
    places_in_body: tuple[Pose2D, ...] = ()  # where each member belongs, seen from itself
    poses_in_fleet: tuple[Pose2D, ...] = ()  # where each is
    ages_s: tuple[float, ...] = ()  # of each member's state

    @property
    def pose_in_world(self) -> Pose2D | None:
        return self.state.fleet_pose_in_world if self.state else None

    @property
    def formation_error_m(self) -> float:
        return max((math.hypot(x_m, y_m) for x_m, y_m, _ in self.places_in_body), default=0.0)


class FleetFusion:
    def __init__(self, layout: FleetLayout, timeout_s: float) -> None:
        self._ids = [member.vehicle_id for member in layout.members]
        self._timeout_s = timeout_s
        self._heard: dict[str, _Heard] = {}
        self.place(layout)

    def place(self, layout: FleetLayout) -> None:
        """The same members belong elsewhere from now on."""
        self._poses_in_fleet = [member.pose_in_fleet for member in layout.members]

    def update(self, now_s: float, arrived: Mapping[str, MemberState]) -> FleetView:
        for name, member in arrived.items():
            if not _is_finite(member):
                continue
            if name in self._heard:
                self._heard[name].take(member, now_s)
            else:
                self._heard[name] = _Heard(member, now_s, now_s - member.chassis.time_s)
        for name in self._ids:
            heard = self._heard.get(name)
            if heard is None or heard.age_s(now_s) >= self._timeout_s - ROUNDING_S:
                return FleetView((), f"{name} is not heard from")
        members = tuple(self._heard[name].member for name in self._ids)
        ages_s = tuple(self._heard[name].age_s(now_s) for name in self._ids)
        for name, member in zip(self._ids, members, strict=True):
            if not member.pose_valid:
                reason = member.diagnostics.unavailable_reason or member.diagnostics.status
                return FleetView(
                    members, f"{name} does not know where it is: {reason}", ages_s=ages_s
                )
        poses_in_world = [
            member.state.pose_in_world.advanced(member.state.twist_in_body, age_s)
            for member, age_s in zip(members, ages_s, strict=True)
        ]
        pose = fit_fleet_pose(self._poses_in_fleet, poses_in_world, MEMBER_REACH_M)
        moving = all(member.state.has_valid_velocity for member in members)
        twist = self._twist_in_fleet(members).rotated(pose.yaw_rad) if moving else Twist2D()
        places = formation_errors(pose, self._poses_in_fleet, poses_in_world)
        state, poses = FleetState(now_s, pose, twist, moving), map(pose.relative, poses_in_world)
        return FleetView(members, "", state, tuple(places), tuple(poses), ages_s)

    def _twist_in_fleet(self, members: tuple[MemberState, ...]) -> Twist2D:
        at_origin = (
            member.state.twist_in_body.rotated(own.yaw_rad).at(-own.x_m, -own.y_m)
            for member, own in zip(members, self._poses_in_fleet, strict=True)
        )
        return Twist2D(*(sum(column) / len(members) for column in zip(*at_origin, strict=True)))


def _is_finite(member: MemberState) -> bool:
    return math.isfinite(
        member.chassis.time_s + sum(member.state.pose_in_world) + sum(member.state.twist_in_body)
    )
