"""Turns a recording's frames into its video."""

import math
import time
from pathlib import Path

import numpy as np

from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.plugins.loading import installed_catalog
from uavsim.recording.video import VideoWriter
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.scheduler import finish
from uavsim.sim.camera import Mount
from uavsim.sim.mirror import Mirror
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.reports import pose_of
from uavsim.twin.messages import DriveData, FrameRecord, InitConfig, View
from uavsim.twin.mirroring import mirror_of
from uavsim.twin.scenes import AGENT_ID, TwinScene
from uavsim.twin_service.record_messages import is_continuous
from uavsim.twin_service.recordings import Moment, video_start_ns
from uavsim.twin_service.video.overlay_instruments import Dashboard, Telemetry
from uavsim.twin_service.video.overlay_map import MapTrail, Minimap, draw_trail

_LONGEST_FILLED_GAP_NS = 10**9  # across a longer one, a single picture stays
_LEAST_OVERLAY_ZOOM = 0.2


class Painter:
    """The twin's scene in a runtime of its own, with the overlays."""

    def __init__(self, init: InitConfig, scene: TwinScene) -> None:
        self.trail = MapTrail()
        self._size_px = width, height = init.recording.video_size
        self._runtime = Runtime(installed_catalog())
        self._runtime.reset(scene.config)
        self._scene = self._runtime.require_scene()
        self._index = self._scene.find(AGENT_ID)
        simulation = self._scene.simulation
        simulation.state.threads = 1  # the other cores are the link's
        layout = simulation.specs[simulation.state.world_of[self._index]].layout
        self._zoom = min(width / 960, height / 720)
        zoom = max(self._zoom, _LEAST_OVERLAY_ZOOM)
        self._dashboard, self._minimap = Dashboard(zoom), Minimap(layout, zoom)
        self._telemetry = Telemetry(init, scene.anchor is not None, zoom)

    def advance(self, ticks: int) -> None:
        """Traffic lights, rain and the scene's other vehicles."""
        finish(self._scene.advance(ticks))

    def paint(self, moment: Moment, mirror: Mirror) -> Array:
        view, simulation = moment.view, self._scene.simulation
        self._runtime.mirror(AGENT_ID, mirror)
        own = np.array([self._index])
        mounts = simulation.cameras.mounts_in(view.view_mode, own)
        mounts["vertical_fov_rad"][own] = math.radians(view.fov)
        pictures = simulation.cameras.renderer.draw(
            own, mounts, *self._size_px, labels=view.show_trajectory
        )
        rgb: Array = pictures.rgb[0]
        body = pose_of(simulation.state.bodies[self._index])
        if view.show_trajectory:
            mount = Mount(*mounts[self._index].item())
            draw_trail(rgb, pictures.labels[0], self.trail, body, mount)
        if self._zoom < _LEAST_OVERLAY_ZOOM:
            return rgb
        if view.show_telemetry:
            self._telemetry.draw(moment.frame).lay_over(rgb, 0, 0)
        if view.show_minimap:
            trail = self.trail if view.show_trajectory else None
            self._minimap.draw(body, trail).lay_over(rgb, 1, 0)
        if view.show_dashboard:
            self._dashboard.draw(moment.drive, moment.frame).lay_over(rgb, 1, 1)
        return rgb


class Film:
    """Picture n shows the drive as it was n / `videoFrameRate` s after the video's start."""

    def __init__(self, path: Path, init: InitConfig, scene: TwinScene) -> None:
        self.frame_count = 0
        self.rendering_s = 0.0  # in all
        self._init, self._rate_hz = init, init.recording.video_frame_rate
        self._scene = self._painted = scene
        self._painter = Painter(init, scene)
        size_px = init.recording.video_size
        self.writer = VideoWriter(path, size_px, frame_rate_hz=self._rate_hz, block=True)
        self._before: Moment | None = None
        self._start_ns = self._number = self._ticks = 0

    def warm_up(self) -> None:
        """Loads the renderer before the first frame needs it."""
        drive = DriveData(ts=0, seq=0, speed=0, steer=0)
        self._painter.paint(Moment(0, drive, FrameRecord(ts=0, seq=0), View()), Mirror())

    def add(self, moment: Moment) -> None:
        """Draws the pictures up to this frame's time."""
        before, self._before = self._before, moment
        is_joined = before is not None and is_continuous(before.frame, moment.frame)
        if (scene := self._scene.of(moment.frame)) is not self._painted:
            self._painted, self._painter = scene, Painter(self._init, scene)
        if before is None:
            self._start_ns = video_start_ns(self._init, moment.time_ns)
            self._number = max(0, math.floor(self._pictures_until(moment.time_ns)))
        elif moment.time_ns - before.time_ns > _LONGEST_FILLED_GAP_NS:
            self._shoot(before, _mirror(before))
            self._number = max(self._number, math.floor(self._pictures_until(moment.time_ns)))
        if before is None or moment.time_ns - before.time_ns > _LONGEST_FILLED_GAP_NS:
            before = moment
        while self._number <= (until := self._pictures_until(moment.time_ns)):
            since = self._pictures_until(before.time_ns)
            share = (self._number - since) / (until - since) if until > since else 1.0
            if share > 1 - 1e-6:
                self._shoot(moment, _mirror(moment))
            else:
                mirror = _mirror(before)
                self._shoot(
                    before, _between(mirror, _mirror(moment), share) if is_joined else mirror
                )
        self._painter.trail.add(moment.frame.pos.x, moment.frame.pos.z, is_joined)

    def close(self) -> None:
        if self._before and not self.frame_count:  # the drive ended before `syncTimestamp`
            self._shoot(self._before, _mirror(self._before))
        self.writer.close()

    def _pictures_until(self, time_ns: int) -> float:
        return (time_ns - self._start_ns) * self._rate_hz / 1e9

    def _shoot(self, moment: Moment, mirror: Mirror) -> None:
        started_s = time.perf_counter()
        time_s = self._number / self._rate_hz
        ticks = round(time_s * TICKS_PER_S)
        self._painter.advance(min(ticks - self._ticks, TICKS_PER_S))
        rgb = self._painter.paint(moment, mirror)
        self.rendering_s += time.perf_counter() - started_s
        self.writer.write(rgb, time_s)
        self._ticks, self._number = ticks, self._number + 1
        self.frame_count += 1


def _mirror(moment: Moment) -> Mirror:
    return mirror_of(moment.frame, moment.drive)


def _between(first: Mirror, second: Mirror, share: float) -> Mirror:
    """Pictures fall between frames, and showing the nearest would judder."""
    start = first.pose
    end = second.pose._replace(
        yaw_rad=start.yaw_rad + wrap_angle(second.pose.yaw_rad - start.yaw_rad)
    )

    def mixed(one: tuple[float, ...], other: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(a + share * (b - a) for a, b in zip(one, other, strict=True))

    return first._replace(
        pose=Pose(*mixed(start, end)),
        wheel_angles_rad=mixed(first.wheel_angles_rad, second.wheel_angles_rad),
    )
