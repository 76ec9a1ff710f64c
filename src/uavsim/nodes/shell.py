"""What every node does alike: start, read parameters, spin, and stop on a signal."""

import contextlib
import ctypes
import logging
import os
import re
import shlex
import signal
import threading
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.action import ActionClient, ActionServer
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from uavsim.errors import InputError, quoted
from uavsim.latency import freeze_loaded
from uavsim.nodes.dds import starting_dds
from uavsim.nodes.diagnostics import Reporter
from uavsim.nodes.executor import Executor
from uavsim.nodes.respawn import free_last_segments, note_segments, note_started
from uavsim.params import did_you_mean

Value = TypeVar("Value", str, int, float, bool)

NAMESPACE = "uavsim"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Only the newest command matters, and best effort hears every kind of publisher.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
STEADY_CLOCK = Clock(clock_type=ClockType.STEADY_TIME)
_TRIM_PERIOD_S = 2.0
_SIGNAL_CHECK_S = 0.2  # Python runs no handler while the executor waits
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service")
_KINDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


class _ToRosout(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__(logging.WARNING)
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._logger.error(self.format(record), throttle_duration_sec=1.0)


class ProcessNode(Node):  # type: ignore[misc]
    """A process's one node. It knows which parameters it was given, declared or not."""

    def __init__(self, name: str, *, sends_pictures: bool = False, **options: Any) -> None:
        with starting_dds(sends_pictures=sends_pictures):
            super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self.given_parameters = self.get_parameters_by_prefix("").keys() - _ROS_PARAMETERS
        # A later declaration still gets the given value.
        for given in self.given_parameters:
            self.undeclare_parameter(given)

    def destroy_node(self) -> None:
        destroy_actions(self)
        super().destroy_node()


def destroy_actions(node: Node) -> None:
    """rclpy's `destroy_node` leaves them, and with them all of DDS."""
    for waitable in list(node.waitables):
        if isinstance(waitable, ActionServer | ActionClient):
            waitable.destroy()


def close_node(node: Node) -> None:
    """Lyrical's `destroy_node` leaves parts that keep DDS open until they are freed."""
    node.destroy_node()
    vars(node).clear()


@contextlib.contextmanager
def running_node(name: str, kind: Any = ProcessNode, **options: Any) -> Iterator[Any]:
    """The node, with its `executor`."""

    def close() -> None:
        if node.executor:
            node.executor.shutdown(0)
        close_node(node)
        rclpy.shutdown()

    def quit_at_once(*_signal: object) -> None:
        """An exception could get lost in a compiler. Unclosed, Fast DDS leaves files behind."""
        try:
            ignore_signals()
            close()
        finally:
            os._exit(0)

    # rclpy's own handlers would shut the context down under a running callback.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    early: list[int] = []
    _on_signals(lambda number, _frame: early.append(number))
    free_last_segments()
    node = kind(name, namespace=NAMESPACE, **options)
    _on_signals(quit_at_once)
    note_segments()
    if early:
        quit_at_once()
    logging.getLogger("uavsim").addHandler(_ToRosout(node))
    try:
        with Executor(node):
            yield node
    finally:
        ignore_signals()
        close()


def parameter(
    node: Node,
    name: str,
    default: Value,
    description: str,
    *,
    choices: Sequence[str] = (),
    bounds: tuple[float, float] | None = None,
) -> Value:
    """Declare a parameter that is read once, at start-up. A number will do for text.

    `bounds` are the least and the greatest that a number may be.
    """
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    value = node.declare_parameter(name, default, descriptor).value
    if type(default) in (str, float) and type(value) in (int, float):
        value = type(default)(value)
    wanted = ""
    if type(value) is not type(default):
        wanted = _KINDS[type(default)]
    elif choices and value not in choices:
        wanted = " or ".join(choices)
    elif bounds and not bounds[0] <= float(value) <= bounds[1]:
        wanted = f"from {bounds[0]} to {bounds[1]}"
    if wanted:
        hint = did_you_mean(str(value), choices)
        raise InputError(f"parameter {name}: should be {wanted}, not {quoted(value)}.{hint}")
    # rclpy keeps this very descriptor. Given the range at first, it would refuse in its own words.
    if choices:
        descriptor.additional_constraints = f"One of: {', '.join(choices)}"
    if bounds and isinstance(default, float):
        low, high = map(float, bounds)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif bounds:
        descriptor.integer_range = [IntegerRange(from_value=bounds[0], to_value=bounds[1])]
    result: Value = value
    return result


def words_parameter(node: Node, name: str, description: str) -> list[str]:
    """A list in one text, split as a shell would."""
    text = parameter(node, name, "", description)
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def state_dir(node: Node) -> str:
    """Where a node leaves notes for the one that takes its place."""
    about = "A folder for what it needs to rejoin after a kill. The launch gives it one."
    return parameter(node, "state_dir", "", about)


def _refuse_unknown_parameters(node: Node) -> None:
    known = list(node.get_parameters_by_prefix(""))
    for name in sorted(node.given_parameters - set(known)):
        groups = sorted({re.sub(r"\..*", ".*", each) for each in known})
        hint = did_you_mean(name, known) or f" It has {', '.join(groups)}."
        raise InputError(f"{node.get_name()} has no parameter {quoted(name)}.{hint}")


def finish_starting(node: Node) -> None:
    """Call it once every parameter is declared and whatever can be refused has been opened."""
    _refuse_unknown_parameters(node)
    Reporter(node, STEADY_CLOCK)
    # glibc keeps what is freed, for each thread apart, so a node would creep up for hours.
    malloc_trim = ctypes.CDLL(None).malloc_trim
    node.create_timer(_TRIM_PERIOD_S, lambda: malloc_trim(ctypes.c_size_t(0)), clock=STEADY_CLOCK)
    note_started()


def spin_until_signal(node: Node) -> None:
    finish_starting(node)
    stop = threading.Event()
    _on_signals(lambda *_: stop.set())
    freeze_loaded()
    while not stop.is_set():
        node.executor.spin_once(_SIGNAL_CHECK_S)
    ignore_signals()  # callers close things of their own before `running_node` does


def ignore_signals() -> None:
    """A terminal and `ros2 launch` both send one, and the second must not spoil the clean exit."""
    _on_signals(signal.SIG_IGN)


def _on_signals(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)
