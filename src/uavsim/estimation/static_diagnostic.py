"""What a record of Detour's answers says about it, taken while the robot stands still."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean, stdev
from typing import NamedTuple

from uavsim.control.messages import DetourReading
from uavsim.estimation.detour_wire import TICKS_PER_S, as_cell
from uavsim.estimation.noise_fit import NoiseFit, fit_noise
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Twist2D, wrap_degrees

COLUMNS = (
    *("time_s", "call_s", "frame", "x_mm", "y_mm", "th_deg", "tick", "l_step", "error"),
    *("interval_s", "dx_mm", "dy_mm", "dth_deg"),
    *("wheel_vx_mps", "wheel_vy_mps", "wheel_omega_radps"),
)

GATE_SIGMAS = 5

Row = dict[str, float | int | str]


class Summary(NamedTuple):
    """A figure is None when too few frames came to work it out."""

    calls: int
    new_frames: int
    repeats: int
    backward_ticks: int
    invalid: int
    failed_calls: int
    rate_hz: float | None
    longest_interval_s: float | None
    mean_call_s: float | None
    longest_call_s: float | None
    noise_x_mm: float | None
    noise_y_mm: float | None
    noise_th_deg: float | None
    largest_step_mm: float | None
    fastest_wheels_mps: float | None
    l_step_histogram: dict[int, int]
    noise_correlation_s: float | None  # 0 for white noise
    settings: dict[str, float]  # the estimator's that follow from the noise


class StaticDiagnostic:
    """Measures the timing and the noise of Detour's answers while the robot stands."""

    def __init__(self) -> None:
        self._kinds: Counter[str] = Counter()
        self._calls_s: list[float] = []
        self._frames: list[DetourReading] = []
        self._intervals_s: list[float] = []
        self._steps_mm: list[float] = []
        self._wheel_speeds_mps: list[float] = []
        self._previous: DetourReading | None = None

    def add(
        self,
        time_s: float,
        call_s: float,
        answer: DetourReading | str,
        wheel_twist_in_body: Twist2D | None = None,
    ) -> Row:
        """One call, as a row under `COLUMNS`. `answer` is the reading, or why there is none."""
        row: Row = {"time_s": time_s, "call_s": call_s}
        if isinstance(answer, str):
            row |= {"frame": "failed", "error": as_cell(answer)}
        else:
            row |= answer._asdict() | {"error": as_cell(answer.error)} | self._compare(answer)
        if wheel_twist_in_body is not None:
            row |= {f"wheel_{name}": part for name, part in wheel_twist_in_body._asdict().items()}
            self._wheel_speeds_mps.append(wheel_twist_in_body.speed_mps)
        self._kinds[str(row["frame"])] += 1
        self._calls_s.append(call_s)
        return row

    def summary(self) -> Summary:
        frames, kinds = self._frames, self._kinds
        turns_deg = [wrap_degrees(frame.th_deg - frames[0].th_deg) for frame in frames]
        noise = fit_noise(
            list(accumulate(self._intervals_s, initial=0.0)),
            [
                (frame.x_mm / 1000, frame.y_mm / 1000, math.radians(turn_deg))
                for frame, turn_deg in zip(frames, turns_deg, strict=True)
            ],
        )
        return Summary(
            calls=kinds.total(),
            new_frames=kinds["new"],
            repeats=kinds["repeated"],
            backward_ticks=kinds["backward"],
            invalid=kinds["invalid"],
            failed_calls=kinds["failed"],
            rate_hz=1 / fmean(self._intervals_s) if self._intervals_s else None,
            longest_interval_s=max(self._intervals_s, default=None),
            mean_call_s=fmean(self._calls_s) if self._calls_s else None,
            longest_call_s=max(self._calls_s, default=None),
            noise_x_mm=_spread([frame.x_mm for frame in frames]),
            noise_y_mm=_spread([frame.y_mm for frame in frames]),
            noise_th_deg=_spread(turns_deg),
            largest_step_mm=max(self._steps_mm, default=None),
            fastest_wheels_mps=max(self._wheel_speeds_mps, default=None),
            l_step_histogram=dict(sorted(Counter(frame.l_step for frame in frames).items())),
            noise_correlation_s=noise.correlation_s if noise else None,
            settings=_settings(noise) if noise else {},
        )

    def _compare(self, reading: DetourReading) -> Row:
        if reading.error:
            return {"frame": "invalid"}
        previous, self._previous = self._previous, reading
        if previous is None:
            self._frames.append(reading)
            return {"frame": "new"}
        interval_s = (reading.tick - previous.tick) / TICKS_PER_S
        dx_mm, dy_mm = reading.x_mm - previous.x_mm, reading.y_mm - previous.y_mm
        if interval_s > 0:
            self._frames.append(reading)
            self._intervals_s.append(interval_s)
            self._steps_mm.append(math.hypot(dx_mm, dy_mm))
        return {
            "frame": "new" if interval_s > 0 else "backward" if interval_s < 0 else "repeated",
            "interval_s": interval_s,
            "dx_mm": dx_mm,
            "dy_mm": dy_mm,
            "dth_deg": wrap_degrees(reading.th_deg - previous.th_deg),
        }


def _settings(noise: NoiseFit) -> dict[str, float]:
    """Within the estimator's bounds. No gate is narrowed, since Detour is noisier on the move."""
    usual = EstimationParams()
    noise_m = min(max(noise.position_m, 0.0001), 0.2)
    noise_deg = min(max(math.degrees(noise.heading_rad), 0.001), 9)
    values = {
        "detour_noise_m": noise_m,
        "detour_noise_deg": noise_deg,
        "detour_correlation_s": min(noise.correlation_s, 600),
        "position_innovation_m": max(GATE_SIGMAS * noise_m, usual.position_innovation_m),
        "heading_innovation_deg": max(GATE_SIGMAS * noise_deg, usual.heading_innovation_deg),
    }
    return {f"estimation.{name}": float(f"{value:.2g}") for name, value in values.items()}


def _spread(values: Sequence[float]) -> float | None:
    return stdev(values) if len(values) > 1 else None
