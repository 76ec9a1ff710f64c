"""Random drives through a town, by a car whose tyres slip and whose sensors are off.

The car is a linear single-track model, which shares no code with the twin's.
"""

import cmath
import math
import random
from collections.abc import Iterator
from typing import NamedTuple

import pymap3d

ORIGIN = (48.137, 11.575, 0.0)
STEP_S = 0.02
_FRONT_M, _REAR_M, _RATIO = 1.2, 1.48, 15.5  # from the centre of mass to the axles
_FRONT_RAD_PER_MPS2, _REAR_RAD_PER_MPS2 = (math.radians(deg) / 9.80665 for deg in (5.0, 3.0))
_SLIPS_FROM_MPS, _SUBSTEPS = 3.0, 2
UNDERSTEER_DEG_PER_G = 2.0


class Receiver(NamedTuple):
    rate_hz: int = 1
    noise_m: float = 1.5  # on each axis
    antenna_m: complex = 0j  # ahead + left·j
    delay_s: float = 0.0


COARSE, RTK = Receiver(), Receiver(10, 0.02)


class Sample(NamedTuple):
    drive: dict
    axle_m: complex  # the truth, east + north·j
    yaw_rad: float


def _wishes(draws: random.Random) -> Iterator[tuple[float, float]]:
    """The speed and curvature that the driver wants at each step."""
    while True:
        side, corner_m = draws.choice((-1, 1)), draws.uniform(8, 25)
        corner_mps = math.sqrt(2.0 * corner_m)
        legs = [(draws.uniform(8, 17), draws.gauss(0, 0.003), draws.uniform(8, 30))]
        if draws.random() < 0.3:
            legs.append((0.0, 0.0, draws.uniform(10, 25)))
            legs += [(-1.5, side / 7, 6.0), (0.0, 0.0, 2.0)] * (draws.random() < 0.3)
        legs += [
            (corner_mps, 0.0, 6.0),
            (corner_mps, side / corner_m, 1.57 * corner_m / corner_mps),
        ]
        for speed_mps, curvature_per_m, seconds in legs:
            yield from [(speed_mps, curvature_per_m)] * round(seconds / STEP_S)


def _towards(value: float, wanted: float, most: float) -> float:
    return value + max(-most, min(most, wanted - value))


def town_drive(
    seed: int,
    seconds: float,
    receiver: Receiver = COARSE,
    steer_offset_deg: float = 1.0,
    speed_factor: float = 1.02,
) -> Iterator[Sample]:
    """It starts at `ORIGIN`, facing any way."""
    draws, errors = random.Random(seed), random.Random(-seed - 1)
    axle_m, yaw_rad = 0j, draws.uniform(-math.pi, math.pi)
    speed_mps = wheels_rad = side_mps = yaw_radps = 0.0
    wheelbase_m, step_s, antennas_m = _FRONT_M + _REAR_M, STEP_S / _SUBSTEPS, []
    for number, (wanted_mps, wanted_per_m) in zip(range(round(seconds / STEP_S)), _wishes(draws)):  # noqa: B905
        drive = {
            "msgType": "drive",
            "ts": 1_737_388_800_000 + 20 * number,
            "seq": number + 1,
            "speed": round(abs(speed_mps) * 3.6 * speed_factor, 2),
            "steer": round(steer_offset_deg - math.degrees(wheels_rad) * _RATIO, 1),
            "gear": -1 if speed_mps < 0 else 1,
            "imu": {"gz": -yaw_radps + 0.005},
        }
        antennas_m.append(axle_m + receiver.antenna_m * cmath.rect(1, yaw_rad))
        if number % round(1 / STEP_S / receiver.rate_hz) == 0:
            fix_m = antennas_m[max(number - round(receiver.delay_s / STEP_S), 0)]
            fix_m += complex(errors.gauss(0, receiver.noise_m), errors.gauss(0, receiver.noise_m))
            lat, lng, _ = pymap3d.enu2geodetic(fix_m.real, fix_m.imag, 0.0, *ORIGIN)
            drive["gps"] = {"lat": float(lat), "lng": float(lng), "accuracy": receiver.noise_m}
        yield Sample(drive, axle_m, yaw_rad)
        for _ in range(_SUBSTEPS):
            speed_mps = _towards(speed_mps, wanted_mps, 2.0 * step_s)
            wheels_rad = _towards(wheels_rad, math.atan(wanted_per_m * wheelbase_m), 0.4 * step_s)
            if speed_mps < _SLIPS_FROM_MPS:
                side_mps, yaw_radps = 0.0, speed_mps * math.tan(wheels_rad) / wheelbase_m
            else:  # `side_mps` is the rear axle's, and each axle's force is per its own load
                front_slip = math.tan(wheels_rad) - (side_mps + wheelbase_m * yaw_radps) / speed_mps
                front = front_slip / _FRONT_RAD_PER_MPS2
                rear = -side_mps / speed_mps / _REAR_RAD_PER_MPS2
                side_mps += (rear - speed_mps * yaw_radps) * step_s
                yaw_radps += (front - rear) / wheelbase_m * step_s
            heading = cmath.rect(1, yaw_rad + yaw_radps * step_s / 2)
            axle_m += complex(speed_mps, side_mps) * heading * step_s
            yaw_rad += yaw_radps * step_s
