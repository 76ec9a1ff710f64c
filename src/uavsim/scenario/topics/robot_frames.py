"""The frames and joints of a robot that was read from a URDF or an SDF model."""

import math

import numpy as np
from transforms3d.axangles import axangle2mat

from uavsim.geometry.pose import Pose
from uavsim.geometry.transforms import matrix_of, pose_from
from uavsim.sim.records import Array
from uavsim.sim.sensors.suite import lidar_height_m, lidar_mount
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import Agent
from uavsim.sim.vehicles.urdf.description import Description, Link, SensorKind
from uavsim.sim.vehicles.urdf.params import RobotParams
from uavsim.sim.vehicles.urdf.vehicle import sensor_pose

TfLink = tuple[str, str, Pose]  # parent, child, and the child's pose in the parent

_ALONG = 0.99  # the cosine within which an axis counts as running along a direction


def description_of(agent: Agent) -> Description | None:
    return agent.params.description if isinstance(agent.params, RobotParams) else None


def described_mount(
    simulation: Simulation, index: int, kind: SensorKind
) -> tuple[str, Pose] | None:
    """A sensor's frame, and its pose on the body, unless the parameters have put it elsewhere."""
    agent = simulation.agents[index]
    params, described = agent.params, description_of(agent)
    if not (described and isinstance(params, RobotParams) and (sensor := params.sensor(kind))):
        return None
    pose = actual = sensor_pose(described, sensor)
    if kind == "lidar":
        ahead_m, left_m, turn_rad = lidar_mount(agent)
        actual = Pose(ahead_m, left_m, lidar_height_m(agent), turn_rad, *pose[4:])
    elif kind == "camera":
        actual = Pose(*simulation.cameras.mount_of(index)[:6])
    return (sensor.frame, pose) if np.allclose(matrix_of(actual), matrix_of(pose)) else None


class RobotJoints:
    """The wheels roll and steer with the drive. Every other joint stays at zero."""

    def __init__(self, simulation: Simulation, index: int, described: Description) -> None:
        params, model = simulation.agents[index].params, simulation.model_of(index)
        assert isinstance(params, RobotParams)
        self._params, self._described = params, described
        self._state = model.state[int(np.flatnonzero(model.members == index)[0])]
        links = described.links[1:]
        self._moving = [link for link in links if link.wheel_radius_m or link.steers]
        self._origins = {link.name: matrix_of(link.origin) for link in self._moving}
        self._at_rest = {str(link.joint): (0.0, 0.0) for link in links if link.kind != "fixed"}
        self._steered: set[str | None] = set()  # the links that turn with the steering
        for link in links:
            if params.drive == "ackermann" and (link.steers or link.parent in self._steered):
                self._steered.add(link.name)
        wheels = [self._place(link) for link in links if link.wheel_radius_m]
        # Wheels that all point ahead can move a robot sideways only on rollers at 45°.
        self._is_mecanum = params.drive == "omni" and all(abs(a[1]) > _ALONG for *_, a in wheels)
        self._places = {link.name: self._place(link) for link in self._moving}
        self.fixed: list[TfLink] = [
            (str(link.parent), link.name, link.origin)
            for link in links
            if link.name not in self._origins
        ]

    def _place(self, link: Link) -> tuple[float, float, list[float]]:
        """Ahead and left of the point that the robot turns about, and the joint's axis."""
        matrix, params = self._described.in_body[link.name], self._params
        axis = matrix[:3, :3] @ link.axis
        ahead_m, left_m, _ = (matrix[:3, 3] + link.wheel_offset_m * axis).tolist()
        return ahead_m - params.axle_ahead_m, left_m - params.axle_left_m, axis.tolist()

    def states(self) -> dict[str, tuple[float, float]]:
        """The position and the velocity of each joint that is not fixed."""
        return self._at_rest | {str(link.joint): self._state_of(link) for link in self._moving}

    def _state_of(self, link: Link) -> tuple[float, float]:
        forward_mps, left_mps, yaw_rate_radps, steer_rad, *sums = self._state.item()
        *way, steered_left_m, steered_right_m = sums
        x_m, y_m, axis = self._places[link.name]
        if not link.wheel_radius_m:
            curvature_per_m = math.tan(steer_rad) / (self._params.wheelbase_m or 1.0)
            return math.atan2(curvature_per_m * x_m, 1 - curvature_per_m * y_m) * axis[2], 0.0
        per_m = 1 / link.wheel_radius_m
        if link.name in self._steered:
            # Between the left and the right wheel, which is exact for those two.
            share = 0.5 + y_m / (self._params.track_m or math.inf)
            rolled_m = share * steered_left_m + (1 - share) * steered_right_m
            speed_mps = math.hypot(forward_mps - yaw_rate_radps * y_m, yaw_rate_radps * x_m)
            per_m *= axis[1]
            return per_m * rolled_m, per_m * math.copysign(speed_mps, forward_mps)
        per_ahead, per_left = axis[1], -axis[0]
        if self._is_mecanum:
            per_left = -math.copysign(1.0, x_m * y_m) * per_ahead
        angle_rad, speed_radps = (
            per_m * (per_ahead * (ahead - turn * y_m) + per_left * (left + turn * x_m))
            for ahead, left, turn in (way, (forward_mps, left_mps, yaw_rate_radps))
        )
        return angle_rad, speed_radps

    def poses(self) -> list[TfLink]:
        """Of the links that move."""
        placed = []
        for link in self._moving:
            matrix: Array = self._origins[link.name].copy()
            matrix[:3, :3] = matrix[:3, :3] @ axangle2mat(link.axis, self._state_of(link)[0])
            placed.append((str(link.parent), link.name, pose_from(matrix)))
        return placed
