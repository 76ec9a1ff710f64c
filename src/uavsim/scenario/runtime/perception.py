"""The bulky readings of chosen agents, packed for a reply: frames and scans."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from uavsim.errors import InputError, quoted
from uavsim.sim.camera import LARGEST_SIDE, MODES, NARROWEST_FOV_DEG, WIDEST_FOV_DEG, pack
from uavsim.sim.records import Array
from uavsim.sim.reports import CameraView, Frame, Percepts, Scan
from uavsim.sim.sensors.cameras import Cameras
from uavsim.sim.sensors.suite import scan_angles
from uavsim.sim.simulation import Simulation

MOST_PIXELS_A_REPLY = 64 * 2**20
_SAMPLED = {
    "depth": (Cameras.depths_m, "DEPTH32F"),
    "segmentation": (Cameras.labels, "LABEL8"),
    "instances": (Cameras.instances, "INSTANCE32"),
}


class Perception:
    def __init__(self, simulation: Simulation, frame_numbers: Iterator[int]) -> None:
        self._simulation = simulation
        self._frame_numbers = frame_numbers

    def check_size(self, indices: Sequence[int]) -> None:
        pixels, has, cameras = 0, self._simulation.sensors.has, self._simulation.cameras
        for index in indices:
            if camera := self._simulation.agents[index].camera:
                more = index in cameras.measuring and sum(has(one, index) for one in _SAMPLED)
                pixels += (1 + more) * camera.width * camera.height
        if pixels > MOST_PIXELS_A_REPLY:
            raise InputError(
                f"These frames have {pixels} pixels; a reply holds {MOST_PIXELS_A_REPLY}."
            )

    def pictures(self, indices: Sequence[int], mode: str = "") -> dict[int, Array]:
        """RGB arrays of those agents that have a camera, from its own point of view or `mode`."""
        simulation, pictures = self._simulation, {}
        alike = defaultdict(list)
        for index in indices:
            agent = simulation.agents[index]
            if agent.camera is None:
                continue
            if (own := simulation.own_frame(index)) is not None:
                pictures[index] = np.ascontiguousarray(own, np.uint8)
            elif agent.vehicle.camera:
                alike[agent.camera].append(index)
        for viewers in alike.values():
            pictures.update(
                zip(viewers, simulation.cameras.colours(np.array(viewers), mode), strict=True)
            )
        return pictures

    def frames(self, indices: Sequence[int], mode: str = "") -> dict[int, Frame]:
        frames = {}
        for index, rgb in self.pictures(indices, mode).items():
            camera = self._simulation.cameras.camera_of(index)
            frames[index] = self._frame(
                self._simulation.tick_of(index),
                rgb,
                camera.format,
                pack(rgb, camera),
                self._view("image", index, mode),
            )
        return frames

    def driver_frame(self, index: int) -> Frame | None:
        """What a policy sees, whichever view and format the agent's frames have."""
        camera = self._simulation.agents[index].camera
        mode = "" if camera and camera.mode in ("driver", "bumper") else "driver"
        rgb = self.pictures([index], mode).get(index)
        return None if rgb is None else self._rgb_frame(index, rgb)

    def look(
        self, index: int, mode: str, width: int, height: int, vertical_fov_deg: float | None
    ) -> Frame:
        """From a vehicle whose own camera may be off, or of another size."""
        if mode not in ("", *MODES):
            raise InputError(f"the view should be one of {', '.join(MODES)}, not {quoted(mode)}")
        if not (0 < width <= LARGEST_SIDE and 0 < height <= LARGEST_SIDE):
            raise InputError(f"a picture's sides should be from 1 to {LARGEST_SIDE} pixels")
        if vertical_fov_deg and not NARROWEST_FOV_DEG <= vertical_fov_deg <= WIDEST_FOV_DEG:
            raise InputError(
                f"the field of view should be from {NARROWEST_FOV_DEG} to {WIDEST_FOV_DEG} degrees"
            )
        cameras, own = self._simulation.cameras, np.array([index])
        mounts = cameras.mounts_in(mode, own) if mode else cameras.mounts.copy()
        if vertical_fov_deg:
            mounts["vertical_fov_rad"][index] = math.radians(vertical_fov_deg)
        return self._rgb_frame(index, cameras.renderer.draw(own, mounts, width, height).rgb[0])

    def _rgb_frame(self, index: int, rgb: Array) -> Frame:
        return self._frame(self._simulation.tick_of(index), rgb, "RGB24", rgb.tobytes())

    def percepts(self, indices: Sequence[int], with_camera: bool = True) -> dict[int, Percepts]:
        frames = self.frames(indices) if with_camera else {}
        measuring = self._simulation.cameras.measuring if with_camera else ()
        return {
            index: Percepts(
                frames.get(index),
                self._sampled("depth", index) if index in measuring else None,
                self._sampled("segmentation", index) if index in measuring else None,
                self.scan(index),
                self._simulation.member_sensors(index),
                self._sampled("instances", index) if index in measuring else None,
            )
            for index in indices
        }

    def scan(self, index: int) -> Scan | None:
        sensors, params = self._simulation.sensors, self._simulation.agents[index].sensors.lidar
        if not sensors.has("lidar", index):
            return None
        ranges_m = tuple(sensors.scans_m(np.array([index]))[0].tolist())
        max_m = float(np.float32(params.max_m))  # exactly what a beam with no return holds
        return Scan(
            sensors.sample_tick(params.rate_hz, index), *scan_angles(params), max_m, ranges_m
        )

    def _sampled(self, sensor: str, index: int) -> Frame | None:
        simulation, agent = self._simulation, self._simulation.agents[index]
        if not (agent.camera and simulation.sensors.has(sensor, index)):
            return None
        read, pixel_format = _SAMPLED[sensor]
        pixels = read(simulation.cameras, np.array([index]))[0]
        tick = simulation.sensors.sample_tick(getattr(agent.sensors, sensor).rate_hz, index)
        return self._frame(tick, pixels, pixel_format, pixels.tobytes(), self._view(sensor, index))

    def _view(self, sensor: str, index: int, mode: str = "") -> CameraView | None:
        simulation, camera = self._simulation, self._simulation.cameras.camera_of(index)
        cameras = simulation.cameras
        if not (index in cameras.measuring if camera.info is None else camera.info):
            return None
        if sensor == "image" and simulation.own_frame(index) is not None:
            return None  # a plugin drew it, from nobody knows where
        mounts = cameras.mounts_in(mode, np.array([index])) if mode else cameras.mounts
        return cameras.view(index, camera.height, cameras.moment(sensor, index), mounts)

    def _frame(
        self,
        tick: int,
        pixels: Array,
        pixel_format: str,
        data: bytes,
        view: CameraView | None = None,
    ) -> Frame:
        height, width = pixels.shape[:2]
        return Frame(next(self._frame_numbers), tick, width, height, pixel_format, data, view)
