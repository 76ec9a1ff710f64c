"""The trips that a scenario asks for itself on a road network: listed cars and random arrivals."""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uavsim.behavior.config import CavConfig
from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Vector
from uavsim.params import did_you_mean
from uavsim.sim.randomness import Stream
from uavsim.sim.world.road_network import Nearest, RoadNetwork

_CAR = "passenger"
_HALF_LENGTH_M = 2.5  # of SUMO's usual car, whose position is that of its nose
_FARTHEST_M = 25.0  # from a place to its lane. It may be in the middle of a junction


class Departure(NamedTuple):
    """After its time, the fields are the words that SUMO takes."""

    time_s: float
    name: str
    from_edge: str
    to_edge: str
    lane: str = "best"
    from_m: str = "base"
    speed: str = "max"
    to_m: str = "max"


class Roads:
    """Where a car can get to."""

    def __init__(self, network: RoadNetwork) -> None:
        self.network, lanes = network, network.lanes
        self._next: dict[str, list[str]] = {
            lane.edge: [] for lane in network.roads if lane.allows(_CAR)
        }
        self._through: list[tuple[str, str]] = []
        for edge, onward in self._next.items():
            for link in network.links(edge):
                way = (lanes[link.from_lane], *network.inside(link), lanes[link.to_lane])
                if all(lane.allows(_CAR) for lane in way):
                    onward.append(way[-1].edge)
                    self._through += [(edge, way[-1].edge)] * (link.direction != "t")

    def beyond(self, edge: str) -> dict[str, None]:
        """It and the edges that can be reached from it, the nearest first."""
        found, queue = {edge: None}, [edge]
        for at in queue:
            for onward in self._next.get(at, ()):
                if onward not in found:
                    found[onward] = None
                    queue.append(onward)
        return found

    def ends(self) -> tuple[list[str], set[str]]:
        """The edges on which cars enter and leave: those at the rim, or all if it has none."""
        led_on, led_to = ({pair[side] for pair in self._through} for side in (0, 1))
        entries = [edge for edge in self._next if edge not in led_to]
        exits = {edge for edge in self._next if edge not in led_on}
        return entries or list(self._next), exits or set(self._next)


def departures(
    network: RoadNetwork, cavs: Sequence[CavConfig], rate_vph: float, seed: int
) -> Iterator[Departure]:
    """In order of time. A listed car that cannot get where it wants is refused at once."""
    roads = Roads(network)
    listed = sorted(_listed(cav, roads) for cav in cavs if not cav.agent_id)
    if rate_vph and not roads.ends()[0]:
        raise InputError("traffic.rate_vph: no lane of the network allows cars", "traffic.rate_vph")
    return heapq.merge(
        listed, _poisson(roads, rate_vph, Stream(seed, "traffic")) if rate_vph else ()
    )


def _poisson(roads: Roads, rate_vph: float, stream: Stream) -> Iterator[Departure]:
    """Each lane that leads in gets an equal share, and so does each that can be reached."""
    entries, exits = roads.ends()
    edges, time_s = roads.network.edges, 0.0
    starts = [edge for edge in entries for lane in edges[edge] if lane.allows(_CAR)]
    goals: dict[str, list[str]] = {}
    for number in itertools.count(1):
        time_s -= 3600 / rate_vph * math.log(1 - stream.uniform())
        if (start := starts[stream.below(len(starts))]) not in goals:
            reached = list(roads.beyond(start))
            ends = [edge for edge in reached[1:] if edge in exits] or reached[-1:]
            goals[start] = [edge for edge in ends for lane in edges[edge] if lane.allows(_CAR)]
        yield Departure(
            time_s, f"car-{number}", start, goals[start][stream.below(len(goals[start]))]
        )


def _listed(cav: CavConfig, roads: Roads) -> Departure:
    network = roads.network

    def refused(problem: str) -> InputError:
        return InputError(f"{cav.node_id}: {problem}.", cav.node_id)

    def edge_named(key: str, other_key: str, name: str) -> str:
        if not name:
            raise refused(f"on a road network it needs an edge as `{key}`, or a `{other_key}`")
        if name not in network.edges:
            problem = f"{key}: the network has no edge {quoted(name)}."
            raise InputError(
                f"{cav.node_id}: {problem}{did_you_mean(name, network.edges)}", cav.node_id
            )
        return name

    def lane_near(key: str, place_m: Vector, yaw_rad: float | None) -> Nearest:
        point_m = np.add([place_m[:2]], network.offset_m)
        yaws_rad = None if yaw_rad is None else np.array([yaw_rad])
        if not (found := next(network.nearest(point_m, yaws_rad, _FARTHEST_M))):
            way = "" if yaw_rad is None else " that runs its way"
            cure = "Give the network that these positions were made for"
            raise refused(f"its {key} is over {_FARTHEST_M:g} m from any lane{way}. {cure}")
        return found

    trip = Departure(cav.depart_s, cav.node_id, "", "")
    if cav.spawn_m:
        start = lane_near("spawn_position", cav.spawn_m, cav.spawn_yaw_rad)
        from_m = _position_m(start, _HALF_LENGTH_M)
        trip = trip._replace(
            from_edge=start.lane.edge, lane=str(start.lane.number), from_m=from_m, speed="0"
        )
    else:
        trip = trip._replace(from_edge=edge_named("from", "spawn_position", cav.from_arm))
    reached = roads.beyond(trip.from_edge)
    if cav.destination_m:
        end = lane_near("destination", cav.destination_m, None)
        trip = trip._replace(to_edge=end.lane.edge, to_m=_position_m(end, 0.0))
    else:
        trip = trip._replace(to_edge=edge_named("to", "destination", cav.to_arm))
    if trip.to_edge not in reached:
        edges = f"from the edge {quoted(trip.from_edge)} to {quoted(trip.to_edge)}"
        raise refused(f"no road for cars leads {edges}")
    return trip


def _position_m(found: Nearest, ahead_m: float) -> str:
    share = min((found.along_m + ahead_m) / max(float(found.lane.reached_m[-1]), 1e-3), 1.0)
    return f"{max(share * found.lane.length_m - 0.3 * (share == 1), 0.0):.2f}"
