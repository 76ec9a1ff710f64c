"""SUMO running the crossroads of `intersection-signal`, with the same arrivals."""

import subprocess
from pathlib import Path

import libsumo
import sumo

from benchmarks.worker import Lap
from benchmarks.workloads.junction import SIGNAL_S
from uavsim.behavior.exchange import PERIOD_S
from uavsim.sim.tracks.intersection import IntersectionParams

_ARMS = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}


def _write_network(folder: Path) -> None:
    params = IntersectionParams.parse({})
    arm_m, road = params.arm_m, f'numLanes="1" speed="{params.speed_limit_mps}"'
    nodes = (f'<node id="{n}" x="{x * arm_m}" y="{y * arm_m}"/>' for n, (x, y) in _ARMS.items())
    ends = [pair for name in _ARMS for pair in ((name, "middle"), ("middle", name))]
    edges = (f'<edge id="{a}-{b}" from="{a}" to="{b}" {road}/>' for a, b in ends)
    middle = '<node id="middle" x="0" y="0" type="traffic_light"/>'
    (folder / "a.nod.xml").write_text(f"<nodes>{middle}{''.join(nodes)}</nodes>")
    (folder / "a.edg.xml").write_text(f"<edges>{''.join(edges)}</edges>")
    options = (
        f"-n a.nod.xml -e a.edg.xml -o a.net.xml --no-turnarounds "
        f"--tls.cycle.time {params.cycle_s:g} --tls.yellow.time {params.yellow_s:g} "
        f"--tls.allred.time {params.all_red_s:g}"
    )
    command = [f"{sumo.SUMO_HOME}/bin/netconvert", *options.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def signal(folder: Path, arrivals: list[tuple[float, str, str]]) -> Lap:
    """Each arrival is a time, the arm that it comes from and the one that it leaves by."""
    _write_network(folder)
    cars = (
        f'<vehicle id="{n}" depart="{due_s}" departSpeed="max">'
        f'<route edges="{entry}-middle middle-{leaving}"/></vehicle>'
        for n, (due_s, entry, leaving) in enumerate(arrivals)
    )
    (folder / "a.rou.xml").write_text(f"<routes>{''.join(cars)}</routes>")
    files = ["-n", str(folder / "a.net.xml"), "-r", str(folder / "a.rou.xml")]

    def lap() -> int:
        libsumo.start(["sumo", *files, f"--step-length={PERIOD_S}", "--no-step-log", "-W"])
        libsumo.simulationStep(SIGNAL_S)
        left = libsumo.simulation.getMinExpectedNumber()
        libsumo.close()
        if left > len(arrivals) / 4:
            raise RuntimeError("traffic broke down, so this is not the work that the row names")
        return SIGNAL_S

    return lap
