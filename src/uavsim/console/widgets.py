"""The small parts that every page is made of. All of them show text as text."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from nicegui import ui

from uavsim.console.theme import SERIES

Tone = Literal["plain", "info", "good", "warn", "bad"]


def box(classes: str) -> ui.element:
    return ui.element("div").classes(classes)


def set_prop(element: ui.element, name: str, value: object) -> None:
    """Only a change is sent to the browser."""
    if element.props.get(name) != value:
        element.props[name] = value


def heading(title: str, hint: str = "") -> None:
    with ui.element("div"):
        ui.label(title).classes("heading").props("role=heading aria-level=1")
        if hint:
            ui.label(hint).classes("muted")


def columns(least_px: int = 320) -> ui.element:
    """As many equal columns as fit."""
    return box("columns").style(f"--least: {least_px}px")


def row() -> ui.element:
    return box("line")


def button(
    text: str, on_click: Callable[..., Any], icon: str | None = None, *, main: bool = False
) -> ui.button:
    look = "unelevated" if main else "outline"
    made = ui.button(text, icon=icon, on_click=on_click, color="primary" if main else None)
    return made.props(f"no-caps {look}")


def icon_button(icon: str, label: str, on_click: Callable[..., Any]) -> ui.button:
    made = ui.button(icon=icon, on_click=on_click, color=None).props("flat dense round")
    made.props.update({"aria-label": label, "title": label})
    return made


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentences(*texts: str | None) -> str:
    """Each with a capital and one full stop. Blanks and repeats are left out."""
    whole = (f"{sentence(text).rstrip('. ')}." for text in texts if text)
    return " ".join(dict.fromkeys(whole))


def in_form_words(message: str, labels: Mapping[str, str]) -> str:
    """With a form's labels in place of the keys that they stand for."""
    return re.sub(r"[a-z_.]+(?<!\.)", lambda word: labels.get(word[0], word[0]), message)


@contextlib.contextmanager
def busy(control: ui.button) -> Iterator[None]:
    """It spins meanwhile, and takes no second click."""
    control.props("loading")
    try:
        yield
    finally:
        if not control.is_deleted:
            control.props(remove="loading")


class SteadySelect(ui.select):
    """A list whose options change by themselves, but never while it is open."""

    def __init__(self, label: str) -> None:
        super().__init__({}, label=label)
        self.props("outlined dense options-dense").style("min-width: 0")
        self._is_open = False
        self.on("popup-show", lambda: setattr(self, "_is_open", True), [])
        self.on("popup-hide", lambda: setattr(self, "_is_open", False), [])

    def offer(self, options: Mapping[str, str], value: str | None) -> None:
        """Call it again and again. An open list catches up once it has closed."""
        is_new = (list(options.items()), value) != (list(dict(self.options).items()), self.value)
        if is_new and not self._is_open:
            self.set_options(dict(options), value=value)


class Card(ui.element):
    """Use it with `with`. Buttons and badges beside the title go `with card.header`."""

    def __init__(self, title: str = "", icon: str = "") -> None:
        super().__init__("section")
        self.classes("card")
        with self, box("card-head") as self.header:
            if icon:
                ui.icon(icon)
            if title:
                self.props["aria-label"] = title
                ui.label(title).classes("card-title").props("role=heading aria-level=2")


class Stat(ui.element):
    """A named figure. Put several in `columns(100)`."""

    def __init__(self, label: str, unit: str = "") -> None:
        super().__init__("div")
        self.classes("stat").props.update({"role": "group", "aria-label": label})
        with self:
            ui.label(label).classes("stat-name")
            self._value = ui.label("—").classes("stat-value")
            ui.label(unit).classes("stat-unit")

    def set(self, value: float | str | None, digits: int = 2) -> Self:
        text = f"{value:z.{digits}f}" if isinstance(value, float) else value
        self._value.text = "—" if text is None else str(text)
        return self


class Badge(ui.label):
    def __init__(self, text: str = "", tone: Tone = "plain") -> None:
        super().__init__()
        self.classes("badge")
        self.set(text, tone)

    def set(self, text: str, tone: Tone = "plain") -> Self:
        self.text = text
        set_prop(self, "data-tone", tone)
        return self


class EmptyState(ui.element):
    """Says why there is nothing, and what to do. Buttons go `with` it."""

    def __init__(self, icon: str, title: str, hint: str = "") -> None:
        super().__init__("div")
        with self.classes("empty"):
            ui.icon(icon)
            self.title = ui.label(title).classes("empty-title")
            self.hint = ui.label(hint).classes("muted")


class LivePlot(ui.element, component="static/plot.js"):
    """Lines over the last `span_s` seconds. The browser keeps the points."""

    def __init__(
        self, names: Sequence[str], unit: str = "", span_s: float = 20.0, height_px: int = 110
    ) -> None:
        super().__init__()
        self.props.update(
            names=list(names), unit=unit, span=span_s, height=height_px, colours=SERIES
        )

    def add(self, time_s: float, *values: float | None) -> None:
        """A value for each name; None leaves a gap. An earlier time starts the plot afresh."""
        self.run_method("add", time_s, values)

    def wipe(self) -> None:
        self.run_method("wipe")
