"""A junction of three to six straight arms, each with one lane in and one out."""

import functools
import itertools
import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.geometry.wire import yaw_from_wire
from uavsim.params import AS_TEXT, Params, any_case, bounded, parse_numbers
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.randomness import Stream
from uavsim.sim.settings import duration, ticks_of
from uavsim.sim.tracks.outdoors import OUTDOOR_LOOK, STEEL, Outdoors
from uavsim.sim.tracks.outlines import arc, evenly, length_m, rectangle
from uavsim.sim.tracks.roads import ASPHALT, WHITE_PAINT, ribbon, stripe
from uavsim.sim.tracks.signals import traffic_light
from uavsim.sim.world import junctions
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.junctions import Junction, Lane, Signal, turn_of
from uavsim.sim.world.layout import Layout, Point, Route
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.tinting import varied

_LANE_M = 3.5
_KERB_RADIUS_M = 5.0
_LINE_BACK_M = 1.5  # from where the bends begin to the stop line
_RUN_OUT_M = 8.0  # of road beyond the lanes' ends
_NARROWEST_DEG = 50.0  # also keeps the arms' compass names apart
_LEAST_GREEN_S = 2.0
_ARC_STEPS = 32
_COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
_CONTROLS = (junctions.RESERVATION, junctions.SIGNAL, junctions.STOP, junctions.NO_CONTROL)


def _gaps_deg(bearings_deg: tuple[float, ...]) -> list[float]:
    ordered = sorted(bearings_deg)
    return [after - before for before, after in itertools.pairwise([*ordered, ordered[0] + 360])]


def _bearings(text: str) -> tuple[float, ...]:
    numbers = parse_numbers(text, "3 to 6 bearings in degrees", 3, 4, 5, 6)
    bearings_deg = tuple(number % 360 for number in numbers)
    if min(_gaps_deg(bearings_deg)) < _NARROWEST_DEG:
        raise ValueError(f"arms should be at least {_NARROWEST_DEG:g} degrees apart")
    return bearings_deg


class IntersectionParams(Params):
    bearings_deg: Annotated[tuple[float, ...], BeforeValidator(_bearings), AS_TEXT] = Field(
        (180.0, 270.0, 0.0, 90.0),
        alias="intersection.arms_deg",
        description="Where each arm points, clockwise from north.",
    )
    arm_m: float = bounded(120.0, "intersection.arm_length_m", 60, 2000, "From the middle.")
    control: Annotated[Literal["reservation", "signal", "stop", "none"], any_case(*_CONTROLS)] = (
        Field("reservation", alias="intersection.control", description="What lets a car enter.")
    )
    speed_limit_mps: float = bounded(11.1, "intersection.speed_limit_mps", 1, 17, "On every arm.")
    cycle_s: float = duration(24.0, "intersection.cycle_s", 10, 600, "Shared evenly by phases.")
    yellow_s: float = duration(3.0, "intersection.yellow_s", 1, 60, "After each green.")
    all_red_s: float = duration(1.0, "intersection.all_red_s", 0, 60, "After each yellow.")

    @property
    def phases(self) -> list[int]:
        """Each arm's phase of the signal. Arms that face each other share one."""
        phases: list[int] = []
        for bearing_deg in self.bearings_deg:
            facing = (
                phase
                for phase, other_deg in zip(phases, self.bearings_deg, strict=False)
                if phases.count(phase) == 1
                and turn_of(wrap_angle(math.radians(bearing_deg - other_deg - 180)))
                == junctions.STRAIGHT
            )
            phases.append(next(facing, len(set(phases))))
        return phases

    @model_validator(mode="after")
    def _leaves_some_green(self) -> Self:
        least_s = len(set(self.phases)) * (self.yellow_s + self.all_red_s + _LEAST_GREEN_S)
        if self.control == junctions.SIGNAL and self.cycle_s < least_s:
            raise ValueError(f"intersection.cycle_s: these phases need at least {least_s:g} s")
        return self


class Intersection(TrackBase[IntersectionParams]):
    def reset_track(self, seed: int) -> Layout:
        return varied(_layout(self.params), self.randomisation.looks, seed)


@functools.lru_cache(maxsize=8)
def _layout(params: IntersectionParams) -> Layout:
    # Each arm as a frame at the middle that points out along it. Traffic keeps right.
    arms = [Pose(yaw_rad=yaw_from_wire(bearing_deg)) for bearing_deg in params.bearings_deg]
    sharpest_rad = math.radians(min(*_gaps_deg(params.bearings_deg), 90.0))
    mouth_m = (_LANE_M + _KERB_RADIUS_M) / math.tan(sharpest_rad / 2)
    lanes = tuple(
        _lane(arms, entry, out, mouth_m, params.arm_m)
        for entry, out in itertools.permutations(range(len(arms)), 2)
    )
    scene = Outdoors()
    _roads(scene, arms, lanes, mouth_m, params.arm_m)
    for arm, phase in zip(arms, params.phases, strict=True):
        line = arm.shifted(mouth_m + _LINE_BACK_M, _LANE_M / 2)
        _control(scene, line._replace(yaw_rad=wrap_angle(arm.yaw_rad + math.pi)), phase, params)
    _scenery(scene, arms, mouth_m, params.arm_m)
    names = tuple(_COMPASS[round(bearing_deg / 45) % 8] for bearing_deg in params.bearings_deg)
    scene.junctions.append(
        Junction(
            0.0, 0.0, params.control, params.speed_limit_mps, names, lanes, tuple(scene.signals)
        )
    )
    # The route starts well inside the lane, so that arriving traffic has room behind it.
    ahead = max(
        (lane for lane in lanes if lane.entry == 0),
        key=lambda lane: lane.turn == junctions.STRAIGHT,
    )
    points = evenly(list(zip(ahead.east_m, ahead.north_m, strict=True)), 3.0)[10:]
    route = Route(tuple((x, y, 0.0) for x, y in points), reach_m=2.5)
    return scene.build(route.start(Pose()), route, OUTDOOR_LOOK)


