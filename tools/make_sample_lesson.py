"""Writes config/twin/sample-lesson.csv: a made-up lesson on PracticeGround, with RTK fixes."""

import cmath
import csv
import math
import random
from collections.abc import Collection, Iterator
from typing import NamedTuple

import pymap3d

from uavsim.paths import config_dir
from uavsim.twin.scenes import BUILT_IN_SCENES

FILE = config_dir() / "twin" / "sample-lesson.csv"
SHIPPED_MISTAKES = ("lineTouched", "noIndicator", "stall")
WHEELBASE_M, RATIO, GENTLE_MPS2, FIX_S = 2.68, 15.5, 1.2, 0.1
STEER_OFFSET_DEG, SPEED_FACTOR, NOISE_M, ANTENNA_M = 1.0, 1.02, 0.02, 1.2
TIGHT_M, S_CURVE_M = 4.0, 7.5
LEFT, RIGHT = 1, 2


class Leg(NamedTuple):
    """From rest to rest. The wheel is turned before it."""

    length_m: float  # negative in reverse
    left_per_m: float = 0.0
    top_mps: float = 1.5
    braking_mps2: float = GENTLE_MPS2
    indicator: int = 0
    mistake: str = ""  # that is made on it


def legs(mistakes: Collection[str]) -> Iterator[Leg]:
    def made(kind: str) -> str:
        return kind * (kind in mistakes)

    swing_rad = math.acos(1 - 2.65 / (2 * TIGHT_M))
    swing_m, quarter_m = swing_rad * TIGHT_M, math.pi / 2 * TIGHT_M
    past_bay_m = 19.3 + 2 * TIGHT_M * math.sin(swing_rad)
    yield Leg(past_bay_m, top_mps=3, mistake=made("noBelt"))
    yield from (Leg(-swing_m, side / TIGHT_M) for side in (-1, 1))
    yield from (Leg(swing_m, side / TIGHT_M, indicator=LEFT) for side in (1, -1))
    yield Leg(64 - past_bay_m, top_mps=6 if "speeding" in mistakes else 4, mistake=made("speeding"))
    depth_m = 5.8 if "lineTouched" in mistakes else 4.5
    yield Leg(-quarter_m, -1 / TIGHT_M)
    yield Leg(-depth_m, mistake=made("lineTouched"))
    yield Leg(depth_m, mistake=made("stall"))
    yield Leg(quarter_m, -1 / TIGHT_M)
    yield Leg(24, 0, 4, 7 if "hardBraking" in mistakes else GENTLE_MPS2, 0, made("hardBraking"))
    forgot = made("noIndicator")
    yield Leg(quarter_m, 1 / TIGHT_M, indicator=0 if forgot else LEFT, mistake=forgot)
    yield Leg(20, top_mps=3)
    yield from (Leg(math.radians(135) * S_CURVE_M, side / S_CURVE_M, 2) for side in (1, -1))
    yield Leg(24 if "wallPassed" in mistakes else 12, top_mps=3, mistake=made("wallPassed"))


def along(leg: Leg, step_s: float) -> Iterator[tuple[float, float]]:
    """The distance covered and the speed, at each step."""
    length_m, gain, loss = abs(leg.length_m), GENTLE_MPS2, leg.braking_mps2
    top_mps = min(leg.top_mps, math.sqrt(2 * length_m / (1 / gain + 1 / loss)))
    total_s = length_m / top_mps + top_mps / (2 * gain) + top_mps / (2 * loss)
    for number in range(1, math.ceil(total_s / step_s) + 1):
        time_s = min(number * step_s, total_s)
        left_s = total_s - time_s
        if gain * time_s < top_mps:
            yield gain * time_s**2 / 2, gain * time_s
        elif loss * left_s < top_mps:
            yield length_m - loss * left_s**2 / 2, loss * left_s
        else:
            yield top_mps * time_s - top_mps**2 / (2 * gain), top_mps


def rows(mistakes: Collection[str], step_s: float = FIX_S, seed: int = 0) -> Iterator[dict]:
    """`planted`, `axle_m` and `yaw_rad` are the truth, and the rest is what the car reports."""
    noise, anchor = random.Random(seed), BUILT_IN_SCENES["PracticeGround"].anchor
    start_m, start_rad, number, wheel_deg = 0j, math.pi / 2, 0, 0.0
    for leg in legs(mistakes):
        sign, wanted_deg = (
            math.copysign(1, leg.length_m),
            -RATIO * math.degrees(math.atan(leg.left_per_m * WHEELBASE_M)),
        )
        waiting = round((4 if leg.mistake == "stall" else 1.5) / step_s)
        for step, (way_m, speed_mps) in enumerate([(0.0, 0.0)] * waiting + [*along(leg, step_s)]):
            wheel_deg += (wanted_deg - wheel_deg) / max(waiting - step, 1)
            turn_rad = sign * way_m * leg.left_per_m
            ahead_m = (
                (cmath.rect(1, turn_rad) - 1) / (1j * leg.left_per_m) if turn_rad else sign * way_m
            )
            axle_m, yaw_rad = start_m + ahead_m * cmath.rect(1, start_rad), start_rad + turn_rad
            is_stalled = leg.mistake == "stall" and 1 <= step * step_s < 3
            row = {
                "time_s": round(number * step_s, 2),
                "speed_kmh": round(speed_mps * 3.6 * SPEED_FACTOR, 2),
                "steer_deg": round(wheel_deg + STEER_OFFSET_DEG, 1),
                "gear": int(sign),
                "rpm": 0 if is_stalled else round(800 + 300 * speed_mps),
                "indicator": leg.indicator,
                "seatbelt": int(leg.mistake != "noBelt"),
                **dict.fromkeys(("lat", "lng", "accuracy"), ""),
            }
            if number % round(FIX_S / step_s) == 0:
                fix_m = axle_m + cmath.rect(ANTENNA_M, yaw_rad)
                fix_m += complex(noise.gauss(0, NOISE_M), noise.gauss(0, NOISE_M))
                lat, lng, _ = pymap3d.enu2geodetic(fix_m.real, fix_m.imag, 0, *anchor)
                row |= {"lat": f"{lat:.8f}", "lng": f"{lng:.8f}", "accuracy": NOISE_M}
            yield row | {"planted": leg.mistake, "axle_m": axle_m, "yaw_rad": yaw_rad}
            number += 1
        start_m, start_rad = axle_m, yaw_rad


def write(file, table: list[dict]) -> None:
    with file.open("w", newline="", encoding="utf-8") as stream:
        stream.write(
            "# A synthetic lesson. No car was measured: tools/make_sample_lesson.py made it.\n"
        )
        writer = csv.DictWriter(
            stream, list(table[0])[:-3], extrasaction="ignore", lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(table)


if __name__ == "__main__":
    write(FILE, list(rows(SHIPPED_MISTAKES)))
