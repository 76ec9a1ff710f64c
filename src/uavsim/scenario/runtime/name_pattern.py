"""POSIX extended regular expressions. Python's own read `[[:digit:]]` otherwise, and backtrack."""

import ctypes
import math
import re
from collections.abc import Iterable

from uavsim.errors import InputError, quoted

LONGEST_PATTERN = 256
_MOST_COPIES = 4096  # the C library writes every repeat out
_EXTENDED = 1
_REGEX_WORDS = 64  # more than any C library's regex_t


def matching(pattern: str, names: Iterable[str]) -> set[str]:
    """The names in which `pattern` is found."""
    if len(pattern) > LONGEST_PATTERN or "\0" in pattern:
        raise InputError(f"filter: should be at most {LONGEST_PATTERN} characters")
    counts = (int(count) + 1 for count in re.findall(r"(\d+),?\}", pattern))
    if math.prod(counts) * 2 ** pattern.count("+") > _MOST_COPIES:
        raise InputError(f"filter: {quoted(pattern)} has too many repeats")
    if any(escaped.isdigit() for escaped in re.findall(r"\\(.)", pattern)):
        raise InputError("filter: a POSIX extended expression has no back-references")
    libc, compiled = ctypes.CDLL(None), (ctypes.c_uint64 * _REGEX_WORDS)()
    if code := libc.regcomp(compiled, pattern.encode(), _EXTENDED):
        reason = ctypes.create_string_buffer(200)
        libc.regerror(code, compiled, reason, ctypes.c_size_t(len(reason)))
        raise InputError(f"filter: {quoted(pattern)}: {reason.value.decode(errors='replace')}")
    try:
        none = ctypes.c_size_t(0)
        return {name for name in names if not libc.regexec(compiled, name.encode(), none, None, 0)}
    finally:
        libc.regfree(compiled)
