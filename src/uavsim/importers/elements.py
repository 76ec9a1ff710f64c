"""XML as elements that know where they were written, with limits that apply while parsing."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from uavsim.errors import InputError, quoted

LARGEST_XML_BYTES = 16 * 2**20
DEEPEST = 64
MOST_ELEMENTS = 400_000

# Gazebo's parser forgives a late declaration, `--` in a comment and a bare `&`. Its users' files
# have all three.
_FORGIVEN = re.compile(
    r"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)|<\?xml\s[^<>]*>|&(?!#?\w{1,40};)", re.DOTALL
)
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(eq=False)
class Element:
    """A `path` is tags joined by slashes, and may end in an attribute: `origin/@xyz`."""

    tag: str
    attributes: dict[str, str]
    file: Path
    line: int
    text: str = ""  # stripped
    children: list["Element"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.attributes.get("name", "").strip()

    def located(self, message: str) -> str:
        name = f" name={quoted(self.name)}" if self.name else ""
        return f"{self.file}:{self.line}: <{self.tag[:60]}{name}>: {message}"

    def error(self, message: str) -> InputError:
        return InputError(self.located(message))

    def all(self, path: str) -> list["Element"]:
        found = [self]
        for tag in filter(None, path.split("/")):
            found = [child for one in found for child in one.children if child.tag == tag]
        return found

    def find(self, path: str) -> "Element | None":
        return next(iter(self.all(path)), None)

    def walk(self) -> Iterator["Element"]:
        """This element and all below it, in the file's order."""
        yield self
        for child in self.children:
            yield from child.walk()

    def value(self, path: str = "") -> str:
        """The text at `path`, which is blank if there is none."""
        tags, _, attribute = path.partition("@")
        if (found := self.find(tags)) is None:
            return ""
        return found.attributes.get(attribute, "").strip() if attribute else found.text

    def numbers(self, path: str, *counts: int) -> tuple[float, ...]:
        """As many finite numbers as one of `counts`, or none if `path` is absent or blank."""
        if not (text := self.value(path)):
            return ()
        try:
            numbers = tuple(map(float, text.split()))
        except ValueError:
            numbers = ()
        if len(numbers) not in counts or not all(map(math.isfinite, numbers)):
            wanted = "a number" if counts == (1,) else f"{' or '.join(map(str, counts))} numbers"
            raise self._refusal(path, wanted)
        return numbers

    def number(self, path: str, default: float) -> float:
        return (self.numbers(path, 1) or (default,))[0]

    def truth(self, path: str, default: bool = False) -> bool:
        if (text := self.value(path).lower()) and text not in _TRUTHS:
            raise self._refusal(path, "true or false")
        return _TRUTHS.get(text, default)

    def _refusal(self, path: str, wanted: str) -> InputError:
        tags, _, attribute = path.partition("@")
        problem = f"{attribute} should be {wanted}, not {quoted(self.value(path))}"
        return (self.find(tags) or self).error(problem.lstrip())


def decoded_text(data: bytes) -> str:
    """UTF-8 or UTF-16. Anything else is taken as Latin-1, since only names can then be wrong."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError:
        return data.decode("latin-1")


def _mended(match: re.Match[str]) -> str:
    if match[0] == "&":
        return "&amp;"
    return match[0] if match[0].startswith("<![") else "\n" * match[0].count("\n")


def forgiven(text: str) -> str:
    """The text without its comments and declaration, and with every line where it was."""
    return _FORGIVEN.sub(_mended, text)


class XmlReader:
    """Parses one file within the limits. A subclass builds what it needs from the events."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._parser = expat.ParserCreate()
        self._depth = self._count = 0

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        """An element opens."""

    def characters(self, text: str) -> None:
        """Some of the open element's text."""

    def end(self) -> None:
        """The open element closes."""

    def read(self, text: str) -> None:
        parser = self._parser
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self.characters
        parser.StartDoctypeDeclHandler = self._doctype
        try:
            parser.Parse(forgiven(text), True)
        except expat.ExpatError as error:
            problem = expat.ErrorString(error.code)
            raise InputError(f"{self.file}:{error.lineno}: broken XML: {problem}") from None
        except UnicodeError:
            raise InputError(f"{self.file}:1: is not text") from None

    def _error(self, message: str) -> InputError:
        return InputError(f"{self.file}:{self._parser.CurrentLineNumber}: {message}")

    def _doctype(self, _name: str, _system: object, _public: object, declares: int) -> None:
        if declares:
            raise self._error("a DOCTYPE that declares entities is not read; write them out")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth, self._count = self._depth + 1, self._count + 1
        if self._depth > DEEPEST:
            raise self._error(f"this is nested deeper than the limit of {DEEPEST}")
        if self._count > MOST_ELEMENTS:
            raise self._error(f"this file has more than the limit of {MOST_ELEMENTS} elements")
        self.start(tag, attributes, self._parser.CurrentLineNumber)

    def _end(self, _tag: str) -> None:
        self._depth -= 1
        self.end()


class _TreeReader(XmlReader):
    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.document = Element("", {}, file, 0)
        self._open: list[tuple[Element, list[str]]] = [(self.document, [])]

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        element = Element(tag, attributes, self.file, line)
        self._open[-1][0].children.append(element)
        self._open.append((element, []))

    def characters(self, text: str) -> None:
        self._open[-1][1].append(text)

    def end(self) -> None:
        element, texts = self._open.pop()
        element.text = "".join(texts).strip()


def parse_xml(text: str, file: Path) -> Element:
    """The root element of `text`, as it stands. `file` names it in errors."""
    if len(text) > LARGEST_XML_BYTES:
        raise InputError(f"{file}: is larger than the limit of {LARGEST_XML_BYTES // 2**20} MiB")
    reader = _TreeReader(file)
    reader.read(text)
    return reader.document.children[0]
