"""A plain rclpy node that takes its turn in the lockstep, and steers at the next waypoint.

    ros2 launch uavsim sim.launch.py scenario:=maze-lockstep lockstep:=true speed:=max
    python3 examples/lockstep_node.py

It needs nothing of uavsim but the messages. See docs/guides/ros/lockstep.md.
"""

import contextlib
import math

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from uavsim_msgs.msg import (
    BodyTwist,
    Command,
    ControlInput,
    ControlInputs,
    ControlOutput,
    ControlOutputs,
)

NAME = "pilot"  # as under `controllers` in the scenario


class PilotNode(Node):
    def __init__(self) -> None:
        super().__init__("my_pilot", namespace="uavsim")
        self.last: dict[str, ControlOutput] = {}
        self.outputs = self.create_publisher(ControlOutputs, "controllers/outputs", 10)
        self.create_subscription(ControlInputs, f"controllers/{NAME}/inputs", self.on_inputs, 1)

    def on_inputs(self, message: ControlInputs) -> None:
        self.outputs.publish(ControlOutputs(outputs=[self.answer(one) for one in message.inputs]))

    def answer(self, question: ControlInput) -> ControlOutput:
        """A question may come again. It gets the same answer, and `control` does not see it."""
        agent_id, episode, tick = question.agent_id, question.episode, question.state.tick
        last = self.last.get(agent_id)
        if last is None or (last.episode, last.tick) != (episode, tick):
            # If `control` remembers anything, forget it here when the episode is new.
            self.last[agent_id] = ControlOutput(
                controller=NAME,
                episode=episode,
                agent_id=agent_id,
                tick=tick,
                command=self.control(question),
            )
        return self.last[agent_id]

    def control(self, question: ControlInput) -> list[Command]:
        """One command, which holds until the next answer, or none."""
        if not question.target_m:
            return []
        pose, (east_m, north_m, _) = question.state.pose, question.target_m
        bearing_rad = math.atan2(north_m - pose.y_m, east_m - pose.x_m)
        error_rad = math.remainder(bearing_rad - pose.yaw_rad, math.tau)
        speed_mps = 0.55 * max(math.cos(error_rad), 0.0) ** 4
        return [Command(twist=[BodyTwist(forward_mps=speed_mps, yaw_rate_radps=4.0 * error_rad)])]


def main(kind: type[PilotNode] = PilotNode) -> None:
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(kind())


if __name__ == "__main__":
    main()
