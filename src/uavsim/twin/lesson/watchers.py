"""A watcher for each kind of mistake. It sees every sample, and finds each mistake once."""

import math
from collections import deque
from typing import NamedTuple, Protocol

import numpy as np

from uavsim.geometry import boxes
from uavsim.geometry.boxes import Floats
from uavsim.geometry.pose import wrap_angle
from uavsim.geometry.wire import yaw_from_wire
from uavsim.twin.lesson.ground import Ground
from uavsim.twin.lesson.rules import BrakingRule, IndicatorRule, Rules, SpeedRule, StallRule
from uavsim.twin.lesson.signals import Signals
from uavsim.twin.messages import DriveData, FrameRecord, VehicleParams

_CLEAR_S = 1.0  # without a mistake, before the same kind counts again
_DRIVING_KMH = 1.0
_SPEEDING_SLACK_KMH = 2.0
_BRAKING_WINDOW_S, _BRAKING_LASTS_S = 0.4, 0.09  # one wrong reading is no braking
_INDICATES_BEFORE_S, _STRAIGHT_M, _EXERCISE_M = 3.0, 3.0, 3.0
NEAR_M = 5.0
_TYRE_M = 0.2  # the side of its footprint
_DOUBT_SIGMAS, _LOOKOUT_M = 3.0, 10.0


class Sample(NamedTuple):
    time_s: float
    step_s: float  # 0 after a pause or a gap
    drive: DriveData
    frame: FrameRecord
    ground: Ground
    signals: Signals

    @property
    def pose(self) -> tuple[float, float, float]:
        return self.frame.pos.x, self.frame.pos.z, yaw_from_wire(self.frame.euler.yaw)

    @property
    def speed_kmh(self) -> float:
        return self.frame.vel.speed


class Finding(NamedTuple):
    start: Sample
    detail: str = ""  # a line's id, or the side of a turn


class Watcher(Protocol):
    def can_see(self, sample: Sample) -> bool:
        """Whether the sample would show the mistake. `see` gets only those that do."""

    def see(self, sample: Sample) -> Finding | None: ...


class _Spell:
    """A time for which a mistake lasts."""

    def __init__(self, least_s: float = 0.0) -> None:
        self._least_s = least_s
        self._start: Sample | None = None
        self._is_counted, self._clear_s = False, 0.0

    def begins(self, sample: Sample, starts: bool, lasts: bool) -> Finding | None:
        if self._is_counted:
            self._clear_s = 0.0 if starts or lasts else self._clear_s + sample.step_s
            self._is_counted = self._clear_s < _CLEAR_S
            return None
        self._start = (self._start or sample) if starts else None
        if self._start is None or sample.time_s - self._start.time_s < self._least_s:
            return None
        found, self._start, self._is_counted, self._clear_s = self._start, None, True, 0.0
        return Finding(found)


def body_box(vehicle: VehicleParams) -> tuple[float, ...]:
    """From the middle of the rear axle."""
    return (
        vehicle.length / 2 - vehicle.rear_overhang,
        0.0,
        0.0,
        vehicle.length / 2,
        vehicle.width / 2,
    )


def _tyre_boxes(vehicle: VehicleParams) -> list[tuple[float, ...]]:
    left_m = (vehicle.width - _TYRE_M) / 2
    return [
        (ahead_m, side * left_m, 0.0, _TYRE_M / 2, _TYRE_M / 2)
        for ahead_m in (0.0, vehicle.wheelbase)
        for side in (1, -1)
    ]


