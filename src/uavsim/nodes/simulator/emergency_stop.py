"""The services that answer however busy the simulator is: the emergency stop, and the status."""

import contextlib
import functools
import threading
from collections.abc import Iterator

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from uavsim.latency import favour_waiting_threads
from uavsim.nodes.answering import offer
from uavsim.nodes.shell import close_node
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.declaration import RUNTIME_NODE, all_operations


@contextlib.contextmanager
def serving_stop(parent: Node, runtime: Runtime) -> Iterator[None]:
    """On a thread, and so in a hidden node, of their own: rclpy gives a node one executor."""
    node = Node(
        f"_{parent.get_name()}_stop",
        namespace=parent.get_namespace(),
        use_global_arguments=False,  # they would give it the parent's name
        enable_rosout=False,
        start_parameter_services=False,
    )
    # The status comes last, since `GraphLink` takes its answer as a sign that all are ready.
    for one in sorted(all_operations(RUNTIME_NODE), key=lambda one: one is operations.status):
        if one.when == "at_once":
            work = functools.partial(one, runtime)
            offer(node, one, work, name=parent.resolve_service_name(one.name))
    executor, has_ended = SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not has_ended.is_set():
            executor.spin_once(0.1)

    thread = threading.Thread(target=spin, name="emergency-stop", daemon=True)
    favour_waiting_threads()
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
        executor.shutdown(0)
        close_node(node)
