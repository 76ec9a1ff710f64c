"""For files that move a machine, where a forgotten value must not turn into a default."""

from uavsim.files.document import Node
from uavsim.params import dotted


def refuse_blanks(node: Node, *path: str | int) -> None:
    if node.value is None:
        raise node.error(f"{dotted(path)}: has no value")
    if isinstance(node.value, dict):
        for key, child in node.value.items():
            refuse_blanks(child, *path, key)
    elif isinstance(node.value, list):
        for place, child in enumerate(node.value):
            refuse_blanks(child, *path, place)
