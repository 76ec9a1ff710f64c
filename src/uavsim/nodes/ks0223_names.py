"""What `robot_link` and the autopilot of a real KS0223 agree on. Topics are under the agent."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_srvs.srv import Trigger

from uavsim.errors import UavsimError

CMD_VEL, AUTOPILOT_CMD_VEL = "cmd_vel", "autopilot/cmd_vel"
IMAGE, TELEMETRY, DISABLED_BY = "camera/front/image_raw", "telemetry", "disabled_by"

# Only the newest command matters, and best effort hears every kind of publisher.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def serve_trigger(node: Node, name: str, work: Callable[[], None]) -> None:
    """`work` refuses by raising."""

    def answer(_request: Any, response: Any) -> Any:
        try:
            work()
        except UavsimError as error:
            response.message = str(error)
        else:
            response.success = True
        return response

    node.create_service(Trigger, name, answer)
