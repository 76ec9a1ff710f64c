"""A file's text, which the browser owns while it is edited."""

from typing import NamedTuple

import nicegui.elements.codemirror  # noqa: F401  (it brings CodeMirror)
from nicegui import ui

from uavsim.errors import InputError, UnavailableError

_READ_S = 10.0
_TOO_LARGE = "The text is over 400 kB, which is too large for this page. Edit its file instead."


class Shown(NamedTuple):
    """What the browser held at one moment."""

    text: str
    base: str  # what the file held when the edits began
    revision: int


class TextEditor(ui.element, component="static/code_editor.js"):
    """Emits `changed` once the typing has paused."""

    def __init__(self, label: str) -> None:
        super().__init__()
        self.props["label"] = label
        ui.label("Tab indents. Escape, then Tab, leaves the text.").classes("muted")

    async def read(self) -> Shown:
        if self.is_deleted:
            raise InputError("The page was left before its text was read.")
        try:
            text, base, revision = await self.run_method("read", timeout=_READ_S) or [None] * 3
        except TimeoutError:
            raise UnavailableError("The browser did not hand over the text. Try again.") from None
        if text is None:
            raise InputError(_TOO_LARGE)
        return Shown(text, base, revision)
