"""Body twists to wheel targets, in a motion frame that is chosen before the motion begins."""

import math
from collections.abc import Sequence

from uavsim.control.wheel_kinematics import (
    ChassisGeometry,
    GcpMotion,
    InfeasibleError,
    WheelTargets,
    largest_gap_rad,
    wheel_targets,
)
from uavsim.geometry.planar import Twist2D
from uavsim.geometry.pose import wrap_angle

# Well below the slowest creep that a controller asks for.
TINY_MPS, TINY_RADPS = 5e-4, 5e-4
SAME_FRAME_RAD = 1e-6
MOST_SIDESLIP_RAD = math.radians(85.0)  # nearer to 90°, noise would flip the speed's sign
_FLIP_BELOW_MPS = 0.05  # a faster wheel that swung half a turn would drag the body off its path


def is_tiny(twist: Twist2D) -> bool:
    return twist.speed_mps < TINY_MPS and abs(twist.omega_radps) < TINY_RADPS


class MultiWheelChassisAdapter:
    """Turns a body twist into an angle and a speed for each wheel.

    The motion frame is the body's, turned by β. A twist never changes it.

    A method that returns False has stopped the wheels, and `failure_reason` says why.
    """

    def __init__(
        self, geometry: ChassisGeometry, angles_rad: Sequence[float], origin_bias_rad: float = 0.0
    ) -> None:
        """Takes over the wheels' angles and the chassis' frame as they are, and turns nothing."""
        self.geometry = geometry
        self.beta_rad = wrap_angle(0.0 - origin_bias_rad)
        self.targets = WheelTargets(tuple(angles_rad), ()).halted()
        self.failure_reason = ""

    @property
    def origin_bias_rad(self) -> float:
        return 0.0 - self.beta_rad

    def stop(self) -> None:
        """The wheels keep their angles."""
        self.targets, self.failure_reason = self.targets.halted(), ""

    def pre_align(self, beta_rad: float, twist_in_body: Twist2D) -> bool:
        """Turn the standing wheels for a motion that begins with this twist, or else along β."""
        try:
            _require_finite(beta_rad, *twist_in_body)
            if not any(twist_in_body):
                twist_in_body = Twist2D(1.0).rotated(beta_rad)
            # Only its shape matters, so even the slowest twist gives its angles.
            size = max(map(abs, twist_in_body))
            twist = self._checked(Twist2D(*(part / size for part in twist_in_body)), beta_rad)
            targets = wheel_targets(self.geometry, twist, self.targets.angles_rad, most_room=True)
        except InfeasibleError as error:
            return self._refuse(str(error))
        self.targets, self.failure_reason = targets.halted(), ""
        return True

    def activate_motion_frame(self, beta_rad: float) -> None:
        """Call it once the wheels stand pre-aligned."""
        self.beta_rad = wrap_angle(beta_rad)

    def send_body_twist(self, twist_in_body: Twist2D) -> bool:
        """Stop, spin on the spot, or roll in the active motion frame."""
        try:
            _require_finite(*twist_in_body)
            if is_tiny(twist_in_body):
                self.stop()
            else:
                self._drive(self._checked(twist_in_body, self.beta_rad))
        except InfeasibleError as error:
            return self._refuse(str(error))
        return True

    def send_motion(self, motion: GcpMotion) -> bool:
        """Roll by the control points, whose angles count from the motion frame's x axis."""
        try:
            _require_finite(*motion)
            if max(abs(motion.front_rad), abs(motion.rear_rad)) >= math.pi / 2:
                raise InfeasibleError("a control point's angle should be within ±90°")
            self._drive(self._in_body(motion, self.beta_rad))
        except InfeasibleError as error:
            return self._refuse(str(error))
        return True

    def _checked(self, twist_in_body: Twist2D, beta_rad: float) -> Twist2D:
        """The spin or the rolling motion that a twist comes to in the frame `beta_rad`."""
        if twist_in_body.speed_mps < TINY_MPS:
            if abs(wrap_angle(beta_rad)) > SAME_FRAME_RAD:
                raise InfeasibleError("a spin on the spot needs the body's own frame, β = 0")
            return Twist2D(0.0, 0.0, twist_in_body.omega_radps)
        in_frame = twist_in_body.rotated(-beta_rad)
        if abs(in_frame.vx_mps) < in_frame.speed_mps * math.cos(MOST_SIDESLIP_RAD):
            raise InfeasibleError("the twist is nearly perpendicular to the motion frame")
        return self._in_body(GcpMotion.of(in_frame, self.geometry.control_point_radius_m), beta_rad)

    def _in_body(self, motion: GcpMotion, beta_rad: float) -> Twist2D:
        return motion.twist(self.geometry.control_point_radius_m).rotated(beta_rad)

    def _drive(self, twist_in_body: Twist2D) -> None:
        before = self.targets
        targets = wheel_targets(self.geometry, twist_in_body, before.angles_rad)
        flips = largest_gap_rad(targets.angles_rad, before.angles_rad) > math.pi / 2 + 1e-9
        if flips and max(map(abs, targets.speeds_mps)) > _FLIP_BELOW_MPS:
            raise InfeasibleError(
                "a wheel is at its steering stop, and cannot swing round at speed"
            )
        self.targets, self.failure_reason = targets, ""

    def _refuse(self, reason: str) -> bool:
        self.targets, self.failure_reason = self.targets.halted(), reason
        return False


def _require_finite(*numbers: float) -> None:
    if not all(map(math.isfinite, numbers)):
        raise InfeasibleError("the command holds a number that is not finite")
