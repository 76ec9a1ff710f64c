"""Prints the estimator's errors and cost over 50 seeds: `python test/estimation/accuracy.py`."""

import time

import numpy as np
from plant import STEP_S, WANDERING, Plant

from uavsim.estimation.detour_wire import pose_in_detour

FIRST_LEG = round(7 / STEP_S / 2)  # cycles
DETOURS = {
    "correlated": WANDERING,
    "white": WANDERING | {"correlation_s": 0},
}


def errors_of_a_tour(seed, detour):
    """For each cycle: the raw and the fused pose in the true body frame, any doubt, and the error
    of the latency. That is 40 to 150 ms, and jitter adds 20 ms.
    """
    latency_steps = 4 + seed % 12
    return np.array(
        [
            (
                *cycle.truth.relative(pose_in_detour(cycle.sensors.detour)),
                *cycle.truth.relative(cycle.pose),
                bool(cycle.answer.diagnostics.candidate_reason),
                cycle.answer.diagnostics.detour_latency_s - (latency_steps + 2) * STEP_S,
            )
            for cycle in Plant(seed, latency_steps, **detour).started().tour()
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

    for name, detour in DETOURS.items():
        tours = np.array([errors_of_a_tour(seed, detour) for seed in range(1, 51)])
        print(f"{name} noise: {tours[..., 6].sum():.0f} cycles with a candidate")
        first_ms, last_ms = 1000 * np.sqrt(np.mean(tours[:, [100, -1], 7] ** 2, axis=0))
        print(f"  latency off by {first_ms:.1f} ms RMS after 2 s, {last_ms:.1f} ms at the end")
        report("raw", tours[..., :3])
        report("raw, at the end", tours[:, -1, :3])
        report("fused", tours[..., 3:6])
        report("fused, after 7 s", tours[:, FIRST_LEG:, 3:6])
        report("fused, at the end", tours[:, -1, 3:6])
