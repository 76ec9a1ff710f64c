"""Merging documents and following their `${...}` references, as OpenCDA does with OmegaConf."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from uavsim.files.document import DEEPEST, MOST_VALUES, Node

_REFERENCE = re.compile(r"\$\{\s*(\w[\w.\[\]-]*)\s*\}")
_EMPTY_COUNTS = "vehicle_list"  # left empty, it selects `range`. Any other empty key is absent


def children(node: Node | None) -> dict[str, Node]:
    """The keys of a mapping that have a value. Anything else has none."""
    pairs = node.value.items() if node and isinstance(node.value, dict) else ()
    return {key: child for key, child in pairs if child.value is not None}


def items(node: Node | None) -> list[Node]:
    return node.value if node and isinstance(node.value, list) else []


def found(node: Node | None, *path: str) -> Node | None:
    for key in path:
        node = children(node).get(key)
    return node


def without(node: Node, keys: Collection[str]) -> Node:
    if not isinstance(node.value, dict):
        return node
    return replace(node, value={key: one for key, one in node.value.items() if key not in keys})


def extended(node: Node, **more: Node | None) -> Node:
    """A mapping with those of `more` that are given."""
    own = node.value if isinstance(node.value, dict) else {}
    return replace(node, value=own | {key: one for key, one in more.items() if one})


def overlaid(*layers: Node | None) -> Node | None:
    """Each over those before it: mappings merge, and anything else replaces."""
    below = None
    for layer in filter(None, layers):
        if below and isinstance(below.value, dict) and isinstance(layer.value, dict):
            merged = dict(below.value)
            for key, child in layer.value.items():
                if child.value is not None or key not in merged or key == _EMPTY_COUNTS:
                    merged[key] = overlaid(merged.get(key), child) or child
            below = replace(layer, value=merged)
        else:
            below = layer
    return below


def resolved(node: Node, whole: Node) -> Node:
    """With each value that is a `${path}` in `whole` replaced by what stands there.

    One that leads nowhere stays text: it may be in a key that has no effect.
    """
    return _resolved(node, whole, 0, itertools.count())


def _resolved(node: Node, whole: Node, depth: int, counter: Iterator[int]) -> Node:
    if depth > 2 * DEEPEST or next(counter) > MOST_VALUES:
        raise node.error("its ${...} references go round in a circle, or make it too large")

    def deeper(child: Node) -> Node:
        return _resolved(child, whole, depth + 1, counter)

    if isinstance(node.value, dict):
        return replace(node, value={key: deeper(one) for key, one in node.value.items()})
    if isinstance(node.value, list):
        return replace(node, value=list(map(deeper, node.value)))
    if not (reference := _REFERENCE.fullmatch(node.value or "")):
        return node
    target = whole
    for step in re.findall(r"[\w-]+", reference[1]):
        steps = children(target) or {str(n): one for n, one in enumerate(items(target))}
        if step not in steps:
            return node
        target = steps[step]
    return deeper(target)
