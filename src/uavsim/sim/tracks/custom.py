"""Open ground for a user's own world: an occupancy map, or only the parts that any track takes."""

import functools
import math
from typing import Annotated, Literal

from pydantic import Field

from uavsim.geometry.pose import Pose
from uavsim.params import any_case
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.records import Array
from uavsim.sim.tracks import occupancy
from uavsim.sim.tracks.additions import road_line
from uavsim.sim.tracks.map_walls import MapParams, add_map_walls
from uavsim.sim.tracks.model_spawn import clear_spawn
from uavsim.sim.tracks.network import NetworkParams, add_network
from uavsim.sim.tracks.outdoors import OUTDOOR_LOOK
from uavsim.sim.tracks.roads import ASPHALT
from uavsim.sim.world.layout import Layout, LayoutBuilder, Look, Route
from uavsim.sim.world.parts import ModelsParams, RoadsParams
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.textures import Texture
from uavsim.sim.world.tinting import varied

_LOOKS = {
    "concrete": Look(ground=Material((0.62, 0.62, 0.61), Label.GROUND, Texture.CONCRETE, 2.0, 2.0)),
    "grass": OUTDOOR_LOOK,
    "asphalt": Look(ground=ASPHALT._replace(label=Label.GROUND)),
}
_SPAWN_ROOM_M = 1.0


class CustomParams(MapParams, NetworkParams, RoadsParams, ModelsParams):
    ground: Annotated[Literal["concrete", "grass", "asphalt"], any_case(*_LOOKS)] = Field(
        "concrete", alias="world.ground", description="What the endless ground looks like."
    )


class Custom(TrackBase[CustomParams]):
    def reset_track(self, seed: int) -> Layout:
        return varied(_layout(self.params), self.randomisation.looks, seed)


@functools.lru_cache(maxsize=8)
def _layout(params: CustomParams) -> Layout:
    builder, spawn, route = LayoutBuilder(), Pose(yaw_rad=math.pi / 2), Route()
    if params.cells:
        spawn = _map_spawn(params, add_map_walls(builder, params))
    elif params.models:
        imported = LayoutBuilder()  # `additions` stands them on the track
        for model in params.models:
            imported.add_model(model)
        spawn = clear_spawn(imported.build(Pose()))
    if params.network:
        spawn = add_network(builder, params)
    if params.roads:
        first = params.roads[0]
        waypoints_m = tuple((x, y, 0.0) for x, y in road_line(first))
        route = Route(waypoints_m, min(first.width_m / 3, 1.0))
        spawn = route.start(spawn)
    return builder.build(spawn, route, _LOOKS[params.ground])


def _map_spawn(params: CustomParams, grid: Array) -> Pose:
    """A map's robot started at the world's origin, facing east."""
    corner, cell_m = params.corner, params.resolution_m
    ahead_m, left_m, _ = corner.to_body((-corner.x_m, -corner.y_m, 0.0))
    near = (ahead_m / cell_m, left_m / cell_m)
    place = occupancy.clear_place(grid == occupancy.FREE, near, math.ceil(_SPAWN_ROOM_M / cell_m))
    if place == near:
        return Pose()
    return corner.shifted(place[0] * cell_m, place[1] * cell_m)._replace(yaw_rad=0.0)


CUSTOM = TrackDescriptor(
    id="track.custom.v1",
    display_name="Your own world",
    description="Ground for maps, networks, walls, boxes and roads. The first road is its route.",
    params=CustomParams,
    track=Custom,
)
