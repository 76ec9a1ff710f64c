"""A road network as the settings of a track, and as it is drawn. Nothing of it is solid."""

import enum
import functools
import itertools
from collections import Counter
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.params import AS_TEXT, Params
from uavsim.sim.records import FACE, Array
from uavsim.sim.tracks.gantries import add_gantries
from uavsim.sim.tracks.outlines import rectangle
from uavsim.sim.tracks.roads import ASPHALT, WHITE_PAINT
from uavsim.sim.world.layout import LayoutBuilder, joined
from uavsim.sim.world.network_junctions import managed_junction, ways_across
from uavsim.sim.world.road_network import (
    CROSSING,
    MANAGED_KEY,
    WALKING_AREA,
    RoadLane,
    RoadNetwork,
    network_of,
)
from uavsim.sim.world.surfaces import Label, Material, Mesh

MOST_MANAGED = 64

_PAVEMENT = Material((0.66, 0.65, 0.62), Label.GROUND)
_CYCLE_WAY = Material((0.52, 0.30, 0.26), Label.ROAD)
_BALLAST = Material((0.42, 0.37, 0.31), Label.GROUND)
_LINE_M, _DASH_M, _ZEBRA_M = 0.13, 3.0, 0.5
_MOST_MARKS = 200_000  # on a longer network the dashes grow
# A lane's surface is this much wider and longer, or grass would show between it and the next.
_SEAM_M, _OVERRUN_M = 0.06, 0.5


class _Layer(enum.IntEnum):
    """Two paints in one layer would flicker where they overlap."""

    JUNCTION = 1
    PAVEMENT = 2
    RAILS = 3
    CYCLE_WAY = 4
    ROAD = 5
    MARKING = 7


def _checked(text: str) -> str:
    network_of(text)
    return text


def _ids(text: str) -> list[str]:
    return list(dict.fromkeys(text.replace(",", " ").split()))


class NetworkParams(Params):
    network: Annotated[str, AfterValidator(_checked)] = Field(
        "",
        alias="network.roads",
        description="A road network, as a scenario's `world.network` packs it.",
    )
    managed: Annotated[tuple[str, ...], BeforeValidator(_ids), AS_TEXT] = Field(
        (),
        alias="network.managed",
        max_length=MOST_MANAGED,
        description="Ids of junctions that lose their signals and priorities, and are "
        "crossed by reservation or as an all-way stop.",
    )

    @model_validator(mode="after")
    def _has_those_junctions(self) -> Self:
        try:
            for node in self.managed:
                ways_across(network_of(self.network), node)
        except ValueError as error:
            problem = str(error) if self.network else "needs a `world.network`"
            raise InputError(problem, MANAGED_KEY) from None
        return self


def add_network(builder: LayoutBuilder, params: NetworkParams) -> Pose:
    """Returns a place on the longest lane for cars."""
    network = network_of(params.network)
    builder.add_faces(_faces(network, params.managed))
    for lane in network.roads:
        builder.centre_line([(x_m, y_m) for x_m, y_m in lane.shape_m.tolist()])
    builder.junctions += (managed_junction(network, node) for node in params.managed)
    lane = max(network.roads, key=lambda one: (one.allows("passenger"), one.length_m, -one.number))
    return lane.pose_at(min(10.0, float(lane.reached_m[-1]) / 2))


@functools.lru_cache(maxsize=2)
def main_junction_m(text: str) -> tuple[float, float]:
    """Where most ways cross, on the network with this text."""
    network = network_of(text)
    ways = Counter[str]()
    for lane in network.roads:
        ways[network.end_nodes[lane.edge]] += len(network.leaving.get(lane.id, ()))
    nodes = (network.nodes[name].place_m for name, _ in ways.most_common() if name in network.nodes)
    return next(nodes, network.roads[0].end[:2])


def _faces(network: RoadNetwork, managed: tuple[str, ...]) -> Array:
    """The faces, with the lowest layers first, which is the order that a coarse z-buffer needs."""
    builder = LayoutBuilder()
    dash_m = max(_DASH_M, sum(lane.reached_m[-1] for lane in network.lanes.values()) / _MOST_MARKS)
    for node in network.nodes.values():
        _fill(builder, node.outline_m, ASPHALT, _Layer.JUNCTION)
    for edge, lanes in network.edges.items():
        shaped = list(map(_simplified, lanes))
        for lane in shaped:
            _surface(builder, lane, dash_m / _DASH_M)
        roads = [lane for lane in shaped if not lane.function and lane.is_for_wheels]
        if roads[1:] and _is_left_of(roads[0], roads[1]):  # where traffic keeps left
            roads.reverse()
        for lane in roads:
            _markings(builder, lane, roads, dash_m)
            states = {one.state for one in network.leaving.get(lane.id, ()) if one.direction != "t"}
            if (states and "M" not in states) or network.end_nodes[edge] in managed:
                line = rectangle(lane.end.shifted(-0.6, 0.0), 0.4, lane.width_m)
                builder.paint(line, WHITE_PAINT, _Layer.MARKING)
    ground, gantries = builder.mesh.faces(), Mesh()
    ground = ground[np.argsort(ground["corners_m"][:, 0, 2], kind="stable")]
    is_pavement = np.isclose(ground["rgb"], _PAVEMENT.rgb).all(1)
    add_gantries(gantries, network, managed, ground["corners_m"][~is_pavement, :, :2])
    return joined(FACE, [ground, gantries.faces()])


