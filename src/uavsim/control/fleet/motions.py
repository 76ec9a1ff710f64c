"""The two ways that a fleet moves, along a trajectory and on the spot, behind one interface."""

import math
from typing import NamedTuple, Protocol

from uavsim.control.fleet.fusion import FleetView
from uavsim.control.fleet.models import FleetLayout
from uavsim.control.fleet.planning import PlannedStep
from uavsim.control.fleet.tracking import FleetController
from uavsim.control.params import ControlParams
from uavsim.control.tracking.core import TrackingResult
from uavsim.control.tracking.spin import SpinController, WheelTurnCounter
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.geometry.pose import wrap_angle

_ALIGNING_RADPS = 0.05  # only its direction matters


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
    twist_in_fleet: Twist2D = Twist2D()
    done: bool = False
    failure: str = ""
    tracking: Tracking = Tracking()
    amount: float = 0.0  # metres driven or radians turned


class Goal(NamedTuple):
    """Where a motion should end, and how far from there it may."""

    pose_in_world: Pose2D
    distance_m: float
    heading_deg: float


class Motion(Protocol):
    wheels_only: bool
    goal: Goal

    @property
    def amount(self) -> float:
        """Metres driven or radians turned so far."""

    def skip_to(self, amount: float) -> None:
        """Before it begins: about this much is done already."""

    def problem(self, view: FleetView) -> str:
        """Why it cannot go on now, if so."""

    def resume(self, view: FleetView) -> Twist2D:
        """Begin, or go on after a stop. Returns the twist to align the wheels to."""

    def beta_rad(self, twist_in_body: Twist2D, yaw_in_fleet_rad: float) -> float:
        """A member's motion frame, given its share of that twist."""

    def advance(self, view: FleetView, dt_s: float) -> Progress: ...

    def hold(self, view: FleetView, dt_s: float) -> None:
        """A cycle in which the fleet is told to stand still."""


class Drive:
    wheels_only = False

    def __init__(self, planned: PlannedStep, params: ControlParams) -> None:
        assert planned.trajectory is not None
        self._beta_rad, self._length_m = planned.step.beta_rad, planned.trajectory.length_m
        self._controller = FleetController(params)
        self._controller.start(planned.trajectory, self._beta_rad)
        self.amount = 0.0
        self.goal = Goal(planned.end_in_world, params.goal_distance_m, params.goal_heading_deg)

    def skip_to(self, amount: float) -> None:
        self.amount = amount
        self._controller.skip_to(amount)

    def problem(self, view: FleetView) -> str:
        return view.problem

    def resume(self, view: FleetView) -> Twist2D:
        assert view.state is not None
        return self._controller.initial_twist(view.state)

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
        return Progress(motion.twist_in_fleet, done, failure, tracking, tracking.arc_length_m)

    def hold(self, view: FleetView, dt_s: float) -> None:
        self._controller.compute(None, dt_s)


class Spin:
    """A lone robot needs only its heading, or with `wheels_only` not even that."""

    def __init__(self, planned: PlannedStep, params: ControlParams, layout: FleetLayout) -> None:
        self.wheels_only = planned.step.wheels_only
        self._goal_rad = planned.step.turn_rad
        self._yaw_rad = planned.start_in_world.yaw_rad
        self._first = layout.members[0].pose_in_fleet
        self._is_lone = len(layout.members) == 1
        self._controller = SpinController(params)
        self._counter = WheelTurnCounter()
        self._turned_rad = self._resumed_at_rad = self._omega_radps = 0.0
        most_deg = params.spin_wheels_tolerance_deg if self.wheels_only else params.goal_heading_deg
        most_deg = max(most_deg, params.spin_tolerance_deg)
        self.goal = Goal(planned.end_in_world, params.goal_distance_m, most_deg)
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

    def resume(self, view: FleetView) -> Twist2D:
        if view.state and not self._has_begun:
            # A spin corrects no position, so it should end on the spot where it begins.
            yaw_rad = self.goal.pose_in_world.yaw_rad
            spot = view.state.fleet_pose_in_world._replace(yaw_rad=yaw_rad)
            self.goal = self.goal._replace(pose_in_world=spot)
        self._has_begun = True
        self._measure(view)
        self._resumed_at_rad = self._turned_rad
        self._controller.start(left_rad := self._goal_rad - self._turned_rad)
        return Twist2D(omega_radps=math.copysign(_ALIGNING_RADPS, left_rad))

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
        return Progress(Twist2D(omega_radps=omega_radps), amount=self._turned_rad)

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
