"""A crossroads with signals, pavements and crossings from SUMO's netgenerate, and who uses it."""

import functools
import importlib.util
import json
import subprocess
import tempfile
from pathlib import Path

import pytest

MIDDLE_M = 60.0  # east and north; the arms end at 0 and 120
RED_S, GREEN_S, YELLOW_S = 6, 4, 2  # of the western arm, in this order
# Length, width and height by the name of the look, which the types below have.
SIZES_M = {
    "bus": (14.0, 2.5, 3.4),
    "truck": (7.0, 2.4, 2.9),
    "cycle": (1.6, 0.6, 1.7),
    "person": (0.3, 0.5, 1.8),
    "car": (4.0, 1.7, 1.5),
}
_CLASSES = {"cycle": "bicycle", "person": "pedestrian", "car": "passenger"}
_TYPES = "".join(
    f'<vType id="{name}" vClass="{_CLASSES.get(name, name)}" length="{length_m}"'
    f' width="{width_m}" height="{height_m}"/>'
    for name, (length_m, width_m, height_m) in SIZES_M.items()
)
# The bus stands in the right lane of the eastbound way out, with its nose 40 m along it.
ROUTES = f"""<routes>{_TYPES}
  <trip id="bus" type="bus" depart="0" from="A0right0" to="A0right0" departLane="1" departPos="40">
    <stop lane="A0right0_1" endPos="40" duration="1000"/>
  </trip>
  <trip id="truck" type="truck" depart="0" from="top0A0" to="A0bottom0" departPos="30"/>
  <trip id="cycle" type="cycle" depart="0" from="bottom0A0" to="A0top0" departPos="35"/>
  <trip id="car" type="car" depart="0" from="right0A0" to="A0left0" departPos="35"/>
  <person id="walker" type="person" depart="0" departPos="44">
    <walk from="bottom0A0" to="A0top0"/>
  </person>
  <flow id="later" type="car" begin="500" end="600" number="100" from="top0A0" to="A0left0"/>
</routes>"""


@functools.cache
def _network(*options):
    if not ((spec := importlib.util.find_spec("sumo")) and importlib.util.find_spec("libsumo")):
        pytest.skip("the extra `sumo` is not installed")
    with tempfile.TemporaryDirectory() as folder:
        command = [
            *(Path(spec.origin).parent / "bin/netgenerate", "--grid", "--grid.number", "1"),
            *("--grid.attach-length", str(MIDDLE_M), "-L", "2", "--tls.set", "A0"),
            *("--sidewalks.guess", "--crossings.guess", "--no-turnarounds", *options),
            *("--xml-validation", "never", "-o", "net.xml"),
        ]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return Path(folder, "net.xml").read_text()


def _with_short_phases(network):
    """The western arm has red, green and yellow in turn, and the others green while it has red."""
    start, end = network.index("<phase "), network.index("</tlLogic>")
    links = len(network[start:].split('state="')[1].split('"')[0])
    western = {
        int(line.split('linkIndex="')[1].split('"')[0])
        for line in network.splitlines()
        if '<connection from="left0A0"' in line and "linkIndex" in line
    }
    phases = "".join(
        f'<phase duration="{duration_s}" state="{state}"/>'
        for duration_s, own, other in ((RED_S, "r", "g"), (GREEN_S, "G", "r"), (YELLOW_S, "y", "r"))
        for state in ["".join(own if link in western else other for link in range(links))]
    )
    return network[:start] + phases + network[end:]


def car_at(east_m, north_m, **params):
    """The `agents` of a scenario: a sedan named ego, which faces east."""
    pose = {"position": [east_m, north_m], "yawDeg": 90}
    ego = {"agentId": "ego", "vehicleId": "vehicle.sedan.v1", "spawnPose": pose, "params": params}
    return {"vehicles": [ego]}


def write_crossroads(folder, *options, **more):
    """Returns the scenario's file, whose further keys are `more`. `options` are netgenerate's."""
    (folder / "cross.net.xml").write_text(_with_short_phases(_network(*options)))
    (folder / "cross.rou.xml").write_text(ROUTES)
    scenario = {"world": {"network": "cross.net.xml"}, "traffic": {"routes": "cross.rou.xml"}}
    (file := folder / "crossroads.json").write_text(json.dumps(scenario | more))
    return file
