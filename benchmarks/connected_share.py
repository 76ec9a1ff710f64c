"""Draws the manual's plot of delay against connected share, from the folder of its sweep."""

import argparse
import csv
import statistics
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

PICTURE = Path(__file__).resolve().parents[1] / "docs/images/connected-share.png"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    delays_s = defaultdict(list)
    with (parser.parse_args().folder / "runs.csv").open(encoding="utf-8-sig") as file:
        for run in csv.DictReader(file):
            delays_s[100 * float(run["traffic.connected_share"])].append(float(run["mean_delay_s"]))
    axes = (figure := Figure((7, 3.6), layout="constrained")).subplots()
    runs = [(percent, delay_s) for percent, some_s in delays_s.items() for delay_s in some_s]
    axes.plot(*zip(*runs, strict=True), ".", color="0.65", label="One seed")
    axes.plot(list(delays_s), list(map(statistics.fmean, delays_s.values())), "o-", label="Mean")
    axes.set(xlabel="Connected cars, %", ylabel="Mean delay, s", ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(PICTURE, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