def _lane(arms: list[Pose], entry: int, out: int, mouth_m: float, arm_m: float) -> Lane:
    coming, going = arms[entry], arms[out]
    start = coming.shifted(mouth_m, _LANE_M / 2)._replace(yaw_rad=coming.yaw_rad + math.pi)
    end = going.shifted(mouth_m, -_LANE_M / 2)
    turn_rad = wrap_angle(going.yaw_rad - start.yaw_rad)
    bend: list[Point] = [start[:2], end[:2]]
    if abs(turn_rad) > 1e-3:
        # Every mouth is as far from the middle, so one circle touches both lanes.
        radius_m = math.dist(*bend) / (2 * math.sin(turn_rad / 2))
        from_rad = start.yaw_rad - math.copysign(math.pi / 2, turn_rad)
        pivot = start.shifted(0.0, radius_m)
        bend = arc(pivot[:2], abs(radius_m), from_rad, from_rad + turn_rad, _ARC_STEPS)
    ends = coming.shifted(arm_m, _LANE_M / 2)[:2], going.shifted(arm_m, -_LANE_M / 2)[:2]
    east_m, north_m = zip(ends[0], *bend, ends[1], strict=True)
    approach_m = arm_m - mouth_m
    line_m, exit_m = approach_m - _LINE_BACK_M, approach_m + length_m(bend)
    return Lane(entry, out, turn_of(turn_rad), line_m, exit_m, east_m, north_m)


def _roads(
    scene: Outdoors, arms: list[Pose], lanes: tuple[Lane, ...], mouth_m: float, arm_m: float
) -> None:
    end_m, edge_m = arm_m + _RUN_OUT_M, 0.15
    bends = [list(zip(lane.east_m, lane.north_m, strict=True))[1:-1:4] for lane in lanes]
    for width_m, paint, layer in ((_LANE_M + 2 * edge_m, WHITE_PAINT, 1), (_LANE_M, ASPHALT, 2)):
        for arm in arms:
            stripe(scene, (0.0, 0.0), arm.shifted(end_m, 0.0)[:2], _LANE_M + width_m, paint, layer)
        for bend in bends:
            ribbon(scene, bend, width_m, paint, layer)
    for lane in lanes:
        scene.centre_line(list(zip(lane.east_m, lane.north_m, strict=True)))
    for arm in arms:
        solid = [arm.shifted(mouth_m + _LINE_BACK_M + along_m, 0.0)[:2] for along_m in (0, 20)]
        stripe(scene, solid[0], solid[1], 0.13, WHITE_PAINT, 4)
        for along_m in range(round(mouth_m) + 27, round(end_m) - 2, 7):
            scene.paint(rectangle(arm.shifted(along_m, 0.0), 3.0, 0.13), WHITE_PAINT, 4)


def _control(scene: Outdoors, line: Pose, phase: int, params: IntersectionParams) -> None:
    scene.paint(rectangle(line.shifted(0.2, 0.0), 0.4, _LANE_M - 0.2), WHITE_PAINT, 4)
    if params.control == junctions.SIGNAL:
        count = len(set(params.phases))
        cycle, yellow, all_red = map(ticks_of, (params.cycle_s, params.yellow_s, params.all_red_s))
        span = cycle // count  # the ticks left over are all red
        signal = Signal(line, _LANE_M, cycle, phase * span, span - yellow - all_red, yellow)
        traffic_light(scene, signal, 0.5)
    elif params.control == junctions.STOP:
        with scene.instance(Kind.SIGN):
            _stop_sign(scene, line.shifted(0.0, -_LANE_M / 2 - 0.8))


def _stop_sign(scene: Outdoors, post: Pose) -> None:
    scene.shaded_box(post, (0.08, 0.08, 2.3), STEEL)
    for proud_m, radius_m, rgb in ((0.06, 0.46, (0.95,) * 3), (0.08, 0.41, (0.8, 0.08, 0.08))):
        rim = arc((0.0, 2.4), radius_m, math.pi / 8, math.tau + math.pi / 8, 8)[:-1]
        corners_m = [(*post.shifted(-proud_m, -aside_m)[:2], up_m) for aside_m, up_m in rim]
        scene.mesh.face(corners_m, Material(rgb, Label.OBSTACLE))


def _scenery(scene: Outdoors, arms: list[Pose], mouth_m: float, arm_m: float) -> None:
    stream = Stream(0, "intersection")
    for arm in arms:
        scene.lamp(arm.shifted(mouth_m + 5, -_LANE_M - 1)._replace(yaw_rad=arm.yaw_rad + 1.57), 6)
        for along_m, side in itertools.product(range(40, min(round(arm_m), 130), 22), (-1, 1)):
            place = arm.shifted(along_m + stream.within(4), side * stream.uniform(8, 12))
            scene.tree(place[:2], stream.uniform(6, 9), stream, fir=stream.uniform() < 0.3)
    scene.hills(stream)


INTERSECTION = TrackDescriptor(
    id="track.intersection.v1",
    display_name="Intersection",
    description="A junction of single-lane arms, run by reservations, a signal or an all-way stop.",
    params=IntersectionParams,
    track=Intersection,
)
