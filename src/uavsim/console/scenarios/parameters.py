"""The form of a scenario's seed and parameters. It follows the text where it is unchanged."""

import itertools
import secrets
from collections.abc import Sequence

from nicegui import ui

from uavsim.console.library_widgets import FIELD
from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, box, icon_button
from uavsim.operator.scenarios.tuning import SEED, Parameter


def seed_field(value: str) -> ui.input:
    field = ui.input("Seed", value=value).props(FIELD)
    with field.add_slot("append"):
        icon_button(
            "casino", "Another seed", lambda: field.set_value(str(secrets.randbelow(10**4)))
        )
    return field


class ParameterForm:
    def __init__(self, tab: Tab, name: str) -> None:
        """What is typed is remembered under `name`."""
        self._memory, self._prefix = tab.memory, f"scenario {name} "
        self._fields: dict[Parameter, ui.input | ui.select] = {}
        with Card("Seed and parameters", "tune"):
            hint = (
                "A change here holds for every agent, and goes over the text when you load or save."
            )
            ui.label(hint).classes("muted")
            self._place = box("stack gap-2")

    @property
    def changes(self) -> dict[Parameter, str]:
        typed = {one: (field.value or "").strip() for one, field in self._fields.items()}
        return {one: value for one, value in typed.items() if value != one.value}

    def follow(self, parameters: Sequence[Parameter]) -> None:
        """Fields stay while they can, since one of them may be in use."""
        if [_kind(one) for one in parameters] != [_kind(one) for one in self._fields]:
            self._build(parameters)
            return
        before = list(self._fields)
        self._fields = dict(zip(parameters, self._fields.values(), strict=True))
        for old, parameter in zip(before, parameters, strict=True):
            if old != parameter:
                self._memory.set_usual(self._key(parameter), parameter.value)

    def forget(self) -> None:
        self._memory.forget(self._prefix)

    def rename(self, name: str) -> None:
        """The changes go with it."""
        changes = self.changes
        self.forget()
        self._prefix = f"scenario {name} "
        self.forget()
        self._build(list(self._fields))
        for parameter, value in changes.items():
            self._fields[parameter].value = value

    def _key(self, parameter: Parameter) -> str:
        return f"{self._prefix}{parameter.group} {parameter.key}"

    def _build(self, parameters: Sequence[Parameter]) -> None:
        self._fields = {}
        with self._place.clear():
            for group, members in itertools.groupby(parameters, lambda each: each.group):
                if group == SEED:
                    self._add(seed := next(members), seed_field(seed.value).classes("w-40"))
                    continue
                opened = ui.expansion(group, value=len(self._fields) == 1).props("dense")
                with opened.classes("parameters"), box("fields"):
                    for parameter in members:
                        self._add(parameter, _field(parameter))
                # A change that was left there must not act unseen.
                opened.value |= any(one.group == group for one in self.changes)

    def _add(self, parameter: Parameter, field: ui.input | ui.select) -> None:
        self._fields[parameter] = field
        self._memory.keep(field, self._key(parameter))


def _kind(parameter: Parameter) -> Parameter:
    return parameter._replace(value="")


def _field(parameter: Parameter) -> ui.input | ui.select:
    field: ui.input | ui.select
    if parameter.choices:
        field = ui.select(list(parameter.choices), label=parameter.key, value=parameter.value)
    else:
        field = ui.input(parameter.key, value=parameter.value)
    field.props(f"{FIELD} hide-bottom-space").props["hint"] = parameter.description
    return field
