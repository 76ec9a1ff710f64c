"""Prints the named agents' true speeds, for a test that cannot reach their network."""

import contextlib
import functools
import math
import sys

import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException

speeds_mps = dict.fromkeys(sys.argv[1:], math.nan)


def hear(name, message):
    speeds_mps[name] = math.hypot(message.twist.twist.linear.x, message.twist.twist.linear.y)


rclpy.init()
node = rclpy.create_node("speed_watch")
for name in speeds_mps:
    node.create_subscription(Odometry, f"/uavsim/{name}/odom", functools.partial(hear, name), 1)
node.create_timer(0.05, lambda: print("speeds", *speeds_mps.values()))
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
