"""The engineer at a terminal: prompts, and keys as they are pressed."""

import math
import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from uavsim.commissioning.jog import KEY_HELP, Keys
from uavsim.errors import InputError

_END_OF_INPUT = "\x04"


class Terminal:
    def __init__(self) -> None:
        if not sys.stdin.isatty():
            raise InputError("this needs a terminal: a drive turns only while a key is held")

    def tell(self, text: str) -> None:
        print(text, flush=True)

    def confirm(self, question: str) -> bool:
        while (answer := _ask(f"{question} [y/n] ").lower()) not in ("y", "yes", "n", "no"):
            self.tell("Answer y or n.")
        return answer.startswith("y")

    def number(self, question: str) -> float:
        while True:
            with suppress(ValueError):
                if math.isfinite(value := float(_ask(f"{question} "))):
                    return value
            self.tell("Answer with a number, such as -12.5.")

    @contextmanager
    def keys(self, instruction: str, key_help: str = KEY_HELP) -> Iterator[Keys]:
        settings = termios.tcgetattr(sys.stdin)
        try:
            tty.setcbreak(sys.stdin, termios.TCSAFLUSH)  # keys typed ahead must move nothing
            self.tell(f"\n{instruction}\n{key_help}")
            yield _read_terminal
        finally:
            with suppress(termios.error):
                termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)


def _ask(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except EOFError:
        raise KeyboardInterrupt from None


def _read_terminal() -> str:
    if not select.select([sys.stdin], [], [], 0)[0]:
        return ""
    try:
        return os.read(sys.stdin.fileno(), 4096).decode("latin-1") or _END_OF_INPUT
    except OSError:  # the terminal was closed
        return _END_OF_INPUT
