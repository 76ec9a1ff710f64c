"""The cameras of a batch of vehicles: colour, depth, classes and instances, and their poses."""

import functools
import math
from collections.abc import Callable, Mapping

import numpy as np

from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.camera import Camera, Mount, focal_length_px, mount_for
from uavsim.sim.descriptors import VehicleDescriptor
from uavsim.sim.physics.sample_hold import SensorSample
from uavsim.sim.records import Array
from uavsim.sim.render.draw import locate_cameras
from uavsim.sim.render.project import MOUNT
from uavsim.sim.render.renderer import Renderer, Stretched
from uavsim.sim.reports import CameraView
from uavsim.sim.sensor_params import PIXEL_SENSORS
from uavsim.sim.sensors.image_noise import add_colour_grain, add_depth_grain, add_label_grain
from uavsim.sim.sensors.suite import Sensors
from uavsim.sim.specs import Agent
from uavsim.sim.state import State
from uavsim.sim.world.surfaces import Label, Material, Mesh


@functools.lru_cache(maxsize=256)
def _vehicle_faces(vehicle: VehicleDescriptor) -> Array:
    """The five visible sides of its box, which stand in for it far away, then its true shape."""
    mesh = Mesh()
    length_m, width_m, height_m = vehicle.body[:3]
    mesh.box((0.0, 0.0, height_m / 2), (length_m, width_m, height_m), Material(vehicle.rgb))
    if vehicle.shape:
        vehicle.shape(mesh, vehicle.rgb)
    faces = mesh.faces()[1:]  # a box starts with its underside
    faces["label"] = Label.VEHICLE
    return faces


def _euler_angles(forward: Array, left: Array, up: Array) -> Vector:
    """Yaw, pitch and roll. Yaw comes last and makes up for any roll, which looking down blurs."""
    roll_rad = math.atan2(left[2], up[2])
    level_left = math.cos(roll_rad) * left - math.sin(roll_rad) * up
    pitch_rad = math.atan2(-forward[2], math.hypot(forward[0], forward[1]))
    return math.atan2(-level_left[0], level_left[1]), pitch_rad, roll_rad


class Cameras:
    """A picture takes bodies that have the same camera and sensor settings."""

    def __init__(
        self,
        state: State,
        agents: list[Agent],
        sensors: Sensors,
        changing: Mapping[int, Callable[[], Array]],
        stretched: Stretched,
    ) -> None:
        self._state, self._agents, self._sensors = state, agents, sensors
        self.mounts: Array = np.zeros(len(agents), MOUNT)
        self._changing = changing
        # The bodies that have any of `PIXEL_SENSORS`.
        everyone = list(range(len(agents)))
        groups = (group for name in PIXEL_SENSORS for group in sensors.alike(name, everyone))
        self.measuring = {index for group in groups for index in group.tolist()}
        shapes = list(map(self.faces_of, range(len(agents))))
        instance_ids = [agent.instance_id for agent in agents]
        self.renderer = Renderer(state, shapes, instance_ids, changing, stretched)

    def faces_of(self, index: int) -> Array:
        faces_now = self._changing.get(index)
        return faces_now() if faces_now else _vehicle_faces(self._agents[index].built)

    def mount_of(self, index: int) -> Mount:
        return Mount(*self.mounts[index].item())

    def camera_of(self, index: int) -> Camera:
        camera = self._agents[index].camera
        assert camera is not None
        return camera

    def mounts_in(self, mode: str, viewers: Array) -> Array:
        """The mounts with `viewers` switched to another camera mode."""
        mounts = self.mounts.copy()
        for index in viewers.tolist():
            agent = self._agents[index]
            if not (agent.camera and agent.camera.mode == mode):
                mounts[index] = mount_for(agent.built, mode, None)
        return mounts

    def colours(self, viewers: Array, mode: str = "") -> Array:
        camera = self.camera_of(viewers[0])
        mounts = self.mounts_in(mode, viewers) if mode else self.mounts
        rgb = self.renderer.draw(viewers, mounts, camera.width, camera.height).rgb
        return self._grainy(rgb, add_colour_grain, camera.noise, viewers, self._sensors.now)

    def depths_m(self, viewers: Array) -> Array:
        camera, params = self.camera_of(viewers[0]), self._agents[viewers[0]].sensors.depth
        moment = self.moment("depth", viewers[0])
        drawn = self.renderer.draw(
            viewers, self.mounts, *camera[:2], moment, colour=False, depth=True
        )
        depths_m = self._grainy(drawn.depth_m, add_depth_grain, params.noise, viewers, moment)
        if params.min_m:
            depths_m[depths_m < params.min_m] = 0.0
        if params.max_m:
            depths_m[depths_m > params.max_m] = np.inf
        return depths_m

    def labels(self, viewers: Array) -> Array:
        camera, params = self.camera_of(viewers[0]), self._agents[viewers[0]].sensors.segmentation
        moment = self.moment("segmentation", viewers[0])
        drawn = self.renderer.draw(
            viewers, self.mounts, *camera[:2], moment, colour=False, labels=True
        )
        return self._grainy(drawn.labels, add_label_grain, params.noise, viewers, moment)

    def instances(self, viewers: Array) -> Array:
        camera, moment = self.camera_of(viewers[0]), self.moment("instances", viewers[0])
        return self.renderer.draw(
            viewers, self.mounts, *camera[:2], moment, colour=False, instances=True
        ).instances

    def moment(self, sensor: str, index: int) -> SensorSample:
        """The state that `image`, or one of `PIXEL_SENSORS`, shows."""
        if sensor == "image":
            return self._sensors.now
        return self._sensors.moment(getattr(self._agents[index].sensors, sensor).rate_hz)

    def poses(self, viewers: Array, moment: SensorSample, mounts: Array | None = None) -> Array:
        """4×4 matrices from each optical frame (x right, y down, z ahead) to the world."""
        matrices = np.empty((len(viewers), 4, 4))
        locate_cameras(viewers, self.mounts if mounts is None else mounts, moment.bodies, matrices)
        return matrices

    def servos_rad(
        self, viewers: Array, moment: SensorSample, mounts: Array | None = None
    ) -> Array:
        """Rows of pan to the left and tilt downwards. They turn only an onboard camera."""
        bodies, onboard = moment.bodies, (self.mounts if mounts is None else mounts)["onboard"]
        angles_rad = [bodies[name][viewers] for name in ("camera_pan_rad", "camera_tilt_rad")]
        return np.where(onboard[viewers, None], np.stack(angles_rad, axis=1), 0.0)

    def view(self, index: int, height: int, moment: SensorSample, mounts: Array) -> CameraView:
        own = np.array([index])
        right, down, forward, eye_m = self.poses(own, moment, mounts)[0, :3].T
        x_m, y_m, z_m = eye_m.tolist()
        pose = Pose(x_m, y_m, z_m, *_euler_angles(forward, -right, -down))
        focal_px = focal_length_px(Mount(*mounts[index].item()), height)
        return CameraView(pose, focal_px, *self.servos_rad(own, moment, mounts)[0].tolist())

    def _grainy(
        self,
        pictures: Array,
        add: Callable[[Array, float, int, int], None],
        amount: float,
        viewers: Array,
        moment: SensorSample,
    ) -> Array:
        for picture, index in zip(pictures, viewers, strict=True) if amount else ():
            tick = moment.worlds["tick"][self._state.world_of[index]]
            add(picture.reshape(-1), amount, moment.bodies["noise_key"][index], tick)
        return pictures
