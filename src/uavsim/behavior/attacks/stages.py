"""The built-in stages. `tamper` gets what a binding returned, and returns what is to pass."""

import contextlib
import dataclasses
import itertools
import math
import numbers
import operator
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from uavsim.behavior.attacks.paths import Steps, edited, parse_path, type_at
from uavsim.behavior.attacks.taps import MOST_ITEMS, Tap
from uavsim.behavior.framework.arguments import guessed, typed
from uavsim.behavior.framework.message import TransportMessage
from uavsim.behavior.framework.protocol import Capability
from uavsim.behavior.framework.registry import AttackStageRegistry
from uavsim.behavior.services.aim_server import AIMServerRequest
from uavsim.errors import InputError
from uavsim.params import any_case
from uavsim.sim.randomness import Stream

KEPT_COPIES = 10_000

_SUBMITS = frozenset(one for one in Capability if one.endswith(".submit"))
_OPERATIONS = {"add": operator.add, "multiply": operator.mul}


@AttackStageRegistry.register
class Sniffer:
    stage_type = "sniffer"
    supported_capabilities = frozenset(Capability)
    default_capabilities = (Capability.RESPONSE_OBSERVE,)

    def __init__(self) -> None:
        self.captured: deque[tuple[float, str, Any]] = deque(maxlen=KEPT_COPIES)

    def tamper(self, items: list[Any], tap: Tap) -> list[Any]:
        self.captured.extend((tap.time_s, tap.node_id, item) for item in items)
        tap.effect["sniffed"] += len(items)
        return items


@AttackStageRegistry.register
class Dropper:
    stage_type = "dropper"
    default_capabilities = (Capability.RESPONSE_SUBMIT,)
    unsaved = ("_drop_rate",)

    def __init__(
        self, drop_rate: Annotated[float, Field(ge=0, le=1)] = 1.0, seed: int | None = None
    ) -> None:
        self._drop_rate = drop_rate
        self._stream = None if seed is None else Stream(seed, "dropper")

    def tamper(self, items: list[Any], tap: Tap) -> list[Any]:
        stream = self._stream or tap.random
        kept = [item for item in items if stream.uniform() >= self._drop_rate]
        tap.effect["dropped"] += len(items) - len(kept)
        return kept


@AttackStageRegistry.register
class Replayer:
    stage_type = "replayer"
    default_capabilities = (Capability.RESPONSE_SUBMIT,)

    def tamper(self, items: list[Any], tap: Tap) -> list[Any]:
        before: list[Any] | None = tap.memory.get("before")
        tap.memory["before"] = items
        tap.effect["replayed"] += len(before or ())
        return items if before is None else before


@AttackStageRegistry.register
class Delayer:
    """What it still holds when it is taken off is lost."""

    stage_type = "delay"
    default_capabilities = (Capability.RESPONSE_SUBMIT,)
    unsaved = ("_delay_s",)

    def __init__(self, delay_s: Annotated[float, Field(gt=0, le=60)] = 1.0) -> None:
        self._delay_s = delay_s

    def tamper(self, items: list[Any], tap: Tap) -> list[Any]:
        held = tap.memory.setdefault("held", deque())
        held.append((tap.time_s + self._delay_s - 1e-9, items))
        tap.effect["delayed"] += len(items)
        due = []
        while held and held[0][0] <= tap.time_s:
            due += held.popleft()[1]
        return due


def _with_injected(items: list[Any], more: Iterable[Any], tap: Tap) -> list[Any]:
    injected = list(itertools.islice(more, max(MOST_ITEMS - len(items), 0)))
    tap.effect["injected"] += len(injected)
    return items + injected


@AttackStageRegistry.register
class Flooder:
    stage_type = "flood"
    default_capabilities = (Capability.REQUEST_SUBMIT,)
    unsaved = ("_copies",)

    def __init__(self, copies: Annotated[int, Field(ge=1, le=1000)] = 300) -> None:
        self._copies = copies

    def tamper(self, items: list[Any], tap: Tap) -> list[Any]:
        copies = itertools.chain.from_iterable(itertools.repeat(items, self._copies))
        return _with_injected(items, copies, tap)


