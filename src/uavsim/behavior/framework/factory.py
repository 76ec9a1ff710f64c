"""Making a node's services from a scene's text."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from uavsim.behavior.config import ServiceConfig, untree
from uavsim.behavior.framework.arguments import typed, typed_arguments
from uavsim.behavior.framework.params import SERVICE_PREFIX
from uavsim.behavior.framework.protocol import BehaviorService
from uavsim.behavior.framework.registry import BehaviorServiceRegistry, create_service
from uavsim.errors import InputError, describe


def read_arguments(
    service_type: str, texts: Mapping[str, Any]
) -> tuple[dict[str, Any], int | None]:
    """Those for the constructor, and the priority where the constructor takes none."""
    kind, texts, priority = BehaviorServiceRegistry.get(service_type), dict(texts), None
    try:
        if "priority" in texts and "priority" not in inspect.signature(kind).parameters:
            priority = typed(int, texts.pop("priority"), "priority")
        return typed_arguments(kind, texts), priority
    except InputError as error:
        raise InputError(f"{service_type}: {error}", error.key) from None


def entry_key(config: ServiceConfig) -> str:
    """An error's key, by which a file finds the line of this very entry."""
    return repr(config)


class ServiceFactory:
    """Checks one service's arguments at once, and then makes it for any number of nodes."""

    def __init__(self, config: ServiceConfig, params: Mapping[str, str]) -> None:
        self.service_type = name = config.service_type
        texts = untree(config.arguments)
        for key, text in params.items():
            service, _, argument = key.rpartition(".")
            if service == SERVICE_PREFIX + name:
                texts[argument] = text
                if not text.strip():  # as for every setting, a blank means the default
                    del texts[argument]
        self._arguments, self._priority = read_arguments(name, texts)
        try:
            self.make()
        except Exception as error:
            raise InputError(f"{name}: {describe(error)}", entry_key(config)) from None

    def make(self) -> BehaviorService:
        service = create_service(self.service_type, **copy.deepcopy(self._arguments))
        if self._priority is not None:
            service.priority = self._priority
        return service


def factories(configs: Sequence[ServiceConfig], params: Mapping[str, str]) -> list[ServiceFactory]:
    check_distinct([config.service_type for config in configs])
    return [ServiceFactory(config, params) for config in configs]


def check_distinct(service_types: Sequence[str]) -> None:
    seen: set[str] = set()
    for name in service_types:
        if name in seen:
            raise InputError(f"service {name!r} is given twice for one node")
        seen.add(name)
