"""A vehicle's time on the scene, and what any source of traffic offers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from uavsim.behavior.exchange import NodeCommand, Sighting
from uavsim.sim.randomness import Stream
from uavsim.sim.records import BODY, Array

AT_A_STOP = "its route has it stop here"  # which is no way of being stranded

_Motion = tuple[float, float, float, float, float, float, float, float]
_FIELDS = BODY.names or ()
_SEEN = """
    x_m y_m z_m yaw_rad cos_yaw sin_yaw east_mps north_mps half_length_m half_width_m height_m
"""
_COLUMNS = [_FIELDS.index(name) for name in _SEEN.split()]


@dataclass(eq=False)
class Trip:
    """One vehicle's time on the scene. An agent's lasts for the whole episode."""

    node_id: str
    track: int
    junction: int = -1
    lane: int = -1
    due_tick: int = 0
    body: int = -1
    entered_tick: int | None = None
    left_tick: int | None = None
    is_connected: bool = True
    leg: int = 0  # of an agent's route
    along_m: float = 0.0  # of that leg
    waits_for: str = ""
    collisions: int | None = None  # unless the physics counts them on its body


class TrafficSource(Protocol):
    """Moves the vehicles of the pool on and off the scene."""

    on_road: dict[str, Trip]

    @property
    def is_over(self) -> bool: ...

    def advance(self, tick: int, agents: Sequence[Trip], seen: list[Sighting]) -> Sequence[Trip]:
        """Bring the traffic to this tick. Returns the trips that have become due.

        `seen` are the sightings of `agents`, to which it may add where they have to give way.
        """

    def leaving(self) -> Sequence[Trip]:
        """Those that have reached their end, and still have their bodies."""

    def retire(self, trip: Trip, tick: int) -> None: ...

    def sightings(self) -> list[Sighting]:
        """Of `on_road`, in its order."""

    def drive(self, commands: Sequence[NodeCommand]) -> Sequence[NodeCommand]:
        """Takes those that it carries out itself, and returns the others."""

    def halt(self) -> None:
        """After `drive`: the services have fallen silent."""

    def touch(self, first: Trip, second: Trip, tick: int) -> None:
        """Two bodies overlap."""

    def delay_s(self, trip: Trip, tick: int) -> float:
        """The time that a trip on the road has lost so far."""

    def ends(self, trip: Trip) -> dict[str, Any]:
        """Its row's `from` and `to`, if those are no junction's arms."""

    def bodies(self) -> Iterable[int]:
        """All that are on the scene."""

    def renumber(self, bodies: Mapping[int, int]) -> None: ...

    def check_savable(self) -> None:
        """Raise `InputError` if it cannot go on from a snapshot."""

    def resume(self, trip_count: int, tick: int) -> None:
        """After its attributes were loaded."""

    def metrics(self) -> dict[str, Any]: ...

    def failures(self) -> Iterable[str]: ...

    def close(self) -> None: ...


def is_connected(seed: int, name: str, share: float) -> bool:
    """A car that is connected at one share is so at every higher one."""
    return share >= 1 or (share > 0 and Stream(seed, name, "connected").uniform() < share)


def motions(bodies: Array, trips: Iterable[Trip]) -> list[_Motion]:
    """For each trip, the fields of its `Sighting` from `x_m` to `height_m`."""
    table = bodies.view(np.float64).reshape(-1, len(_FIELDS))
    rows = table.take([trip.body for trip in trips], 0).take(_COLUMNS, 1).tolist()
    return [
        (x_m, y_m, z_m, yaw_rad, cos * east_mps + sin * north_mps, 2 * long_m, 2 * wide_m, tall_m)
        for x_m, y_m, z_m, yaw_rad, cos, sin, east_mps, north_mps, long_m, wide_m, tall_m in rows
    ]


def sightings_of(bodies: Array, trips: Sequence[Trip]) -> list[Sighting]:
    if not trips:
        return []
    return [
        Sighting(trip.track, trip.node_id, *motion, trip.junction, trip.lane, 0, trip.is_connected)
        for trip, motion in zip(trips, motions(bodies, trips), strict=True)
    ]
