"""One cycle of path tracking, for a vehicle or a fleet. It reads no state and sends nothing."""

import enum
import math
from dataclasses import dataclass
from typing import NamedTuple

from uavsim.control.params import ControlParams
from uavsim.control.tracking.context import (
    LateralController,
    LongitudinalController,
    PathTrackingContext,
)
from uavsim.control.tracking.gcp import GcpMotionCommand
from uavsim.control.tracking.gcp_allocator import GcpCommandAllocator
from uavsim.control.tracking.lateral_controllers import make_lateral_controller
from uavsim.control.tracking.ramps import braking_speed, ramped
from uavsim.control.tracking.speed_pid import PidLongitudinalController
from uavsim.control.trajectory.checks import check_drivable, travel_direction
from uavsim.control.trajectory.curve import Trajectory2D, TrajectoryProjection, TrajectoryProjector
from uavsim.geometry.planar import Pose2D, Twist2D

_ALIGNMENT_SPEED_MPS = 0.05  # only its direction matters
_BLIND_SETTLING_S = 0.5  # the wait for standstill when no velocity can show it


class TrackingResult(enum.Enum):
    IDLE = "idle"
    TRACKING = "tracking"
    PAUSED = "paused"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class PathTrackingCycleOutput(NamedTuple):
    """How tracking stands after one cycle, and the command if it goes on."""

    result: TrackingResult
    command: GcpMotionCommand | None = None  # only while tracking
    projection: TrajectoryProjection | None = None  # the latest
    reason: str = ""


@dataclass
class _Run:
    trajectory: Trajectory2D
    projector: TrajectoryProjector
    beta_rad: float
    direction: float
    projection: TrajectoryProjection | None = None

    def project(self, pose: Pose2D) -> TrajectoryProjection:
        progress_m = self.projection.arc_length_m if self.projection else None
        self.projection = self.projector.project(pose, progress_m)
        return self.projection

    def speed_at_mps(self, arc_length_m: float) -> float:
        return abs(self.trajectory.sample_at_arc_length(arc_length_m).reference_speed_mps)


