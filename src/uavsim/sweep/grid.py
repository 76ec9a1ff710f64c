"""The seeds and the grid of a sweep, as a command line spells them."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.files.document import Node, parse_document
from uavsim.sim.config import SEED_LIMIT

MOST_KEYS = 8
MOST_POINTS = 2_000
MOST_RUNS = 100_000

# Stands for the file in which a value was written, so its paths start at the current folder.
SOURCE = Path("--grid")

_SEEDS = re.compile(r"(-?\d{1,19})(?:(?:-|\.\.)(-?\d{1,19}))?")
_NUMBER = r"\s*([-+]?(?:\d{1,19}(?:\.\d{0,18})?|\.\d{1,18})(?:[eE][-+]?\d{1,2})?)\s*"
_QUOTED = re.compile(r"(['\"]).*?\1")
_RANGE = re.compile(":".join([_NUMBER] * 3))


class Axis(NamedTuple):
    key: str
    values: dict[str, Node]  # by label


def parse_seeds(text: str) -> list[int]:
    """`1-20` or `1,5,10-12`, in rising order. A seed given twice would count twice."""
    seeds: set[int] = set()
    for part in text.split(","):
        if not (match := _SEEDS.fullmatch(re.sub(r"\s*(-|\.\.)\s*", r"\1", part.strip()))):
            raise InputError(f"--seeds: {quoted(part)} should be a number or a range, as in 1-20")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise InputError(f"--seeds: {quoted(part)} runs backwards")
        if first < -SEED_LIMIT or last >= SEED_LIMIT:
            raise InputError("--seeds: each should fit in a signed 64-bit integer")
        if len(seeds) + last - first >= MOST_RUNS:
            raise InputError(f"--seeds: more than the limit of {MOST_RUNS:,}")
        if twice := seeds.intersection(range(first, last + 1)):
            raise InputError(f"--seeds: {min(twice)} is given twice")
        seeds.update(range(first, last + 1))
    return sorted(seeds)


def seeds_text(seeds: Sequence[int]) -> str:
    """Rising seeds as `parse_seeds` reads them."""
    known = set(seeds)
    firsts = [seed for seed in seeds if seed - 1 not in known]
    lasts = [seed for seed in seeds if seed + 1 not in known]
    ranges = zip(firsts, lasts, strict=True)
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def parse_grid(arguments: Sequence[str]) -> list[Axis]:
    if len(arguments) > MOST_KEYS:
        raise InputError(f"--grid: more than the limit of {MOST_KEYS} keys")
    axes = [_axis(argument) for argument in arguments]
    _refuse_repeats("--grid", (axis.key for axis in axes))
    if (count := math.prod(len(axis.values) for axis in axes)) > MOST_POINTS:
        raise InputError(f"--grid: {count:,} points are more than the limit of {MOST_POINTS:,}")
    return axes


def points_of(axes: Sequence[Axis]) -> list[tuple[str, ...]]:
    """Every combination of labels. The last key changes fastest."""
    return list(itertools.product(*(axis.values for axis in axes)))


def _axis(argument: str) -> Axis:
    key, _, text = (part.strip() for part in argument.partition("="))
    if not (key and text):
        raise InputError(f"--grid {quoted(argument)} should be KEY=VALUE,VALUE,...")
    if match := _RANGE.fullmatch(text):
        text = ",".join(_steps(key, *map(Decimal, match.groups())))
    if re.search(r"(^|[\s,\]}])#", _QUOTED.sub("", text)):  # YAML would drop all after it
        raise InputError(f"--grid {key}: put a value that has a # in quotes")
    try:
        nodes = parse_document(f"[{text}]".encode(errors="surrogateescape"), SOURCE).value
    except InputError as error:
        raise InputError(f"--grid {key}: {str(error).partition(': ')[2]}") from None
    if not (nodes and isinstance(nodes, list)) or any(node.value is None for node in nodes):
        raise InputError(f'--grid {key}: a value is missing; write "" for empty text')
    labels = [node.value if isinstance(node.value, str) else _spelled(node) for node in nodes]
    _refuse_repeats(f"--grid {key}", labels)
    return Axis(key, dict(zip(labels, nodes, strict=True)))


def _steps(key: str, first: Decimal, last: Decimal, step: Decimal) -> list[str]:
    if step <= 0 or last < first:
        raise InputError(f"--grid {key}: FIRST:LAST:STEP should rise")
    if (last - first) / step >= MOST_POINTS:
        raise InputError(f"--grid {key}: more than the limit of {MOST_POINTS:,} points")
    return [f"{(first + n * step).normalize():f}" for n in range(int((last - first) / step) + 1)]


def _spelled(node: Node) -> str:
    if isinstance(node.value, dict):
        return "{" + ", ".join(f"{key}: {_spelled(one)}" for key, one in node.value.items()) + "}"
    if isinstance(node.value, list):
        return "[" + ", ".join(map(_spelled, node.value)) + "]"
    is_plain = node.value and re.fullmatch(r"[\w./-]+", node.value)
    return str(node.value) if is_plain else json.dumps(node.value, ensure_ascii=False)


def _refuse_repeats(where: str, names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{where}: {quoted(name)} is given twice")
        seen.add(name)
