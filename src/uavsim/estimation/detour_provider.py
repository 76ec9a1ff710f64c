"""Decides which of Detour's frames to believe, and keeps the control pose continuous."""

import math
from collections import deque

from uavsim.control.fleet.formation import MEMBER_REACH_M
from uavsim.control.messages import ROUNDING_S, DetourReading, EstimatorDiagnostics, VehicleState
from uavsim.errors import quoted
from uavsim.estimation.candidate import Gap, JumpCandidate
from uavsim.estimation.detour_velocity import DetourVelocity
from uavsim.estimation.detour_wire import is_in_range, pose_in_detour
from uavsim.estimation.odometry import OdometrySample, WheelOdometry
from uavsim.estimation.params import EstimationParams
from uavsim.estimation.pose_filter import Latency, PoseFilter
from uavsim.estimation.slip_monitor import Slip, SlipMonitor
from uavsim.estimation.source_clock import JITTER_S, SourceClock
from uavsim.geometry.planar import Pose2D, Twist2D

GATE_SIGMAS = 3.0  # of the prediction's own error, added to the allowed innovation
LONGEST_PREDICTION_S = 0.25  # the filter's steps are linearised, so keep them short
UNDOABLE_JUMPS = 16  # more than fit into the frames that the slip monitor keeps


