"""Where an agent's frames are, as REP 105 and REP 120 name them."""

import math
from typing import NamedTuple, get_args

import numpy as np

from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.geometry.transforms import matrix_of, pose_from
from uavsim.scenario.ros_names import MAP_FRAME
from uavsim.scenario.topics.robot_frames import RobotJoints, described_mount, description_of
from uavsim.scenario.topics.robot_frames import TfLink as TfLink
from uavsim.sim.physics.sample_hold import SensorSample
from uavsim.sim.reports import VehicleState, pose_of
from uavsim.sim.sensors.proximity import range_offset_m
from uavsim.sim.sensors.suite import lidar_height_m, lidar_mount
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import Agent
from uavsim.sim.vehicles.urdf.description import SensorKind

OPTICAL_IN_CAMERA = Pose(yaw_rad=-math.pi / 2, roll_rad=-math.pi / 2)  # z ahead, x right, y down


def counted_pose(simulation: Simulation, index: int, moment: SensorSample) -> Pose:
    """The footprint in `odom` as the wheels count it. `odom` and `map` agree at the spawn."""
    start, own = simulation.vehicles[index].start, moment.sensed[index]
    x_m, y_m = start.shifted(float(own["ahead_m"]), float(own["left_m"]))[:2]
    return Pose(x_m, y_m, 0.0, wrap_angle(start.yaw_rad + float(own["yaw_rad"])))


def _correction(true: Pose, counted: Pose) -> Pose:
    """`odom` in `map`, such that the counted pose lands on the true one."""
    turned = Pose(true.x_m, true.y_m, 0.0, wrap_angle(true.yaw_rad - counted.yaw_rad))
    return turned.shifted(-counted.x_m, -counted.y_m)


class FrameNames(NamedTuple):
    """The frames that an agent's messages name, without its prefix."""

    odom: str = "odom"
    base: str = "base_link"  # odometry tells of this one
    middle: str = "base_link"  # of the body's underside
    ultrasonic: str = "ultrasonic"
    lidar: str = "lidar"
    imu: str = "base_link"
    camera_link: str = "camera_link"
    camera: str = "camera_optical"


def frame_names(simulation: Simulation, index: int) -> FrameNames:
    """A described robot's own names. A frame that uavsim has to add gets one that is free."""
    if not (described := description_of(simulation.agents[index])):
        return FrameNames()
    names = FrameNames(middle="base_middle", imu="base_middle")._asdict()
    for key in names:
        while names[key] in described.in_body:
            names[key] = f"uavsim_{names[key]}"
    for kind in get_args(SensorKind):
        if mount := described_mount(simulation, index, kind):
            names[kind] = mount[0]
    return FrameNames(**names)._replace(odom=described.odom_frame, base=described.base_frame)


def base_state(agent: Agent, state: VehicleState) -> VehicleState:
    """The state of the frame that odometry tells of, from that of the body."""
    if not (described := description_of(agent)):
        return state
    on_body = described.in_body[described.base_frame]
    swing_mps = state.pose.to_parent(tuple(np.cross(state.spin_radps, on_body[:3, 3]).tolist()))
    return state._replace(
        pose=pose_from(matrix_of(state.pose) @ on_body),
        velocity_mps=tuple(np.add(state.velocity_mps, swing_mps).tolist()),
        spin_radps=tuple((state.spin_radps @ on_body[:3, :3]).tolist()),
    )


