"""What was typed or chosen in forms. The browser's tab keeps it, so it outlasts the server."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

from nicegui import ui

Field = TypeVar(
    "Field", bound=ui.input | ui.number | ui.select | ui.radio | ui.toggle | ui.checkbox
)


class FormMemory:
    """Holds only the values that differ from their field's usual one."""

    def __init__(self, store: Callable[[str, object, bool], object]) -> None:
        """`store` tells the browser a key, its value, and whether that is the usual one."""
        self._store = store
        self._values: dict[str, Any] = {}
        self._fields: dict[str, tuple[Any, object]] = {}  # each with its usual value

    def keep(self, field: Field, key: str) -> Field:
        """Its value now is its usual one. It then gets the one that was left in it, if any."""
        self._fields = {k: entry for k, entry in self._fields.items() if not entry[0].is_deleted}
        self._fields[key] = field, field.value
        if isinstance(field, ui.input | ui.number):
            field.props["data-kept"] = key  # the browser notes each key press by itself
        self._restore(key)
        field.on_value_change(lambda: self._note(key))
        return field

    def get(self, key: str) -> Any:
        return self._values.get(key)

    def put(self, key: str, value: object) -> None:
        """For a choice that has no lasting field. None forgets it."""
        if value != self._values.get(key):
            self._set(key, value, value is None)

    def set_usual(self, key: str, usual: object) -> None:
        """A field that nobody has changed follows it."""
        self._fields[key] = self._fields[key][0], usual
        self._restore(key)
        self._note(key)

    def forget(self, prefix: str) -> None:
        for key in [key for key in self._values if key.startswith(prefix)]:
            del self._values[key]
            field, usual = self._fields.get(key, (None, None))
            if field and not field.is_deleted:
                field.value = usual
            self._store(key, usual, True)

    def adopt(self, values: dict[str, Any]) -> None:
        """The browser's, which has also seen what was typed while the link was down."""
        self._values = values
        for key, (field, _) in self._fields.items():
            if isinstance(field, ui.input | ui.number) and not field.is_deleted:
                self._restore(key)

    def _restore(self, key: str) -> None:
        field, usual = self._fields[key]
        value = self._values.get(key, usual)
        if isinstance(field, ui.number) and isinstance(value, str):
            typed, value = value, None
            with contextlib.suppress(ValueError):
                value = float(typed)
        if isinstance(field, ui.select) and isinstance(value, list):
            field.value = [one for one in value if one in field.options]
        else:
            field.value = value if value in getattr(field, "options", (value,)) else usual

    def _note(self, key: str) -> None:
        field, usual = self._fields[key]
        self._set(key, field.value, field.value == usual)

    def _set(self, key: str, value: object, is_usual: bool) -> None:
        self._values[key] = value
        if is_usual:
            del self._values[key]
        self._store(key, value, is_usual)