class PathTrackingCore:
    """Follows a trajectory: takes a pose and a twist each cycle, and returns a command.

    An outcome (completed, failed, cancelled) is repeated until the next `start`. Lower
    `speed_limit_mps` at any time to slow down.
    """

    speed_limit_mps = math.inf

    _reference_mps: float  # both speeds are unsigned
    _speed_mps: float
    _arrived: bool
    _waited_s: float  # since the wheels were told to stop at the end

    def __init__(
        self,
        params: ControlParams,
        lateral: LateralController | None = None,
        longitudinal: LongitudinalController | None = None,
    ) -> None:
        self._params = params
        self._lateral = lateral or make_lateral_controller(params)
        self._longitudinal = longitudinal or PidLongitudinalController(params)
        self._allocator = GcpCommandAllocator(params)
        self._run: _Run | None = None
        self._outcome = PathTrackingCycleOutput(TrackingResult.IDLE)
        self._come_to_rest()

    def start(self, trajectory: Trajectory2D, beta_rad: float = 0.0) -> None:
        """Begin a trajectory. One that cannot be driven is an `InputError`; nothing changes."""
        check_drivable(trajectory, beta_rad, self._params)
        projector = TrajectoryProjector(trajectory, self._params.max_distance_m)
        self._run = _Run(trajectory, projector, beta_rad, travel_direction(trajectory))
        self._come_to_rest()

    def skip_to(self, arc_length_m: float) -> None:
        """Look for the vehicle from here on. Its pose alone cannot tell where a path crosses."""
        if run := self._run:
            pose = run.trajectory.sample_at_arc_length(arc_length_m).pose_in_world
            run.projection = run.projector.project(pose, arc_length_m)

    def initial_command(self, pose: Pose2D) -> GcpMotionCommand:
        """The angles of a start from rest at `pose`, with a token speed. Zero if none is due."""
        if (run := self._run) is None or not all(map(math.isfinite, pose)):
            return GcpMotionCommand()
        self._come_to_rest()
        lateral = self._lateral.compute(self._context(run, run.project(pose), Twist2D(), True, 0.0))
        self._lateral.reset()
        return self._allocator.allocate(lateral, run.direction * _ALIGNMENT_SPEED_MPS)

    def compute(
        self, pose: Pose2D, twist_in_body: Twist2D, velocity_valid: bool, dt_s: float
    ) -> PathTrackingCycleOutput:
        """Run one control cycle, `dt_s` after the last."""
        if (run := self._run) is None:
            return self._outcome
        twist = twist_in_body if velocity_valid else Twist2D()
        if not all(map(math.isfinite, (*pose, *twist))):
            return self.fail("the pose or the velocity is not finite")
        if not 0 <= dt_s < math.inf:
            return self.fail(f"the time step should be finite and not negative, not {dt_s:g} s")

        params, projection = self._params, run.project(pose)
        if problem := _excess(projection, params.max_distance_m, params.max_heading_error_deg):
            return self.fail(f"left the path: {problem}")
        # Arrival latches, so that noise in the pose cannot start the wheels again.
        coasting_m = max(self._speed_mps, params.creep_speed_mps) * params.latency_s
        self._arrived |= run.trajectory.length_m - projection.arc_length_m <= coasting_m
        if self._arrived and self._speed_mps == 0:
            self._waited_s += dt_s
            slow = twist.speed_mps <= params.stopped_speed_mps
            if slow if velocity_valid else self._waited_s >= _BLIND_SETTLING_S:
                return self._finish(projection)

        self._reference_mps = self._next_reference_mps(run, projection, dt_s)
        context = self._context(run, projection, twist, velocity_valid, dt_s)
        lateral = self._lateral.compute(context)
        wanted_mps = run.direction * self._longitudinal.compute_speed_mps(context)
        if not all(map(math.isfinite, (*lateral, wanted_mps))):
            return self.fail("a controller's command is not finite")
        wanted_mps = 0.0 if self._arrived else max(0.0, min(wanted_mps, self._top_mps))
        self._speed_mps = ramped(self._speed_mps, wanted_mps, params.max_acceleration_mps2, dt_s)
        command = self._allocator.allocate(lateral, run.direction * self._speed_mps)
        return PathTrackingCycleOutput(TrackingResult.TRACKING, command, projection)

    def pause_for_unavailable_state(self) -> PathTrackingCycleOutput:
        """Keeps the trajectory and the progress. The next `compute` starts again from rest."""
        if self._run is None:
            return self._outcome
        self._come_to_rest()
        reason = "the state is unavailable"
        return PathTrackingCycleOutput(TrackingResult.PAUSED, None, self._run.projection, reason)

    def fail(self, reason: str) -> PathTrackingCycleOutput:
        """End the run as failed."""
        return self._end(TrackingResult.FAILED, reason)

    def cancel(self) -> PathTrackingCycleOutput:
        """End the run as cancelled."""
        return self._end(TrackingResult.CANCELLED, "cancelled")

    @property
    def _top_mps(self) -> float:
        return min(self._params.max_speed_mps, self.speed_limit_mps)

    def _finish(self, projection: TrajectoryProjection) -> PathTrackingCycleOutput:
        params = self._params
        if problem := _excess(projection, params.goal_distance_m, params.goal_heading_deg):
            return self.fail(f"missed the goal: {problem}")
        return self._end(TrackingResult.COMPLETED, "")

    def _end(self, result: TrackingResult, reason: str) -> PathTrackingCycleOutput:
        if self._run is not None:
            self._outcome = PathTrackingCycleOutput(result, None, self._run.projection, reason)
            self._run = None
            self._come_to_rest()
        return self._outcome

    def _come_to_rest(self) -> None:
        self._reference_mps = self._speed_mps = self._waited_s = 0.0
        self._arrived = False
        self._lateral.reset()
        self._longitudinal.reset()

    def _next_reference_mps(
        self, run: _Run, projection: TrajectoryProjection, dt_s: float
    ) -> float:
        if self._arrived:
            return 0.0
        params, length_m = self._params, run.trajectory.length_m
        planned_mps = abs(projection.reference.reference_speed_mps)
        # A profile in space that starts at zero would hold the vehicle there for ever.
        if projection.arc_length_m < (release_m := min(params.release_distance_m, length_m / 2)):
            planned_mps = max(planned_mps, run.speed_at_mps(release_m))
        braking_mps = braking_speed(
            length_m - projection.arc_length_m, params.acceleration_mps2, params.approach_time_s
        )
        wanted_mps = max(min(planned_mps, braking_mps, self._top_mps), params.creep_speed_mps)
        rising_mps = ramped(self._reference_mps, wanted_mps, params.acceleration_mps2, dt_s)
        return min(wanted_mps, rising_mps)

    def _context(
        self, run: _Run, projection: TrajectoryProjection, twist: Twist2D, valid: bool, dt_s: float
    ) -> PathTrackingContext:
        preview_m = projection.arc_length_m + self._speed_mps * self._params.latency_s
        return PathTrackingContext(
            twist,
            valid,
            projection,
            run.direction * self._reference_mps,
            run.trajectory.sample_at_arc_length(preview_m).curvature_per_m,
            dt_s,
            run.beta_rad,
            run.direction,
        )


def _excess(projection: TrajectoryProjection, most_m: float, most_deg: float) -> str:
    if projection.distance_m > most_m:
        return f"{projection.distance_m:.3f} m away, and the limit is {most_m:g} m"
    if (error_deg := abs(math.degrees(projection.heading_error_rad))) > most_deg:
        return f"the heading is {error_deg:.1f}° off, and the limit is {most_deg:g}°"
    return ""
