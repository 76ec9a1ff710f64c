"""A launch_testing suite for a node of your own. Run it with: launch_test test_stop_at_wall.py"""

import math
import sys
import unittest
from pathlib import Path

import launch_testing
import pytest
from launch import LaunchDescription
from launch_ros.actions import Node
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Range

from uavsim_testing import Simulation, simulator


@pytest.mark.launch_test
def generate_test_description():
    # In a package, this is Node(package="yours", executable="stop_at_wall", namespace=...).
    yours = Node(
        executable=sys.executable,
        arguments=[str(Path(__file__).with_name("stop_at_wall.py"))],
        namespace="uavsim/ego",
    )
    world = simulator(
        "corridor", set="obstacle_density=0", fleet=False, behavior=False, autopilot=False
    )
    return LaunchDescription([world, yours, launch_testing.actions.ReadyToTest()])


class TestStopAtWall(unittest.TestCase):
    def setUp(self):
        self.sim = self.enterContext(Simulation())

    def test_the_robot_drives_up_to_the_wall_and_stays_clear_of_it(self):
        self.sim.restart()
        odometry = self.sim.listen(Odometry, "ego/odom")
        ranges = self.sim.listen(Range, "ego/ultrasonic/front")
        self.sim.wait_for(lambda: odometry[-1].twist.twist.linear.x > 0.1, "the robot to move")
        self.sim.wait_for(lambda: ranges[-1].range < 0.4, "the wall")
        self.sim.run_for(1.0)
        assert math.isclose(odometry[-1].twist.twist.linear.x, 0.0, abs_tol=0.01)
        assert 0.1 < ranges[-1].range < 0.45
