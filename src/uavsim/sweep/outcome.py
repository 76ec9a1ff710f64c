"""What a run leaves behind."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

Value = bool | int | float | str
Run = tuple[int, int]  # the index of a point, and a seed

FAILURE = "failure"  # a column: why `rusim run` would have exited with 3
MOST_LISTED = 16  # more agents or attacks than this get no columns of their own


class Outcome(NamedTuple):
    metrics: dict[str, Value]
    error: str = ""
    was_killed: bool = False  # from outside, so the run itself may be sound


def columns_of(metrics: Mapping[str, Any]) -> dict[str, Value]:
    """With the two yes-or-no results that people want a rate of."""
    columns = {}
    for name, value in _flat(metrics):
        columns[name] = value
        if name == "collisions":
            columns["any_collision"] = bool(value)
        elif name.startswith("attacks.") and name.endswith(".status"):
            columns[name.removesuffix("status") + "succeeded"] = value == "success"
    return columns


def _flat(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Value]]:
    """`rusim run`'s metrics as columns. A list gives its length, and its named items."""
    for key, value in metrics.items():
        name = f"{prefix}{key}"
        if isinstance(value, Mapping):
            yield from _flat(value, f"{name}.")
        elif isinstance(value, list | tuple):
            if prefix:
                continue
            yield f"{name}.count", len(value)
            for item in value if len(value) <= MOST_LISTED else ():
                keys = item if isinstance(item, Mapping) else ()
                label = next((one for one in ("agent_id", "attack_name") if one in keys), None)
                if label:
                    rest = {part: one for part, one in item.items() if part != label}
                    yield from _flat(rest, f"{name}.{item[label]}.")
        elif value is not None and name != "seed":
            value = value.item() if hasattr(value, "item") else value
            if not isinstance(value, float) or math.isfinite(value):
                yield name, value if isinstance(value, bool | int | float) else str(value)
