"""The collisions on a road network: those that SUMO finds, and contacts that it cannot judge."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from uavsim.behavior.traffic.trips import Trip
from uavsim.behavior.vehicle_build import STANDING_MPS
from uavsim.sim.physics.motion import QUIET_TICKS
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.simulation import Simulation

KEPT_COLLISIONS = 1000


class Collision(NamedTuple):
    time_s: float
    east_m: float
    north_m: float
    collider: str
    victim: str
    kind: str
    is_ours: bool  # an agent is in it, or the collider has a planner


class Collisions:
    """Counts them on the bodies and the trips, and lists the last."""

    unsaved = ("_simulation",)

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self.listed: deque[Collision] = deque(maxlen=KEPT_COLLISIONS)
        self._touched: dict[tuple[int, int], int] = {}  # when each pair of tracks last did

    @property
    def _table(self) -> Array:
        return self._simulation.state.bodies

    def note(self, collider: Trip, victim: Trip, kind: str, tick: int) -> None:
        """As the physics counts it, contact that goes on is one collision."""
        if self._stands(collider) and not self._stands(victim):  # SUMO names them in any order
            collider, victim = victim, collider
        table, pair, bodies = self._table, (collider, victim), [collider.body, victim.body]
        table["collisions"][bodies] += tick - table["contact_tick"][bodies] > QUIET_TICKS
        table["contact_tick"][bodies] = tick
        recent = {key: at for key, at in self._touched.items() if tick - at <= TICKS_PER_S}
        tracks = min(collider.track, victim.track), max(collider.track, victim.track)
        self._touched = recent | {tracks: tick}
        if tracks in recent:
            return
        for trip in pair:
            trip.collisions = None if trip.collisions is None else trip.collisions + 1
        east_m, north_m = (round(float(table[one][bodies].mean()), 1) for one in ("x_m", "y_m"))
        is_ours = collider.is_connected or collider.lane >= 0 or _is_agent(victim)
        names = self._name_of(collider), self._name_of(victim)
        self.listed.append(Collision(tick / TICKS_PER_S, east_m, north_m, *names, kind, is_ours))

    def _name_of(self, trip: Trip) -> str:
        if _is_agent(trip):
            return self._simulation.agents[trip.body].agent_id
        return trip.node_id or "a person"

    def touch(
        self, first: Trip, second: Trip, tick: int, are_crossing: Callable[[Trip, Trip], bool]
    ) -> None:
        """Two bodies overlap. SUMO judges its own, but for those that cross a managed junction."""
        agent_count = _is_agent(first) + _is_agent(second)
        if agent_count == 1 or (not agent_count and are_crossing(first, second)):
            if self._blame(first, second) < self._blame(second, first):
                first, second = second, first
            self.note(first, second, "contact", tick)

    def _stands(self, trip: Trip) -> bool:
        """One of SUMO's that stands has run into nothing."""
        body = self._table[trip.body]
        return (
            not _is_agent(trip) and math.hypot(body["east_mps"], body["north_mps"]) < STANDING_MPS
        )

    def _blame(self, own: Trip, other: Trip) -> float:
        """How squarely it faces the other."""
        body, theirs = self._table[own.body], self._table[other.body]
        bearing_rad = math.atan2(theirs["y_m"] - body["y_m"], theirs["x_m"] - body["x_m"])
        return math.cos(bearing_rad - body["yaw_rad"])


def _is_agent(trip: Trip) -> bool:
    """Only an agent's collisions are counted by the physics."""
    return trip.collisions is None
