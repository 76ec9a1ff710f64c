"""The runtime of the graph, reached through its nodes' services from an asyncio loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from rclpy.node import Node

from uavsim.errors import InputError, NoSceneError, UnavailableError
from uavsim.nodes.convert import from_message, raise_if_error, request_of, ros_type_of
from uavsim.nodes.diagnostics import ERROR, OK, Diagnosis, diagnose
from uavsim.scenario.controller import load_class
from uavsim.scenario.runtime.declaration import (
    RUNTIME_NODE,
    TRIGGER,
    Arguments,
    Operation,
    Result,
    all_operations,
)
from uavsim.scenario.runtime.link import MOST_AGENTS_ON_THE_LOOP
from uavsim.scenario.runtime.operations import status
from uavsim.subsystems import SUBSYSTEMS

DISCOVERY_S = 3.0
PATIENCE_S = 20.0  # for a subsystem's node: a long mission takes seconds to plan
_RUNTIME_PATIENCE_S = 120.0  # a reset may compile kernels
_QUICK_CALL_S = 0.01  # so long a call may hold the loop; a slower one lets other requests pass
_FIRST_REPEAT_S = 0.25
_SPIN_S = 0.002
_IDLE_SPIN_S = 0.05


async def _converted(agents: int, convert: Callable[..., Result], *arguments: object) -> Result:
    if agents > MOST_AGENTS_ON_THE_LOOP:
        return await asyncio.to_thread(convert, *arguments)
    return convert(*arguments)


def _agents_in(value: object) -> int:
    """Of a list of orders, or of a config or a report."""
    return len(value if isinstance(value, list) else getattr(value, "agents", ()))


class GraphLink:
    """The `RuntimeLink` of the graph.

    It spins the node on the loop itself: handing replies between threads is slower.
    """

    def __init__(self, node: Node) -> None:
        self.node, self._executor = node, node.executor
        self._calls = self._unanswered = 0
        diagnose(node, self._diagnosis)
        self._clients: dict[str, Any] = {}  # other nodes' are added when they are needed
        self._publishers: dict[object, Any] = {}
        self._server_counts: dict[object, int] = {}
        self._answering: set[str] = set()  # the nodes that have answered since they last changed
        # The status comes last at both ends, so DDS has matched the rest when that one answers.
        for one in sorted(all_operations(RUNTIME_NODE), key=lambda one: one is status):
            if one.ros_type.startswith("msg/"):
                self._publishers[one] = node.create_publisher(ros_type_of(one), one.name, 10)
            else:
                self._clients[one.name] = node.create_client(ros_type_of(one), one.name)
        self._status = self._clients[status.name]
        self._own_calls: dict[object, Callable[..., Awaitable[Any]]] = {}
        for client in filter(None, (entry.client for entry in SUBSYSTEMS)):
            self._own_calls |= load_class(client)(self).calls

    async def start(self) -> None:
        """Wait for the runtime however long it takes: a first start compiles the kernels."""
        self._idler = asyncio.create_task(self._idle())
        while not all(client.service_is_ready() for client in self._clients.values()):
            await asyncio.sleep(0.02)

    async def _idle(self) -> None:
        """Answer requests for parameters, and notice a runtime that is replaced between calls."""
        while True:
            self._executor.spin_once(0)
            self._count_servers(self._status, RUNTIME_NODE)
            await asyncio.sleep(_IDLE_SPIN_S)

    def _diagnosis(self) -> Diagnosis:
        values = {"runtime_calls": self._calls, "unanswered_calls": self._unanswered}
        if not self._status.service_is_ready():
            return Diagnosis(ERROR, "sim_runtime is not running", values)
        return Diagnosis(OK, "linked to sim_runtime", values)

    async def call(
        self,
        operation: Operation[Arguments, Result],
        /,
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        result: Result
        if own_call := self._own_calls.get(operation):
            result = await own_call(*arguments, **named)
            return result
        agents = _agents_in(arguments[0]) if arguments else 0
        request = await _converted(agents, request_of, operation, arguments, named)
        if publisher := self._publishers.get(operation):
            result = publisher.publish(request)
        else:
            result = await self.request(operation, operation.name, request)
        return result

    async def request(self, operation: Operation[..., Any], name: str, request: Any) -> Any:
        """Send an operation's ROS request to the service `name`, and return its result."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(ros_type_of(operation), name)
            self._answering.discard(operation.node)
        if operation.node != RUNTIME_NODE:
            await self.until(self._clients[name].service_is_ready, operation.node, DISCOVERY_S)
        response = await self._exchange(operation, self._clients[name], request)
        if operation.ros_type == TRIGGER:
            if response.success:
                return None
            # A `Trigger` has no field for the kind of error.
            is_empty = operation.node == RUNTIME_NODE and not (await self.call(status)).episode
            raise (NoSceneError if is_empty else InputError)(response.message)
        raise_if_error(response.error)
        result = response.result
        return await _converted(_agents_in(result), from_message, result, operation.result_type)

    async def until(self, holds: Callable[[], bool], node_name: str, patience_s: float) -> None:
        """Spin until `holds()`, or raise `UnavailableError` for the node that is waited for."""
        deadline_s = time.monotonic() + patience_s
        while not holds():
            if time.monotonic() > deadline_s:
                raise UnavailableError(f"The node {node_name} is not answering.")
            await asyncio.sleep(_SPIN_S)
            self._executor.spin_once(0)

    def _count_servers(self, client: Any, node_name: str) -> int:
        """It rises when a node is replaced: DDS counts a killed one for seconds."""
        count = self.node.count_services(client.service_name)
        if self._server_counts.get(client, count) != count:
            self._answering.discard(node_name)
        self._server_counts[client] = count
        return int(count)

    async def _exchange(self, operation: Operation[..., Any], client: Any, request: Any) -> Any:
        """DDS loses a call that is sent before both ends have matched.

        So a read of a new node is repeated, and a new runtime is first asked for its status.
        """
        owner, is_runtime = operation.node, operation.node == RUNTIME_NODE
        servers = self._count_servers(client, owner)
        if is_runtime and owner not in self._answering and client is not self._status:
            await self.call(status)
            servers = self._count_servers(client, owner)
        may_repeat = client is self._status if is_runtime else operation.changes == "nothing"
        patience_s = _RUNTIME_PATIENCE_S if is_runtime else PATIENCE_S
        started_s, repeat_s = time.monotonic(), _FIRST_REPEAT_S
        self._calls += 1
        self._executor.expect(client)
        calls = [client.call_async(request)]
        try:
            while not (answered := [call for call in calls if call.done()]):
                waited_s = time.monotonic() - started_s
                if waited_s < _QUICK_CALL_S:
                    self._executor.spin_once(_SPIN_S)
                    continue
                before, servers = servers, self._count_servers(client, owner)
                if servers > before or not client.service_is_ready() or waited_s > patience_s:
                    self._unanswered += 1
                    raise UnavailableError(f"The node {owner} is not answering.")
                if may_repeat and waited_s > repeat_s and owner not in self._answering:
                    calls.append(client.call_async(request))
                    repeat_s = 2 * waited_s
                await asyncio.sleep(_SPIN_S)
                self._executor.spin_once(0)
        finally:
            for call in calls:
                client.remove_pending_request(call)
        self._answering.add(owner)
        return answered[0].result()
