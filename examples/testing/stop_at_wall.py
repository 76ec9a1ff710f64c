"""A node to test: it drives ahead, and stops before whatever its ultrasonic sensor sees."""

import contextlib

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import Range

GAP_M = 0.4
SPEED_MPS = 0.3


class StopAtWall(Node):
    def __init__(self):
        super().__init__("stop_at_wall")
        self._commands = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(Range, "ultrasonic/front", self._on_range, 1)

    def _on_range(self, reading):
        command = Twist()
        command.linear.x = SPEED_MPS if reading.range > GAP_M else 0.0
        self._commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(StopAtWall())
