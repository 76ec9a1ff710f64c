"""Prints the manual's table: each shipped attack, with the defences off and on."""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from uavsim.behavior.attacks.files import shipped_attacks
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import metrics
from uavsim.sim.records import TICKS_PER_S


class Outcome(NamedTuple):
    collided: int
    during: int  # cars through from 30 to 90 s
    after: int  # and from 90 to 150 s
    mean_delay_s: float


def measure(attack: str, defences: str, seed: int) -> Outcome:
    runtime = Runtime(
        overrides={f"services.{one}.defences": defences for one in ("aim_server", "aim_client")}
    )
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "attacked.yaml")
        file.write_text(f"include: intersection-aim\nattacks: [{attack}]\n", encoding="utf-8")
        load_scenario(str(file), seed).start(runtime)
    scene, through = runtime.require_scene(), []
    for seconds in (30, 60, 60):
        finish(scene.advance(seconds * TICKS_PER_S))
        found = metrics(scene)
        through.append(found["vehicles"]["through"])
    during, after = through[1] - through[0], through[2] - through[1]
    return Outcome(found["vehicles"]["collided"], during, after, found["mean_delay_s"])


def cells(outcomes: list[Outcome]) -> str:
    collided, during, after, delays_s = zip(*outcomes, strict=True)
    return f"{sum(collided)} | {sum(during)} | {sum(after)} | {statistics.fmean(delays_s):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attacks", nargs="*", help="names or absolute paths; '' is no attack")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for attack in options.attacks or ("", *shipped_attacks()):
        halves = (
            cells([measure(attack, defences, seed) for seed in range(1, options.seeds + 1)])
            for defences in ("off", "on")
        )
        print(f"| {f'`{attack}`' if attack else 'none'} | {' | '.join(halves)} |", flush=True)


if __name__ == "__main__":
    main()
