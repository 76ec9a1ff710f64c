"""Runs a road network three ways, and prints a row of the table in the guide to road networks.

python -m benchmarks.road_networks NET.net.xml ROUTES.rou.xml... [--managed JUNCTION]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import sumo

from uavsim.behavior import BehaviorServiceRegistry, ServiceState
from uavsim.behavior.framework.params import TrafficParams
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.behavior.services.movement_controller import movement_request
from uavsim.behavior.sumo.inputs import sumo_options
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.records import TICKS_PER_S


@BehaviorServiceRegistry.register
class Restless:
    """Follows closely, and asks for another speed every few seconds."""

    service_type, priority = "restless", 50

    def __init__(self) -> None:
        self.capability_bindings: dict = {}

    def on_attach(self, owner) -> None:
        self.owner, self.draws, self.until_s = owner, owner.random("speed"), 0.0

    def process(self, messages):
        if self.owner.time_s >= self.until_s:
            self.until_s = self.owner.time_s + self.draws.uniform(2, 10)
            self.speed_mps = self.draws.uniform(7, 20)
        return [movement_request(self.owner.id, self.service_type, self.speed_mps, headway_s=0.6)]

    def get_state(self) -> ServiceState:
        return ServiceState(self.service_type, self.owner.id)

    def on_detach(self) -> None:
        pass


def ours(scenario: dict, folder: Path, seconds: int, seed: int) -> BehaviorParticipant:
    (folder / "scene.yaml").write_text(json.dumps(scenario))
    load_scenario(str(folder / "scene.yaml"), seed).start(runtime := Runtime())
    finish(runtime.scene.advance(seconds * TICKS_PER_S))
    behavior = runtime.scene.participants.find(BehaviorParticipant)
    if failures := list(behavior.failures()):
        raise RuntimeError(failures)
    return behavior


def alone(net: Path, files: list[Path], options: list[str], folder: Path) -> tuple[list, int]:
    """Trip times and the number of collisions, from the program `sumo` on the files as they are."""
    command = [f"{sumo.SUMO_HOME}/bin/sumo", "-n", net, *options, "--xml-validation=never"]
    for flag, is_additional in (("-r", False), ("-a", True)):
        if names := [str(one) for one in files if (".add." in one.name) == is_additional]:
            command += [flag, ",".join(names)]
    command += ["--tripinfo-output=trips.xml", "--statistic-output=all.xml", "--precision=4"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    trips = ElementTree.parse(folder / "trips.xml").iterfind("tripinfo")
    collisions = ElementTree.parse(folder / "all.xml").find("safety").get("collisions")
    return [float(one.get("duration")) for one in trips], int(collisions)


def trip_times_s(behavior: BehaviorParticipant) -> list[float]:
    rows = behavior.score.rows()
    return [row["left_s"] - row["entered_s"] for row in rows if row["outcome"] == "through"]


def summary(times_s: list[float]) -> str:
    return f"{len(times_s):,} trips of {statistics.fmean(times_s):.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--managed", default="", help="a junction for AIM, in the connected run")
    parser.add_argument("--seconds", type=int, default=900)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    net, *files = (one.resolve() for one in arguments.files)
    seconds, seed = arguments.seconds, arguments.seed
    plain = {"world": {"network": str(net)}, "traffic": {"routes": list(map(str, files))}}
    servers = [{"id": 1, "behavior_services": ["aim_server"]}] if arguments.managed else []
    connected = {
        "world": {**plain["world"], "params": {"network.managed": arguments.managed}},
        "traffic": {**plain["traffic"], "connected_share": 0.3},
        "vehicle_base": {"behavior_services": {"aim_client": {}, "restless": {}}},
        "scenario": {"rsu_list": servers},
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mixed = ours(connected, folder, seconds, seed)
        results = mixed.metrics()
        print(json.dumps({key: results[key] for key in ("vehicles", "stranded_because")}))
        none = ours(plain, folder, seconds, seed)
        params = TrafficParams.parse(none.scene.config.sections["behavior"].params)
        options = sumo_options(params, seed)
        options += ["--end", str(float(options[options.index("--begin") + 1]) + seconds)]
        theirs_s, their_collisions = alone(net, files, options, folder)
    collisions = results["sumo"]["collisions"]
    print(Counter((one["kind"], "ours" if one["is_ours"] else "SUMO's") for one in collisions))
    for one in filter(lambda one: one["is_ours"], collisions):
        print(json.dumps(one))
    cells = (
        net.name,
        f"{summary(theirs_s)}, {their_collisions} collisions",
        summary(trip_times_s(none)),
        summary(trip_times_s(mixed)),
        f"{sum(one['is_ours'] for one in collisions)} of {len(collisions)}",
    )
    print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
