"""The parts that an observation can have. Each is read for many vehicles at once."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uavsim.params import Params
from uavsim.sim.camera import camera_matrix, focal_length_px
from uavsim.sim.descriptors import RANGE_SCALE_M
from uavsim.sim.kernels.jit import kernel
from uavsim.sim.kernels.vectors import clamp
from uavsim.sim.learning.description import CALIBRATION, FRAMES, ObservationType
from uavsim.sim.records import TICK_S, Array
from uavsim.sim.sensor_params import SensorKit
from uavsim.sim.setup.sites import MOST_BESIDE
from uavsim.sim.simulation import Simulation
from uavsim.sim.world.instances import IDS_A_TRACK
from uavsim.sim.world.surfaces import Label

FARTHEST_DEPTH_M = 1000.0
TRUTHS = ("goal", "gates", "motion", "pose", *CALIBRATION)  # which no sensor measures
_GATES_SEEN = 2
_BOUND = 1000.0  # of distances and rates that have no natural one
_WORLD_BOUND = 1e6
_LONGEST_S = 2**40 * TICK_S
_POSE = ("x_m", "y_m", "z_m", "roll_rad", "pitch_rad", "yaw_rad")
_LIDAR_GEOMETRY = ("beams", "fov_deg", "max_m", "ahead_m", "left_m", "up_m", "turn_deg")


class Part(NamedTuple):
    """`read` takes bodies with the same settings, and gives a row for each."""

    type: ObservationType
    read: Callable[[Array], Array]
    low: float
    high: float
    dtype: str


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
def _read_gates(
    learners: Array, bodies: Array, routes_m: Array, openings: Array, gates: Array
) -> None:
    """Each next gate's place and direction, in the level frame. The last gate repeats."""
    for number in range(len(learners)):
        index = learners[number]
        body = bodies[index]
        cos, sin, count = body.cos_yaw, body.sin_yaw, body.waypoint_count
        for later in range(gates.shape[1]):
            gate = body.waypoint + later
            gate = gate % count if body.loops else min(gate, count - 1)
            middle_m, opening = routes_m[index, gate], openings[index, gate]
            east_m, north_m = middle_m[0] - body.x_m, middle_m[1] - body.y_m
            values = (
                cos * east_m + sin * north_m,
                cos * north_m - sin * east_m,
                middle_m[2] - body.z_m,
                cos * opening.cos_yaw + sin * opening.sin_yaw,
                cos * opening.sin_yaw - sin * opening.cos_yaw,
            )
            for column in range(len(values)):
                gates[number, later, column] = clamp(values[column], -_BOUND, _BOUND)


@kernel
def _scale_ranges(ranges_m: Array, out: Array) -> None:
    for number in range(len(ranges_m)):
        out[number, 0] = min(ranges_m[number] / RANGE_SCALE_M, 1.0)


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


def _texts(sensor: str, params: Params, names: tuple[str, ...]) -> dict[str, str]:
    return {f"{sensor}.{name}": _text(getattr(params, name)) for name in names}


def _text(value: float | None) -> str:
    """As `--set` takes it. Blank is the default."""
    return "" if value is None else f"{value:.12g}"


