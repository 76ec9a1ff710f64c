"""The sensors of a batch of vehicles."""

import numpy as np

from uavsim.sim.descriptors import LINE_KEYS, RANGE_KEY
from uavsim.sim.records import Array
from uavsim.sim.sensors.proximity import (
    LINE_MOUNT,
    LINE_SENSORS,
    RANGE_MOUNT,
    read_lines,
    read_ranges,
)
from uavsim.sim.specs import Agent
from uavsim.sim.state import State


class Sensors:
    """Each method takes the bodies to read as an array of their indices."""

    def __init__(self, state: State, agents: list[Agent]) -> None:
        self._state = state
        self._vehicles = [agent.vehicle for agent in agents]
        absent = (0.0, 0.0, 1.0)
        self._range_mounts = np.array([v.ultrasonic or absent for v in self._vehicles], RANGE_MOUNT)
        self._line_mounts = np.array([v.line_tracker or absent for v in self._vehicles], LINE_MOUNT)

    def ranges_m(self, readers: Array) -> Array:
        state, ranges_m = self._state, np.empty(len(readers))
        read_ranges(
            readers, self._range_mounts, state.world_of, state.worlds, state.bodies,
            state.layouts, state.boxes, state.grids, state.near(0), ranges_m,
        )  # fmt: skip
        return ranges_m

    def lines(self, readers: Array) -> Array:
        state, readings = self._state, np.empty((len(readers), LINE_SENSORS))
        read_lines(
            readers, self._line_mounts, state.world_of, state.worlds, state.bodies,
            state.layouts, state.centre_lines_m, readings,
        )  # fmt: skip
        return readings

    def telemetry(self, readers: Array) -> list[dict[str, float | str]]:
        rows = zip(
            readers.tolist(),
            self.ranges_m(readers).tolist(),
            self.lines(readers).tolist(),
            strict=True,
        )
        everyone = []
        for index, range_m, lines in rows:
            vehicle = self._vehicles[index]
            own: dict[str, float | str] = {RANGE_KEY: range_m} if vehicle.ultrasonic else {}
            if vehicle.line_tracker:
                own.update(zip(LINE_KEYS, lines, strict=True))
            everyone.append(own)
        return everyone
