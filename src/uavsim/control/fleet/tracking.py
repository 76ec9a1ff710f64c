"""Drives a fleet's virtual centre along a trajectory."""

from typing import NamedTuple

from uavsim.control.fleet.models import FleetMotionCommand, FleetState
from uavsim.control.tracking.body import BodyTracker
from uavsim.control.tracking.core import PathTrackingCycleOutput
from uavsim.control.tracking.gcp import GcpMotionCommand
from uavsim.geometry.planar import Point2D, Twist2D


class FleetCycle(NamedTuple):
    output: PathTrackingCycleOutput
    sent: GcpMotionCommand | None  # the output's command after the rate limit
    motion: FleetMotionCommand  # at the fleet's origin; zero unless tracking


class FleetController(BodyTracker):
    """Drives a fleet's virtual centre along a trajectory."""

    def initial_twist(self, state: FleetState) -> Twist2D:
        """What to align the standing wheels to after a start or a pause, in the fleet's frame."""
        return self.executor.align(self._core.initial_command(state.fleet_pose_in_world))

    def compute(self, state: FleetState | None, dt_s: float) -> FleetCycle:
        """Pauses without a state."""
        if state is None:
            output = self._core.pause_for_unavailable_state()
        else:
            pose, twist = state.fleet_pose_in_world, state.twist_at_fleet_origin_in_fleet
            output = self._core.compute(pose, twist, state.has_valid_velocity, dt_s)
        motion = FleetMotionCommand(Point2D(), self._execute(output, dt_s))
        sent = None if output.command is None else self.executor.last_sent_command
        return FleetCycle(output, sent, motion)
