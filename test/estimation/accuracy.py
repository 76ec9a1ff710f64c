"""Prints the estimator's errors and cost over 50 seeds: `python test/estimation/accuracy.py`."""

import time

import numpy as np
from plant import STEP_S, Plant

from uavsim.estimation.detour_wire import pose_in_detour

FIRST_LEG = round(5 / STEP_S / 2)  # cycles


def errors_of_a_tour(seed, latency_steps):
    """For each cycle, the raw and the fused pose in the true body frame, and any doubt."""
    return np.array(
        [
            (
                *cycle.truth.relative(pose_in_detour(cycle.sensors.detour)),
                *cycle.truth.relative(cycle.pose),
                bool(cycle.answer.diagnostics.candidate_reason),
            )
            for cycle in Plant(seed, latency_steps).started().tour()
        ]
    )


def report(name, errors):
    errors = errors.reshape(-1, 3) * (1000, 1000, 180 / np.pi)
    x_mm, y_mm, yaw_deg = np.sqrt(np.mean(errors**2, axis=0))
    worst_mm, worst_deg = np.hypot(errors[:, 0], errors[:, 1]).max(), np.abs(errors[:, 2]).max()
    print(
        f"  {name:<20}RMS {x_mm:.2f} mm, {y_mm:.2f} mm, {yaw_deg:.3f}°;"
        f" worst {worst_mm:.1f} mm, {worst_deg:.2f}°"
    )


if __name__ == "__main__":
    inputs = [cycle.sensors for cycle in Plant().tour()]
    estimator, began_s = Plant().estimator, time.process_time()
    for sensors in inputs:
        estimator.update(sensors)
    print(f"{(time.process_time() - began_s) / len(inputs) * 1e6:.0f} µs a cycle")

    for latency_steps in (8, 9):
        tours = np.array([errors_of_a_tour(seed, latency_steps) for seed in range(1, 51)])
        print(f"{latency_steps}0 ms of latency: {tours[..., 6].sum():.0f} cycles with a candidate")
        report("raw", tours[..., :3])
        report("raw, at the end", tours[:, -1, :3])
        report("fused", tours[..., 3:6])
        report("fused, after 5 s", tours[:, FIRST_LEG:, 3:6])
        report("fused, at the end", tours[:, -1, 3:6])
