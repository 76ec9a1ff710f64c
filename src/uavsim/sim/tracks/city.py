"""Nine blocks inside a ring road. The middle one is a park, with traffic lights at its corners."""

import functools
import itertools
import math
from dataclasses import replace

from uavsim.geometry.pose import Pose
from uavsim.params import Params
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.settings import duration, ticks_of
from uavsim.sim.tracks.buildings import block_of_houses
from uavsim.sim.tracks.outdoors import GRASS, OUTDOOR_LOOK, Outdoors, prism
from uavsim.sim.tracks.outlines import arc, disc, evenly, rectangle, rounded_square
from uavsim.sim.tracks.roads import ASPHALT, WHITE_PAINT, stripe
from uavsim.sim.tracks.signals import traffic_light
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.junctions import Signal
from uavsim.sim.world.layout import Layout, Point, Route
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.textures import Texture
from uavsim.sim.world.tinting import varied

_PITCH_M = 40.0  # between streets
_LANE_M = 3.5
_PAVEMENT_M = 3.0
_KERB_M, _KERB_RADIUS_M = 0.25, 5.0
_TURN_RADIUS_M = 7.0  # of the route; a sedan needs 5.5 m
_CROSSING_M = (6.4, 8.9)  # this and the next count from a junction's middle
_STOP_LINE_M = 10.0
_BLOCK_M = _PITCH_M / 2 - _LANE_M  # from a block's middle to its kerb
_RING_M = 1.5 * _PITCH_M
_QUARTERS_RAD = tuple(quarter * math.pi / 2 for quarter in range(4))
_PAINT_LAYER = 4

_KERB = Material((0.80, 0.79, 0.76), Label.GROUND, Texture.PLASTER, 2.0, 2.0)
_PAVING = Material((0.66, 0.64, 0.60), Label.GROUND, Texture.PAVING, 2.4, 2.4)
_GRAVEL = Material((0.78, 0.70, 0.55), Label.GROUND, Texture.ASPHALT, 2.0, 2.0)
_YELLOW_PAINT = WHITE_PAINT._replace(rgb=(0.92, 0.76, 0.22))


class CityParams(Params):
    green_s: float = duration(8.0, "city.green_s", 1, 600, "For each of the two directions.")
    yellow_s: float = duration(3.0, "city.yellow_s", 0, 60, "After green.")
    all_red_s: float = duration(2.0, "city.all_red_s", 0, 60, "Before the other direction's green.")


class City(TrackBase[CityParams]):
    def reset_track(self, seed: int) -> Layout:
        layout = varied(_layout(self.params), self.randomisation.looks, seed)
        late_ticks = Stream(seed, "signals").below(layout.signals[0].cycle_ticks)
        layout.faces["on_tick"] += late_ticks  # steady faces ignore it
        signals = (one._replace(green_tick=one.green_tick + late_ticks) for one in layout.signals)
        return replace(layout, signals=tuple(signals))


@functools.lru_cache(maxsize=8)
def _layout(params: CityParams) -> Layout:
    scene, stream = Outdoors(), Stream(0, "city")
    blocks = [(east * _PITCH_M, north * _PITCH_M) for east in (-1, 0, 1) for north in (-1, 0, 1)]
    _ground(scene, blocks)
    _streets(scene)
    for number, junction in enumerate(rectangle(Pose(), _PITCH_M, _PITCH_M)):
        _junction(scene, junction, params, number)
    for centre in blocks:
        if any(centre):
            block_of_houses(scene, centre, 2 * (_BLOCK_M - _PAVEMENT_M), stream)
        for yaw_rad in _QUARTERS_RAD:
            scene.lamp(Pose(*centre, 0.0, yaw_rad).shifted(_BLOCK_M - 0.7, 3.5), 5.5)
    _park(scene, stream)
    for yaw_rad, along_m in itertools.product(_QUARTERS_RAD, range(-56, 57, 16)):
        place = Pose(yaw_rad=yaw_rad).shifted(_RING_M + 10 + stream.within(1), along_m)
        scene.tree(place[:2], stream.uniform(6, 9), stream, fir=stream.uniform() < 0.4)
    scene.hills(stream)
    route = _lap(scene)
    return scene.build(Pose(*route.waypoints_m[0], math.pi / 2), route, OUTDOOR_LOOK)


def _ground(scene: Outdoors, blocks: list[Point]) -> None:
    """Pavements are level with the road, because no vehicle can climb a kerb."""
    edge_m, origin = _RING_M + _LANE_M, (0.0, 0.0)
    radius_m = _KERB_RADIUS_M + 2 * _LANE_M
    scene.paint(rounded_square(origin, edge_m + _PAVEMENT_M, radius_m + _PAVEMENT_M), _PAVING, 1)
    scene.paint(rounded_square(origin, edge_m + _KERB_M, radius_m + _KERB_M), _KERB, 2)
    scene.paint(rounded_square(origin, edge_m, radius_m), ASPHALT, 3)
    for centre in blocks:
        scene.paint(rounded_square(centre, _BLOCK_M, _KERB_RADIUS_M), _KERB, 5)
        inner = rounded_square(centre, _BLOCK_M - _KERB_M, _KERB_RADIUS_M - _KERB_M)
        scene.paint(inner, _PAVING, 6)
    lawn_m = _BLOCK_M - _PAVEMENT_M
    scene.paint(rounded_square(origin, lawn_m, _KERB_RADIUS_M - _PAVEMENT_M), GRASS, 7)
    for yaw_rad in _QUARTERS_RAD[:2]:
        scene.paint(rectangle(Pose(yaw_rad=yaw_rad), 2 * lawn_m, 2.4), _GRAVEL, 8)
    scene.paint(disc(origin, 5.0, 20), _GRAVEL, 8)


