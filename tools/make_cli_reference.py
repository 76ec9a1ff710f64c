"""Writes cli-reference.md from the commands and options of `rusim`."""

import enum
import inspect
import re
from pathlib import Path

import typer

from uavsim.cli.main import app

PAGE = Path(__file__).parents[1] / "docs/reference/cli-reference.md"
START = """\
<!-- tools/make_cli_reference.py writes this page. -->
# Command reference

Every command and option of `rusim`, as `--help` gives them.
[The `rusim` command](../guides/simulation/cli.md) says how
they work together.
"""


def commands(group=None, words=("rusim",)):
    """Each one that the help lists, with the words that call it."""
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        elif not command.hidden:
            yield " ".join((*words, name)), command


def _prose(text):
    return " ".join(text.split()).replace("<", "&lt;")


def _is_option(one):
    return one.param_type_name == "option"


def _spelling(one):
    if not _is_option(one):
        return one.metavar or one.name.upper()
    if one.is_flag:
        return " / ".join((*one.opts, *one.secondary_opts))
    return f"{', '.join(one.opts)} {one.metavar or one.name.upper()}"


def _row(one):
    is_blank = one.default is None or one.default is False or one.default == ""
    default = "required" if one.required else "" if is_blank else f"`{one.default}`"
    if isinstance(one.show_default, str):
        default = one.show_default
    notes = [_prose(one.help or "")]
    if one.min is not None:
        notes.append(f"From {one.min:,}" + ("." if one.max is None else f" to {one.max:,}."))
    if isinstance(kind := one.type_descriptor.annotation, enum.EnumType):
        notes.append(f"One of {', '.join(kind)}.")
    if one.multiple:
        notes.append("May be repeated.")
    if one.envvar:
        notes.append(f"Also read from `{one.envvar}`.")
    cells = (f"`{_spelling(one)}`", default, " ".join(filter(None, notes)))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _section(name, command):
    about, examples = re.split(r"Examples?:", inspect.cleandoc(command.help), maxsplit=1)
    yield f"## `{name}`"
    yield from map(_prose, about.strip().split("\n\n"))
    yield "\n".join(["```sh", *filter(None, map(str.strip, examples.splitlines())), "```"])
    if rows := [_row(one) for one in command.params if not one.hidden]:
        yield "\n".join(["| Argument or option | Default | Meaning |", "|---|---|---|", *rows])


def page():
    found = dict(commands())
    contents = ", ".join(
        f"[{name.removeprefix('rusim ')}](#{name.replace(' ', '-')})" for name in found
    )
    sections = (part for name, command in found.items() for part in _section(name, command))
    return "\n\n".join([START.rstrip(), contents, *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
