"""Writes the road network of the scenario road-network, with SUMO's netconvert."""

import math
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import sumo

TARGET = Path(__file__).parents[1] / "config" / "networks" / "town.net.xml"
RING_M, RING_EAST_M = 18.0, 400.0

# A main street from west to east: a signal, a junction with priority, and a roundabout.
NODES = {
    "west": (-200, 0),
    "signal": (0, 0),
    "north1": (0, 150),
    "south1": (0, -150),
    "market": (200, 0),
    "north2": (200, 150),
    "south2": (200, -150),
    "north3": (RING_EAST_M, 150),
    "south3": (RING_EAST_M, -150),
    "east": (550, 0),
}
# Both ways: ends, lanes and priority.
STREETS = [
    ("west", "signal", 2, 2),
    ("signal", "market", 2, 2),
    ("market", "ring2", 1, 2),
    ("ring0", "east", 1, 2),
    *((f"{side}1", "signal", 1, 1) for side in ("north", "south")),
    *((f"{side}2", "market", 1, 1) for side in ("north", "south")),
    ("north3", "ring1", 1, 1),
    ("south3", "ring3", 1, 1),
]


def on_ring(quarters: float) -> tuple[float, float]:
    angle_rad = quarters * math.pi / 2
    return RING_EAST_M + RING_M * math.cos(angle_rad), RING_M * math.sin(angle_rad)


def sources() -> dict[str, ElementTree.Element]:
    nodes, edges, links = map(ElementTree.Element, ("nodes", "edges", "connections"))
    for name, (x_m, y_m) in (NODES | {f"ring{n}": on_ring(n) for n in range(4)}).items():
        kind = "traffic_light" if name == "signal" else "priority"
        ElementTree.SubElement(nodes, "node", id=name, x=f"{x_m:.2f}", y=f"{y_m:.2f}", type=kind)
    for first, second, lanes, priority in STREETS:
        for start, end in ((first, second), (second, first)):
            figures = {"numLanes": str(lanes), "priority": str(priority), "speed": "13.89"}
            figures |= {"sidewalkWidth": "2"} if "signal" in (start, end) else {}
            road = {"id": f"{start}-{end}", "from": start, "to": end, "disallow": "pedestrian"}
            ElementTree.SubElement(edges, "edge", road | figures)
        if "signal" in (first, second):
            crossed = f"{first}-{second} {second}-{first}"
            ElementTree.SubElement(links, "crossing", node="signal", edges=crossed)
    for n in range(4):
        start, end = f"ring{n}", f"ring{(n + 1) % 4}"
        shape = " ".join("{:.2f},{:.2f}".format(*on_ring(n + step / 8)) for step in range(9))
        road = {"id": f"{start}-{end}", "from": start, "to": end, "disallow": "pedestrian"}
        ElementTree.SubElement(edges, "edge", road, shape=shape, speed="8.33", width="4.5")
    return {"node": nodes, "edge": edges, "connection": links}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [f"{sumo.SUMO_HOME}/bin/netconvert", "--xml-validation=never", "-o", "net.xml"]
        command += ["--offset.disable-normalization", "--no-turnarounds", "--tls.cycle.time=60"]
        for kind, root in sources().items():
            ElementTree.ElementTree(root).write(Path(folder, f"{kind}.xml"))
            command.append(f"--{kind}-files={kind}.xml")
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        network = ElementTree.parse(Path(folder, "net.xml"))  # without its dated comment
    root = network.getroot()
    root.attrib = {key: value for key, value in root.attrib.items() if "{" not in key}
    network.write(TARGET, "utf-8", xml_declaration=True)


if __name__ == "__main__":
    main()
