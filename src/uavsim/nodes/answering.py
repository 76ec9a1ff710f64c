"""Services whose reply is an `error` or a `result`."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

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
