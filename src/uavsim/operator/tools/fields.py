"""A tool's form as data, and the command that its values make."""

import math
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.operator.tools.child import Command
from uavsim.operator.tools.records import RESULTS, Run, Values
from uavsim.operator.user_files import CODE_IS_OFF, is_code_allowed
from uavsim.paths import user_folder

LONGEST_TEXT = 10_000

Choices = Callable[[], Mapping[str, str]]  # labels by value
Reader = Callable[[str], Sequence[str]]  # a text's values; ValueError says what it should be


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise ValueError("words with every quote closed") from None


def matching(pattern: str, example: str) -> Reader:
    def read(text: str) -> list[str]:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"like {example}")
        return [text]

    return read


def number(least: float, most: float) -> Reader:
    """A whole one, if `least` is an int."""

    def read(text: str) -> list[str]:
        try:
            value = type(least)(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise ValueError(f"a {'whole ' * isinstance(least, int)}number from {least} to {most}")
        return [str(value)]

    return read


class Field(NamedTuple):
    """A tick if `usual` is a bool, a choice of several if it is a list, else a text or a choice."""

    label: str
    option: str  # each value follows it; blank for an argument
    usual: str | bool | list[str] = ""
    hint: str = ""
    read: Reader = lambda text: [text]
    choices: Choices | None = None
    is_required: bool = False
    is_code: bool = False

    def values_in(self, given: object) -> Sequence[str]:
        """Checked, since they come from a browser."""
        if isinstance(self.usual, bool):
            return [""] * bool(given)
        texts = [str(one) for one in (given if isinstance(given, list) else [given]) if one]
        if not (texts := [one if self.choices else one.strip() for one in texts if one.strip()]):
            if self.is_required:
                raise InputError(f"{self.label}: {'choose' if self.choices else 'enter'} one.")
            return []
        if self.is_code and not is_code_allowed():
            raise InputError(CODE_IS_OFF)
        if any(len(text) > LONGEST_TEXT or "\0" in text for text in texts):
            raise InputError(f"{self.label}: should be text of up to {LONGEST_TEXT:,} characters.")
        if self.choices and (gone := set(texts) - self.choices().keys()):
            raise InputError(f"{self.label}: {quoted(min(gone))} is not there any more.")
        try:
            return [value for text in texts for value in self.read(text)]
        except ValueError as wanted:
            raise InputError(f"{self.label}: should be {wanted}, not {quoted(texts[0])}.") from None


class Tool(NamedTuple):
    title: str
    about: str
    program: str  # its first words. {results} is the run's folder, and {twin} the twin's address
    fields: Sequence[Field] = ()  # the first names a run
    caution: str = ""
    is_timed: bool = False
    moves: bool = False
    is_resumable: bool = False
    needs: Callable[[], str] = lambda: ""  # what is missing on this server

    def command(self, run: Run, twin: str = "") -> Command:
        if problem := self.needs():
            raise InputError(problem)
        places = {"results": run.folder / RESULTS, "twin": twin}
        first = [word.format_map(places) for word in self.program.split()]
        options, arguments, variables = [], list[str](), []
        for field in self.fields:
            for value in field.values_in(run.values.get(field.label)):
                if field.option.startswith("$"):
                    variables.append((field.option[1:], value))
                elif field.option:
                    options.append(f"{field.option}={value}" if value else field.option)
                else:
                    arguments.append(value)
        fence = ["--"] * any(word.startswith("-") for word in arguments[:1])
        # Fast DDS would take an uploaded file in the user's folder for its settings.
        folder = run.folder if self.moves and first[0] == "python" else user_folder()
        return Command(
            [*first, *options, *fence, *arguments],
            folder,
            is_confined=not is_code_allowed(),
            is_timed=self.is_timed or self.moves,
            moves=self.moves,
            variables=variables,
        )

    def subject_of(self, values: Values) -> str:
        field = next(iter(self.fields), None)
        text = str(values.get(field.label) or "") if field else ""
        return field.choices().get(text, text) if field and field.choices else text[:60]

    def in_form_words(self, text: str) -> str:
        labels = {field.option: f"“{field.label}”" for field in self.fields}
        return re.sub(r"--[a-z-]+", lambda option: labels.get(option[0], option[0]), text)
