"""A closed circuit to lap: a generated one, or an occupancy map with a centre line."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.params import MOST_POINTS, WirePoints, any_case, bounded
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.tracks.circuits import LEAST_LENGTH, MOST_LENGTH, generate_circuit
from uavsim.sim.tracks.map_walls import MapParams, add_map_walls
from uavsim.sim.tracks.outlines import evenly, heading, length_m, rectangle
from uavsim.sim.tracks.race_maps import MapWalls, closed
from uavsim.sim.tracks.roads import ASPHALT, WHITE_PAINT
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.layout import Layout, LayoutBuilder, Look, Point, Route
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.tinting import varied

LINE_KEY = "race.line"

_LOOK = Look(ground=ASPHALT._replace(label=Label.GROUND))
_BARRIERS = Material((0.82, 0.16, 0.14), Label.WALL), Material((0.92, 0.92, 0.9), Label.WALL)
_THICKNESS, _SPACING, _REACH = 0.04, 0.2, 2.0  # of walls, waypoints and progress, in track widths
_START_ROOM = 0.25  # in track widths, from a start to the nearest wall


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
        (), alias="race.line", description="A map's centre line, as `world.centreLine` packs it."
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


class _Circuit(NamedTuple):
    layout: Layout
    starts_m: Mapping[int, float]  # the waypoints to start at, and how far to their left


class Race(TrackBase[RaceParams]):
    def reset_track(self, seed: int) -> Layout:
        params = self.params
        own_seed = seed if params.seed == "auto" else params.seed
        layout, starts_m = _mapped(params) if params.cells else _generated(params, own_seed)
        choice = Stream(seed, "start").below(len(starts_m)) if params.random_start else 0
        first = list(starts_m)[choice]
        route = layout.route.lap_from(first)
        spawn = heading(*(point[:2] for point in route.waypoints_m[:2]))
        # Only the light and the ground vary, so that a reset need not copy a map's walls.
        look = varied(replace(layout, boxes=layout.boxes[:0]), self.randomisation.looks, seed).look
        return replace(layout, route=route, spawn=spawn.shifted(0.0, starts_m[first]), look=look)


def _generated(params: RaceParams, seed: int) -> _Circuit:
    builder, width_m = LayoutBuilder(), params.width_m
    middle, thickness_m = generate_circuit(seed, params.length_m, width_m), _THICKNESS * width_m
    for side in (-1, 1):
        edge = [pose.shifted(0.0, side * (width_m + thickness_m) / 2)[:2] for pose in middle]
        with builder.instance(Kind.SOLID):
            for number, ends in enumerate(itertools.pairwise(edge)):
                builder.wall(*ends, params.height_m, thickness_m, _BARRIERS[number % 2])
    builder.paint(rectangle(middle[0], width_m / 10, width_m), WHITE_PAINT)
    points = _waypoints([pose[:2] for pose in middle], width_m, params.reverse)
    return _Circuit(_with_lap(builder, points, width_m), dict.fromkeys(range(len(points) - 1), 0.0))


@functools.lru_cache(maxsize=64)  # a batch may hold a whole season's tracks
def _mapped(params: RaceParams) -> _Circuit:
    builder = LayoutBuilder()
    walls = MapWalls(params, add_map_walls(builder, params))
    try:
        walls.check(line := closed([point[:2] for point in params.line_m]))
    except ValueError as error:
        raise InputError(f"The centre line {error}.", LINE_KEY) from None
    room_m = walls.room_m(evenly(line, length_m(line) / 500))
    width_m = max(float(np.median(room_m.sum(0))), params.resolution_m)
    points = _waypoints(line, width_m, params.reverse)
    if not (starts_m := walls.starts_m(points, _START_ROOM * width_m)):
        raise InputError("The centre line has no room to start anywhere.", LINE_KEY)
    # Not by the farther wall, which at a sharp corner lies at the end of a straight.
    widest_m = float(room_m.min(0).max())
    return _Circuit(_with_lap(builder, points, max(width_m, widest_m)), starts_m)


def _waypoints(line: list[Point], width_m: float, reverse: bool) -> list[Point]:
    lap_m = length_m(line)
    spacing_m = max(min(_SPACING * width_m, lap_m / 32), lap_m / (MOST_POINTS - 2))
    return evenly(line[::-1] if reverse else line, spacing_m)


def _with_lap(builder: LayoutBuilder, points: list[Point], width_m: float) -> Layout:
    builder.centre_line(points)
    route = Route(tuple((x, y, 0.0) for x, y in points), _REACH * width_m, is_lap=True)
    return builder.build(Pose(), route, _LOOK)


RACE = TrackDescriptor(
    id="track.race.v1",
    display_name="Race track",
    description="A closed circuit between walls: generated, or a ROS map with a centre line.",
    params=RaceParams,
    track=Race,
)
