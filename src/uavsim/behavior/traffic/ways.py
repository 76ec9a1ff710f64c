"""The world's side of where cars with planners drive: which leg, and what is solid on it."""

import math
from collections.abc import Sequence

from uavsim.behavior.driving.crossing import Crossing
from uavsim.behavior.driving.legs import path_of
from uavsim.behavior.exchange import Resident, Sighting
from uavsim.behavior.traffic.solids import Solids
from uavsim.behavior.traffic.trips import Trip
from uavsim.behavior.vehicle_build import Build
from uavsim.geometry.pose import Vector
from uavsim.sim.simulation import Simulation


class Ways:
    """It keeps no state but in the trips."""

    def __init__(
        self,
        simulation: Simulation,
        world: int,
        crossings: Sequence[Crossing],
        residents: Sequence[Resident],
        traffic_build: Build | None,
    ) -> None:
        self._simulation, self._world = simulation, world
        self._crossings, self._traffic_build = crossings, traffic_build
        self._residents = {one.node_id: one for one in residents}
        self.paths = {
            one.node_id: [path_of(one, leg, crossings) for leg in range(len(one.legs))]
            for one in residents
        }
        self._solids = Solids(simulation.specs[world].layout)

    @property
    def solids(self) -> Solids:
        """As they stand now, since a model may be spawned at any time."""
        if (layout := self._simulation.specs[self._world].layout) is not self._solids.layout:
            self._solids = Solids(layout)
        return self._solids

    def of_agent(self, trip: Trip, seen: Sighting, target_m: Vector | None) -> Sighting:
        """Move an agent's trip on along its route. It may have left that for `target_m`."""
        legs, paths = self._residents[trip.node_id].legs, self.paths[trip.node_id]
        trip.along_m, _ = paths[trip.leg].locate(seen.x_m, seen.y_m, trip.along_m)
        if trip.along_m >= legs[trip.leg].until_m and not target_m:
            trip.leg = (trip.leg + 1) % len(legs)
            path = paths[trip.leg]
            trip.along_m, _ = path.locate(seen.x_m, seen.y_m, None if path.lane else 0.0)
        leg, body = legs[trip.leg], self._simulation.agents[trip.body].built.body
        if leg.lane >= 0:  # its results name the last junction that it took
            trip.junction, trip.lane = leg.junction, leg.lane
        if target_m:
            clear_m = self.solids.clear_towards_m(seen, body, target_m)
        else:
            clear_m = self.solids.clear_m(seen, body, paths[trip.leg], trip.along_m)
        if not target_m and trip.along_m + clear_m + seen.length_m / 2 > leg.until_m:
            after, path = legs[number := (trip.leg + 1) % len(legs)], paths[number]
            from_m = path.locate(after.east_m[0], after.north_m[0])[0] if path.lane else 0.0
            beyond_m = self.solids.clear_m(seen, body, path, from_m)
            clear_m = leg.until_m - trip.along_m + beyond_m
        return seen._replace(junction=leg.junction, lane=leg.lane, leg=trip.leg, clear_m=clear_m)

    def of_traffic(self, trip: Trip, seen: Sighting) -> Sighting:
        """For a car that crosses one junction."""
        assert self._traffic_build
        path = self._crossings[trip.junction].path(trip.lane, self._traffic_build)
        body = self._simulation.agents[trip.body].built.body
        clear_m = self.solids.clear_m(seen, body, path, None)
        return seen if clear_m == math.inf else seen._replace(clear_m=clear_m)
