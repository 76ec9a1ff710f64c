"""OBJ text, brought into the form that trimesh reads correctly."""

import re
from pathlib import Path

import numpy as np

from uavsim.errors import InputError, quoted
from uavsim.importers.elements import decoded_text
from uavsim.importers.extra import library
from uavsim.sim.records import Array

_NUMBER, _CORNER = r" ++[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+", r" ++-?[1-9][-\d/]*+"
_BROKEN = re.compile(rf"(?m)^(?:v\b(?!(?:{_NUMBER}){{3,7}} *$)|f\b(?!(?:{_CORNER}){{3,}} *$)).*")
_MISREAD = re.compile(rf"(?m)^f(?: .*-|(?:{_CORNER}){{5}})")


def plain_obj(data: bytes, file: Path) -> bytes:
    """trimesh passes over a line that it does not expect, which would shift every later index.

    It also counts negative indices from the file's end, and fills in a concave face's notches.
    """
    text = re.sub(r"\r\n?", "\n", decoded_text(data)).replace("\t", " ")
    text = re.sub(r"(?m)^ +|(?:^| )#.*", "", text).replace("\\\n", " ")
    if found := _BROKEN.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"{file}:{line}: {quoted(found[0])} is no vertex or face")
    return (_with_plain_faces(text) if _MISREAD.search(text) else text).encode()


def _with_plain_faces(text: str) -> str:
    vertices = np.array(re.findall(r"(?m)^v +(\S+) +(\S+) +(\S+)", text), float)
    counts, lines = {"v": 0, "vt": 0, "vn": 0}, []
    for line in text.split("\n"):
        kind, _, rest = line.partition(" ")
        if kind in counts:
            counts[kind] += 1
        if kind != "f":
            lines.append(line)
            continue
        corners = [_absolute(one, counts) if "-" in one else one for one in rest.split()]
        if len(corners) < 5:
            lines.append(f"f {' '.join(corners)}")
            continue
        outline = vertices[[int(one.partition("/")[0]) - 1 for one in corners]]
        lines += (f"f {corners[a]} {corners[b]} {corners[c]}" for a, b, c in _triangles(outline))
    return "\n".join(lines)


def _absolute(corner: str, counts: dict[str, int]) -> str:
    """A negative index counts back from the last `v`, `vt` or `vn` before its face."""
    indices = corner.split("/")
    for place, (index, count) in enumerate(zip(indices, counts.values(), strict=False)):
        if index.startswith("-"):
            if -int(index) > count:
                raise ValueError("a face names a vertex that is not there")
            indices[place] = str(count + 1 + int(index))
    return "/".join(indices)


def _triangles(outline: Array) -> list[list[int]]:
    """They face the way that the outline does."""
    normal = np.cross(outline - outline[0], np.roll(outline, -1, axis=0) - outline[0]).sum(axis=0)
    flat = np.ascontiguousarray(np.delete(outline, np.abs(normal).argmax(), axis=1))
    corners = library("mapbox_earcut").triangulate_float64(flat, np.array([len(flat)], np.uint32))
    triangles: list[list[int]] = np.sort(corners.reshape(-1, 3)).tolist()
    return triangles
