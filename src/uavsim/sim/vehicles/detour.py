"""A simulated Detour: the late, noisy and sometimes wrong poses of a robot's laser localisation."""

import math

import numpy as np

from uavsim.control.messages import CONTROL_PERIOD_S, DetourReading
from uavsim.params import Params, bounded
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.noise import normal, uniform
from uavsim.sim.randomness import Stream
from uavsim.sim.records import NEVER, TICKS_PER_S, Record, record
from uavsim.sim.sensors.noise_streams import DETOUR, DETOUR_DROPOUT, DETOUR_STEP
from uavsim.sim.settings import LONGEST_S, duration, moment, ticks_of

_MOST_LATENCY_S = 0.5
_TRAIL = round(_MOST_LATENCY_S * TICKS_PER_S) + 1
_TIMEOUT_TICKS = 50
_THIRD_STEP_SHARE = 0.1
_DOTNET_PER_TICK = 100_000
_DOTNET_2025 = 638_712_864_000_000_000
_YEAR_S = 365 * 86_400

DETOUR_STATE = np.dtype(
    [
        ("trail", "<f8", (_TRAIL, 3)),  # true x, y and yaw, by tick
        *record("x_m y_m yaw_rad", "committed_tick l_step dropped outlier_shown").descr,
        ("noise", "<f8", (3,)),  # in standard deviations
        ("newest", record("x_m y_m yaw_rad", "committed_tick due_tick")),  # perhaps on its way
    ]
)
DETOUR_FIGURES = record(
    floats="""
        rate_hz noise_m noise_rad correlation_ticks jitter_ticks dropout_share
        outlier_x_m outlier_y_m outlier_rad jump_x_m jump_y_m jump_rad
    """,
    integers="""
        latency_ticks phase_ticks epoch outlier_tick jump_tick jump_end_tick
        freeze_tick freeze_end_tick dropout_tick dropout_end_tick
    """,
)


class DetourParams(Params):
    rate_hz: float = bounded(10.0, "detour.rate_hz", 0.1, 100, "Of new frames.")
    noise_m: float = bounded(0.005, "detour.noise_m", 0, 1, "Standard deviation on each axis.")
    noise_deg: float = bounded(0.1, "detour.noise_deg", 0, 30, "Standard deviation.")
    noise_correlation_s: float = bounded(
        5.0, "detour.noise_correlation_s", 0, LONGEST_S, "Of the noise (Gauss-Markov). 0 is white."
    )
    latency_s: float = duration(
        0.08, "detour.latency_s", 0, _MOST_LATENCY_S, "The age of a pose when it is committed."
    )
    jitter_s: float = bounded(
        0.03, "detour.jitter_s", 0, 0.4, "A frame then arrives up to this much later, at random."
    )
    outlier_at_s: float | None = moment("detour.outlier_at_s", "The next frame alone is off.")
    outlier_m: float = bounded(0.5, "detour.outlier_m", 0, 1e3, "In a seeded direction.")
    outlier_deg: float = bounded(0.0, "detour.outlier_deg", -180, 180, "Anticlockwise.")
    jump_at_s: float | None = moment("detour.jump_at_s", "From then on every frame is off.")
    jump_until_s: float | None = moment("detour.jump_until_s", "The jump's end, if it has one.")
    jump_m: float = bounded(0.05, "detour.jump_m", 0, 1e3, "In a seeded direction.")
    jump_deg: float = bounded(0.0, "detour.jump_deg", -180, 180, "Anticlockwise.")
    freeze_at_s: float | None = moment("detour.freeze_at_s", "The last frame starts repeating.")
    freeze_for_s: float = duration(1.0, "detour.freeze_for_s", 0, LONGEST_S, "How long it repeats.")
    dropout_at_s: float | None = moment("detour.dropout_at_s", "Detour stops answering.")
    dropout_for_s: float = duration(1.0, "detour.dropout_for_s", 0, LONGEST_S, "How long for.")
    dropout_share: float = bounded(0.0, "detour.dropout_share", 0, 1, "Of frames, lost at random.")


def detour_figures(params: DetourParams, stream: Stream) -> tuple[float, ...]:
    """As a `DETOUR_FIGURES` record."""
    outlier_rad, jump_rad = stream.within(math.pi), stream.within(math.pi)
    # Whole control periods, so that only jitter adds to `latency_s` before an estimator sees it.
    cycles = stream.below(max(1, round(1 / (params.rate_hz * CONTROL_PERIOD_S))))
    freeze_tick, dropout_tick = ticks_of(params.freeze_at_s), ticks_of(params.dropout_at_s)
    return (
        params.rate_hz, params.noise_m, math.radians(params.noise_deg),
        params.noise_correlation_s * TICKS_PER_S, params.jitter_s * TICKS_PER_S,
        params.dropout_share,
        params.outlier_m * math.cos(outlier_rad), params.outlier_m * math.sin(outlier_rad),
        math.radians(params.outlier_deg),
        params.jump_m * math.cos(jump_rad), params.jump_m * math.sin(jump_rad),
        math.radians(params.jump_deg),
        ticks_of(params.latency_s), cycles * ticks_of(CONTROL_PERIOD_S),
        _DOTNET_2025 + stream.below(_YEAR_S * TICKS_PER_S * _DOTNET_PER_TICK),
        ticks_of(params.outlier_at_s), ticks_of(params.jump_at_s), ticks_of(params.jump_until_s),
        freeze_tick, freeze_tick + ticks_of(params.freeze_for_s),
        dropout_tick, dropout_tick + ticks_of(params.dropout_for_s),
    )  # fmt: skip


