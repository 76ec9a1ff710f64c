"""The ways that a fleet moves, behind one interface: along a path, on the spot, and apart."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from uavsim.control.fleet.formation import MEMBER_REACH_M, fit_fleet_pose
from uavsim.control.fleet.fusion import FleetView
from uavsim.control.fleet.models import FleetKinematics, FleetLayout, FleetMotionCommand
from uavsim.control.fleet.planning import PlannedStep
from uavsim.control.fleet.tracking import FleetController
from uavsim.control.params import ControlParams
from uavsim.control.tracking.core import TrackingResult
from uavsim.control.tracking.ramps import braking_speed, ramped
from uavsim.control.tracking.spin import SpinController, WheelTurnCounter
from uavsim.geometry.boxes import Floats, to_parent
from uavsim.geometry.planar import Point2D, Pose2D, Twist2D
from uavsim.geometry.pose import wrap_angle

_ALIGNING_RADPS = _ALIGNING_MPS = 0.05  # only the direction matters
_SETTLING_M = 0.4  # in which the tracker takes up most of an error
_SPACING_MPS = 0.15


class Tracking(NamedTuple):
    """How a trajectory is going, by the estimate. The angles are the control points'."""

    arc_length_m: float = 0.0
    length_m: float = 0.0
    lateral_error_m: float = 0.0
    heading_error_rad: float = 0.0
    reference_speed_mps: float = 0.0
    speed_mps: float = 0.0
    front_angle_rad: float = 0.0
    rear_angle_rad: float = 0.0


class Progress(NamedTuple):
    twists_in_body: Sequence[Twist2D] = ()  # of each member
    done: bool = False
    failure: str = ""
    tracking: Tracking = Tracking()
    amount: float = 0.0  # metres driven or radians turned


class Goal(NamedTuple):
    """Where a motion should end, and how far from there it may."""

    pose_in_world: Pose2D
    distance_m: float
    heading_deg: float


def _shares(layout: FleetLayout, twist_in_fleet: Twist2D) -> list[Twist2D]:
    command = FleetMotionCommand(Point2D(), twist_in_fleet)
    return [share.twist_in_body for share in FleetKinematics.decompose(layout, command)]


class Motion(Protocol):
    """`radius_m` is how far the corners of the fleet's outline are from its origin."""

    wheels_only: bool
    goal: Goal | None  # None if the members do not keep their places

    @property
    def amount(self) -> float:
        """Metres driven or radians turned so far."""

    def skip_to(self, amount: float) -> None:
        """Before it begins: about this much is done already."""

    def problem(self, view: FleetView) -> str:
        """Why it cannot go on now, if so."""

    def ahead(self, view: FleetView, length_m: float, stride_m: float, radius_m: float) -> Floats:
        """The poses to come, in the fleet's frame and from its origin, over so much travel."""

    def top_speed_mps(self, radius_m: float) -> float: ...

    def limit(self, speed_mps: float, radius_m: float) -> None:
        """Keep below this speed from now on."""

    def resume(self, view: FleetView) -> Sequence[Twist2D]:
        """Begin, or go on after a stop. Returns each member's twist to align the wheels to."""

    def beta_rad(self, twist_in_body: Twist2D, yaw_in_fleet_rad: float) -> float:
        """A member's motion frame, given its share of that twist."""

    def advance(self, view: FleetView, dt_s: float) -> Progress: ...

    def hold(self, view: FleetView, dt_s: float) -> None:
        """A cycle in which the fleet is told to stand still."""


