"""The state of Python objects as JSON, to be loaded into objects that were built the same way.

A value is a JSON scalar or `[kind, content]`, with a number appended if a later `["ref", number]`
means it too. An object's kind is `module:Class`. The module only tells classes of one name apart,
so a class may move. A class lists in `unsaved` the attributes that it derives or is built with, or
takes over with `save_state()` and `load_state(state)`. An attribute that the data lacks keeps its
fresh value, or the class's default.

Every function here takes two keywords, which must be alike for saving and loading. `given` names
objects that are referred to and not stored. `allowed` lists packages, by name, whose classes may
be made, and users' classes. Each of those stands for its module's classes, the data classes that
the module can name, and the classes that it imports by name from outside the standard library.
"""

import contextlib
import dataclasses
import enum
import gc
import logging
import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from types import (
    BuiltinMethodType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from uavsim.errors import InputError, describe, quoted
from uavsim.files.stored_classes import Classes, attributes_of, is_data_class, name_of, slots_of
from uavsim.files.stored_values import LEAF_KINDS, load_leaf, save_leaf

Json = dict[str, Any]
Given = Mapping[str, object]
Allowed = Iterable[str | type]

DEEPEST = 100
MOST_VALUES = 50_000_000  # a shared one counts each time, as it does when hashed or compared
_MOST_EQUAL_HASHES = 64  # in one set or dict, which takes quadratic time to fill with them

_NOTHING: Given = MappingProxyType({})
_SCALARS = frozenset({type(None), bool, int, str})
_MAPS = {kind.__name__: kind for kind in (dict, Counter, OrderedDict, defaultdict)}
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
_TYPES: Json = _MAPS | _COLLECTIONS | {kind.__name__: kind for kind in (int, float, str, bool)}
_BUILT_IN = frozenset({*_MAPS.values(), *_COLLECTIONS.values()})
_NEVER_MADE = (FunctionType, BuiltinMethodType, type, ModuleType, logging.Logger, PurePath)


def save_state(root: object, given: Given = _NOTHING, allowed: Allowed = ()) -> Json:
    """The attributes of `root`, whose own `save_state` may therefore call this."""
    saver = _Saver({**given, "self": root}, Classes([*allowed, type(root)]))
    with saver.blaming(type(root).__name__):
        return saver.attributes(root)


def load_state(root: object, saved: Json, given: Given = _NOTHING, allowed: Allowed = ()) -> None:
    """Undo `save_state` in a fresh `root`, which is of no use after an `InputError`.

    The objects that it holds are loaded in place. Its lists, dicts and arrays are replaced.
    """
    with refusing_damage():
        loader = _Loader({**given, "self": root}, Classes([*allowed, type(root)]))
        loader.attributes(root, saved, root)


def save_objects(objects: Given, given: Given = _NOTHING, allowed: Allowed = ()) -> Json:
    """Objects that may refer to each other, each by its own `save_state` if it has one.

    Errors use their names. A user's controller is saved by `save_objects({"controller": it})`.
    """
    saver = _Saver({**given, **objects}, Classes([*allowed, *map(type, objects.values())]))
    saved = {}
    for name in sorted(objects):
        with saver.blaming(name):
            saved[name] = saver.content(objects[name])
    return saved


def load_objects(
    objects: Given, saved: Json, given: Given = _NOTHING, allowed: Allowed = ()
) -> None:
    """Undo `save_objects` in fresh objects of the same names."""
    with refusing_damage():
        loader = _Loader({**given, **objects}, Classes([*allowed, *map(type, objects.values())]))
        for name in sorted(saved.keys()):
            try:
                loader.content(objects[name], saved[name], objects[name])
            except InputError as error:
                raise InputError(f"The snapshot of {name} does not load: {error}.") from None


@contextlib.contextmanager
def refusing_damage() -> Iterator[None]:
    """Whatever goes wrong in the block, which reads saved data, becomes an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # users' load_state and __hash__ may raise anything
        problem = f"{type(error).__name__}: {error}"[:200]
        raise InputError(f"The snapshot is damaged or does not fit: {problem}") from None


def _label(value: Any) -> str:
    return str(value if isinstance(value, PurePath) else getattr(value, "__name__", "logger"))


def _has_hooks(value: object) -> bool:
    saves, loads = (hasattr(type(value), name) for name in ("save_state", "load_state"))
    if saves and not loads:
        raise InputError("its class has save_state, but no load_state")
    return saves


def _unsaved(kind: type) -> Iterable[str]:
    names = getattr(kind, "unsaved", ())
    return (names,) if isinstance(names, str) else names  # `("name")`, without the comma


class _Saver:
    def __init__(self, given: Given, classes: Classes) -> None:
        named = {**classes.constants, **given}
        self._given = {id(one): name for name, one in named.items() if one is not tuple()}  # noqa: C408
        self._classes = classes
        self._seen: dict[int, tuple[object, list[Any]]] = {}  # held, so that no id is used again
        self._path: list[str] = []
        self._depth = self._numbers = 0
        self._in_users_object = False

    @contextlib.contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a user's save_state may raise anything
            where = ".".join([name, *self._path[:8]])
            cure = "List it in the class's `unsaved`, or define save_state and load_state."
            raise InputError(f"A snapshot cannot hold {where}: {describe(error)}. {cure}") from None

    def content(self, value: Any) -> Any:
        if not _has_hooks(value):
            return self.attributes(value)
        outer, self._in_users_object = self._in_users_object, False
        saved = self.value(value.save_state())
        self._in_users_object = outer
        return [saved]

    def attributes(self, value: object) -> Json:
        saved, attributes, outer = {}, attributes_of(value), self._in_users_object
        if type(value) is not SimpleNamespace:
            self._in_users_object = not type(value).__module__.startswith("uavsim.")
        for name in sorted(attributes.keys() - _unsaved(type(value))):
            self._path.append(name)
            saved[name] = self.value(attributes[name])
            self._path.pop()
        self._in_users_object = outer
        return saved

    def value(self, value: Any) -> Any:
        if type(value) in _SCALARS or (type(value) is float and math.isfinite(value)):
            return value
        if (key := id(value)) in self._given:
            return ["given", self._given[key]]
        if key in self._seen:
            return ["ref", self._number(key)]
        self._depth += 1
        if self._depth > DEEPEST:
            raise InputError(f"it is nested more than {DEEPEST} deep")
        node: list[Any] = [None, None]
        if not isinstance(value, tuple | frozenset | MethodType | MappingProxyType):
            self._seen[key] = (value, node)  # it exists before its parts, which may lead back to it
        node[:2] = self._encode(value)
        if self._seen.setdefault(key, (value, node))[1] is not node:  # a tuple within itself
            node.append(self._number(key))
        if type(value) is float or isinstance(value, enum.Enum) or node == ["tuple", []]:
            del self._seen[key]
        self._depth -= 1
        return node

    def _number(self, key: int) -> Any:
        if len(node := self._seen[key][1]) == 2:
            self._numbers += 1
            node.append(self._numbers)
        return node[2]

    def _encode(self, value: Any) -> tuple[str, Any]:
        kind, save = type(value), self.value
        if kind in _BUILT_IN:
            if isinstance(value, dict):
                items = [[save(key), save(item)] for key, item in value.items()]
            else:
                is_words = isinstance(value, set | frozenset) and set(map(type, value)) == {str}
                # A set's order depends on its history. That of texts differs by process anyway.
                if kind is set and len(value) > 1 and self._in_users_object and not is_words:
                    raise InputError("a set's order cannot be restored, as a dict's or list's can")
                items = list(map(save, sorted(value) if is_words else value))
            if kind is defaultdict:
                items.append(save(value.default_factory))
            return kind.__name__, [*items, value.maxlen] if kind is deque else items
        if isinstance(value, enum.Enum):
            return self._classes.checked_name(kind), save(value.value)
        if isinstance(value, tuple) and is_data_class(kind):
            return self._classes.checked_name(kind), self.attributes(value)
        if kind is MappingProxyType:
            return "mappingproxy", save(gc.get_referents(value)[0])
        if leaf := save_leaf(value):
            return leaf[0], save(leaf[1])
        if kind in (MethodType, BuiltinMethodType) and self._classes.has_method(
            value.__self__, value.__name__
        ):
            return "method", [save(value.__self__), value.__name__]
        if kind is type and value in _TYPES.values():
            return "type", value.__name__
        if isinstance(value, _NEVER_MADE):
            held = {id(cell.cell_contents) for cell in getattr(value, "__closure__", None) or ()}
            if any(key not in self._given and key not in self._seen for key in held):
                raise InputError("it is a function with variables of its own")
            return "fresh", _label(value)
        return self._classes.checked_name(kind), self.content(value)


class _Loader:
    def __init__(self, given: Given, classes: Classes) -> None:
        self._given, self._classes = {**classes.constants, **given}, classes
        self._taken = set(map(id, self._given.values()))
        self._made: dict[int | None, Any] = {}
        self._sizes: dict[int | None, int] = {}
        self._depth = self._count = 0

    def content(self, target: Any, saved: Any, fresh: object) -> None:
        if isinstance(saved, list):
            state = self.value(*saved)
            try:
                target.load_state(state)
            except Exception as error:
                problem = f"{type(error).__name__}: {error}"[:200]
                raise InputError(f"{type(target).__name__}.load_state failed: {problem}") from None
        else:
            self.attributes(target, saved, fresh)

    def attributes(self, target: object, saved: Json, fresh: object) -> None:
        kind: Any = type(target)
        before = attributes_of(fresh) if type(fresh) is kind else {}
        values = {} if target is fresh else dict(before)
        for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
            if field.name not in saved and field.name not in before:
                make = field.default_factory
                values[field.name] = field.default if make is dataclasses.MISSING else make()
        for name in sorted(saved.keys()):
            value = self.value(saved[name], before.get(name))
            if name not in _unsaved(kind):
                values[name] = value
        slots = slots_of(kind)
        for name, value in values.items():
            if name in slots:
                slots[name].__set__(target, value)
            elif value is not dataclasses.MISSING:
                vars(target)[name] = value

    def value(self, node: Any, fresh: Any = None) -> Any:
        self._count += 1
        if type(node) is float or type(node) in _SCALARS:
            return node
        kind, content = node[:2]
        number = node[2] if len(node) > 2 else None
        if kind == "ref":
            self._count += self._sizes.get(content, 0)
            return self._made[content]
        self._depth += 1
        before = self._count
        if self._depth > DEEPEST:
            raise ValueError(f"it is nested more than {DEEPEST} deep")
        value = self._decode(kind, content, number, fresh)
        self._check_size()
        self._depth -= 1
        if number is None:
            return value
        if type(value).__eq__ is not vars(object)["__eq__"]:
            self._sizes[number] = self._count - before
        return self._made.setdefault(number, value)

    def _check_size(self, keys: Iterable[Any] = ()) -> None:
        if self._count > MOST_VALUES:
            raise ValueError(f"it holds more than {MOST_VALUES} values")
        if keys and max(Counter(map(hash, keys)).values()) > _MOST_EQUAL_HASHES:
            raise ValueError(f"more than {_MOST_EQUAL_HASHES} keys have one hash")

    def _decode(self, kind: str, content: Any, number: int | None, fresh: Any) -> Any:
        if kind in _MAPS:
            return self._map(_MAPS[kind], content, number, fresh)
        if kind in _COLLECTIONS:
            return self._collection(_COLLECTIONS[kind], content, number, fresh)
        if kind in LEAF_KINDS:
            return load_leaf(kind, content if kind == "array" else self.value(content))
        match kind:
            case "given":
                return self._given[content]
            case "type":
                return _TYPES[content]
            case "mappingproxy":
                return MappingProxyType(self.value(content))
            case "method":
                owner = self.value(content[0], getattr(fresh, "__self__", None))
                if not self._classes.has_method(owner, content[1]):
                    raise ValueError(f"{quoted(content[1])} is no method that may be stored")
                return getattr(owner, content[1])
            case "fresh":
                if not isinstance(fresh, _NEVER_MADE) or _label(fresh) != content:
                    raise ValueError(f"a new object does not hold {quoted(content)}")
                return fresh
        return self._object(self._classes.find(kind, fresh), content, number, fresh)

    def _map(self, kind: Any, pairs: list[Any], number: int | None, fresh: Any) -> Any:
        made = self._made[number] = kind()
        old, keys, items = fresh if isinstance(fresh, dict) else {}, [], []
        for key, item in pairs[:-1] if kind is defaultdict else pairs:
            keys.append(key := self.value(key))
            self._check_size()
            items.append(self.value(item, old.get(key)))
        if kind is defaultdict:
            made.default_factory = self.value(pairs[-1], getattr(fresh, "default_factory", None))
        self._check_size(keys)
        for key, item in zip(keys, items, strict=True):
            made[key] = item
        return made

    def _collection(self, kind: Any, nodes: list[Any], number: int | None, fresh: Any) -> Any:
        made: Any = deque(maxlen=nodes[-1]) if kind is deque else kind()
        nodes = nodes[:-1] if kind is deque else nodes
        if kind not in (tuple, frozenset):
            self._made[number] = made
        old = iter(fresh if isinstance(fresh, list | tuple | deque) else ())
        items = [self.value(node, next(old, None)) for node in nodes]
        self._check_size(items if kind in (set, frozenset) else ())
        if kind in (tuple, frozenset):
            return kind(items)
        (made.update if kind is set else made.extend)(items)
        return made

    def _object(self, kind: Any, content: Any, number: int | None, fresh: Any) -> Any:
        if issubclass(kind, enum.Enum):
            return kind(self.value(content))
        if issubclass(kind, tuple):
            names: Any = kind._fields
            if isinstance(content, list):  # as in version 1
                content = dict(zip(names, content, strict=False))
            fields = kind._field_defaults | {
                name: self.value(content[name], getattr(fresh, name, None) if name in names else 0)
                for name in sorted(content.keys())
            }
            return tuple.__new__(kind, [fields[name] for name in names])
        if isinstance(fresh, _NEVER_MADE) and type(fresh) is kind:
            raise ValueError(f"{name_of(kind)} has no state to load")
        is_value = kind.__hash__ not in (None, object.__hash__)  # so others may hold the fresh one
        if type(fresh) is kind and not is_value and id(fresh) not in self._taken:
            self._taken.add(id(target := fresh))
        else:
            target = kind() if kind is SimpleNamespace else object.__new__(kind)
        self._made[number] = target
        self.content(target, content, fresh)
        return target
