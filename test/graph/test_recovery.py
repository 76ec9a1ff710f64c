"""Each node of the showcase is killed in turn. The tests share one launch, and run in order."""

# ruff: noqa: E402
from support.processes import launch, require_ros, wait_for

require_ros()

import contextlib
import itertools
import math
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.utilities import get_rmw_implementation_identifier
from rosgraph_msgs.msg import Clock
from uavsim_msgs import msg, srv

from support.fleet_probe import garage_of
from support.probe import Probe
from support.twin_samples import COMMAND, DRIVE, UNRECORDED, Controller
from uavsim.client import SimClient
from uavsim.nodes.shell import LATCHED
from uavsim.sim.scenery import POSE_COLUMNS

FLEET, STILL_MPS = ("front", "rear"), 0.005
WHEELBASE_M = 2.75  # the car's, and how far apart the robots start


class Showcase:
    def __init__(self, graph, probe):
        self.graph, self.probe, self.url = graph, probe, graph.url()
        self.twin_port = int(graph.expect(r"twin listens on 127.0.0.1:(\d+)")[1])
        self.scenes = probe.listen(msg.Scene, "/uavsim/scene", LATCHED)
        self.fleet = probe.listen(msg.FleetStatus, "/uavsim/fleet/status", LATCHED)
        self.diagnoses, self.segments = {}, []
        probe.node.create_subscription(
            DiagnosticArray,
            "/diagnostics",
            lambda array: self.diagnoses.update({one.name: one for one in array.status}),
            50,
        )
        self._poses = probe.node.create_client(srv.GetGlance, "/uavsim/get_glance")
        assert self._poses.wait_for_service(60)

    def _ask_poses(self):
        """DDS drops a call to a restarted server that has yet to find this client, so ask again."""
        call, deadline = self._poses.call_async(srv.GetGlance.Request()), time.monotonic() + 2
        wait_for(lambda: call.done() or time.monotonic() > deadline, "the call to end")
        return call.result()

    def agents(self):
        """Each one's pose and speed. The cars of the traffic are under `traffic`."""
        poses = wait_for(self._ask_poses, "the poses").result.poses
        scene, width = self.scenes[-1], len(POSE_COLUMNS)
        found = {}
        for index, name in enumerate(scene.agent_names):
            found.setdefault(name or "traffic", []).append(poses[index * width :][:width])
        return found

    def speed_mps(self, *names):
        agents = self.agents()
        return max(row[-1] for name in names for row in agents[name])

    def place_m(self, name):
        return self.agents()[name][0][:2]

    def progress(self):
        """How many jobs are done. None may have ended badly, nor any way home."""
        garage = garage_of(self.probe)
        assert {job.phase for job in garage.jobs} <= {"queued", "running", "completed"}, garage.jobs
        assert "failed" not in "".join(re.findall("fleet_controller.*", self.graph.output))
        return sum(job.phase == "completed" for job in garage.jobs)

    def until(self, condition, what):
        try:
            return wait_for(condition, what, 120)
        except AssertionError as error:
            error.add_note(f"{self.fleet[-1]}\n{self.graph.output[-6000:]}")
            raise

    def see_moving(self, *names):
        for name in names:
            self.until(lambda name=name: self.speed_mps(name) > 0.05, f"{name} to move")

    def see_stopping(self, *names):
        self.until(lambda: self.speed_mps(*names) < STILL_MPS, f"{names} to stop")

    def diagnosis(self, node):
        status = self.until(lambda: self.diagnoses.get(f"/uavsim/{node}"), f"{node}'s diagnosis")
        return status.message, {pair.key: pair.value for pair in status.values}

    @contextlib.contextmanager
    def without(self, node):
        """The launch is held meanwhile, so that the outage lasts as long as the test needs."""
        lives = self.graph.pids(node)
        opened = map(os.path.realpath, Path(f"/proc/{lives[-1]}/fd").iterdir())
        self.segments += (name[:-3] for name in opened if re.search(r"_[0-9a-f]{16}_el$", name))
        os.kill(self.graph.popen.pid, signal.SIGSTOP)
        try:
            os.kill(lives[-1], signal.SIGKILL)
            yield
        finally:
            os.kill(self.graph.popen.pid, signal.SIGCONT)
        self.until(lambda: len(self.graph.pids(node)) > len(lives), f"{node} to be started")
        self.diagnoses.pop(f"/uavsim/{node}", None)


@pytest.fixture(scope="module")
def show():
    with launch("scenario:=showcase") as graph, Probe() as probe:
        yield Showcase(graph, probe)
        assert "Traceback" not in graph.output, graph.output


def health(url):
    with contextlib.suppress(requests.RequestException), SimClient(url) as client:
        return client.health()


@contextlib.contextmanager
def fleet_recovering_from(show, node, others=("drone", "traffic", "solver")):
    """The fleet stops alone, and then goes on. That takes a while, which the caller may use."""
    show.see_moving("front")
    done = show.progress()
    with show.without(node):
        show.see_stopping(*FLEET)
        show.see_moving(*others)
        stopped_m = show.place_m("front")
        assert show.speed_mps(*FLEET) < STILL_MPS
    yield
    show.until(lambda: math.dist(show.place_m("front"), stopped_m) > 0.1, "the fleet to go on")
    assert show.progress() >= done
    assert math.dist(*map(show.place_m, FLEET)) == pytest.approx(WHEELBASE_M, abs=0.1)


