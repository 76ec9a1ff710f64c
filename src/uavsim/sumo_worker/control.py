"""Giving SUMO's vehicles the speeds that planners ask for, and holding them at managed lines."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from libsumo import lane, simulation, vehicle

from uavsim.sumo_worker.names import HALT, MIRROR

# Bits of SUMO's speed mode. It always keeps its distance, yields and stops for red. It may brake
# harder than it likes, since otherwise a vehicle with a set speed could not brake in an emergency.
_USUAL, _MAY_BRAKE_HARD, _ANY_SPEED_LIMIT = 0b11111, 0b11011, 0b1000000
_KEEPS_ITS_LANE = 0
_HOLDING_MPS2, _SHORT_OF_LINE_M = 4.0, 0.2


class Way(NamedTuple):
    """One lane of a managed junction."""

    junction: int
    number: int
    via: str
    edge: str  # that leads in
    line_m: float  # along that
    approach: dict[str, float]  # lanes, each with the length of its shape over its own length
    inside: dict[str, float]
    run_out: dict[str, float]


class _Setting(NamedTuple):
    speed_mps: float = -1.0  # SUMO's own
    headway_s: float | None = None
    is_crossing: bool = False


class Control:
    """What holds for each vehicle until it is changed.

    Attributes:
        ways: The junction and lane of each vehicle that is on one.
        inside: Those whose nose is in the junction.
        stretches: By how much those move further than SUMO counts.
    """

    def __init__(self, ways: list[Any], feeders: list[str]) -> None:
        """From `feeders`, a vehicle may soon reach a managed line."""
        self._by_via = {way.via: way for way in map(Way._make, ways)}
        own = (name for way in self._by_via.values() for part in way[-3:] for name in part)
        self._watched = list(dict.fromkeys([*feeders, *own]))
        self.ways: dict[str, tuple[int, int]] = {}
        self.inside: list[str] = []
        self.stretches: dict[str, float] = {}
        self._on: dict[str, tuple[Way, str]] = {}  # with its present lane
        self._to_line_m: dict[str, float] = {}
        self._orders: dict[str, Any] = {}
        self._set: dict[str, _Setting] = {}
        self._own: dict[str, tuple[float, int]] = {}  # headway and lane change mode
        self._present: Collection[str] = ()

    def follow(self, names: list[str] | None, arrived: list[str]) -> None:
        """After a step. `names` are those on the network, if they have changed."""
        if names is not None:
            self._present = set(names)
        for table in (self._orders, self._set, self._own):
            for name in arrived:
                table.pop(name, None)
        before, self._on, self._to_line_m = self._on, {}, {}
        for lane_id in self._watched:
            for name in lane.getLastStepVehicleIDs(lane_id):
                if not name.startswith(MIRROR):
                    self._place(name, lane_id, before[name][0] if name in before else None)
        self.inside = [name for name, (way, at) in self._on.items() if at in way.inside]
        self.ways = {name: way[:2] for name, (way, _) in self._on.items()}
        self.stretches = {
            name: way.approach.get(at) or way.inside.get(at) or way.run_out[at]
            for name, (way, at) in self._on.items()
        }

    def _place(self, name: str, lane_id: str, last: Way | None) -> None:
        if last and lane_id in last.inside:
            self._on[name] = (last, lane_id)
            return
        vias = (link[4] for link in vehicle.getNextLinks(name))
        if way := next((self._by_via[via] for via in vias if via in self._by_via), None):
            self._to_line_m[name] = vehicle.getDrivingDistance(name, way.edge, way.line_m)
        is_leaving = last and lane_id in last.run_out
        if way and lane_id in way.approach and not (is_leaving and self._has_tail_inside(name)):
            self._on[name] = (way, lane_id)
        elif last and is_leaving:
            self._on[name] = (last, lane_id)

    def _has_tail_inside(self, name: str) -> bool:
        return bool(vehicle.getLanePosition(name) < vehicle.getLength(name))

    def apply(self, changes: dict[str, Any]) -> None:
        """Each order is a speed, a headway and whether it may cross. It holds until it changes."""
        for name, order in changes.items():
            if order is None:
                self._orders.pop(name, None)
            elif name in self._present:
                self._orders[name] = order
        for name in {**self._set, **self._orders, **self._to_line_m, **self._on}:
            if name not in self._present:  # it is being teleported
                continue
            wanted, last = self._wanted(name), self._set.get(name, _Setting())
            if wanted != last:
                self._change(name, last, wanted)
                self._set[name] = wanted
            if wanted == _Setting():
                self._set.pop(name, None)

    def _wanted(self, name: str) -> _Setting:
        speed_mps, headway_s, may_cross = self._orders.get(name, (None, None, False))
        way, lane_id = self._on.get(name, (None, ""))
        is_out = way and lane_id in way.run_out
        if speed_mps == HALT or (speed_mps is None and way and not is_out):
            speed_mps = max(vehicle.getSpeed(name) - _HOLDING_MPS2 * simulation.getDeltaT(), 0.0)
        elif speed_mps is not None:
            speed_mps = max(speed_mps, 0.0) / self.stretches.get(name, 1.0)
        if (not may_cross or is_out or not way) and (room_m := self._to_line_m.get(name, -1)) >= 0:
            most_mps = math.sqrt(2 * _HOLDING_MPS2 * max(room_m - _SHORT_OF_LINE_M, 0.0))
            if most_mps < (vehicle.getSpeed(name) + 1.0 if speed_mps is None else speed_mps):
                speed_mps = most_mps
        is_crossing = bool(may_cross and way and not is_out)
        return _Setting(-1.0 if speed_mps is None else speed_mps, headway_s, is_crossing)

    def _change(self, name: str, last: _Setting, wanted: _Setting) -> None:
        if name not in self._own:
            self._own[name] = vehicle.getTau(name), vehicle.getLaneChangeMode(name)
        own_headway_s, own_mode = self._own[name]
        vehicle.setSpeed(name, wanted.speed_mps)
        if (wanted.speed_mps < 0, wanted.is_crossing) != (last.speed_mps < 0, last.is_crossing):
            mode = _USUAL if wanted.speed_mps < 0 else _MAY_BRAKE_HARD
            vehicle.setSpeedMode(name, mode | _ANY_SPEED_LIMIT * wanted.is_crossing)
            vehicle.setLaneChangeMode(name, _KEEPS_ITS_LANE if wanted.is_crossing else own_mode)
        if wanted.headway_s != last.headway_s:
            headway_s = own_headway_s if wanted.headway_s is None else wanted.headway_s
            vehicle.setTau(name, max(headway_s, simulation.getDeltaT()))
