"""SUMO's XML files as the text of a setting, so that no reset has to read a file.

The text is `sumo1:` and then base64 of zstd of the XML. It may come from a request, and SUMO writes
and reads whatever files its input names, so only known elements ever reach it.
"""

import gzip
import io
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import pybase64
import zstandard

from uavsim.errors import InputError
from uavsim.files.document import read_capped

PREFIX = "sumo1:"
LARGEST_BYTES = 64 * 2**20  # of XML

_DEEPEST = 8
_NAMES_A_FILE = re.compile(r"files?|output|href|dest|emissionClass|\{.*|.*File")
_SIGNAL_TYPES = ("static", "actuated", "delay_based", "NEMA", "off")
# The keys of `param` that shape how traffic moves. Some others name a file to write.
_PARAM_KEYS = re.compile(
    r"(max-gap|link(Max|Min)Dur|(jam|inactive)-threshold)(:.*)?|detector-(gap|length)|passing-time"
    r"|vTypes|coordinated|cycleTime|minTimeLoss|detectorRange|ring[12]|barrier2?Phases|controllerType"
    r"|(min|max)Recall|fixForceOff|coordinate-mode|coordinatePhases|total-cycle-length"
    r"|has\.rerouting\.device|device\.rerouting\.(period|probability)|junctionModel\.ignore\w+"
)


def read_bytes(file: Path) -> bytes:
    """A file's content, unpacked if its name ends with `.gz`."""
    data = read_capped(file, LARGEST_BYTES)
    try:
        return _capped(gzip.open(io.BytesIO(data))) if file.suffix.lower() == ".gz" else data
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise InputError(f"{file}: cannot be unpacked: {error}") from None


def _capped(stream: "gzip.GzipFile | zstandard.ZstdDecompressionReader") -> bytes:
    with stream:
        if len(data := stream.read(LARGEST_BYTES + 1)) > LARGEST_BYTES:
            raise ValueError(f"it is larger than the limit of {LARGEST_BYTES // 2**20} MiB")
    return data


def parse(data: bytes) -> Element:
    """Raises `ValueError`, with the line."""
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"it is no well-formed XML: {error}") from None


def cleaned(parent: Element, tags: Collection[str], depth: int = 0) -> set[str]:
    """Leave only `tags` below `parent`, and nothing that names a file. Returns the tags dropped."""
    parent.text = parent.tail = None
    for key in [key for key in parent.attrib if _NAMES_A_FILE.fullmatch(key)]:
        del parent.attrib[key]
    if parent.tag == "location":
        parent.set("projParameter", "!")  # a projection may name files, and only metres matter
    if parent.tag == "tlLogic" and parent.get("type", "static") not in _SIGNAL_TYPES:
        raise ValueError(f"a signal program's type should be one of {', '.join(_SIGNAL_TYPES)}")
    if not len(parent):
        return set()
    if depth >= _DEEPEST:
        raise ValueError(f"its elements are nested more than {_DEEPEST} deep")
    dropped = {child.tag for child in parent if child.tag not in tags}
    parent[:] = [
        child
        for child in parent
        if child.tag in tags
        and (child.tag != "param" or _PARAM_KEYS.fullmatch(child.get("key", "")))
    ]
    return dropped.union(*(cleaned(child, tags, depth + 1) for child in parent))


def packed(root: Element) -> str:
    if len(data := ElementTree.tostring(root, "utf-8")) > LARGEST_BYTES:
        raise ValueError(f"it is larger than the limit of {LARGEST_BYTES // 2**20} MiB")
    return PREFIX + pybase64.b64encode_as_string(zstandard.compress(data))


def unpacked(text: str, tags: Collection[str]) -> Element:
    """The root of a setting's text, cleaned. Raises `ValueError`."""
    if not text.startswith(PREFIX):
        raise ValueError("should be named as a file in a scenario, which packs it")
    try:
        data = pybase64.b64decode(text.removeprefix(PREFIX), validate=True)
        root = parse(_capped(zstandard.ZstdDecompressor().stream_reader(data)))
    except zstandard.ZstdError as error:
        raise ValueError(f"it is damaged: {error}") from None
    cleaned(root, tags)
    return root
