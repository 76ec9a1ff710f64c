"""Writes config/twin/sample-drive.csv: a made-up minute on CityRoad, from SpawnPoint_A."""

import csv
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uavsim.twin.messages import VehicleParams
from uavsim.twin_service.controller.sources import SAMPLE_DRIVE

CAR, TRACK_M, STEP_S = VehicleParams(), 1.55, 0.02
# Where the middles of the lanes meet, as east and north, and each turn's radius, left positive.
CORNERS_M = ((-18.25, -48), (-18.25, 18.25), (21.75, 18.25), (21.75, 61.75), (-32, 61.75))
RADII_M = (-6.0, 8.0, 8.0)
EASING_M = 4.0  # in which the wheel is turned in, or back
WHEEL_TO_ENGINE = {-1: 13.0, 0: 0.0, 1: 13.0, 2: 8.0}
HEADINGS = (
    "time_s speed_kmh steer_deg gear throttle brake handbrake wheelRpm.fl wheelRpm.fr wheelRpm.rl "
    "wheelRpm.rr engine.rpm imu.ax imu.az imu.gz "
    "lights.head lights.turn lights.brake lights.reverse"
)


class Turn(NamedTuple):
    start_m: float
    radius_m: float

    @property
    def end_m(self) -> float:
        return self.start_m + abs(self.radius_m) * math.pi / 2 + EASING_M

    def curvature_per_m(self, along_m: float) -> float:
        inside_m = min(along_m - self.start_m, self.end_m - along_m)
        return min(max(inside_m / EASING_M, 0), 1) / self.radius_m


def plan() -> tuple[list[Turn], float]:
    """The turns, and the length of the route."""
    turns, along_m, cut_m = [], 0.0, 0.0
    for leg, radius_m in zip(itertools.pairwise(CORNERS_M), RADII_M, strict=False):
        shape = Turn(0, radius_m)
        yaws_rad = np.cumsum([shape.curvature_per_m(s) for s in np.arange(0, shape.end_m, 1e-3)])
        reach_m = np.cos(yaws_rad * 1e-3).sum() * 1e-3
        turns.append(Turn(along_m + math.dist(*leg) - cut_m - reach_m, radius_m))
        along_m, cut_m = turns[-1].end_m, reach_m
    return turns, along_m + math.dist(*CORNERS_M[-2:]) - cut_m


TURNS, LENGTH_M = plan()


def motion() -> Iterator[tuple[float, float, int]]:
    """Distance along the route, signed speed and gear, at each step."""
    along_m = speed_mps = 0.0

    def step(wanted_mps: float, most_mps2: float, gear: int) -> tuple[float, float, int]:
        nonlocal along_m, speed_mps
        change_mps = min(max(wanted_mps - speed_mps, -most_mps2 * STEP_S), most_mps2 * STEP_S)
        along_m += (speed_mps + change_mps / 2) * STEP_S
        speed_mps += change_mps
        return along_m, speed_mps, gear

    def hold(wanted_mps: float, most_mps2: float, gear: int, seconds: float) -> Iterator:
        return (step(wanted_mps, most_mps2, gear) for _ in range(round(seconds / STEP_S)))

    yield from hold(0, 1, 0, 2)
    while along_m < LENGTH_M - 8:
        is_near = any(turn.start_m - 11 < along_m < turn.end_m - 2 for turn in TURNS)
        wanted_mps = 3.5 if is_near else 11.0 if along_m > TURNS[-1].start_m else 7.0
        yield step(wanted_mps, 1.8, 1 if speed_mps < 3 else 2)
    yield from hold(0, 7.5, 2, 3.5)
    yield from hold(0, 1, -1, 1)
    yield from hold(-1.5, 0.8, -1, 6)
    yield from hold(0, 1, -1, 2)
    yield from hold(0, 1, 0, 2)


def rows() -> Iterator[list[float]]:
    steps = list(motion())
    before_mps, has_braked_hard = 0.0, False
    for number, (along_m, speed_mps, gear) in enumerate(steps):
        left_per_m = sum(turn.curvature_per_m(along_m) for turn in TURNS)
        ahead_mps2, before_mps = (speed_mps - before_mps) / STEP_S, speed_mps
        has_braked_hard |= ahead_mps2 < -5
        gaining_mps2 = ahead_mps2 * (-1 if gear < 0 else 1)
        throttle = 0.1 + gaining_mps2 / 4 if speed_mps and gaining_mps2 >= 0 else 0
        brake = max(-gaining_mps2 / 8, 0) if speed_mps else 0.3 * bool(gear)
        rpm = abs(speed_mps) / CAR.wheel_radius * 30 / math.pi
        wheel_rpms = [
            rpm * math.hypot(1 - left_per_m * side * TRACK_M / 2, left_per_m * ahead_m)
            for ahead_m in (CAR.wheelbase, 0)
            for side in (1, -1)
        ]
        signalled = [turn for turn in TURNS if turn.start_m - 14 < along_m < turn.end_m - 2]
        indicator = (1 if signalled[0].radius_m > 0 else 2) if signalled else 3 * has_braked_hard
        steer_deg = -math.degrees(math.atan(left_per_m * CAR.wheelbase)) * CAR.steering_ratio
        yield [
            *(round(value, 2) for value in (number * STEP_S, abs(speed_mps) * 3.6, steer_deg)),
            *(gear, round(throttle, 2), round(brake, 2), gear == 0),
            *map(round, [*wheel_rpms, max(800, rpm * WHEEL_TO_ENGINE[gear])]),
            *(round(ahead_mps2, 2), round(-(speed_mps**2) * left_per_m, 2)),
            *(round(-speed_mps * left_per_m, 3), 1, indicator, brake > 0, gear < 0),
        ]


if __name__ == "__main__":
    with SAMPLE_DRIVE.open("w", newline="", encoding="utf-8") as stream:
        stream.write(
            "# A synthetic drive. No car was measured: tools/make_sample_drive.py made it.\n"
        )
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(HEADINGS.split())
        writer.writerows([f"{value + 0:g}" if value else "0" for value in row] for row in rows())
