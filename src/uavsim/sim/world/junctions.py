"""Junctions as lanes: what drivers, managers and traffic need to know of a crossing."""

import math
from typing import NamedTuple

from uavsim.geometry.pose import Pose

RESERVATION, SIGNAL, STOP, NO_CONTROL = "reservation", "signal", "stop", "none"
LEFT, STRAIGHT, RIGHT = "left", "straight", "right"
_STRAIGHT_WITHIN_RAD = math.radians(30.0)


class Signal(NamedTuple):
    """The traffic light of one lane. A cycle is green from `green_tick`, then yellow, then red."""

    stop_line: Pose  # its middle, facing the way that traffic goes
    lane_width_m: float
    cycle_ticks: int
    green_tick: int
    green_ticks: int
    yellow_ticks: int

    def state(self, tick: int) -> str:
        since_green = (tick - self.green_tick) % self.cycle_ticks
        if since_green < self.green_ticks:
            return "green"
        return "yellow" if since_green < self.green_ticks + self.yellow_ticks else "red"

    def moved(self, east_m: float, north_m: float) -> "Signal":
        return self._replace(stop_line=self.stop_line.moved(east_m, north_m))


class Lane(NamedTuple):
    """One way through a junction, from the far end of one arm to the far end of another."""

    entry: int  # arms, by their place in the junction's list
    exit: int
    turn: str
    line_m: float  # along it to the stop line
    exit_m: float  # along it to where the crossing ends
    east_m: tuple[float, ...]  # its middle line
    north_m: tuple[float, ...]
    speed_limit_mps: float = math.inf  # if it is below the junction's


class Junction(NamedTuple):
    """Lanes that share an arm share its stretch of road."""

    east_m: float
    north_m: float
    control: str
    speed_limit_mps: float
    arms: tuple[str, ...]
    lanes: tuple[Lane, ...]
    signals: tuple[Signal, ...] = ()  # one for each arm, under `SIGNAL`
    network_id: str = ""  # in an imported road network, where each lane in or out is an arm

    def moved(self, east_m: float, north_m: float) -> "Junction":
        lanes = (
            lane._replace(
                east_m=tuple(x + east_m for x in lane.east_m),
                north_m=tuple(y + north_m for y in lane.north_m),
            )
            for lane in self.lanes
        )
        return self._replace(
            east_m=self.east_m + east_m,
            north_m=self.north_m + north_m,
            lanes=tuple(lanes),
            signals=tuple(signal.moved(east_m, north_m) for signal in self.signals),
        )


def turn_of(heading_change_rad: float) -> str:
    if abs(heading_change_rad) <= _STRAIGHT_WITHIN_RAD + 1e-9:
        return STRAIGHT
    return LEFT if heading_change_rad > 0 else RIGHT
