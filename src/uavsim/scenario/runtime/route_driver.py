"""The drivers that a vehicle parameter switches on."""

import math

import numpy as np

from uavsim.control.waypoint_follower import WaypointFollower, slowing_mps, usual_speed_mps
from uavsim.scenario.controller import ControlInput
from uavsim.sim.command import Command
from uavsim.sim.sensors.traffic_lights import next_light
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import VehicleSpec

_AT_REST = (0.0, 0.0, 0.0)


def begin_route_again(simulation: Simulation, index: int) -> bool:
    """`controller.repeat`. It waits while another vehicle is on the start."""
    bodies, start = simulation.state.bodies, simulation.vehicles[index].start
    gaps_m = np.hypot(bodies["x_m"] - start.x_m, bodies["y_m"] - start.y_m) - bodies["radius_m"]
    in_the_way = (gaps_m < bodies["radius_m"][index]) & (simulation.everyone != index)
    if (in_the_way & (simulation.state.world_of == simulation.state.world_of[index])).any():
        return False
    simulation.teleport(index, start, _AT_REST, _AT_REST)
    bodies["waypoint"][index] = 0
    return True


class RouteDriver:
    """`controller.profile: waypoint_follower`."""

    def __init__(self, spec: VehicleSpec) -> None:
        agent, agility = spec.agent, spec.agent.agility
        self._follower = WaypointFollower(
            agent.driver.speed_mps or usual_speed_mps(agility.top_speed_mps),
            agility.turning_radius_m,
            agent.vehicle.body.length_m,
        )
        self._route = route = spec.route
        self._bend_speeds_mps = self._follower.bend_speeds_mps(route.waypoints_m, route.loops)

    def control(self, inputs: ControlInput) -> Command | None:
        if inputs.target_m is None:
            return None
        state, follower = inputs.state, self._follower
        away_m = max(math.dist(state.pose[:2], inputs.target_m[:2]) - self._route.reach_m, 0.0)
        limit_mps = slowing_mps(away_m, self._bend_speeds_mps[inputs.waypoint])
        if light := next_light(self._route.signals, state.pose, state.tick):
            speed_mps = math.hypot(*state.velocity_mps[:2])
            limit_mps = min(limit_mps, follower.signal_speed_mps(*light, speed_mps))
        from_m = self._route.waypoints_m[max(inputs.waypoint - 1, 0)]
        return Command(twist=follower.steer(state.pose, from_m, inputs.target_m, limit_mps))