def _simplified(lane: RoadLane) -> RoadLane:
    """Without the points that hardly bend it. OpenDRIVE's curves come with one every metre."""
    points = lane.shape_m[:, 0] + 1j * lane.shape_m[:, 1]
    kept, spans = [0], [(0, len(points) - 1)]
    while spans:
        first, last = spans.pop()
        if last - first > 1:
            way, inner = points[last] - points[first], points[first + 1 : last] - points[first]
            aside_m = abs((inner * way.conjugate()).imag) / abs(way) if way else abs(inner)
            if aside_m.max() > _SEAM_M / 2:
                bend = first + 1 + int(aside_m.argmax())
                spans += [(bend, last), (first, bend)]
                continue
        kept.append(last)
    reached_m = np.cumsum([0.0, *abs(np.diff(points[kept]))])
    return lane._replace(shape_m=lane.shape_m[kept], reached_m=reached_m)


def _is_left_of(lane: RoadLane, other: RoadLane) -> bool:
    east_m, north_m = (lane.shape_m[-1] - other.shape_m[-1]).tolist()
    return other.end.to_body((east_m, north_m, 0.0))[1] > 0


def _surface(builder: LayoutBuilder, lane: RoadLane, stretch: float) -> None:
    half_m = lane.width_m / 2 + _SEAM_M
    if lane.function == WALKING_AREA:
        _fill(builder, lane.shape_m, _PAVEMENT, _Layer.PAVEMENT)
    elif lane.function == CROSSING:
        _band(builder, lane.shape_m, -half_m, half_m, ASPHALT, _Layer.JUNCTION)
        for along_m in np.arange(_ZEBRA_M, lane.reached_m[-1], 2 * _ZEBRA_M * stretch).tolist():
            stripe = rectangle(lane.pose_at(along_m), _ZEBRA_M, lane.width_m)
            builder.paint(stripe, WHITE_PAINT, _Layer.MARKING)
    elif lane.is_for_wheels:
        is_for_cycles = not lane.function and lane.allow - {"pedestrian"} == {"bicycle"}
        look = (_CYCLE_WAY, _Layer.CYCLE_WAY) if is_for_cycles else (ASPHALT, _Layer.ROAD)
        _band(builder, lane.shape_m, -half_m, half_m, *look, 0.0 if lane.function else _OVERRUN_M)
    elif not lane.function and lane.allow != {"ship"}:
        has_rails = lane.allow - {"pedestrian"}
        look = (_BALLAST, _Layer.RAILS) if has_rails else (_PAVEMENT, _Layer.PAVEMENT)
        _band(builder, lane.shape_m, -half_m, half_m, *look, _OVERRUN_M)


def _markings(builder: LayoutBuilder, lane: RoadLane, roads: list[RoadLane], dash_m: float) -> None:
    """`roads` run from right to left."""
    half_m, white = lane.width_m / 2, (WHITE_PAINT, _Layer.MARKING)
    if lane is roads[0]:
        _band(builder, lane.shape_m, -half_m, _LINE_M - half_m, *white)
    if lane is roads[-1]:
        _band(builder, lane.shape_m, half_m - 1.5 * _LINE_M, half_m - _LINE_M / 2, *white)
        return
    reached_m = lane.reached_m
    for from_m in np.arange(dash_m / 2, reached_m[-1] - dash_m, 3 * dash_m).tolist():
        ends_m = [np.interp((from_m, from_m + dash_m), reached_m, one) for one in lane.shape_m.T]
        _band(builder, np.column_stack(ends_m), half_m - _LINE_M / 2, half_m + _LINE_M / 2, *white)


def _band(
    builder: LayoutBuilder,
    line_m: Array,
    right_m: float,
    left_m: float,
    paint: Material,
    layer: int,
    overrun_m: float = 0.0,
) -> None:
    """Paint between two distances to the left of a line, and `overrun_m` past its ends."""
    points = line_m[:, 0] + 1j * line_m[:, 1]
    points = points[np.append(True, abs(np.diff(points)) > 1e-3)]
    if len(points) < 2:
        return
    lefts = 1j * np.diff(points) / abs(np.diff(points))
    points[[0, -1]] += overrun_m * 1j * lefts[[0, -1]] * (1, -1)
    sums = np.append(lefts[0], lefts) + np.append(lefts, lefts[-1])
    mitres = 2 * sums / np.maximum(abs(sums) ** 2, 1.0)
    sides = zip(
        (points + right_m * mitres).tolist(), (points + left_m * mitres).tolist(), strict=True
    )
    for (right, left), (next_right, next_left) in itertools.pairwise(sides):
        corners, across = (
            [right, next_right, next_left, left],
            left - right + next_left - next_right,
        )
        # Inside a bend that is tighter than the band is wide, a side would run backwards.
        if ((next_right - right) * across.conjugate()).imag > 0:
            corners[:2] = [(right + next_right) / 2]
        elif ((next_left - left) * across.conjugate()).imag > 0:
            corners[2:] = [(left + next_left) / 2]
        builder.paint([(one.real, one.imag) for one in corners], paint, layer)


def _fill(builder: LayoutBuilder, outline_m: Array, paint: Material, layer: int) -> None:
    """As a fan from its middle, from which all of a junction's outline can be seen."""
    if len(outline_m) < 3:
        return
    x_m, y_m = outline_m.mean(0).tolist()
    for (x0, y0), (x1, y1) in itertools.pairwise([*outline_m.tolist(), outline_m[0].tolist()]):
        if abs(area_m2 := (x0 - x_m) * (y1 - y_m) - (x1 - x_m) * (y0 - y_m)) > 1e-3:
            builder.paint(
                [(x_m, y_m), (x0, y0), (x1, y1)][:: 1 if area_m2 > 0 else -1], paint, layer
            )
