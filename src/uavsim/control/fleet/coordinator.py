"""Running a mission: all members start when the slowest is ready, and stop when any one fails."""

import math
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from uavsim.control.fleet.confirmation import GoalCheck
from uavsim.control.fleet.formation import corrected
from uavsim.control.fleet.fusion import FleetFusion, FleetView
from uavsim.control.fleet.mission import FleetConfig, MissionStep
from uavsim.control.fleet.models import FleetKinematics, FleetMotionCommand
from uavsim.control.fleet.motions import Drive, Motion, Spin, Tracking
from uavsim.control.fleet.planning import PlannedStep, Planner, blaming_step, named_trajectories
from uavsim.control.fleet.supervision import StallWatch
from uavsim.control.messages import ALIGN, CONTROL_PERIOD_S, MOVE, ChassisCommand, MemberState
from uavsim.errors import InputError
from uavsim.files.object_state import Json, load_state, refusing_damage, save_state
from uavsim.geometry.planar import Point2D, Pose2D, Twist2D

IDLE, WAITING, ALIGNING, MOVING, CLAMPING = "idle", "waiting", "aligning", "moving", "clamping"
COMPLETED, FAILED, CANCELLED = "completed", "failed", "cancelled"
RUNNING = (WAITING, ALIGNING, MOVING, CLAMPING)

_STILL_MPS = 0.003
_CLAMP_TOLERANCE = 0.01
_LEAST_PROGRESS = 0.02  # metres or radians, without which patience runs out
_MILESTONE_STRIDE = 0.1  # metres or radians
_STORED_CLASSES = ("uavsim.control", "uavsim.geometry")


class FleetStatus(NamedTuple):
    """How a mission stands, and where the fleet is."""

    phase: str = IDLE
    reason: str = ""  # what it waits for, or why it failed
    step: int = 0
    step_count: int = 0
    state_valid: bool = False
    fleet_in_world: Pose2D = Pose2D()
    twist_in_fleet: Twist2D = Twist2D()
    formation_error_m: float = 0.0
    tracking: Tracking = Tracking()


