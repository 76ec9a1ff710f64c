"""Occupancy grids: the text that carries one, and the few rectangles that cover its solid cells.

A grid is an array of `FREE`, `OCCUPIED` and `UNKNOWN` whose row 0 is at the map's origin. Its text
is `COLUMNSxROWS:` and then its bytes, row by row, compressed with zlib and written in base64.
"""

import base64
import re
import zlib

import numpy as np

from uavsim.sim.records import Array

FREE, OCCUPIED, UNKNOWN = range(3)
LONGEST_SIDE_CELLS = 4096
LONGEST_TEXT = 900_000  # leaves room for the rest of a reset in an HTTP body
MOST_BOXES = 20_000

_FORM = re.compile(r"([0-9]{1,9})x([0-9]{1,9}):(.*)", re.DOTALL)
_TOO_FINE = "remove its speckle, crop it or lower its resolution"


def check_size(columns: int, rows: int) -> None:
    if not (0 < columns <= LONGEST_SIDE_CELLS and 0 < rows <= LONGEST_SIDE_CELLS):
        raise ValueError(f"is {columns}×{rows} cells; a side should be 1 to {LONGEST_SIDE_CELLS}")


def encode_grid(grid: Array) -> str:
    rows, columns = grid.shape
    packed = base64.b64encode(zlib.compress(grid.astype(np.uint8).tobytes())).decode()
    return _short_enough(f"{columns}x{rows}:{packed}")


def _short_enough(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"packs to more than the limit of {LONGEST_TEXT} characters; {_TOO_FINE}")
    return text


def decode_grid(text: str) -> Array:
    if not (form := _FORM.fullmatch(_short_enough(text))):
        raise ValueError("should be COLUMNSxROWS:DATA, as a scenario's world.map makes it")
    columns, rows = int(form[1]), int(form[2])
    check_size(columns, rows)
    unpacker = zlib.decompressobj()
    try:
        cells = unpacker.decompress(base64.b64decode(form[3], validate=True), columns * rows + 1)
    except (ValueError, zlib.error):
        raise ValueError("its data is not zlib in base64") from None
    if len(cells) != columns * rows or not unpacker.eof:
        raise ValueError(f"its data is not {columns}×{rows} cells")
    grid = np.frombuffer(cells, np.uint8).reshape(rows, columns)
    if grid.max() > UNKNOWN:
        raise ValueError("a cell should be 0 (free), 1 (occupied) or 2 (unknown)")
    return grid


def rectangles(solid: Array) -> Array:
    """Rows of first column, first row, end column and end row. None overlaps another."""
    padded = np.pad(solid, ((1, 0), (1, 0)))
    # Each such corner starts a rectangle, so a hopeless grid is refused before any sorting.
    count = int(np.count_nonzero(solid & ~padded[:-1, 1:] & ~padded[1:, :-1]))
    if count <= MOST_BOXES:
        found = min(_stacked_runs(solid), _stacked_runs(solid.T)[:, [1, 0, 3, 2]], key=len)
        if (count := len(found)) <= MOST_BOXES:
            return found
    raise ValueError(f"needs {count} boxes or more, and the limit is {MOST_BOXES}; {_TOO_FINE}")


def _stacked_runs(solid: Array) -> Array:
    """Find the runs of each row, and stack those that repeat in the next row."""
    padded = np.pad(solid, ((0, 0), (1, 1)))
    rows, edges = np.nonzero(padded[:, 1:] != padded[:, :-1])
    shape = (padded.shape[1], padded.shape[1], len(solid) + 1)  # a spare row parts the stacks
    keys = np.sort(np.ravel_multi_index((edges[::2], edges[1::2], rows[::2]), shape))
    firsts, ends, bottoms = np.unravel_index(keys[np.diff(keys, prepend=-2) != 1], shape)
    tops = keys[np.diff(keys, append=-2) != 1] % shape[2]
    return np.column_stack([firsts, bottoms, ends, tops + 1])


def clear_place(free: Array, near: tuple[float, float], side_cells: int) -> tuple[float, float]:
    """The middle of the free square nearest to `near`, as column and row. `near` itself if it is
    one, or if nothing is free. The square is halved until one fits."""
    while side_cells:
        first_column, first_row = (round(place - side_cells / 2) for place in near)
        here = free[first_row:, first_column:][:side_cells, :side_cells]
        if min(first_column, first_row) >= 0 and int(np.count_nonzero(here)) == side_cells**2:
            return near
        rows, columns = np.nonzero(_spans(_spans(free, side_cells).T, side_cells).T)
        if len(rows):
            best = np.argmin(np.hypot(columns - first_column, rows - first_row))
            return float(columns[best] + side_cells / 2), float(rows[best] + side_cells / 2)
        side_cells //= 2
    return near


def _spans(free: Array, cells: int) -> Array:
    """Where so many rows in succession are free."""
    covered = 1
    while covered < cells:
        stride = min(covered, cells - covered)
        free, covered = free[:-stride] & free[stride:], covered + stride
    return free
