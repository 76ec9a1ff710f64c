"""Whether a trigger holds, given this tick's readings and the last one's."""

import numbers
import operator
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from uavsim.behavior.attacks.schema import STATUS_SPELLINGS, Condition, ConditionSource
from uavsim.behavior.framework.arguments import guessed
from uavsim.behavior.framework.owners import Owner

Readings = dict[tuple[str, str], Any]  # by node and service; one blank key for other sources

_ABSENT = object()  # a node that was not there a tick ago; None is a value
_ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def snapshot(
    source: ConditionSource, nodes: Mapping[str, Owner]
) -> Iterator[tuple[tuple[str, str], Any]]:
    """The field in every state that `source` matches. A bare number names `cav-N` or `rsu-N`."""
    wanted, field = source.node_id, source.field
    names = nodes if wanted is None else (wanted, f"cav-{wanted}", f"rsu-{wanted}")
    for node in (nodes[name] for name in names if name in nodes):
        if source.node_type in (None, node.node_type):
            for service_type, state in node.behavior_service_states.items():
                if source.service_type not in (None, service_type):
                    continue
                if field and isinstance(state, Mapping):
                    yield (node.id, service_type), state.get(field)
                else:
                    yield (node.id, service_type), getattr(state, field, None) if field else state


def holds(
    condition: Condition,
    now: Mapping[ConditionSource, Readings],
    before: Mapping[ConditionSource, Readings],
) -> bool:
    if condition.source is None:
        combine = all if condition.all else any
        return combine(holds(part, now, before) for part in condition.all or condition.any or ())
    source, wanted = condition.source, condition.value
    if source.kind != "snapshot" and source.reads == "status" and wanted is not None:
        wanted = STATUS_SPELLINGS[wanted.lower()]
    earlier = before.get(source, {})
    return any(
        _satisfies(str(condition.verb), value, earlier.get(key, _ABSENT), wanted)
        for key, value in now[source].items()
    )


def _satisfies(verb: str, value: Any, earlier: Any, wanted: Any) -> bool:
    match verb:
        case "exists":
            return value is not None
        case "eq":
            return _equals(value, wanted)
        case "became":
            return _equals(value, wanted) and not _equals(earlier, wanted)
        case "changed":
            return earlier is not _ABSENT and bool(value != earlier)
        case "added" | "removed":
            more, less = (value, earlier) if verb == "added" else (earlier, value)
            new = (item for item in items_in(more) if item not in items_in(less))
            return any(wanted is None or _equals(item, wanted) for item in new)
        case "increased" | "decreased":
            if not (_is_number(value) and _is_number(earlier)):
                return False
            rise = value - earlier if verb == "increased" else earlier - value
            return bool(rise >= float(1 if wanted is None else wanted) - 1e-9 and rise > 0)
    return _is_number(value) and bool(_ORDERS[verb](value, float(wanted)))


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real)


def items_in(value: Any) -> Collection[Any]:
    return value if isinstance(value, Collection) and not isinstance(value, str) else ()


def _equals(value: Any, text: Any) -> bool:
    """The file's text is read as whatever the value is."""
    if isinstance(text, list):
        items = items_in(value)
        return (
            isinstance(value, tuple | list)
            and len(items) == len(text)
            and all(map(_equals, items, text))
        )
    return bool(value == (text if isinstance(value, str) else guessed(text)))
