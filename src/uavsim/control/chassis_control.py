"""Carrying out commands on a chassis of steered wheels, simulated or real."""

import math
from collections.abc import Sequence
from typing import Any

from uavsim.control.chassis_adapter import SAME_FRAME_RAD, MultiWheelChassisAdapter, is_tiny
from uavsim.control.messages import ALIGN, MOVE, STOP, ChassisCommand, ChassisFeedback
from uavsim.control.wheel_kinematics import (
    ChassisGeometry,
    InfeasibleError,
    WheelTargets,
    fit_twist,
    largest_axis_gap_rad,
    largest_gap_rad,
    wheel_targets,
)
from uavsim.geometry.planar import Twist2D

STILL_MPS = 0.002
ALIGNED_RAD = math.radians(0.2)
_STEER_ROLLING_RAD = math.radians(15.0)  # a plain twist that needs more stops to steer
_SAME_ANGLE_RAD = 1e-9


class ChassisControl:
    """Carries out chassis commands: stop, align the wheels, or move.

    Each call takes the measured wheels and returns their targets.

    The same command gives the same targets again, unless `pending` says that they wait on the
    wheels. A stop or a refusal ends the motion: the next one begins with `ALIGN`.
    """

    def __init__(
        self,
        geometry: ChassisGeometry,
        angles_rad: Sequence[float],
        *,
        still_mps: float = STILL_MPS,
        aligned_rad: float = ALIGNED_RAD,
    ) -> None:
        self.adapter = MultiWheelChassisAdapter(geometry, angles_rad)
        self.aligned = False
        self.pending = False
        self.refusal = ""
        self._number = 0
        self._wheels_only = False
        self._aligning_beta_rad: float | None = None  # once an `ALIGN` has chosen its angles
        self._still_mps, self._aligned_rad = still_mps, aligned_rad

    def apply(
        self, command: ChassisCommand, angles_rad: Sequence[float], speeds_mps: Sequence[float]
    ) -> WheelTargets:
        """Take one cycle's command, and return the wheels' targets."""
        if command.mode == MOVE:
            self._move(command)
        elif command.mode == ALIGN:
            self._align(command, angles_rad, speeds_mps)
        else:
            self.stop("" if command.mode == STOP else f"there is no mode {command.mode}")
        self._number, self._wheels_only = command.number, command.wheels_only
        return self.adapter.targets

    def stop(self, refusal: str = "") -> WheelTargets:
        self.adapter.stop()
        self.aligned, self.pending, self.refusal = False, False, refusal
        self._aligning_beta_rad = None
        return self.adapter.targets

    def follow(
        self, twist_in_body: Twist2D, angles_rad: Sequence[float], speeds_mps: Sequence[float]
    ) -> WheelTargets:
        """Drive a person's twist in any direction, stopping to steer where that takes it.

        While it holds the wheels against a twist, `refusal` says why.
        """
        was_steering, before_rad = self.pending, self.adapter.targets.angles_rad
        self.stop()
        self._wheels_only = False
        if not all(map(math.isfinite, twist_in_body)):
            return self.stop("the twist holds a number that is not finite")
        if is_tiny(twist_in_body):
            return self.stop("the twist is too slow to drive" if any(twist_in_body) else "")
        try:
            targets = wheel_targets(self.adapter.geometry, twist_in_body, before_rad)
        except InfeasibleError as error:
            return self.stop(str(error))
        gap_rad = largest_gap_rad(targets.angles_rad, angles_rad)
        if not was_steering:
            self.pending = gap_rad > _STEER_ROLLING_RAD
        elif largest_gap_rad(targets.angles_rad, before_rad) < _SAME_ANGLE_RAD:
            self.pending = gap_rad > self._aligned_rad
        else:
            # The wheels never settle on angles that keep changing, so near enough has to do.
            self.pending = (
                max(gap_rad, largest_gap_rad(before_rad, angles_rad)) > _STEER_ROLLING_RAD
            )
        if not self.pending:
            self.adapter.targets = targets
            return targets
        self.refusal = "the wheels are still steering to the twist's direction"
        if self._is_still(speeds_mps):
            self.adapter.targets = targets.halted()
        return self.adapter.targets

    def feedback(
        self,
        time_s: float,
        angles_rad: Sequence[float],
        speeds_mps: Sequence[float],
        clamp_position: float,
    ) -> ChassisFeedback:
        return ChassisFeedback(
            time_s,
            tuple(angles_rad),
            tuple(speeds_mps),
            fit_twist(self.adapter.geometry, angles_rad, speeds_mps),
            self.adapter.beta_rad,
            self.aligned,
            self.refusal,
            clamp_position,
            self._number,
            self._wheels_only,
        )

    def save(self) -> list[Any]:
        """All that changes, as plain data."""
        flags = (self.aligned, self.pending, self._wheels_only)
        saved = [self.adapter.targets, self.adapter.beta_rad, flags, self.refusal, self._number]
        return saved if self._aligning_beta_rad is None else [*saved, self._aligning_beta_rad]

    def load(self, saved: Sequence[Any]) -> None:
        targets, beta_rad, flags, refusal, number, *aligning = saved
        angles_rad, speeds_mps = (tuple(map(float, part)) for part in targets)
        if not len(angles_rad) == len(speeds_mps) == len(self.adapter.targets.angles_rad):
            raise ValueError("the number of wheels differs")
        if not all(map(math.isfinite, (*angles_rad, *speeds_mps, beta_rad))):
            raise ValueError("a wheel's target is not finite")
        self.adapter.targets = WheelTargets(angles_rad, speeds_mps)
        self.adapter.beta_rad = float(beta_rad)
        self.aligned, self.pending, self._wheels_only = map(bool, flags)
        self.refusal, self._number = str(refusal), int(number)
        self._aligning_beta_rad = float(aligning[0]) if aligning else None

    def _is_still(self, speeds_mps: Sequence[float]) -> bool:
        return all(abs(speed_mps) <= self._still_mps for speed_mps in speeds_mps)

    def _align(
        self, command: ChassisCommand, angles_rad: Sequence[float], speeds_mps: Sequence[float]
    ) -> None:
        goes_on = (command.number, command.beta_rad) == (self._number, self._aligning_beta_rad)
        chosen = self.stop()
        if not self._is_still(speeds_mps):
            self.pending = True
            return
        if not self.adapter.pre_align(command.beta_rad, command.twist_in_body):
            self.refusal = self.adapter.failure_reason
            return
        self._aligning_beta_rad = command.beta_rad
        shift_rad = largest_axis_gap_rad(self.adapter.targets.angles_rad, chosen.angles_rad)
        if goes_on and shift_rad <= _STEER_ROLLING_RAD:
            self.adapter.targets = chosen  # the wheels would never settle on a twist that wavers
        self.pending = (
            largest_gap_rad(self.adapter.targets.angles_rad, angles_rad) > self._aligned_rad
        )
        if not self.pending:
            self.adapter.activate_motion_frame(command.beta_rad)
            self.aligned = True

    def _move(self, command: ChassisCommand) -> None:
        self._aligning_beta_rad = None
        off_rad = (command.beta_rad - self.adapter.beta_rad + math.pi) % math.tau - math.pi
        if not self.aligned or command.number != self._number:
            # The first reason stands, since it is the cause of the later ones.
            self.stop(self.refusal or f"motion {command.number} was not aligned")
        elif not abs(off_rad) <= SAME_FRAME_RAD:
            self.stop(f"the frame β = {math.degrees(command.beta_rad):.1f}° was not aligned")
        elif not self.adapter.send_body_twist(command.twist_in_body):
            self.stop(self.adapter.failure_reason)
