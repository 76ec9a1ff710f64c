"""ROS 2 message types without ROS. rosbags turns their messages into CDR bytes and back."""

import functools
import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np

_SEPARATOR = "=" * 80 + "\nMSG: "
_LONGEST_SCHEMA = 2**14
# rosbags generates code from a schema, so a file's may hold only such lines as uavsim writes.
_FIELD = r"(?:float64\[\d+\]|[\w/]+(?:\[(?:<=1)?\])?) \w+"
_SCHEMA = re.compile(rf"(?:(?:{_SEPARATOR}[\w/]+|{_FIELD})\n)+", re.ASCII)


class MessageType(NamedTuple):
    """A type such as `nav_msgs/msg/Odometry`. A field of type `T[<=1]` is a `T` or None."""

    name: str
    schema: str

    @classmethod
    def of(cls, name: str, definitions: Mapping[str, str]) -> Self:
        """`name`, like the keys of `definitions`, is written `nav_msgs/Odometry`."""
        used = [name]
        for kind in used:
            used += dict.fromkeys(re.findall(r"\w+/\w+", definitions[kind]))
        schema = _SEPARATOR.join(f"{kind}\n{definitions[kind]}\n" for kind in dict.fromkeys(used))
        return cls(name.replace("/", "/msg/"), schema.partition("\n")[2])

    def encode(self, message: object) -> bytes:
        """`message` and its parts have their fields as attributes."""
        codec = _codec(self)
        if "[<=1]" in self.schema:
            message = codec.with_arrays(message, self.name)
        return bytes(codec.store.serialize_cdr(message, self.name))

    def decode(self, data: bytes) -> dict[str, Any]:
        """Raises `ValueError` if the schema or `data` is damaged."""
        try:
            codec = _codec(self)
            return codec.as_dict(codec.store.deserialize_cdr(data, self.name), self.name)
        except Exception as error:  # generated code may raise anything
            raise ValueError(f"a message cannot be read: {error}") from None


class _Codec:
    """Converts between uavsim's optional fields and rosbags' arrays of none or one."""

    def __init__(self, kind: MessageType) -> None:
        from rosbags.interfaces import Nodetype  # here, to keep it out of every server's start
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

        whole = f"{_SEPARATOR}{kind.name}\n{kind.schema}"
        if len(whole) > _LONGEST_SCHEMA or not _SCHEMA.fullmatch(whole):
            raise ValueError("its schema is not as uavsim writes it")
        self.store = get_typestore(Stores.EMPTY)
        self.store.register(get_types_from_msg(kind.schema, kind.name))
        self._special: dict[str, list[tuple[str, str, bool]]] = {}  # field, type, is it optional
        definitions: dict[str, Any] = self.store.fielddefs
        for name, (_, fields) in definitions.items():
            special = self._special[name] = []
            for field, (node, detail) in fields:
                if is_optional := node is Nodetype.SEQUENCE and detail[1] == 1:
                    node, detail = detail[0]
                if is_optional or node is Nodetype.NAME:
                    inner = detail if node is Nodetype.NAME else detail[0]
                    special.append((field, inner, is_optional))

    def with_arrays(self, message: object, kind: str) -> object:
        if not self._special[kind]:
            return message
        fields = dict(vars(message))
        for name, inner, is_optional in self._special[kind]:
            if (value := fields[name]) is not None and inner in self._special:
                value = self.with_arrays(value, inner)
            if is_optional:
                value = [] if value is None else [value]
                if inner != "string" and inner not in self._special:
                    value = np.array(value, inner)
            fields[name] = value
        return SimpleNamespace(**fields)

    def as_dict(self, message: object, kind: str) -> dict[str, Any]:
        fields = vars(message)
        del fields["__msgtype__"]
        for name, inner, is_optional in self._special[kind]:
            value = fields[name]
            if is_optional:
                items = value if isinstance(value, list) else value.tolist()
                value = items[0] if items else None
            is_part = value is not None and inner in self._special
            fields[name] = self.as_dict(value, inner) if is_part else value
        return fields


_codec = functools.lru_cache(32)(_Codec)
