"""A road network as the settings of a track, and as it is drawn. Nothing of it is solid."""

import itertools
from collections.abc import Collection, Iterator
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.params import AS_TEXT, Params
from uavsim.sim.records import Array
from uavsim.sim.tracks.outdoors import STEEL, prism
from uavsim.sim.tracks.outlines import rectangle
from uavsim.sim.tracks.roads import ASPHALT, WHITE_PAINT
from uavsim.sim.world.layout import LayoutBuilder
from uavsim.sim.world.network_junctions import managed_junction, ways_across
from uavsim.sim.world.road_network import (
    CROSSING,
    MANAGED_KEY,
    WALKING_AREA,
    Connection,
    RoadLane,
    RoadNetwork,
    network_of,
)
from uavsim.sim.world.surfaces import Label, Material

MOST_MANAGED = 64
SIGNAL_UP_M = 4.6  # to the underside of a signal's head

_PAVEMENT = Material((0.66, 0.65, 0.62), Label.GROUND)
_CYCLE_WAY = Material((0.52, 0.30, 0.26), Label.ROAD)
_BALLAST = Material((0.42, 0.37, 0.31), Label.GROUND)
_LINE_M, _DASH_M, _ZEBRA_M = 0.13, 3.0, 0.5
_MOST_MARKS = 200_000  # on a longer network the dashes grow
_SIGNAL_BEYOND_M = 7.0  # from the stop line, so that a waiting driver sees it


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


class SignalHead(NamedTuple):
    """One hangs over each lane, and shows the state of the way straight on, or else the first."""

    link: Connection
    pose: Pose  # it faces the traffic


def signal_heads(network: RoadNetwork, managed: Collection[str]) -> Iterator[SignalHead]:
    for lane in network.roads:
        links = [one for one in network.leaving.get(lane.id, ()) if one.signal]
        if links and network.end_nodes[lane.edge] not in managed:
            over = lane.end.shifted(_SIGNAL_BEYOND_M, 0.0)
            pose = Pose(over.x_m, over.y_m, SIGNAL_UP_M, over.yaw_rad + np.pi)
            yield SignalHead(max(links, key=lambda one: one.direction == "s"), pose)


def add_network(builder: LayoutBuilder, params: NetworkParams) -> Pose:
    """Returns a place on the longest lane for cars."""
    network = network_of(params.network)
    dash_m = max(_DASH_M, sum(lane.reached_m[-1] for lane in network.lanes.values()) / _MOST_MARKS)
    for node in network.nodes.values():
        _fill(builder, node.outline_m, ASPHALT, 1)
    for edge, lanes in network.edges.items():
        for lane in lanes:
            _surface(builder, lane, dash_m / _DASH_M)
        roads = [lane for lane in lanes if not lane.function and lane.is_for_wheels]
        for lane in roads:
            _markings(builder, lane, roads, dash_m)
            builder.centre_line([(x_m, y_m) for x_m, y_m in lane.shape_m.tolist()])
            states = {one.state for one in network.leaving.get(lane.id, ()) if one.direction != "t"}
            if (states and "M" not in states) or network.end_nodes[edge] in params.managed:
                line = rectangle(lane.end.shifted(-0.2, 0.0), 0.4, lane.width_m)
                builder.paint(line, WHITE_PAINT, 6)
    for link, pose in signal_heads(network, params.managed):  # a bar for each to hang from
        bar = rectangle(pose, 0.1, network.lanes[link.from_lane].width_m)
        prism(builder.mesh, bar, SIGNAL_UP_M + 1.5, SIGNAL_UP_M + 1.6, STEEL)
    builder.junctions += (managed_junction(network, node) for node in params.managed)
    lane = max(network.roads, key=lambda one: (one.allows("passenger"), one.length_m, -one.number))
    return lane.pose_at(min(10.0, float(lane.reached_m[-1]) / 2))


def _surface(builder: LayoutBuilder, lane: RoadLane, stretch: float) -> None:
    half_m = lane.width_m / 2
    if lane.function == WALKING_AREA:
        _fill(builder, lane.shape_m, _PAVEMENT, 2)
    elif lane.function == CROSSING:
        for along_m in np.arange(_ZEBRA_M, lane.reached_m[-1], 2 * _ZEBRA_M * stretch).tolist():
            builder.paint(rectangle(lane.pose_at(along_m), _ZEBRA_M, lane.width_m), WHITE_PAINT, 6)
    elif lane.is_for_wheels:
        is_for_cycles = not lane.function and lane.allow - {"pedestrian"} == {"bicycle"}
        _band(builder, lane.shape_m, -half_m, half_m, _CYCLE_WAY if is_for_cycles else ASPHALT, 4)
    elif not lane.function and lane.allow != {"ship"}:
        paint = _BALLAST if lane.allow - {"pedestrian"} else _PAVEMENT
        _band(builder, lane.shape_m, -half_m, half_m, paint, 3)


def _markings(builder: LayoutBuilder, lane: RoadLane, roads: list[RoadLane], dash_m: float) -> None:
    half_m = lane.width_m / 2
    if lane is roads[0]:
        _band(builder, lane.shape_m, -half_m, _LINE_M - half_m, WHITE_PAINT, 6)
    if lane is roads[-1]:
        _band(builder, lane.shape_m, half_m - _LINE_M, half_m, WHITE_PAINT, 6)
        return
    reached_m = lane.reached_m
    for from_m in np.arange(dash_m / 2, reached_m[-1] - dash_m, 3 * dash_m).tolist():
        ends_m = [np.interp((from_m, from_m + dash_m), reached_m, one) for one in lane.shape_m.T]
        dash = np.column_stack(ends_m)
        _band(builder, dash, half_m - _LINE_M / 2, half_m + _LINE_M / 2, WHITE_PAINT, 6)


def _band(
    builder: LayoutBuilder,
    line_m: Array,
    right_m: float,
    left_m: float,
    paint: Material,
    layer: int,
) -> None:
    """Paint between two distances to the left of a line."""
    points = line_m[:, 0] + 1j * line_m[:, 1]
    points = points[np.append(True, abs(np.diff(points)) > 1e-3)]
    if len(points) < 2:
        return
    lefts = 1j * np.diff(points) / abs(np.diff(points))
    sums = np.append(lefts[0], lefts) + np.append(lefts, lefts[-1])
    mitres = 2 * sums / np.maximum(abs(sums) ** 2, 1.0)
    sides = zip(
        (points + right_m * mitres).tolist(), (points + left_m * mitres).tolist(), strict=True
    )
    for (right, left), (next_right, next_left) in itertools.pairwise(sides):
        corners = (right, next_right, next_left, left)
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