def _streets(scene: Outdoors) -> None:
    """Traffic keeps right. Each lane's middle is a centre line."""
    for yaw_rad, across in itertools.product(_QUARTERS_RAD, (-1.5, -0.5, 0.5, 1.5)):
        street = Pose(yaw_rad=yaw_rad).shifted(0.0, across * _PITCH_M)
        reach_m = _RING_M - _STOP_LINE_M
        scene.centre_line([street.shifted(end * reach_m, -_LANE_M / 2)[:2] for end in (-1, 1)])
        for block in (-1, 0, 1):
            middle = street.shifted(block * _PITCH_M, 0.0)
            half_m = _PITCH_M / 2 - _STOP_LINE_M
            if abs(across) < 1:
                ends = [middle.shifted(end * half_m, -0.13)[:2] for end in (-1, 1)]
                stripe(scene, ends[0], ends[1], 0.11, _YELLOW_PAINT, _PAINT_LAYER)
                continue
            for along_m in (2.5, 7.5):  # the street's other direction paints the other half
                dash = rectangle(middle.shifted(along_m, 0.0), 2.5, 0.13)
                scene.paint(dash, WHITE_PAINT, _PAINT_LAYER)


def _junction(scene: Outdoors, centre: Point, params: CityParams, number: int) -> None:
    green, yellow, all_red = map(ticks_of, (params.green_s, params.yellow_s, params.all_red_s))
    phase = green + yellow + all_red
    for quarter, yaw_rad in enumerate(_QUARTERS_RAD):
        inward = Pose(*centre, 0.0, yaw_rad)
        near_m, far_m = _CROSSING_M
        for bar in range(-3, 4):
            middle = inward.shifted(-(near_m + far_m) / 2, bar * _LANE_M / 3.6)
            scene.paint(rectangle(middle, far_m - near_m, 0.5), WHITE_PAINT, _PAINT_LAYER)
        line = inward.shifted(-_STOP_LINE_M, -_LANE_M / 2)
        painted = rectangle(line.shifted(0.2, 0.0), 0.4, _LANE_M - 0.2)
        scene.paint(painted, WHITE_PAINT, _PAINT_LAYER)
        _arrow(scene, line.shifted(-4.0, 0.0))
        green_tick = quarter % 2 * phase + number * phase // 2
        signal = Signal(line, _LANE_M, 2 * phase, green_tick, green, yellow)
        traffic_light(scene, signal, _STOP_LINE_M + far_m + 0.5)


def _arrow(scene: Outdoors, neck: Pose) -> None:
    scene.paint(rectangle(neck.shifted(-0.9, 0.0), 1.8, 0.18), WHITE_PAINT, _PAINT_LAYER)
    tip = [neck.shifted(*place)[:2] for place in ((0.0, -0.35), (1.2, 0.0), (0.0, 0.35))]
    scene.paint(tip, WHITE_PAINT, _PAINT_LAYER)


def _park(scene: Outdoors, stream: Stream) -> None:
    stone = _KERB._replace(label=Label.OBSTACLE)
    for yaw_rad in _QUARTERS_RAD:
        for ahead_m, left_m in ((10.5, 4.5), (4.5, 10.5), (10.0, 10.0)):
            place = Pose(yaw_rad=yaw_rad).shifted(ahead_m, left_m)
            scene.tree(place[:2], stream.uniform(5.0, 7.5), stream)
    with scene.instance(Kind.SOLID):
        scene.shaded_box(Pose(), (3.6, 3.6, 0.5), stone)
        scene.shaded_box(Pose(), (0.7, 0.7, 3.5), stone)
        water = Material((0.30, 0.56, 0.72), texture=Texture.PLASTER)
        prism(scene.mesh, rectangle(Pose(), 3.0, 3.0), 0.4, 0.51, water)


def _lap(scene: Outdoors) -> Route:
    """Clockwise round the park from its west side. It ends just short, so that it can loop."""
    lane_m = _PITCH_M / 2 - _LANE_M / 2
    straight_m = lane_m - _TURN_RADIUS_M
    points = [(-lane_m, 0.0)]
    for quarter in range(4):
        from_rad = math.pi - quarter * math.pi / 2
        pivot = Pose(yaw_rad=from_rad).shifted(straight_m, -straight_m)
        bend = arc(pivot[:2], _TURN_RADIUS_M, from_rad, from_rad - math.pi / 2, 6)
        scene.centre_line(bend)
        points += [*evenly([points[-1], bend[0]], 6.0)[1:-1], *bend]
    points.append((-lane_m, -8.0))
    return Route(tuple((x, y, 0.0) for x, y in points), reach_m=1.5)


CITY = TrackDescriptor(
    id="track.city_polygon.v1",
    display_name="City",
    description="Two-lane streets round nine blocks, with crossings and traffic lights.",
    params=CityParams,
    track=City,
)
