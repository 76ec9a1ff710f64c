"""Writes the tables of ros-reference.md from the running showcase. ROS 2 has to be sourced.

An operation's meaning is the first paragraph of its docstring, and a parameter's is its description
in the node. The page's other Meaning cells are kept, so fill in those of new rows there.
"""

import collections
import importlib.util
import os
import re
import sys
import time
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/reference/ros-reference.md"
MARK = (
    "<!-- tools/make_ros_reference.py writes all that follows, but keeps the Meaning columns. -->"
)
NAMESPACE = "/uavsim"
NODES = (
    "sim_runtime",
    "http_bridge",
    "state_estimator",
    "fleet_controller",
    "chassis_driver",
    "behavior_services",
    "autopilot",
    "twin_link",
)
_OWNERS = {name: name for name in NODES} | {"_sim_runtime_stop": "sim_runtime"}
_OF_EVERY_NODE = re.compile(r"^(rcl_interfaces|type_description_interfaces)/")
_ROW = re.compile(r"^\| `(\S+)` \| `\w+/\w+` \|(?:.*\|)? ?([^|]*?) ?\|$", re.M)
_SETTLED_S = 3.0


def _cell(nodes):
    return (
        "every node"
        if len(nodes) == len(NODES)
        else ", ".join(f"`{n}`" for n in NODES if n in nodes)
    )


def _table(title, heads, rows):
    lines = ["| " + " | ".join(row) + " |" for row in (heads, *rows)]
    return "\n".join([title, "", lines[0], "|---" * len(heads) + "|", *lines[1:], ""])


def _ends(node, agents, *queries):
    """For each name and type, the nodes that each query finds it at."""
    found = collections.defaultdict(lambda: [set() for _ in queries])
    for column, query in enumerate(queries):
        for asked, owner in _OWNERS.items():
            for name, (kind, *_) in query(node, asked, NAMESPACE):
                if "/_action/" not in name and not _OF_EVERY_NODE.match(kind):
                    first, slash, rest = name.removeprefix(f"{NAMESPACE}/").partition("/")
                    shown = ("<agent>" if first in agents else first) + slash + rest
                    found[shown, re.sub("/.*/", "/", kind)][column].add(owner)
    return sorted(found.items())


def _parameters(probe, owner):
    from rcl_interfaces.srv import DescribeParameters, ListParameters

    at = f"{NAMESPACE}/{owner}"
    names = probe.call(f"{at}/list_parameters", service_type=ListParameters).result.names
    own = sorted(set(names) - {"use_sim_time", "start_type_description_service"})
    request = DescribeParameters.Request(names=own)
    described = probe.call(f"{at}/describe_parameters", request, DescribeParameters).descriptors
    items, groups = [], {}
    for name, about in zip(own, described, strict=True):
        assert about.description, f"{owner} does not describe its parameter {name}"
        if "." in name:
            groups[f"`{name.partition('.')[0]}.*`"] = None
            continue
        ranges = [*about.integer_range, *about.floating_point_range]
        allowed = [f"{each.from_value} to {each.to_value}" for each in ranges]
        allowed += about.additional_constraints.removeprefix("One of: ").splitlines()
        values = f" ({', '.join(allowed)})" if allowed else ""
        items.append(f"- `{name}`{values}: {about.description.replace('<', '&lt;')}")
    if groups:
        items.append(f"- {', '.join(groups)}: Override the scenario's [parameters](parameters.md).")
    return "\n".join([f"### `{owner}`\n", *items, ""])


def page(probe):
    """The page as it should be, given a probe of the showcase."""
    from rclpy import action
    from rclpy.node import Node
    from uavsim_msgs.msg import Scene

    from uavsim.nodes.shell import LATCHED
    from uavsim.scenario.runtime.declaration import all_operations

    old = PAGE.read_text(encoding="utf-8")
    meanings = dict(_ROW.findall(old))
    meanings |= {one.name: one.summary.removesuffix(".") for one in all_operations()}
    parameters = [_parameters(probe, owner) for owner in NODES]
    agents = set(probe.listen(Scene, f"{NAMESPACE}/scene", LATCHED)[-1].agent_names) - {""}

    def tables(title, columns):
        """A table for each node, or set of nodes, that the first column's query finds."""
        rows = collections.defaultdict(list)
        for (name, kind), (own, *ends) in _ends(probe.node, agents, *columns.values()):
            cells = [f"`{name}`", f"`{kind}`", *map(_cell, ends), meanings.get(name, "")]
            rows[_cell(own) or "your nodes"].append(cells)
        word, *heads = columns
        yield f"## {title}\n"
        for nodes in sorted(rows, key=lambda nodes: (-len(rows[nodes]), nodes)):
            yield _table(f"### {word} {nodes}", ["Name", "Type", *heads, "Meaning"], rows[nodes])

    topics = {
        "Published by": Node.get_publisher_names_and_types_by_node,
        "Read by": Node.get_subscriber_names_and_types_by_node,
    }
    parts = [
        old.partition(MARK)[0] + MARK + "\n",
        *tables("Topics", topics),
        *tables("Services", {"Services of": Node.get_service_names_and_types_by_node}),
        *tables("Actions", {"Actions of": action.get_action_server_names_and_types_by_node}),
        "## Parameters\n",
        *parameters,
    ]
    return "\n".join(parts)


def unexplained(text):
    return [name for name, meaning in _ROW.findall(text) if not meaning]


def main():
    if not (importlib.util.find_spec("rclpy") and importlib.util.find_spec("uavsim_msgs")):
        print(f"{PAGE.name} stays as it is: ROS 2 and install/setup.bash are not sourced.")
        return
    sys.path.insert(0, str(PAGE.parents[2] / "test"))
    os.environ.setdefault("ROS_DOMAIN_ID", "69")  # away from a graph that is in use
    from support.probe import Probe
    from support.processes import launch

    with launch("operator_port:=0", "twin_port:=0") as graph, Probe() as probe:
        graph.url()
        # Nodes add an agent's topics once they have heard of the scene.
        before, text = "", page(probe)
        while text != before:
            time.sleep(_SETTLED_S)
            before, text = text, page(probe)
    PAGE.write_text(text, encoding="utf-8")
    if missing := unexplained(text):
        sys.exit(f"Write the meanings of these into {PAGE.name}: {' '.join(missing)}")


if __name__ == "__main__":
    main()
