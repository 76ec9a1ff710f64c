"""MuJoCo stepping and drawing our scene with OSMesa."""

import math
import os

import numpy as np

from benchmarks.scene import IMAGE_SIDE, Scene
from benchmarks.worker import Lap
from uavsim.sim.records import Array
from uavsim.sim.sensors.proximity import LEAST_RANGE_M

os.environ["MUJOCO_GL"] = os.environ["PYOPENGL_PLATFORM"] = "osmesa"
os.environ["LP_NUM_THREADS"] = "0"  # on one core, Mesa is fastest without threads of its own

import mujoco
from OpenGL import GL

from benchmarks.peers.mujoco_world import build_model


def _sample_nearest(context: mujoco.MjrContext, count: int) -> None:
    """Read one texel a pixel, as our renderer does. MuJoCo would blend eight, which is slower."""
    for texture in context.texture[:count]:
        GL.glBindTexture(GL.GL_TEXTURE_2D, int(texture))
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST_MIPMAP_NEAREST)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MAG_FILTER, GL.GL_NEAREST)


class Robot:
    """It calls the renderer directly, which saves the copies that `mujoco.Renderer` makes."""

    def __init__(self, scene: Scene, sky: bool = False) -> None:
        self._scene = scene
        self._model = model = build_model(scene, sky)
        self._data = mujoco.MjData(model)
        self._gl = mujoco.GLContext(IMAGE_SIDE, IMAGE_SIDE)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        _sample_nearest(self._context, model.ntex - sky)
        self._view = mujoco.MjvScene(model, maxgeom=2 * model.ngeom)
        for flag in ("SHADOW", "REFLECTION", "HAZE"):
            self._view.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
        self._view.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = sky
        self._options = mujoco.MjvOption()
        self._options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False
        self._camera = mujoco.MjvCamera()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._viewport = mujoco.MjrRect(0, 0, IMAGE_SIDE, IMAGE_SIDE)
        self._pixels = np.empty((IMAGE_SIDE, IMAGE_SIDE, 3), np.uint8)

    def reset(self) -> tuple[Array, float]:
        spawn = self._scene.spawn
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos = spawn.x_m, spawn.y_m, spawn.yaw_rad
        mujoco.mj_forward(self._model, self._data)
        return self.observe()

    def step(self, speed_mps: float, yaw_rate_radps: float) -> tuple[Array, float]:
        self.drive(speed_mps, yaw_rate_radps, self._scene.step_ticks)
        return self.observe()

    def drive(self, speed_mps: float, yaw_rate_radps: float, ticks: int) -> None:
        yaw_rad = self._data.qpos[2]
        east_mps, north_mps = speed_mps * math.cos(yaw_rad), speed_mps * math.sin(yaw_rad)
        self._data.ctrl = east_mps, north_mps, yaw_rate_radps
        mujoco.mj_step(self._model, self._data, ticks)

    @property
    def place_m(self) -> Array:
        return self._data.qpos[:2]

    @property
    def speed_mps(self) -> float:
        return math.hypot(*self._data.qvel[:2])

    @property
    def touches(self) -> bool:
        return self._data.ncon > 0

    def close(self) -> None:
        self._context.free()
        self._gl.free()

    def observe(self) -> tuple[Array, float]:
        """The picture, and the range as our sensor gives it."""
        mujoco.mjv_updateScene(
            self._model, self._data, self._options, None, self._camera,
            mujoco.mjtCatBit.mjCAT_ALL, self._view,
        )  # fmt: skip
        mujoco.mjr_render(self._viewport, self._view, self._context)
        mujoco.mjr_readPixels(self._pixels, None, self._viewport, self._context)
        sensor, hit_m = self._scene.ultrasonic, self._data.sensordata[0]
        range_m = sensor.max_m if hit_m < 0 else hit_m - sensor.ahead_m
        return self._pixels[::-1], min(max(range_m, LEAST_RANGE_M), sensor.max_m)


def camera(scene: Scene) -> Lap:
    robot, random = Robot(scene), np.random.default_rng(0)

    def lap() -> int:
        robot.reset()
        for action in scene.random_actions(random):
            robot.step(*action)
        return scene.episode_steps

    return lap