class DetourVehicleStateProvider:
    """Makes a continuous pose of Detour's frames, which may be late, jump or stop.

    Call `update` or `coast` once a cycle, after the odometry has had that cycle's sample.
    """

    def __init__(self, params: EstimationParams, odometry: WheelOdometry) -> None:
        self._params = params
        self._odometry = odometry
        self._largest_jump = Gap(params.max_jump_m, math.radians(params.max_jump_deg))
        self._filter: PoseFilter | None = None
        self._first_latency = self._told_latency
        # Of a frame that this cycle has accepted: its moment, itself, and the pose made of it.
        self.accepted: tuple[float, Pose2D, Pose2D] | None = None
        self.reinitialise()

    def reinitialise(self) -> None:
        """Forget all but the latency, and take Detour's frame as the control frame again."""
        self._first_latency = self._latency
        self.control_from_detour = Pose2D()
        self._before_jumps: deque[tuple[float, Pose2D]] = deque(maxlen=UNDOABLE_JUMPS)
        self._slip_monitor = SlipMonitor(self._params)
        self._slip: Slip | None = None  # a certain one lasts until the pose is found again
        self._clock = SourceClock()
        self._filter = None
        self._velocity = DetourVelocity(self._params, Pose2D(), 0.0)
        self._candidate: JumpCandidate | None = None
        self._previous_frame = Pose2D()
        self._tick = self._l_step = 0
        self._innovation = self._allowed = Gap(0.0, 0.0)
        self._heading_doubted_s = math.inf
        # The agreeing frames that are still needed before each can be trusted.
        self._pose_wait = self._heading_wait = self._params.startup_frames
        self._loss = "waiting for Detour"
        self._starting = True
        self._recovering = self._coasting = self.may_have_slipped = False

    def update(self, reading: DetourReading | None) -> None:
        now_s, params = self._odometry.time_s, self._params
        self._coasting, self.accepted = False, None
        if reading is not None:
            self._read(reading)
        self._keep_up()
        if self._filter and now_s - self._clock.arrival_s > params.stale_after_s + ROUNDING_S:
            self._lose(_fault(reading) or "Detour's tick does not advance", heading_too=True)
        if self._candidate:
            self._candidate.during_spin |= self._odometry.spinning
            if self._has_expired(self._candidate.began_s) and not self.may_have_slipped:
                self._settle(self._candidate)
        if self._has_expired(self._heading_doubted_s):
            self._lose(self._loss or "Detour's heading disagrees with the wheels", heading_too=True)

    def coast(self) -> None:
        """A cycle of a spin on wheel odometry, in which Detour is left alone."""
        self._coasting = True
        self.doubt_wheels("the pose rests on the wheels alone")
        self._keep_up()

    def doubt_wheels(self, reason: str) -> None:
        """Withhold the pose. Where Detour's next frames disagree, the pose moves to them."""
        self.may_have_slipped = not self._starting
        self._candidate, self._recovering, self._heading_doubted_s = None, False, math.inf
        self._slip = None
        self._slip_monitor.forget()
        self._lose(reason, heading_too=True)

    def begin_post_rotation_position_recovery(self) -> None:
        """Withhold the pose until frames taken at a standstill have confirmed it."""
        if not self._slip_m:
            self._recovering = True
            self._lose("confirming the position after a spin")

    def predicted_pose(self) -> Pose2D:
        """The best guess, trusted or not."""
        return self._filter.pose_at(self._odometry.latest) if self._filter else Pose2D()

    def try_get_state(self) -> VehicleState | None:
        if self._pose_wait or self._heading_wait:
            return None
        twist = self._velocity.twist_in_body
        time_s = self._odometry.chassis_time_s
        return VehicleState(time_s, self.predicted_pose(), twist or Twist2D(), twist is not None)

    def try_get_heading_rad(self) -> float | None:
        """Still answers when only the position is in doubt."""
        return None if self._heading_wait else self.predicted_pose().yaw_rad

    def diagnostics(self) -> EstimatorDiagnostics:
        return EstimatorDiagnostics(
            self._status(),
            self._loss,
            self._candidate.reason if self._candidate else "",
            self._tick,
            self._l_step,
            max(self._odometry.time_s - self._clock.arrival_s, 0.0),
            self._clock.interval_s,
            self._odometry.chassis_time_s,
            self._innovation.distance_m,
            self._allowed.distance_m,
            self._innovation.angle_rad,
            self._allowed.angle_rad,
            self.control_from_detour,
            self._wheel_scale,
            self._slip_monitor.pose_in_detour(self._odometry.latest),
            self._slip_m,
            self._slip is not None and not self._slip.is_certain,
            self._latency.mean_s,
        )

    @property
    def _told_latency(self) -> Latency:
        return Latency(self._params.detour_latency_s, self._params.latency_error_s)

    @property
    def _latency(self) -> Latency:
        return self._filter.latency if self._filter else self._first_latency

    @property
    def _wheel_scale(self) -> float:
        return self._filter.wheel_scale if self._filter else self._params.wheel_scale

    @property
    def _slip_m(self) -> float:
        return self._slip.length_m if self._slip and self._slip.is_certain else 0.0

    def _status(self) -> str:
        if self._coasting:
            return "wheels_only"
        if self._starting:
            return "initialising"
        if self._loss:
            return "recovering" if self._recovering else "unavailable"
        if self._candidate:
            return "candidate"
        return "standstill" if self._odometry.standstill else "tracking"

    def _read(self, reading: DetourReading) -> None:
        if reading.error:
            self._lose(_fault(reading), heading_too=True)
            return
        if not is_in_range(reading):
            return
        self._tick, self._l_step = reading.tick, reading.l_step
        if not self._clock.is_new(reading.tick, self._odometry.time_s):
            return
        sample = self._odometry.at(self._clock.arrival_s - self._latency.mean_s)
        self._watch_for_slip(pose_in_detour(reading), sample)
        frame = self.control_from_detour.compose(pose_in_detour(reading))
        # At the start, the estimate may be the outlier and the frames right.
        if self._filter is None or (self._starting and self._is_outvoted()):
            self._filter = PoseFilter(self._params, frame, sample, self._first_latency)
            self._velocity = DetourVelocity(self._params, frame, self._clock.arrival_s)
            self._candidate, self._heading_doubted_s = None, math.inf
            self._pose_wait = self._heading_wait = self._params.startup_frames - 1
            self._loss = "averaging Detour's first frames"
        else:
            self._filter.predict(sample)
            if not self._starting:  # until then the clock only settles on the usual delay
                self._filter.loosen_latency(min(abs(self._clock.shift_s), JITTER_S))
            self._judge(frame, self._filter)
        self._previous_frame = frame
        if not (self._pose_wait or self._heading_wait):
            self._loss, self._starting, self._recovering = "", False, False

    def _watch_for_slip(self, raw: Pose2D, sample: OdometrySample) -> None:
        self._slip_monitor.add(raw, sample, self._wheel_scale)
        if self._filter is None or self._starting or self.may_have_slipped:
            return
        self._slip = slip = self._slip_monitor.find_slip()
        if not (slip and slip.is_certain):
            return
        # What was taken for jumps, and learned about the wheels and the latency, was this slip.
        while self._before_jumps and self._before_jumps[-1][0] > slip.began_s:
            _, self.control_from_detour = self._before_jumps.pop()
        pose = self._filter.pose_at(sample)
        self._filter = PoseFilter(self._params, pose, sample, self._told_latency)
        self._candidate, self._recovering, self.may_have_slipped = None, False, True
        self._lose("the wheels have slipped", heading_too=True)

    def _is_outvoted(self) -> bool:
        return self._candidate is not None and self._candidate.consistent

    def _judge(self, frame: Pose2D, pose_filter: PoseFilter) -> None:
        expected = pose_filter.expected_frame()
        self._innovation = Gap.between(frame, expected)
        self._allowed = self._allowance(pose_filter)
        heading_agrees = self._innovation.angle_rad <= self._allowed.angle_rad
        unsettled = self._recovering and not self._odometry.standstill
        if self._recovering and not unsettled and self._candidate and self._candidate.during_spin:
            self._candidate = None  # what the spin saw is no evidence; look again at rest

        if not heading_agrees:
            self._heading_doubted_s = min(self._heading_doubted_s, self._odometry.time_s)
        elif not self.may_have_slipped:
            self._heading_doubted_s = math.inf
            self._heading_wait = max(self._heading_wait - 1, 0)

        reason = self._objection(frame, expected)
        if not reason:
            self._candidate = None
            self._accept(frame, pose_filter)
            if not unsettled:
                self._pose_wait = max(self._pose_wait - 1, 0)
            return
        if self._candidate and heading_agrees and not self.may_have_slipped:
            pose_filter.correct(frame, heading_only=True)
        candidate = self._doubt(frame, expected, reason)
        candidate.during_spin |= unsettled
        if self._slip_m and not self._odometry.standstill:
            self._candidate = None  # the wheels may still be slipping; look again at rest
        elif self.may_have_slipped and candidate.consistent:
            self._forgive_slip(frame, candidate.size, pose_filter)

    def _allowance(self, pose_filter: PoseFilter) -> Gap:
        params, largest = self._params, self._largest_jump
        error_m, error_rad = pose_filter.expected_error()
        interval_s = min(self._clock.interval_s, params.stale_after_s)
        turned_rad = abs(pose_filter.sample.twist_in_body.omega_radps) * interval_s
        base_m, base_rad = params.position_innovation_m, math.radians(params.heading_innovation_deg)
        # However long the wheels were alone, a large jump must never come to look like drift.
        return Gap(
            max(base_m, min(base_m + GATE_SIGMAS * error_m, largest.distance_m)),
            max(base_rad, min(base_rad + GATE_SIGMAS * error_rad, largest.angle_rad))
            + params.heading_allowance * turned_rad,
        )

    def _objection(self, frame: Pose2D, expected: Pose2D) -> str:
        if self.may_have_slipped:
            return "first frames after " + ("slip" if self._slip_m else "doubtful wheel feedback")
        since_s = self._clock.arrival_s - self._velocity.time_s
        if not self._is_plausible(self._velocity.frame, frame, since_s):
            return "implausible motion"
        if self._innovation.distance_m > self._allowed.distance_m:
            return "moved at a standstill" if self._odometry.standstill else "position innovation"
        if self._innovation.angle_rad > self._allowed.angle_rad:
            return "heading innovation"
        # A jump near the gate has frames on both sides of it: go by the better explanation.
        if self._candidate and not self._candidate.size.within(_halved(self._allowed)):
            misfit = self._candidate.misfit(frame, expected)
            if misfit.share_of(self._allowed) < self._innovation.share_of(self._allowed):
                return self._candidate.reason
        return ""

    def _is_plausible(self, earlier: Pose2D, frame: Pose2D, interval_s: float) -> bool:
        reach = Gap(
            self._params.max_speed_mps * interval_s + self._allowed.distance_m,
            self._params.max_yaw_rate_radps * interval_s + self._allowed.angle_rad,
        )
        return Gap.between(earlier, frame).within(reach)

    def _accept(self, frame: Pose2D, pose_filter: PoseFilter) -> None:
        pose_filter.correct(frame)
        self.accepted = pose_filter.sample.time_s, frame, pose_filter.pose_at(pose_filter.sample)
        self._velocity.add(frame, self._clock.arrival_s, self._odometry.standstill)

    def _doubt(self, frame: Pose2D, expected: Pose2D, reason: str) -> JumpCandidate:
        if self._candidate is None:
            self._candidate = JumpCandidate(self._params, reason, self._odometry.time_s)
        fits = self._candidate.misfit(frame, expected).within(self._allowed)
        plausible = self._is_plausible(self._previous_frame, frame, self._clock.interval_s)
        self._candidate.add(frame, expected, continues=fits and plausible)
        if self._pose_wait:
            self._lose(self._loss)
        return self._candidate

    def _forgive_slip(self, frame: Pose2D, size: Gap, pose_filter: PoseFilter) -> None:
        """Here the wheels are the likelier culprit, so the pose moves and the frame stays."""
        rolled_m = self._slip_monitor.travel_m - self._slip.began_travel_m if self._slip else 0.0
        most_rad = math.radians(self._params.max_slip_deg) + rolled_m / MEMBER_REACH_M
        if size.within(Gap(self._params.max_jump_m + rolled_m, most_rad)):
            pose_filter.loosen(*size)
            self._accept(frame, pose_filter)
            self._candidate, self._slip, self.may_have_slipped = None, None, False
            self._slip_monitor.forget()
            self._heading_doubted_s = math.inf
        else:
            self._lose(f"Detour is {_described(size)} from the wheels, more than slip explains")

    def _settle(self, candidate: JumpCandidate) -> None:
        """The window is over: absorb the jump, or give up the pose."""
        if self._starting:
            return
        size, frame = candidate.size, self._previous_frame
        rewritten = candidate.correction.compose(self.control_from_detour)
        raw = self.control_from_detour.relative(frame)
        if not candidate.consistent:
            self._lose("Detour disagrees with the wheels and has not settled")
        elif not size.within(self._largest_jump):
            self._lose(f"Detour jumped by {_described(size)}")
        elif candidate.during_spin:
            self._lose("Detour jumped during a spin")
        elif rewritten.compose(raw).distance_m(raw) > self._params.max_offset_m:
            self._lose("Detour's jumps add up to more than estimation.max_offset_m")
        else:
            self._before_jumps.append((self._odometry.time_s, self.control_from_detour))
            self.control_from_detour = rewritten
            self._previous_frame = rewritten.compose(raw)
            self._velocity.add(
                self._previous_frame, self._clock.arrival_s, self._odometry.standstill
            )
            self._candidate, self._heading_doubted_s = None, math.inf

    def _has_expired(self, began_s: float) -> bool:
        return self._odometry.time_s - began_s > self._params.candidate_window_s - ROUNDING_S

    def _keep_up(self) -> None:
        due_s = self._odometry.time_s - self._latency.mean_s
        if self._filter and due_s - self._filter.sample.time_s > LONGEST_PREDICTION_S:
            self._filter.predict(self._odometry.at(due_s))

    def _lose(self, reason: str, heading_too: bool = False) -> None:
        self._loss = reason
        self._pose_wait = max(self._pose_wait, self._params.resume_frames)
        if heading_too:
            self._heading_wait = max(self._heading_wait, self._params.resume_frames)


def _fault(reading: DetourReading | None) -> str:
    if reading is None:
        return "Detour does not answer"
    if reading.error:
        return f"Detour reports {quoted(reading.error)}"
    return "" if is_in_range(reading) else "Detour's numbers are out of range"


def _halved(gap: Gap) -> Gap:
    return Gap(gap.distance_m / 2, gap.angle_rad / 2)


def _described(gap: Gap) -> str:
    return f"{gap.distance_m:.2f} m and {math.degrees(gap.angle_rad):.1f}°"
