"""The recording of `rusim run`: every vehicle's motion, and a video of the primary agent."""

import functools
import math
import os
from pathlib import Path

import numpy as np

from uavsim.errors import InputError, UnavailableError, file_errors
from uavsim.geometry.pose import Pose
from uavsim.recording import ros_messages
from uavsim.recording.bag_writer import BagWriter, Messages
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE, claim
from uavsim.recording.video import VideoWriter
from uavsim.scenario.ros_names import ros_names
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.camera import Mount
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.reports import VehicleState, pose_of

KIND = "run"
PERIOD_TICKS = 2
_VIDEO_TICKS = 4
_VIDEO_PX = 960, 540


def folder_for(target: str) -> Path:
    """A bare name is a recording under RUSIM_HOME. Anything with a slash is a folder."""
    if os.sep not in target and target not in (".", ".."):
        return claim(target)
    folder = Path(target).expanduser()
    for name in (DATA_FILE, VIDEO_FILE):
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} exists already, and a recording never overwrites")
    with file_errors(f"cannot write {folder}", UnavailableError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def _over_the_junction(scene: Scene) -> Mount:
    """A camera that stands still south-west of the junction, as a mount on the primary agent."""
    junction = scene.simulation.specs[0].layout.junctions[0]
    body = pose_of(scene.simulation.state.bodies[scene.primary])
    eye_m = junction.east_m - 18 - body.x_m, junction.north_m - 30 - body.y_m, 30 - body.z_m
    offset_m = Pose(yaw_rad=body.yaw_rad).to_body(eye_m)
    yaw_rad = math.atan2(30, 18) - body.yaw_rad
    return Mount(*offset_m, yaw_rad, math.radians(38), 0.0, math.radians(55), False)


class RunRecorder:
    """Records the scene as it runs, until `close`. It pauses the world to look, and only reads."""

    def __init__(self, scene: Scene, folder: Path, scenario: str) -> None:
        self.folder, self._scene = folder, scene
        self._names = ros_names([agent.agent_id for agent in scene.agents])
        about = {"kind": KIND, "scenario": scenario, "seed": str(scene.config.seed)}
        self._bag = BagWriter(folder / DATA_FILE, about, len(self._names))
        rate_hz = TICKS_PER_S / _VIDEO_TICKS
        self._video = VideoWriter(folder / VIDEO_FILE, _VIDEO_PX, frame_rate_hz=rate_hz, block=True)
        self._sampled_tick = -1
        scene.watchers.append(self._sample)
        self._sample()

    @property
    def error(self) -> str | None:
        return self._bag.error or self._video.error

    def _sample(self) -> None:
        if (tick := self._scene.tick) % PERIOD_TICKS == 0:
            self._record_motion(tick)
        if tick % _VIDEO_TICKS == 0 and self._names and not self._video.error:
            cameras, own = self._scene.simulation.cameras, np.array([self._scene.primary])
            mounts = cameras.mounts_in("chase", own)
            if self._scene.primary in self._scene.pool:  # a car of the traffic is mostly off stage
                mounts[self._scene.primary] = _over_the_junction(self._scene)
            pictures = cameras.renderer.draw(own, mounts, *_VIDEO_PX)
            self._video.write(pictures.rgb[0], tick / TICKS_PER_S)

    def close(self) -> None:
        self._scene.watchers.remove(self._sample)
        self._record_motion(self._scene.tick)
        self._bag.close()
        self._video.close()

    def _record_motion(self, tick: int) -> None:
        if tick > self._sampled_tick:
            self._sampled_tick, time_ns = tick, tick * 10**9 // TICKS_PER_S
            bodies = self._scene.simulation.state.bodies.copy()
            self._bag.write(time_ns, functools.partial(self._messages, time_ns, bodies))

    def _messages(self, time_ns: int, bodies: Array) -> Messages:
        states = {
            name: VehicleState.of(body, 0, {})
            for name, body in zip(self._names, bodies, strict=False)
        }
        poses = ((name, state.pose) for name, state in states.items())
        yield "/tf", ros_messages.TF, ros_messages.transforms(time_ns, poses)
        for name, state in states.items():
            motion = state.pose, state.velocity_mps, state.spin_radps
            odometry = ros_messages.odometry(time_ns, name, *motion)
            yield f"/{name}/odom", ros_messages.ODOMETRY, odometry
