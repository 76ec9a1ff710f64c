"""A controller that steers at the next waypoint. The same class runs in both compositions.

In one process:

    rusim run maze-lockstep --controller pilot=examples/pilot.py:Pilot

As a node:

    ros2 launch uavsim sim.launch.py scenario:=maze-lockstep lockstep:=true
    ros2 run uavsim controller --ros-args -p controller:=pilot=examples/pilot.py:Pilot

Both end with the same state_hash.
"""

import math

from uavsim.geometry.pose import Twist, wrap_angle
from uavsim.scenario.controller import ControlInput
from uavsim.sim.command import Command


class Pilot:
    def control(self, inputs: ControlInput) -> Command | None:
        if inputs.target_m is None:
            return None
        pose, (east_m, north_m, _) = inputs.state.pose, inputs.target_m
        error_rad = wrap_angle(math.atan2(north_m - pose.y_m, east_m - pose.x_m) - pose.yaw_rad)
        speed_mps = 0.55 * max(math.cos(error_rad), 0.0) ** 4
        return Command(twist=Twist(forward_mps=speed_mps, yaw_rate_radps=4.0 * error_rad))
