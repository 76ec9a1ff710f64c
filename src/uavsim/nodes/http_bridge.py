"""The node `http_bridge`: the runtime API and the operator API, served from the graph."""

import os

from uavsim.api.server import Listener
from uavsim.nodes.graph_link import GraphLink
from uavsim.nodes.shell import ignore_signals, parameter, running_node
from uavsim.nodes.twin_watch import GraphWatch


def _usual_operator_port() -> int:
    text = os.environ.get("UAVSIM_OPERATOR_PORT", "").strip()
    return int(text) if text.isdecimal() else 5210


def main() -> None:
    with running_node("http_bridge") as node:
        listener = Listener(
            parameter(node, "host", "127.0.0.1", "Any but loopback needs UAVSIM_API_TOKEN."),
            parameter(node, "port", 8000, "The runtime API's port. 0 picks a free one."),
            parameter(
                node,
                "operator_port",
                _usual_operator_port(),
                "The operator API's port. 0 picks a free one.",
            ),
        )
        link = GraphLink(node)
        listener.serve(link, link.start, twin=GraphWatch(node))
        ignore_signals()
