"""A descriptor's `params`: other defaults for the settings of what it builds on."""

import copy
from collections.abc import Mapping
from typing import Any

from pydantic import create_model

from uavsim.errors import InputError
from uavsim.params import Params, did_you_mean
from uavsim.plugins.source import DESCRIPTOR, PluginSource


def with_defaults(
    group: type[Params], source: PluginSource, more: Mapping[str, str]
) -> type[Params]:
    """`more` holds further settings, of which the group takes those that it knows."""
    known = group.known_keys()
    for key in sorted(source.descriptor.params.keys() - known):
        hint = did_you_mean(key, known) or f" There are: {', '.join(sorted(known)) or 'none'}."
        raise source.error(DESCRIPTOR, ["params", key], f"is unknown.{hint}")
    texts = {**source.descriptor.params, **more}
    try:
        parsed = group.parse(texts)
    except InputError as error:
        raise source.nodes[DESCRIPTOR].at(["params", error.key]).error(str(error)) from None
    fields: dict[str, Any] = {}
    for name, declared in group.model_fields.items():
        if text := texts.get(declared.alias or name, "").strip():
            field, value = copy.copy(declared), getattr(parsed, name)
            # A default that is no plain value stays text, which `/contract` can show.
            field.validate_default = not isinstance(value, int | float | str)
            field.default, field.default_factory = text if field.validate_default else value, None
            fields[name] = (declared.annotation, field)
    return create_model(group.__name__, __base__=group, **fields) if fields else group
