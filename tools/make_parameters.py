"""Write docs/reference/parameters.md from the declarations in the code: `make docs`."""

from pathlib import Path

from uavsim.behavior.framework.params import BEHAVIOR_GROUPS
from uavsim.parking.cycle import FLEET_GROUPS
from uavsim.scenario.runtime.subsystem import vehicle_groups
from uavsim.sim.catalog import Catalog
from uavsim.sim.records import TICK_S
from uavsim.sim.settings import INERT_KEYS, Flags
from uavsim.sim.setup.blueprint import TRACK_GROUPS, VEHICLE_GROUPS

PAGE = Path(__file__).parents[1] / "docs/reference/parameters.md"
INTRO = """# Flags and parameters

<!-- tools/make_parameters.py writes this page. -->

These are the settings of a [scene](../glossary.md#scene). Give them in a
[scenario file](../guides/simulation/scenarios.md), in a reset request, or on the command line:

```sh
rusim run maze-demo --set maze.length_cells=12
```

Values are passed as text, and an empty one selects the default. Ranges include both ends unless
marked `>`. A time marked "ticks" must be a multiple of 0.01 s. Positions use the axes of the HTTP
API: x east, y up, z north.
"""
SHORTEST_SHARED_WORDS = 6  # a shorter meaning is repeated, not referred to


def _range(schema):
    above = ">" if "exclusiveMinimum" in schema else ""
    least, most = schema.get("minimum", schema.get("exclusiveMinimum")), schema.get("maximum")
    if least is None:
        return "" if most is None else f"≤{most:g}"
    if most is None:
        return f"{above or '≥'}{least:g}"
    return f"±{most:g}" if least == -most else f"{above}{least:g}\N{EN DASH}{most:g}"


def _values(schema):
    if "anyOf" in schema:
        return " or ".join(_values(one) for one in schema["anyOf"] if one.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{choice}`" for choice in schema.get("enum") or [schema["const"]])
    kind, bounds = schema["type"].replace("string", "text"), _range(schema)
    if "multipleOf" in schema:
        assert schema["multipleOf"] == TICK_S
        return f"{bounds}, ticks"
    return bounds if bounds and kind == "number" else f"{kind} {bounds}".strip()


def _default(value):
    if value is None or value in ([], ""):
        return ""
    return f"`{value:g}`" if isinstance(value, float) else f"`{str(value).lower()}`"


def _rows(groups):
    first_with = {}
    for group in groups:
        for key, one in group.model_json_schema()["properties"].items():
            meaning = one.get("description", "").replace("|", "\\|")
            first = first_with.setdefault(meaning, key)
            if first != key and len(meaning.split()) >= SHORTEST_SHARED_WORDS:
                meaning = f"As `{first}`."
            yield f"| `{key}` | {_default(one.get('default'))} | {_values(one)} | {meaning} |"


def _table(title, groups, others=()):
    """`others` are further tracks or vehicles that have the same parameters."""
    rows = list(_rows(groups))
    also = [f"Also for {', '.join(others)}.\n"] if others else []
    header = [f"\n## {title}\n", *also, "| Key | Default | Values | Meaning |", "|---|---|---|---|"]
    return "\n".join([*header, *rows]) + "\n" if rows else ""


def page():
    catalog, users = Catalog(), {}
    for plugin in (*catalog.tracks.values(), *catalog.vehicles.values()):
        users.setdefault(plugin.params, []).append(f"`{plugin.id}`")
    inert = ", ".join(f"`{key}`" for key in sorted(INERT_KEYS))
    return "".join(
        [
            INTRO,
            _table("Flags", [Flags]),
            _table("Every track", TRACK_GROUPS),
            _table("Every vehicle", (*VEHICLE_GROUPS, *vehicle_groups())),
            *(_table(ids[0], [group], ids[1:]) for group, ids in users.items()),
            _table("A fleet", FLEET_GROUPS),
            _table("Radio and traffic", BEHAVIOR_GROUPS),
            "\n## Keys that are always accepted\n\n",
            "Existing clients send these keys. They have no effect except where listed above: ",
            f"{inert}.\n",
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