class Drive:
    wheels_only = False

    def __init__(self, planned: PlannedStep, params: ControlParams, layout: FleetLayout) -> None:
        assert planned.trajectory is not None
        self._trajectory, self._layout, self._top_mps = (
            planned.trajectory,
            layout,
            params.max_speed_mps,
        )
        self._beta_rad, self._length_m = planned.step.beta_rad, planned.trajectory.length_m
        self._controller = FleetController(params)
        self._controller.start(planned.trajectory, self._beta_rad)
        self.amount = 0.0
        self.goal: Goal | None = Goal(
            planned.end_in_world, params.goal_distance_m, params.goal_heading_deg
        )

    def skip_to(self, amount: float) -> None:
        self.amount = amount
        self._controller.skip_to(amount)

    def problem(self, view: FleetView) -> str:
        return view.problem

    def ahead(self, view: FleetView, length_m: float, stride_m: float, radius_m: float) -> Floats:
        assert view.state is not None
        length_m = min(length_m, self._length_m - self.amount)
        onward_m = np.linspace(0.0, length_m, math.ceil(length_m / stride_m) + 1)
        points = map(self._trajectory.sample_at_arc_length, (self.amount + onward_m).tolist())
        path = np.array([point.pose_in_world for point in points])
        poses = to_parent(view.state.fleet_pose_in_world.inverse(), path)
        poses[:, 2] = np.unwrap(poses[:, 2] - math.tau * round(poses[0, 2] / math.tau))
        return np.asarray(poses - np.exp(-onward_m / _SETTLING_M)[:, None] * poses[0])

    def top_speed_mps(self, radius_m: float) -> float:
        return self._top_mps

    def limit(self, speed_mps: float, radius_m: float) -> None:
        self._controller.limit_speed(speed_mps)

    def resume(self, view: FleetView) -> Sequence[Twist2D]:
        assert view.state is not None
        return _shares(self._layout, self._controller.initial_twist(view.state))

    def beta_rad(self, twist_in_body: Twist2D, yaw_in_fleet_rad: float) -> float:
        return wrap_angle(self._beta_rad - yaw_in_fleet_rad)

    def advance(self, view: FleetView, dt_s: float) -> Progress:
        output, sent, motion = self._controller.compute(view.state, dt_s)
        tracking = Tracking(length_m=self._length_m)
        if at := output.projection:
            errors = (at.lateral_error_m, at.heading_error_rad, at.reference.reference_speed_mps)
            tracking = Tracking(at.arc_length_m, self._length_m, *errors, *(sent or ()))
            self.amount = at.arc_length_m
        failure = output.reason if output.result is TrackingResult.FAILED else ""
        done = output.result is TrackingResult.COMPLETED
        twists = _shares(self._layout, motion.twist_in_fleet)
        return Progress(twists, done, failure, tracking, tracking.arc_length_m)

    def hold(self, view: FleetView, dt_s: float) -> None:
        self._controller.compute(None, dt_s)


class Spin:
    """A lone robot needs only its heading, or with `wheels_only` not even that."""

    def __init__(self, planned: PlannedStep, params: ControlParams, layout: FleetLayout) -> None:
        self.wheels_only = planned.step.wheels_only
        self._goal_rad = planned.step.turn_rad
        self._yaw_rad = planned.start_in_world.yaw_rad
        self._layout, self._first = layout, layout.members[0].pose_in_fleet
        self._top_radps = math.radians(params.spin_max_rate_degps)
        self._is_lone = len(layout.members) == 1
        self._controller = SpinController(params)
        self._counter = WheelTurnCounter()
        self._turned_rad = self._resumed_at_rad = self._omega_radps = 0.0
        most_deg = params.spin_wheels_tolerance_deg if self.wheels_only else params.goal_heading_deg
        most_deg = max(most_deg, params.spin_tolerance_deg)
        self.goal: Goal | None = Goal(planned.end_in_world, params.goal_distance_m, most_deg)
        self._has_begun = False

    @property
    def amount(self) -> float:
        return self._turned_rad

    def skip_to(self, amount: float) -> None:
        self._turned_rad = amount
        self._yaw_rad += amount

    def problem(self, view: FleetView) -> str:
        if not view.members:
            return view.problem
        if any(member.wheel_twist_in_body is None for member in view.members):
            return "the wheels give no speed"
        if self.wheels_only or (self._is_lone and view.members[0].heading_valid):
            return ""
        return view.problem

    def ahead(self, view: FleetView, length_m: float, stride_m: float, radius_m: float) -> Floats:
        left_rad = self._goal_rad - self._turned_rad
        length_m = min(length_m, abs(left_rad) * radius_m)
        poses = np.zeros((math.ceil(length_m / stride_m) + 1, 3))
        poses[:, 2] = np.linspace(0.0, math.copysign(length_m / radius_m, left_rad), len(poses))
        return poses

    def top_speed_mps(self, radius_m: float) -> float:
        return self._top_radps * radius_m

    def limit(self, speed_mps: float, radius_m: float) -> None:
        self._controller.rate_limit_degps = math.degrees(speed_mps / radius_m)

    def resume(self, view: FleetView) -> Sequence[Twist2D]:
        if view.state and self.goal and not self._has_begun:
            # A spin corrects no position, so it should end on the spot where it begins. That is
            # not the view's own pose if a grip has moved the fleet's frame in this very cycle.
            places = [member.pose_in_fleet for member in self._layout.members]
            poses = list(map(view.state.fleet_pose_in_world.compose, view.poses_in_fleet))
            spot = fit_fleet_pose(places, poses, MEMBER_REACH_M)
            spot = spot._replace(yaw_rad=self.goal.pose_in_world.yaw_rad)
            self.goal = self.goal._replace(pose_in_world=spot)
        self._has_begun = True
        self._measure(view)
        self._resumed_at_rad = self._turned_rad
        self._controller.start(left_rad := self._goal_rad - self._turned_rad)
        return _shares(self._layout, Twist2D(omega_radps=math.copysign(_ALIGNING_RADPS, left_rad)))

    def beta_rad(self, twist_in_body: Twist2D, yaw_in_fleet_rad: float) -> float:
        return (
            math.atan2(twist_in_body.vy_mps, twist_in_body.vx_mps)
            if twist_in_body.speed_mps > 1e-9
            else 0.0
        )

    def advance(self, view: FleetView, dt_s: float) -> Progress:
        self._measure(view)
        omega_radps = self._controller.compute(
            self._turned_rad - self._resumed_at_rad, self._omega_radps, dt_s
        )
        if omega_radps is None:
            return Progress(done=True, amount=self._turned_rad)
        return Progress(
            _shares(self._layout, Twist2D(omega_radps=omega_radps)), amount=self._turned_rad
        )

    def hold(self, view: FleetView, dt_s: float) -> None:
        if not self.problem(view):
            self._measure(view)

    def _measure(self, view: FleetView) -> None:
        rates_radps = [
            twist.omega_radps for member in view.members if (twist := member.wheel_twist_in_body)
        ]
        self._omega_radps = sum(rates_radps) / len(rates_radps)
        if self.wheels_only:
            self._counter.add(self._omega_radps, view.members[0].chassis.time_s)
            self._turned_rad = self._counter.turned_rad
            return
        yaw_rad = view.members[0].state.pose_in_world.yaw_rad - self._first.yaw_rad
        yaw_rad = view.state.fleet_pose_in_world.yaw_rad if view.state else yaw_rad
        self._turned_rad += wrap_angle(yaw_rad - self._yaw_rad)
        self._yaw_rad = yaw_rad


