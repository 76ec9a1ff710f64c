"""Writes cli-reference.md from the commands and options of `rusim`."""

import collections
import enum
import inspect
import re
from pathlib import Path

import typer

from uavsim.cli.main import app

PAGE = Path(__file__).parents[1] / "docs/reference/cli-reference.md"
START = """\
# Command reference

<!-- tools/make_cli_reference.py writes this page. -->

Every command and option of `rusim`. [The `rusim` command](../guides/simulation/cli.md) shows how
they work together. Options that several commands take are described once, under
[shared options](#shared-options).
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


def _default(one):
    if one.required:
        return "required" if _is_option(one) else ""
    if isinstance(one.show_default, str):
        return f"default: {one.show_default}"
    is_blank = one.default is None or one.default is False or one.default == ""
    return "" if is_blank else f"default `{one.default}`"


def _item(one):
    """The list item that describes an argument or option."""
    facts = [_default(one)]
    if one.min is not None:
        facts.append(f"≥{one.min:,}" if one.max is None else f"{one.min:,} to {one.max:,}")
    if isinstance(kind := one.type_descriptor.annotation, enum.EnumType):
        facts.append(f"one of {', '.join(kind)}")
    if one.multiple:
        facts.append("repeatable")
    if one.envvar:
        facts.append(f"or `${one.envvar}`")
    listed = "; ".join(filter(None, facts))
    return f"- `{_spelling(one)}`{f' ({listed})' if listed else ''}: {_prose(one.help or '')}"


def _parameters(command):
    return [one for one in command.params if not one.hidden]


def _shared(found):
    """By name, the commonest item of each argument or option that three or more commands take."""
    uses = collections.Counter(
        (one.opts[0] if _is_option(one) else _spelling(one), _item(one))
        for command in found
        for one in _parameters(command)
    )
    shared = {}
    for (name, item), count in uses.most_common():
        if count > 2:
            shared.setdefault(name, item)
    return dict(sorted(shared.items()))


def _section(name, command, shared):
    about, examples = re.split(r"Examples?:", inspect.cleandoc(command.help), maxsplit=1)
    yield f"## `{name}`"
    yield _prose(about)
    yield "\n".join(["```sh", *filter(None, map(str.strip, examples.splitlines())), "```"])
    items, names = [_item(one) for one in _parameters(command)], {v: k for k, v in shared.items()}
    lines = [item for item in items if item not in names]
    if taken := [f"`{names[item]}`" for item in items if item in names]:
        lines.insert(0, f"- [Shared](#shared-options): {', '.join(taken)}")
    if lines:
        yield "\n".join(lines)


def page():
    found = dict(commands())
    shared = _shared(found.values())
    parts = [START.rstrip(), "## Shared options", "\n".join(shared.values())]
    for name, command in found.items():
        parts += _section(name, command, shared)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
