"""Carrying out one leg: the members' commands while their wheels align, move or clamp."""

import math
from collections.abc import Sequence

from uavsim.control.fleet.confirmation import GoalCheck
from uavsim.control.fleet.formation import corrected
from uavsim.control.fleet.fusion import FleetView
from uavsim.control.fleet.legs import Leg, Spacing
from uavsim.control.fleet.models import FleetLayout
from uavsim.control.fleet.motions import Drive, Motion, Progress, Space, Spin
from uavsim.control.fleet.planning import PlannedStep, Planner
from uavsim.control.messages import ALIGN, MOVE, ChassisCommand
from uavsim.geometry.planar import Pose2D, Twist2D

_CLAMP_TOLERANCE = 0.01
_JOINT_STRIDE = 0.1  # radians, or of the arms' travel


class LegRunner:
    """`own` is the mission's step, which a leg without a step of its own stands for.

    Attributes:
        planned: None for a spacing.
        motion: None for a clamp or a release.
        unconfirmed: Set once the motion has ended, until Detour agrees.
        starts: How often its motion has begun from rest.
    """

    unsaved = ("planned", "control", "_layout", "_gain_per_s")
    starts = 0

    def __init__(
        self,
        leg: Leg | Spacing,
        own: PlannedStep,
        planner: Planner,
        layout: FleetLayout,
    ) -> None:
        self.leg, self._layout = leg, layout
        self.control = control = planner.control_for(getattr(leg, "step", None) or own.step)
        self._gain_per_s = planner.fleet.formation_gain_per_s
        self.planned: PlannedStep | None = None
        self.motion: Motion | None = None
        self.unconfirmed: GoalCheck | None = None
        self._aligned_to: list[ChassisCommand] = []
        self._joints: list[float] = []
        if isinstance(leg, Spacing):
            self.motion = Space(leg.shifts_m, control, layout)
            return
        self.planned = planned = (
            planner.plan_step(leg.start_in_world, leg.step) if leg.step else own
        )
        if planned.trajectory:
            self.motion = Drive(planned, control, layout)
        elif planned.step.kind == "spin":
            self.motion = Spin(planned, control, layout)

    def given(self) -> dict[str, object]:
        """For saved state, which refers to these, since they are made again."""
        trajectory = self.planned and self.planned.trajectory
        named = {"params": self.control, "leg layout": self._layout, "trajectory": trajectory}
        return {name: one for name, one in named.items() if one}

    def resume(self, view: FleetView, number: int) -> None:
        """Choose the wheels' angles for the motion `number`, which goes on from rest."""
        motion = self.motion
        assert motion is not None
        self.starts += 1
        self._aligned_to = [
            ChassisCommand(
                ALIGN, motion.beta_rad(twist, member.pose_in_fleet.yaw_rad), twist,
                number=number, wheels_only=motion.wheels_only,
            )
            for member, twist in zip(self._layout.members, motion.resume(view), strict=True)
        ]  # fmt: skip

    def has_advanced(self, view: FleetView) -> bool:
        """Whether wheels or arms have moved on since it last said so. Slow ones are not stuck."""
        joints = [
            (one.chassis.clamp_position, *one.chassis.wheel_angles_rad) for one in view.members
        ]
        places, before = [place for own in joints for place in own], self._joints
        if len(places) == len(before) and math.dist(places, before) < _JOINT_STRIDE:
            return False
        self._joints = places
        return True

    def align(self, view: FleetView) -> tuple[list[ChassisCommand], bool]:
        """The commands, and whether every member is ready."""
        pairs = zip(view.members, self._aligned_to, strict=True)
        is_ready = all(
            one.chassis.aligned and one.chassis.number == told.number for one, told in pairs
        )
        return self._aligned_to, is_ready

    def move(self, view: FleetView, progress: Progress) -> list[ChassisCommand]:
        twists: Sequence[Twist2D] = progress.twists_in_body
        # Brake now: the frame that tells slip from a jump comes 0.08 m later at full speed.
        if any(member.diagnostics.may_be_slipping for member in view.members):
            twists = [Twist2D()] * len(twists)
        if view.places_in_body and self.planned:
            pairs = zip(twists, view.places_in_body, strict=True)
            twists = [corrected(*pair, self._gain_per_s) for pair in pairs]
        commands = []
        for aligned, twist, member in zip(self._aligned_to, twists, view.members, strict=True):
            # The chassis counts by the nominal wheel; the estimator has learned the true one.
            nominal = Twist2D(*(part / member.diagnostics.wheel_scale for part in twist))
            commands.append(aligned._replace(mode=MOVE, twist_in_body=nominal))
        return commands

    def end_rolled_past(self, progress: Progress) -> Pose2D | None:
        """Robots that lose their commands just before the end of a drive roll past it."""
        is_past = (
            self.starts > 1 and progress.tracking.arc_length_m >= progress.tracking.length_m > 0
        )
        return self.planned.end_in_world if is_past and self.planned else None

    def clamp(self, view: FleetView, number: int) -> tuple[list[ChassisCommand], bool]:
        """The commands, and whether all arms have arrived."""
        closed = self.planned is not None and self.planned.step.kind == "clamp"
        gaps = (abs(member.chassis.clamp_position - closed) for member in view.members)
        commands = [ChassisCommand(clamp=closed, number=number)] * len(view.members)
        return commands, all(gap <= _CLAMP_TOLERANCE for gap in gaps)
