"""ROS 2 messages without ROS: `ros2msg` definitions, and their little-endian CDR bytes.

A message is a dict. A field that it leaves out is zero or empty.
"""

import re
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

Message = Mapping[str, Any]

_LITTLE_ENDIAN = b"\0\1\0\0"
_SEPARATOR = "=" * 80 + "\nMSG: "
_FIELD = re.compile(r"([\w/]+)(?:\[(<=)?(\d*)\])? (\w+)")
_CODES = {
    "bool": "?", "int8": "b", "uint8": "B", "uint16": "H", "int32": "i", "uint32": "I",
    "int64": "q", "uint64": "Q", "float64": "d",
}  # fmt: skip
_SCALARS = {name: struct.Struct("<" + code) for name, code in _CODES.items()}
_COUNT = _SCALARS["uint32"]
_ONE, _SEQUENCE, _OPTIONAL = -1, -2, -3  # any other count is that of a fixed array


class _Field(NamedTuple):
    name: str
    kind: str
    length: int
    scalar: struct.Struct | None


def _fields(definition: str) -> list[_Field]:
    fields = []
    for line in definition.splitlines():
        if found := _FIELD.fullmatch(line.partition("#")[0].strip()):  # constants do not match
            kind, bounded, size, name = found.groups()
            count = _ONE if size is None else _OPTIONAL if bounded else int(size or _SEQUENCE)
            fields.append(_Field(name, kind, count, _SCALARS.get(kind)))
    return fields


class MessageType:
    """`name` is like `nav_msgs/Odometry`. A field of type `T[<=1]` is a `T` or None."""

    def __init__(self, name: str, definitions: Mapping[str, str]) -> None:
        self.name = name.replace("/", "/msg/")
        self._root = name
        self._types: dict[str, list[_Field]] = {}
        pending = [name]
        for kind in pending:
            if kind not in self._types:
                self._types[kind] = _fields(definitions[kind])
                pending += (one.kind for one in self._types[kind] if "/" in one.kind)
        self.schema = "".join(
            f"{'' if kind == name else _SEPARATOR + kind + chr(10)}{definitions[kind]}\n"
            for kind in self._types
        )

    @classmethod
    def from_schema(cls, name: str, schema: str) -> "MessageType":
        name = name.replace("/msg/", "/")
        parts = (part.partition("\n") for part in f"{name}\n{schema}".split(_SEPARATOR))
        return cls(name, {kind: definition for kind, _, definition in parts})

    def encode(self, message: Message) -> bytes:
        body = bytearray()
        self._put(body, self._root, message)
        return _LITTLE_ENDIAN + body

    def decode(self, data: bytes) -> dict[str, Any]:
        """Raises `ValueError` if `data` is no such message."""
        try:
            message: dict[str, Any] = self._get(data[len(_LITTLE_ENDIAN) :], 0, self._root)[0]
        except (struct.error, KeyError, RecursionError) as error:
            raise ValueError(f"not a {self.name}: {error}") from None
        return message

    def _put(self, body: bytearray, kind: str, message: Any) -> None:
        if kind == "string":
            text = (message or "").encode(errors="replace") + b"\0"
            body += bytes(-len(body) % 4) + _COUNT.pack(len(text)) + text
            return
        for name, inner, count, scalar in self._types[kind]:
            value = message.get(name) if message else None
            if count == _ONE:
                items: Any = (value,)
            elif count >= 0:
                if scalar and value is None:
                    body += bytes(-len(body) % scalar.size + count * scalar.size)
                    continue
                items = value
            else:
                items = () if value is None else (value,) if count == _OPTIONAL else value
                body += bytes(-len(body) % 4) + _COUNT.pack(len(items))
            for item in items:
                if scalar:
                    body += bytes(-len(body) % scalar.size)
                    body += scalar.pack(0 if item is None else item)
                else:
                    self._put(body, inner, item)

    def _get(self, body: bytes, at: int, kind: str) -> tuple[Any, int]:
        if kind == "string":
            at += -at % 4 + 4
            end = at + _COUNT.unpack_from(body, at - 4)[0]
            if end > len(body):
                raise struct.error("a text is cut short")
            return body[at : end - 1].decode(), end
        message = {}
        for name, inner, count, scalar in self._types[kind]:
            length = 1 if count == _ONE else count
            if length < 0:
                at += -at % 4 + 4
                length = _COUNT.unpack_from(body, at - 4)[0]
            if length > len(body):
                raise struct.error("an array is cut short")
            items = []
            for _ in range(length):
                if scalar:
                    at += -at % scalar.size + scalar.size
                    item = scalar.unpack_from(body, at - scalar.size)[0]
                else:
                    item, at = self._get(body, at, inner)
                items.append(item)
            message[name] = (items[0] if items else None) if count in (_ONE, _OPTIONAL) else items
        return message, at
