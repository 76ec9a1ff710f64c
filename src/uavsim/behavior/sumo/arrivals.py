"""The trips that a scenario asks for itself on a road network: listed cars and random arrivals."""

import functools
import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from uavsim.behavior.config import CavConfig
from uavsim.behavior.sumo.places import (
    CAR,
    FARTHEST_M,
    NearPlace,
    Place,
    Places,
    equally_near,
    start_among,
)
from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Vector
from uavsim.params import did_you_mean
from uavsim.sim.randomness import Stream
from uavsim.sim.world.road_network import RoadNetwork

_HALF_LENGTH_M = 2.5  # of SUMO's usual car, whose position is that of its nose
_ROAD_WIDTH_M = 8.0  # a lane this much further than the nearest may stand in for it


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
    via_edge: str = ""  # the next, on a trip that comes back to its first edge


class Roads:
    """Where a car can get to."""

    def __init__(self, network: RoadNetwork) -> None:
        self.network, lanes = network, network.lanes
        self._next: dict[str, list[str]] = {
            lane.edge: [] for lane in network.roads if lane.allows(CAR)
        }
        self._through: list[tuple[str, str]] = []
        for edge, onward in self._next.items():
            for link in network.links(edge):
                way = (lanes[link.from_lane], *network.inside(link), lanes[link.to_lane])
                if all(lane.allows(CAR) for lane in way):
                    onward.append(way[-1].edge)
                    self._through += [(edge, way[-1].edge)] * (link.direction != "t")

    @functools.cached_property
    def places(self) -> Places:
        return Places(self.network)

    def after(self, edge: str) -> dict[str, str]:
        """The edges that its end leads to, the nearest first, each with the first on its way."""
        found = {onward: onward for onward in self._next.get(edge, ())}
        queue = list(found)
        for at in queue:
            for onward in self._next.get(at, ()):
                if onward not in found:
                    found[onward] = found[at]
                    queue.append(onward)
        return found

    def beyond(self, edge: str) -> dict[str, None]:
        """It and the edges that can be reached from it, the nearest first."""
        return dict.fromkeys((edge, *self.after(edge)))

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
    listed = sorted(_listed(cav, roads, seed) for cav in cavs if not cav.agent_id)
    if rate_vph and not roads.ends()[0]:
        raise InputError("traffic.rate_vph: no lane of the network allows cars", "traffic.rate_vph")
    return heapq.merge(
        listed, _poisson(roads, rate_vph, Stream(seed, "traffic")) if rate_vph else ()
    )


def _poisson(roads: Roads, rate_vph: float, stream: Stream) -> Iterator[Departure]:
    """Each lane that leads in gets an equal share, and so does each that can be reached."""
    entries, exits = roads.ends()
    edges, time_s = roads.network.edges, 0.0
    starts = [edge for edge in entries for lane in edges[edge] if lane.allows(CAR)]
    goals: dict[str, list[str]] = {}
    for number in itertools.count(1):
        time_s -= 3600 / rate_vph * math.log(1 - stream.uniform())
        if (start := starts[stream.below(len(starts))]) not in goals:
            reached = list(roads.beyond(start))
            ends = [edge for edge in reached[1:] if edge in exits] or reached[-1:]
            goals[start] = [edge for edge in ends for lane in edges[edge] if lane.allows(CAR)]
        yield Departure(
            time_s, f"car-{number}", start, goals[start][stream.below(len(goals[start]))]
        )


def _listed(cav: CavConfig, roads: Roads, seed: int) -> Departure:
    trip = Departure(cav.depart_s, cav.node_id, "", "")
    if cav.spawn_m:
        near = _around(cav, "spawn_position", cav.spawn_m, roads)
        if not (start := start_among(near, cav.spawn_yaw_rad)):
            problem = f"its spawn_position faces against the lane {quoted(near[0].place.lane.id)}"
            raise _refused(cav, f"{problem}. Its fifth number is the yaw, clockwise from east")
        from_m = f"{start.position_m(_HALF_LENGTH_M):.2f}"
        trip = trip._replace(lane=str(start.lane.number), from_m=from_m, speed="0")
    else:
        start = Place(roads.network.edges[_edge(cav, "from", cav.from_arm, roads)][0], 0.0)
    trip = trip._replace(from_edge=start.lane.edge)
    if cav.destination_m:
        near = _around(cav, "destination", cav.destination_m, roads)
        return _to_place(cav, trip, start, near, roads)
    reached = list(roads.beyond(trip.from_edge))
    if cav.spawn_m and not cav.to_arm:
        far = reached[len(reached) // 2 :]
        return trip._replace(to_edge=far[Stream(seed, "destination", cav.node_id).below(len(far))])
    if _edge(cav, "to", cav.to_arm, roads) not in reached:
        raise _no_road(cav, trip.from_edge, cav.to_arm)
    return trip._replace(to_edge=cav.to_arm)


def _to_place(
    cav: CavConfig, trip: Departure, start: Place, near: list[NearPlace], roads: Roads
) -> Departure:
    """To the nearest lane that it can reach, round the block if that runs the other way."""
    edge, onward = trip.from_edge, roads.after(trip.from_edge)
    ranks = {name: rank for rank, name in enumerate(onward)}

    def is_ahead(end: Place) -> bool:
        return end.lane.edge == edge and end.position_m() >= start.position_m()

    beside = (one for one in near if one.away_m <= near[0].away_m + _ROAD_WIDTH_M)
    if not (ends := [one for one in beside if is_ahead(one.place) or one.place.lane.edge in ranks]):
        if near[0].place.lane.edge == edge:
            raise _refused(cav, "its destination lies behind it, and no road leads back there")
        raise _no_road(cav, edge, near[0].place.lane.edge)
    end = min(
        (one.place for one in equally_near(ends)),
        key=lambda one: -1 if is_ahead(one) else ranks[one.lane.edge],
    )
    least_m = start.position_m(_HALF_LENGTH_M) if is_ahead(end) else 0.0
    return trip._replace(
        to_edge=end.lane.edge,
        to_m=f"{max(end.position_m(), least_m):.2f}",
        via_edge=onward[edge] if end.lane.edge == edge and not is_ahead(end) else "",
    )


def _refused(cav: CavConfig, problem: str) -> InputError:
    return InputError(f"{cav.node_id}: {problem}.", cav.node_id)


def _no_road(cav: CavConfig, start: str, end: str) -> InputError:
    return _refused(cav, f"no road for cars leads from the edge {quoted(start)} to {quoted(end)}")


def _edge(cav: CavConfig, key: str, name: str, roads: Roads) -> str:
    if not name:
        other_key = "spawn_position" if key == "from" else "destination"
        raise _refused(cav, f"on a road network it needs an edge as `{key}`, or a `{other_key}`")
    if name not in (edges := roads.network.edges):
        problem = f"{key}: the network has no edge {quoted(name)}.{did_you_mean(name, edges)}"
        raise InputError(f"{cav.node_id}: {problem}", cav.node_id)
    return name


def _around(cav: CavConfig, key: str, place_m: Vector, roads: Roads) -> list[NearPlace]:
    if not (near := roads.places.around(place_m)):
        cure = "Give the network that these positions were made for"
        raise _refused(cav, f"its {key} is over {FARTHEST_M:g} m from any lane for cars. {cure}")
    return near
