"""The sensors of a batch of vehicles, apart from their cameras."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from uavsim.geometry.planar import Pose2D
from uavsim.sim.descriptors import LidarMount, RangeMount
from uavsim.sim.kernels.threads import share
from uavsim.sim.physics.sample_hold import SensorSample, hold_samples
from uavsim.sim.records import TICKS_PER_S, Array, indexes
from uavsim.sim.sensor_params import LidarParams, SensorKit
from uavsim.sim.sensors.inertial import ODOMETRY_ERRORS, SENSED, read_fixes, read_imus, sense_tick
from uavsim.sim.sensors.lidar import LIDAR_MOUNT, beam_angles, beam_directions, read_scans
from uavsim.sim.sensors.proximity import (
    LINE_MOUNT,
    LINE_SENSORS,
    RANGE_MOUNT,
    read_lines,
    read_ranges,
)
from uavsim.sim.specs import Agent
from uavsim.sim.state import State

_BEAMS_A_THREAD = 20_000
_ABSENT = (0.0, 0.0, 1.0)

_directions = functools.lru_cache(maxsize=64)(beam_directions)


def range_mount(agent: Agent) -> RangeMount | None:
    """The vehicle's own ultrasonic sensor, or one on its nose if it was asked for."""
    wish, own, body = agent.sensors.ultrasonic, agent.built.ultrasonic, agent.built.body
    if own is not None:
        return None if wish.enabled is False else own
    return RangeMount(body.length_m / 2, body.height_m / 2, 4.0) if wish.fitted else None


def _lidar_mount(agent: Agent) -> LidarMount:
    own = agent.built.lidar or LidarMount(0.0, 0.0, 0.7 * agent.built.body.height_m, 0.0)
    wishes = (getattr(agent.sensors.lidar, name) for name in own._fields)
    return LidarMount._make(
        usual if wish is None else wish for usual, wish in zip(own, wishes, strict=True)
    )


def lidar_height_m(agent: Agent) -> float:
    return _lidar_mount(agent).up_m


def lidar_mount(agent: Agent) -> Pose2D:
    """The lidar's pose in the body's frame."""
    ahead_m, left_m, _, turn_deg = _lidar_mount(agent)
    return Pose2D(ahead_m, left_m, math.radians(turn_deg))


def scan_angles(params: LidarParams) -> tuple[float, float]:
    """The first beam's angle to the left of where the lidar faces, and the step."""
    centred_rad, step_rad = beam_angles(params)
    return centred_rad if params.first_deg is None else math.radians(params.first_deg), step_rad


def _lidar_record(agent: Agent) -> tuple[float, ...]:
    """The kernel's beams are centred, so its mount faces the middle of the scan."""
    *place_m, turn_deg = _lidar_mount(agent)
    if (lidar := agent.sensors.lidar).first_deg is not None:
        turn_deg += lidar.first_deg + lidar.fov_deg / 2
    return (*place_m, math.cos(math.radians(turn_deg)), math.sin(math.radians(turn_deg)))


