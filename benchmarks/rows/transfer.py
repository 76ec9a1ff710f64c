"""How well the shipped policy drives in a simulator that it never saw."""

from collections.abc import Iterator

from benchmarks.results import Result
from benchmarks.worker import call
from uavsim.autopilot.models import open_policy
from uavsim.envs.options import Options
from uavsim.training.evaluate import run_episodes

SEEDS = range(10_000, 10_200)  # training draws none this low
_RANDOMISATION, _LEAST = "heavy", 0.8


def _in_mujoco(sky: bool) -> list[tuple[bool, bool]]:
    return call("peers.mujoco_policy:mazes", SEEDS, _RANDOMISATION, sky)


def _solved(outcomes: list[tuple[bool, bool]]) -> float:
    return sum(solved for solved, _ in outcomes) / len(outcomes)


def _text(outcomes: list[tuple[bool, bool]]) -> str:
    touched = sum(touched for _, touched in outcomes) / len(outcomes)
    return f"{_solved(outcomes):.1%} ({touched:.1%} collide)"


def maze_policy() -> Iterator[Result]:
    options = Options(scenario="learn-maze", randomisation=_RANDOMISATION)
    ours = [(e.success, e.collided) for e in run_episodes(open_policy("")[0], options, SEEDS)]
    theirs = _in_mujoco(sky=True)
    yield Result(
        f"The shipped policy, {len(SEEDS)} unseen mazes solved",
        _text(ours),
        f"MuJoCo: {_text(theirs)}",
        target=f"≥ {_LEAST:.0%} in MuJoCo",
        met=_solved(theirs) >= _LEAST,
    )
    yield Result("The same, black above the walls", "", f"MuJoCo: {_text(_in_mujoco(sky=False))}")
