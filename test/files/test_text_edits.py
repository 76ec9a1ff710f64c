"""Changing a value in a text, and finding the line of a mistake."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.files.document import parse_document
from uavsim.files.text_edits import with_value

KEYS = st.sampled_from(["a", "b", "c.d", "é", "x y", "null"])
VALUES = st.text(st.sampled_from("ab01.-,:# '\"\\\n{[é😀"), max_size=6)
TREES = st.dictionaries(KEYS, st.recursive(VALUES, lambda inner: st.dictionaries(KEYS, inner)))
WRITERS = [
    lambda tree: yaml.safe_dump(tree, allow_unicode=True),
    lambda tree: yaml.safe_dump(tree, default_flow_style=True, allow_unicode=True),
    lambda tree: "# é😀\n" + yaml.safe_dump(tree, indent=4, default_flow_style=None),
    lambda tree: json.dumps(tree, indent=1, ensure_ascii=False),
]


def changed(tree, where, value):
    if not where:
        return value
    tree = tree if isinstance(tree, dict) else {}
    return tree | {where[0]: changed(tree.get(where[0]), where[1:], value)}


@given(TREES, st.sampled_from(WRITERS), st.lists(KEYS, min_size=1, max_size=3), VALUES)
def test_only_that_value_changes(tree, write, where, value):
    text = with_value(write(tree), tuple(where), value)
    assert yaml.load(text, yaml.BaseLoader) == changed(tree, where, value), text
    if write is WRITERS[-1]:
        json.loads(text)


def test_an_empty_section_comments_and_tabs():
    assert with_value('{\n\t"a": 1\n}', ("a",), "2") == '{\n\t"a": 2\n}'
    assert with_value("a:\nb: 1  # one\n", ("a", "c"), "x") == "a: {c: x}\nb: 1  # one\n"
    assert with_value("a:\n  - b: 1  # one\n", ("a", 0, "b"), "2") == "a:\n  - b: 2  # one\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb 2\nc: 3", 2, "needs a colon"),
        ("a: 1\nb:2\n\n# c\nc: 3", 2, "needs a colon"),
        ("a:\n  b 2\n  c: 3", 2, "needs a colon"),
        ("a\n  b: 2", 1, "needs a colon"),
        ("a: 1\nworld\n  b: 2", 2, "needs a colon"),
        ("a: [1, 2\nb: 3\nc: 4", 1, "not closed"),
        ("a: 1\nb: {c: 2\n\nd: 3", 2, "not closed"),
        ("a: [1, 2\n", 1, "not closed"),
        ('a: "x\nb: 3\n', 1, "quote"),
        ("a:\n  b: 1\n c: 2", 3, "expected key"),
        ("a:\n\tb: 1", 2, "not tabs"),
        ('a: >\n  some text\nb: "x\\qy"', 3, "escape"),
    ],
)
def test_a_mistake_is_named_at_its_own_line(text, line, words):
    with pytest.raises(InputError, match=rf"^f.yaml:{line}: broken YAML: .*{words}"):
        parse_document(text.encode(), Path("f.yaml"))
