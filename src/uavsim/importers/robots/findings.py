"""What was read from a robot's files, and from where."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from uavsim.errors import InputError


class Source(Protocol):
    """An XML element, or a YAML node."""

    def error(self, message: str) -> InputError: ...


class Finding(NamedTuple):
    text: str
    source: Source


def place_of(source: Source) -> str:
    """Its file and line, and an element's tag."""
    return str(source.error("")).removesuffix(": ")


@dataclass
class Findings:
    """Defaults for vehicle parameters, by their keys."""

    found: dict[str, Finding] = field(default_factory=dict)
    undecided: dict[str, str] = field(default_factory=dict)

    def add(self, key: str, value: float | str | None, source: Source) -> None:
        """The first value for a key holds. None is no value."""
        if value is not None:
            text = value if isinstance(value, str) else f"{round(value, 9) + 0.0:.9g}"
            self.found.setdefault(key, Finding(text, source))

    def leave_to_user(self, key: str, source: Source, reason: str) -> None:
        self.undecided.setdefault(key, str(source.error(reason)))

    def settings(self) -> dict[str, str]:
        return {key: one.text for key, one in self.found.items() if key not in self.undecided}
