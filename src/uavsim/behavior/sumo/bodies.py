"""The pool's bodies, standing where SUMO has its vehicles, people and signals."""

import math
from collections import deque
from collections.abc import Iterable, Mapping

import numpy as np

from uavsim.behavior.exchange import PERIOD_S
from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.physics.motion import settle_world
from uavsim.sim.records import Array
from uavsim.sim.simulation import Simulation
from uavsim.sim.vehicles.looks.road_users import CAR_SIZE_M, Look
from uavsim.sim.world.road_network import RAIL_CLASSES

_LOOKS = {
    **dict.fromkeys(("bus", "coach", *RAIL_CLASSES), Look.BUS),
    **dict.fromkeys(("truck", "trailer", "delivery"), Look.TRUCK),
    **dict.fromkeys(("bicycle", "moped", "motorcycle", "scooter"), Look.CYCLE),
    **dict.fromkeys(("pedestrian", "wheelchair"), Look.PERSON),
}
_MOTION = ("east_mps", "north_mps", "spin_z_radps")
_TIGHTEST_M = 1.5  # as a radius
_CARS = (Look.CAR, Look.RED_CAR, Look.BLUE_CAR)
_LIGHTS = {
    **dict.fromkeys("ru", Look.RED_LIGHT),
    **dict.fromkeys("yYo", Look.YELLOW_LIGHT),
    **dict.fromkeys("Ggs", Look.GREEN_LIGHT),
}


def look_of(vehicle_class: str, track: int, is_connected: bool) -> Look:
    return _LOOKS.get(vehicle_class, Look.CONNECTED_CAR if is_connected else _CARS[track % 3])


def light_of(state: str) -> Look:
    """From the letter of a signal's state."""
    return _LIGHTS.get(state, Look.DARK_LIGHT)


class Bodies:
    """Lends them out, and moves those that are lent."""

    unsaved = ("_simulation", "_world")

    def __init__(self, simulation: Simulation, world: int, pool: Iterable[int]) -> None:
        self._simulation, self._world = simulation, world
        self.free = deque(pool)
        self.sizes_m: dict[int, Vector] = {}  # of those that are lent

    @property
    def table(self) -> Array:
        return self._simulation.state.bodies

    def lend(self, size_m: Vector, look: Look) -> int:
        body = self.free.popleft()
        self.sizes_m[body], self.table["distance_m"][body] = size_m, 0.0
        self._resize(body, size_m)
        self.show(body, look)
        return body

    def take_back(self, body: int) -> None:
        del self.sizes_m[body]
        self.free.appendleft(body)  # so that those in use keep together
        self._resize(body, CAR_SIZE_M)
        self.put(body, self._simulation.vehicles[body].start)

    def show(self, body: int, look: Look) -> None:
        self.table["lamps_low"][body] = 1 << look

    def put(self, body: int, pose: Pose) -> None:
        turn = {"cos_yaw": math.cos(pose.yaw_rad), "sin_yaw": math.sin(pose.yaw_rad)}
        for name, value in (pose._asdict() | turn | dict.fromkeys(_MOTION, 0.0)).items():
            self.table[name][body] = value

    def _resize(self, body: int, size_m: Vector) -> None:
        (length_m, width_m, height_m), own = size_m, self.table[body]
        own["half_length_m"], own["half_width_m"] = length_m / 2, width_m / 2
        own["height_m"], own["radius_m"] = height_m, math.hypot(length_m, width_m) / 2
        world = self._simulation.state.worlds[self._world]
        world["largest_radius_m"] = max(world["largest_radius_m"], own["radius_m"])

    def resume(self, largest_radius_m: float) -> None:
        """A snapshot leaves sizes out."""
        for body, size_m in self.sizes_m.items():
            self._resize(body, size_m)
        world = self._simulation.state.worlds[self._world]
        world["largest_radius_m"] = max(world["largest_radius_m"], largest_radius_m)
        self.settle()

    def move(self, bodies: Array, rows: Array) -> None:
        """`rows` start with x and y of the nose, the bearing in degrees and the speed."""
        table, yaws_rad = self.table, np.radians((270 - rows[:, 2]) % 360 - 180)
        turns_radps = ((yaws_rad - table["yaw_rad"][bodies] + np.pi) % math.tau - np.pi) / PERIOD_S
        is_driven = np.abs(turns_radps) * _TIGHTEST_M <= rows[:, 3]  # else it was put there
        table["spin_z_radps"][bodies] = turns_radps * is_driven
        cos, sin, half_m = np.cos(yaws_rad), np.sin(yaws_rad), table["half_length_m"][bodies]
        table["x_m"][bodies], table["y_m"][bodies] = (
            rows[:, 0] - half_m * cos,
            rows[:, 1] - half_m * sin,
        )
        table["yaw_rad"][bodies], table["cos_yaw"][bodies], table["sin_yaw"][bodies] = (
            yaws_rad,
            cos,
            sin,
        )
        table["east_mps"][bodies], table["north_mps"][bodies] = rows[:, 3] * cos, rows[:, 3] * sin
        table["distance_m"][bodies] += rows[:, 3] * PERIOD_S

    def freeze(self, bodies: Array) -> None:
        for name in _MOTION:
            self.table[name][bodies] = 0.0

    def settle(self) -> None:
        settle_world(self._simulation.state.worlds, self._world, self.table)

    def renumber(self, bodies: Mapping[int, int]) -> None:
        self.free = deque(bodies[body] for body in self.free)
        self.sizes_m = {bodies[body]: size_m for body, size_m in self.sizes_m.items()}
