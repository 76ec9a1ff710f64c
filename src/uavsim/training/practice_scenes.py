"""Where a policy practises: mazes and corridors, with many cameras, drives and delays."""

import functools
import math

import numpy as np
from PIL import Image

from uavsim.envs.batch import Batch
from uavsim.envs.options import Options
from uavsim.geometry.pose import Pose
from uavsim.sim.command import DISCRETE_ACTIONS
from uavsim.sim.config import SEED_LIMIT
from uavsim.sim.descriptors import RANGE_SCALE_M
from uavsim.sim.records import BRAKE, STEER, THROTTLE, TICKS_PER_S, Array
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.training.expert import FORWARD, LEFT, RIGHT, STOP_WITHIN_M, Advice, advise

IMAGE_SIDE = 84
SEEN_SIDE = IMAGE_SIDE // 2  # the network begins by averaging 2×2 pixels
FRAME_STACK = 4
# Of a stack's channels, the network sees the green of two earlier frames, and the newest whole.
# Facing a bare wall, only the earlier ones show which way the corridor turns.
SEEN_CHANNELS = (1, 7, 9, 10, 11)
FIRST_SEED = SEED_LIMIT // 2  # every scene below this seed stays unseen

# Drawn evenly: the scenario, its looks, and a maze's corridor width and wall height in metres.
_SCENES = (
    ("learn-maze", "heavy", 0.6, 0.25),
    ("learn-maze", "heavy", 0.6, 0.25),
    ("learn-maze", "heavy", 0.6, 0.25),
    ("learn-maze", "heavy", 0.52, 0.22),
    ("learn-maze", "heavy", 0.7, 0.32),
    ("learn-maze", "mild", 0.6, 0.25),
    ("learn-maze", "mild", 0.6, 0.25),
    ("learn-maze", "off", 0.6, 0.25),
    ("learn-corridor", "heavy", 0.0, 0.0),
    ("corridor", "heavy", 0.0, 0.0),
)
_WIDTHS_PX = (84, 84, 84, 112, 112, 149)  # square, 4:3 and 16:9
_LOOP_TICKS = (8, 20)
_MOST_DELAY_TICKS = 12  # on top of the simulator's own latency
_SLOWEST_RANGE_TICKS = 80  # the real robot's sensor is polled this seldom
_EPISODE_TICKS = 8 * TICKS_PER_S
_LOST_RAD = 1.9  # facing backwards, a corridor looks just as it does facing forwards
_LOOKS_AT_GOAL = 6
_STUCK_TICKS = 80


def _batch(scene: tuple[str, str, float, float], count: int) -> Batch:
    scenario, looks, width_m, height_m = scene
    settings: dict[str, object] = {"randomisation.looks": looks}
    if width_m:
        settings |= {
            "maze.corridor_width_m": width_m,
            "maze.wall_height_m": height_m,
            "maze.left_turns": 3,
            "maze.right_turns": 3,
        }
    return Batch(Options(scenario=scenario, randomisation="heavy", settings=settings), count)


@functools.cache
def _blueprint(scene: tuple[str, str, float, float]) -> Blueprint:
    return _batch(scene, 1).blueprint


def shrunk(frames: Array) -> Array:
    """Frames of `IMAGE_SIDE` rows at `SEEN_SIDE` pixels a side, all in one resize."""
    column = Image.fromarray(frames.reshape(-1, *frames.shape[2:]))
    small = column.resize((SEEN_SIDE, SEEN_SIDE * len(frames)), Image.Resampling.BOX)
    return np.asarray(small).reshape(-1, SEEN_SIDE, SEEN_SIDE, 3)


