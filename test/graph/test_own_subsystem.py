# ruff: noqa: E402
"""The example subsystem as a node."""

import json

from support.processes import Process, launch, require_ros, rusim

require_ros()

from support.lockstep import Lockstep
from support.probe import Probe
from uavsim.client import SimClient

SCENARIO = "examples/platoon/platoon.yaml"
REGISTERED = {"UAVSIM_SUBSYSTEMS": "examples/platoon/platoon.py:Platoon"}
NODE = ["ros2", "run", "uavsim", "controller", "--ros-args", "-p", "subsystem:=platoon"]


def test_it_ends_as_in_one_process_also_after_a_restore():
    ending = (
        "2000",
        json.loads(rusim("run", SCENARIO, "--json", **REGISTERED).stdout)["state_hash"],
    )
    arguments = ["scenario:=none", "lockstep:=true", "speed:=max", "twin:=false", "fleet:=false"]
    with (
        launch(*arguments, **REGISTERED) as graph,
        Process(NODE, **REGISTERED),
        Probe() as probe,
    ):
        run, client = Lockstep(graph, probe), SimClient(graph.url())
        run.reset(SCENARIO)
        run.play()
        assert run.ending() == ending

        run.reset(SCENARIO)
        for _ in range(100):
            client.step({})
        snapshot = client.snapshot()
        run.reset(SCENARIO)
        client.restore(snapshot)
        run.play()
        assert run.ending() == ending
