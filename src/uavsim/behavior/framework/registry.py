"""Services and attack stages by name, and where users' own come from."""

import contextlib
import functools
import importlib
import importlib.metadata
import logging
import pkgutil
import sys
import types
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from uavsim.behavior.framework.message import BROADCAST_SERVICE_TYPE
from uavsim.behavior.framework.protocol import BehaviorService, Capability
from uavsim.errors import InputError, describe, quoted
from uavsim.params import did_you_mean

Class = TypeVar("Class", bound=type)

ENTRY_POINT_GROUP = "uavsim.behavior"

_log = logging.getLogger(__name__)
_HOOKS = ("on_attach", "process", "get_state", "on_detach")


class _Registry:
    _what: ClassVar[str]
    _name_attribute: ClassVar[str]
    _methods: ClassVar[tuple[str, ...]]
    _classes: ClassVar[dict[str, Any]]

    @classmethod
    def register(cls, new: Class) -> Class:
        """A class decorator that makes the class known under its type's name."""
        if not new.__module__.startswith("uavsim."):
            load_built_in()  # so that a clash is blamed on the newcomer
        name = getattr(new, cls._name_attribute, None)
        if not (isinstance(name, str) and name) or name == BROADCAST_SERVICE_TYPE:
            raise InputError(f"{new.__name__} should have a {cls._name_attribute} of its own")
        if missing := [one for one in cls._methods if not callable(getattr(new, one, None))]:
            raise InputError(f"{cls._what} {name!r} lacks {', '.join(missing)}")
        if name in cls._classes:
            raise InputError(f"{cls._what} {name!r} is registered twice")
        cls._classes[name] = new
        return new

    @classmethod
    def names(cls) -> list[str]:
        """Every registered name, sorted."""
        _load_installed()
        return sorted(cls._classes)

    @classmethod
    def get(cls, name: str) -> Any:
        """The class of that name. An unknown name is an `InputError`."""
        _load_installed()
        if name not in cls._classes:
            cure = f" There are {', '.join(cls.names())}; load your own with --behavior FILE.py."
            hint = did_you_mean(name, cls._classes) or cure
            raise InputError(f"unknown {cls._what} {quoted(name)}.{hint}")
        return cls._classes[name]


class BehaviorServiceRegistry(_Registry):
    """The services that scenarios may name, by their `service_type`."""

    _what, _name_attribute, _methods = "service", "service_type", _HOOKS
    _classes: ClassVar[dict[str, Any]] = {}


class AttackStageRegistry(_Registry):
    """The stages that attack files may name, by their `stage_type`."""

    _what, _name_attribute, _methods = "attack stage", "stage_type", ("tamper",)
    _classes: ClassVar[dict[str, Any]] = {}


@contextlib.contextmanager
def all_or_none() -> Iterator[None]:
    """If the block fails, users' classes that it registered are forgotten."""
    tables = (BehaviorServiceRegistry._classes, AttackStageRegistry._classes)
    before = [set(table) for table in tables]
    try:
        yield
    except BaseException:
        for table, names in zip(tables, before, strict=True):
            for name in table.keys() - names:
                if not table[name].__module__.startswith("uavsim."):
                    del table[name]
        raise


def create_service(service_type: str, /, **arguments: Any) -> BehaviorService:
    """Make the registered service of that type, and check that it meets `BehaviorService`."""
    service: BehaviorService = BehaviorServiceRegistry.get(service_type)(**arguments)
    check_service(service)
    return service


def check_service(service: Any) -> None:
    name = getattr(service, "service_type", type(service).__name__)
    wanted = ("service_type", "priority", "capability_bindings", *_HOOKS)
    if missing := [member for member in wanted if not hasattr(service, member)]:
        raise InputError(f"service {name!r} lacks {', '.join(missing)}")
    if type(service.priority) is not int:
        problem = f"should be a whole number, not {quoted(service.priority)}"
        raise InputError(f"service {name!r}: priority {problem}")
    for capability, binding in service.capability_bindings.items():
        if capability not in set(Capability) or not callable(binding):
            problem = "should be a Capability with a callable"
            raise InputError(f"service {name!r}: binding {quoted(capability)} {problem}")


@functools.cache
def load_built_in() -> None:
    services = importlib.import_module("uavsim.behavior.services")
    for module in pkgutil.iter_modules(services.__path__, f"{services.__name__}."):
        importlib.import_module(module.name)
    importlib.import_module("uavsim.behavior.attacks.stages")


@functools.cache
def _load_installed() -> None:
    load_built_in()
    for entry in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        try:
            _adopt(entry.load())
        except Exception as error:  # one broken package must not take the others with it
            _log.warning("entry point %s does not load: %s", entry.value, describe(error))


def _adopt(loaded: Any) -> None:
    """An entry point may name a class that does not register itself."""
    for registry in (BehaviorServiceRegistry, AttackStageRegistry):
        is_its_kind = isinstance(loaded, type) and hasattr(loaded, registry._name_attribute)
        if is_its_kind and loaded not in registry._classes.values():
            registry.register(loaded)


def load_files(names: Iterable[str | Path]) -> None:
    """Run users' modules, whose classes register themselves. A file is run only once."""
    for name in names:
        path = Path(name).resolve()
        module_name = f"uavsim_behavior_file<{path}>"
        if module_name in sys.modules:
            continue
        if path.suffix.lower() != ".py" or not path.is_file():
            raise InputError(f"{name}: no such Python file")
        sys.modules[module_name] = module = types.ModuleType(module_name)
        module.__file__ = str(path)
        try:
            # Python's cache would miss an edit that keeps the size and falls in the same second.
            with all_or_none():
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[module_name]
            raise InputError(f"{name}: {describe(error)}") from None
