"""A run's results as lines to read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from uavsim.cli.output import plain


def lines_of(results: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in results.items():
        name = indent + key
        if key == "comparison":
            yield _line(name, f"{'attacked':<12}unattacked")
            for figure, pair in value.items():
                yield _line(f"  {figure}", f"{pair['attacked']!s:<12}{pair['unattacked']}")
            continue
        if key == "detection":
            yield from _detection(value)
            continue
        if isinstance(value, Mapping):
            yield plain(name) if value else _line(name, "none")
            yield from lines_of(value, indent + "  ")
            continue
        yield _line(name, len(value) if isinstance(value, list) else value)
        if key == "attacks":
            for attack in value:
                yield _line(f"  {attack['attack_name']}", f"{attack['status']}: {attack['reason']}")
                yield from lines_of(attack["effect"], "    ")
        elif key == "jobs":
            yield from (_line(f"  {job['from']} to {job['to']}", job["outcome"]) for job in value)
        elif key == "service_failures":
            yield from _failures(value)


def _line(name: str, value: object) -> str:
    return plain(f"{name:<24} {value}")


def _detection(scores: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """A line for each defence that refused a message or met a tampered one."""
    names = ("precision", "recall", "time_to_detect_s")
    rows = {
        f"  {defence}": ["-" if score[name] is None else f"{score[name]:.4g}" for name in names]
        for defence, score in scores.items()
        if any(score[name] is not None for name in names)
    }
    for name, cells in ({"detection": list(names)} | rows).items() if rows else ():
        yield plain(f"{name:<28} {cells[0]:<11}{cells[1]:<11}{cells[2]}")


def _failures(failures: list[dict[str, Any]]) -> Iterator[str]:
    """One line for each kind, since a faulty service fails on every vehicle that has it."""
    kinds = defaultdict(list)
    for failure in failures:
        kinds[failure["service_type"], failure["error"]].append(failure)
    for (service_type, error), (first, *later) in kinds.items():
        more = f", and {len(later)} more" if later else ""
        where = f"{first['node_id']} at {first['time_s']:g} s{more}"
        yield _line(f"  {service_type}", f"on {where}: {error}")
