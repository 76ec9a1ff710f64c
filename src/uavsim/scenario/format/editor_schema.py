"""A JSON Schema of scenario files, as an editor's YAML or JSON parser sees them.

The loader reads every scalar as text, so `id: 1` is a name, `"0.3"` is a number, and a key with no
value is absent. The schema allows the same. It is draft 7, which every editor knows.
"""

import json
import re
from collections.abc import Iterable
from typing import Any

from uavsim.params import Params
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.scenario.format.schema import file_model
from uavsim.scenario.runtime.subsystem import subsystems, vehicle_groups
from uavsim.sim.catalog import Catalog
from uavsim.sim.settings import INERT_KEYS, Flags
from uavsim.sim.setup.blueprint import TRACK_GROUPS, VEHICLE_GROUPS

Schema = dict[str, Any]

_REF = "#/definitions/"
_NUMBER_TEXT = r"^\s*([-+]?[0-9_.]+([eE][-+]?[0-9]+)?)?\s*$"
_TRUTHS = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_NUMBER: Schema = {"type": ["number", "string"], "pattern": _NUMBER_TEXT}
_POINT: Schema = {
    "description": "[x, z], [x, y, z] or {x, y, z}, in metres: x east, y up, z north.",
    "type": ["array", "object", "string", "null"],
    "items": _NUMBER,
    "minItems": 2,
    "maxItems": 3,
    "patternProperties": {"^[xyzXYZ]$": _NUMBER},
    "additionalProperties": False,
    "minProperties": 2,
}


def ref(name: str) -> Schema:
    return {"$ref": _REF + name}


def in_any_case(words: Iterable[str]) -> str:
    """A pattern. Those of JSON Schema have no flag for this."""
    spelled = (
        "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else re.escape(c) for c in word)
        for word in words
    )
    return f"^({'|'.join(spelled)})?$"


def _mapping(properties: Schema) -> Schema:
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}


def _as_written(declared: Schema) -> Schema:
    """From pydantic's schema of a value to the ways in which a file may write it."""
    kept = {key: declared[key] for key in ("description", "default") if declared.get(key)}
    if "anyOf" in declared:
        ways = [_as_written(way) for way in declared["anyOf"] if way.get("type") != "null"]
        return ways[0] | kept if len(ways) == 1 else {"anyOf": ways} | kept
    if "$ref" in declared:
        return {"$ref": declared["$ref"]}
    if choices := declared.get("enum"):
        any_case = {"type": "string", "pattern": in_any_case(map(str, choices))}
        return kept | {"anyOf": [{"enum": [*choices, None]}, any_case]}
    kind = declared.get("type")
    if kind in ("number", "integer"):
        bounds = {key: declared[key] for key in _BOUNDS if key in declared}
        return kept | bounds | {"type": [kind, "string", "null"], "pattern": _NUMBER_TEXT}
    if kind == "boolean":
        return kept | {"allOf": [ref("Truth")]}
    if kind == "string":
        return kept | {"type": ["string", "number", "boolean", "null"]}
    if kind == "array":
        return kept | {"type": ["array", "null"], "items": _as_written(declared.get("items", {}))}
    if "properties" in declared:
        fields = {key: _as_written(one) for key, one in declared["properties"].items()}
        return _mapping(fields) | {key: declared[key] for key in declared.keys() & {"required"}}
    return kept


def _setting(declared: Schema) -> Schema:
    """Whatever is neither a number, a truth nor a choice is text, which a list may spell."""
    ways = [way for way in declared.get("anyOf", [declared]) if way.get("type") != "null"]
    if all("enum" in way or way.get("type") in ("number", "integer", "boolean") for way in ways):
        return _as_written(declared)
    about = {"description": declared["description"]} if "description" in declared else {}
    return about | {"type": ["string", "number", "boolean", "array", "null"]}


