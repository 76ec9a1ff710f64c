"""The shape of an attack file, and everything about it that can be checked before a run."""

import dataclasses
import math
import re
import typing
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from uavsim.behavior.attacks import opencda
from uavsim.behavior.attacks.labelling import WITHIN_A_NODE
from uavsim.behavior.config import AttackConfig, untree
from uavsim.behavior.exchange import PERIOD_S, PERIOD_TICKS
from uavsim.behavior.framework.arguments import hints_of, typed, typed_arguments
from uavsim.behavior.framework.message import INSIDER, OUTSIDER, Attacker
from uavsim.behavior.framework.protocol import Capability
from uavsim.behavior.framework.registry import AttackStageRegistry, BehaviorServiceRegistry
from uavsim.errors import InputError, describe, quoted
from uavsim.params import any_case, did_you_mean, first_problem

MOST_ATTACKS = MOST_STAGES = 64
MOST_CONDITIONS = 1000  # of one attack: each is looked at on every tick
INACTIVE, ACTIVE, SUCCESS, FAIL, STOPPED = STATUSES = (
    "inactive", "active", "success", "fail", "stopped",
)  # fmt: skip
STATUS_SPELLINGS = {status: status for status in STATUSES} | {"started": ACTIVE, "stop": STOPPED}

Verb = Literal[
    "exists", "eq", "gt", "gte", "lt", "lte",
    "changed", "became", "increased", "decreased", "added", "removed",
]  # fmt: skip
Kind = Literal["snapshot", "attack", "stage", "time"]
NodeType = Annotated[Literal["vehicle", "rsu"], any_case("vehicle", "rsu")]
Convention = Annotated[Literal["uavsim", "opencda"], any_case("uavsim", "opencda")]
Place = tuple[str | int, ...]  # of a key in the file
Name = Annotated[str, Field(min_length=1, max_length=200)]

_NEED_A_NUMBER = ("gt", "gte", "lt", "lte")
_MAY_HAVE_A_NUMBER = ("increased", "decreased")
_FIELDS = {
    "attack": ("status", "active_s"),
    "stage": ("status", "active_s"),
    "time": ("time_s", "tick"),
}
_KINDS_WITH_KEY = {
    "node_type": ("snapshot",),
    "node_id": ("snapshot",),
    "service_type": ("snapshot",),
    "attack_name": ("attack", "stage"),
    "stage_id": ("stage",),
}


def _wrong(message: object, *place: str | int) -> ValidationError:
    """A finding about a key below the model that is being checked, so that its line is named."""
    context = {"error": ValueError(str(message))}
    return ValidationError.from_exception_data(
        "attack", [{"type": "value_error", "loc": place, "input": None, "ctx": context}]
    )


def _wrong_param(error: InputError, *stage: str | int) -> ValidationError:
    """The message may begin with a path into the argument, such as `rewrites[0].path: `."""
    path, _, problem = str(error).partition(": ")
    if not (error.key and problem and path.startswith(error.key)):
        path, problem = error.key, str(error)
    steps = (name or int(index) for index, name in re.findall(r"\[(\d{1,6})\]|([^.\[\]]+)", path))
    return _wrong(problem, *stage, "params", *steps)


def _service_type(name: str) -> str:
    BehaviorServiceRegistry.get(name)
    return name


