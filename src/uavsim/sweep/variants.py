"""A scenario with other values at some paths of its file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from uavsim.errors import InputError
from uavsim.files.document import DEEPEST, Node
from uavsim.scenario.format.loader import Scenario, merged_scenario
from uavsim.sweep.grid import SOURCE

_ATTACKS = ("attacks", "scenario.attacks")


def varied(file: Path, roots: Sequence[Node], values: Mapping[str, Node]) -> Scenario:
    """A value acts like a further file that includes the scenario, or edits a list's item."""
    roots = list(roots)
    for key, value in values.items():
        steps = re.sub(r"\[(\d+)\]", r".\1", key).split(".")
        if not all(steps) or len(steps) > DEEPEST:
            raise InputError(f"{key}: should be a path such as world.trackId")
        if key in _ATTACKS and not isinstance(value.value, list):
            value = Node([] if value.value == "none" else [value], SOURCE, 1)
        index = next((n for n, step in enumerate(steps) if step.isdecimal()), 0)
        holders = [
            n for n, root in enumerate(roots) if isinstance(root.at(steps[:index]).value, list)
        ]
        if holders:
            roots[holders[-1]] = _edited(roots[holders[-1]], steps, value, key)
        elif index and "params" not in steps[:index]:
            raise InputError(f"{key}: the scenario has no list {'.'.join(steps[:index])}")
        else:
            roots.append(_nested(steps, value))
    return merged_scenario(file, roots)


def _nested(steps: Sequence[str], value: Node) -> Node:
    for step in reversed(steps):
        value = Node({step: value}, SOURCE, 1)
    return value


def _edited(node: Node, steps: Sequence[str], value: Node, key: str) -> Node:
    if not steps:
        return value
    if isinstance(node.value, list):
        items = list(node.value)
        if not (steps[0].isdecimal() and len(steps[0]) < 10 and int(steps[0]) < len(items)):
            raise InputError(f"{key}: the list has {len(items)} items, counted from 0")
        items[int(steps[0])] = _edited(items[int(steps[0])], steps[1:], value, key)
        return replace(node, value=items)
    if isinstance(node.value, str):
        raise InputError(f"{key}: {node.file}:{node.line} holds a plain value, with no {steps[0]}")
    children = node.value or {}
    for length in range(len(steps), 0, -1):  # a key of the file may have dots in it
        if (name := ".".join(steps[:length])) in children:
            child = _edited(children[name], steps[length:], value, key)
            return replace(node, value=children | {name: child})
    return replace(node, value=children | {steps[0]: _nested(steps[1:], value)})
