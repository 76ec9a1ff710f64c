"""Reading a description that is XML or xacro.

xacro evaluates Python, so it runs only inside `allowing_xacro`. Elsewhere a file that needs it is
refused, unless its last expansion is in the cache and none of its files has changed since. That
lets the console load again what was started from the command line.
"""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from uavsim.errors import InputError
from uavsim.files.confinement import is_confined
from uavsim.files.document import read_capped
from uavsim.files.storage import write_whole
from uavsim.importers.elements import LARGEST_XML_BYTES, Element, decoded_text, parse_xml
from uavsim.importers.resources import Resources
from uavsim.paths import cache_dir

XACRO_TIMEOUT_S = 30


_is_allowed: ContextVar[bool] = ContextVar("is_allowed", default=False)


@contextlib.contextmanager
def allowing_xacro() -> Iterator[None]:
    """For files named on the command line, in a launch argument or in the user's own Python."""
    before = _is_allowed.set(not is_confined())  # else a request chose that command line
    try:
        yield
    finally:
        _is_allowed.reset(before)


def read_xml(
    file: Path, resources: Resources, arguments: Mapping[str, str] | None = None
) -> Element:
    """The root element of a file, expanded with `arguments` if it is xacro."""
    root = parse_xml(decoded_text(read_capped(file, LARGEST_XML_BYTES)), file)
    if (first := _first_xacro(root)) is None:
        return root
    key = json.dumps([os.path.realpath(file), sorted((arguments or {}).items())])
    kept = cache_dir() / "xacro" / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
    if _is_allowed.get():
        expansion = _expand(file, resources, arguments or {})
        with contextlib.suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            write_whole(kept, json.dumps(expansion).encode(), durable=False)
    else:
        try:
            expansion = json.loads(kept.read_bytes())
        except (OSError, ValueError):
            raise _refusal(first) from None
        if expansion["files"] != _digests(expansion["files"]):
            raise _refusal(first)
    return _element(expansion["root"], Element("", {}, file, 1))


def parse_plain_xml(text: str, name: Path) -> Element:
    """The root element of a request's text, which is never expanded."""
    root = parse_xml(text, name)
    if first := _first_xacro(root):
        raise _refusal(first)
    return root


def _first_xacro(root: Element) -> Element | None:
    is_declared = "xmlns:xacro" in root.attributes or root.file.suffix.lower() == ".xacro"
    for element in root.walk():
        texts = (element.text, *element.attributes.values()) if is_declared else ()
        if element.tag.startswith("xacro:") or any("${" in t or "$(" in t for t in texts):
            return element
    return None


def _refusal(element: Element) -> InputError:
    return element.error(
        "xacro can run code, so it is not run for a request. Name the scenario on the command "
        "line or at launch, or expand the file first (`xacro FILE > PLAIN_FILE`) and name that"
    )


def _digests(files: Iterable[str]) -> dict[str, str]:
    """Of those that are there, and that a request may read."""
    found = (Path(file) for file in files if Resources.inside(Path(), file))
    return {str(f): hashlib.sha256(read_capped(f, LARGEST_XML_BYTES)).hexdigest() for f in found}


def _expand(file: Path, resources: Resources, arguments: Mapping[str, str]) -> dict[str, Any]:
    folders = [str(folder) for folder in resources.folders]
    request = {"file": str(file.absolute()), "folders": folders, "arguments": dict(arguments)}
    program = [sys.executable, "-P", "-X", "utf8", "-m", "uavsim.importers.xacro_process"]
    try:
        with tempfile.TemporaryDirectory(prefix="uavsim-xacro-") as copies:
            ended = subprocess.run(
                [*program, copies],
                input=json.dumps(request).encode(),
                capture_output=True,
                timeout=XACRO_TIMEOUT_S,
            )
    except subprocess.TimeoutExpired:
        raise InputError(f"{file}:1: xacro did not end within {XACRO_TIMEOUT_S} s") from None
    if ended.returncode or not ended.stdout:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"{file}:1: xacro failed: {last_line[:400]}")
    if len(ended.stdout) > 4 * LARGEST_XML_BYTES:
        raise InputError(f"{file}:1: expands to over the limit of {LARGEST_XML_BYTES // 2**20} MiB")
    reply = json.loads(ended.stdout)
    if "error" in reply:
        raise InputError(reply["error"])
    return {"root": reply["root"], "files": _digests(reply["files"])}


def _element(plain: list[Any], parent: Element) -> Element:
    tag, attributes, place, text, children = plain
    file, _, line = place.rpartition(":")
    where = (Path(file), int(line)) if place else (parent.file, parent.line)
    element = Element(tag, dict(attributes), *where, text)
    element.children = [_element(child, element) for child in children]
    return element
