"""Services that always reply, and say in the reply what went wrong."""

import contextlib
import inspect
import traceback
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from uavsim.errors import UavsimError, UnavailableError
from uavsim.nodes.convert import arguments_of, error_to_message, ros_type_of, to_message
from uavsim.nodes.limits import MOST_WAITING_CALLS
from uavsim.scenario.runtime.declaration import Arguments, Operation


class Turns:
    """A lock for rclpy's coroutines. A callback group would leave requests to DDS, which drops
    all but the last ten, and an action's goal runs outside any group.
    """

    def __init__(self) -> None:
        self._line: deque[Future] = deque()

    @contextlib.asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        if len(self._line) > MOST_WAITING_CALLS:
            raise UnavailableError(f"{MOST_WAITING_CALLS} calls are waiting for a step to end.")
        self._line.append(own := Future())
        try:
            if len(self._line) > 1:
                await own
            yield
        finally:
            self._line.popleft()
            if self._line:
                self._line[0].set_result(None)


def log_unforeseen(node: Node, error: Exception) -> None:
    if not isinstance(error, UavsimError):
        node.get_logger().error("".join(traceback.format_exception(error)))


async def _outcome(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


def serve(
    node: Node,
    service_type: type,
    name: str,
    work: Callable[[Any, Any], Any],
    report: Callable[[Any, Exception], None],
    turns: Turns | None = None,
) -> Any:
    """`work` takes the request and fills in the response; it may be a coroutine.

    `report` puts what it raised into the response. With `turns`, the call waits for its own.
    """

    async def handle(request: Any, response: Any) -> Any:
        try:
            async with turns.take() if turns else contextlib.nullcontext():
                await _outcome(work(request, response))
        except Exception as error:
            report(response, error)
            log_unforeseen(node, error)
        return response

    # In the default group, a call that waits would hold up the answers that it waits for.
    return node.create_service(service_type, name, handle, callback_group=ReentrantCallbackGroup())


def answer(
    node: Node,
    service_type: type,
    name: str,
    work: Callable[[Any], object],
    turns: Turns | None = None,
) -> None:
    """`work` takes the request, and returns the named tuple that the result mirrors."""

    async def fill(request: Any, response: Any) -> None:
        response.result = to_message(await _outcome(work(request)), type(response.result))

    def report(response: Any, error: Exception) -> None:
        response.error = error_to_message(error)

    serve(node, service_type, name, fill, report, turns)


def serve_trigger(
    node: Node, name: str, work: Callable[[], object], turns: Turns | None = None
) -> Any:
    """`work` refuses by raising."""

    async def fill(_request: Any, response: Any) -> None:
        await _outcome(work())
        response.success = True

    def report(response: Any, error: Exception) -> None:
        response.message = error_to_message(error).message

    return serve(node, Trigger, name, fill, report, turns)


def offer(
    node: Node,
    operation: Operation[Arguments, Any],
    work: Callable[Arguments, object],
    turns: Turns | None = None,
    name: str = "",
) -> None:
    """Serve an operation, by default under its own name. `work` may be a coroutine."""
    name, ros_type = name or operation.name, ros_type_of(operation)

    def call(request: Any) -> Any:
        return work(*arguments_of(operation, request))  # type: ignore[call-arg]

    async def hear(message: Any) -> None:
        try:
            await _outcome(call(message))
        except UavsimError as error:
            node.get_logger().error(f"{name} is ignored: {error}", throttle_duration_sec=5.0)

    if operation.ros_type.startswith("msg/"):
        node.create_subscription(ros_type, name, hear, 10)
    elif ros_type is Trigger:
        serve_trigger(node, name, work, turns)
    else:
        answer(node, ros_type, name, call, turns)
