"""A winding cardboard corridor on a grid of square cells."""

import math
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from uavsim.geometry.pose import Pose
from uavsim.params import AS_TEXT, Params, any_case, bounded
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.tracks.cardboard import Cardboard
from uavsim.sim.tracks.maze_path import ORIGIN_CELL, Cell, generate_path, parse_path
from uavsim.sim.world.layout import Layout, LayoutBuilder, Point, Route


class MazeParams(Params):
    seed: Annotated[int | Literal["auto"], any_case("auto")] = Field(
        42, alias="maze.seed", description="Picks the path. `auto` follows the episode's seed."
    )
    length_cells: int = bounded(8, "maze.length_cells", 2, 200, "Cells on the path.")
    width_m: float = bounded(0.6, "maze.corridor_width_m", 0.2, 100, "The side of a cell.")
    left_turns: int = Field(2, alias="maze.left_turns", ge=0, description="At most so many.")
    right_turns: int = Field(2, alias="maze.right_turns", ge=0, description="At most so many.")
    wall_height_m: float = bounded(0.25, "maze.wall_height_m", 0.01, 100, "Above the floor.")
    path: Annotated[tuple[Cell, ...], BeforeValidator(parse_path), AS_TEXT] = Field(
        (),
        alias="maze.path_encoded",
        description="Cells such as `20,20;20,21`, in place of a generated path.",
    )
    goal_radius_m: float = Field(
        0.25,
        alias="goal.radius_m",
        gt=0,
        description="The default reach is the smaller of this and 0.4 × the width.",
    )


def _runs(places: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
    """Join (line, position) pairs into (line, first, last) stretches of neighbours."""
    taken = set(places)
    for line, first in sorted(taken):
        if (line, first - 1) not in taken:
            last = first
            while (line, last + 1) in taken:
                last += 1
            yield line, first, last


class Maze(TrackBase[MazeParams]):
    def reset_track(self, seed: int) -> Layout:
        params = self.params
        maze_seed = seed if params.seed == "auto" else params.seed
        path = params.path or generate_path(
            maze_seed, params.length_cells, params.left_turns, params.right_turns
        )
        builder = LayoutBuilder()
        looks = Stream(seed, "looks", maze_seed)
        cardboard = Cardboard(self.randomisation.looks, looks, params.wall_height_m)
        self._add_cells(builder, cardboard, set(path))

        centres = [self._point(*cell) for cell in path]
        builder.centre_line(centres)
        (column, row), (last_column, last_row) = path[-2:]
        if (2 * last_column - column, 2 * last_row - row) not in path:
            looking_back = Pose(*centres[-1], 0.0, math.atan2(row - last_row, column - last_column))
            cardboard.finish_marker(builder, looking_back.shifted(-params.width_m / 2, 0.0))
        reach_m = min(params.goal_radius_m, 0.4 * params.width_m)
        route = Route(tuple((x, y, 0.0) for x, y in centres), reach_m)
        return builder.build(route.start(Pose()), route, cardboard.look)

    def _point(self, column: float, row: float) -> Point:
        width_m = self.params.width_m
        return (column - ORIGIN_CELL) * width_m, (row - ORIGIN_CELL) * width_m

    def _add_cells(self, builder: LayoutBuilder, cardboard: Cardboard, cells: set[Cell]) -> None:
        """Floor every cell, and wall each side whose neighbour is off the path."""
        point = self._point
        for column, first, last in _runs(cells):
            cardboard.floor(
                builder, point(column - 0.5, first - 0.5), point(column + 0.5, last + 0.5)
            )
        # A side between two cells is named after the cell to its east or north.
        for column, first, last in _runs(cells ^ {(column + 1, row) for column, row in cells}):
            cardboard.wall(
                builder, point(column - 0.5, first - 0.5), point(column - 0.5, last + 0.5)
            )
        sides = cells ^ {(column, row + 1) for column, row in cells}
        for row, first, last in _runs((row, column) for column, row in sides):
            cardboard.wall(builder, point(first - 0.5, row - 0.5), point(last + 0.5, row - 0.5))


MAZE = TrackDescriptor(
    id="track.cardboard_maze.v1",
    display_name="Cardboard maze",
    description="One winding path through square cells, with a marker at its end.",
    params=MazeParams,
    track=Maze,
    starts_on_route=True,
)
