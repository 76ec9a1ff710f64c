"""How long it takes to train a policy that solves new mazes."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.brief import sized
from benchmarks.results import Result
from benchmarks.rows.transfer import SEEDS

FRAMES = sized(200_000, 1000)
_MAZES = sized(len(SEEDS), 1)
_MOST_S, _LEAST_SOLVED = 180, 0.99


def _rusim(*words: object) -> bytes:
    command = [sys.executable, "-m", "uavsim.cli", *map(str, words)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def maze_policy() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        policy, start_s = Path(folder, "policy.onnx"), time.perf_counter()
        _rusim("train", "--out", policy, "--frames", FRAMES, "--threads", 2)
        wall_s = time.perf_counter() - start_s
        scores = _rusim("eval", "--model", policy, "--seed", SEEDS[0], "--episodes", _MAZES)
    solved = json.loads(scores)["success_rate"]
    yield Result(
        f"`rusim train --frames {FRAMES} --threads 2`, and {_MAZES} unseen mazes solved",
        f"{wall_s:.0f} s, {solved:.1%}",
        target=f"≤ {_MOST_S} s, ≥ {_LEAST_SOLVED:.0%}",
        met=wall_s <= _MOST_S and solved >= _LEAST_SOLVED,
    )
