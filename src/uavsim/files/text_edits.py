"""Changing one value of a YAML or JSON text. Its comments and its layout stay."""

import json
import re
from collections.abc import Sequence

import yaml

from uavsim.files.document import Where

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?|true|false")
_WORD = re.compile(r"(?!null$)[a-z][\w.-]*", re.IGNORECASE | re.ASCII)


def with_value(text: str, where: Where, value: str) -> str:
    """Missing keys are added, in place of whatever is no mapping. It may raise `YAMLError`."""
    # Only the parser in Python counts characters, and it takes fewer tabs than the one in C.
    node, depth = yaml.compose(text.replace("\t", " "), yaml.BaseLoader), 0
    assert node
    is_json = text.lstrip().startswith("{")
    while depth < len(where) and (child := _child(node, where[depth])):
        node, depth = child, depth + 1
    keys, start = [str(key) for key in where[depth:]], node.start_mark.index
    if not (keys and isinstance(node, yaml.MappingNode)):
        old = text[start : node.end_mark.index].rstrip()
        new = " " * (not old) + _inline(keys, value, is_json)
        return text[:start] + new + text[start + len(old) :]
    if node.flow_style:
        start = text.index("{", start) + 1
        entry = _inline(keys, value, is_json)[1:-1] + ", " * bool(node.value)
    else:
        first = node.value[0][0].start_mark
        start, entry = first.index, ""
        for level, key in enumerate(keys):
            entry += f"\n{' ' * (first.column + 2 * level)}" * bool(level) + f"{_scalar(key)}:"
        entry += f" {_scalar(value)}\n{' ' * first.column}"
    return text[:start] + entry + text[start:]


def _child(node: yaml.Node, step: str | int) -> yaml.Node | None:
    if isinstance(node, yaml.MappingNode):
        return next((child for key, child in node.value if key.value == step), None)
    is_item = isinstance(node, yaml.SequenceNode) and step in range(len(node.value))
    return node.value[step] if is_item else None


def _inline(keys: Sequence[str], value: str, is_json: bool) -> str:
    if not keys:
        return _scalar(value, is_json)
    return f"{{{_scalar(keys[0], is_json)}: {_inline(keys[1:], value, is_json)}}}"


def _scalar(text: str, is_json: bool = False) -> str:
    is_plain = _NUMBER.fullmatch(text) or (not is_json and _WORD.fullmatch(text))
    return text if is_plain else json.dumps(text, ensure_ascii=False)