@AttackStageRegistry.register
class Phantoms:
    """Beside each AIM request, those of vehicles that do not exist, in a row ahead of it."""

    stage_type = "phantom"
    supported_capabilities = frozenset({Capability.REQUEST_SUBMIT, Capability.REQUEST_OBSERVE})
    default_capabilities = (Capability.REQUEST_SUBMIT,)
    unsaved = ("_count", "_spacing_m")

    def __init__(
        self,
        count: Annotated[int, Field(ge=1, le=100)] = 3,
        spacing_m: Annotated[float, Field(ge=-1000, le=1000)] = 12.0,
    ) -> None:
        self._count, self._spacing_m = count, spacing_m

    def tamper(self, items: list[Any], tap: Tap) -> list[Any]:
        ghosts = (
            self._ghost(item, number)
            for item in items
            if isinstance(getattr(item, "payload", None), AIMServerRequest)
            for number in range(1, self._count + 1)
        )
        return _with_injected(items, ghosts, tap)

    def _ghost(self, message: TransportMessage[AIMServerRequest], number: int) -> Any:
        request, ahead_m = message.payload, number * self._spacing_m
        name, at = f"phantom-{number}-of-{request.vehicle_id}", request.position
        position = at._replace(
            x_m=at.x_m + ahead_m * math.cos(request.yaw_rad),
            y_m=at.y_m + ahead_m * math.sin(request.yaw_rad),
        )
        ghost = dataclasses.replace(request, vehicle_id=name, position=position, reservation=0)
        return dataclasses.replace(message, src_owner_id=name, payload=ghost)


def _is_quantity(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


class Rewrite(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    path: Annotated[Steps, BeforeValidator(lambda text: parse_path(str(text).strip()))]
    operation: Annotated[Literal["set", "add", "multiply"], any_case("set", *_OPERATIONS)] = "set"
    value: Any

    def applied(self, message: Any) -> Any:
        """`message` itself where nothing changes."""
        kind: Any = Any
        if self.operation == "set" and hasattr(message, "payload"):
            with contextlib.suppress(ValueError):  # it may have a field that no annotation names
                kind = type_at(self.path, [type(message.payload)])
        return edited(message, self.path, lambda old: self._new(old, kind))

    def _new(self, old: Any, kind: Any) -> Any:
        if self.operation == "set":
            if kind is Any and old is not None:
                kind = int | float if _is_quantity(old) else type(old)
            new = typed(kind, self.value, "value")
        elif not _is_quantity(old):
            raise LookupError("not a number")
        else:
            new = _OPERATIONS[self.operation](old, guessed(self.value))
        return old if new == old else new


@AttackStageRegistry.register
class Spoofer:
    stage_type = "spoofer"
    supported_capabilities = _SUBMITS
    default_capabilities = (Capability.REQUEST_SUBMIT,)
    unsaved = ("_rewrites",)

    def __init__(
        self, rewrites: Annotated[tuple[Rewrite, ...], Field(min_length=1, max_length=256)]
    ) -> None:
        self._rewrites = rewrites

    def check_payloads(self, payload_types: Sequence[type]) -> None:
        """Refuse, before any run, a rewrite that could never apply."""
        for number, rewrite in enumerate(self._rewrites):
            try:
                kind = type_at(rewrite.path, payload_types)
                if rewrite.operation == "set":
                    typed(kind, rewrite.value, "value")
                    continue
                typed(float, rewrite.value, "value")
                if kind not in (Any, int, float, float | None, int | None):
                    raise ValueError(f"{rewrite.operation} needs a path to a number")
            except ValueError as error:
                raise InputError(f"rewrites[{number}]: {error}", "rewrites") from None

    def tamper(self, items: list[Any], tap: Tap) -> list[Any]:
        return [self._rewritten(item, tap) for item in items]

    def _rewritten(self, original: Any, tap: Tap) -> Any:
        item = original
        for rewrite in self._rewrites:
            try:
                item = rewrite.applied(item)
            except (LookupError, ValueError):
                tap.effect["paths_missed"] += 1
        tap.effect["rewritten"] += item is not original
        return item
