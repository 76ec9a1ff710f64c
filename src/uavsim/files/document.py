"""YAML and JSON files as plain data that remembers where each part was written.

Every scalar stays text until a schema says what it is, so `no`, `010` and `1e-3` mean what the
writer meant.
"""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from uavsim.errors import InputError, NotFoundError, file_errors, quoted
from uavsim.files.confinement import check_reach
from uavsim.files.yaml_mistakes import locate_mistake
from uavsim.params import first_problem

Model = TypeVar("Model", bound=BaseModel)
Where = tuple[str | int, ...]  # the keys and indices that lead to a node

LARGEST_FILE_BYTES = 2**20
DEEPEST = 32
MOST_VALUES = 300_000  # with every alias written out
MOST_TEXT = 8 * 2**20
LONGEST_KEY = 256  # also of nested keys that spell one name
MOST_UNKNOWN_KEYS = 1000

_NULLS = ("", "~", "null", "Null", "NULL")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


@dataclass(frozen=True)
class Node:
    value: "dict[str, Node] | list[Node] | str | None"
    file: Path
    line: int
    weight: tuple[int, int, int] = (1, 0, 0)  # values, characters and depth, aliases written out

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}:{self.line}: {message}")

    def plain(self) -> Any:
        """Dictionaries, lists and text. A key with no value is left out."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items() if node.value is not None}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def at(self, path: Sequence[str | int]) -> "Node":
        """The node at `path`, or the last one on the way there."""
        node = self
        for step in path:
            if isinstance(node.value, dict) and step in node.value:
                node = node.value[str(step)]
            elif isinstance(node.value, list) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
            else:
                break
        return node

    def path_to(self, wanted: "Node") -> Where | None:
        """The inverse of `at`, or None if that very node is not within this one."""
        if self is wanted:
            return ()
        if not isinstance(self.value, dict | list):
            return None
        children = self.value.items() if isinstance(self.value, dict) else enumerate(self.value)
        for step, child in children:
            if (rest := child.path_to(wanted)) is not None:
                return (step, *rest)
        return None


class Section(BaseModel):
    """A mapping with camelCase keys. It keeps the keys that it lacks, for `unknown_keys`."""

    model_config = ConfigDict(
        alias_generator=to_camel, extra="allow", allow_inf_nan=False, str_strip_whitespace=True
    )


def section_keys(section: type[Section]) -> list[str]:
    return [declared.alias or name for name, declared in section.model_fields.items()]


def unknown_keys(value: object, where: Where = ()) -> Iterator[tuple[Where, list[str]]]:
    """Where each key is that its section does not declare, and the keys that it does."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from unknown_keys(item, (*where, index))
    elif isinstance(value, Section):
        known = section_keys(type(value))
        for key in value.model_extra or ():
            yield (*where, key), known
        for name, key in zip(type(value).model_fields, known, strict=True):
            yield from unknown_keys(getattr(value, name), (*where, key))


def validated(model: type[Model], root: Node) -> Model:
    try:
        return model.model_validate(root.plain())
    except ValidationError as error:
        raise root.at(error.errors()[0]["loc"]).error(first_problem(error)) from None


def named_file(node: Node, key: str) -> Path:
    """The file that `node` names, relative to the one that it stands in."""
    path = node.file.parent / str(node.value).strip().replace("\\", "/")
    try:
        check_reach(path, node.value)
        if path.is_file():
            return path
    except InputError as error:
        raise node.error(f"{key}: {error}") from None
    except OSError as error:
        raise node.error(f"{key}: {quoted(node.value)}: {error.strerror}") from None
    raise NotFoundError(str(node.error(f"{key}: no such file: {quoted(str(path), 300)}")))


def read_capped(file: Path, most_bytes: int) -> bytes:
    with file_errors(file):
        if file.exists() and not file.is_file():
            raise InputError(f"{file}: is not a regular file")
        with file.open("rb") as stream:
            data = stream.read(most_bytes + 1)
    return _capped(data, file, most_bytes)


def _capped(data: bytes, file: Path, most_bytes: int) -> bytes:
    if len(data) > most_bytes:
        limit = f"{most_bytes // 2**20} MiB" if most_bytes >= 2**20 else f"{most_bytes} bytes"
        raise InputError(f"{file}: is larger than the limit of {limit}")
    return data


def decoded(data: bytes, file: Path) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise InputError(f"{file}: is not UTF-8 text; save it as UTF-8") from None


def read_document(file: Path) -> Node:
    return parse_document(read_capped(file, LARGEST_FILE_BYTES), file)


