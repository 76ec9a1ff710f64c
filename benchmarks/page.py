"""The table in docs/reference/performance.md."""

import contextlib
import importlib.metadata
import os
import platform
import re
import subprocess
from pathlib import Path

from benchmarks.errors import BenchmarkError
from benchmarks.results import Result

PAGE = Path(__file__).resolve().parents[1] / "docs/reference/performance.md"
_START, _END = "<!-- results: start -->", "<!-- results: end -->"
_HEADINGS = ("Work", "Ours", "Peer", "Ratio", "Target", "Met")
_PACKAGES = (
    *("numpy", "numba", "mujoco", "miniworld", "ir-sim", "rotorpy", "eclipse-sumo"),
    *("fastapi", "uvicorn", "simplejpeg"),
)


def _processor() -> str:
    # Arm's /proc/cpuinfo has no model name.
    with contextlib.suppress(OSError):
        listing = subprocess.run(
            ["lscpu"], capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}
        )
        if found := re.search(r"Model name:\s*(.+)", listing.stdout):
            return f"{found[1]} ({platform.machine()})"
    return platform.machine()


def _machine() -> str:
    versions = [f"Python {platform.python_version()}"]
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{package} {importlib.metadata.version(package)}")
    if distribution := os.environ.get("ROS_DISTRO"):
        versions.append(f"ROS 2 {distribution.title()}")
    cores = len(os.sched_getaffinity(0))
    return f"Measured on {cores} cores of {_processor()}: {', '.join(versions)}."


def _line(cells: tuple[str, ...]) -> str:
    return f"| {' | '.join(cells)} |"


def table(results: list[Result]) -> str:
    rows = [_HEADINGS, ("---",) * len(_HEADINGS), *(result.cells() for result in results)]
    return "".join(f"{_line(row)}\n" for row in rows) + f"\n{_machine()}"


def _parts() -> tuple[str, str, str]:
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(_START)
    between, found, after = rest.partition(_END)
    if not found:
        raise BenchmarkError(f"{PAGE} should hold the lines {_START} and {_END}")
    return before + _START, between, _END + after


def rewrite(results: list[Result], kept: tuple[str, ...]) -> None:
    """Rows whose work starts with one of `kept` stay, with those that follow them as "The same"."""
    before, between, after = _parts()
    old = _rows(between.strip().partition("\n\n")[0])
    lines = "".join(f"\n{line}" for (leader, _), line in old.items() if leader.startswith(kept))
    new, _, machine = table(results).partition("\n\n")
    PAGE.write_text(f"{before}\n\n{new}{lines}\n\n{machine}\n\n{after}", encoding="utf-8")


def _rows(text: str) -> dict[tuple[str, str], str]:
    lines = text.splitlines()
    return dict(zip(_keys([line.split("|")[1].strip() for line in lines]), lines, strict=True))


def _keys(works: list[str]) -> list[tuple[str, str]]:
    """A row that begins "The same" is known by the one that it follows."""
    keys, leader = [], ""
    for work in works:
        leader = leader if work.startswith("The same") else work
        keys.append((leader, work))
    return keys


def update(results: list[Result]) -> None:
    """Each result replaces the row for its work, or joins the table's end. The rest stays."""
    before, between, after = _parts()
    old, _, machine = between.strip().partition("\n\n")
    rows = _rows(old)
    for key, result in zip(_keys([result.work for result in results]), results, strict=True):
        rows[key] = _line(result.cells())
    new = "\n".join(rows.values())
    PAGE.write_text(f"{before}\n\n{new}\n\n{machine}\n\n{after}", encoding="utf-8")
