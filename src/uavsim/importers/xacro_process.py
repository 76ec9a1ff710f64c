"""The process in which xacro expands one file. A request comes on stdin, and a reply on stdout.

xacro keeps its state in globals, prints, and may never end, so it has a process of its own. It does
not keep lines either, so it is given copies of the files in which each element says where it was.
"""

import contextlib
import glob
import json
import os
import resource
import sys
import traceback
import types
from collections import Counter
from pathlib import Path
from typing import Any
from xml.dom import minidom
from xml.sax.saxutils import escape, quoteattr

from uavsim.errors import InputError
from uavsim.files.document import read_capped
from uavsim.importers.elements import DEEPEST, LARGEST_XML_BYTES, XmlReader, decoded_text
from uavsim.importers.extra import library
from uavsim.importers.resources import Resources, not_found

MEMORY_BYTES = 2**30


class _Marker(XmlReader):
    """Writes a file again, with an instruction that holds its place as each element's first child.

    xacro copies such instructions along.
    """

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self._written: list[str] = []
        self._open: list[str] = []
        self._prefixes: set[str] = set()
        self._declared: set[str] = set()

    def marked(self, text: str) -> str:
        self.read(text)
        # xacro's parser would refuse `<gz:x>` without a namespace, at a line of the copy.
        lacking = self._prefixes - self._declared - {"xml", "xmlns"}
        self._written[0] += "".join(f' xmlns:{prefix}="{prefix}"' for prefix in sorted(lacking))
        return "".join(self._written)

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        self._prefixes.update(name.partition(":")[0] for name in (tag, *attributes) if ":" in name)
        if not self._open:
            self._declared = {name[6:] for name in attributes if name.startswith("xmlns:")}
        pairs = "".join(f" {name}={quoteattr(value)}" for name, value in attributes.items())
        self._written += (f"<{tag}{pairs}", f"><?at {self.file}:{line}?>")
        self._open.append(tag)

    def characters(self, text: str) -> None:
        self._written.append(escape(text))

    def end(self) -> None:
        self._written.append(f"</{self._open.pop()}>")


class _Copies:
    """A folder that stands for `/`. A file is copied into it just before xacro looks for it."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        sys.addaudithook(self._before)

    def original(self, text: str) -> str:
        return text.replace(self.folder, "")

    def _before(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_read = event == "glob.glob" or (event == "open" and arguments[1] == "r")
        if not (is_read and os.path.normpath(path := str(arguments[0])).startswith(self.folder)):
            return
        name = self.original(path)
        for file in glob.glob(name) if event == "glob.glob" else [name]:  # noqa: PTH207
            if Resources.inside(Path(), file):
                text = decoded_text(read_capped(Path(file), LARGEST_XML_BYTES))
                if text.lstrip().startswith("<") or file.endswith(".xacro"):  # else it is YAML
                    text = _Marker(Path(file)).marked(text)
                (copy := Path(self.folder + file)).parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(text)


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


def _elements_at_work(error: Exception) -> list[Any]:
    """The element that each call of the traceback was working on, the innermost last."""
    elements = []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        node = next((one for one in frame.f_locals.values() if isinstance(one, minidom.Node)), None)
        elements.append(node.parentNode if isinstance(node, minidom.Text) else node)
    return [one for one in elements if isinstance(one, minidom.Element) and _place(one)]


def _refusal(error: Exception, file: str) -> InputError:
    causes: list[BaseException] = [error]
    while cause := causes[-1].__context__:
        causes.append(cause)
    elements = _elements_at_work(error)
    place, problem = _place(elements[-1]) if elements else f"{file}:1", str(error)
    calls = Counter((_place(one), one.tagName) for one in elements if "xacro:" in one.tagName)
    for cause in causes:
        if isinstance(cause, RecursionError) and calls:
            (place, tag), _ = calls.most_common(1)[0]
            problem = f"<{tag}> leads back to itself without end"
        elif isinstance(cause, MemoryError):
            problem = f"it needs more than the limit of {MEMORY_BYTES // 2**30} GiB of memory"
        elif isinstance(cause, InputError):
            problem = str(cause)
    return InputError(f"{place}: xacro: {' '.join(problem.split())[:600]}")


def _expand(
    file: str, folders: list[str], arguments: dict[str, str], copies: _Copies
) -> dict[str, Any]:
    resources, xacro = Resources(Path(file), map(Path, folders)), library("xacro")

    def share_directory(name: str) -> str:
        if (folder := resources.package(name)) is None:
            raise InputError(not_found(f"package://{name}"))
        return f"{copies.folder}{folder.absolute()}"

    # `$(find)` asks ament, which is absent without ROS and knows of no unbuilt package.
    index: Any = types.ModuleType("ament_index_python.packages")
    index.get_package_share_directory = share_directory
    sys.modules["ament_index_python"] = sys.modules[index.__name__] = index
    for name, value in arguments.items():
        if value.startswith("/") and Resources.inside(Path(), value):
            arguments[name] = copies.folder + value
    try:
        document = xacro.process_file(copies.folder + file, mappings=arguments)
    except InputError:
        raise
    except Exception as error:
        raise _refusal(error, file) from None
    return {"root": _plain(document.documentElement), "files": [file, *xacro.all_includes]}


def main() -> None:
    """The one argument is an empty folder."""
    with contextlib.suppress(ValueError):  # a lower limit already holds
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    copies = _Copies(sys.argv[1])
    try:
        with contextlib.redirect_stdout(sys.stderr):
            reply = _expand(**json.load(sys.stdin), copies=copies)
    except InputError as refusal:
        reply = {"error": str(refusal)}
    print(copies.original(json.dumps(reply, ensure_ascii=False)))


if __name__ == "__main__":
    main()
