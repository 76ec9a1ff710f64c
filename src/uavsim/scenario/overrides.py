"""`KEY=VALUE` settings that win over every reset."""

import difflib
from collections.abc import Iterable

from uavsim.errors import InputError, quoted
from uavsim.sim.blueprint import every_group, keys_of
from uavsim.sim.catalog import Catalog

_CLOSE, _CLOSE_PART = 0.8, 0.65


def closest(key: str, known: Iterable[str]) -> str | None:
    """The known key that `key` is probably a slip for."""
    key, spelled = key.lower()[:100], {name.lower(): name for name in sorted(known)}
    for match in difflib.get_close_matches(key, spelled, 3, _CLOSE):
        # A long shared ending must not make `telemetry.enabled` a slip for `odometry.enabled`.
        parts = zip(key.split("."), match.split("."), strict=False)
        unlike = any(difflib.SequenceMatcher(None, *pair).ratio() < _CLOSE_PART for pair in parts)
        if key.count(".") != match.count(".") or not unlike:
            return spelled[match]
    return None


def parse_overrides(arguments: Iterable[str], catalog: Catalog) -> dict[str, str]:
    """Check overrides at start-up: a bad one would otherwise fail every reset to come."""
    groups, overrides = every_group(catalog), {}
    known = keys_of(groups)
    for argument in arguments:
        key, equals, value = (part.strip() for part in argument.partition("="))
        if not equals:
            raise InputError(f"override {quoted(argument)} should be KEY=VALUE")
        if key not in known:
            hint = f" Did you mean {near!r}?" if (near := closest(key, known)) else ""
            raise InputError(f"no flag or parameter is called {quoted(key)}.{hint}")
        overrides[key] = value
    for group in groups:
        group.parse(overrides)
    return overrides