class Coordinator:
    """Runs a fleet's mission: takes the members' states, and returns their chassis commands.

    Call `update` once a control period. The mission of `config`, if any, starts by itself.
    """

    unsaved = ("planner", "plan", "_planned_from", "_motions", "_params", "_layout")

    def __init__(self, config: FleetConfig) -> None:
        self.planner = Planner(config)
        self.status = FleetStatus()
        self.plan: tuple[PlannedStep, ...] = ()
        self._planned_from = config.start_in_world
        self.last_heard: dict[str, MemberState] = {}
        self._params, self._layout = self.planner.fleet, self.planner.layout
        self._fusion = FleetFusion(self._layout, self._params.member_timeout_s)
        self._motions: list[Motion | None] = []
        self._motion: Motion | None = None  # of the step in hand, once it has begun
        self._unconfirmed: GoalCheck | None = None  # of the motion that has just ended
        self._plan_from_detour = [Pose2D()] * len(self._layout.members)
        self._stalls = StallWatch(self._layout)
        self._aligned_to: list[ChassisCommand] = []
        self._number, self._amount = 0, 0.0
        self._begun = self.is_own = self.repeats = self.hears_all = False
        self._emergency_stop = self._automation_held = self._asked_since_stop = False
        self.rounds = 0  # that a repeating mission has completed
        self._now_s = self._phase_since_s = self._sound_since_s = math.nan
        if config.mission:
            self.start(config.mission, config.start_in_world)
            self.is_own, self.repeats = True, self._params.repeats
        if self.repeats:
            self.planner.require_closed(self.plan)

    @property
    def running(self) -> bool:
        return self.status.phase in RUNNING

    @property
    def cycled_s(self) -> float:
        """The time of the last cycle, or NaN before the first."""
        return self._now_s

    @property
    def amount(self) -> float | None:
        """Metres or radians of the step in hand, once it has begun."""
        if self._unconfirmed:
            return self._amount
        return self._motion.amount if self._motion else None

    @property
    def milestone(self) -> tuple[object, ...]:
        """It changes whenever an earlier `save` has become too old for `rejoin`."""
        status, amount = self.status, self.amount if self.is_own else None
        stride = None if amount is None else int(amount / _MILESTONE_STRIDE)
        progress = (status.step, self.rounds, self._begun, bool(self._unconfirmed), stride)
        return (self.is_own, self.running or status[:2], *progress)

    def start(self, steps: Sequence[MissionStep], start_in_world: Pose2D | None = None) -> None:
        """By default from where the fleet stands. A bad mission raises, and nothing changes."""
        if self.running:
            raise InputError("a mission is running; cancel it first")
        if not steps:
            raise InputError("the mission has no steps")
        if start_in_world is None and not self.status.state_valid:
            raise InputError("the fleet does not know where it is yet")
        self._plan(start_in_world or self.status.fleet_in_world, steps)
        self.rounds, self._unconfirmed = 0, None
        # A mission from where the fleet stands is not concerned with the jumps before it.
        in_map = start_in_world is not None or any(step.kind == "follow" for step in steps)
        heard = {} if in_map else self.last_heard
        self._plan_from_detour = [
            heard[name].diagnostics.control_from_detour if name in heard else Pose2D()
            for name, _ in self._layout.members
        ]
        self._motion, self._begun, self.repeats = None, False, False
        self.is_own = False
        self._asked_since_stop = self._automation_held and not self._emergency_stop
        self._enter(WAITING, step=0, step_count=len(self.plan), tracking=Tracking())

    def save(self) -> Json:
        """The mission's progress, for a snapshot, and the mission too if a goal gave it."""
        steps = None if self.is_own and self.plan else [planned.step for planned in self.plan]
        index = self.status.step if self._motion else None
        mission = SimpleNamespace(start=self._planned_from, steps=steps, moving_step=index)
        return {
            "mission": save_state(mission, allowed=_STORED_CLASSES),
            "state": save_state(self, self._given(), _STORED_CLASSES),
        }

    def load(self, saved: Json) -> None:
        """Take up what `save` returned, in a new coordinator of the same fleet."""
        with refusing_damage():
            load_state(mission := SimpleNamespace(), saved["mission"], allowed=_STORED_CLASSES)
            if mission.steps is not None:
                self._plan(mission.start, mission.steps)
            if mission.moving_step is not None:
                self._motion = self._motions[mission.moving_step]
            load_state(self, saved["state"], self._given(), _STORED_CLASSES)

    def _given(self) -> dict[str, object]:
        return {"params": self.planner.control, **named_trajectories(self.plan)}

    def _plan(self, start_in_world: Pose2D, steps: Sequence[MissionStep]) -> None:
        plan = self.planner.plan(start_in_world, steps)
        self._motions = [self._prepare(index, planned) for index, planned in enumerate(plan)]
        self.plan, self._planned_from = plan, start_in_world

    def _prepare(self, index: int, planned: PlannedStep) -> Motion | None:
        control = self.planner.control
        with blaming_step(index):
            if planned.trajectory:
                return Drive(planned, control)
            return Spin(planned, control, self._layout) if planned.step.kind == "spin" else None

    def note_stop(self, emergency_stop: bool, automation_held: bool) -> None:
        """`update` does this too, but a paused world has no cycles, and `start` has to know."""
        self._emergency_stop, self._automation_held = emergency_stop, automation_held
        self._asked_since_stop &= automation_held and not emergency_stop

    def cancel(self) -> None:
        if self.running:
            self._enter(CANCELLED)

    def end(self, phase: str, reason: str, **fields: Any) -> None:
        self._enter(phase, reason, **fields)

    def interrupt(self) -> None:
        """Stand still, and take up the step again with fresh patience."""
        self._enter(WAITING, self.status.reason)

    def rejoin(self) -> None:
        """After loading an old state: forget every pose, and stand still until new ones come."""
        self._fusion = FleetFusion(self._layout, self._params.member_timeout_s)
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
        """Skip to where another coordinator of the same mission was."""
        self.rounds, self._begun = rounds, bool(step or rounds or amount is not None)
        self._enter(WAITING, step=step)
        if amount is not None and (motion := self._motions[step]):
            motion.skip_to(amount)
            self._motion = motion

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
        self.last_heard.update(arrived)
        self._now_s, view = now_s, self._fusion.update(now_s, arrived)
        self.hears_all = bool(view.members)
        self.status = self.status._replace(state_valid=view.state is not None)
        if state := view.state:
            self.status = self.status._replace(
                fleet_in_world=state.fleet_pose_in_world,
                twist_in_fleet=state.twist_at_fleet_origin_in_fleet,
                formation_error_m=view.formation_error_m,
            )
        commands = self._run(view, dt_s) if self.running else None
        if self._motion and commands is None:
            self._motion.hold(view, dt_s)
        wheels_only = self.running and self._motion is not None and self._motion.wheels_only
        stop = ChassisCommand(number=self._number, wheels_only=wheels_only)
        names = [member.vehicle_id for member in self._layout.members]
        commands = commands or [stop] * len(names)
        self._stalls.update(commands, view.members, dt_s)
        return dict(zip(names, commands, strict=True))

    def _enter(self, phase: str, reason: str = "", **fields: Any) -> None:
        self.status = self.status._replace(phase=phase, reason=reason, **fields)
        self._phase_since_s = self._sound_since_s = math.nan

    def _run(self, view: FleetView, dt_s: float) -> list[ChassisCommand] | None:
        """Every member's command, or None for a stop."""
        if math.isnan(self._phase_since_s):
            self._phase_since_s = self._now_s
        phase, reason = self.status[:2]
        problem = self._motion.problem(view) if self._motion else view.problem
        hold = self._hold()
        if hold and self.is_own and (self.repeats or not self._begun):
            self._begun = False  # so it also waits for the drives to be enabled again
            self._enter(WAITING, hold)
        elif hold and self._begun:
            # Also between motions, or clearing the stop would be enough to move the fleet.
            self._enter(FAILED, "the emergency stop was latched")
        elif self._begun and (blockage := self._stalls.blockage(view.members)):
            self._enter(FAILED, blockage)
        elif view.formation_error_m > self._params.formation_limit_m:
            self._enter(FAILED, f"a member is {view.formation_error_m:.3f} m from its place")
        elif self._now_s - self._phase_since_s > self._params.patience_s:
            self._enter(
                FAILED, f"gave up after {self._params.patience_s:g} s: {reason or 'no progress'}"
            )
        elif self._begun and any(member.chassis.disabled for member in view.members):
            # To wait would let an enable alone take up the mission that a fault has stopped.
            self._enter(FAILED, self._refusal(view))
        elif hold:
            self.status = self.status._replace(reason=hold)
        elif phase == WAITING:
            self._wait(view, problem, dt_s)
        elif problem:
            self._enter(WAITING, problem)
        elif phase == CLAMPING:
            return self._clamp(view)
        elif not self._is_refused(view):
            return self._align(view) if phase == ALIGNING else self._move(view, dt_s)
        return None

    def _hold(self) -> str:
        """Why an emergency stop, latched or cleared, keeps the mission still."""
        if self._emergency_stop:
            return "the emergency stop is latched"
        if self._automation_held and not self._asked_since_stop:
            return "waiting for Play since the emergency stop"
        return ""

    def _wait(self, view: FleetView, problem: str, dt_s: float) -> None:
        """Stand still until every member is sound and at rest, then take up the step."""
        if problem:
            self._sound_since_s = self._now_s
        speeds_mps = (
            abs(speed) for member in view.members for speed in member.chassis.wheel_speeds_mps
        )
        problem = self._refusal(view) or problem
        if not problem and max(speeds_mps, default=0.0) > _STILL_MPS:
            problem = "the fleet has not come to rest"
        if problem:
            self.status = self.status._replace(reason=problem)
        elif not self._now_s - self._sound_since_s < self._params.resume_after_s:
            if self._unconfirmed:
                self._confirm(self._unconfirmed, view, dt_s)
            if self.running and not self._unconfirmed:
                self._take_up(view)

    def _confirm(self, check: GoalCheck, view: FleetView, dt_s: float) -> None:
        """The controller steers by a pose with jumps absorbed, so Detour has the last word."""
        self.status = self.status._replace(reason="Detour has not confirmed the goal")
        if any(member.diagnostics.candidate_reason for member in view.members):
            return
        missed = check.update(self._layout, view.members, self._params.formation_limit_m, dt_s)
        if missed:
            self._enter(FAILED, missed)
        elif missed is not None:
            self._next_step()

    def _refusal(self, view: FleetView) -> str:
        for member, state in zip(self._layout.members, view.members, strict=False):
            if state.chassis.refusal:
                return f"{member.vehicle_id} cannot move: {state.chassis.refusal}"
        return ""

    def _take_up(self, view: FleetView) -> None:
        self._begun = True
        if self.status.step == len(self.plan):
            if not self.repeats:
                self._enter(COMPLETED)
                return
            self.rounds += 1
            self.status = self.status._replace(step=0)
        planned = self.plan[self.status.step]
        if self._motion is None:
            if not self.planner.is_near(self.status.fleet_in_world, planned.start_in_world):
                self._enter(FAILED, f"the fleet is not where mission[{self.status.step}] begins")
                return
            index = self.status.step
            self._motion = self._prepare(index, planned) if self.rounds else self._motions[index]
        if self._motion is None:
            self._enter(CLAMPING, "the arms have not arrived")
            return
        # Past any that another coordinator left, whose `aligned` would pass for ours.
        self._number = 1 + max(self._number, *(one.chassis.number for one in view.members))
        motion = self._motion
        twists = self._shares(motion.resume(view))
        self._aligned_to = [
            ChassisCommand(
                ALIGN, motion.beta_rad(twist, member.pose_in_fleet.yaw_rad), twist,
                number=self._number, wheels_only=motion.wheels_only,
            )
            for member, twist in zip(self._layout.members, twists, strict=True)
        ]  # fmt: skip
        self._enter(ALIGNING, "the wheels have not aligned")

    def _shares(self, twist_in_fleet: Twist2D) -> list[Twist2D]:
        command = FleetMotionCommand(Point2D(), twist_in_fleet)
        return [share.twist_in_body for share in FleetKinematics.decompose(self._layout, command)]

    def _is_refused(self, view: FleetView) -> bool:
        for member, state in zip(self._layout.members, view.members, strict=True):
            chassis = state.chassis
            ours = chassis.number == self._number
            if ours and chassis.refusal:
                self._enter(FAILED, f"{member.vehicle_id} refused: {chassis.refusal}")
                return True
            if self.status.phase == MOVING and not (ours and chassis.aligned):
                self._enter(FAILED, f"{member.vehicle_id} was stopped or taken over")
                return True
        return False

    def _align(self, view: FleetView) -> list[ChassisCommand]:
        if all(
            member.chassis.aligned and member.chassis.number == self._number
            for member in view.members
        ):
            self._enter(MOVING)
        return self._aligned_to

    def _move(self, view: FleetView, dt_s: float) -> list[ChassisCommand] | None:
        assert self._motion is not None
        progress = self._motion.advance(view, dt_s)
        self.status = self.status._replace(tracking=progress.tracking)
        if progress.failure:
            self._enter(FAILED, progress.failure)
            return None
        if abs(progress.amount - self._amount) > _LEAST_PROGRESS:
            self._amount, self._phase_since_s = progress.amount, self._now_s
        if progress.done:
            self._unconfirmed = GoalCheck(self._motion.goal, self._plan_from_detour)
            self._motion = None
            self._enter(WAITING)
            return None
        # Brake now: the frame that tells slip from a jump comes 0.08 m later at full speed.
        may_slip = any(member.diagnostics.may_be_slipping for member in view.members)
        twists = self._shares(Twist2D() if may_slip else progress.twist_in_fleet)
        if view.places_in_body:
            gain_per_s = self._params.formation_gain_per_s
            twists = [
                corrected(*pair, gain_per_s)
                for pair in zip(twists, view.places_in_body, strict=True)
            ]
        commands = []
        for aligned, twist, member in zip(self._aligned_to, twists, view.members, strict=True):
            # The chassis counts by the nominal wheel; the estimator has learned the true one.
            nominal = Twist2D(*(part / member.diagnostics.wheel_scale for part in twist))
            commands.append(aligned._replace(mode=MOVE, twist_in_body=nominal))
        return commands

    def _clamp(self, view: FleetView) -> list[ChassisCommand]:
        closed = self.plan[self.status.step].step.kind == "clamp"
        if all(
            abs(member.chassis.clamp_position - closed) <= _CLAMP_TOLERANCE
            for member in view.members
        ):
            self._next_step()
        return [ChassisCommand(clamp=closed, number=self._number)] * len(view.members)

    def _next_step(self) -> None:
        self._motion = self._unconfirmed = None
        self._enter(WAITING, step=self.status.step + 1)
