"""Helpers for launch_testing suites of your own nodes. They need only ROS 2 and uavsim_msgs."""

import collections
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import rclpy
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from uavsim_msgs import srv

Found = TypeVar("Found")

_FIRST_START_S = 300.0  # in which the simulator may have to compile its kernels
_KEPT_MESSAGES = 10_000
_SPIN_S = 0.02


def simulator(scenario: str | Path, **arguments: object) -> Any:
    """`sim.launch.py` as an action, with its arguments. It opens no port unless you ask."""
    chosen = {"scenario": scenario, "http": False, "twin": False, **arguments}
    file = Path(get_package_share_directory("uavsim"), "launch", "sim.launch.py")
    include = IncludeLaunchDescription(
        str(file), launch_arguments=[(name, str(value)) for name, value in chosen.items()]
    )
    known = {argument.name for argument in LaunchDescription([include]).get_launch_arguments()}
    if unknown := sorted(chosen.keys() - known):
        raise TypeError(f"sim.launch.py has no argument {unknown[0]}, only {sorted(known)}")
    return GroupAction([include])


class Simulation:
    """A test's view of the running simulator. Messages arrive while one of its methods waits.

    Names are relative to the simulator's namespace. A wait that runs out fails the test.
    """

    def __init__(self, namespace: str = "uavsim", timeout_s: float = 60.0) -> None:
        self.timeout_s = timeout_s
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self.node = rclpy.create_node("simulation_test", namespace=namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._clients: dict[str, Any] = {}

    def __enter__(self) -> Self:
        try:
            client = self._client(srv.GetStatus, "get_status")
            self.wait_for(client.service_is_ready, "sim_runtime", _FIRST_START_S)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_exception: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)

    def wait_for(
        self, condition: Callable[[], Found], what: str, timeout_s: float | None = None
    ) -> Found:
        """Wait until `condition` returns something true, and return it. Timed in real time."""
        deadline_s = time.monotonic() + (self.timeout_s if timeout_s is None else timeout_s)
        while not (found := condition()):
            if time.monotonic() > deadline_s:
                raise AssertionError(f"gave up waiting for {what}")
            self._executor.spin_once(_SPIN_S)
        return found

    def listen(self, message_type: Any, topic: str, qos: Any = 10) -> collections.deque[Any]:
        """Subscribe, wait for a first message, and return a queue that goes on filling."""
        heard: collections.deque[Any] = collections.deque(maxlen=_KEPT_MESSAGES)
        self.node.create_subscription(message_type, topic, lambda one: heard.append(one), qos)
        return self.wait_for(lambda: heard, f"a message on {topic}")

    def call(self, service_type: Any, name: str, /, **fields: object) -> Any:
        """Call a service, and return the response. One that reports a failure fails the test."""
        client = self._client(service_type, name)
        self.wait_for(client.service_is_ready, f"the service {name}")
        answer = client.call_async(service_type.Request(**fields))
        self.wait_for(answer.done, f"an answer from {name}")
        response = answer.result()
        if getattr(getattr(response, "error", None), "kind", 0):
            raise AssertionError(f"{name}: {response.error.message}")
        if not getattr(response, "success", True):
            raise AssertionError(f"{name}: {getattr(response, 'message', 'it failed')}")
        return response

    def play(self) -> None:
        """Let the world run."""
        self.call(Trigger, "play")

    def pause(self) -> None:
        """Hold the world still."""
        self.call(Trigger, "pause")

    def restart(self) -> None:
        """Put the scene back to its start, and play."""
        self.call(srv.Restart, "restart")
        self.play()

    def run_for(self, duration_s: float) -> None:
        """Wait while at least so much simulation time passes. The world has to be playing."""
        topic = "/clock" if self.node.get_namespace() == "/uavsim" else "clock"
        times_s: list[float] = []
        # A subscription that was kept would begin with old messages.
        subscription = self.node.create_subscription(
            Clock, topic, lambda one: times_s.append(one.clock.sec + one.clock.nanosec / 1e9), 1
        )
        try:
            self.wait_for(
                lambda: times_s and times_s[-1] - times_s[0] >= duration_s,
                f"{duration_s} s of simulation time",
                self.timeout_s + duration_s,
            )
        finally:
            self.node.destroy_subscription(subscription)

    def _client(self, service_type: Any, name: str) -> Any:
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
        return self._clients[name]
