"""The recording of `rusim run`: all motion and sensors, and a video of the primary agent."""

import functools
import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from uavsim.errors import InputError, UnavailableError, file_errors
from uavsim.geometry.pose import Pose
from uavsim.recording import ros_messages
from uavsim.recording.bag_writer import BagWriter, Messages
from uavsim.recording.cdr import MessageType
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE, claim
from uavsim.recording.mcap_records import MOST_RECORD_BYTES
from uavsim.recording.video import VideoWriter
from uavsim.scenario.ros_names import MAP_FRAME, ros_names
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.world_state import focus_m
from uavsim.scenario.topics.feeds import Feed, feeds_of
from uavsim.scenario.topics.frames import AgentFrames, TfLink, base_state, frame_names
from uavsim.scenario.topics.messages import header
from uavsim.sim.camera import Mount
from uavsim.sim.physics.sample_hold import sample_number
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.reports import VehicleState, pose_of

KIND = "run"
NAMESPACE = "/uavsim"  # the graph's default
PERIOD_TICKS = 2
ROAD_USER_TICKS = 10  # there may be thousands, so they are on /tf only, and less often
MOST_PIXELS = MOST_RECORD_BYTES // 4 - 2**20  # of a picture, so that its chunk can be read
_PIXELS_A_VEHICLE = 2**14  # a waiting picture of this size counts as one vehicle's motion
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


def _over_the_junction(scene: Scene, east_m: float, north_m: float) -> Mount:
    """A camera that stands still south-west of the junction, as a mount on the primary agent."""
    body = pose_of(scene.simulation.state.bodies[scene.primary])
    eye_m = east_m - 18 - body.x_m, north_m - 30 - body.y_m, 30 - body.z_m
    offset_m = Pose(yaw_rad=body.yaw_rad).to_body(eye_m)
    yaw_rad = math.atan2(30, 18) - body.yaw_rad
    return Mount(*offset_m, yaw_rad, math.radians(38), 0.0, math.radians(55), False)


def _time_ns(tick: int) -> int:
    return tick * 10**9 // TICKS_PER_S


def _largest_picture_px(scene: Scene) -> int:
    cameras = filter(None, (scene.agents[index].camera for index in scene.own))
    pixels = max((camera.width * camera.height for camera in cameras), default=0)
    if pixels > MOST_PIXELS:
        raise InputError(f"a recording holds pictures of up to {MOST_PIXELS} pixels, not {pixels}")
    return pixels


class RunRecorder:
    """Records the scene as it runs, until `close`. It pauses the world to look, and only reads."""

    def __init__(self, scene: Scene, folder: Path, scenario: str) -> None:
        self.folder, self._scene = folder, scene
        self._names = ros_names([agent.agent_id for agent in scene.agents])
        self._frames: list[AgentFrames] = []
        self._frame_names = [frame_names(scene.simulation, n) for n in scene.lasting]
        self._feeds: dict[float, list[tuple[int, Feed]]] = defaultdict(list)  # by their rate
        for index in scene.own:
            prefix = f"{self._names[index]}/"
            self._frames.append(AgentFrames(scene.simulation, index, prefix, map_to_odom=True))
            for feed in feeds_of(scene, index, prefix):
                self._feeds[feed.rate_hz].append((index, feed))
        ids = {agent.agent_id: agent.instance_id for agent in scene.agents}
        about = {"kind": KIND, "scenario": scenario, "seed": str(scene.config.seed)}
        about["instance_ids"] = json.dumps(ids)
        load = (
            len(scene.lasting)
            + scene.has_road_users * len(scene.pool) * PERIOD_TICKS // ROAD_USER_TICKS
        )
        load = max(load, _largest_picture_px(scene) // _PIXELS_A_VEHICLE)
        self._bag = BagWriter(folder / DATA_FILE, about, load)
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
        if not self._bag.error:
            self._record_sensors(tick)
        if tick % _VIDEO_TICKS == 0 and self._names and not self._video.error:
            cameras, own = self._scene.simulation.cameras, np.array([self._scene.primary])
            mounts = cameras.mounts_in("chase", own)
            # A car of the traffic is mostly off stage.
            if self._scene.primary in self._scene.pool and (focus := focus_m(self._scene)):
                mounts[self._scene.primary] = _over_the_junction(self._scene, *focus)
            pictures = cameras.renderer.draw(own, mounts, *_VIDEO_PX)
            self._video.write(pictures.rgb[0], tick / TICKS_PER_S)

    def close(self) -> None:
        self._scene.watchers.remove(self._sample)
        self._record_motion(self._scene.tick)
        self._bag.close()
        self._video.close()

    def _record_motion(self, tick: int) -> None:
        if tick > self._sampled_tick:
            self._sampled_tick, time_ns = tick, _time_ns(tick)
            everyone, links = self._scene.simulation.state.bodies, self._links(self._scene.own)
            for index in self._scene.road_users().tolist() if tick % ROAD_USER_TICKS == 0 else ():
                links.append(
                    (MAP_FRAME, f"{self._names[index]}/base_link", pose_of(everyone[index]))
                )
            bodies = everyone[: self._scene.lasting.stop].copy()
            self._bag.write(time_ns, functools.partial(self._motions, time_ns, bodies, links))

    def _links(self, agents: Iterable[int]) -> list[TfLink]:
        now = self._scene.simulation.sensors.now
        return [one for n in agents for one in self._frames[n].links(now, via_footprint=False)]

    def _motions(self, time_ns: int, bodies: Array, links: list[TfLink]) -> Messages:
        states = [VehicleState.of(body, 0, {}) for body in bodies]
        for index in range(self._scene.pool.start, len(states)):
            links += ros_messages.vehicle_links(self._names[index], states[index].pose)
        if links or not self._scene.has_road_users:
            yield "/tf", ros_messages.TF, ros_messages.transforms(time_ns, links)
        for index, (name, frames) in enumerate(zip(self._names, self._frame_names, strict=False)):
            state = base_state(self._scene.agents[index], states[index])
            motion = state.pose, state.velocity_mps, state.spin_radps
            odometry = ros_messages.odometry(time_ns, name, *motion, (frames.odom, frames.base))
            if self._scene.simulation.sensors.has("odometry", index):  # so `odom` drifts
                odometry.header.frame_id = MAP_FRAME
            yield f"/{name}/odom", ros_messages.ODOMETRY, odometry

    def _record_sensors(self, tick: int) -> None:
        """Each in the tick that samples it, after the transforms of that very tick."""
        due = [
            one
            for rate_hz, feeds in self._feeds.items()
            if tick == 0 or sample_number(tick, rate_hz) != sample_number(tick - 1, rate_hz)
            for one in feeds
        ]
        time_ns = _time_ns(tick)
        if due and tick != self._sampled_tick:
            links = self._links(dict.fromkeys(index for index, _ in due))
            self._write(time_ns, "/tf", ros_messages.TF, ros_messages.transforms(time_ns, links))
        for index, feed in due:
            topic = f"{NAMESPACE}/{self._names[index]}/{feed.topic}"
            kind = ros_messages.message_type(feed.message_type)
            self._write(time_ns, topic, kind, feed.make(header(tick, feed.frame)))

    def _write(self, time_ns: int, topic: str, kind: MessageType, message: object) -> None:
        """One at a time, so that a chunk can end after any picture."""
        self._bag.write(time_ns, lambda: [(topic, kind, message)])
