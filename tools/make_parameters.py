"""Write docs/reference/parameters.md from the declarations in the code: `make docs`."""

from pathlib import Path

from uavsim.behavior.framework.params import BEHAVIOR_GROUPS
from uavsim.parking.participant import FLEET_GROUPS
from uavsim.sim.catalog import Catalog
from uavsim.sim.settings import INERT_KEYS, Flags
from uavsim.sim.setup.blueprint import TRACK_GROUPS, VEHICLE_GROUPS

PAGE = Path(__file__).parents[1] / "docs/reference/parameters.md"
INTRO = """# Flags and parameters

`make docs` writes this page from the code. Values travel as text, and a blank one means the
default. Positions are in wire axes: x east, y up, z north.
"""
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "multipleOf": "in steps of"}


def _values(schema):
    if "anyOf" in schema:
        return " or ".join(_values(one) for one in schema["anyOf"] if one.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{choice}`" for choice in schema.get("enum") or [schema["const"]])
    bounds = [f"{sign} {schema[name]:g}" for name, sign in BOUNDS.items() if name in schema]
    return ", ".join([schema["type"].replace("string", "text"), *bounds])


def _default(value):
    if value is None or value in ([], ""):
        return ""
    return f"`{value:g}`" if isinstance(value, float) else f"`{str(value).lower()}`"


def _table(title, groups):
    rows = [
        f"| `{key}` | {_default(one.get('default'))} | {_values(one)} | "
        + one.get("description", "").replace("|", "\\|")
        + " |"
        for group in groups
        for key, one in group.model_json_schema()["properties"].items()
    ]
    header = [f"\n## {title}\n", "| Key | Default | Values | Meaning |", "|---|---|---|---|"]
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
            _table("Every vehicle", VEHICLE_GROUPS),
            *(_table(", ".join(ids), [group]) for group, ids in users.items()),
            _table("A fleet", FLEET_GROUPS),
            _table("Radio and traffic", BEHAVIOR_GROUPS),
            "\n## Keys that always pass\n\n",
            f"Existing clients send these. Unless listed above, they change nothing: {inert}.\n",
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
