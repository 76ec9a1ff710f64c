"""Moving a connected car over, within its lane, to pass one that waits to turn across it.

Many networks let that car wait with a corner in the oncoming lane. SUMO's drivers go through it.
Points are complex numbers, x + y·j, in metres.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable

from libsumo import edge, lane, simulation, vehicle

_CLEARANCE_M, _SIDEWAYS_MPS = 0.15, 1.2


@functools.cache
def _shape(lane_id: str) -> list[complex]:
    return [complex(*point[:2]) for point in lane.getShape(lane_id)]


def _left_of(line: list[complex], point: complex) -> float:
    """The distance from the nearest place on the line, negative to its right."""
    offsets = []
    for start, end in itertools.pairwise(line):
        if length_m := abs(end - start):
            local = (point - start) / (end - start) * length_m
            beyond_m = max(-local.real, local.real - length_m, 0.0)
            offsets.append((abs(complex(beyond_m, local.imag)), local.imag))
    away_m, left_m = min(offsets, default=(float("inf"), 1.0))
    return away_m if left_m > 0 else -away_m


@functools.lru_cache(2**16)
def _room_m(own_lane: str, waiting_lane: str, length_m: float, width_m: float) -> tuple[float, int]:
    """From the middle of a lane to a car at the end of another, and 1 if that is on the left."""
    shape = _shape(waiting_lane)
    nose = shape[-1]
    tail, rest_m = shape[0], length_m
    for start, end in itertools.pairwise(reversed(shape)):
        if (step_m := abs(end - start)) > rest_m:
            tail = start + (end - start) * rest_m / step_m
            break
        rest_m -= step_m
    if tail == nose:
        return float("inf"), 1
    across = 0.5j * width_m * (nose - tail) / abs(nose - tail)
    side = 1 if _left_of(_shape(own_lane), tail) > 0 else -1
    corners = (nose + across, nose - across)
    nearest_m = min((_left_of(_shape(own_lane), one) for one in corners), key=abs)
    return (side * nearest_m if abs(nearest_m) < width_m else abs(nearest_m)), side


class Swerving:
    def __init__(self) -> None:
        self._waiting_lanes: defaultdict[str, list[str]] = defaultdict(list)  # by junction
        for name in lane.getIDList():
            if name.startswith(":") and any(link[4] for link in lane.getLinks(name)):
                self._waiting_lanes[edge.getToJunction(lane.getEdgeID(name))].append(name)
        self._moved: dict[str, None] = {}

    def steer(self, inside: Iterable[str], arrived: Iterable[str]) -> None:
        """After a step. `inside` are the connected cars in SUMO's own junctions."""
        for name in arrived:
            self._moved.pop(name, None)
        wanted_m = dict.fromkeys(self._moved, 0.0)
        wanted_m |= {name: left_m for name in inside if (left_m := self._wanted_m(name))}
        most_m = _SIDEWAYS_MPS * simulation.getDeltaT()
        for name, goal_m in wanted_m.items():
            if not vehicle.getLaneID(name):  # it is parked, or being teleported
                continue
            left_m = vehicle.getLateralLanePosition(name)
            left_m = max(left_m - most_m, min(left_m + most_m, goal_m))
            vehicle.setLateralLanePosition(name, left_m)
            self._moved[name] = None
            if not left_m:
                del self._moved[name]

    def _wanted_m(self, name: str) -> float:
        own_lane, half_m = vehicle.getLaneID(name), vehicle.getWidth(name) / 2
        waiting_lanes = self._waiting_lanes.get(edge.getToJunction(vehicle.getRoadID(name)), ())
        if own_lane in waiting_lanes:
            return 0.0
        wanted_m = 0.0
        for other_lane in waiting_lanes:
            for other in lane.getLastStepVehicleIDs(other_lane)[-1:]:
                if lane.getLinks(other_lane)[0][4] == own_lane:  # it follows this car
                    continue
                size_m = vehicle.getLength(other), vehicle.getWidth(other)
                room_m, side = _room_m(own_lane, other_lane, *size_m)
                if room_m > 0:  # otherwise their ways cross, and SUMO keeps them apart
                    wanted_m = max(
                        wanted_m, -side * max(half_m + _CLEARANCE_M - room_m, 0), key=abs
                    )
        spare_m = max(lane.getWidth(own_lane) / 2 - half_m, 0.0)
        return float(max(-spare_m, min(spare_m, wanted_m)))
