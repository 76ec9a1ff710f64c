"""Running a mission: all members start when the slowest is ready, and stop when any one fails."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from uavsim.control.fleet.body import WHEELBASES_M, FleetBody
from uavsim.control.fleet.confirmation import GoalCheck
from uavsim.control.fleet.fusion import FleetFusion, FleetView
from uavsim.control.fleet.garage.bays import facing
from uavsim.control.fleet.garage.site import Site
from uavsim.control.fleet.leg_runner import LegRunner
from uavsim.control.fleet.legs import RESERVED_STRIDE_M, Leg, Spacing, ValetError
from uavsim.control.fleet.mission import ROUTED, FleetConfig, MissionStep
from uavsim.control.fleet.motions import Motion, Tracking
from uavsim.control.fleet.params import ValetParams
from uavsim.control.fleet.patience import Patience
from uavsim.control.fleet.perception.scans import FleetScans
from uavsim.control.fleet.planning import PlannedStep, Planner
from uavsim.control.fleet.protection import Obstruction, Protection
from uavsim.control.fleet.status import (
    ALIGNING,
    CANCELLED,
    CLAMPING,
    COMPLETED,
    FAILED,
    MOVING,
    RUNNING,
    WAITING,
    FleetStatus,
)
from uavsim.control.fleet.supervision import GripWatch, StallWatch, refusal_of, unrest_of
from uavsim.control.fleet.valet import Valet, Wait
from uavsim.control.messages import (
    CONTROL_PERIOD_S,
    EMERGENCY_STOPPED,
    ChassisCommand,
    MemberState,
    RobotShape,
)
from uavsim.control.planning.garage import Garage
from uavsim.control.tracking.lateral_controllers import LateralError
from uavsim.errors import InputError
from uavsim.geometry.boxes import NO_BOXES, Floats, placed, to_parent
from uavsim.geometry.planar import Pose2D

_LEAST_PROGRESS = 0.02  # metres or radians, without which patience runs out
_OTHER_WHEELBASE_M = 0.03


class Coordinator:
    """Runs a fleet's mission: takes the members' states, and returns their chassis commands.

    Call `update` once a control period. The mission of `config`, if any, starts by itself.

    Attributes:
        is_own: The mission is the scenario's, so it goes on after an outage.
        is_sound: The last mission ended through no fault of the fleet, nor by anyone's stop.
        last_end: The status with which it ended. A job may replace `status` in the same cycle.
        worst_lateral_error_m: Of the mission in hand or the last one, by the estimates.
        worst_formation_error_m: Likewise.
    """

    unsaved = (
        *("name", "planner", "site", "plan", "planned_from", "runner", "scans", "last_end"),
        "_params",
    )

    def __init__(
        self, config: FleetConfig, site: Site | None = None, shapes: Sequence[RobotShape] = ()
    ) -> None:
        self.name = name = config.name
        self.site = site = site or Site(Garage(), [name], ValetParams.parse(config.params))
        self.planner = planner = Planner(config, shapes, site.bays)
        self.body = FleetBody(planner.layout, planner.shapes, planner.valet)
        self.scans = FleetScans(self.body, planner.safety.stale_after_s)
        self.valet = Valet(name, planner, self.body, self.scans, site)
        self.status, self._params = FleetStatus(), planner.fleet
        self.plan: tuple[PlannedStep, ...] = ()
        self.planned_from = config.start_in_world
        self.runner: LegRunner | None = None
        self.last_end: FleetStatus | None = None
        self.last_heard: dict[str, MemberState] = {}
        self._protection = Protection(name, planner.safety, self.body, self.scans, site)
        self._patience = Patience(
            planner.safety.patience_s, planner.valet.replan_after_s, site.reservations
        )
        self._fusion = FleetFusion(planner.layout, self._params.member_timeout_s)
        self._plan_from_detour = [Pose2D()] * len(config.members)
        self._stalls, self._grips = StallWatch(planner.layout), GripWatch()
        self._number, self._amount = 0, 0.0
        self._begun = self.is_own = self.repeats = self.hears_all = False
        self._emergency_stop = self._automation_held = self._asked_since_stop = False
        self._leaves = self.is_sound = True
        self.worst_lateral_error_m = self.worst_formation_error_m = 0.0
        self.rounds = 0  # that a repeating mission has completed
        self._now_s = self._phase_since_s = self._sound_since_s = math.nan
        if config.mission:
            self.start(config.mission, config.start_in_world, is_own=True)
            self.repeats = self._params.repeats
        if self.repeats:
            planner.require_closed(self.plan)

    @property
    def running(self) -> bool:
        return self.status.phase in RUNNING

    @property
    def has_begun(self) -> bool:
        return self._begun

    @property
    def cycled_s(self) -> float:
        """The time of the last cycle, or NaN before the first."""
        return self._now_s

    @property
    def amount(self) -> float | None:
        """Metres or radians of the leg in hand, once it has begun."""
        return self.runner.motion.amount if self.runner and self.runner.motion else None

    @property
    def _motion(self) -> Motion | None:
        return self.runner.motion if self.runner and not self.runner.unconfirmed else None

    def protective_fields(self) -> tuple[Floats, Floats]:
        """The stop field and the slow field of the motion in hand, as boxes in the world."""
        is_watched = self.running and self._motion and self.planner.safety.enabled
        return self._protection.fields() if is_watched else (NO_BOXES, NO_BOXES)

    def start(
        self,
        steps: Sequence[MissionStep],
        start_in_world: Pose2D | None = None,
        *,
        is_own: bool = False,
        is_job: bool = False,
    ) -> None:
        """By default from where the fleet stands. A bad mission raises, and nothing changes.

        A job is checked as it is taken up, and ends beneath its car.
        """
        if self.running:
            raise InputError("a mission is running; cancel it first")
        if not steps:
            raise InputError("the mission has no steps")
        if start_in_world is None and not self.status.state_valid:
            raise InputError("the fleet does not know where it is yet")
        start = start_in_world or self.status.fleet_in_world
        plan = self.planner.plan(start, steps)
        if not is_job:
            self.valet.routing.survey_mission(plan, self.planner)
        self.plan, self.planned_from, self.valet.at = plan, start, start
        # A mission from where the fleet stands is not concerned with the jumps before it.
        in_map = start_in_world is not None or any(one.kind in ("follow", *ROUTED) for one in steps)
        heard = {} if in_map else self.last_heard
        self._plan_from_detour = [
            heard[name].diagnostics.control_from_detour if name in heard else Pose2D()
            for name in self.body.names
        ]
        if start_in_world is None:
            self._accept_spacing(start)
        self.rounds, self.runner, self._begun, self.repeats = 0, None, False, False
        self.is_own, self._leaves = is_own, not is_job
        self.worst_lateral_error_m = self.worst_formation_error_m = 0.0
        self._asked_since_stop = self._automation_held and not (self._emergency_stop or is_own)
        self._patience.renew()
        self._enter(WAITING, step=0, step_count=len(plan), tracking=Tracking())

    def _accept_spacing(self, pose: Pose2D) -> None:
        """The robots may have been left at a car's wheelbase, or half way to it."""
        body = self.body
        if body.can_carry and not body.gripped:
            poses = [
                pose.relative(self.last_heard[name].state.pose_in_world) for name in body.names
            ]
            wheelbase_m = body.wheelbase_between(poses)
            is_other = body.is_spacing or abs(wheelbase_m - body.wheelbase_m) > _OTHER_WHEELBASE_M
            if is_other and WHEELBASES_M[0] <= wheelbase_m <= WHEELBASES_M[1]:
                body.space(wheelbase_m)

    def note_stop(self, emergency_stop: bool, automation_held: bool) -> None:
        """`update` does this too, but a paused world has no cycles, and `start` has to know."""
        self._emergency_stop, self._automation_held = emergency_stop, automation_held
        self._asked_since_stop &= automation_held and not emergency_stop

    def cancel(self, failure: str = "") -> None:
        if self.running:
            self._enter(FAILED if failure else CANCELLED, failure)

    def end(self, phase: str, reason: str, **fields: Any) -> None:
        self._enter(phase, reason, **fields)

    def interrupt(self) -> None:
        """Stand still, and take up the step again with fresh patience."""
        self._enter(WAITING, self.status.reason)

    def rejoin(self) -> None:
        """After loading an old state: forget every pose, and stand still until new ones come."""
        self._fusion = FleetFusion(self.body.layout, self._params.member_timeout_s)
        self.last_heard, self.hears_all, self._now_s = {}, False, math.nan
        self.status = self.status._replace(state_valid=False)
        if not self.running:
            return
        if not self.is_own:
            self._enter(FAILED, "its controller ended")
        elif self._motion and self._motion.wheels_only:
            self._enter(FAILED, "the wheels' count of the spin was lost")
        else:
            self._enter(WAITING)

    def go_on_from(self, step: int, rounds: int, amount: float | None) -> None:
        """Skip to where another coordinator of the same hand-written mission was."""
        self.rounds, self._begun = rounds, bool(step or rounds or amount is not None)
        self._enter(WAITING, step=step)
        self.valet.at = self.plan[min(step, len(self.plan) - 1)].start_in_world
        if amount is not None and (runner := self.runner_for(Leg(), step)).motion:
            runner.motion.skip_to(amount)
            self.runner, self.valet.actions = runner, [Leg()]

    def runner_for(self, leg: Leg | Spacing, step: int) -> LegRunner:
        return LegRunner(leg, self.plan[step], self.planner, self.body.layout)

    def update(
        self,
        now_s: float,
        arrived: Mapping[str, MemberState],
        emergency_stop: bool = False,
        automation_held: bool = False,
    ) -> dict[str, ChassisCommand]:
        """`now_s` is the coordinator's own clock; `arrived` is what it heard since last time."""
        dt_s = now_s - self._now_s if now_s > self._now_s else CONTROL_PERIOD_S
        self.note_stop(emergency_stop, automation_held)
        states = {name: state._replace(scan=None) for name, state in arrived.items()}
        self.last_heard.update(states)
        self._fusion.place(self.body.layout)
        self._now_s, view = now_s, self._fusion.update(now_s, states)
        self.hears_all = bool(view.members)
        was_loaded = self.body.is_loaded
        self.body.sense(view.members)
        self.scans.update(now_s, arrived, view)
        self._note_state(view)
        if was_loaded != self.body.is_loaded:
            self.valet.note_arms(view.pose_in_world)
        try:
            commands = self._run(view, dt_s) if self.running else None
            if self.running and self._motion and commands is None:
                self._motion.hold(view, dt_s)
        except LateralError as error:
            commands = None
            self._enter(FAILED, str(error))
        motion = self._motion
        wheels_only = self.running and motion is not None and motion.wheels_only
        stop = ChassisCommand(number=self._number, wheels_only=wheels_only)
        commands = commands or [stop] * len(self.body.names)
        self.valet.routing.end_cycle()
        self._stalls.update(commands, view.members, dt_s)
        return dict(zip(self.body.names, commands, strict=True))

    def _note_state(self, view: FleetView) -> None:
        self.status = self.status._replace(state_valid=view.state is not None)
        if state := view.state:
            self.status = self.status._replace(
                fleet_in_world=state.fleet_pose_in_world,
                twist_in_fleet=state.twist_at_fleet_origin_in_fleet,
                formation_error_m=0.0 if self.body.is_spacing else view.formation_error_m,
            )
        if self.running and self.status.formation_error_m > self.worst_formation_error_m:
            self.worst_formation_error_m = self.status.formation_error_m
        reservations = self.site.reservations
        reservations.of[self.name].is_moving = self.status.phase == MOVING
        reservations.of[self.name].is_driven = self.status.phase in (ALIGNING, MOVING, CLAMPING)
        if state and (self.scans.is_new or not view.members[0].has_scanner):
            footprint = placed(self.body.outline_box(), state.fleet_pose_in_world)
            reservations.follow(self.name, footprint, self._now_s)

    def _enter(self, phase: str, reason: str = "", is_sound: bool = False, **fields: Any) -> None:
        self.status = self.status._replace(phase=phase, reason=reason, **fields)
        self._phase_since_s = self._sound_since_s = math.nan
        if phase not in RUNNING:
            self.is_sound = phase == COMPLETED or (is_sound and not self.body.is_loaded)
            self.last_end = self.status
            self.valet.end()

    def _run(self, view: FleetView, dt_s: float) -> list[ChassisCommand] | None:
        """Every member's command, or None for a stop."""
        if math.isnan(self._phase_since_s):
            self._phase_since_s = self._now_s
        phase, hold = self.status.phase, self._hold(view)
        if phase in (ALIGNING, CLAMPING) and self.runner and self.runner.has_advanced(view):
            self._phase_since_s = self._now_s
        if hold and self.is_own and (self._params.repeats or not self._begun):
            self._begun = False  # so it also waits for the drives to be enabled again
            self._enter(WAITING, hold)
        elif failure := self._failure(view, hold, dt_s):
            self._enter(FAILED, failure)
        elif hold:
            self.status = self.status._replace(reason=hold)
        elif phase != WAITING and (problem := self._problem(view, dt_s)):
            self._enter(WAITING, problem)
        elif phase == WAITING:
            self._wait(view, dt_s)
        elif self.runner and phase == CLAMPING:
            commands, has_arrived = self.runner.clamp(view, self._number)
            if has_arrived:
                self._finish_leg()
            return commands
        elif self.runner and not self._is_refused(view):
            return (
                self._align(self.runner, view)
                if phase == ALIGNING
                else self._move(self.runner, view, dt_s)
            )
        return None

    def _failure(self, view: FleetView, hold: str, dt_s: float) -> str:
        params, status = self._params, self.status
        if hold and self._begun:
            # Also between motions, or clearing the stop would be enough to move the fleet.
            return "the emergency stop was latched"
        if self._begun and (blockage := self._stalls.blockage(view.members)):
            return blockage
        if view.state and status.formation_error_m > params.formation_limit_m:
            return f"a member is {status.formation_error_m:.3f} m from its place"
        if self._now_s - self._phase_since_s > params.patience_s:
            return f"gave up after {params.patience_s:g} s: {status.reason or 'no progress'}"
        if self._begun and any(member.chassis.disabled for member in view.members):
            # To wait would let an enable alone take up the mission that a fault has stopped.
            return refusal_of(self.body.names, view.members)
        is_carrying = status.phase == MOVING and self.body.gripped
        return self._grips.update(self.scans.empty_handed() if is_carrying else "", dt_s)

    def _hold(self, view: FleetView) -> str:
        """Why an emergency stop, latched or cleared, keeps the mission still."""
        # In the graph, a chassis may tell of the stop before the scene does.
        refusals = (member.chassis.refusal for member in view.members)
        if self._emergency_stop or (self._begun and EMERGENCY_STOPPED in refusals):
            return "the emergency stop is latched"
        if self._automation_held and not self._asked_since_stop:
            return "waiting for Play since the emergency stop"
        return ""

    def _problem(self, view: FleetView, dt_s: float) -> str:
        """Why the leg in hand cannot go on just now, if so."""
        if not (motion := self._motion):
            return view.problem
        problem = motion.problem(view)
        if problem := problem or (self.scans.problem(view) if self.planner.safety.enabled else ""):
            return problem
        is_moving, own = self.status.phase == MOVING, self.site.reservations.of[self.name]
        if not (obstruction := self._protection.check(view, motion, is_moving, self._now_s, dt_s)):
            self.valet.routing.cancel()
            own.wanted = NO_BOXES
            return ""
        is_fleet = obstruction.points_m is None
        own.wanted = own.ahead if is_fleet and obstruction.is_lasting else NO_BOXES
        wait = Wait(obstruction.what, for_obstacle=not is_fleet, for_fleet=is_fleet)
        if self.status.phase == WAITING and self._bear(wait, dt_s) and obstruction.is_lasting:
            self._seek_detour(obstruction, view)
        return f"waiting for {wait.reason}"

    def _bear(self, wait: Wait, dt_s: float) -> bool:
        """Whether it goes on waiting."""
        self._phase_since_s = self._now_s
        if failure := self._patience.wait(wait, self._amount, self._now_s, dt_s):
            self._enter(FAILED, failure, is_sound=True)
        return not failure

    def _seek_detour(self, obstruction: Obstruction, view: FleetView) -> None:
        if view.state and self._patience.is_detour_due:
            found = self.valet.detour(view.state.fleet_pose_in_world, obstruction, self._now_s)
            if found:
                self.runner = None
                self._patience.renew()
            elif found is not None:
                self._patience.note_no_detour()

    def _wait(self, view: FleetView, dt_s: float) -> None:
        """Stand still until every member is sound and at rest, then take up the leg."""
        if problem := self._problem(view, dt_s):
            self._sound_since_s = self._now_s
        if not self.running:
            return
        if (
            problem := refusal_of(self.body.names, view.members)
            or problem
            or unrest_of(view.members)
        ):
            self.status = self.status._replace(reason=problem)
        elif not self._now_s - self._sound_since_s < self._params.resume_after_s:
            if self.runner and self.runner.unconfirmed:
                self._confirm(self.runner.unconfirmed, view, dt_s)
            if self.running and not (self.runner and self.runner.unconfirmed):
                self._take_up(view, dt_s)

    def _confirm(self, check: GoalCheck, view: FleetView, dt_s: float) -> None:
        """The controller steers by a pose with jumps absorbed, so Detour has the last word."""
        self.status = self.status._replace(reason="checking the goal by Detour")
        if any(member.diagnostics.candidate_reason for member in view.members):
            return
        missed = check.update(self.body.layout, view.members, self._params.formation_limit_m, dt_s)
        if missed:
            self._enter(FAILED, missed)
        elif missed is not None:
            self._finish_leg()

    def _take_up(self, view: FleetView, dt_s: float) -> None:
        self._begun = True
        if self.status.step == len(self.plan):
            if not self.repeats:
                self._enter(COMPLETED)
                return
            self.rounds += 1
            self.status = self.status._replace(step=0)
        try:
            runner = self.runner = self.runner or self._next_runner(view, dt_s)
        except InputError as error:
            self._enter(FAILED, str(error), is_sound=isinstance(error, ValetError))
            return
        if runner and runner.motion:
            # Past any that another coordinator left, whose `aligned` would pass for ours.
            self._number = 1 + max(self._number, *(one.chassis.number for one in view.members))
            runner.resume(view, self._number)
            self._enter(ALIGNING, "turning the wheels into line")
        elif runner:
            self._enter(CLAMPING, "moving the arms")

    def _next_runner(self, view: FleetView, dt_s: float) -> LegRunner | None:
        valet, index = self.valet, self.status.step
        if not valet.actions:
            valet.begin(self.plan, index, view, self._leaves)
        leg = valet.next_leg(view, self._now_s)
        if leg is None:
            self._finish_step()
        elif isinstance(leg, Wait):
            is_for = leg.for_obstacle or leg.for_fleet
            self.status = self.status._replace(reason="waiting for " * is_for + leg.reason)
            if leg.is_planning:
                self._phase_since_s = self._now_s
            elif is_for:
                self._bear(leg, dt_s)
        else:
            runner = self.runner_for(leg, index)
            self._begin_leg(runner, view)
            return runner
        return None

    def _begin_leg(self, runner: LegRunner, view: FleetView) -> None:
        leg, planned, pose = runner.leg, runner.planned, self.status.fleet_in_world
        if planned and (runner.motion or leg == Leg()):
            start = (
                planned.start_in_world
                if runner.motion
                else facing(planned.start_in_world, pose.yaw_rad)
            )
            if not self.planner.is_near(pose, start):
                raise InputError(f"the fleet is not where mission[{self.status.step}] begins")
        self.valet.legs_begun += 1
        self.body.is_spacing = planned is None
        self._protection.begin(getattr(leg, "is_routed", False), self.valet.pickup.car_in_world)
        self._patience.renew()
        self._amount = 0.0
        if runner.motion and len(self.site.reservations.of) > 1 and not self.valet.has_trip:
            outline = self.body.outline_box()
            poses = runner.motion.ahead(
                view, math.inf, RESERVED_STRIDE_M, float(np.hypot(*outline[3:]))
            )
            self.site.reservations.reserve(self.name, to_parent(pose, placed(outline, poses)))

    def _is_refused(self, view: FleetView) -> bool:
        for name, state in zip(self.body.names, view.members, strict=True):
            ours = state.chassis.number == self._number
            if ours and state.chassis.refusal:
                self._enter(FAILED, f"{name} refused: {state.chassis.refusal}")
                return True
            if self.status.phase == MOVING and not (ours and state.chassis.aligned):
                self._enter(FAILED, f"{name} was stopped or taken over")
                return True
        return False

    def _align(self, runner: LegRunner, view: FleetView) -> list[ChassisCommand]:
        commands, is_ready = runner.align(view)
        if is_ready:
            self._enter(MOVING)
        return commands

    def _move(self, runner: LegRunner, view: FleetView, dt_s: float) -> list[ChassisCommand] | None:
        assert runner.motion is not None
        progress = runner.motion.advance(view, dt_s)
        self.status = self.status._replace(tracking=progress.tracking)
        lateral_m = abs(progress.tracking.lateral_error_m)
        self.worst_lateral_error_m = max(self.worst_lateral_error_m, lateral_m)
        if progress.failure:
            end = runner.end_rolled_past(progress)
            if end and self.valet.turn_back(self.status.fleet_in_world, end):
                self.runner = None
                self._enter(WAITING)
            else:
                self._enter(FAILED, progress.failure)
            return None
        if abs(progress.amount - self._amount) > _LEAST_PROGRESS:
            self._amount, self._phase_since_s = progress.amount, self._now_s
            self._patience.moved_to(progress.amount)
        if not progress.done:
            return runner.move(view, progress)
        if goal := runner.motion.goal:
            runner.unconfirmed = GoalCheck(goal, self._plan_from_detour)
            self._enter(WAITING)
        else:
            self._finish_leg()
        return None

    def _finish_leg(self) -> None:
        assert self.runner is not None
        self.valet.finish_leg(self.runner.planned)
        self.runner = None
        self._enter(WAITING)
        if not self.valet.actions:
            self._finish_step()

    def _finish_step(self) -> None:
        self.valet.end()
        self._enter(WAITING, step=self.status.step + 1)
