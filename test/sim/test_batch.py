import random

import numpy as np
import pytest

from support.scenes import MAZE
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command
from uavsim.sim.config import SceneConfig
from uavsim.sim.kernels import jit
from uavsim.sim.kernels.vectors import dot
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.sim.simulation import Simulation

CONFIG = SceneConfig(
    track_id=MAZE, track_params={"maze.seed": "auto"}, flags={"randomisation.level": "heavy"}
)


def drive(simulation, seeds):
    """Each world's state, range and pixels after commands that depend on its seed alone."""
    streams = [random.Random(seed) for seed in seeds]
    for _ in range(6):
        for index, stream in enumerate(streams):
            simulation.commands[index] = simulation.encode(
                index, Command(stream.random(), stream.uniform(-1, 1))
            )
        simulation.advance(30)
    pixels = simulation.cameras.renderer.draw(
        simulation.everyone, simulation.cameras.mounts, 48, 48
    ).rgb
    parts = (simulation.state.bodies, simulation.sensors.ranges_m(simulation.everyone), pixels)
    return [[part[index].tobytes() for part in parts] for index in simulation.everyone]


@pytest.mark.parametrize(("threads", "count"), [(1, 8), (2, 1100)])
def test_a_world_in_a_batch_equals_the_same_world_alone(threads, count, seed):
    blueprint, seeds = Blueprint(CONFIG, Catalog()), range(seed * 10_000, seed * 10_000 + count)
    batch = drive(Simulation([blueprint.build(one)[0] for one in seeds], threads), seeds)
    for index in np.linspace(0, count - 1, 8, dtype=int):
        assert drive(Simulation(blueprint.build(seeds[index])), [seeds[index]]) == [batch[index]]


def test_a_reset_world_keeps_nothing_of_its_last_episode(seed):
    blueprint = Blueprint(CONFIG, Catalog())
    used = Simulation(blueprint.build(0))
    drive(used, [0])
    used.reset_world(0, blueprint.build(seed)[0])
    assert drive(used, [seed]) == drive(Simulation(blueprint.build(seed)), [seed])


def test_the_cache_key_covers_a_callee_in_another_file(tmp_path, monkeypatch):
    digests = set()
    for version in "12":
        package = tmp_path / version / "uavsim"
        package.mkdir(parents=True)
        (package / "top.py").write_text("from uavsim.middle import f\n")
        (package / "middle.py").write_text("from uavsim.leaf import (\n    g,\n)\n")
        (package / "leaf.py").write_text(f"g = {version}\n")
        monkeypatch.setattr(jit, "_SOURCE_ROOT", package.parent)
        digests.add(jit._digest(package / "top.py"))
    assert len(digests) == 2


def test_calling_a_device_function_from_python_is_an_error_not_a_crash():
    with pytest.raises(TypeError, match="only from a kernel"):
        dot((1.0, 0.0, 0.0), (1.0, 0.0, 0.0))
