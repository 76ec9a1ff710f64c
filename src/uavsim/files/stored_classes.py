"""Which classes saved state may name, and what their objects hold. Nothing is imported."""

import dataclasses
import enum
import functools
import random
import sys
from collections.abc import Iterable, Iterator
from os.path import commonprefix
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

from uavsim.errors import InputError, quoted


def name_of(kind: type) -> str:
    """A module that was run from a file has a path in its name, of which the file's is kept."""
    return f"{kind.__module__.rpartition('/')[2]}:{kind.__name__}"


def is_data_class(kind: type) -> bool:
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_field_defaults")
    return is_named_tuple or issubclass(kind, enum.Enum) or dataclasses.is_dataclass(kind)


@functools.lru_cache(maxsize=1024)
def slots_of(kind: type) -> dict[str, Any]:
    members = (pair for base in kind.__mro__ for pair in vars(base).items())
    return {n: one for n, one in members if type(one) is MemberDescriptorType and n != "__dict__"}


def attributes_of(value: Any) -> dict[str, Any]:
    if isinstance(value, tuple):
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    kind: Any = type(value)
    slots = {name: getattr(value, name) for name in slots_of(kind) if hasattr(value, name)}
    return slots | getattr(value, "__dict__", {})


def _check_plain(kind: type) -> None:
    """Refuse a class whose objects are more than their attributes, or own a resource."""
    try:
        if kind is object or hasattr(kind, "__del__"):
            raise TypeError
        if not (kind is SimpleNamespace or is_data_class(kind)):
            object.__new__(kind)
    except TypeError:
        raise InputError(f"a {kind.__name__} is not plain data") from None


def _globals_of(kind: type) -> dict[str, Any]:
    """Through a method, since a file that `runpy` ran is not among the loaded modules."""
    for member in vars(kind).values():
        if type(member) is FunctionType and member.__globals__.get("__name__") == kind.__module__:
            return member.__globals__
    return getattr(sys.modules.get(kind.__module__), "__dict__", {})


def _classes_in(namespace: Any) -> Iterator[type]:
    for value in list(namespace.values()):
        if issubclass(type(value), type):
            yield value
            yield from (one for one in vars(value).values() if issubclass(type(one), type))


class Classes:
    """Those of the `allowed` packages, and of the modules of the `allowed` classes."""

    def __init__(self, allowed: Iterable[str | type]) -> None:
        listed = dict.fromkeys(allowed)
        self._packages = tuple(f"{one}." for one in listed if isinstance(one, str))
        self._homes = {
            one: _globals_of(one)
            for one in listed
            if isinstance(one, type)
            and one is not SimpleNamespace
            and not self._is_packaged(one.__module__)
        }
        self._modules = {kind.__module__ for kind in self._homes}
        self._names: dict[type, str] = {}
        # A module's constants, such as the states of a state machine, are compared by identity.
        self.constants = {
            f"{name_of(kind).partition(':')[0]}:{name}": value
            for kind, namespace in self._homes.items()
            for name, value in namespace.items()
            if name.isupper()
            and (type(value) is object or type(value).__module__ == kind.__module__)
        }

    def _is_packaged(self, module: str) -> bool:
        return f"{module}.".startswith(self._packages)

    def _is_own(self, kind: type) -> bool:
        return kind.__module__ in self._modules or self._is_packaged(kind.__module__)

    @functools.cached_property
    def _by_name(self) -> dict[str, dict[type, None]]:
        spaces = [vars(one) for name, one in list(sys.modules.items()) if self._is_packaged(name)]
        found = [kind for space in spaces for kind in _classes_in(space) if self._is_own(kind)]
        for home, space in self._homes.items():
            imported = [vars(one) for one in space.values() if type(one) is ModuleType]
            kinds = (kind for one in (space, vars(home), *imported) for kind in _classes_in(one))
            found += [home, *(kind for kind in kinds if self._is_own(kind) or is_data_class(kind))]
            named = ((kind, kind.__module__.partition(".")[0]) for kind in _classes_in(space))
            found += [kind for kind, package in named if package not in sys.stdlib_module_names]
        by_name: dict[str, dict[type, None]] = {}
        for kind in (*found, SimpleNamespace):
            by_name.setdefault(kind.__name__, {})[kind] = None
        return by_name

    def find(self, stored: str, fresh: object = None) -> type:
        """The class of that name whose module's name is nearest. That of `fresh` counts too."""
        name = stored.rpartition(":")[2]
        held = [type(fresh)] if type(fresh).__name__ == name else []
        if not (kinds := [*held, *self._by_name.get(name, ())]):
            raise InputError(f"{quoted(name)} is not among the classes that a snapshot may make")
        kind = max(kinds, key=lambda one: len(commonprefix([name_of(one), stored])))  # noqa: RUF071
        _check_plain(kind)
        return kind

    def checked_name(self, kind: type) -> str:
        """Refuses now what `find` would refuse later, unless a fresh object may well hold one."""
        if kind not in self._names:
            _check_plain(kind)
            must_be_found = is_data_class(kind) and not self._is_packaged(kind.__module__)
            if must_be_found and self.find(name_of(kind)) is not kind:
                raise InputError(f"two classes are called {name_of(kind)}")
            self._names[kind] = name_of(kind)
        return self._names[kind]

    def has_method(self, owner: object, name: str) -> bool:
        """Whether a stored attribute may be that method of `owner`."""
        member = getattr(type(owner), name, None)
        if type(owner) is random.Random:
            return callable(member) and not name.startswith("_")
        is_own = type(member) is FunctionType and self._is_own(member)  # type: ignore[arg-type]
        return is_own and not name.startswith("__")
