"""The line of a mistake in YAML. A parser names the later one, where it gave up."""

import yaml

_HINTS = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "replace the no-break space with a plain one",
    "```": "remove the Markdown fence",
}
_UNCLOSED = {
    "while parsing a flow sequence": "the [ of this line is not closed, or a comma is missing",
    "while parsing a flow mapping": "the { of this line is not closed, or a comma is missing",
    "while scanning a quoted scalar": "the quote of this line is not closed",
}
_NO_COLON = "a key needs a colon, and a space after it"


def locate_mistake(text: str, error: yaml.MarkedYAMLError) -> tuple[int, str]:
    """The line, counted from 1, and what is wrong there."""
    line = error.problem_mark.line if error.problem_mark else 0
    begun = error.context_mark.line if error.context_mark else line
    lines = text.splitlines()
    near = "".join(lines[max(line - 1, 0) : line + 1])
    if hint := next((hint for cause, hint in _HINTS.items() if cause in near), ""):
        return line + 1, f"{error.problem} ({hint})"
    if error.context in _UNCLOSED and begun < line:
        return begun + 1, _UNCLOSED[error.context]
    if error.context == "while scanning a simple key":
        return begun + 1, _NO_COLON
    # The first key of a mapping, without its colon, reads as text that runs on into the next.
    written = [n for n, one in enumerate(lines[:line]) if one.partition("#")[0].strip()]
    runs_on = str(error.problem).startswith("mapping values are not allowed")
    if (
        runs_on
        and written
        and not any(sign in f"{lines[written[-1]]} " for sign in (": ", "- ", ",", "]", "}"))
    ):
        return written[-1] + 1, _NO_COLON
    return line + 1, str(error.problem)
