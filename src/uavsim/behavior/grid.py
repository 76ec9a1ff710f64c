"""Finding what is near a place without looking at everything."""

import math
from collections.abc import Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Grid(Generic[Item]):
    def __init__(self, cell_m: float, placed: Iterable[tuple[float, float, Item]]) -> None:
        self._cell_m = cell_m
        self._cells: dict[tuple[float, float], list[tuple[float, float, Item]]] = {}
        for entry in placed:
            self._cells.setdefault((entry[0] // cell_m, entry[1] // cell_m), []).append(entry)
        self._count = sum(map(len, self._cells.values()))

    def __len__(self) -> int:
        return self._count

    def near(self, x_m: float, y_m: float, range_m: float) -> list[Item]:
        cell_m, cells = self._cell_m, self._cells
        found: Iterable[list[tuple[float, float, Item]]] = cells.values()
        if 2 * range_m / cell_m + 1 < math.sqrt(len(cells)):
            columns, rows = (
                range(int((at_m - range_m) // cell_m), int((at_m + range_m) // cell_m) + 1)
                for at_m in (x_m, y_m)
            )
            found = [cells[key] for x in columns for y in rows if (key := (x, y)) in cells]
        return [
            item
            for cell in found
            for east_m, north_m, item in cell
            if math.hypot(east_m - x_m, north_m - y_m) <= range_m
        ]