def _add_settings(definitions: Schema, name: str, groups: Iterable[type[Params]]) -> None:
    """Defines `name`, and `name.prefix` for each nested spelling: `maze: {seed: 3}`."""
    ways: dict[str, list[Schema]] = {}
    for group in dict.fromkeys(groups):
        for key, declared in group.model_json_schema()["properties"].items():
            if (way := _setting(declared)) not in ways.setdefault(key, []):
                ways[key].append(way)
    for key in sorted(ways.keys() | INERT_KEYS):
        found, parts = ways.get(key, [{}]), [name, *key.split(".")]
        definitions[f"{name}.{key}-value"] = found[0] if len(found) == 1 else {"anyOf": found}
        for start in range(1, len(parts)):
            level = definitions.setdefault(".".join(parts[:start]), _mapping({}))["properties"]
            for end in range(start + 1, len(parts) + 1):
                target = ref(".".join(parts[:end]) + "-value" * (end == len(parts)))
                known = level.setdefault(".".join(parts[start:end]), target)
                if known != target and "anyOf" not in known:  # a key that is also a prefix
                    level[".".join(parts[start:end])] = {"anyOf": [known, target]}


def scenario_schema(catalog: Catalog) -> Schema:
    declared = file_model().model_json_schema(ref_template=_REF + "{model}")
    definitions = {name: _as_written(one) for name, one in declared["$defs"].items()}
    root = _as_written(declared)
    tracks, vehicles = catalog.tracks.values(), catalog.vehicles.values()
    sections: dict[str, Iterable[type[Params]]] = {
        "flags": [Flags],
        "track": [*TRACK_GROUPS, *(track.params for track in tracks)],
        "vehicle": [*VEHICLE_GROUPS, *vehicle_groups(), *(vehicle.params for vehicle in vehicles)],
        **{name: subsystem.params for name, subsystem in subsystems().items() if subsystem.params},
    }
    for name, groups in sections.items():
        _add_settings(definitions, name, groups)

    points = {"type": "array", "items": ref("Point")}
    by_key = {
        **dict.fromkeys(("position", "offset", "size"), ref("Point")),
        "points": points,
        "waypoints": points | {"type": ["array", "null"]},
        "scale": {"anyOf": [_NUMBER, ref("Point")]},
        "xacroArgs": {"type": ["object", "null"]},
        "cells": {"type": ["array", "string", "null"]},
        "trackId": {"enum": [*catalog.tracks, "", None]},
        "vehicleId": {"enum": [*catalog.vehicles, "", None]},
        "trackParams": ref("track"),
        "weather": {"anyOf": [ref("track.world.weather-value"), {"type": "object"}]},
    }
    params = {"VehicleSection": "vehicle", "AgentSection": "vehicle"}
    for name in declared["$defs"]:
        fields = definitions[name]["properties"]
        own = by_key | {"params": ref(params.get(name, "track"))}
        fields.update({key: own[key] for key in fields if key in own})
    definitions["Point"] = _POINT
    definitions["Truth"] = {
        "anyOf": [
            {"enum": [True, False, 0, 1, None]},
            {"type": "string", "pattern": in_any_case(_TRUTHS)},
        ]
    }
    name_or_file = {"type": "string", "examples": [*shipped_scenarios()]}
    root["properties"] |= {
        "include": {"anyOf": [name_or_file, {"type": ["array", "null"], "items": name_or_file}]},
        "flags": ref("flags"),
        "chassis": ref("vehicle.chassis-value"),
        "sensors": ref("vehicle"),
    }
    for subsystem in subsystems().values():
        subsystem.adjust_editor_schema(root["properties"], definitions)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "uavsim scenario",
        **root,
        "type": "object",
        "definitions": definitions,
    }


def schema_text(catalog: Catalog) -> str:
    """One line for each key and definition, so that a change is easy to see."""

    def written(value: Any, depth: int) -> str:
        if depth == 2 or not isinstance(value, dict):
            return json.dumps(value)
        indent = "\n" + "  " * depth
        lines = (f"{indent}  {json.dumps(k)}: {written(v, depth + 1)}" for k, v in value.items())
        return "{" + ",".join(lines) + indent + "}"

    return written(scenario_schema(catalog), 0) + "\n"