ServiceType = Annotated[str, AfterValidator(_service_type)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _name_slips(cls, written: Any) -> Any:
        for key in written if isinstance(written, dict) else ():
            if key not in cls.model_fields:
                known = f" There are {', '.join(cls.model_fields)}."
                raise _wrong(f"unknown key.{did_you_mean(key, cls.model_fields) or known}", key)
        return written


class ConditionSource(_Part):
    kind: Annotated[Kind, any_case(*typing.get_args(Kind))] = "snapshot"
    node_type: NodeType | None = None
    node_id: str | None = None
    service_type: ServiceType | None = None
    attack_name: str | None = None
    stage_id: str | None = None
    field: str | None = None

    @model_validator(mode="after")
    def _is_readable(self) -> Self:
        for key, kinds in _KINDS_WITH_KEY.items():
            if getattr(self, key) is not None and self.kind not in kinds:
                raise _wrong(f"belongs to kind {' or '.join(kinds)}, not {self.kind}", key)
        fields = _FIELDS.get(self.kind) or (self.service_type and _state_fields(self.service_type))
        if self.field and fields and self.field not in fields:
            hint = did_you_mean(self.field, fields) or f" There are {', '.join(fields)}."
            raise _wrong(f"no field is called {quoted(self.field)}.{hint}", "field")
        if self.field and not self.field.isidentifier():
            raise _wrong(f"{quoted(self.field)} should be one name, without dots", "field")
        if self.kind == "stage" and not self.stage_id:
            raise ValueError("a stage's source needs a stage_id")
        return self

    @property
    def reads(self) -> str | None:
        return self.field or (_FIELDS[self.kind][0] if self.kind in _FIELDS else None)


def _state_fields(service_type: str) -> Sequence[str]:
    """Empty unless the service annotates what `get_state` returns."""
    state = hints_of(BehaviorServiceRegistry.get(service_type).get_state).get("return")
    if dataclasses.is_dataclass(state):
        derived = [name for name in dir(state) if isinstance(getattr(state, name), property)]
        return [one.name for one in dataclasses.fields(state)] + derived
    return getattr(state, "_fields", ())


class Condition(_Part):
    all: Annotated[tuple["Condition", ...], Field(min_length=1)] | None = None
    any: Annotated[tuple["Condition", ...], Field(min_length=1)] | None = None
    source: ConditionSource | None = None
    verb: Annotated[Verb, any_case(*typing.get_args(Verb))] | None = None
    value: Any = None

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        is_leaf = self.source or self.verb or self.value is not None
        if bool(self.all) + bool(self.any) + bool(is_leaf) != 1 or (
            is_leaf and not (self.source and self.verb)
        ):
            raise ValueError("a condition is `all`, or `any`, or a `source` with a `verb`")
        if not self.source:
            return self
        if self.value is None and self.verb in ("eq", "became", *_NEED_A_NUMBER):
            raise _wrong(f"{self.verb} needs a value", "verb")
        if self.value is not None and self.verb in (*_NEED_A_NUMBER, *_MAY_HAVE_A_NUMBER):
            self._number()
        if self.source.reads is None and self.verb not in ("exists", "changed"):
            raise ValueError(f"{self.verb} needs a source with a field")
        if self.verb in ("added", "removed") and self.source.kind != "snapshot":
            raise ValueError(f"{self.verb} needs a collection in a snapshot")
        if self.source.kind != "snapshot" and self.source.reads == "status":
            if self.verb not in ("exists", "changed", "eq", "became"):
                raise _wrong(f"a status cannot be {self.verb}", "verb")
            if self.value is not None and str(self.value).lower() not in STATUS_SPELLINGS:
                raise _wrong(
                    f"{quoted(self.value)} should be one of {', '.join(STATUSES)}", "value"
                )
        elif self.source.kind != "snapshot" and self.value is not None:
            period = PERIOD_TICKS if self.source.reads == "tick" else PERIOD_S
            off = math.remainder(self._number(), period)
            if self.verb in ("eq", "became") and abs(off) > 1e-9:
                raise _wrong(f"is never reached, as time goes in steps of {period:g}", "value")
        return self

    def _number(self) -> float:
        try:
            return float(typed(float, self.value, "value"))
        except InputError:
            raise _wrong(f"should be a number, not {quoted(self.value)}", "value") from None

    def sources(self, *place: str | int) -> Iterator[tuple[Place, ConditionSource]]:
        if self.source:
            yield (*place, "source"), self.source
        for number, part in enumerate(self.all or self.any or ()):
            yield from part.sources(*place, "all" if self.all else "any", number)


class ResolveTo(_Part):
    node_type: NodeType | None = None
    service_type: ServiceType | None = None


class Targets(_Part):
    kind: Annotated[Literal["service_state_field"], any_case("service_state_field")] = (
        "service_state_field"
    )
    source: ConditionSource
    resolve_to: ResolveTo = ResolveTo()
    selection: Annotated[Literal["all", "first"], any_case("all", "first")] = "all"

    @model_validator(mode="after")
    def _holds_node_ids(self) -> Self:
        if self.source.kind != "snapshot" or not self.source.field:
            raise _wrong("should be a snapshot's field that holds node ids", "source")
        return self


def _listed(written: Any) -> Any:
    return [written] if isinstance(written, str) else written


class Stage(_Part):
    id: Name
    type: Annotated[str, BeforeValidator(lambda text: _stage_type(str(text).strip()))]
    capabilities: Annotated[
        tuple[Annotated[Capability, any_case(*Capability)], ...], BeforeValidator(_listed)
    ] = ()
    params: dict[str, Any] = {}
    requirements: Condition | None = None
    stage_start_trigger: Condition | None = None
    stage_stop_trigger: Condition | None = None

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        kind = AttackStageRegistry.get(self.type)
        supported = getattr(
            kind, "supported_capabilities", set(Capability) - {Capability.STATE_OBSERVE}
        )
        if not self.wrapped:
            raise ValueError(f"{self.type} needs capabilities")
        if wrong := [one for one in self.wrapped if one not in supported]:
            only = ", ".join(sorted(supported))
            raise _wrong(f"{self.type} cannot wrap {wrong[0]}, only {only}", "capabilities")
        try:
            self.make()
        except InputError as error:
            raise _wrong_param(error) from None
        except Exception as error:
            raise _wrong(describe(error), "params") from None
        return self

    @property
    def wrapped(self) -> tuple[Capability, ...]:
        usual = getattr(AttackStageRegistry.get(self.type), "default_capabilities", ())
        return tuple(dict.fromkeys(self.capabilities or usual))

    def make(self) -> Any:
        kind = AttackStageRegistry.get(self.type)
        return kind(**typed_arguments(kind, self.params))


def _stage_type(text: str) -> str:
    name = text.lower() if text.lower() in AttackStageRegistry.names() else text
    AttackStageRegistry.get(name)
    return name


class AttackSpec(_Part):
    name: Name
    description: str = ""
    attacker: Annotated[Attacker, any_case(INSIDER, OUTSIDER)] = INSIDER
    convention: Convention | None = None
    requirements: Condition | None = None
    start_trigger: Condition | None = None
    stop_trigger: Condition | None = None
    targets: Targets
    stages: Annotated[tuple[Stage, ...], Field(min_length=1, max_length=MOST_STAGES)]

    @field_validator("stages")
    @classmethod
    def _in_own_units(cls, stages: tuple[Stage, ...], info: ValidationInfo) -> tuple[Stage, ...]:
        """Spoofers' rewrites of OpenCDA's fields become rewrites of the same fields here."""
        convention, targets = info.data.get("convention"), info.data.get("targets")
        service_type = targets and targets.resolve_to.service_type
        is_shared, is_declared = service_type in opencda.SERVICES, convention == "opencda"
        if convention == "uavsim" or (service_type and not is_shared and not is_declared):
            return stages
        written = {
            n: one.params["rewrites"] for n, one in enumerate(stages) if one.type == "spoofer"
        }
        # Beside a path with a unit, one without is more likely a slip than OpenCDA's.
        is_own = any(opencda.has_unit(one) for rewrites in written.values() for one in rewrites)
        changed = list(stages)
        for number, rewrites in written.items():
            converted: list[dict[str, Any]] = []
            for place, rewrite in enumerate(rewrites):
                try:
                    converted += [opencda.converted(rewrite, is_declared, is_shared and not is_own)]
                except ValueError as error:
                    raise _wrong(error, number, "params", "rewrites", place) from None
            changed[number] = stages[number].model_copy(update={"params": {"rewrites": converted}})
        return tuple(changed)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        ids = [stage.id for stage in self.stages]
        for number, stage in enumerate(self.stages):
            if stage.id in ids[:number]:
                raise _wrong(f"two stages have the id {quoted(stage.id)}", "stages", number, "id")
            self._check_target(stage, number)
            if self.attacker == OUTSIDER and (problem := self.beyond_an_outsider(stage)):
                raise _wrong(problem, "stages", number, "capabilities")
        sources = list(self.sources())
        if len(sources) > MOST_CONDITIONS:
            raise ValueError(f"the limit is {MOST_CONDITIONS} conditions")
        for place, source in sources:
            if source.attack_name not in (None, self.name):
                problem = f"only its own attack can be read, not {quoted(source.attack_name)}"
                raise _wrong(problem, *place, "attack_name")
            if source.kind == "stage" and source.stage_id not in ids:
                raise _wrong(f"no stage has the id {quoted(source.stage_id)}", *place, "stage_id")
        return self

    def beyond_an_outsider(self, stage: Stage) -> str:
        """Why only an insider can run the stage, or nothing."""
        within = [str(one) for one in stage.wrapped if one in WITHIN_A_NODE]
        if self.targets.resolve_to.service_type == "self_informer":
            within.append("what self_informer sends")
        if not within:
            return ""
        return f"stage {stage.id} needs an insider: {within[0]} stays within a node"

    def _check_target(self, stage: Stage, number: int) -> None:
        name = self.targets.resolve_to.service_type
        kind = BehaviorServiceRegistry.get(name) if name else None
        # What a user's service offers may depend on its arguments, so only the run can tell.
        if kind and kind.__module__.startswith("uavsim."):
            offered = kind().capability_bindings
            if lacking := [one for one in stage.wrapped if one not in offered]:
                problem = (
                    f"{name} does not offer {lacking[0]}. It offers {', '.join(offered) or 'none'}."
                )
                raise _wrong(problem, "stages", number, "capabilities")
        try:
            if check := getattr(stage.make(), "check_payloads", None):
                check(getattr(kind, "payload_types", ()))
        except InputError as error:
            raise _wrong_param(error, "stages", number) from None

    def sources(self) -> Iterator[tuple[Place, ConditionSource]]:
        """All that its conditions read."""
        parts: list[tuple[Place, _Part]] = [((), self)]
        parts += [(("stages", number), stage) for number, stage in enumerate(self.stages)]
        for place, part in parts:
            for key, value in part:
                if isinstance(value, Condition):
                    yield from value.sources(*place, key)


class AttackFile(_Part):
    attack: AttackSpec


def read_attacks(configs: Sequence[AttackConfig]) -> list[AttackSpec]:
    if len(configs) > MOST_ATTACKS:
        raise InputError(f"attacks: the limit is {MOST_ATTACKS}", "attacks")
    specs: dict[str, AttackSpec] = {}
    for config in configs:
        try:
            spec = AttackFile.model_validate({"attack": untree(config.content)}).attack
        except ValidationError as error:
            raise InputError(first_problem(error), "attacks") from None
        if specs.setdefault(spec.name, spec) is not spec:
            raise InputError(f"attacks: two are named {quoted(spec.name)}", "attacks")
    return list(specs.values())
