"""The loop that runs a node's callbacks: rclpy's own, with a short list of what to wait for.

rclpy builds a wait set twice for every message, at a cost that grows with the node's entities,
and most of ours are services that are seldom called.
"""

import time
from typing import Any

from rclpy.action import ActionServer
from rclpy.executors import SingleThreadedExecutor, TimeoutException, TimeoutObject
from rclpy.node import Node
from rclpy.service import Service

from uavsim.errors import describe

_BUSY_FOR_S = 0.25  # after its last callback
_SWEEP_PERIOD_S = 0.02  # the longest that the others go unheard


class Executor(SingleThreadedExecutor):  # type: ignore[misc]
    """One node's executor. It waits for the busy entities, and now and then for all."""

    def __init__(self, node: Node) -> None:
        super().__init__(context=node.context)
        self._log = node.get_logger()
        self._busy_until_s: dict[Any, float] = {}
        self._sweep_at_s = 0.0
        self._sweeps = self._has_swept = False
        # A new timeout would make rclpy forget the entities that it has found ready.
        self._timeout = TimeoutObject(0.0)
        self.add_node(node)

    def can_execute(self, entity: Any) -> bool:
        """rclpy asks it of each entity before a wait."""
        self._has_swept = self._sweeps
        return (self._sweeps or entity in self._busy_until_s) and super().can_execute(entity)

    def expect(self, entity: Any) -> None:
        """Wait for it from now on, as if it had just been busy."""
        self._busy_until_s[entity] = time.monotonic() + _BUSY_FOR_S

    def spin_once(self, timeout_sec: float) -> None:
        """Run one callback, or return within the timeout. A service's failure is only logged."""
        now_s = time.monotonic()
        self._sweeps, self._has_swept = now_s >= self._sweep_at_s, False
        longest_s = timeout_sec if self._sweeps else self._sweep_at_s - now_s
        self._timeout.timeout = min(timeout_sec, longest_s)
        try:
            task, entity, _ = self.wait_for_ready_callbacks(self._timeout)
        except TimeoutException:
            return
        finally:
            if self._has_swept:
                self._end_sweep()
        if entity is not None:
            self.expect(entity)
        task()
        if error := task.exception():
            # Such as a lifecycle transition that is not allowed, which rclpy lets escape.
            if not isinstance(entity, Service | ActionServer):
                raise error
            self._log.error(f"a request got no reply: {describe(error)}")

    def _end_sweep(self) -> None:
        now_s = time.monotonic()
        self._sweep_at_s = now_s + _SWEEP_PERIOD_S
        self._busy_until_s = {one: end for one, end in self._busy_until_s.items() if end > now_s}
