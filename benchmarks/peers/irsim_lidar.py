"""IR-SIM stepping a lidar through our scene."""

import contextlib
import io
import math
import tempfile

import numpy as np
import yaml

from benchmarks.scene import Scene, yaw_rad
from benchmarks.worker import Lap


def _world(scene: Scene) -> dict:
    top_mps, top_radps = np.max(scene.actions, axis=0).tolist()
    spawn, body = scene.spawn, scene.body
    lidar = {
        "name": "lidar2d",
        "number": scene.beams,
        "range_max": scene.lidar_max_m,
        "angle_range": math.tau * (1 - 1 / scene.beams),
    }
    robot = {
        "kinematics": {"name": "diff"},
        "shape": {"name": "rectangle", "length": body.length_m, "width": body.width_m},
        "state": [spawn.x_m, spawn.y_m, spawn.yaw_rad],
        "vel_min": [-top_mps, -top_radps],
        "vel_max": [top_mps, top_radps],
        "sensors": [lidar],
    }
    walls = [
        {
            "shape": {
                "name": "rectangle",
                "length": 2 * float(box["half_length_m"]),
                "width": 2 * float(box["half_width_m"]),
            },
            "state": [float(box["x_m"]), float(box["y_m"]), yaw_rad(box)],
            "static": True,
        }
        for box in scene.layout.boxes
    ]
    # `stop` is its default, and spares it the sliding contact that we compute.
    world = {"step_time": scene.step_s, "collision_mode": "stop"}
    return {"world": world, "robot": [robot], "obstacle": walls}


def make(scene: Scene):
    with contextlib.redirect_stdout(io.StringIO()):  # it reports each plot backend that it tries
        import irsim

    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        yaml.safe_dump(_world(scene), file)
        file.flush()
        return irsim.make(file.name, headless=True, log_level="CRITICAL")


def lidar(scene: Scene) -> Lap:
    environment, random = make(scene), np.random.default_rng(0)

    def lap() -> int:
        environment.reset()
        for action in np.array(scene.random_actions(random))[:, :, None]:
            environment.step(action)
            environment.get_lidar_scan()
        return scene.episode_steps

    return lap
