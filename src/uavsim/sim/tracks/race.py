"""A closed circuit to lap: a generated one, or an occupancy map with a centre line."""

import functools
import itertools
import math
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.params import MOST_POINTS, WirePoints, any_case, bounded
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.records import Array
from uavsim.sim.tracks.circuits import LEAST_LENGTH, MOST_LENGTH, generate_circuit
from uavsim.sim.tracks.map_walls import MapParams, add_map_walls
from uavsim.sim.tracks.outlines import evenly, length_m, rectangle
from uavsim.sim.tracks.roads import ASPHALT, WHITE_PAINT
from uavsim.sim.world.layout import Layout, LayoutBuilder, Look, Point, Route
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.tinting import varied

LINE_KEY = "race.line"

_LOOK = Look(ground=ASPHALT._replace(label=Label.GROUND))
_BARRIERS = Material((0.82, 0.16, 0.14), Label.WALL), Material((0.92, 0.92, 0.9), Label.WALL)
_THICKNESS, _SPACING, _REACH = 0.04, 0.2, 2.0  # of walls, waypoints and progress, in track widths
_LOOKS_ASIDE_M = 10.0  # for a map's walls


class RaceParams(MapParams):
    seed: Annotated[int | Literal["auto"], any_case("auto")] = Field(
        42, alias="race.seed", description="Picks the circuit. `auto` follows the episode's seed."
    )
    length_m: float = bounded(
        130.0, "race.length_m", 3, 50_000, "Of a generated circuit, before its corners are rounded."
    )
    width_m: float = bounded(2.2, "race.width_m", 0.2, 100, "Of a generated circuit.")
    height_m: float = bounded(0.3, "map.height_m", 0.01, 1000, "Of the walls, generated or not.")
    line_m: WirePoints = Field(
        (), alias=LINE_KEY, description="A map's centre line, as `world.centreLine` packs it."
    )
    reverse: bool = Field(False, alias="race.reverse", description="Lap it the other way round.")
    random_start: bool = Field(
        False, alias="race.random_start", description="Start each episode anywhere on the line."
    )

    @model_validator(mode="after")
    def _make_a_circuit(self) -> Self:
        if bool(self.cells) != bool(self.line_m):
            raise ValueError("a race needs both a map and its centre line, or neither")
        if not LEAST_LENGTH <= self.length_m / self.width_m <= MOST_LENGTH:
            raise ValueError(
                f"race.length_m should be {LEAST_LENGTH} to {MOST_LENGTH} times race.width_m"
            )
        return self


class Race(TrackBase[RaceParams]):
    def reset_track(self, seed: int) -> Layout:
        params = self.params
        if params.cells:
            layout = _mapped(params)
        else:
            layout = _generated(params, seed if params.seed == "auto" else params.seed)
        route = layout.route
        if params.reverse:
            route = route._replace(waypoints_m=route.waypoints_m[::-1])
        if params.random_start:
            route = route.lap_from(Stream(seed, "start").below(len(route.waypoints_m) - 1))
        # Only the light and the ground vary, so that a reset need not copy a map's walls.
        look = varied(replace(layout, boxes=layout.boxes[:0]), self.randomisation.looks, seed).look
        return replace(layout, route=route, spawn=route.start(Pose()), look=look)


def _generated(params: RaceParams, seed: int) -> Layout:
    builder, width_m = LayoutBuilder(), params.width_m
    middle, thickness_m = generate_circuit(seed, params.length_m, width_m), _THICKNESS * width_m
    for side in (-1, 1):
        edge = [pose.shifted(0.0, side * (width_m + thickness_m) / 2)[:2] for pose in middle]
        for number, ends in enumerate(itertools.pairwise(edge)):
            builder.wall(*ends, params.height_m, thickness_m, _BARRIERS[number % 2])
    builder.paint(rectangle(middle[0], width_m / 10, width_m), WHITE_PAINT)
    return _with_lap(builder, [pose[:2] for pose in middle], width_m)


@functools.lru_cache(maxsize=64)  # a batch may hold a whole season's tracks
def _mapped(params: RaceParams) -> Layout:
    builder, line = LayoutBuilder(), _closed([point[:2] for point in params.line_m])
    solid = params.solid(add_map_walls(builder, params))
    return _with_lap(builder, line, _measured_width_m(params, solid, line))


def _with_lap(builder: LayoutBuilder, line: list[Point], width_m: float) -> Layout:
    lap_m = length_m(line)
    points = evenly(line, max(min(_SPACING * width_m, lap_m / 32), lap_m / (MOST_POINTS - 2)))
    builder.centre_line(points)
    route = Route(tuple((x, y, 0.0) for x, y in points), _REACH * width_m, is_lap=True)
    return builder.build(Pose(), route, _LOOK)


def _refusal(problem: str) -> InputError:
    return InputError(f"The centre line {problem}.", LINE_KEY)


def _closed(points: list[Point]) -> list[Point]:
    if len(set(points)) < 3:
        raise _refusal("needs at least 3 different points")
    longest_m = max(itertools.starmap(math.dist, itertools.pairwise(points)))
    if (gap_m := math.dist(points[0], points[-1])) > max(2 * longest_m, length_m(points) / 50):
        raise _refusal(f"should close, but ends {gap_m:.3g} m from its start")
    return [point for point, _ in itertools.groupby([*points, points[0]])]


def _measured_width_m(params: RaceParams, solid: Array, line: list[Point]) -> float:
    """Of the track's wider parts. A line that is not on this map's track is refused."""
    cell_m, corner = params.resolution_m, params.corner

    def to_cells(points: list[Point]) -> Array:
        """As complex numbers: the column, and the row."""
        offsets_m = np.array(points) @ (1, 1j) - complex(*corner[:2])
        cells: Array = offsets_m * np.exp(-1j * corner.yaw_rad) / cell_m
        return cells

    walls = np.pad(solid, 1, constant_values=True)

    def is_blocked(cells: Array) -> Array:
        rows = np.floor(cells.imag + 1).clip(0, walls.shape[0] - 1).astype(int)
        columns = np.floor(cells.real + 1).clip(0, walls.shape[1] - 1).astype(int)
        return walls[rows, columns]

    lap_m = length_m(line)
    fine = evenly(line, max(cell_m / 2, lap_m / 200_000))
    for index in np.flatnonzero(is_blocked(to_cells(fine)))[:1]:
        x_m, y_m = fine[index]
        raise _refusal(
            f"meets a wall or leaves the map at x = {x_m:.2f}, y = {y_m:.2f}. It should be in the "
            "map's frame, in metres"
        )
    middles = to_cells(evenly(line, lap_m / 500))
    lefts = 1j * np.exp(1j * np.angle(np.diff(middles)))
    aside = np.arange(0, min(_LOOKS_ASIDE_M / cell_m, max(solid.shape)) + 1, 0.5)
    widths = np.zeros(len(lefts))
    for side in (-1, 1):
        blocked = is_blocked(middles[:-1, None] + side * lefts[:, None] * aside)
        blocked[:, -1] = True
        widths += aside[blocked.argmax(1)]
    return max(float(np.quantile(widths, 0.9)), 1.0) * cell_m


RACE = TrackDescriptor(
    id="track.race.v1",
    display_name="Race track",
    description="A closed circuit between walls: generated, or a ROS map with a centre line.",
    params=RaceParams,
    track=Race,
    starts_on_route=True,
)
