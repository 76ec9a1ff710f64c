"""The angles of a vehicle's joints. Looking at them changes nothing in the simulation."""

import math

import numpy as np

from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.nodes.views.rigs import CORNERS, STEER_FIELD, Link, rig_of
from uavsim.sim.records import TICK_S
from uavsim.sim.reports import pose_of
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import Agent
from uavsim.sim.vehicles.parking_robot import ParkingRobot
from uavsim.sim.vehicles.twin import Twin

_ROTOR_RADPS = 20.0  # for the eye: at a true speed, 20 samples a second would show noise
_ARM_SWING_RAD = math.pi / 2


class JointAngles:
    """Wheels roll without slip over the way that the vehicle has come since the last look."""

    def __init__(self, simulation: Simulation, agent: Agent) -> None:
        self.rig = rig_of(simulation, agent)
        self._simulation, self._index = simulation, agent.index
        self._model = simulation.model_of(agent.index)
        self._slot = int(np.flatnonzero(self._model.members == agent.index)[0])
        self._links = {link.name: link for link in self.rig.links}
        self._angles_rad = dict.fromkeys(self._links, 0.0)
        self._pose, self._tick = self._now()

    def _now(self) -> tuple[Pose, int]:
        body = self._simulation.state.bodies[self._index]
        return pose_of(body), self._simulation.tick_of(self._index)

    def angles_rad(self) -> dict[str, float]:
        """By the name of the link that each joint moves."""
        before, before_tick = self._pose, self._tick
        self._pose, self._tick = self._now()
        angles_rad, state = self._angles_rad, self._model.state[self._slot]
        for name, link in self._links.items():
            if link.motion == "arm":
                angles_rad[name] = link.sense * _ARM_SWING_RAD * float(state["clamp_position"])
            elif link.motion == "rotor":
                if self._pose.z_m > 0:
                    spun_rad = link.sense * _ROTOR_RADPS * (self._tick - before_tick) * TICK_S
                    angles_rad[name] += spun_rad
            elif link.motion == "steering":
                if isinstance(self._model, ParkingRobot):
                    angles_rad[name] = float(state["wheels"]["angles_rad"][link.module])
                else:
                    angles_rad[name] = float(state[STEER_FIELD])
            elif isinstance(self._model, Twin):
                angles_rad[name] = float(state["wheel_angles_rad"][_corner_of(link)])
            else:
                angles_rad[name] += self._rolled_m(link, before) / link.radius_m
        return angles_rad

    def _rolled_m(self, wheel: Link, before: Pose) -> float:
        ahead_m, left_m, _ = self._links.get(wheel.parent, wheel).origin_m
        start, end = before.shifted(ahead_m, left_m), self._pose.shifted(ahead_m, left_m)
        half_turn_rad = wrap_angle(end.yaw_rad - start.yaw_rad) / 2
        heading_rad = start.yaw_rad + half_turn_rad + self._angles_rad.get(wheel.parent, 0.0)
        east_m, north_m = end.x_m - start.x_m, end.y_m - start.y_m
        return east_m * math.cos(heading_rad) + north_m * math.sin(heading_rad)

    def poses(self) -> list[tuple[str, str, Pose]]:
        """Parent, child and pose of each link."""
        angles_rad, placed = self.angles_rad(), []
        for link in self.rig.links:
            angle_rad = angles_rad[link.name]
            turn_rad = (0.0, angle_rad) if link.motion == "wheel" else (angle_rad, 0.0)
            placed.append((link.parent, link.name, Pose(*link.origin_m, *turn_rad)))
        return placed


def _corner_of(link: Link) -> int:
    return CORNERS.index(link.name.rpartition("_")[0])
