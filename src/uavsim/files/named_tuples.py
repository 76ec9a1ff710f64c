"""Named tuples as JSON data. pydantic's `TypeAdapter` reads them back."""

from typing import Any


def named(value: Any) -> Any:
    """Named tuples as mappings, so that a field added later takes its default."""
    if hasattr(value, "_asdict"):
        return {name: named(part) for name, part in value._asdict().items()}
    if isinstance(value, tuple):
        return [named(item) for item in value]
    return {key: named(part) for key, part in value.items()} if hasattr(value, "keys") else value
