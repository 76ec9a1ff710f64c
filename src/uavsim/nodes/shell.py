"""What every node does alike: start, read parameters, spin, and stop on a signal."""

import contextlib
import gc
import logging
import shlex
import signal
import threading
from collections.abc import Iterator
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from uavsim.errors import InputError, quoted

Value = TypeVar("Value", str, int, bool)

NAMESPACE = "uavsim"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STEADY_CLOCK = Clock(clock_type=ClockType.STEADY_TIME)
_SIGNAL_CHECK_S = 0.2


class _ToRosout(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__(logging.WARNING)
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._logger.error(self.format(record), throttle_duration_sec=1.0)


@contextlib.contextmanager
def running_node(name: str, kind: Any = Node) -> Iterator[Any]:
    # rclpy's own handlers would shut the context down under a running callback.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = kind(name, namespace=NAMESPACE)
    logging.getLogger("uavsim").addHandler(_ToRosout(node))
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def parameter(node: Node, name: str, default: Value, description: str) -> Value:
    """Declare a parameter that is read once, at start-up. A number will do for text."""
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    value = node.declare_parameter(name, default, descriptor).value
    if isinstance(default, str) and type(value) is int:
        value = str(value)
    if type(value) is not type(default):
        raise InputError(
            f"parameter {name}: should be {type(default).__name__}, not {quoted(value)}"
        )
    result: Value = value
    return result


def words_parameter(node: Node, name: str, description: str) -> list[str]:
    """A list in one text, split as a shell would."""
    text = parameter(node, name, "", description)
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def spin_until_signal(node: Node) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    # Python runs a signal's handler only between callbacks, so there has to be one now and then.
    node.create_timer(_SIGNAL_CHECK_S, lambda: None, clock=STEADY_CLOCK)
    gc.freeze()  # walking all that was imported would stall the node for longer than a watchdog
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stop.is_set():
        executor.spin_once()
    ignore_signals()


def ignore_signals() -> None:
    """A terminal and `ros2 launch` both send one, and the second must not spoil the clean exit."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
