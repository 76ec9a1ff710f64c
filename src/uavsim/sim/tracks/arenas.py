"""Three roads through a meadow. Each is built once; a seed only recolours it."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from uavsim.geometry.pose import Pose
from uavsim.geometry.wire import yaw_from_wire
from uavsim.params import Params
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.tracks import outlines
from uavsim.sim.tracks.outdoors import OUTDOOR_LOOK, Outdoors
from uavsim.sim.tracks.roads import ASPHALT, WHITE_PAINT, road
from uavsim.sim.world.layout import Layout, Point, Route
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.textures import Texture
from uavsim.sim.world.tinting import varied

_RED, _WHITE, _GREY = (0.80, 0.17, 0.14), (0.92, 0.92, 0.90), (0.70, 0.71, 0.70)
_BARRIER_THICKNESS_M = 0.16
_WAYPOINT_SPACING_M = 1.2
_TREES = 22
_GROVE_M = 22.0  # no tree stands further from the origin along either axis


class _Plan(NamedTuple):
    knots: tuple[Point, ...]
    smooth: bool
    width_m: float
    spawn: Pose
    barrier_height_m: float = 0.0
    verge_m: float = 1.0  # from the road to its barriers: room for a car's corners to swing
    barrier_colours: tuple[tuple[float, float, float], ...] = (_RED, _WHITE)


@functools.cache
def _layout(plan: _Plan) -> Layout:
    scene, stream = Outdoors(), Stream(0, "meadow", plan.knots)
    line = outlines.spline(plan.knots) if plan.smooth else list(plan.knots)
    road(scene, line, plan.width_m, 2, 0.7)
    for end, inward in ((line[0], line[1]), (line[-1], line[-2])):
        _apron(scene, outlines.heading(end, inward), plan.width_m)
    _chequers(scene, outlines.heading(line[-1], line[-2]), plan.width_m)
    edge_m = plan.width_m / 2 + plan.verge_m
    if plan.barrier_height_m:
        _barriers(scene, plan, outlines.surround(line, edge_m))
    middle = outlines.evenly(line, 0.5)
    for place in outlines.evenly(outlines.surround(line, edge_m + 0.7), 11.0)[1:]:
        nearest = min(middle, key=functools.partial(math.dist, place))
        scene.lamp(outlines.heading(place, nearest), 4.2)
    _grove(scene, line, edge_m + 3.0, stream)
    scene.hills(stream)

    stops = outlines.evenly(line, _WAYPOINT_SPACING_M)
    passed = min(range(len(stops)), key=lambda n: math.dist(stops[n], plan.spawn[:2]))
    route = Route(tuple((x, y, 0.0) for x, y in stops[passed + 1 :]), reach_m=1.0)
    return scene.build(plan.spawn, route, OUTDOOR_LOOK)


def _apron(scene: Outdoors, end: Pose, width_m: float) -> None:
    """Round off the end of a road, where a car's tail would hang over the grass."""
    back_rad = end.yaw_rad + math.pi / 2
    for radius_m, paint, layer in ((0.5, WHITE_PAINT, 2), (0.465, ASPHALT, 3)):
        half_disc = outlines.arc(end[:2], radius_m * width_m, back_rad, back_rad + math.pi, 11)
        scene.paint(half_disc, paint, layer)


def _chequers(scene: Outdoors, finish: Pose, width_m: float) -> None:
    columns = 12
    side_m = 0.93 * width_m / columns
    for row, column in itertools.product(range(3), range(columns)):
        if (row + column) % 2:
            middle = finish.shifted(-row * side_m, (column + 0.5 - columns / 2) * side_m)
            scene.paint(outlines.rectangle(middle, side_m, side_m), WHITE_PAINT, 4)


def _barriers(scene: Outdoors, plan: _Plan, line: Sequence[Point]) -> None:
    height_m, legs = plan.barrier_height_m, itertools.pairwise(outlines.evenly(line, 0.9))
    for (start, end), rgb in zip(legs, itertools.cycle(plan.barrier_colours)):
        length_m = math.dist(start, end)
        scene.shaded_box(
            outlines.heading(start, end).shifted(length_m / 2, 0.0),
            (length_m, _BARRIER_THICKNESS_M, height_m),
            Material(rgb, Label.WALL, Texture.PAPER, 1.0, 1.01 * height_m),
        )


def _grove(scene: Outdoors, line: Sequence[Point], clear_m: float, stream: Stream) -> None:
    tried = [(stream.within(_GROVE_M), stream.within(_GROVE_M)) for _ in range(10 * _TREES)]
    planted: list[Point] = []
    for place in itertools.compress(tried, outlines.distances_m(tried, line) > clear_m):
        if len(planted) < _TREES and all(math.dist(place, other) > 4.5 for other in planted):
            planted.append(place)
            scene.tree(place, stream.uniform(4.0, 7.0), stream, fir=stream.uniform() < 0.4)


class _Arena(TrackBase[Params]):
    plan: ClassVar[_Plan]

    def reset_track(self, seed: int) -> Layout:
        return varied(_layout(self.plan), self.randomisation.looks, seed)


class RoadArena(_Arena):
    plan = _Plan(
        knots=((-6.0, -9.0), (-6.0, -2.2), (0.2, 2.8), (6.2, -2.0), (6.0, 7.2)),
        smooth=True,
        width_m=2.9,
        spawn=Pose(-6.0, -8.5, 0.0, yaw_from_wire(0.0)),
        barrier_height_m=0.25,
    )


class RoadCircuit(_Arena):
    plan = _Plan(
        knots=((-11, -14), (-11, -4), (-6, 4), (2, 8), (10, 2), (11, -7), (4, -13)),
        smooth=True,
        width_m=3.4,
        spawn=Pose(-11.0, -11.8, 0.0, yaw_from_wire(3.0)),
        barrier_height_m=0.34,
        verge_m=0.6,
        barrier_colours=(_GREY, _GREY, _GREY, (0.92, 0.72, 0.16)),
    )


class BasicArena(_Arena):
    plan = _Plan(
        knots=((0.0, -8.0), (0.0, -1.0), (6.0, -1.0), (6.0, 5.0)),
        smooth=False,
        width_m=3.0,
        spawn=Pose(0.0, -7.5, 0.0, yaw_from_wire(0.0)),
        verge_m=2.0,
    )


ROAD_ARENA = TrackDescriptor(
    id="track.roadsystem_arena.v1",
    display_name="Road arena",
    description="A winding road with a hairpin, 2.9 m wide, between low barriers.",
    track=RoadArena,
)
ROAD_CIRCUIT = TrackDescriptor(
    id="track.roadsystem_realistic.v2",
    display_name="Realistic road",
    description="A long right-hand sweep, 3.4 m wide, between concrete barriers.",
    track=RoadCircuit,
)
BASIC_ARENA = TrackDescriptor(
    id="track.basic_arena.v1",
    display_name="Basic arena",
    description="A road 3 m wide with two square corners and no walls.",
    track=BasicArena,
)
