"""For files that move a machine, where a forgotten value must not turn into a default."""

from uavsim.params import dotted
from uavsim.scenario.document import Node


def refuse_blanks(node: Node, *path: str | int) -> None:
    if node.value is None:
        # Between braces, a decimal comma cuts a number short and leaves its tail as a key.
        is_tail = path and isinstance(path[-1], str) and path[-1][:1].isdigit()
        raise node.error(
            f"{dotted(path)}: has no value" + "; write decimals with a point" * bool(is_tail)
        )
    if isinstance(node.value, dict):
        for key, child in node.value.items():
            refuse_blanks(child, *path, key)
    elif isinstance(node.value, list):
        for place, child in enumerate(node.value):
            refuse_blanks(child, *path, place)