def seen_channels(stacks: Array) -> Array:
    """The network's pictures, from frames by age (oldest first), world, row, column and colour."""
    return np.stack([stacks[at // 3, ..., at % 3] for at in SEEN_CHANNELS], -1)


class Practice:
    """A batch of training worlds that restart by themselves. Call `look` and `act` in turns."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        self._random = random
        self._simulation = _batch(_SCENES[0], count).simulation
        self._blueprints = [_blueprint(scene) for scene in _SCENES]
        self._drives = np.zeros((count, len(DISCRETE_ACTIONS), 2))
        self._stacks = np.zeros((FRAME_STACK, count, SEEN_SIDE, SEEN_SIDE, 3), np.uint8)
        self._widths_px = np.zeros(count, np.int64)
        self._range_ticks = np.zeros(count, np.int64)
        self._range_due = np.zeros(count, np.int64)
        self._ranges_m = np.zeros(count)
        self._looks_at_goal = np.zeros(count, np.int64)
        self._free_tick = np.zeros(count, np.int64)
        for index in range(count):
            self._restart(index)

    def _restart(self, index: int) -> None:
        random, simulation = self._random, self._simulation
        blueprint = self._blueprints[random.integers(len(self._blueprints))]
        (world,) = blueprint.build(int(random.integers(FIRST_SEED, SEED_LIMIT)))
        simulation.reset_world(index, world)

        waypoints_m = world.vehicles[0].route.waypoints_m
        leg = max(0, int(random.integers(-2, len(waypoints_m) - 1)))
        (x_m, y_m, _), (next_x_m, next_y_m, _) = waypoints_m[leg : leg + 2]
        yaw_rad = math.atan2(next_y_m - y_m, next_x_m - x_m) + random.normal(0, 0.35)
        east_m, north_m = random.uniform(-0.1, 0.1, 2)
        simulation.put(index, Pose(x_m + east_m, y_m + north_m, 0.0, yaw_rad))

        self._drives[index] = list(DISCRETE_ACTIONS.values())
        self._drives[index, FORWARD, 0] = min(1.0, random.uniform(0.4, 1.5))
        self._range_ticks[index] = 0
        if random.random() < 0.4:  # the real robot, which spins on the spot
            spin = random.uniform(0.5, 0.9)
            self._drives[index, [FORWARD, LEFT, RIGHT]] = (
                (random.uniform(0.5, 0.8), 0), (0, -spin), (0, spin),
            )  # fmt: skip
            self._range_ticks[index] = random.integers(_SLOWEST_RANGE_TICKS)
        self._widths_px[index] = random.choice(_WIDTHS_PX)
        simulation.cameras.mounts["vertical_fov_rad"][index] *= random.uniform(0.92, 1.05)
        self._range_due[index] = self._looks_at_goal[index] = self._free_tick[index] = 0

    def advice(self) -> Advice:
        return advise(self._simulation.state.bodies, self._simulation.state.routes_m)

    def look(self) -> tuple[Array, Array]:
        """The `SEEN_CHANNELS` at `SEEN_SIDE` pixels a side, and ranges as a policy takes them."""
        simulation, cameras = self._simulation, self._simulation.cameras
        self._stacks = stacks = np.roll(self._stacks, -1, 0)
        for width_px in np.unique(self._widths_px).tolist():
            viewers = np.flatnonzero(self._widths_px == width_px)
            rgb = cameras.renderer.draw(viewers, cameras.mounts, width_px, IMAGE_SIDE).rgb
            stacks[-1, viewers] = shrunk(rgb)
        ticks = simulation.state.worlds["tick"]
        stacks[:, ticks == 0] = stacks[-1, ticks == 0]
        due = ticks >= self._range_due
        self._ranges_m[due] = simulation.sensors.ranges_m(simulation.everyone)[due]
        self._range_due[due] = (ticks + self._range_ticks)[due]
        shares = (self._ranges_m / RANGE_SCALE_M).clip(0, 1)
        return seen_channels(stacks), shares[:, None].astype(np.float32)

    def act(self, actions: Array) -> None:
        simulation, random = self._simulation, self._random
        loop_ticks = int(random.integers(*_LOOP_TICKS, endpoint=True))
        delay_ticks = min(loop_ticks, max(0, int(random.integers(-8, _MOST_DELAY_TICKS + 1))))
        simulation.advance(delay_ticks)
        simulation.commands[:] = math.nan
        simulation.commands[:, BRAKE] = 0.0
        simulation.commands[:, [THROTTLE, STEER]] = self._drives[simulation.everyone, actions]
        simulation.advance(loop_ticks - delay_ticks)

        advice, ticks = self.advice(), simulation.state.worlds["tick"]
        self._looks_at_goal += advice.remaining_m < STOP_WITHIN_M
        free = simulation.state.bodies["contact_tick"] < ticks - loop_ticks
        self._free_tick[free] = ticks[free]
        over = (
            (ticks > _EPISODE_TICKS)
            | (ticks - self._free_tick > _STUCK_TICKS)
            | (abs(advice.bearing_rad) > _LOST_RAD)
            | (self._looks_at_goal > _LOOKS_AT_GOAL)
        )
        for index in np.flatnonzero(over).tolist():
            self._restart(index)