def available_parts(simulation: Simulation, index: int) -> dict[str, Part]:
    """What body `index`, and any other with the same settings, can observe."""
    agent, state = simulation.agents[index], simulation.state
    sensors, cameras = simulation.sensors, simulation.cameras
    parts: dict[str, Part] = {}

    def add(
        name: str,
        shape: tuple[int, ...],
        read: Callable[[Array], Array],
        bounds: tuple[float, float] = (-_BOUND, _BOUND),
        settings: dict[str, str] | None = None,
        dtype: str = "float32",
    ) -> None:
        settings = settings or {}
        if name in SensorKit._fields:
            settings = settings | _texts(name, getattr(agent.sensors, name), ("rate_hz",))
        parts[name] = Part(ObservationType(shape=shape, settings=settings), read, *bounds, dtype)

    def goals(who: Array) -> Array:
        _read_goals(who, state.bodies, state.routes_m, out := np.empty((len(who), 3), np.float32))
        return out

    def gates(who: Array) -> Array:
        out = np.zeros((len(who), _GATES_SEEN, 5), np.float32)
        _read_gates(who, state.bodies, state.routes_m, state.openings, out)
        return out

    def motions(who: Array) -> Array:
        _read_motions(who, state.bodies, out := np.empty((len(who), 8), np.float32))
        return out

    def poses(who: Array) -> Array:
        return np.stack([state.bodies[name][who] for name in _POSE], axis=1)

    def ranges(who: Array) -> Array:
        _scale_ranges(sensors.ranges_m(who), out := np.empty((len(who), 1), np.float32))
        return out

    def depths_m(who: Array) -> Array:
        return np.minimum(cameras.depths_m(who), FARTHEST_DEPTH_M)

    def matrices(who: Array) -> Array:
        width, height = cameras.camera_of(who[0])[:2]
        focal_px = focal_length_px(cameras.mount_of(who[0]), height)
        return np.tile(camera_matrix(focal_px, width, height), (len(who), 1, 1))

    def frame_poses(frame: str, who: Array) -> Array:
        return cameras.poses(who, cameras.moment(frame, who[0]))

    def frame_times_s(frame: str, who: Array) -> Array:
        ticks = cameras.moment(frame, who[0]).worlds["tick"][state.world_of[who]]
        return np.array(ticks[:, None] * TICK_S, np.float32)

    def bounded(read: Callable[[Array], Array], bound: float = _BOUND) -> Callable[[Array], Array]:
        return lambda who: read(who).clip(-bound, bound).astype(np.float32)

    add("motion", (8,), motions)
    add("pose", (6,), bounded(poses, _WORLD_BOUND), (-_WORLD_BOUND, _WORLD_BOUND))
    if simulation.vehicles[index].route.waypoints_m:
        add("goal", (3,), goals)
    if simulation.vehicles[index].route.openings:
        add("gates", (_GATES_SEEN, 5), gates)
    if camera := agent.camera:
        size = (camera.height, camera.width)
        view = {
            "camera.width": _text(camera.width),
            "camera.height": _text(camera.height),
            "camera.mode": camera.mode,
            "camera.fov_deg": _text(camera.vertical_fov_deg),
        }
        add("image", (*size, 3), cameras.colours, (0, 255), view, "uint8")
        if sensors.has("depth", index):
            add("depth", size, depths_m, (0, FARTHEST_DEPTH_M), view | {"depth.enabled": "true"})
        if sensors.has("segmentation", index):
            settings = view | {"segmentation.enabled": "true"}
            add("segmentation", size, cameras.labels, (0, len(Label) - 1), settings, "uint8")
        if sensors.has("instances", index):
            settings, most = view | {"instances.enabled": "true"}, (MOST_BESIDE + 1) * IDS_A_TRACK
            add("instances", size, cameras.instances, (0, most), settings, "int32")
        far = (-_WORLD_BOUND, _WORLD_BOUND)
        add("camera_matrix", (3, 3), bounded(matrices, _WORLD_BOUND), (0, _WORLD_BOUND), view)
        add("camera_servos", (2,), bounded(lambda who: cameras.servos_rad(who, sensors.now)))
        for frame in (frame for frame in FRAMES if frame in parts):
            settings = parts[frame].type.settings
            read = functools.partial(frame_poses, frame)
            add(f"{frame}_pose", (4, 4), bounded(read, _WORLD_BOUND), far, settings)
            read = functools.partial(frame_times_s, frame)
            add(f"{frame}_time", (1,), read, (0, _LONGEST_S), settings)
    if sensors.has("ultrasonic", index):
        add("ultrasonic", (1,), ranges, (0, 1), {"ultrasonic.enabled": "true"})
    if agent.vehicle.line_tracker:
        add("line", (5,), bounded(sensors.lines), (0, 1))
    if sensors.has("lidar", index):
        lidar = agent.sensors.lidar
        off_centre = () if lidar.first_deg is None else ("first_deg",)
        settings = _texts("lidar", lidar, (*_LIDAR_GEOMETRY, *off_centre))
        add("lidar", (lidar.beams,), sensors.scans_m, (0, float(np.float32(lidar.max_m))), settings)
    if sensors.has("imu", index):
        add("imu", (6,), bounded(sensors.imus), settings={"imu.enabled": "true"})
    if sensors.has("odometry", index):
        add("odometry", (5,), bounded(sensors.odometries), settings={"odometry.enabled": "true"})
    return parts