def _as_yaml_string(json_string: re.Match[str]) -> str:
    """The two languages differ over surrogate pairs and a few control characters."""
    escaped: str = json.loads(json_string[0]).encode("unicode_escape").decode()
    return '"' + escaped.replace('"', r"\"") + '"'


def parse_document(data: bytes, file: Path) -> Node:
    text = decoded(_capped(data, file, LARGEST_FILE_BYTES), file)
    try:
        if file.suffix.lower() == ".json" and text.strip():
            json.loads(text, parse_int=str)  # YAML reads it too, but forgives more
            text = _JSON_STRING.sub(_as_yaml_string, text)
        builder = _Builder(file, yaml.parse(text, yaml.CBaseLoader))
        documents = list(itertools.islice(builder.documents(), 2))
    except UnicodeError:
        raise InputError(f"{file}: holds half of a surrogate pair, which is no text") from None
    except RecursionError:
        raise InputError(f"{file}: is nested deeper than the limit of {DEEPEST}") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{file}:{error.lineno}: broken JSON: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        line, problem = locate_mistake(text, error)
        raise InputError(f"{file}:{line}: broken YAML: {problem}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{file}: is not plain text: {error.reason}") from None
    if not documents:
        raise InputError(f"{file}: is empty")
    if len(documents) > 1:
        raise documents[1].error("a second document starts here; a file holds one")
    return documents[0]


class _Builder:
    """Builds nodes from parser events, so that limits apply before anything large exists."""

    def __init__(self, file: Path, events: Iterator[Any]) -> None:
        self._file, self._events = file, events
        self._anchors: dict[str, Node] = {}

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if (
                isinstance(event, yaml.NodeEvent)
                and (node := self._node(event, 0)).value is not None
            ):
                yield node

    def _node(self, event: Any, depth: int) -> Node:
        node = Node(None, self._file, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise node.error(f"*{event.anchor} names no anchor that ends before it")
            return self._anchors[str(event.anchor)]
        if event.tag and not re.fullmatch(
            r"tag:yaml.org,2002:(str|int|float|bool|null|map|seq)", event.tag
        ):
            raise node.error(f"the tag {quoted(event.tag)} is not supported")
        if isinstance(event, yaml.ScalarEvent):
            if event.style or event.value not in _NULLS:
                node = replace(node, value=event.value, weight=(1, len(event.value), 0))
        else:
            node = self._collection(node, isinstance(event, yaml.MappingStartEvent), depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, node: Node, is_mapping: bool, depth: int) -> Node:
        children: list[Node] = []
        values, characters, height = node.weight
        while depth + height <= DEEPEST:
            if isinstance(event := next(self._events), yaml.CollectionEndEvent):
                value = _mapping(children) if is_mapping else children
                return replace(node, value=value, weight=(values, characters, height))
            children.append(child := self._node(event, depth + 1))
            values, characters = values + child.weight[0], characters + child.weight[1]
            height = max(height, child.weight[2] + 1)
            if values > MOST_VALUES or characters > MOST_TEXT:
                limit = f"{MOST_VALUES} values or {MOST_TEXT // 2**20} MiB"
                raise node.error(f"with its aliases written out, this is over the limit of {limit}")
        raise node.error(f"this is nested deeper than the limit of {DEEPEST}")


def _mapping(children: list[Node]) -> dict[str, Node]:
    own: dict[str, Node] = {}
    bases: list[dict[str, Node]] = []  # the first wins
    for key, child in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise key.error("a key should be plain text")
        name = key.value.strip()
        if len(name) > LONGEST_KEY:
            raise key.error(f"a key is longer than the limit of {LONGEST_KEY} characters")
        if name in own:
            raise key.error(f"{name}: is given twice; the first is on line {own[name].line}")
        if name != "<<":
            own[name] = replace(child, line=key.line)
            continue
        for base in child.value if isinstance(child.value, list) else [child]:
            if not isinstance(base.value, dict):
                raise key.error("<< merges only mappings")
            bases.append(base.value)
    _refuse_decimal_commas(own)
    return {name: node for part in (*reversed(bases), own) for name, node in part.items()}


def _refuse_decimal_commas(mapping: dict[str, Node]) -> None:
    """Between braces, YAML reads `value: 0,25` as `value: 0` and an empty key `25`."""
    for (key, whole), (digits, rest) in itertools.pairwise(mapping.items()):
        is_tail = rest.value is None and digits[:1].isdecimal()
        if is_tail and isinstance(whole.value, str) and whole.value[-1:].isdecimal():
            raise whole.error(f"{key}: write decimals with a point, as in {whole.value}.{digits}")