class AgentFrames:
    """An agent's TF frames. None is static: a reset can move them, and tf2 never forgets.

    Attributes:
        joints: Of a described robot. Without `with_tree`, `links` leaves its links to the caller.
    """

    def __init__(
        self,
        simulation: Simulation,
        index: int,
        prefix: str,
        map_to_odom: bool,
        *,
        with_tree: bool = True,
    ) -> None:
        self._simulation, self._index, self._prefix = simulation, index, prefix
        self._map_to_odom, self._with_tree = map_to_odom, with_tree
        agent, sensors = simulation.agents[index], simulation.sensors
        self._body, described = agent.built.body, description_of(agent)
        self.names = names = frame_names(simulation, index)
        self.joints = RobotJoints(simulation, index, described) if described else None
        self._root = described.links[0].name if described else names.base
        tree = described.in_body if described else {names.base: None}
        self._drifts = sensors.has("odometry", index)
        self._range = sensors.range_mounts[index]
        sees = agent.built.camera or index in simulation.cameras.measuring
        adds_camera = sees and names.camera not in tree
        self._camera = simulation.cameras.mount_of(index) if adds_camera else None
        fixed = []
        if sensors.has("lidar", index) and names.lidar not in tree:
            ahead_m, left_m, turn_rad = lidar_mount(agent)
            pose = Pose(ahead_m, left_m, lidar_height_m(agent), turn_rad)
            fixed.append(self._on_body(names.lidar, pose, level=agent.vehicle.body.flies))
        if self._camera:
            fixed.append((names.camera_link, names.camera, OPTICAL_IN_CAMERA))
            if not self._camera.onboard:
                pose = Pose(*self._camera[:6])
                fixed.append(self._on_body(names.camera_link, pose, level=not described))
        at_middle = sensors.has("imu", index) and names.imu == names.middle
        if (at_middle or sensors.has("gnss", index)) and names.middle not in tree:
            fixed.append(self._on_body(names.middle, Pose()))
        self._has_level = not described and any(link[0] == "base_level" for link in fixed)
        self._fixed = self.named(fixed)

    def _on_body(self, child: str, pose: Pose, *, level: bool = False) -> TfLink:
        """A frame whose `pose` counts from the middle of the body's underside."""
        ahead_m, left_m, up_m = self._body.origin_m
        pose = pose.moved(-ahead_m, -left_m)._replace(z_m=pose.z_m - up_m)
        return "base_level" if level else self._root, child, pose

    def named(self, links: list[TfLink]) -> list[TfLink]:
        prefix = self._prefix
        return [(prefix + parent, prefix + child, pose) for parent, child, pose in links]

    def links(self, moment: SensorSample, *, via_footprint: bool = True) -> list[TfLink]:
        """Without `via_footprint`, `base_link` is a child of `odom`, as recordings have it."""
        body, names = moment.bodies[self._index], self.names
        x_m, y_m, z_m, yaw_rad, pitch_rad, roll_rad = pose_of(body)
        footprint, correction = Pose(x_m, y_m, 0.0, yaw_rad), Pose()
        if self._drifts:
            counted = counted_pose(self._simulation, self._index, moment)
            footprint, correction = counted, _correction(footprint, counted)
        if joints := self.joints:
            links = [(names.odom, self._root, self._body.origin_at(footprint))]
            if self._with_tree:
                links += joints.fixed + joints.poses()
        else:
            parent, base = ("base_footprint", Pose()) if via_footprint else ("odom", footprint)
            tilted = Pose(base.x_m, base.y_m, z_m, base.yaw_rad, pitch_rad, roll_rad)
            links = [("odom", "base_footprint", footprint), (parent, "base_link", tilted)]
        if self._has_level:
            links.append(("base_footprint", "base_level", Pose(z_m=z_m)))
        if sensor := self._range:
            panned = Pose(z_m=sensor.up_m, yaw_rad=float(body["range_pan_rad"]))
            offset_m = range_offset_m(sensor.ahead_m, float(body["half_width_m"]), panned.yaw_rad)
            links.append(self._on_body(names.ultrasonic, panned.shifted(offset_m, 0.0)))
        if (mount := self._camera) and mount.onboard:
            pan_rad = mount.yaw_rad + float(body["camera_pan_rad"])
            tilt_rad = mount.pitch_rad + float(body["camera_tilt_rad"])
            camera = Pose(*mount[:3], pan_rad, tilt_rad, mount.roll_rad)
            links.append(self._on_body(names.camera_link, camera))
        root = [(MAP_FRAME, self._prefix + names.odom, correction)] if self._map_to_odom else []
        return root + self.named(links) + self._fixed
