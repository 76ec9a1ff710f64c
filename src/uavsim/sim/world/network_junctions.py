"""A junction of a road network as the lanes that a manager reserves."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uavsim.errors import quoted
from uavsim.params import did_you_mean
from uavsim.sim.world.junctions import LEFT, RESERVATION, RIGHT, STRAIGHT, Junction, Lane
from uavsim.sim.world.road_network import RAIL_CLASSES, Connection, RoadLane, RoadNetwork

MOST_WAYS = 128  # across one junction

_APPROACH_M, _RUN_OUT_M = 120.0, 45.0
_TURNS = {"s": STRAIGHT, "l": LEFT, "L": LEFT, "t": LEFT, "r": RIGHT, "R": RIGHT, "T": RIGHT}


class Way(NamedTuple):
    """The network's lanes that make up one `Lane` of a managed junction."""

    link: Connection
    approach: list[RoadLane]
    inside: list[RoadLane]
    run_out: list[RoadLane]


def manageable(network: RoadNetwork) -> list[str]:
    """The junctions at which cars from several roads meet."""
    roads: dict[str, set[str]] = {}
    for lane in network.roads:
        if any(link.via for link in network.links(lane.edge)):
            roads.setdefault(network.end_nodes[lane.edge], set()).add(lane.edge)
    return [
        node
        for node, edges in roads.items()
        if node in network.nodes
        and (len(edges) > 2 or any(_yields(link) for one in edges for link in network.links(one)))
    ]


def _yields(link: Connection) -> bool:
    return link.state != "M" and link.direction != "t"


def ways_across(network: RoadNetwork, node: str) -> list[Way]:
    """Raises `ValueError` for a junction that cannot be managed."""
    name = f"the junction {quoted(node)}"
    if node not in network.nodes:
        raise ValueError(
            f"the network has no junction {quoted(node)}.{did_you_mean(node, network.nodes)}"
        )
    edges = [edge for edge, end in network.end_nodes.items() if end == node]
    ways = []
    for link in (link for edge in edges for link in network.links(edge)):
        start, end = network.lanes[link.from_lane], network.lanes[link.to_lane]
        if start.allow & RAIL_CLASSES:
            raise ValueError(f"{name} has rails, and trains take no reservations")
        if not (start.is_for_wheels and end.is_for_wheels):
            continue
        if not link.via:
            raise ValueError(
                f"{name} has no lanes across it; convert it without --no-internal-links"
            )
        approach = list(_straight_on(network, start, _APPROACH_M, backwards=True))[::-1]
        run_out = list(_straight_on(network, end, _RUN_OUT_M, backwards=False))
        ways.append(Way(link, approach, network.inside(link), run_out))
    if not 0 < len(ways) <= MOST_WAYS:
        raise ValueError(f"{name} has {len(ways)} ways across it, and should have 1 to {MOST_WAYS}")
    return ways


def _straight_on(
    network: RoadNetwork, lane: RoadLane, reach_m: float, backwards: bool
) -> Iterator[RoadLane]:
    """From `lane` on, for as long as it goes straight on with the right of way."""
    passed = set()
    while lane.id not in passed:
        yield lane
        passed.add(lane.id)
        reach_m -= lane.length_m
        links = (network.arriving if backwards else network.leaving).get(lane.id, ())
        free = (one for one in links if one.state == "M" and not one.signal)
        link = next((one for one in free if one.direction == "s"), None)
        if reach_m <= 0 or link is None:
            return
        yield from network.inside(link)[:: -1 if backwards else 1]
        lane = network.lanes[link.from_lane if backwards else link.to_lane]


def managed_junction(network: RoadNetwork, node: str) -> Junction:
    """Its lanes are in the order of `ways_across`."""
    ways = ways_across(network, node)
    ends = (*(way.link.from_lane for way in ways), *(way.link.to_lane for way in ways))
    arms = tuple(dict.fromkeys(ends))
    lanes = tuple(_lane(way, arms) for way in ways)
    limit_mps = max(lane.speed_limit_mps for lane in lanes)
    lines_m = [
        lane.shape_m[at] for way in ways for lane, at in ((way.inside[0], 0), (way.inside[-1], -1))
    ]
    east_m, north_m = (np.min(lines_m, axis=0) + np.max(lines_m, axis=0)).tolist()
    return Junction(east_m / 2, north_m / 2, RESERVATION, limit_mps, arms, lanes, (), node)


def _lane(way: Way, arms: tuple[str, ...]) -> Lane:
    parts = [np.vstack([lane.shape_m for lane in lanes]) for lanes in way[1:]]
    points_m = np.vstack([*parts, way.run_out[-1].end.shifted(_RUN_OUT_M, 0.0)[:2]])
    reached_m = np.cumsum([0.0, *np.hypot(*np.diff(points_m, axis=0).T)])
    line_m, exit_m = reached_m[[len(parts[0]) - 1, len(parts[0]) + len(parts[1])]].tolist()
    from_m, to_m = max(line_m - _APPROACH_M, 0.0), exit_m + _RUN_OUT_M
    places_m = np.unique([from_m, *reached_m[(reached_m > from_m) & (reached_m < to_m)], to_m])
    east_m, north_m = (tuple(np.interp(places_m, reached_m, one).tolist()) for one in points_m.T)
    limit_mps = min(way.approach[-1].speed_mps, way.run_out[0].speed_mps)
    return Lane(
        arms.index(way.link.from_lane),
        arms.index(way.link.to_lane),
        _TURNS.get(way.link.direction, STRAIGHT),
        line_m - from_m,
        exit_m - from_m,
        east_m,
        north_m,
        max(limit_mps, 1.0),
    )


def nearest_junction(network: RoadNetwork, place_m: tuple[float, float]) -> tuple[float, str]:
    """Of those that can be managed: how far away it is, and its id."""
    found = ((math.dist(network.nodes[one].place_m, place_m), one) for one in manageable(network))
    return min(found, default=(math.inf, ""))
