"""Jobs and several fleets through the separate nodes, in one graph that runs in lockstep."""

# ruff: noqa: E402
from support.processes import ONLY_THE_FLEET, launch, require_ros, wait_for

require_ros()

import math
import os
import signal

import pytest
from simulation_interfaces.srv import StepSimulation
from uavsim_msgs import msg

from support.fleet_probe import garage_of, move_car, place_of, scenario_file
from support.jittery import jitter
from support.lockstep import Lockstep
from support.participants import fleet_of
from support.probe import Probe
from uavsim.client import SimClient
from uavsim.nodes.shell import LATCHED
from uavsim.parking.own_controllers import VARIABLE
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import run_to_end

ONE_JOB = "{include: parking-valet, jobs: [{from: hand-over, to: 4}]}"
LOCKED_LAW = """
import threading
from uavsim.control.tracking.stanley import StanleyLateralController

class Locked(StanleyLateralController):
    def __init__(self, params):
        super().__init__(params)
        self.lock = threading.Lock()
"""
STEERED_BY_IT = """
include: parking-single
fleet:
  mission: [drive: {lengthM: 0.5, params: {tracking.lateral_controller: locked}}]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    (law := tmp_path_factory.mktemp("valet") / "law.py").write_text(LOCKED_LAW)
    arguments = ("scenario:=none", "lockstep:=true", "speed:=max", *ONLY_THE_FLEET)
    with launch(*arguments, **{VARIABLE: f"locked={law}:Locked"}) as graph, Probe() as probe:
        yield Lockstep(graph, probe)
        assert "Traceback" not in graph.output, graph.output


@pytest.fixture
def client(run):
    with SimClient(run.graph.url()) as client:
        yield client


@pytest.fixture(scope="module")
def mid_job(tmp_path_factory):
    """A snapshot from one process, in which the arms of the fleet west are closing on a car."""
    scenario = scenario_file(tmp_path_factory.mktemp("job"), ONE_JOB)
    load_scenario(str(scenario)).start(runtime := Runtime())
    west = fleet_of(runtime.scene).local.coordinator
    while not west.body.is_loaded:
        assert runtime.scene.tick < 10_000
        finish(runtime.run_ticks(7, 0.0))
    return runtime.snapshot()


def hash_after(snapshot, ticks):
    (runtime := Runtime()).restore(snapshot)
    finish(runtime.run_ticks(ticks, 0.0))
    return runtime.scene.simulation.state_hash()


@pytest.mark.seeded
def test_delayed_nodes_serve_two_fleets_as_one_process_does(run, tmp_path, is_long):
    text = f"{{include: parking-valet, flags: {{sim.duration_s: {160 if is_long else 8}}}}}"
    load_scenario(str(scenario := scenario_file(tmp_path, text))).start(runtime := Runtime())
    run_to_end(runtime.scene)
    run.reset(scenario)
    topics = ("fleet", "fleets/west", "fleets/east")
    first, west, east = (
        run.probe.listen(msg.FleetStatus, f"/uavsim/{topic}/status", LATCHED) for topic in topics
    )
    with jitter(run.pid("state_estimator"), run.pid("fleet_controller")):
        run.play()
        assert run.ending(900) == (str(runtime.scene.tick), runtime.scene.simulation.state_hash())
    assert all("moving" in {one.phase for one in list(heard)} for heard in (west, east))
    assert first[0].fleet_in_world.x_m <= 0 < east[-1].fleet_in_world.x_m


def test_a_snapshot_in_mid_job_goes_both_ways(run, client, mid_job):
    client.restore(mid_job)
    request = StepSimulation.Request(steps=503)
    assert not run.probe.call(
        "/uavsim/step_simulation", request, StepSimulation
    ).result.error_message
    assert [job.phase for job in garage_of(run.probe).jobs] == ["running"]
    assert hash_after(client.snapshot(), 300) == hash_after(mid_job, 803)


def test_a_steering_law_that_cannot_be_saved_still_steers(run, tmp_path):
    run.reset(scenario_file(tmp_path, STEERED_BY_IT))
    run.play()
    run.expect("mission completed")
    assert run.output.count("if this node is restarted, the mission in hand will fail") == 1


@pytest.mark.seeded
def test_after_a_kill_the_scenarios_job_goes_on_and_those_of_goals_fail(
    run, client, mid_job, is_long
):
    client.restore(mid_job)
    _, feedback, _ = move_car(run.probe, "7", "15")
    wait_for(lambda: feedback, "the job to be queued")
    move_car(run.probe, "15", "7")
    run.play()
    east_m = place_of(client, "east_front")
    wait_for(lambda: math.dist(place_of(client, "east_front"), east_m) > 0.1, "east to move")
    assert (feedback[-1].phase, feedback[-1].fleet) == ("running", "east")
    os.kill(run.pid("fleet_controller"), signal.SIGKILL)
    for job in (r"2 \(bay 7 to bay 15\)", r"3 \(bay 15 to bay 7\)"):
        run.expect(f"job {job} failed: its controller ended")
    west_m = place_of(client, "front")
    wait_for(lambda: math.dist(place_of(client, "front"), west_m) > 0.05, "west to go on")
    assert [job.phase for job in garage_of(run.probe).jobs] == ["running", "failed", "failed"]
    assert client.state("east_front")["state"]["speed"] < 1e-3
    if is_long:
        run.expect(r"job 1 .* completed", 600)
