"""Parking robots and cars on open ground, driven by chassis commands."""

import math

from support.scenes import start, track_of
from uavsim.control.messages import ALIGN, MOVE, ChassisCommand
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.sim.config import AgentConfig
from uavsim.sim.vehicles.parking_commands import to_command

ROBOT = "vehicle.parking_robot.v1"
COMPACT = "vehicle.parking_robot.compact.v1"
CAR = "vehicle.passive_car.v1"
TRUE_WHEELS = {"wheel.radius_error": 0, "wheel.slip": 0}


def agent(vehicle, x_m=0.0, y_m=0.0, yaw_deg=0.0):
    place = {"spawn.position": f"{x_m},0,{y_m}", "spawn.yaw_deg": str(90 - yaw_deg)}
    return AgentConfig("", vehicle, track_params=place)


class Yard:
    def __init__(self, *agents, params=(), track=None, seed=0):
        self.runtime = start(
            track or track_of(),
            seed=seed,
            agents=agents or (agent(ROBOT),),
            vehicle_params={key: str(value) for key, value in dict(params).items()},
            flags={"agents.collisions_enabled": "true"},
        )

    @property
    def simulation(self):
        return self.runtime.scene.simulation

    def tell(self, command, index=0):
        command = to_command(command) if isinstance(command, ChassisCommand) else command
        self.simulation.commands[index] = self.simulation.encode(index, command)

    def run(self, duration_s, command=None, robots=(0,)):
        for index in robots if command else ():
            self.tell(command, index)
        self.simulation.advance(round(100 * duration_s))

    def begin(self, twist, beta_rad=0.0, robots=(0,)):
        """Align, then set off."""
        self.run(2, ChassisCommand(ALIGN, beta_rad, twist), robots)
        assert all(self.sensors(index).chassis.aligned for index in robots)
        self.run(0, ChassisCommand(MOVE, beta_rad, twist), robots)

    def sensors(self, index=0):
        return self.simulation.member_sensors(index)

    def telemetry(self, index=0):
        return self.simulation.states([index])[0].telemetry

    def pose(self, index=0):
        body = self.simulation.state.bodies[index]
        return Pose2D(float(body["x_m"]), float(body["y_m"]), float(body["yaw_rad"]))

    def collisions(self):
        return self.simulation.state.bodies["collisions"].tolist()


def along(beta_deg, speed_mps):
    """A twist and its motion frame."""
    return Twist2D(speed_mps).rotated(math.radians(beta_deg)), math.radians(beta_deg)
