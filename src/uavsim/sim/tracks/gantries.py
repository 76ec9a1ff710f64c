"""Where a road network's signals hang, and the masts that carry them."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from uavsim.geometry.pose import Pose
from uavsim.sim.records import Array
from uavsim.sim.tracks.outdoors import STEEL, prism
from uavsim.sim.tracks.outlines import rectangle
from uavsim.sim.vehicles.looks.road_users import SIGNAL_SIZE_M
from uavsim.sim.world.road_network import Connection, RoadLane, RoadNetwork
from uavsim.sim.world.surfaces import Mesh

SIGNAL_UP_M = 4.6  # to the underside of a signal's head

# From the stop line. Any nearer, and the red lamp is above a waiting driver's view; any farther,
# and a lamp is less than a pixel of the usual frame.
_NEAREST_M, _FARTHEST_M = 11.0, 32.0
_AIMED_OVER_M = 5.0  # of the lane's end, whose very last piece may point anywhere
_BAR_UP_M, _BAR_M, _MAST_M = SIGNAL_UP_M + SIGNAL_SIZE_M[2], 0.14, 0.22
_KERB_M = 0.4  # between a mast and the road
_ARMS_M = (0.5, 1.5, 2.5, 4.0, 6.0, 8.0, 10.0, 13.0, 16.0, 20.0, 25.0)
_ARM_TURNS = np.exp(1j * np.radians(sorted(range(-90, 91, 15), key=abs)))


class SignalHead(NamedTuple):
    """One hangs over each lane, and shows the state of the way straight on, or else the first."""

    link: Connection
    pose: Pose  # it faces the traffic


def signal_heads(network: RoadNetwork, managed: Collection[str]) -> Iterator[SignalHead]:
    for row in _rows(network, managed):
        yield from row


def _rows(network: RoadNetwork, managed: Collection[str]) -> Iterator[list[SignalHead]]:
    """The heads of each road, in one line across it: on the junction's far side, if it can be."""
    for edge, lanes in network.edges.items():
        shown = [
            (lane, max(links, key=lambda one: one.direction == "s"))
            for lane in lanes
            if not lane.function and lane.is_for_wheels
            if (links := [one for one in network.leaving.get(lane.id, ()) if one.signal])
        ]
        if not shown or network.end_nodes[edge] in managed:
            continue
        frame = _aim(shown[-1][0])
        axes = np.array(frame.axes())[:2, :2].T
        ends_m = (np.array([lane.shape_m[-1] for lane, _ in shown]) - frame[:2]) @ axes
        line_m, node = float(ends_m[:, 0].max()), network.nodes.get(network.end_nodes[edge])
        across_m = ((node.outline_m - frame[:2]) @ axes[:, 0]).max(initial=0.0) if node else 0.0
        is_in_sight = _NEAREST_M < across_m - line_m <= _FARTHEST_M
        ahead_m = float(across_m) if is_in_sight else line_m + _NEAREST_M
        facing_rad = math.remainder(frame.yaw_rad + math.pi, math.tau)
        yield [
            SignalHead(link, Pose(*frame.shifted(ahead_m, left_m)[:2], SIGNAL_UP_M, facing_rad))
            for (_, link), left_m in zip(shown, ends_m[:, 1].tolist(), strict=True)
        ]


def _aim(lane: RoadLane) -> Pose:
    end, before = lane.end, lane.pose_at(max(float(lane.reached_m[-1]) - _AIMED_OVER_M, 0.0))
    return end._replace(yaw_rad=math.atan2(end.y_m - before.y_m, end.x_m - before.x_m))


def add_gantries(
    mesh: Mesh, network: RoadNetwork, managed: Collection[str], roads_m: Array
) -> None:
    """A bar over each row of heads, and an arm from it to the nearest place off the road.

    `roads_m` are the quadrilaterals in which no mast may stand, anticlockwise.
    """
    roads = roads_m[..., 0] + 1j * roads_m[..., 1]
    low_m, high_m = roads_m.min(1) - _KERB_M, roads_m.max(1) + _KERB_M
    for row in _rows(network, managed):
        across = 1j * np.exp(1j * row[0].pose.yaw_rad)  # to the traffic's right
        heads = [complex(*head.pose[:2]) for head in row]
        heads.sort(key=lambda head: (head / across).real)
        left, right = heads[0] - 0.4 * across, heads[-1] + 0.4 * across
        _beam(mesh, left, right)
        reach_m, middle_m = _ARMS_M[-1] + abs(right - left), np.array(row[0].pose[:2])
        near = ((low_m < middle_m + reach_m) & (high_m > middle_m - reach_m)).all(1)
        ends = np.tile([right, left], len(_ARM_TURNS))
        ways = np.outer(_ARM_TURNS, [across, -across]).ravel()
        for arm_m in _ARMS_M:
            feet = ends + arm_m * ways
            if not (taken := _are_on(feet, roads[near], low_m[near], high_m[near])).all():
                end, foot = complex(ends[taken.argmin()]), complex(feet[taken.argmin()])
                _beam(mesh, end, foot)
                mast = rectangle(Pose(foot.real, foot.imag), _MAST_M, _MAST_M)
                prism(mesh, mast, 0.0, _BAR_UP_M + 2 * _BAR_M, STEEL)
                break


def _are_on(points: Array, quads: Array, low_m: Array, high_m: Array) -> Array:
    """For each point, whether it is in or beside any quadrilateral."""
    points_m = np.column_stack([points.real, points.imag])[:, None]
    point, quad = np.nonzero(((low_m < points_m) & (points_m < high_m)).all(2))
    sides = np.roll(quads[quad], -1, axis=1) - quads[quad]
    lefts_m2 = ((points[point, None] - quads[quad]) * sides.conj()).imag
    return np.isin(np.arange(len(points)), point[(lefts_m2 >= -_KERB_M * abs(sides)).all(1)])


def _beam(mesh: Mesh, start: complex, end: complex) -> None:
    middle, way = (start + end) / 2, end - start
    pose = Pose(middle.real, middle.imag, 0.0, math.atan2(way.imag, way.real))
    prism(mesh, rectangle(pose, abs(way), _BAR_M), _BAR_UP_M, _BAR_UP_M + _BAR_M, STEEL)
