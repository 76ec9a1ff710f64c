"""Prints the manual's two tables: what each shipped attack does, and how well it is detected."""

import argparse
import contextlib
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from uavsim.behavior.attacks.files import shipped_attacks
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import metrics
from uavsim.sim.records import TICKS_PER_S

CASES = (("outsider", "on"), ("insider", "off"), ("insider", "on"))  # with the services' defences


class Outcome(NamedTuple):
    collided: int
    during: int  # cars through from 30 to 90 s
    mean_delay_s: float
    detection: dict[str, dict[str, Any]]


def measure(attack: str, attacker: str, defences: str, seed: int, seconds: int) -> Outcome:
    overrides = {f"services.{one}.defences": defences for one in ("aim_server", "aim_client")}
    with contextlib.closing(Runtime(overrides=overrides | {"radio.attacker": attacker})) as runtime:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "attacked.yaml")
            file.write_text(f"include: intersection-aim\nattacks: [{attack}]\n", encoding="utf-8")
            load_scenario(str(file), seed).start(runtime)
        scene, through = runtime.require_scene(), []
        for span_s in (30, 60, seconds - 90):
            finish(scene.advance(span_s * TICKS_PER_S))
            found = metrics(scene)
            through.append(found["vehicles"]["through"])
    if collided := found["vehicles"]["collided"]:
        case = f"{attack or 'none'}, {attacker}, defences {defences}, seed {seed}"
        print(f"{collided} cars collided: {case}", file=sys.stderr)
    return Outcome(collided, through[1] - through[0], found["mean_delay_s"], found["detection"])


def effects(outcomes: list[Outcome]) -> str:
    collided, during, delays_s, _ = zip(*outcomes, strict=True)
    return f"{sum(collided)} | {sum(during)} | {statistics.fmean(delays_s):.1f}"


def scores(outcomes: list[Outcome]) -> Iterator[str]:
    """Of each defence that refused a message, from the verdicts of all seeds together."""
    by_defence: dict[str, list[dict[str, Any]]] = {}
    for outcome in outcomes:
        for defence, score in outcome.detection.items():
            by_defence.setdefault(defence, []).append(score)
    overall, rows = pooled(by_defence.pop("overall")), []
    for defence, found in by_defence.items():
        if any(one["precision"] is not None for one in found):
            rows.append((f"`{defence}`", pooled(found)))
    if not rows and overall != "- | - | -":
        rows.append(("none", overall))
    elif rows and [cells for _, cells in rows] != [overall]:
        rows.append(("overall", overall))
    return (" | ".join(row) for row in rows)


def pooled(found: list[dict[str, Any]]) -> str:
    caught, wronged, missed = (
        sum(one[key] for one in found)
        for key in ("true_positives", "false_positives", "false_negatives")
    )
    shares = (f"{caught / n:.2f}" if n else "-" for n in (caught + wronged, caught + missed))
    waits_s = [one["time_to_detect_s"] for one in found if one["time_to_detect_s"] is not None]
    return " | ".join((*shares, f"{statistics.fmean(waits_s):.2f}" if waits_s else "-"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attacks", nargs="*", help="names or absolute paths; '' is no attack")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=120, help="of each run; over 90")
    options = parser.parse_args()
    if options.seconds <= 90 or options.seeds < 1:
        parser.error("it needs a seed, and runs that outlast the attacks, which end at 90 s")
    seeds, detected = range(1, options.seeds + 1), []
    for attack in options.attacks or ("", *shipped_attacks()):
        name = f"`{attack}`" if attack else "none"
        cases = [[measure(attack, *case, n, options.seconds) for n in seeds] for case in CASES]
        print(f"| {name} | {' | '.join(map(effects, cases))} |", flush=True)
        for (attacker, defences), outcomes in zip(CASES, cases, strict=True):
            for row in scores(outcomes) if defences == "on" else ():
                detected.append(f"| {name} | {attacker} | {row} |")
                name = ""
    print("", *detected, sep="\n")


if __name__ == "__main__":
    main()
