"""Drives a twin through random towns for ten minutes, and prints the table in the guide to GNSS.

python -m benchmarks.twin_gnss [--seeds 50]
"""

import argparse
import math

import numpy as np

from benchmarks.workloads.drives import COARSE, ORIGIN, RTK, STEP_S, Receiver, town_drive
from uavsim.geometry.pose import Pose
from uavsim.twin.geodesy import Anchor
from uavsim.twin.messages import DriveData, VehicleParams
from uavsim.twin.motion import Car

MINUTE = round(60 / STEP_S)


def errors_m(seed: int, receiver: Receiver) -> np.ndarray:
    car, misses_m = Car(VehicleParams(gps_forward=0), Pose(), Anchor(*ORIGIN)), []
    for number, sample in enumerate(town_drive(seed, 600, receiver)):
        drive = DriveData.model_validate(sample.drive)
        place = car.advance(drive, STEP_S * bool(number), number * STEP_S).pos
        misses_m.append(abs(complex(place.x, place.z) - sample.axle_m))
    return np.array(misses_m)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    seeds = range(1, parser.parse_args().seeds + 1)
    for receiver, bound_m in ((COARSE, 2.5), (RTK, 0.1)):
        runs_m = np.array([errors_m(seed, receiver) for seed in seeds])
        for minutes in (1, 3):
            late_m = runs_m[:, minutes * MINUTE :]
            print(
                f"| {receiver.rate_hz} Hz, {receiver.noise_m} m | {minutes} min "
                f"| {math.sqrt((late_m**2).mean(1).max()):.3f} m | {late_m.max():.3f} m "
                f"| {(late_m.max(1) <= bound_m).sum()} of {len(seeds)} within {bound_m} m |",
                flush=True,
            )


if __name__ == "__main__":
    main()