class Space:
    """Each member drives straight along the fleet by its own shift, as to the axles of a car."""

    wheels_only = False
    goal: Goal | None = None

    def __init__(
        self, shifts_m: Sequence[float], params: ControlParams, layout: FleetLayout
    ) -> None:
        self._params = params
        self._senses = [math.cos(member.pose_in_fleet.yaw_rad) for member in layout.members]
        self._left_m, self._longest_m = list(shifts_m), max(map(abs, shifts_m))
        self._targets: list[Pose2D] = []  # in the world
        self._speeds_mps = [0.0] * len(shifts_m)
        self._has_arrived = [False] * len(shifts_m)
        self._top_mps = _SPACING_MPS

    @property
    def amount(self) -> float:
        return self._longest_m - max(map(abs, self._left_m))

    def skip_to(self, amount: float) -> None:
        """Its targets say where it is."""

    def problem(self, view: FleetView) -> str:
        return view.problem

    def ahead(self, view: FleetView, length_m: float, stride_m: float, radius_m: float) -> Floats:
        """Only a member that moves outwards takes new room. Both ends may."""
        xs_m, left_m = np.array([pose.x_m for pose in view.poses_in_fleet]), np.array(self._left_m)
        is_front = xs_m > xs_m.mean()
        shifts_m = (0.0, left_m[is_front].max(initial=0.0), left_m[~is_front].min(initial=0.0))
        return np.array([(x_m, 0.0, 0.0) for x_m in shifts_m])

    def top_speed_mps(self, radius_m: float) -> float:
        return _SPACING_MPS

    def limit(self, speed_mps: float, radius_m: float) -> None:
        self._top_mps = min(speed_mps, _SPACING_MPS)

    def resume(self, view: FleetView) -> Sequence[Twist2D]:
        shifts = zip(view.members, self._senses, self._left_m, strict=True)
        self._targets = self._targets or [
            member.state.pose_in_world.compose(Pose2D(sense * shift_m))
            for member, sense, shift_m in shifts
        ]
        self._speeds_mps = [0.0] * len(self._senses)
        return [Twist2D(_ALIGNING_MPS)] * len(self._senses)

    def beta_rad(self, twist_in_body: Twist2D, yaw_in_fleet_rad: float) -> float:
        return 0.0

    def advance(self, view: FleetView, dt_s: float) -> Progress:
        params = self._params
        for index, (member, target) in enumerate(zip(view.members, self._targets, strict=True)):
            left_m, speed_mps = (
                member.state.pose_in_world.relative(target).x_m,
                self._speeds_mps[index],
            )
            self._left_m[index] = self._senses[index] * left_m
            coasting_m = max(abs(speed_mps), params.creep_speed_mps) * params.latency_s
            self._has_arrived[index] |= abs(left_m) <= coasting_m or left_m * speed_mps < 0
            braking_mps = braking_speed(
                abs(left_m), params.acceleration_mps2, params.approach_time_s
            )
            wanted_mps = max(min(braking_mps, self._top_mps), params.creep_speed_mps)
            wanted_mps = 0.0 if self._has_arrived[index] else math.copysign(wanted_mps, left_m)
            self._speeds_mps[index] = ramped(
                speed_mps, wanted_mps, params.max_acceleration_mps2, dt_s
            )
        done = all(self._has_arrived) and not any(self._speeds_mps)
        return Progress(list(map(Twist2D, self._speeds_mps)), done, amount=self.amount)

    def hold(self, view: FleetView, dt_s: float) -> None:
        """It starts from rest anyway."""