@device
def _commit(detour: Record, figures: Record, key: int, tick: int) -> None:
    frame, kept = detour.newest, 0.0
    if tick and figures.correlation_ticks:
        kept = math.exp((frame.committed_tick - tick) / figures.correlation_ticks)
    for axis in range(3):
        fresh = math.sqrt(1.0 - kept * kept) * normal(key, DETOUR, tick, axis)
        detour.noise[axis] = kept * detour.noise[axis] + fresh
    seen = (tick - figures.latency_ticks) % _TRAIL
    frame.x_m = detour.trail[seen, 0] + figures.noise_m * detour.noise[0]
    frame.y_m = detour.trail[seen, 1] + figures.noise_m * detour.noise[1]
    frame.yaw_rad = detour.trail[seen, 2] + figures.noise_rad * detour.noise[2]
    if figures.jump_tick <= tick < figures.jump_end_tick:
        frame.x_m += figures.jump_x_m
        frame.y_m += figures.jump_y_m
        frame.yaw_rad += figures.jump_rad
    if tick >= figures.outlier_tick and not detour.outlier_shown:
        detour.outlier_shown = 1
        frame.x_m += figures.outlier_x_m
        frame.y_m += figures.outlier_y_m
        frame.yaw_rad += figures.outlier_rad
    frame.committed_tick = tick
    frame.due_tick = tick + round(figures.jitter_ticks * uniform(key, DETOUR_STEP, tick, 1))


@device
def _deliver(detour: Record, figures: Record, key: int) -> None:
    frame, tick = detour.newest, detour.newest.committed_tick
    detour.x_m, detour.y_m, detour.yaw_rad = frame.x_m, frame.y_m, frame.yaw_rad
    detour.committed_tick, frame.due_tick = tick, NEVER
    detour.l_step = 3 if uniform(key, DETOUR_STEP, tick, 0) < _THIRD_STEP_SHARE else 2
    detour.dropped = uniform(key, DETOUR_DROPOUT, tick, 0) < figures.dropout_share


@device
def _note(detour: Record, tick: int, x_m: float, y_m: float, yaw_rad: float) -> None:
    place = tick % _TRAIL
    detour.trail[place, 0], detour.trail[place, 1], detour.trail[place, 2] = x_m, y_m, yaw_rad


@device
def _frame(figures: Record, tick: int) -> int:
    return int((tick + figures.phase_ticks) * figures.rate_hz / TICKS_PER_S)


@device
def advance_detour(detour: Record, figures: Record, body: Record, tick: int) -> None:
    """From `tick` to the next, once the body's wanted move is known."""
    _note(detour, tick, body.x_m, body.y_m, body.yaw_rad)
    tick += 1
    is_frozen = figures.freeze_tick <= tick < figures.freeze_end_tick
    if _frame(figures, tick) != _frame(figures, tick - 1) and not is_frozen:
        if detour.newest.due_tick != NEVER:  # frames stay in order
            _deliver(detour, figures, body.noise_key)
        if figures.latency_ticks == 0:  # the world has not made the move yet
            yaw_rad = body.yaw_rad + body.move_yaw_rad
            _note(detour, tick, body.x_m + body.move_x_m, body.y_m + body.move_y_m, yaw_rad)
        _commit(detour, figures, body.noise_key, tick)
    if tick == detour.newest.due_tick:
        _deliver(detour, figures, body.noise_key)


@kernel
def start_detour(detour: Record, figures: Record, body: Record) -> None:
    """The robot has stood at its spawn for long, and its last frame has just come."""
    for tick in range(_TRAIL):
        _note(detour, tick, body.x_m, body.y_m, body.yaw_rad)
    _commit(detour, figures, body.noise_key, 0)
    _deliver(detour, figures, body.noise_key)


def read_detour(detour: Record, figures: Record, tick: int) -> DetourReading | None:
    _, x_m, y_m, yaw_rad, committed_tick, l_step, dropped, *_ = detour.item()
    if dropped or figures["dropout_tick"] <= tick < figures["dropout_end_tick"]:
        return None
    return DetourReading(
        1000 * x_m,
        1000 * y_m,
        math.degrees(math.remainder(yaw_rad, math.tau)),
        int(figures["epoch"]) + committed_tick * _DOTNET_PER_TICK,
        l_step,
        "Timeout" if tick - committed_tick > _TIMEOUT_TICKS else "",
    )
