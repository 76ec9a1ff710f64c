"""A user's node, which no launch starts or brings back."""

# ruff: noqa: E402
from support.processes import NO_CONTROLLERS, Process, launch, require_ros, wait_for

require_ros()

import signal
import sys

from nav_msgs.msg import Odometry

from support.probe import Probe

ALONE = ("scenario:=maze-lockstep", *NO_CONTROLLERS, "twin:=false", "http:=false")


def test_it_outlasts_a_launch_and_its_vehicle_stops_when_it_is_killed_in_real_time():
    with Process([sys.executable, "examples/lockstep_node.py"]) as node:
        with launch(*ALONE, "lockstep:=true", "speed:=max", "set:=sim.duration_s=2") as first:
            first.expect(r"finished at tick 200 with state_hash \w+\n")
        with launch(*ALONE, "speed:=0.5") as second, Probe() as probe:
            truth = probe.listen(Odometry, "/uavsim/ego/ground_truth")
            wait_for(lambda: truth[-1].twist.twist.linear.x > 0.3, "the pilot to drive")
            node.popen.send_signal(signal.SIGKILL)
            second.expect(r"controller pilot.* is silent, so its commands have expired")
            wait_for(lambda: truth[-1].twist.twist.linear.x == 0, "the robot to stop")
            count, pose = len(truth), truth[-1].pose
            wait_for(lambda: len(truth) > count + 10, "time to pass")
            assert truth[-1].pose == pose
