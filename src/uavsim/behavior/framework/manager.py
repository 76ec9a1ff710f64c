"""The lifecycle and the tick pipeline that vehicles and RSUs share."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from uavsim.behavior.framework.factory import check_distinct
from uavsim.behavior.framework.message import (
    BROADCAST_OWNER_ID,
    BROADCAST_SERVICE_TYPE,
    Message,
    check_envelope,
    is_immutable,
    unshared,
)
from uavsim.behavior.framework.protocol import BehaviorService
from uavsim.behavior.framework.registry import check_service

MOST_MESSAGES_A_TICK = 10_000  # from one service
MOST_COUNTS = 10_000  # names, in one run


class Reports(NamedTuple):
    """Where a manager says what happened. The functions get its id first."""

    failure: Callable[[str, str, Exception], None]  # and the service's type
    undeliverable: Callable[[str, Message], None]
    counts: dict[str, float]
    verdict: Callable[[str, Message, str, bool], None]  # the defence, and whether it accepts
    trace: Callable[[str, Sequence[Message]], Sequence[Message]]  # labels what a service sends


class BehaviorManager:
    """Attaches one node's services, runs them in order of priority, and routes their messages."""

    unsaved = ("_reports", "_serving")
    _serving = ""  # the type of the service whose `process` is running

    def __init__(self, owner_id: str, reports: Reports) -> None:
        self.id = owner_id
        self.has_failed = False
        self.behavior_service_results: list[Message] = []  # the last tick's, for other nodes
        self._reports = reports
        self._states: dict[str, Any] = {}
        self.behavior_service_states: Mapping[str, Any] = MappingProxyType(self._states)
        self._attached: list[BehaviorService] = []
        self._running: dict[str, BehaviorService] = {}
        self._held: list[Message] = []

    @property
    def services(self) -> Mapping[str, BehaviorService]:
        """The services that run, by type and in their order."""
        return self._running

    @property
    def attached(self) -> Sequence[BehaviorService]:
        """The services that run, and those that have failed since they were attached."""
        return self._attached

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a figure of the run's results, which all nodes share."""
        counts, name = self._reports.counts, str(name)
        total = counts.get(name, 0) + float(amount)  # JSON has no place for numpy's numbers
        if not math.isfinite(total):
            raise ValueError("a count should be finite")
        if name not in counts and len(counts) >= MOST_COUNTS:
            raise ValueError(f"the limit is {MOST_COUNTS} names of counts")
        counts[name] = int(total) if total.is_integer() else total

    def judge(self, message: Message, defence: str, accept: bool) -> bool:
        """Give a defence's verdict on a message that `process` was handed, and return `accept`.

        Call it for every message that the defence checks, so that its misses are scored too.
        """
        if not (service_type := self._serving):
            raise RuntimeError("judge can be called only while process runs")
        self._reports.verdict(self.id, message, f"{service_type}.{defence}", accept)
        if not accept:
            self.count(f"{service_type}.refused.{defence}")
        return accept

    def attach(self, services: Iterable[BehaviorService]) -> None:
        """Attach all services or none: after a failure, the earlier ones are detached again."""
        listed = list(services)
        for service in listed:
            check_service(service)
        check_distinct([service.service_type for service in listed])
        listed.sort(key=lambda service: service.priority)
        self._running = {service.service_type: service for service in listed}
        for service in listed:
            try:
                service.on_attach(self)
            except Exception as error:
                self._running = {service.service_type: service}
                self.fail(service.service_type, error)
                self._detach_all()
                return
            self._attached.append(service)

    def detach(self) -> None:
        """Detach every service, and then raise the first error, if there was one."""
        if errors := self._detach_all():
            raise errors[0]

    def _detach_all(self) -> list[Exception]:
        errors = []
        held, self._held, self._running = self._held, [], {}
        for message in held:
            self._reports.undeliverable(self.id, message)
        self._states.clear()
        while self._attached:
            service = self._attached.pop()
            try:
                service.on_detach()
            except Exception as error:
                self._reports.failure(self.id, service.service_type, error)
                errors.append(error)
        return errors

    def fail(self, service_type: str, error: Exception) -> None:
        """Stop running a service that raised an error. The others go on."""
        self.has_failed = True
        self._running = {name: one for name, one in self._running.items() if name != service_type}
        self._states.pop(service_type, None)
        self._reports.failure(self.id, service_type, error)

    def update_behavior_services(self, messages: Sequence[Message]) -> list[Message]:
        """Run each service once, and return what they have for other nodes."""
        waiting: dict[str, list[Message]] = {name: [] for name in self._running}
        to_all: list[Message] = []
        for message in messages:
            check_envelope(message)
        held, self._held = self._held, []
        for message in itertools.chain(held, messages):
            if message.dst_owner_id in (self.id, BROADCAST_OWNER_ID):
                self._route(message, waiting, to_all)
        self.behavior_service_results = results = []
        for name, service in self._running.items():
            self._serving = name
            try:
                outputs = self._run(name, service, (*waiting.pop(name), *to_all))
            except Exception as error:
                self._reports.trace(self.id, ())  # else the next service would get its labels
                self.fail(name, error)
                continue
            for message in outputs:
                if message.dst_owner_id == self.id:
                    self._route(message, waiting, to_all)
                else:
                    results.append(message)
        self._serving = ""
        return results

    def _run(
        self, name: str, service: BehaviorService, inbox: Sequence[Message]
    ) -> Sequence[Message]:
        outputs: Any = service.process(inbox) or ()
        if type(outputs) is not tuple:
            if not isinstance(outputs, Iterable):
                raise TypeError("process should return a sequence of messages")
            outputs = tuple(itertools.islice(outputs, MOST_MESSAGES_A_TICK + 1))
        if len(outputs) > MOST_MESSAGES_A_TICK:
            raise ValueError(f"the limit is {MOST_MESSAGES_A_TICK} messages a tick")
        for message in outputs:
            check_envelope(message)
        self._states[name] = state = service.get_state()
        if not is_immutable(state.__class__):
            raise TypeError("get_state should return a frozen dataclass or a named tuple")
        return [unshared(message) for message in self._reports.trace(self.id, outputs)]

    def _route(
        self, message: Message, waiting: dict[str, list[Message]], to_all: list[Message]
    ) -> None:
        wanted = message.dst_service_type
        if wanted == BROADCAST_SERVICE_TYPE and waiting:
            to_all.append(message)
        elif wanted in waiting:
            waiting[wanted].append(message)
        elif wanted in self._running:
            self._held.append(message)
        elif message.dst_owner_id == self.id:
            self._reports.undeliverable(self.id, message)
