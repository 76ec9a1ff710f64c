"""The node `http_bridge`: the runtime API, served from the graph."""

import threading

from uavsim.api.server import Listener
from uavsim.nodes.graph_link import GraphLink
from uavsim.nodes.shell import ignore_signals, parameter, running_node, spin


def main() -> None:
    with running_node("http_bridge") as node:
        listener = Listener(
            parameter(node, "host", "127.0.0.1", "Any but loopback needs UAVSIM_API_TOKEN."),
            parameter(node, "port", 8000, "The runtime API's port. 0 picks a free one."),
        )
        link, stop = GraphLink(node), threading.Event()
        spinner = threading.Thread(target=spin, args=(node, stop))
        spinner.start()
        try:
            listener.serve(link, link.wait_for_runtime)
        finally:
            ignore_signals()
            stop.set()
            spinner.join()
