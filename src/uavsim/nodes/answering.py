"""Services whose reply says what went wrong."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from uavsim.errors import UavsimError
from uavsim.nodes.convert import error_to_message, to_message


def answer(node: Node, service_type: type, name: str, work: Callable[[Any], object]) -> None:
    """`work` takes the request, and returns the named tuple that the result mirrors."""

    def handle(request: Any, response: Any) -> Any:
        try:
            response.result = to_message(work(request), type(response.result))
        except Exception as error:
            response.error = error_to_message(error)
        return response

    node.create_service(service_type, name, handle)


def serve_trigger(node: Node, name: str, work: Callable[[], None]) -> None:
    """`work` refuses by raising."""

    def answer(_request: Any, response: Any) -> Any:
        try:
            work()
        except UavsimError as error:
            response.message = str(error)
        else:
            response.success = True
        return response

    node.create_service(Trigger, name, answer)
