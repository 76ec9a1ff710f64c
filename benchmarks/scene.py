"""One episode of one of our environments, described so that a peer can build it."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import gymnasium
import numpy as np

import uavsim.envs  # noqa: F401
from uavsim.geometry.pose import Pose
from uavsim.sim.camera import Mount
from uavsim.sim.command import DISCRETE_ACTIONS
from uavsim.sim.descriptors import Agility, BodyShape, RangeMount
from uavsim.sim.records import TICK_S, Array, Record
from uavsim.sim.world.layout import Layout, Route

CAMERA_ID = "uavsim/Maze-v0"
LIDAR_ID = "uavsim/MazeLidar-v0"
IMAGE_SIDE = 96
SEED = 0


class Scene(NamedTuple):
    layout: Layout
    spawn: Pose
    body: BodyShape
    camera: Mount
    ultrasonic: RangeMount
    beams: int
    lidar_max_m: float
    actions: tuple[tuple[float, float], ...]  # m/s, and rad/s to the left
    step_ticks: int
    episode_steps: int
    route: Route
    agility: Agility

    @property
    def step_s(self) -> float:
        return self.step_ticks * TICK_S

    def random_actions(self, random: np.random.Generator) -> list[tuple[float, float]]:
        """Enough for an episode."""
        drawn = random.integers(len(self.actions), size=self.episode_steps)
        return [self.actions[number] for number in drawn]


def scene_of(environment_id: str, **options: object) -> Scene:
    return next(scenes_of(environment_id, [SEED], **options))


def scenes_of(environment_id: str, seeds: Iterable[int], **options: object) -> Iterator[Scene]:
    """Read from a running environment, so that the peers follow when its defaults change."""
    environment = gymnasium.make(environment_id, **options)
    for seed in seeds:
        environment.reset(seed=seed)
        yield _scene(environment)


def _scene(environment: gymnasium.Env) -> Scene:
    batch = environment.unwrapped.batch
    world = batch.simulation.specs[0]
    agent, spawn, route = world.vehicles[0]
    vehicle = agent.vehicle
    lidar = agent.sensors.lidar
    top_mps, top_radps = vehicle.agility[:2]
    actions = tuple(
        (ahead * top_mps, -right * top_radps) for ahead, right in DISCRETE_ACTIONS.values()
    )
    return Scene(
        world.layout, spawn, vehicle.body, batch.simulation.cameras.mount_of(0), vehicle.ultrasonic,
        lidar.beams, lidar.max_m, actions, batch.episodes.step_ticks,
        math.ceil(batch.variants[0].last_tick / batch.episodes.step_ticks), route, vehicle.agility,
    )  # fmt: skip


def yaw_rad(box: Record) -> float:
    return math.atan2(box["sin_yaw"], box["cos_yaw"])


def footprint_m(box: Record) -> Array:
    """A box's corners on the ground, anticlockwise."""
    ahead = np.array([box["cos_yaw"], box["sin_yaw"]]) * box["half_length_m"]
    left = np.array([-box["sin_yaw"], box["cos_yaw"]]) * box["half_width_m"]
    corners = np.array([-ahead - left, ahead - left, ahead + left, left - ahead])
    return corners + np.array([box["x_m"], box["y_m"]])
