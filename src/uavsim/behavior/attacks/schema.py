"""The shape of an attack file, and everything about it that can be checked before a run."""

import dataclasses
import typing
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from uavsim.behavior.arguments import hints_of, typed, typed_arguments
from uavsim.behavior.protocol import Capability
from uavsim.behavior.registry import AttackStageRegistry, BehaviorServiceRegistry
from uavsim.errors import InputError, describe, quoted
from uavsim.params import any_case, did_you_mean, dotted, explain
from uavsim.sim.behavior_config import AttackConfig, untree

MOST_ATTACKS = MOST_STAGES = 64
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
Name = Annotated[str, Field(min_length=1, max_length=200)]

_NEED_A_NUMBER = ("gt", "gte", "lt", "lte")
_MAY_HAVE_A_NUMBER = ("increased", "decreased")
_FIELDS = {
    "attack": ("status", "active_s"),
    "stage": ("status", "active_s"),
    "time": ("time_s", "tick"),
}


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _name_slips(cls, written: Any) -> Any:
        for key in written.keys() - cls.model_fields.keys() if isinstance(written, dict) else ():
            known = f" It may have {', '.join(cls.model_fields)}."
            raise ValueError(
                f"unknown key {quoted(key)}.{did_you_mean(key, cls.model_fields) or known}"
            )
        return written


class Source(_Part):
    kind: Annotated[Kind, any_case(*typing.get_args(Kind))] = "snapshot"
    node_type: NodeType | None = None
    node_id: str | None = None
    service_type: str | None = None
    attack_name: str | None = None
    stage_id: str | None = None
    field: str | None = None

    @model_validator(mode="after")
    def _is_readable(self) -> Self:
        fields = _FIELDS.get(self.kind) or (self.service_type and _state_fields(self.service_type))
        if self.field and fields and self.field not in fields:
            hint = did_you_mean(self.field, fields) or f" There are {', '.join(fields)}."
            raise ValueError(f"no field is called {quoted(self.field)}.{hint}")
        if self.field and not self.field.isidentifier():
            raise ValueError(f"field {quoted(self.field)} should be one name, without dots")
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
    source: Source | None = None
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
            raise ValueError(f"{self.verb} needs a value")
        if self.value is not None and self.verb in (*_NEED_A_NUMBER, *_MAY_HAVE_A_NUMBER):
            typed(float, self.value, "value")
        if self.source.reads is None and self.verb not in ("exists", "changed"):
            raise ValueError(f"{self.verb} needs a source with a field")
        if self.verb in ("added", "removed") and self.source.kind != "snapshot":
            raise ValueError(f"{self.verb} needs a collection in a snapshot")
        if self.source.kind != "snapshot" and self.source.reads == "status":
            if self.verb not in ("exists", "changed", "eq", "became"):
                raise ValueError(f"a status cannot be {self.verb}")
            if self.value is not None and str(self.value).lower() not in STATUS_SPELLINGS:
                raise ValueError(f"{quoted(self.value)} should be one of {', '.join(STATUSES)}")
        elif self.source.kind != "snapshot" and self.value is not None:
            typed(float, self.value, "value")
        return self

    def leaves(self) -> Iterator["Condition"]:
        if self.source:
            yield self
        for part in self.all or self.any or ():
            yield from part.leaves()


class ResolveTo(_Part):
    node_type: NodeType | None = None
    service_type: str | None = None


class Targets(_Part):
    kind: Annotated[Literal["service_state_field"], any_case("service_state_field")] = (
        "service_state_field"
    )
    source: Source
    resolve_to: ResolveTo = ResolveTo()
    selection: Annotated[Literal["all", "first"], any_case("all", "first")] = "all"

    @model_validator(mode="after")
    def _holds_node_ids(self) -> Self:
        if self.source.kind != "snapshot" or not self.source.field:
            raise ValueError("the source should be a snapshot's field that holds node ids")
        if self.resolve_to.service_type:
            BehaviorServiceRegistry.get(self.resolve_to.service_type)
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
            raise ValueError(
                f"{self.type} cannot wrap {wrong[0]}, only {', '.join(sorted(supported))}"
            )
        try:
            self.make()
        except InputError as error:
            raise ValueError(f"params: {error}") from None
        except Exception as error:
            raise ValueError(describe(error)) from None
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
    requirements: Condition | None = None
    start_trigger: Condition | None = None
    stop_trigger: Condition | None = None
    targets: Targets
    stages: Annotated[tuple[Stage, ...], Field(min_length=1, max_length=MOST_STAGES)]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        ids = [stage.id for stage in self.stages]
        if twice := [one for one in ids if ids.count(one) > 1]:
            raise ValueError(f"two stages have the id {quoted(twice[0])}")
        for source in (leaf.source for leaf in self.leaves() if leaf.source):
            if source.attack_name not in (None, self.name):
                raise ValueError(
                    f"a condition may read only its own attack, not {quoted(source.attack_name)}"
                )
            if source.kind == "stage" and source.stage_id not in ids:
                raise ValueError(
                    f"a condition names {quoted(source.stage_id)}, which is no stage's id"
                )
        for stage in self.stages:
            self._check_target(stage)
        return self

    def _check_target(self, stage: Stage) -> None:
        name = self.targets.resolve_to.service_type
        kind = BehaviorServiceRegistry.get(name) if name else None
        try:
            if check := getattr(stage.make(), "check_payloads", None):
                check(getattr(kind, "payload_types", ()))
        except InputError as error:
            raise ValueError(f"stage {quoted(stage.id)}: {error}") from None

    def leaves(self) -> Iterator[Condition]:
        conditions = [self.requirements, self.start_trigger, self.stop_trigger]
        for stage in self.stages:
            conditions += [stage.requirements, stage.stage_start_trigger, stage.stage_stop_trigger]
        return (leaf for condition in conditions if condition for leaf in condition.leaves())


class AttackFile(_Part):
    attack: AttackSpec


def read_attacks(configs: Sequence[AttackConfig]) -> list[AttackSpec]:
    if len(configs) > MOST_ATTACKS:
        raise InputError(f"attacks: the limit is {MOST_ATTACKS}", "attacks")
    specs: dict[str, AttackSpec] = {}
    for config in configs:
        try:
            spec = AttackSpec.model_validate(untree(config.content))
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"{dotted(('attack', *problem['loc']))}: {explain(problem)}", "attacks"
            ) from None
        if specs.setdefault(spec.name, spec) is not spec:
            raise InputError(f"attacks: two are named {quoted(spec.name)}", "attacks")
    return list(specs.values())
