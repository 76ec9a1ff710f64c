"""Many vehicles in one walled yard, whose area grows with their number."""

import itertools
import math

import numpy as np

from benchmarks.brief import sized
from benchmarks.worker import Lap
from uavsim.geometry.pose import Pose
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import DISCRETE_ACTIONS, Command
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.sim.simulation import Simulation
from uavsim.sim.world.layout import Layout, LayoutBuilder
from uavsim.sim.world.surfaces import Material

_AREA_EACH_M2 = 0.25
_STEP_TICKS = 3
_HOLD_STEPS = 10  # an action that changed every step would leave them trembling on the spot
_LAP_STEPS = sized(300, 50)


def _yard(side_m: float) -> TrackDescriptor:
    class Yard(TrackBase):
        def reset_track(self, seed: int) -> Layout:
            builder = LayoutBuilder()
            corners = [(0.0, 0.0), (side_m, 0.0), (side_m, side_m), (0.0, side_m), (0.0, 0.0)]
            for start, end in itertools.pairwise(corners):
                builder.wall(start, end, 0.25, 0.02, Material((0.5, 0.5, 0.5)))
            return builder.build(Pose(side_m / 2, side_m / 2))

    return TrackDescriptor(id="track.yard.v1", display_name="Yard", track=Yard)


def _simulation(count: int, random: np.random.Generator) -> Simulation:
    side_m, columns = math.sqrt(count * _AREA_EACH_M2), math.ceil(math.sqrt(count))
    places_m = (np.arange(columns) + 0.5) * side_m / columns
    agents = tuple(
        AgentConfig(
            track_params={
                "spawn.position": f"{east_m},{north_m}",
                "spawn.yaw_deg": str(random.uniform(0, 360)),
            }
        )
        for east_m, north_m in itertools.islice(itertools.product(places_m, repeat=2), count)
    )
    yard = _yard(side_m)
    config = SceneConfig(track_id=yard.id, vehicle_id="vehicle.ks0223.v1", agents=agents)
    return Simulation(Blueprint(config, Catalog([yard])).build(seed=0))


def crowd(count: int) -> Lap:
    """They are left to run, so they gather along the walls and in clumps."""
    random = np.random.default_rng(0)
    simulation = _simulation(count, random)
    actions = np.array([simulation.encode(0, Command(*pair)) for pair in DISCRETE_ACTIONS.values()])
    collisions = simulation.state.bodies["collisions"]

    def lap() -> int:
        for step in range(_LAP_STEPS):
            if step % _HOLD_STEPS == 0:
                simulation.commands[:] = actions[random.integers(len(actions), size=count)]
            simulation.advance(_STEP_TICKS)
            simulation.sensors.ranges_m(simulation.everyone)
        if not collisions.any():
            raise RuntimeError("nothing collided, so this is not the work that the row names")
        return _LAP_STEPS

    return lap
