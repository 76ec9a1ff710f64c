"""Filters names by a POSIX extended regular expression, in linear time."""

import re
from collections.abc import Iterable

import re2

from uavsim.errors import InputError, quoted

LONGEST_PATTERN = 256
_ESCAPE_OR_BRACKETS = re.compile(r"\\.|(\[\^?+\]?+(?:\[:\w+:\]|\[([.=]).+?\2\]|[^]])*+\])", re.S)
_OPTIONS = re2.Options()
_OPTIONS.posix_syntax = _OPTIONS.one_line = _OPTIONS.dot_nl = True
_OPTIONS.perl_classes = _OPTIONS.word_boundary = True  # \w and \b, as in grep
_OPTIONS.log_errors = False
_OPTIONS.max_mem = 2**20  # for each of the 128 patterns that re2 keeps


def _for_re2(found: re.Match[str]) -> str:
    """Between brackets, POSIX takes a backslash literally and RE2 as an escape."""
    if found[2]:
        raise InputError("filter: [.x.] and [=x=] are not supported; write the character itself")
    return found[0].replace("\\", "\\\\") if found[1] else found[0]


def matching(pattern: str, names: Iterable[str]) -> set[str]:
    """The names in which `pattern` is found."""
    if len(pattern) > LONGEST_PATTERN:
        raise InputError(f"filter: should be at most {LONGEST_PATTERN} characters")
    try:
        compiled = re2.compile(_ESCAPE_OR_BRACKETS.sub(_for_re2, pattern), _OPTIONS)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise InputError(f"filter: {quoted(pattern)}: {reason}") from None
    return {name for name in names if compiled.search(name)}
