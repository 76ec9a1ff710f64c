"""Open ground for a user's own world: an occupancy map, or only the parts that any track takes."""

import functools
import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Vector
from uavsim.params import AS_TEXT, any_case, bounded, parse_numbers
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.records import Array
from uavsim.sim.tracks import occupancy
from uavsim.sim.tracks.additions import road_line
from uavsim.sim.tracks.outdoors import OUTDOOR_LOOK
from uavsim.sim.tracks.roads import ASPHALT
from uavsim.sim.world.layout import Layout, LayoutBuilder, Look, Route
from uavsim.sim.world.parts import RoadsParams
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.textures import Texture
from uavsim.sim.world.tinting import varied

_LOOKS = {
    "concrete": Look(ground=Material((0.62, 0.62, 0.61), Label.GROUND, Texture.CONCRETE, 2.0, 2.0)),
    "grass": OUTDOOR_LOOK,
    "asphalt": Look(ground=ASPHALT._replace(label=Label.GROUND)),
}
_SPAWN_ROOM_M = 1.0


def _origin(text: str) -> list[float]:
    return parse_numbers(text, "x,y,yaw", 3)


class CustomParams(RoadsParams):
    ground: Annotated[Literal["concrete", "grass", "asphalt"], any_case(*_LOOKS)] = Field(
        "concrete", alias="world.ground", description="What the endless ground looks like."
    )
    cells: str = Field(
        "",
        alias="map.cells",
        description="An occupancy grid, as a scenario's `world.map` packs it.",
    )
    resolution_m: float = bounded(0.05, "map.resolution_m", 0.001, 100, "The side of a cell.")
    origin: Annotated[Vector, BeforeValidator(_origin), AS_TEXT] | None = Field(
        None,
        alias="map.origin",
        description="The grid's lower left corner as in ROS: east, north, and yaw in radians.",
    )
    height_m: float = bounded(1.0, "map.height_m", 0.01, 1000, "Of the map's walls.")
    unknown: Annotated[Literal["free", "solid"], any_case("free", "solid")] = Field(
        "free", alias="map.unknown", description="What the map's unknown cells become."
    )


class Custom(TrackBase[CustomParams]):
    def reset_track(self, seed: int) -> Layout:
        return varied(_layout(self.params), self.randomisation.looks, seed)


@functools.lru_cache(maxsize=8)
def _layout(params: CustomParams) -> Layout:
    builder, spawn, route = LayoutBuilder(), Pose(yaw_rad=math.pi / 2), Route()
    if params.cells:
        try:
            spawn = _add_map(builder, params, occupancy.decode_grid(params.cells))
        except ValueError as error:
            raise InputError(f"map.cells: {error}", "map.cells") from None
    if params.roads:
        first = params.roads[0]
        waypoints_m = tuple((x, y, 0.0) for x, y in road_line(first))
        route = Route(waypoints_m, min(first.width_m / 3, 1.0))
        spawn = route.start(spawn)
    return builder.build(spawn, route, _LOOKS[params.ground])


def _add_map(builder: LayoutBuilder, params: CustomParams, grid: Array) -> Pose:
    """Returns the spawn. A map's robot started at the world's origin, facing east."""
    x_m, y_m, yaw_rad = params.origin or (0.0, 0.0, 0.0)
    corner, cell_m = Pose(x_m, y_m, 0.0, yaw_rad), params.resolution_m
    solid = grid != occupancy.FREE if params.unknown == "solid" else grid == occupancy.OCCUPIED
    wall = Material((0.86, 0.84, 0.78), Label.WALL, Texture.PAPER, 2.0, 1.01 * params.height_m)
    for west, south, east, north in (occupancy.rectangles(solid) * cell_m).tolist():
        foot = corner.shifted((west + east) / 2, (south + north) / 2)
        builder.box(foot, (east - west, north - south, params.height_m), wall)
    ahead_m, left_m, _ = corner.to_body((-x_m, -y_m, 0.0))
    near = (ahead_m / cell_m, left_m / cell_m)
    place = occupancy.clear_place(grid == occupancy.FREE, near, math.ceil(_SPAWN_ROOM_M / cell_m))
    if place == near:
        return Pose()
    return corner.shifted(place[0] * cell_m, place[1] * cell_m)._replace(yaw_rad=0.0)


CUSTOM = TrackDescriptor(
    id="track.custom.v1",
    display_name="Your own world",
    description="Open ground for a ROS map, walls, boxes and roads. The first road is its route.",
    params=CustomParams,
    track=Custom,
)
