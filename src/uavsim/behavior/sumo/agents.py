"""The scene's own agents among SUMO's traffic."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from uavsim.behavior.exchange import Sighting
from uavsim.behavior.sumo.mirrors import (
    Line,
    blockages,
    give_way_m,
    lines_ahead,
    lines_of,
    mirrors_of,
)
from uavsim.behavior.traffic.trips import Trip
from uavsim.behavior.traffic.ways import Ways
from uavsim.errors import InputError
from uavsim.sim.world.road_network import RoadNetwork
from uavsim.sumo_worker.names import MIRROR

_INDICATING_S = 4.0  # before an agent changes lane, SUMO sees it in the new one too


class MirroredAgents:
    """SUMO's vehicles see each as one of their own. One with services obeys the network's lines."""

    unsaved = ("_network", "_managed", "_ways", "_lines", "_solids", "_blockages")

    def __init__(self, network: RoadNetwork, managed: Collection[str]) -> None:
        self._network, self._managed = network, managed
        self._mirrors: dict[str, list[float]] = {}  # as SUMO was last told
        self._states: dict[str, dict[str, str]] = {}  # of the lines ahead of each, by their lanes
        self._stopped_at: dict[str, list[str]] = {}

    def follow(self, ways: Ways, driving: Iterable[str]) -> None:
        self._ways, self._solids = ways, ways.solids
        self._blockages = blockages(self._network, self._solids)
        self._lines: dict[str, list[list[Line]]] = {}
        for node_id in driving:
            paths = ways.paths[node_id]
            try:
                self._lines[node_id] = [
                    lines_of(self._network, one, self._managed) for one in paths
                ]
            except ValueError as error:
                cure = "Give it waypoints along the lanes"
                raise InputError(
                    f"{node_id}: its route is off the network: {error}. {cure}.", node_id
                ) from None

    def _ahead(self, trip: Trip, seen: Sighting) -> list[Line]:
        if trip.node_id not in self._lines:
            return []
        path, lines = self._ways.paths[trip.node_id][trip.leg], self._lines[trip.node_id][trip.leg]
        return lines_ahead(lines, path, trip.along_m + seen.length_m / 2)

    def orders(self, trips: Sequence[Trip], sightings: Sequence[Sighting]) -> dict[str, Any]:
        """The mirrors that have changed, and the links whose states are wanted."""
        if (solids := self._ways.solids) is not self._solids:
            self._solids, self._blockages = solids, blockages(self._network, solids)
        before, self._mirrors, links = self._mirrors, dict(self._blockages), {}
        for trip, seen in zip(trips, sightings, strict=True):
            name, ahead = f"{MIRROR}{trip.track}", self._ahead(trip, seen)
            soon_m = _INDICATING_S * seen.speed_mps + seen.length_m
            lanes = (line.to_lane for line in ahead if line.is_sideways and line.along_m < soon_m)
            own = mirrors_of(self._network, seen, next(lanes, ""))
            self._mirrors |= {name + suffix: mirror for suffix, mirror in own.items()}
            if own and (ends := [line[1:3] for line in ahead if not line.is_sideways]):
                links[name] = ends
        changes: dict[str, Any] = dict.fromkeys(
            name for name in before if name not in self._mirrors
        )
        east_m, north_m = self._network.shift_m
        for name, mirror in self._mirrors.items():
            if mirror != before.get(name):
                changes[name] = [mirror[0] - east_m, mirror[1] - north_m, *mirror[2:]]
        return {"mirrors": changes, "links": links}

    def hear(self, report: Mapping[str, Any]) -> None:
        self._states = report.get("links", self._states)

    def give_way(self, trips: Sequence[Trip], sightings: list[Sighting]) -> None:
        """Tell each agent's planner of the first line that it may not pass."""
        for number, (trip, seen) in enumerate(zip(trips, sightings, strict=True)):
            ahead = [line for line in self._ahead(trip, seen) if not line.is_sideways]
            if ahead and (name := f"{MIRROR}{trip.track}") in self._states:
                stopped_at = self._stopped_at.setdefault(name, [])
                to_line_m = give_way_m(ahead, self._states[name], seen.speed_mps, stopped_at)
                sightings[number] = seen._replace(give_way_m=to_line_m)