class Contact:
    """With lines or with walls. One contact lasts until the whole body is clear.

    Attributes:
        keeps_away: There are some, and the car has never been within `NEAR_M` of one.
    """

    def __init__(
        self, vehicle: VehicleParams, accuracy_m: float, *, with_lines: bool, by_wheels: bool
    ) -> None:
        self._body, self._accuracy_m, self._with_lines = body_box(vehicle), accuracy_m, with_lines
        self._parts = _tyre_boxes(vehicle) if by_wheels else [self._body]
        self._reach_m = vehicle.length + vehicle.width
        self._spell = _Spell()
        self._measured: tuple[Sample, float] | None = None  # the body's gap
        self._was_near = self.keeps_away = False

    def _obstacles(self, sample: Sample) -> Floats:
        return sample.ground.lines if self._with_lines else sample.ground.walls

    def _is_within(self, sample: Sample, margin_m: float) -> bool:
        """Whether the body is so near. It measures again only when the last gap may be used up."""
        if self._measured and self._measured[0].ground is sample.ground:
            (then, gap_m), now = self._measured, sample.pose
            turn_m = abs(wrap_angle(now[2] - then.pose[2])) * self._reach_m
            if gap_m - math.dist(now[:2], then.pose[:2]) - turn_m > margin_m:
                return False
        body = boxes.placed(self._body, sample.pose)
        gap_m = float(boxes.least_gaps_m(body, self._obstacles(sample), margin_m + _LOOKOUT_M)[0])
        self._measured, self._was_near = (sample, gap_m), self._was_near or gap_m < NEAR_M
        self.keeps_away = bool(len(self._obstacles(sample))) and not self._was_near
        return gap_m <= margin_m

    def can_see(self, sample: Sample) -> bool:
        if not len(self._obstacles(sample)):
            return not sample.ground.is_elsewhere
        if (accuracy_m := sample.frame.gps.accuracy) is None:
            return False
        return accuracy_m <= self._accuracy_m or not self._touches(
            sample, _DOUBT_SIGMAS * accuracy_m
        )

    def _placed_parts(self, sample: Sample) -> Floats:
        return np.vstack([boxes.placed(part, sample.pose) for part in self._parts])

    def _touches(self, sample: Sample, margin_m: float) -> bool:
        if not self._is_within(sample, margin_m):
            return False
        parts, obstacles = self._placed_parts(sample), self._obstacles(sample)
        return bool(boxes.least_gaps_m(parts, obstacles, margin_m + 1).min() <= margin_m)

    def see(self, sample: Sample) -> Finding | None:
        is_over = self._is_within(sample, 0.0)
        found = self._spell.begins(sample, is_over and self._touches(sample, 0.0), is_over)
        if found and self._with_lines:
            gaps_m = boxes.box_gaps_m(self._placed_parts(sample), sample.ground.lines)
            return found._replace(detail=sample.ground.line_ids[gaps_m.min(0).argmin()])
        return found


class _Speeding:
    def __init__(self, rule: SpeedRule) -> None:
        self._limit_kmh, self._spell = rule.limit_kmh, _Spell(rule.for_s)

    def can_see(self, sample: Sample) -> bool:
        return True

    def see(self, sample: Sample) -> Finding | None:
        over_kmh = sample.speed_kmh - self._limit_kmh
        return self._spell.begins(sample, over_kmh > 0, over_kmh > -_SPEEDING_SLACK_KMH)


class _NoBelt:
    def __init__(self) -> None:
        self._spell = _Spell(0.5)

    def can_see(self, sample: Sample) -> bool:
        return sample.signals.seatbelt or not sample.drive.misc.seatbelt

    def see(self, sample: Sample) -> Finding | None:
        is_open = not sample.drive.misc.seatbelt
        return self._spell.begins(sample, is_open and sample.speed_kmh > _DRIVING_KMH, is_open)


