"""The parts that an observation can have. Each is read for many learners at once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from uavsim.errors import InputError, quoted
from uavsim.sim.descriptors import RANGE_SCALE_M
from uavsim.sim.kernels.jit import kernel
from uavsim.sim.kernels.vectors import clamp
from uavsim.sim.records import Array
from uavsim.sim.simulation import Simulation
from uavsim.sim.world.surfaces import Label

FARTHEST_DEPTH_M = 1000.0
_BOUND = 1000.0  # of distances and rates that have no natural one

Part = tuple[spaces.Box, Callable[[Array], Array]]


@kernel
def _read_goals(learners: Array, bodies: Array, routes_m: Array, goals_m: Array) -> None:
    for number in range(len(learners)):
        body = bodies[learners[number]]
        goal_m = routes_m[learners[number], min(body.waypoint, body.waypoint_count - 1)]
        east_m, north_m = goal_m[0] - body.x_m, goal_m[1] - body.y_m
        goals_m[number, 0] = clamp(body.cos_yaw * east_m + body.sin_yaw * north_m, -_BOUND, _BOUND)
        goals_m[number, 1] = clamp(body.cos_yaw * north_m - body.sin_yaw * east_m, -_BOUND, _BOUND)
        goals_m[number, 2] = clamp(goal_m[2] - body.z_m, -_BOUND, _BOUND) if body.flies else 0.0


@kernel
def _read_motions(learners: Array, bodies: Array, motions: Array) -> None:
    for number in range(len(learners)):
        body = bodies[learners[number]]
        motion = (
            body.cos_yaw * body.east_mps + body.sin_yaw * body.north_mps,
            body.cos_yaw * body.north_mps - body.sin_yaw * body.east_mps,
            body.up_mps, body.roll_rad, body.pitch_rad,
            body.spin_x_radps, body.spin_y_radps, body.spin_z_radps,
        )  # fmt: skip
        for column in range(len(motion)):
            motions[number, column] = clamp(motion[column], -_BOUND, _BOUND)


def available_parts(simulation: Simulation, index: int) -> dict[str, Part]:
    """What body `index`, and any other with the same settings, can observe."""
    agent, state = simulation.agents[index], simulation.state
    sensors, cameras = simulation.sensors, simulation.cameras

    def goals(learners: Array) -> Array:
        _read_goals(
            learners, state.bodies, state.routes_m, out := np.empty((len(learners), 3), np.float32)
        )
        return out

    def motions(learners: Array) -> Array:
        _read_motions(learners, state.bodies, out := np.empty((len(learners), 8), np.float32))
        return out

    def ranges(learners: Array) -> Array:
        shares = sensors.ranges_m(learners)[:, None] / RANGE_SCALE_M
        return np.array(np.minimum(shares, 1.0), np.float32)

    def bounded(read: Callable[[Array], Array], size: int) -> Part:
        return spaces.Box(
            -_BOUND, _BOUND, (size,)
        ), lambda who: read(who).clip(-_BOUND, _BOUND).astype(np.float32)

    parts: dict[str, Part] = {"motion": (spaces.Box(-_BOUND, _BOUND, (8,)), motions)}
    if simulation.vehicles[index].route.waypoints_m:
        parts["goal"] = spaces.Box(-_BOUND, _BOUND, (3,)), goals
    if camera := agent.camera:
        size = (camera.height, camera.width)
        parts["image"] = spaces.Box(0, 255, (*size, 3), np.uint8), cameras.colours
        if sensors.has("depth", index):
            space = spaces.Box(0, FARTHEST_DEPTH_M, size)
            parts["depth"] = space, lambda who: np.minimum(cameras.depths_m(who), FARTHEST_DEPTH_M)
        if sensors.has("segmentation", index):
            parts["segmentation"] = spaces.Box(0, len(Label) - 1, size, np.uint8), cameras.labels
    if sensors.has("ultrasonic", index):
        parts["ultrasonic"] = spaces.Box(0, 1, (1,)), ranges
    if agent.vehicle.line_tracker:
        parts["line"] = spaces.Box(0, 1, (5,)), lambda who: sensors.lines(who).astype(np.float32)
    if sensors.has("lidar", index):
        lidar = agent.sensors.lidar
        parts["lidar"] = spaces.Box(0, np.float32(lidar.max_m), (lidar.beams,)), sensors.scans_m
    if sensors.has("imu", index):
        parts["imu"] = bounded(sensors.imus, 6)
    if sensors.has("odometry", index):
        parts["odometry"] = bounded(sensors.odometries, 5)
    return parts


class Observations:
    """The observation space of learners with the same settings. By default it has every sensor."""

    def __init__(self, names: Sequence[str] | None, simulation: Simulation, index: int) -> None:
        parts = available_parts(simulation, index)
        if names is None:
            names = [name for name in parts if name not in ("goal", "motion")] or list(parts)
        if not (names and set(names) <= parts.keys()):
            has = ", ".join(sorted(parts))
            raise InputError(
                f"observations: should be a list out of {has}, not {quoted(names)}. "
                "`settings` can fit more sensors."
            )
        self.boxes = {name: parts[name][0] for name in sorted(set(names))}
        self.space: spaces.Space[Any] = spaces.Dict(dict(self.boxes))
        self._readers = [(name, parts[name][1]) for name in self.boxes]

    def read(self, learners: Array) -> dict[str, Array]:
        """Each part by name, with one row for each of `learners`."""
        return {name: read(learners) for name, read in self._readers}
