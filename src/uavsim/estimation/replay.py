"""Runs one robot's logged readings through a new estimator, and sums up how that did."""

import math
from collections import Counter
from typing import NamedTuple

from uavsim.control.messages import EstimatorDiagnostics, MemberSensors, MemberState
from uavsim.estimation.candidate import Gap
from uavsim.estimation.estimator import StateEstimator
from uavsim.estimation.noise_fit import fit_noise
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import Vector, wrap_angle


class LoggedCycle(NamedTuple):
    """What a log holds of one robot in one cycle."""

    time_s: float
    agent_id: str
    settings: str  # the estimator's, as KEY=VALUE with spaces between
    reinitialisations: int  # so far
    sensors: MemberSensors
    estimated_pose: Pose2D
    true_pose: Pose2D | None = None


class _Sizes:
    """The RMS and the largest of some errors, which are None without any."""

    def __init__(self) -> None:
        self._squares, self._largest, self._count = 0.0, 0.0, 0

    def add(self, size: float) -> None:
        self._squares += size * size
        self._largest = max(self._largest, size)
        self._count += 1

    def figures(self, name: str, unit: str, scale: float) -> dict[str, float | None]:
        rms = scale * math.sqrt(self._squares / self._count) if self._count else None
        largest = scale * self._largest if self._count else None
        return {f"{name}_rms_{unit}": rms, f"{name}_max_{unit}": largest}


class Replay:
    """One robot's estimator, and the figures of its cycles so far."""

    def __init__(self, params: EstimationParams) -> None:
        self.params = params
        self.largest_change_m = 0.0  # from the logged estimate
        self._estimator = StateEstimator(params)
        self._reinitialisations, self._has_truth = 0, False
        self._last = EstimatorDiagnostics()
        self._counts: Counter[str] = Counter()
        self._innovation_m, self._innovation_rad = _Sizes(), _Sizes()
        self._error_m, self._error_rad = _Sizes(), _Sizes()
        self._frame_times_s: list[float] = []
        self._frame_errors: list[Vector] = []

    def update(self, cycle: LoggedCycle) -> MemberState:
        if cycle.reinitialisations != self._reinitialisations:
            self._reinitialisations = cycle.reinitialisations
            self._estimator.reinitialise()
        member = self._estimator.update(cycle.sensors)
        pose, truth = member.state.pose_in_world, cycle.true_pose
        self.largest_change_m = max(self.largest_change_m, pose.distance_m(cycle.estimated_pose))
        self._has_truth = truth is not None
        self._count(member)
        if member.pose_valid and truth:
            distance_m, angle_rad = Gap.between(pose, truth)
            self._error_m.add(distance_m)
            self._error_rad.add(angle_rad)
        if member.pose_valid and (accepted := self._estimator.detour.accepted):
            # The estimate's error changes too slowly for the frame's age to matter.
            shown_s, frame, fused = accepted
            parts = zip(frame, fused, pose, truth or pose, strict=True)
            x_m, y_m, yaw_rad = (seen - then + now - true for seen, then, now, true in parts)
            self._frame_times_s.append(shown_s)
            self._frame_errors.append((x_m, y_m, wrap_angle(yaw_rad)))
        return member

    def summary(self) -> dict[str, float | str | None]:
        counts, noise = self._counts, fit_noise(self._frame_times_s, self._frame_errors)
        events = ("frames", "pose_losses", "jump_candidates", "absorbed_jumps", "slips")
        return {
            "cycles": counts["cycles"],
            "valid_share": counts["valid"] / counts["cycles"],
            **{name: counts[name] for name in events},
            **self._innovation_m.figures("innovation", "mm", 1000),
            **self._innovation_rad.figures("heading_innovation", "deg", math.degrees(1)),
            "detour_latency_s": self._last.detour_latency_s,
            "wheel_scale": self._last.wheel_scale,
            # The estimate follows slow noise, so only about half of that shows against it.
            "noise_against": "truth" if self._has_truth else "estimate",
            "noise_mm": 1000 * noise.position_m if noise else None,
            "noise_deg": math.degrees(noise.heading_rad) if noise else None,
            "noise_correlation_s": noise.correlation_s if noise else None,
            **self._error_m.figures("true_error", "mm", 1000),
            **self._error_rad.figures("true_heading_error", "deg", math.degrees(1)),
            "largest_change_mm": 1000 * self.largest_change_m,
        }

    def _count(self, member: MemberState) -> None:
        last, notes = self._last, member.diagnostics
        is_frame = notes.detour_tick_raw != last.detour_tick_raw
        has_moved_frame = notes.control_from_detour != last.control_from_detour
        self._counts.update(
            cycles=1,
            valid=int(member.pose_valid),
            frames=int(is_frame),
            pose_losses=int(notes.status == "unavailable" != last.status),
            jump_candidates=int(notes.status == "candidate" != last.status),
            absorbed_jumps=int(
                has_moved_frame and bool(last.candidate_reason) and not notes.slip_m
            ),
            slips=int(bool(notes.slip_m) and not last.slip_m),
        )
        if is_frame and notes.allowed_position_innovation_m:
            self._innovation_m.add(notes.position_innovation_m)
            self._innovation_rad.add(notes.heading_innovation_rad)
        self._last = notes
