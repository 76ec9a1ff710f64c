import contextlib
import os
import signal

import pytest
import requests

from support.processes import Process, launch, require_ros, rusim_run, wait_for
from uavsim.client import SimClient, as_dict

require_ros()

PILOT = "pilot=test/support/jittery.py:JitteryPilot"
SCENARIO = """
include: maze-lockstep
runtime: {timeScale: 10}
flags: {sim.duration_s: 12, randomisation.level: heavy}
controllers: [{name: pilot, periodS: 0.04, delayS: 0.03, camera: true}]
"""


def pilot_node():
    return Process(
        ["ros2", "run", "uavsim", "controller", "--ros-args", "-p", f"controller:={PILOT}"]
    )


@pytest.fixture
def scenario(tmp_path):
    path = tmp_path / "a lockstep run.yaml"
    path.write_text(SCENARIO)
    return path


def test_a_jittery_node_in_lockstep_gives_the_hash_of_one_process(scenario, seed):
    expected = rusim_run(scenario, "--seed", seed, "--controller", PILOT)
    assert expected["progress_m"] > 2
    with contextlib.ExitStack() as outlasting:
        for node_is_late in (True, False):  # the second launch meets the first one's node
            with launch(f"scenario:={scenario}", f"seed:={seed}", "lockstep:=true") as graph:
                if node_is_late:
                    graph.expect("waiting for controller pilot")
                    outlasting.enter_context(pilot_node())
                ended = graph.expect(r"finished at tick 1200 with state_hash (\w+)")
                assert ended[1] == expected["state_hash"]


def test_step_waits_for_the_node_and_names_it_when_it_is_missing():
    reset = {
        "selectedTrackId": "track.cardboard_maze.v1",
        "timeScale": 10,
        "controllers": [{"name": "pilot", "camera": True}],
    }
    with launch("scenario:=none") as graph, SimClient(graph.url()) as client:
        client.reset(reset)
        with pytest.raises(requests.HTTPError, match=r"503.*Controller pilot gave no answer"):
            client.step({})
        assert client.health()["tick"] == 0
        with pilot_node():
            hashes = set()
            for _ in range(2):
                client.reset(reset)
                results = [client.step({}) for _ in range(8)]
                hashes.add(as_dict(results[-1]["info"])["state_hash"])
        assert len(hashes) == 1
        assert sum(result["reward"] for result in results) > 0.5


def test_in_real_time_the_robot_stops_when_its_controller_dies():
    with launch("scenario:=none") as graph, pilot_node() as pilot:
        client = SimClient(graph.url())
        client.reset(
            {
                "selectedTrackId": "track.cardboard_maze.v1",
                "controllers": [{"name": "pilot", "camera": True}],
            }
        )
        client.play()
        wait_for(lambda: client.state()["state"]["speed"] > 0.3, "the pilot to drive")
        os.killpg(pilot.popen.pid, signal.SIGKILL)
        wait_for(lambda: as_dict(client.state()["info"])["control.source"] == "none", "the lapse")
        wait_for(lambda: client.state()["state"]["speed"] == 0, "the robot to stop")
        assert not client.state()["done"]