def test_the_fleet_controller_and_then_the_autopilot(show):
    with fleet_recovering_from(show, "fleet_controller", ("drone", "solver")):  # no car is due yet
        with show.without("autopilot"):
            show.until(
                lambda: all(show.speed_mps("solver") < STILL_MPS for _ in range(25)),
                "the solver to stop",
            )
            show.see_moving("drone")
        show.see_moving("solver")


def test_the_chassis_driver_and_then_the_behavior_services(show):
    def is_crossing():
        return any(math.hypot(*car[:2]) < 12 and car[-1] > 1 for car in show.agents()["traffic"])

    with fleet_recovering_from(show, "chassis_driver"):
        show.until(is_crossing, "a car in the junction")
        with show.without("behavior_services"):
            show.see_stopping("traffic")
            show.see_moving("drone", "solver")
    show.until(is_crossing, "a car to cross")


@pytest.mark.seeded
def test_the_job_goes_on_through_the_emulated_drives(show, is_long):
    """So the next nodes are killed while the fleet carries the car."""
    show.until(lambda: math.dist(show.place_m("car"), (28.1, 26.1)) > 0.05, "the car to move")
    assert garage_of(show.probe).fleets[0].loaded
    if is_long:
        show.until(show.progress, "the job to end")
        assert math.dist(show.place_m("car"), (40, 36)) < 0.03


def test_the_estimator_and_then_the_bridge_and_the_twin_which_keep_their_ports(show):
    episode = show.scenes[-1].status.episode
    with fleet_recovering_from(show, "state_estimator"):
        for node in ("http_bridge", "twin_link"):
            with show.without(node):
                show.see_moving("drone", "traffic", "solver")
    assert show.until(lambda: health(show.url), "the HTTP API")["playing"]
    show.until(lambda: show.graph.output.count(f":{show.twin_port} (TCP") == 2, "the twin's port")
    assert show.scenes[-1].status.episode == episode
    figures = show.probe.call("/uavsim/get_traffic", service_type=srv.GetTraffic).result
    assert (figures.episode, figures.collided) == (episode, 0)


def test_a_stalled_simulator_does_not_stop_the_fleet_for_good(show):
    show.see_moving("front")
    os.kill(pid := show.graph.pids("sim_runtime")[-1], signal.SIGSTOP)
    time.sleep(0.4)
    os.kill(pid, signal.SIGCONT)
    stalled_m = show.place_m("front")
    show.until(lambda: math.dist(show.place_m("front"), stalled_m) > 0.2, "the fleet to go on")
    show.progress()


def test_each_node_says_how_it_is(show):
    wanted = {
        "http_bridge": "runtime_calls",
        "state_estimator": "front",
        "fleet_controller": "formation_error_m",
        "chassis_driver": "stalls",
        "behavior_services": "reservations",
        "autopilot": "solver model",
        "twin_link": "port",
    }
    for node, key in wanted.items():
        show.until(lambda node=node, key=key: key in show.diagnosis(node)[1], f"{node}'s {key}")
        assert show.diagnosis(node)[0] != "running"


def test_the_simulator_comes_back_as_it_was_left_and_every_node_follows(show):
    clock = show.probe.listen(Clock, "/clock")
    client, before = SimClient(show.url), show.scenes[-1]
    client.emergency_stop()
    client.pause()
    with ThreadPoolExecutor() as pool:
        with show.without("sim_runtime"):
            lost = pool.submit(health, show.url)
        show.until(lambda: show.scenes[-1].status.episode > before.status.episode, "the scene")
        lost.result(15)  # it must not wait for the dead process's answer
    after = show.scenes[-1]
    assert after.config == before.config
    assert show.segments or "fastrtps" not in get_rmw_implementation_identifier()
    assert not any(map(os.path.exists, show.segments))  # of the nodes that were killed
    assert (after.status.playing, after.status.emergency_stop) == (False, True)

    assert show.until(lambda: health(show.url), "the HTTP API")["emergencyStop"]
    client.clear_emergency_stop()
    client.play()
    show.see_moving("drone")
    assert show.speed_mps(*FLEET) < STILL_MPS
    for name in (f"/uavsim/{member}/chassis/enable" for member in FLEET):
        show.until(lambda n=name: show.probe.call(n).success, "enable")
    show.see_moving("front")
    answers = show.probe.listen(msg.BehaviorOutput, "/uavsim/behavior/outputs")
    assert answers[-1].episode == after.status.episode
    times = [(one.clock.sec, one.clock.nanosec) for one in list(clock)]
    assert all(first <= second for first, second in itertools.pairwise(times))
    assert times[0] < times[-1]


def test_a_standing_twin_is_shown_again_where_it_is(show):
    drives = [DRIVE | {"ts": DRIVE["ts"] + 20 * n, "seq": DRIVE["seq"] + n} for n in range(25)]

    def place_m():
        return show.place_m("twin") if "twin" in show.scenes[-1].agent_names else None

    with Controller(show.twin_port) as car:
        car.send(UNRECORDED)
        car.state("ready")
        spawn_m = show.until(place_m, "the twin's scene")
        car.send(COMMAND, *drives)
        car.frame(drives[-1]["seq"])
        show.until(lambda: math.dist(place_m(), spawn_m) > 5, "the twin to move")
        show.see_stopping("twin")
        stands_m, episode = place_m(), show.scenes[-1].status.episode
        with show.without("sim_runtime"):
            pass
        show.until(lambda: show.scenes[-1].status.episode > episode, "the scene")
        show.until(lambda: health(show.url), "the simulator")
        show.until(lambda: math.dist(place_m(), stands_m) < 1e-6, "the twin to be shown")
