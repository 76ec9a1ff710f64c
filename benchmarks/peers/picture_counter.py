"""A stock rclpy node that prints how many different pictures it gets in a second."""

import sys
import time

import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from benchmarks.brief import sized

_SETTLE_S, _COUNT_S = sized((2.0, 20.0), (0.0, 0.5))


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("picture_counter")
    arrivals_s: dict[tuple[int, int], float] = {}

    def hear(image: Image) -> None:
        stamp = image.header.stamp
        arrivals_s.setdefault((stamp.sec, stamp.nanosec), time.monotonic())

    qos = QoSProfile(depth=5, reliability=ReliabilityPolicy[sys.argv[1].upper()])
    node.create_subscription(Image, "/uavsim/ego/camera/front/image_raw", hear, qos)
    while not node.count_publishers("/uavsim/ego/camera/front/image_raw"):
        rclpy.spin_once(node, timeout_sec=0.1)
    start_s = time.monotonic() + _SETTLE_S
    while time.monotonic() < start_s + _COUNT_S:
        rclpy.spin_once(node, timeout_sec=0.1)
    count = sum(0 <= at_s - start_s < _COUNT_S for at_s in arrivals_s.values())
    rclpy.shutdown()
    print(f"{count / _COUNT_S:.2f} pictures a second")


if __name__ == "__main__":
    main()