class _NoIndicator:
    """A turn is a forward bend to one side. It goes by the steering, which no fix can jolt."""

    def __init__(self, rule: IndicatorRule, vehicle: VehicleParams) -> None:
        self._rule, self._vehicle = rule, vehicle
        self._start: Sample | None = None
        self._right_rad = self._straight_m = 0.0
        self._is_judged = False
        self._lit_s = {1: -math.inf, 2: -math.inf}  # when each side was last on

    def can_see(self, sample: Sample) -> bool:
        return sample.signals.indicator

    def see(self, sample: Sample) -> Finding | None:
        if (lamp := sample.drive.lights.turn) in self._lit_s:
            self._lit_s[lamp] = sample.time_s
        start = self._follow_bend(sample)
        if not start or self._is_judged or abs(math.degrees(self._right_rad)) < self._rule.turn_deg:
            return None
        self._is_judged, is_right = True, self._right_rad > 0
        if self._lit_s[2 if is_right else 1] >= start.time_s - _INDICATES_BEFORE_S:
            return None
        if self._is_in_exercise(sample):
            return None
        return Finding(start, "right" if is_right else "left")

    def _follow_bend(self, sample: Sample) -> Sample | None:
        frame, yaw_rad = sample.frame, sample.pose[2]
        way_m = (frame.vel.x * math.cos(yaw_rad) + frame.vel.z * math.sin(yaw_rad)) * sample.step_s
        right_per_m = math.tan(math.radians(frame.wheels.steer_angle)) / self._vehicle.wheelbase
        if way_m > 0 and abs(right_per_m) * self._rule.radius_m >= 1:
            if self._start is None or right_per_m * self._right_rad < 0:
                self._start, self._right_rad, self._is_judged = sample, 0.0, False
            self._right_rad += right_per_m * way_m
            self._straight_m = 0.0
        else:
            self._straight_m += abs(way_m)
            if self._straight_m > _STRAIGHT_M:
                self._start = None
        return self._start

    def _is_in_exercise(self, sample: Sample) -> bool:
        ground, names = sample.ground, {name.casefold() for name in self._rule.except_at}
        lines = ground.lines[[name.casefold() in names for name in ground.line_ids]]
        body = boxes.placed(body_box(self._vehicle), sample.pose)
        return bool(boxes.least_gaps_m(body, lines, _EXERCISE_M)[0] < _EXERCISE_M)


class _HardBraking:
    def __init__(self, rule: BrakingRule) -> None:
        self._limit_mps2, self._spell = rule.limit_mps2, _Spell(_BRAKING_LASTS_S)
        self._window: deque[Sample] = deque()

    def can_see(self, sample: Sample) -> bool:
        return sample.step_s <= _BRAKING_WINDOW_S

    def see(self, sample: Sample) -> Finding | None:
        window = self._window
        if window and sample.time_s == window[-1].time_s:
            window.pop()
        elif window and not 0 < sample.time_s - window[-1].time_s <= _BRAKING_WINDOW_S:
            window.clear()
        window.append(sample)
        while len(window) > 1 and sample.time_s - window[1].time_s >= _BRAKING_WINDOW_S:
            window.popleft()
        span_s = max(sample.time_s - window[0].time_s, _BRAKING_WINDOW_S)
        braking_mps2 = (window[0].speed_kmh - sample.speed_kmh) / 3.6 / span_s
        is_hard = braking_mps2 > self._limit_mps2
        return self._spell.begins(sample, is_hard, braking_mps2 > self._limit_mps2 / 2)


class _Stall:
    """An engine that stops at rest in neutral, or without a gear signal, was switched off."""

    def __init__(self, rule: StallRule) -> None:
        self._below_rpm, self._spell = rule.below_rpm, _Spell(0.2)
        self._has_run = self._was_driving = False

    def can_see(self, sample: Sample) -> bool:
        return sample.drive.engine is not None

    def see(self, sample: Sample) -> Finding | None:
        is_off = sample.frame.visual.tachometer < self._below_rpm
        if not is_off:
            self._has_run = True
            self._was_driving = bool(sample.drive.gear) or sample.speed_kmh > _DRIVING_KMH
        return self._spell.begins(sample, is_off and self._has_run and self._was_driving, is_off)


def watchers_for(rules: Rules, vehicle: VehicleParams) -> dict[str, Watcher]:
    """By kind of mistake, for the rules that are enabled."""
    lines, walls = rules.line_touched, rules.wall_passed
    every: dict[str, Watcher] = {
        "lineTouched": Contact(
            vehicle, lines.accuracy_m, with_lines=True, by_wheels=lines.by == "wheels"
        ),
        "wallPassed": Contact(vehicle, walls.accuracy_m, with_lines=False, by_wheels=False),
        "speeding": _Speeding(rules.speeding),
        "noBelt": _NoBelt(),
        "noIndicator": _NoIndicator(rules.no_indicator, vehicle),
        "hardBraking": _HardBraking(rules.hard_braking),
        "stall": _Stall(rules.stall),
    }
    return {kind: every[kind] for kind, rule in rules.by_kind.items() if rule.enabled}
