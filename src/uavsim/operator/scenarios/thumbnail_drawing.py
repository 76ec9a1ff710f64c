"""Drawing a scenario's picture. As a program, it takes the scenario and the picture's path."""

import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from uavsim.files.storage import drafting
from uavsim.geometry.pose import Pose
from uavsim.operator import user_files
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.scheduler import finish
from uavsim.scenario.runtime.world_state import focus_m
from uavsim.sim.reports import pose_of

SIZE_PX = 480, 270
_TRAFFIC_TICKS = 3000  # until cars have reached the junction
_SPAN_OF_A_DOT = 25  # in vehicle lengths; a wider world is shown from behind the vehicle


def draw(file: Path, picture: Path) -> None:
    runtime = Runtime(installed_catalog())
    with user_files.confined(always=False):
        runtime.reset(load_scenario(str(file)).config._replace(controllers=()))
    scene = runtime.require_scene()
    simulation, own = scene.simulation, np.array([scene.primary])
    layout = simulation.specs[simulation.state.world_of[scene.primary]].layout
    west, south, east, north = layout.bounds_m()
    east_m, north_m = (west + east) / 2, (south + north) / 2
    span_m = max(0.7 * (east - west), north - south)
    body = pose_of(simulation.state.bodies[scene.primary])
    length_m = scene.agents[scene.primary].built.body.length_m
    shows_all = length_m < span_m < _SPAN_OF_A_DOT * length_m and body.z_m < length_m
    if scene.pool and (focus := focus_m(scene)):
        finish(scene.advance(_TRAFFIC_TICKS))
        (east_m, north_m), shows_all = focus, True
        own_bodies = simulation.state.bodies[: scene.pool.start]
        aside_m = np.hypot(own_bodies["x_m"] - east_m, own_bodies["y_m"] - north_m)
        span_m = float(np.clip(aside_m.max(initial=0.0), 40.0, 60.0))
    mounts = simulation.cameras.mounts_in("chase", own)
    if shows_all:
        body = pose_of(simulation.state.bodies[scene.primary])
        level = Pose(yaw_rad=body.yaw_rad)
        eye_m = east_m - body.x_m, north_m - 0.75 * span_m - body.y_m, 0.95 * span_m - body.z_m
        mounts[scene.primary] = (*level.to_body(eye_m), np.pi / 2 - body.yaw_rad, 0.95, 0, 0.9, 0)
    width, height = SIZE_PX
    rgb = simulation.cameras.renderer.draw(own, mounts, 2 * width, 2 * height).rgb[0]
    picture.parent.mkdir(parents=True, exist_ok=True)
    with drafting(picture) as draft:
        Image.fromarray(rgb).resize(SIZE_PX, Image.Resampling.BOX).save(draft, "JPEG", quality=80)


if __name__ == "__main__":
    os.nice(10)
    draw(Path(sys.argv[1]), Path(sys.argv[2]))
