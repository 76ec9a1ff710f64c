"""Small scenes, stepped in this process."""

import math

import numpy as np
import shapely
import shapely.affinity

from uavsim.geometry.pose import Pose
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command, Order
from uavsim.sim.config import SceneConfig
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.world.layout import LayoutBuilder
from uavsim.sim.world.surfaces import Material

CORRIDOR = "track.cardboard_corridor.v1"
MAZE = "track.cardboard_maze.v1"
KS0223 = "vehicle.ks0223.v1"
GREY = Material((0.5, 0.5, 0.5))


def track_of(add_parts=lambda builder: None, spawn=None):
    """A plugin track. Its vehicles start at the origin, facing east."""

    class Track(TrackBase):
        def reset_track(self, seed):
            builder = LayoutBuilder()
            add_parts(builder)
            return builder.build(spawn or Pose())

    return TrackDescriptor(id="track.test.v1", display_name="Test", track=Track)


def start(track=CORRIDOR, plugins=(), **config):
    if not isinstance(track, str):
        plugins, track = (track, *plugins), track.id
    runtime = Runtime(Catalog(plugins))
    runtime.reset(SceneConfig(track_id=track, **config))
    return runtime


def step(runtime, command=None, agent_id="", times=1, now_s=0.0):
    for _ in range(times):
        report = finish(runtime.step([Order(command or Command(), agent_id)], now_s))
    return report


def state_of(report):
    return report.agents[report.active].state


def pixels_of(report):
    frame = report.agents[report.active].percepts.frame
    return np.frombuffer(frame.data, np.uint8).reshape(frame.height, frame.width, -1)


def footprint(box):
    """The outline of a body or a box."""
    x, y = box["half_length_m"], box["half_width_m"]
    turned = shapely.affinity.rotate(
        shapely.box(-x, -y, x, y), math.atan2(box["sin_yaw"], box["cos_yaw"]), use_radians=True
    )
    return shapely.affinity.translate(turned, box["x_m"], box["y_m"])


def solids(runtime):
    return shapely.union_all(
        [footprint(box) for box in runtime.scene.simulation.specs[0].layout.boxes]
    )


def body_of(runtime, index=0):
    return runtime.scene.simulation.state.bodies[index]
