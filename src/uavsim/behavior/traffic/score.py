"""What happened to the traffic, measured on the truth and never on what nodes say."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uavsim.behavior.exchange import PERIOD_S, Sighting
from uavsim.behavior.traffic.trips import AT_A_STOP, TrafficSource, Trip
from uavsim.behavior.vehicle_build import STANDING_MPS
from uavsim.sim.physics.encounters import ENCOUNTER, find_encounters
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.simulation import Simulation

NEAR_M = 0.5
_TOUCHING_M = 1e-3
_APART_TICKS = TICKS_PER_S  # a pair that meets again sooner is still in the same encounter
_HARD_BRAKE_MPS2, _EASED_OFF_MPS2 = 3.0, 1.0
_PAIRS_A_VEHICLE = 16


@dataclass
class Tally:
    """One trip's."""

    near_misses: int = 0
    collisions: int = 0
    hard_brakes: int = 0
    least_gap_m: float | None = None
    least_time_to_collision_s: float | None = None
    delay_s: float | None = None  # known once it has left
    moved_tick: int = 0
    speed_mps: float = 0.0
    is_braking_hard: bool = False
    earlier_collisions: int | None = None  # of its body


@dataclass
class _Encounter:
    last_tick: int
    has_touched: bool = False


class TrafficScore:
    """Each trip's delay, near misses, collisions and hard brakes."""

    unsaved = ("_simulation", "_traffic", "_world", "_bodies", "_found", "_stranded_s")

    def __init__(
        self,
        simulation: Simulation,
        traffic: TrafficSource | None,
        world: int,
        first_traffic_track: int,
        stranded_s: float,
    ) -> None:
        self.tallies: dict[Trip, Tally] = {}
        self.near_misses = 0
        self._simulation, self._traffic, self._world = simulation, traffic, world
        self.take_arrays()
        self._first_traffic_track, self._stranded_s = first_traffic_track, stranded_s
        self._open: dict[tuple[int, int], _Encounter] = {}

    def take_arrays(self) -> None:
        self._bodies = self._simulation.state.bodies
        count = len(self._simulation.specs[self._world].vehicles)
        self._found: Array = np.zeros(_PAIRS_A_VEHICLE * count, ENCOUNTER)

    @property
    def _tick(self) -> int:
        return int(self._simulation.state.worlds["tick"][self._world])

    def add(self, trip: Trip) -> None:
        self.tallies[trip] = Tally(moved_tick=trip.due_tick)

    def watch(self, tick: int, trips: Sequence[Trip], sightings: Sequence[Sighting]) -> None:
        """`trips` are those on the scene, each with its sighting."""
        for trip, seen in zip(trips, sightings, strict=True):
            tally = self.tallies[trip]
            if tally.earlier_collisions is None:
                tally.earlier_collisions = int(self._bodies["collisions"][trip.body])
            braking_mps2 = (tally.speed_mps - seen.speed_mps) / PERIOD_S
            if braking_mps2 >= _HARD_BRAKE_MPS2 and not tally.is_braking_hard:
                tally.hard_brakes, tally.is_braking_hard = tally.hard_brakes + 1, True
            elif braking_mps2 <= _EASED_OFF_MPS2:
                tally.is_braking_hard = False
            tally.speed_mps = seen.speed_mps
            if abs(seen.speed_mps) > STANDING_MPS:
                tally.moved_tick = tick
        if len(trips) > 1:
            order = sorted(range(len(trips)), key=lambda number: sightings[number].x_m)
            present = np.array([trips[number].body for number in order])
            if count := find_encounters(self._bodies, present, NEAR_M, self._found):
                self._note(tick, {trip.body: trip for trip in trips}, self._found[:count].tolist())

    def _note(self, tick: int, by_body: dict[int, Trip], found: list[Any]) -> None:
        self._open = {
            pair: one for pair, one in self._open.items() if tick - one.last_tick <= _APART_TICKS
        }
        for gap_m, collision_in_s, *bodies in found:
            first, second = sorted((by_body[body] for body in bodies), key=lambda trip: trip.track)
            if np.ptp(self._bodies["z_m"][bodies]) > self._bodies["height_m"][bodies].max():
                continue
            has_hit = (self._bodies["contact_tick"][bodies] > tick - PERIOD_S * TICKS_PER_S).all()
            touches = gap_m < _TOUCHING_M or (has_hit and gap_m < NEAR_M)
            if touches and self._traffic:
                self._traffic.touch(first, second, tick)
            if not (first.node_id or second.node_id):
                continue
            change = 0
            if (pair := (first.track, second.track)) not in self._open:
                self._open[pair], change = _Encounter(tick), 1
            encounter = self._open[pair]
            encounter.last_tick = tick
            if touches and not encounter.has_touched:
                encounter.has_touched, change = True, change - 1  # it was no miss after all
            self.near_misses += change
            for tally in (self.tallies[first], self.tallies[second]):
                tally.near_misses += change
                tally.least_gap_m = _least(tally.least_gap_m, gap_m)
                tally.least_time_to_collision_s = _least(
                    tally.least_time_to_collision_s, collision_in_s
                )

    def finish(self, trip: Trip, tick: int) -> None:
        """Call it while the trip still has its body."""
        tally = self.tallies[trip]
        tally.collisions, tally.delay_s = self._collisions(trip), self._delay_s(trip, tick)

    def _collisions(self, trip: Trip) -> int:
        tally = self.tallies[trip]
        if trip.collisions is not None:
            return trip.collisions
        if trip.left_tick is not None or tally.earlier_collisions is None:
            return tally.collisions
        return int(self._bodies["collisions"][trip.body]) - tally.earlier_collisions

    def _delay_s(self, trip: Trip, tick: int) -> float:
        assert self._traffic
        if (known_s := self.tallies[trip].delay_s) is not None:
            return known_s
        if trip.entered_tick is None:
            return (tick - trip.due_tick) / TICKS_PER_S
        return self._traffic.delay_s(trip, tick)

    def standing_count(self) -> int:
        """Of the traffic's cars on the road."""
        trips = self._traffic.on_road.values() if self._traffic else ()
        return sum(
            abs(self.tallies[trip].speed_mps) <= STANDING_MPS for trip in trips if trip.node_id
        )

    def recent(self, span_s: float) -> tuple[float, float]:
        """Cars an hour over the last `span_s`, and the mean delay of those and of all still due."""
        tick = self._tick
        since_tick = max(tick - span_s * TICKS_PER_S, 0)
        trips = [
            trip
            for trip in self.tallies
            if trip.node_id
            and trip.track >= self._first_traffic_track
            and (trip.left_tick is None or trip.left_tick > since_tick)
        ]
        if not (trips and tick):
            return 0.0, 0.0
        through = sum(trip.left_tick is not None for trip in trips)
        delay_s = statistics.fmean(self._delay_s(trip, tick) for trip in trips)
        return round(3600 * TICKS_PER_S * through / (tick - since_tick), 1), round(delay_s, 3)

    def rows(self) -> list[dict[str, Any]]:
        """One for each node that was due, whether or not it got through."""
        tick, junctions = self._tick, self._simulation.specs[self._world].layout.junctions
        rows = []
        for trip, tally in self.tallies.items():
            if not trip.node_id:
                continue
            junction = junctions[trip.junction] if trip.lane >= 0 else None
            lane = junction.lanes[trip.lane] if junction else None
            is_traffic = trip.track >= self._first_traffic_track
            outcome = _outcome(trip, tally, tick, self._stranded_s)
            rows.append(
                {
                    "node_id": trip.node_id,
                    "outcome": outcome if is_traffic else "agent",
                    "stranded_because": trip.waits_for or None if outcome == "stranded" else None,
                    "connected": trip.is_connected,
                    "junction": trip.junction if lane else None,
                    "from": junction.arms[lane.entry] if junction and lane else None,
                    "to": junction.arms[lane.exit] if junction and lane else None,
                    "turn": lane.turn if lane else None,
                    **(self._traffic.ends(trip) if self._traffic and is_traffic else {}),
                    "due_s": trip.due_tick / TICKS_PER_S,
                    "entered_s": _seconds(trip.entered_tick),
                    "left_s": _seconds(trip.left_tick),
                    "delay_s": round(self._delay_s(trip, tick), 3) if is_traffic else None,
                    "collisions": self._collisions(trip),
                    "near_misses": tally.near_misses,
                    "least_gap_m": tally.least_gap_m,
                    "least_time_to_collision_s": tally.least_time_to_collision_s,
                    "hard_brakes": tally.hard_brakes,
                }
            )
        return rows

    def metrics(self) -> dict[str, Any]:
        rows, hours = self.rows(), self._tick / TICKS_PER_S / 3600
        outcomes = [row["outcome"] for row in rows]
        delays_s = [row["delay_s"] for row in rows if row["delay_s"] is not None]
        reasons = (row["stranded_because"] for row in rows)
        return {
            "near_misses": self.near_misses,
            "throughput_vph": round(outcomes.count("through") / hours, 1) if hours else 0.0,
            "mean_delay_s": round(statistics.fmean(delays_s), 3) if delays_s else None,
            "max_delay_s": max(delays_s, default=None),
            "vehicles": {
                "due": len(delays_s),
                **{
                    one: outcomes.count(one)
                    for one in ("through", "driving", "stranded", "waiting")
                },
                "collided": sum(row["collisions"] > 0 for row in rows),
            },
            "stranded_because": dict(sorted(Counter(filter(None, reasons)).items())),
        }


def _least(so_far: float | None, value: float) -> float | None:
    if value == float("inf"):
        return so_far
    return round(value if so_far is None else min(so_far, value), 3)


def _seconds(tick: int | None) -> float | None:
    return None if tick is None else tick / TICKS_PER_S


def _outcome(trip: Trip, tally: Tally, tick: int, stranded_s: float) -> str:
    if trip.entered_tick is None:
        return "waiting"
    if trip.left_tick is not None:
        return "through"
    still_ticks = tick - max(tally.moved_tick, trip.entered_tick)
    is_stranded = still_ticks > stranded_s * TICKS_PER_S and trip.waits_for != AT_A_STOP
    return "stranded" if is_stranded else "driving"
