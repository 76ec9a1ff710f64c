"""A small model of a body on steered wheels, to close the tracking loop around."""

import math
import random
from typing import NamedTuple

import numpy as np

from uavsim.control.fleet.models import FleetState
from uavsim.control.fleet.tracking import FleetController
from uavsim.control.messages import CONTROL_PERIOD_S
from uavsim.control.params import ControlParams
from uavsim.control.tracking.core import TrackingResult
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.geometry.pose import wrap_angle

TICK_S = 0.01
LAG_S, FILTER_S, NOISE_S = 0.05, 0.1, 1.0
STEERING_RADPS, ACCELERATION_MPS2 = math.radians(90), 1.0
NOISE = (0.002, 0.002, math.radians(0.04))


class Plant:
    """Four wheels that lag and saturate. The body moves by their least-squares fit."""

    def __init__(self, pose, reach_m=0.6, delay_ticks=2, noise_seed=None):
        self.pose, self.twist, self.filtered = pose, Twist2D(), Twist2D()
        self.wheels = [(x * reach_m, y * reach_m) for x in (0.8, -0.8) for y in (0.6, -0.6)]
        self.angles, self.speeds = [0.0] * 4, [0.0] * 4
        self._reach_m, self._queue = reach_m, [Twist2D()] * delay_ticks
        self._random = None if noise_seed is None else random.Random(noise_seed)
        self._noise = [self._random.gauss(0, size) if self._random else 0.0 for size in NOISE]

    def align(self, twist):
        self.angles = [math.atan2(v.vy_mps, v.vx_mps) for v in (twist.at(*w) for w in self.wheels)]

    def state(self):
        pose = Pose2D(*(a + b for a, b in zip(self.pose, self._noise, strict=True)))
        return FleetState(0.0, pose, self.filtered.rotated(pose.yaw_rad), True)

    def cycle(self, twist):
        for _ in range(round(CONTROL_PERIOD_S / TICK_S)):
            self._queue.append(twist)
            self._tick(self._queue.pop(0))
        if self._random:
            kept = math.exp(-CONTROL_PERIOD_S / NOISE_S)
            self._noise = [
                kept * old + self._random.gauss(0, size * math.sqrt(1 - kept**2))
                for old, size in zip(self._noise, NOISE, strict=True)
            ]

    def _tick(self, twist):
        def follow(error, rate):
            return max(-rate * TICK_S, min(error * -math.expm1(-TICK_S / LAG_S), rate * TICK_S))

        vx = vy = moment = 0.0
        for n, (x, y) in enumerate(self.wheels):
            wanted = twist.at(x, y).rotated(-self.angles[n])
            if wanted.speed_mps:
                turn = math.remainder(math.atan2(wanted.vy_mps, wanted.vx_mps), math.pi)
                self.angles[n] += follow(turn, STEERING_RADPS)
            speed = math.copysign(wanted.speed_mps, wanted.vx_mps)
            self.speeds[n] += follow(speed - self.speeds[n], ACCELERATION_MPS2)
            u, v, _ = Twist2D(self.speeds[n]).rotated(self.angles[n])
            vx, vy, moment = vx + u, vy + v, moment + x * v - y * u
        self.twist = Twist2D(vx / 4, vy / 4, moment / 4 / self._reach_m**2)
        self.pose = self.pose.advanced(self.twist, TICK_S)
        share = -math.expm1(-TICK_S / FILTER_S)
        self.filtered = Twist2D(
            *(old + share * (new - old) for old, new in zip(self.filtered, self.twist, strict=True))
        )


class Drive(NamedTuple):
    cycles: list
    lateral_rms_m: float  # over time
    lateral_rms_by_distance_m: float
    final_error_m: float
    final_error_deg: float
    last_centimetre_s: float

    @property
    def result(self):
        return self.cycles[-1].output.result


def drive(trajectory, beta_rad, plant, params=None, blind=()):
    """Track to the end, with no state in the cycles `blind`. Errors are of the true pose."""
    controller = FleetController(params or ControlParams())
    controller.start(trajectory, beta_rad)
    cycles, places, speeds = [], [], []
    for number in range(10_000):
        if number not in blind and (number == 0 or number - 1 in blind):
            plant.align(controller.initial_twist(plant.state()))
        cycle = controller.compute(None if number in blind else plant.state(), CONTROL_PERIOD_S)
        cycles.append(cycle)
        if cycle.output.result not in (TrackingResult.TRACKING, TrackingResult.PAUSED):
            break
        places.append(complex(*plant.pose[:2]))
        speeds.append(plant.twist.speed_mps)
        plant.cycle(cycle.motion.twist_in_fleet)
    for _ in range(25):
        plant.cycle(Twist2D())

    path = np.array([complex(*point.pose_in_world[:2]) for point in trajectory.points])
    chords, offsets = np.diff(path), np.array(places)[:, None] - path[:-1]
    squares = np.abs(offsets - (offsets / chords).real.clip(0, 1) * chords).min(axis=1) ** 2
    goal = trajectory.points[-1].pose_in_world
    near = np.abs(np.array(places) - path[-1]) < 0.01
    return Drive(
        cycles,
        math.sqrt(squares.mean()),
        math.sqrt(np.average(squares, weights=speeds)),
        plant.pose.distance_m(goal),
        abs(math.degrees(wrap_angle(plant.pose.yaw_rad - goal.yaw_rad))),
        np.argmin(near[::-1]) * CONTROL_PERIOD_S,
    )
