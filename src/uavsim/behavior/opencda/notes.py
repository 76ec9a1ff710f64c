"""The warnings about one scenario's OpenCDA keys: a line for each section."""

from collections.abc import Collection
from pathlib import Path

from uavsim.behavior.opencda.documents import children, without
from uavsim.files.document import Node

_MOST_NAMED = 20
_DRIVERS = ". The cars keep to the lanes' speed limits and obey signals, whatever `behavior` says"


class Notes:
    def __init__(self, default_files: Collection[Path]) -> None:
        """The keys of `default_files` are the same for every scenario, and are not listed."""
        self._default_files = default_files
        self._idle: dict[tuple[Path, str], dict[str, Node]] = {}
        self._said: list[str] = []

    def say(self, node: Node, text: str) -> None:
        self._said.append(f"{node.file}:{node.line}: {text}")

    def drop(self, section: str, node: Node, keys: Collection[str]) -> Node:
        """`node` without those keys, which are noted as having no effect."""
        for key, child in children(node).items():
            if key in keys and child.file not in self._default_files:
                self._idle.setdefault((child.file, section), {}).setdefault(key, child)
        return without(node, keys)

    def drop_all_but(self, section: str, node: Node | None, *used: str) -> None:
        if node:
            self.drop(section, node, children(node).keys() - used)

    def lines(self) -> list[str]:
        lines = list(self._said)
        for (file, section), idle in self._idle.items():
            names = ", ".join(list(idle)[:_MOST_NAMED])
            more = f" and {len(idle) - _MOST_NAMED} more" * (len(idle) > _MOST_NAMED)
            place = f"{file}:{min(one.line for one in idle.values())}: {section}".rstrip(": ")
            drivers = _DRIVERS * ("behavior" in idle and not any(_DRIVERS in one for one in lines))
            lines.append(
                f"{place}: these need OpenCDA or CARLA, and have no effect: {names}{more}{drivers}"
            )
        return lines
