"""Each robot's services on the node `chassis_driver`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node

from uavsim.errors import UnavailableError
from uavsim.nodes.answering import serve_trigger
from uavsim.nodes.limits import MOST_AGENTS_WITH_TOPICS
from uavsim.nodes.parking.robot_topics import RobotTopics

_VERBS: dict[str, Callable[[RobotTopics, float], str | None]] = {
    "enable": RobotTopics.enable,
    "stop": RobotTopics.stop,
    "clear_fault": RobotTopics.clear_fault,
}


class RobotServices:
    """Enable, stop and clear_fault. They outlast episodes: DDS loses calls to new services."""

    def __init__(self, node: Node, clock_s: Callable[[], float]) -> None:
        self._node, self._clock_s = node, clock_s
        self._robots: dict[str, RobotTopics] = {}
        self._services: dict[str, list[Any]] = {}  # the robot that left longest ago comes first

    def follow(self, robots: Sequence[RobotTopics]) -> None:
        self._robots = {robot.name: robot for robot in robots}
        for name in self._robots:
            self._services[name] = self._services.pop(name, []) or [
                serve_trigger(
                    self._node, f"{name}/chassis/{verb}", functools.partial(self._do, name, work)
                )
                for verb, work in _VERBS.items()
            ]
        for name in list(self._services)[: -MOST_AGENTS_WITH_TOPICS - len(robots)]:
            for service in self._services.pop(name):
                self._node.destroy_service(service)

    def _do(self, name: str, work: Callable[[RobotTopics, float], str | None]) -> None:
        if name not in self._robots:
            raise UnavailableError(f"the driver has no chassis {name} now")
        if obstacle := work(self._robots[name], self._clock_s()):
            raise UnavailableError(obstacle)
