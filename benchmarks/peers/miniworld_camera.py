"""Miniworld stepping and drawing our scene's walls and floor, with textures of its own."""

import contextlib
import io
import math
import os
from unittest import mock

import numpy as np
import pyglet

from benchmarks.scene import IMAGE_SIDE, Scene, footprint_m
from benchmarks.worker import Lap
from uavsim.sim.records import Array
from uavsim.sim.world.surfaces import Label

os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
os.environ["LP_NUM_THREADS"] = "0"  # on one core, Mesa is fastest without threads of its own
pyglet.options["headless"] = True
pyglet.options["debug_gl"] = False  # it would check for errors after every call

from miniworld import opengl  # noqa: E402
from miniworld.miniworld import MiniWorldEnv  # noqa: E402
from miniworld.params import DEFAULT_PARAMS  # noqa: E402

_UNITS_PER_M = 4  # its near plane is fixed, and suits a larger robot


class Maze(MiniWorldEnv):
    """Its axes are east, up and south."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        camera, params = scene.camera, DEFAULT_PARAMS.no_random()
        top_mps, top_radps = np.max(scene.actions, axis=0)
        params.set("forward_step", top_mps * scene.step_s * _UNITS_PER_M)
        params.set("turn_step", math.degrees(top_radps * scene.step_s))
        params.set("cam_height", camera.up_m * _UNITS_PER_M)
        params.set("cam_fwd_disp", camera.ahead_m * _UNITS_PER_M)
        params.set("cam_pitch", -math.degrees(camera.pitch_rad))
        params.set("cam_fov_y", math.degrees(camera.vertical_fov_rad))
        # It has no switch for multisampling, but does without if the driver seems to lack it.
        with (
            mock.patch.object(opengl.gl_info, "have_extension", return_value=False),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            super().__init__(scene.episode_steps, IMAGE_SIDE, IMAGE_SIDE, params=params)

    def _gen_world(self) -> None:
        layout, spawn = self._scene.layout, self._scene.spawn
        for box in layout.boxes:
            self._room(footprint_m(box)[::-1], box["top_m"])  # reversed, its walls face outwards
        for face in layout.faces[layout.faces["label"] == Label.ROAD]:
            self._room(face["corners_m"][:, :2], 0.0)
        self.agent.radius = self._scene.body.length_m / 2 * _UNITS_PER_M
        place = np.array([spawn.x_m, 0.0, -spawn.y_m]) * _UNITS_PER_M
        self.place_agent(pos=place, dir=spawn.yaw_rad)

    def _room(self, outline_m: Array, height_m: float) -> None:
        self.add_room(
            outline=outline_m * (_UNITS_PER_M, -_UNITS_PER_M),
            wall_height=height_m * _UNITS_PER_M,
            wall_tex="cardboard",
            floor_tex="wood_planks",
            no_ceiling=True,
        )


def camera(scene: Scene) -> Lap:
    maze, random = Maze(scene), np.random.default_rng(0)
    known = maze.actions
    actions = [known.done, known.move_forward, known.move_back, known.turn_left, known.turn_right]

    def lap() -> int:
        maze.reset()
        for action in random.choice(actions, scene.episode_steps).tolist():
            maze.step(action)
        return scene.episode_steps

    return lap