class Sensors:
    """A reading takes bodies that have the same settings of that sensor; `alike` sorts them."""

    def __init__(self, state: State, agents: list[Agent]) -> None:
        self._state = state
        self._kits = [agent.sensors for agent in agents]
        self.range_mounts = [range_mount(agent) for agent in agents]
        self._range_mounts = np.array(
            [mount or _ABSENT for mount in self.range_mounts], RANGE_MOUNT
        )
        self._line_mounts = np.array([a.built.line_tracker or _ABSENT for a in agents], LINE_MOUNT)
        self._lidar_mounts = np.array([_lidar_record(agent) for agent in agents], LIDAR_MOUNT)
        self._imus_m = np.array([agent.built.imu_m[:2] for agent in agents], float).reshape(-1, 2)
        self._odometry_errors = np.array(
            [(kit.odometry.scale_error, kit.odometry.noise) for kit in self._kits], ODOMETRY_ERRORS
        )
        # For each sensor, the bodies that have it and which of its distinct settings each has.
        self._fitted: dict[str, dict[int, int]] = {name: {} for name in SensorKit._fields}
        groups: dict[Any, int] = {}
        rates_hz = set()
        for index, kit in enumerate(self._kits):
            for name, params in zip(SensorKit._fields, kit, strict=True):
                if self.range_mounts[index] if name == "ultrasonic" else params.fitted:
                    self._fitted[name][index] = groups.setdefault(params, len(groups))
                    rates_hz.add(params.rate_hz)
        self.now = SensorSample(state.worlds, state.bodies, np.zeros(len(agents), SENSED))
        self.held = {
            rate_hz: SensorSample._make(array.copy() for array in self.now)
            for rate_hz in sorted(rates_hz - {TICKS_PER_S})
        }
        self._feels_motion = bool(self._fitted["imu"] or self._fitted["odometry"])
        self.works_each_tick = self._feels_motion or bool(self.held)

    def start(self, world: int, bodies: slice) -> None:
        self.now.sensed[bodies] = 0
        for rate_hz, held in self.held.items():
            hold_samples(np.array([world]), rate_hz, self.now, held)

    def before_tick(self, chosen: Array) -> None:
        if self._feels_motion:
            worlds, bodies, sensed = self.now
            sense_tick(chosen, worlds, bodies, self._odometry_errors, self._imus_m, sensed, True)

    def after_tick(self, chosen: Array) -> None:
        if self._feels_motion:
            worlds, bodies, sensed = self.now
            sense_tick(chosen, worlds, bodies, self._odometry_errors, self._imus_m, sensed, False)
        for rate_hz, held in self.held.items():
            hold_samples(chosen, rate_hz, self.now, held)

    def has(self, sensor: str, index: int) -> bool:
        return index in self._fitted[sensor]

    def alike(self, sensor: str, readers: list[int]) -> Iterator[Array]:
        """Those of `readers` that have `sensor`, in groups with the same settings."""
        if fitted := self._fitted[sensor]:
            groups: dict[int, list[int]] = {}
            for index in readers:
                if index in fitted:
                    groups.setdefault(fitted[index], []).append(index)
            yield from map(np.array, groups.values())

    def moment(self, rate_hz: float) -> SensorSample:
        return self.held.get(rate_hz, self.now)

    def sample_tick(self, rate_hz: float, index: int) -> int:
        return int(self.moment(rate_hz).worlds["tick"][self._state.world_of[index]])

    def ranges_m(self, readers: Array) -> Array:
        state, ranges_m = self._state, np.empty(len(readers))
        params = self._kits[readers[0]].ultrasonic
        worlds, bodies, _ = self.moment(params.rate_hz)
        state.shortcuts[read_ranges](
            indexes(readers), self._range_mounts, float(params.noise_m), state.world_of, worlds,
            bodies, state.layouts, state.boxes, state.grids, state.model_tables, state.near(0),
            ranges_m,
        )  # fmt: skip
        return ranges_m

    def lines(self, readers: Array) -> Array:
        state, readings = self._state, np.empty((len(readers), LINE_SENSORS))
        read_lines(
            readers, self._line_mounts, state.world_of, state.worlds, state.bodies,
            state.layouts, state.centre_lines_m, readings,
        )  # fmt: skip
        return readings

    def scans_m(self, readers: Array) -> Array:
        state, params = self._state, self._kits[readers[0]].lidar
        worlds, bodies, _ = self.moment(params.rate_hz)
        ranges_m = np.empty((len(readers), params.beams), np.float32)
        beams = (
            beam_angles(params),
            _directions(params),
            float(params.max_m),
            float(params.noise_m),
        )

        def task(thread: int, jobs: Array) -> None:
            state.shortcuts[read_scans](
                indexes(readers), self._lidar_mounts, *beams, state.world_of, worlds, bodies,
                state.layouts, state.boxes, state.grids, state.model_tables, state.near(thread),
                np.empty(params.beams), ranges_m, jobs,
            )  # fmt: skip

        share(min(state.threads, ranges_m.size // _BEAMS_A_THREAD), task)
        return ranges_m

    def imus(self, readers: Array) -> Array:
        """Rows of specific force and spin, each forward, left and up."""
        params, readings = self._kits[readers[0]].imu, np.empty((len(readers), 6))
        noises = (params.accel_noise_mps2, params.gyro_noise_radps)
        spreads = (*noises, params.accel_bias_mps2, params.gyro_bias_radps)
        moment = self.moment(params.rate_hz)
        read_imus(readers, self._imus_m, spreads, self._state.world_of, *moment, readings)
        return readings

    def odometries(self, readers: Array) -> Array:
        """Rows of ahead and left of the spawn, yaw, forward speed and yaw rate."""
        sensed = self.moment(self._kits[readers[0]].odometry.rate_hz).sensed[readers]
        return sensed.view(np.float64).reshape(len(readers), -1)[:, :5]

    def fixes(self, readers: Array) -> Array:
        """Rows of latitude and longitude in degrees, and height above the ellipsoid."""
        import pymap3d

        params, fixes_m = self._kits[readers[0]].gnss, np.empty((len(readers), 3))
        worlds, bodies, _ = self.moment(params.rate_hz)
        read_fixes(readers, params.noise_m, self._state.world_of, worlds, bodies, fixes_m)
        origin = (params.latitude_deg, params.longitude_deg, params.altitude_m)
        # One at a time: NumPy's vector maths may round a batch otherwise than a single value.
        return np.array([pymap3d.enu2geodetic(*fix_m, *origin) for fix_m in fixes_m.tolist()])
