"""Waiting for a few subscriptions, without the executor."""

import contextlib
from collections.abc import Sequence
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node


def deliver(node: Node, subscriptions: Sequence[Any], timeout_s: float) -> None:
    """Wait for messages and run their callbacks, as `rclpy.wait_for_message` waits for one.

    The executor gathers every service and topic of the node anew for each message, which in
    lockstep costs more than the simulation does.
    """
    with contextlib.ExitStack() as held:
        held.enter_context(node.context.handle)
        wait_set = rclpy_implementation.WaitSet(
            len(subscriptions), 0, 0, 0, 0, 0, node.context.handle
        )
        wait_set.clear_entities()
        for one in subscriptions:
            held.enter_context(one.handle)
            wait_set.add_subscription(one.handle)
        wait_set.wait(int(timeout_s * 1e9))
        ready = wait_set.get_ready_entities("subscription")
        for one in subscriptions:
            if one.handle.pointer in ready and (
                taken := one.handle.take_message(one.msg_type, False)
            ):
                one.callback(taken[0])
