"""The node `http_bridge`: the runtime API and the operator API, served from the graph."""

import asyncio
import functools
import os

from rclpy.node import Node

from uavsim.api.server import Listener
from uavsim.nodes.bridge.graph_link import GraphLink
from uavsim.nodes.bridge.twin_watch import GraphWatch
from uavsim.nodes.respawn import on_same_ports
from uavsim.nodes.shell import finish_starting, parameter, running_node


def _usual_operator_port() -> int:
    text = os.environ.get("UAVSIM_OPERATOR_PORT", "").strip()
    return int(text) if text.isdecimal() else 5210


def _port(node: Node, name: str, usual: int, what: str) -> int:
    about = f"The {what}'s port. 0 picks a free one."
    return parameter(node, name, usual, about, bounds=(0, 65535))


def main() -> None:
    with running_node("http_bridge") as node:
        host = parameter(node, "host", "127.0.0.1", "Any but loopback needs UAVSIM_API_TOKEN.")
        listener = on_same_ports(
            functools.partial(Listener, host),
            lambda opened: opened.ports,
            _port(node, "port", 8000, "runtime API"),
            _port(node, "operator_port", _usual_operator_port(), "operator API"),
        )
        link = GraphLink(node)
        finish_starting(node)
        asyncio.run(link.start())  # a server that is interrupted as it starts would not close DDS
        listener.serve(link, link.start, twin=GraphWatch(link))
