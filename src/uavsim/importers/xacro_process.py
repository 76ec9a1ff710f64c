"""The process in which xacro expands one file. A request comes on stdin, and a reply on stdout.

xacro keeps its state in globals, prints, and may never end, so it has a process of its own. There
it gets our parser, which marks each element with its file and line, and our search for packages.
"""

import contextlib
import json
import os
import sys
import traceback
import types
from pathlib import Path
from typing import Any
from xml.dom import minidom

from uavsim.errors import InputError
from uavsim.files.document import read_capped
from uavsim.importers.elements import (
    DEEPEST,
    LARGEST_XML_BYTES,
    XmlReader,
    decoded_text,
)
from uavsim.importers.extra import library
from uavsim.importers.resources import Resources, not_found


class _DomReader(XmlReader):
    """An element's first child is an instruction that says where it is. xacro copies it along."""

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.document = minidom.Document()
        self._open: Any = self.document

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        element = self.document.createElement(tag)
        for name, value in attributes.items():
            element.setAttribute(name, value)
        element.appendChild(self.document.createProcessingInstruction("at", f"{self.file}:{line}"))
        self._open = self._open.appendChild(element)

    def characters(self, text: str) -> None:
        self._open.appendChild(self.document.createTextNode(text))

    def end(self) -> None:
        self._open = self._open.parentNode
        if self._open is self.document:
            self.document.normalize()  # an expression may have come in two pieces


def _place(element: Any) -> str:
    marks = (one for one in element.childNodes if isinstance(one, minidom.ProcessingInstruction))
    return next((str(mark.data) for mark in marks), "")


def _plain(element: Any, depth: int = 1) -> list[Any]:
    if depth > DEEPEST:
        raise InputError(f"{_place(element)}: this is nested deeper than the limit of {DEEPEST}")
    nodes = element.childNodes
    text = "".join(one.data for one in nodes if isinstance(one, minidom.Text)).strip()
    children = [_plain(one, depth + 1) for one in nodes if isinstance(one, minidom.Element)]
    return [element.tagName, dict(element.attributes.items()), _place(element), text, children]


def _failed_at(error: Exception) -> str:
    """The place of the innermost element that xacro was working on."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    nodes = (frame.f_locals.get("node") for frame in reversed(frames))
    places = (_place(one if isinstance(one, minidom.Element) else one.parentNode)
              for one in nodes if isinstance(one, minidom.Node) and one.parentNode)  # fmt: skip
    return next(filter(None, places), "")


def _expand(file: str, folders: list[str], arguments: dict[str, str]) -> dict[str, Any]:
    resources = Resources(Path(file), map(Path, folders))
    xacro, read = library("xacro"), []

    def share_directory(name: str) -> str:
        if (folder := resources.package(name)) is None:
            raise LookupError(not_found(f"package://{name}"))
        return str(folder.absolute())

    def parse(_text: None, filename: str) -> minidom.Document:
        if filename in xacro.filestack[:-1] and len(xacro.filestack) > DEEPEST:
            raise xacro.XacroException(f"{filename} would include itself")
        if not os.path.exists(filename):  # noqa: PTH110
            xacro.filestack.pop()  # as xacro's own does, for an include that is optional
            raise xacro.XacroException(f"no such file: {filename}", exc=FileNotFoundError())
        reader = _DomReader(Path(filename))
        reader.read(decoded_text(read_capped(reader.file, LARGEST_XML_BYTES)))
        read.append(filename)
        return reader.document

    index: Any = types.ModuleType("ament_index_python.packages")
    index.get_package_share_directory = share_directory
    sys.modules["ament_index_python"] = sys.modules[index.__name__] = index
    xacro.parse = parse
    try:
        document = xacro.process_file(file, mappings=arguments)
    except InputError:
        raise
    except Exception as error:
        cause: Any = error
        while isinstance(getattr(cause, "exc", None), LookupError | xacro.XacroException):
            cause = cause.exc
        problem = " ".join(str(cause if type(cause) is LookupError else error).split())
        if isinstance(error, RecursionError):
            problem = "a macro calls itself without end"
        raise InputError(f"{_failed_at(error) or f'{file}:1'}: xacro: {problem[:400]}") from None
    return {"root": _plain(document.documentElement), "files": [*read, *xacro.all_includes]}


if __name__ == "__main__":
    try:
        with contextlib.redirect_stdout(sys.stderr):
            reply = _expand(**json.load(sys.stdin))
    except InputError as refusal:
        reply = {"error": str(refusal)}
    json.dump(reply, sys.stdout)
