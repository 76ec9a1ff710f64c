"""A closed L-shaped corridor of cardboard: north, then east."""

import itertools
import math

from pydantic import Field

from uavsim.geometry.pose import Pose
from uavsim.params import Params, bounded
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.tracks.cardboard import THICKNESS_M, Cardboard
from uavsim.sim.world.layout import Layout, LayoutBuilder, Route
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.textures import Texture

_OUTLINE = ((-0.3, -1.1), (-0.3, 0.3), (0.9, 0.3), (0.9, -0.3), (0.3, -0.3), (0.3, -1.1))
_WALL_HEIGHT_M = 0.25
_WAYPOINTS = ((0.0, -0.55), (0.0, -0.15), (0.18, 0.0), (0.6, 0.0))
_SPAWN = Pose(0.0, -0.85, 0.0, math.pi / 2)

# Places on the walls where a crate may stand, each facing into the corridor.
_CRATE_PLACES = (
    *(Pose(-0.3, north_m, 0.0, 0.0) for north_m in (-0.58, -0.36, -0.14, 0.07)),
    *(Pose(east_m, 0.3, 0.0, -math.pi / 2) for east_m in (-0.04, 0.19, 0.42, 0.65)),
    Pose(0.3, -0.6, 0.0, math.pi),
    Pose(0.62, -0.3, 0.0, math.pi / 2),
)
_CRATE_COLOURS = ((0.78, 0.24, 0.20), (0.20, 0.42, 0.72), (0.26, 0.56, 0.32), (0.90, 0.72, 0.18))


class CorridorParams(Params):
    obstacle_density: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The share of ten places along the walls that hold a crate. A lane stays free.",
    )
    scale: float = bounded(
        1.0, "corridor.scale", 1, 100, "Enlarges the whole track. At 10 a car fits."
    )


class Corridor(TrackBase[CorridorParams]):
    def reset_track(self, seed: int) -> Layout:
        builder = LayoutBuilder()
        cardboard = Cardboard(self.randomisation.looks, Stream(seed, "looks"), _WALL_HEIGHT_M)
        for start, end in itertools.pairwise((*_OUTLINE, _OUTLINE[0])):
            cardboard.wall(builder, start, end)
        cardboard.floor(builder, (-0.3, -1.1), (0.3, 0.3))
        cardboard.floor(builder, (0.3, -0.3), (0.9, 0.3))
        cardboard.finish_marker(builder, Pose(0.9, 0.0, 0.0, math.pi))
        builder.centre_line(((0.0, -1.1), (0.0, 0.0), (0.9, 0.0)))
        if self.params.obstacle_density:
            self._add_crates(builder, Stream(seed, "obstacles"))
        route = Route(tuple((x, y, 0.0) for x, y in _WAYPOINTS), reach_m=0.25)
        layout = builder.build(_SPAWN, route, cardboard.look)
        return layout if self.params.scale == 1 else _enlarged(layout, self.params.scale)

    def _add_crates(self, builder: LayoutBuilder, stream: Stream) -> None:
        count = math.ceil(round(self.params.obstacle_density * len(_CRATE_PLACES), 6))
        for place in stream.shuffled(_CRATE_PLACES)[:count]:
            depth_m, width_m = stream.uniform(0.07, 0.11), stream.uniform(0.09, 0.15)
            height_m = stream.uniform(0.09, 0.18)
            foot = place.shifted((THICKNESS_M + depth_m) / 2, stream.within(0.02))
            rgb = _CRATE_COLOURS[stream.below(len(_CRATE_COLOURS))]
            material = Material(rgb, Label.OBSTACLE, Texture.PAPER, 0.3, height_m * 1.01)
            builder.box(foot, (depth_m, width_m, height_m), material)


def _enlarged(layout: Layout, scale: float) -> Layout:
    boxes, faces = layout.boxes.copy(), layout.faces.copy()
    for name in boxes.dtype.names or ():
        if name.endswith("_m"):
            boxes[name] *= scale
    faces["corners_m"] *= scale
    waypoints_m = tuple((x * scale, y * scale, 0.0) for x, y in _WAYPOINTS)
    spawn = _SPAWN._replace(x_m=_SPAWN.x_m * scale, y_m=_SPAWN.y_m * scale)
    # The reach grows more slowly, or a long vehicle would cut the corner.
    route = Route(waypoints_m, layout.route.reach_m * math.sqrt(scale))
    return Layout(boxes, faces, layout.centre_lines_m * scale, spawn, route, layout.look)


CORRIDOR = TrackDescriptor(
    id="track.cardboard_corridor.v1",
    display_name="Cardboard corridor",
    description="A closed L, 0.6 m wide, with a marker on its end wall.",
    params=CorridorParams,
    track=Corridor,
)
