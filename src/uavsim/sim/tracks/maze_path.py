"""The cells of a maze's one path, generated from a seed or read from text."""

import itertools

from uavsim.errors import InputError, quoted
from uavsim.params import split_items
from uavsim.sim.randomness import Stream

Cell = tuple[int, int]  # column (east) and row (north)

GRID_CELLS = 40
ORIGIN_CELL = 20
_MOST_TRIES = 20_000
_TRIES_A_CELL = 8  # a walk that has boxed itself in is cheaper to start again than to unwind


def parse_path(text: str) -> tuple[Cell, ...]:
    cells = []
    for item in split_items(text):
        try:
            column, row = (int(part) for part in item.split(","))
        except ValueError:
            raise ValueError(f"{quoted(item)} should be two whole numbers, as in 20,21") from None
        if not _on_grid((column, row)):
            raise ValueError(f"cell {item} is outside the {GRID_CELLS}×{GRID_CELLS} grid")
        cells.append((column, row))
    if len(cells) == 1:
        raise ValueError("a path needs at least two cells")
    for before, after in itertools.pairwise(cells):
        if after not in neighbours(before):
            raise ValueError("cells {},{} and {},{} do not share a side".format(*before, *after))
    return tuple(cells)


def neighbours(cell: Cell) -> tuple[Cell, ...]:
    column, row = cell
    return (column + 1, row), (column, row + 1), (column - 1, row), (column, row - 1)


def _on_grid(cell: Cell) -> bool:
    return 0 <= cell[0] < GRID_CELLS and 0 <= cell[1] < GRID_CELLS


def generate_path(seed: int, length: int, left_turns: int, right_turns: int) -> tuple[Cell, ...]:
    """A walk north from the origin that never runs beside itself, which would open a short cut."""
    stream = Stream(seed, "maze")
    for _ in range(max(1, _MOST_TRIES // (_TRIES_A_CELL * length))):
        if path := _walk(stream, length, left_turns, right_turns):
            return path
    raise InputError(
        f"maze.length_cells: found no path of {length} cells on the {GRID_CELLS}×{GRID_CELLS} grid "
        f"with at most {left_turns} left and {right_turns} right turns",
        "maze.length_cells",
    )


def _walk(stream: Stream, length: int, left_turns: int, right_turns: int) -> tuple[Cell, ...]:
    path = dict.fromkeys([(ORIGIN_CELL, ORIGIN_CELL), (ORIGIN_CELL, ORIGIN_CELL + 1)])
    tries = itertools.count()

    def extend(cell: Cell, east: int, north: int, lefts: int, rights: int) -> bool:
        if len(path) == length:
            return True
        straight = (east, north, lefts, rights)
        moves = (
            straight,
            straight,
            (-north, east, lefts - 1, rights),
            (north, -east, lefts, rights - 1),
        )
        for move in dict.fromkeys(stream.shuffled(moves)):
            ahead = (cell[0] + move[0], cell[1] + move[1])
            if (
                min(move[2:]) < 0
                or not _on_grid(ahead)
                or sum(n in path for n in neighbours(ahead)) > 1
            ):
                continue
            if next(tries) > _TRIES_A_CELL * length:
                return False
            path[ahead] = None
            if extend(ahead, *move):
                return True
            del path[ahead]
        return False

    found = extend((ORIGIN_CELL, ORIGIN_CELL + 1), 0, 1, left_turns, right_turns)
    return tuple(path) if found else ()
