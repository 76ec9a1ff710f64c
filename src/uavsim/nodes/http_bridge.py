"""The node `http_bridge`: the runtime API, served from the graph."""

from uavsim.api.server import Listener
from uavsim.nodes.graph_link import GraphLink
from uavsim.nodes.shell import ignore_signals, parameter, running_node


def main() -> None:
    with running_node("http_bridge") as node:
        listener = Listener(
            parameter(node, "host", "127.0.0.1", "Any but loopback needs UAVSIM_API_TOKEN."),
            parameter(node, "port", 8000, "The runtime API's port. 0 picks a free one."),
        )
        link = GraphLink(node)
        listener.serve(link, link.start)
        ignore_signals()
