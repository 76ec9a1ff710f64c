"""The drivers that a vehicle parameter switches on."""

from uavsim.control.waypoint_follower import WaypointFollower
from uavsim.scenario.controller import ControlInput
from uavsim.sim.command import Command
from uavsim.sim.specs import VehicleSpec

_USUAL_SHARE_OF_TOP_SPEED = 0.6
_FASTEST_USUAL_MPS = 8.0


class RouteDriver:
    """`controller.profile: waypoint_follower`."""

    def __init__(self, spec: VehicleSpec) -> None:
        vehicle = spec.agent.vehicle
        usual_mps = min(
            _USUAL_SHARE_OF_TOP_SPEED * vehicle.agility.top_speed_mps, _FASTEST_USUAL_MPS
        )
        self._follower = WaypointFollower(
            spec.agent.driver.speed_mps or usual_mps,
            vehicle.agility.turning_radius_m,
            vehicle.body.length_m,
        )
        self._waypoints_m = spec.route.waypoints_m

    def control(self, inputs: ControlInput) -> Command | None:
        if inputs.target_m is None:
            return None
        from_m = self._waypoints_m[max(inputs.waypoint - 1, 0)]
        return Command(twist=self._follower.steer(inputs.state.pose, from_m, inputs.target_m))
