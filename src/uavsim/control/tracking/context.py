"""What a lateral or a longitudinal controller is given, and what it must offer."""

from typing import NamedTuple, Protocol

from uavsim.control.tracking.gcp import LateralControlCommand
from uavsim.control.trajectory.curve import TrajectoryProjection
from uavsim.geometry.planar import Twist2D


class PathTrackingContext(NamedTuple):
    """One cycle of the controlled body, be it a vehicle or a fleet."""

    twist_in_body: Twist2D
    has_valid_velocity: bool
    projection: TrajectoryProjection
    reference_speed_mps: float  # after start release and braking
    preview_curvature_per_m: float
    dt_s: float
    beta_rad: float
    direction: float  # 1 forward, -1 in reverse; known even while the reference speed is 0

    @property
    def actual_longitudinal_speed_mps(self) -> float:
        """Vβ = cos β · Vx + sin β · Vy."""
        return self.twist_in_body.rotated(-self.beta_rad).vx_mps


class LateralController(Protocol):
    """A steering law, which `PathTrackingCore` calls once a cycle."""

    def compute(self, context: PathTrackingContext) -> LateralControlCommand: ...

    def reset(self) -> None: ...


class LongitudinalController(Protocol):
    """A speed law, which `PathTrackingCore` calls once a cycle."""

    def compute_speed_mps(self, context: PathTrackingContext) -> float: ...

    def reset(self) -> None: ...
