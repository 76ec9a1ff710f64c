"""The last step before a chassis: limits how fast the control points turn."""

import math

from uavsim.control.params import ControlParams
from uavsim.control.tracking.gcp import GcpMotionCommand
from uavsim.control.tracking.ramps import ramped
from uavsim.geometry.planar import Twist2D


class GcpCommandExecutor:
    """Limits how fast the control points turn, and converts their command to a body twist."""

    def __init__(self, params: ControlParams) -> None:
        self._radius_m = params.gcp_radius_m
        self._max_rate_radps = math.radians(params.max_gcp_rate_degps)
        self.reset(0.0)

    def reset(self, beta_rad: float) -> None:
        """The wheels stand along the motion frame `beta_rad`."""
        self._beta_rad = beta_rad
        self.last_requested_command = self.last_sent_command = GcpMotionCommand()

    def align(self, command: GcpMotionCommand) -> Twist2D:
        """The body twist to set the standing wheels to. The rate limit goes on from its angles."""
        self.last_sent_command = command._replace(speed_mps=0.0)
        return command.twist_in_body(self._radius_m, self._beta_rad)

    def execute(self, command: GcpMotionCommand, dt_s: float) -> Twist2D:
        last, rate_radps = self.last_sent_command, self._max_rate_radps
        self.last_requested_command = command
        self.last_sent_command = GcpMotionCommand(
            command.speed_mps,
            ramped(last.front_angle_rad, command.front_angle_rad, rate_radps, dt_s),
            ramped(last.rear_angle_rad, command.rear_angle_rad, rate_radps, dt_s),
        )
        return self.last_sent_command.twist_in_body(self._radius_m, self._beta_rad)

    def stop(self) -> Twist2D:
        """The wheels stay at their angles."""
        self.last_sent_command = self.last_sent_command._replace(speed_mps=0.0)
        self.last_requested_command = self.last_sent_command
        return Twist2D()
