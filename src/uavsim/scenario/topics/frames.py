"""Where an agent's frames are, as REP 105 and REP 120 name them."""

import math
from typing import NamedTuple

from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.scenario.ros_names import MAP_FRAME
from uavsim.sim.physics.sample_hold import SensorSample
from uavsim.sim.reports import pose_of
from uavsim.sim.sensors.proximity import range_offset_m
from uavsim.sim.sensors.suite import lidar_height_m, lidar_mount
from uavsim.sim.simulation import Simulation

TfLink = tuple[str, str, Pose]  # parent, child, and the child's pose in the parent

OPTICAL_IN_CAMERA = Pose(yaw_rad=-math.pi / 2, roll_rad=-math.pi / 2)  # z ahead, x right, y down


class FrameStyle(NamedTuple):
    is_shared: bool  # one tree for everyone, whose frames have the agent's name in front
    map_to_odom: bool

    def prefix(self, name: str) -> str:
        return f"{name}/" if self.is_shared else ""


def counted_pose(simulation: Simulation, index: int, moment: SensorSample) -> Pose:
    """The footprint in `odom` as the wheels count it. `odom` and `map` agree at the spawn."""
    start, own = simulation.vehicles[index].start, moment.sensed[index]
    x_m, y_m = start.shifted(float(own["ahead_m"]), float(own["left_m"]))[:2]
    return Pose(x_m, y_m, 0.0, wrap_angle(start.yaw_rad + float(own["yaw_rad"])))


def _correction(true: Pose, counted: Pose) -> Pose:
    """`odom` in `map`, such that the counted pose lands on the true one."""
    turned = Pose(true.x_m, true.y_m, 0.0, wrap_angle(true.yaw_rad - counted.yaw_rad))
    return turned.shifted(-counted.x_m, -counted.y_m)


class AgentFrames:
    """An agent's TF frames. None is static: a reset can move them, and tf2 never forgets."""

    def __init__(self, simulation: Simulation, index: int, prefix: str, map_to_odom: bool) -> None:
        self._simulation, self._index, self._prefix = simulation, index, prefix
        self._map_to_odom = map_to_odom
        agent, sensors = simulation.agents[index], simulation.sensors
        self._drifts = sensors.has("odometry", index)
        self._range = sensors.range_mounts[index]
        sees = agent.vehicle.camera or index in simulation.cameras.measuring
        self._camera = simulation.cameras.mount_of(index) if sees else None
        fixed = []
        if sensors.has("lidar", index):
            level = "base_level" if agent.vehicle.body.flies else "base_link"
            ahead_m, left_m, turn_rad = lidar_mount(agent)
            fixed.append((level, "lidar", Pose(ahead_m, left_m, lidar_height_m(agent), turn_rad)))
        if self._camera:
            fixed.append(("camera_link", "camera_optical", OPTICAL_IN_CAMERA))
            if not self._camera.onboard:
                fixed.append(("base_level", "camera_link", Pose(*self._camera[:6])))
        self._has_level = any(parent == "base_level" for parent, _, _ in fixed)
        self._fixed = self.named(fixed)

    def named(self, links: list[TfLink]) -> list[TfLink]:
        prefix = self._prefix
        return [(prefix + parent, prefix + child, pose) for parent, child, pose in links]

    def links(self, moment: SensorSample, *, via_footprint: bool = True) -> list[TfLink]:
        """Without `via_footprint`, `base_link` is a child of `odom`, as recordings have it."""
        body = moment.bodies[self._index]
        x_m, y_m, z_m, yaw_rad, pitch_rad, roll_rad = pose_of(body)
        footprint, correction = Pose(x_m, y_m, 0.0, yaw_rad), Pose()
        if self._drifts:
            counted = counted_pose(self._simulation, self._index, moment)
            footprint, correction = counted, _correction(footprint, counted)
        parent, base = ("base_footprint", Pose()) if via_footprint else ("odom", footprint)
        links = [
            ("odom", "base_footprint", footprint),
            (parent, "base_link", Pose(base.x_m, base.y_m, z_m, base.yaw_rad, pitch_rad, roll_rad)),
        ]
        if self._has_level:
            links.append(("base_footprint", "base_level", Pose(z_m=z_m)))
        if sensor := self._range:
            panned = Pose(z_m=sensor.up_m, yaw_rad=float(body["range_pan_rad"]))
            offset_m = range_offset_m(sensor.ahead_m, float(body["half_width_m"]), panned.yaw_rad)
            links.append(("base_link", "ultrasonic", panned.shifted(offset_m, 0.0)))
        if (mount := self._camera) and mount.onboard:
            pan_rad = mount.yaw_rad + float(body["camera_pan_rad"])
            tilt_rad = mount.pitch_rad + float(body["camera_tilt_rad"])
            camera = Pose(*mount[:3], pan_rad, tilt_rad, mount.roll_rad)
            links.append(("base_link", "camera_link", camera))
        root = [(MAP_FRAME, self._prefix + "odom", correction)] if self._map_to_odom else []
        return root + self.named(links) + self._fixed
