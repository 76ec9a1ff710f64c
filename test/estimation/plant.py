"""A robot with imperfect wheels and a late, noisy Detour, watched by an estimator."""

import math
import random
from typing import NamedTuple

from uavsim.control.messages import ChassisFeedback, DetourReading, MemberSensors, MemberState
from uavsim.estimation.estimator import StateEstimator
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.geometry.pose import wrap_angle

STEP_S = 0.01
WHEELS_M = [(x, y) for x in (0.6, -0.6) for y in (0.4, -0.4)]
FIRST_TICK = 638_900_000_000_000_000
REST, AHEAD, SPIN = Twist2D(), Twist2D(0.8), Twist2D(0, 0, 0.5)
WANDERING = {"correlation_s": 5, "jitter_steps": 3}  # as the simulator's Detour is by default
# Forward, a bend, reverse, crabbing at 45° and 90°, and a spin; 1 m/s² brakes each in under 1 s.
TOUR = [
    *[(AHEAD, 5), (Twist2D(0.8, 0, 0.3), 4), (REST, 1.5), (Twist2D(-0.8), 5), (REST, 1.5)],
    *[(Twist2D(0.56, 0.56), 4), (REST, 1.5), (Twist2D(0, -0.8), 4), (REST, 1.5)],
    *[(SPIN, 4), (REST, 2), (AHEAD, 3), (REST, 2)],
]


class Cycle(NamedTuple):
    truth: Pose2D
    sensors: MemberSensors
    answer: MemberState

    @property
    def pose(self):
        return self.answer.state.pose_in_world

    @property
    def error_m(self):
        return self.pose.distance_m(self.truth)

    @property
    def error_deg(self):
        return abs(math.degrees(wrap_angle(self.pose.yaw_rad - self.truth.yaw_rad)))

    @property
    def status(self):
        return self.answer.diagnostics.status


class Plant:
    """Tests cause faults by setting the attributes of the second block between runs."""

    def __init__(
        self, seed=1, latency_steps=8, frame_steps=10, noise=1.0, correlation_s=0, jitter_steps=0,
        **settings,
    ):  # fmt: skip
        self.random = random.Random(seed)
        self.wheel_scale = 1 + self.random.choice((-0.01, 0.01))
        self.radii = [self.wheel_scale + self.random.gauss(0, 0.002) for _ in WHEELS_M]
        self.clock_offset_s = self.random.uniform(0, 1e5)
        self.truth = Pose2D(12.0, -7.0, self.random.uniform(-math.pi, math.pi))
        self.twist, self.steps, self.reading = REST, 0, None
        self.frame_steps, self.noise = frame_steps, noise
        self.correlation_s, self.jitter_steps = correlation_s, jitter_steps
        self.errors, self.on_their_way = None, []
        self.past = [self.truth] * (latency_steps + 1)
        keyed = {f"estimation.{name}": str(value) for name, value in settings.items()}
        self.estimator = StateEstimator(EstimationParams.parse(keyed))

        self.map_shift = Pose2D()
        self.frozen = self.wheels_only = False
        self.tick_shift = 0
        self.clamp_position = self.spin_slip = 0.0
        self.drag_in_body = REST
        self.tamper = None  # sensors to other sensors, or to None for a missed cycle

    def started(self):
        assert self.run(REST, 2)[-1].answer.pose_valid
        return self

    def jump(self, east_m=0.0, north_m=0.0, turn_deg=0.0):
        """Shift Detour's map, turning it about the robot."""
        x_m, y_m, _ = self.map_shift.compose(self.truth)
        moved = Pose2D(x_m + east_m, y_m + north_m, math.radians(turn_deg))
        self.map_shift = moved.compose(Pose2D(-x_m, -y_m)).compose(self.map_shift)

    def tour(self):
        return [cycle for twist, seconds in TOUR for cycle in self.run(twist, seconds)]

    def run(self, target, seconds):
        cycles = []
        for _ in range(round(seconds / STEP_S / 2)):
            self._step(target)
            self._step(target)
            chassis = ChassisFeedback(
                time_s=self.clock_offset_s + self.steps * STEP_S,
                twist_in_body=self._wheel_twist(),
                clamp_position=self.clamp_position,
                wheels_only=self.wheels_only,
            )
            sensors = MemberSensors(chassis, self.reading)
            if sensors := self.tamper(sensors) if self.tamper else sensors:
                cycles.append(Cycle(self.truth, sensors, self.estimator.update(sensors)))
        return cycles

    def _step(self, target):
        before = self.twist
        share = min(1, STEP_S / max(math.dist(target, before), 1e-12))
        self.twist = Twist2D(*(a + share * (b - a) for a, b in zip(before, target, strict=True)))
        parts = zip(before, self.twist, self.drag_in_body, strict=True)
        self.truth = self.truth.advanced(Twist2D(*((a + b) / 2 + c for a, b, c in parts)), STEP_S)
        self.past = [*self.past[1:], self.truth]
        self.steps += 1
        if self.steps % self.frame_steps == 0:
            late_steps = (
                round(self.random.uniform(0, self.jitter_steps)) if self.jitter_steps else 0
            )
            self.on_their_way.append((self.steps + late_steps, self.frame()))
        while self.on_their_way and self.on_their_way[0][0] <= self.steps:
            _, reading = self.on_their_way.pop(0)
            self.reading = self.reading if self.frozen else reading

    def frame(self):
        errors = [self.noise * self.random.gauss(0, sigma) for sigma in (5, 5, 0.1)]
        if self.correlation_s and self.errors:
            kept = math.exp(-self.frame_steps * STEP_S / self.correlation_s)
            pairs = zip(self.errors, errors, strict=True)
            errors = [kept * old + math.sqrt(1 - kept**2) * new for old, new in pairs]
        self.errors = errors
        x_m, y_m, yaw_rad = self.map_shift.compose(self.past[0])
        return DetourReading(
            1000 * x_m + errors[0],
            1000 * y_m + errors[1],
            math.degrees(yaw_rad) + errors[2],
            FIRST_TICK + self.tick_shift + self.steps * 100_000,
            l_step=2,
        )

    def _wheel_twist(self):
        vx = vy = moment = 0.0
        turning = self.twist._replace(omega_radps=self.twist.omega_radps * (1 + self.spin_slip))
        for (x_m, y_m), radius in zip(WHEELS_M, self.radii, strict=True):
            gain = (1 + self.random.gauss(0, 0.002)) / radius
            along, across, _ = turning.at(x_m, y_m)
            vx, vy = vx + gain * along, vy + gain * across
            moment += gain * (x_m * across - y_m * along)
        return Twist2D(vx / 4, vy / 4, moment / sum(x * x + y * y for x, y in WHEELS_M))
