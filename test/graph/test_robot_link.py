"""ks0223.launch.py against the emulated robot, whose stock firmware never stops by itself."""

# ruff: noqa: E402
from support.processes import LAUNCH, Process, require_ros, wait_for

require_ros()

import contextlib
import math
import os
import signal
import threading
import time

import pytest
from geometry_msgs.msg import Twist, Vector3
from sensor_msgs.msg import CameraInfo, Image, Range
from uavsim_msgs.msg import PilotStatus

from support.onnx_models import constant, register
from support.probe import Probe
from support.robot import emulated_robot
from support.scenes import start
from uavsim.autopilot.registry import Registry
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.views.standard import message_class
from uavsim.scenario.topics.feeds import feeds_of

KS0223 = [*LAUNCH[:-1], "ks0223.launch.py"]
SHORT_MAZE = ["maze.length_cells=6", "maze.left_turns=1", "maze.right_turns=1"]


class Rig:
    def __init__(self, robot, graph, probe):
        self.robot, self.graph, self.probe = robot, graph, probe
        self._cmd_vel = probe.node.create_publisher(Twist, "/robot/ego/cmd_vel", 1)
        graph.expect("link: ok, camera: ok, add-on: ok")
        self.statuses = probe.listen(PilotStatus, "/robot/autopilot/status", LATCHED)
        wait_for(lambda: self._cmd_vel.get_subscription_count() == 2, "both nodes")

    def call(self, name):
        return self.probe.call(f"/robot/{name}")

    def start_autopilot(self):
        assert self.call("ego/enable").success
        wait_for(lambda: self.call("autopilot/start").success, "the autopilot to start", 10)
        wait_for(lambda: self.statuses[-1].is_running, "its status")

    @contextlib.contextmanager
    def turning(self, radps):
        done = threading.Event()

        def publish():
            while not done.wait(0.05):
                self._cmd_vel.publish(Twist(angular=Vector3(z=radps)))

        (thread := threading.Thread(target=publish)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def wait_for_turn(self, sign):
        wait_for(lambda: sign * self.robot.truth()["yaw_rate_radps"] > 1, "the turn", 10)

    def stays_still(self):
        self.robot.wait_until_still()
        before = self.robot.truth()
        time.sleep(0.5)
        return self.robot.truth() == before


@pytest.fixture(scope="module")
def robot():
    with emulated_robot("--seed", 1, *(f"--set={pair}" for pair in SHORT_MAZE)) as robot:
        yield robot


@contextlib.contextmanager
def launched(robot, **environment):
    command = [*KS0223, f"host:={robot.host}", f"port:={robot.port}"]
    with Process(command, **robot.environment | environment) as graph, Probe() as probe:
        yield Rig(robot, graph, probe)
        assert "Traceback" not in graph.output


class TestOneLaunch:
    @pytest.fixture(scope="class")
    def home(self, tmp_path_factory):
        return tmp_path_factory.mktemp("home")

    @pytest.fixture
    def registry(self, home, monkeypatch):
        monkeypatch.setenv("RUSIM_HOME", str(home))
        return Registry()

    @pytest.fixture(scope="class")
    def rig(self, robot, home):
        with launched(robot, RUSIM_HOME=str(home)) as rig:
            yield rig

    def test_it_has_the_simulators_topics_and_stands_until_enabled(self, rig):
        image = rig.probe.listen(Image, "/robot/ego/camera/front/image_raw")[-1]
        info = rig.probe.listen(CameraInfo, "/robot/ego/camera/front/camera_info")[-1]
        echo = rig.probe.listen(Range, "/robot/ego/ultrasonic/front")[-1]
        assert (image.width, image.height, image.encoding) == (info.width, 240, "rgb8")
        simulated = {feed.topic: feed for feed in feeds_of(start().scene, 0, "ego/")}
        topics = ("camera/front/image_raw", "camera/front/camera_info", "ultrasonic/front")
        assert [
            (message_class(simulated[topic].message_type), simulated[topic].frame)
            for topic in topics
        ] == [(type(message), message.header.frame_id) for message in (image, info, echo)]
        range_cm = rig.robot.telemetry()["ultrasonic"]["distance_cm"] or math.inf
        assert echo.range == pytest.approx(range_cm / 100)
        assert "not been enabled" in rig.call("autopilot/start").message
        with rig.turning(3.0):
            assert rig.stays_still()

    def test_only_a_chosen_model_that_is_made_for_it_drives(self, rig, registry):
        def refused_as(reason):
            rig.call("ego/enable")
            return reason in rig.call("autopilot/start").message

        register(constant(), "first", compatibility={"runtimeModes": ["unity-sim"]})
        wait_for(lambda: refused_as("No model is chosen"), "the refusal", 10)
        registry.activate("first")
        wait_for(lambda: refused_as("not made for real-robot"), "the refusal", 10)
        registry.remove("first")
        wait_for(lambda: refused_as("has been removed"), "the refusal", 10)
        assert rig.stays_still()

    def test_the_shipped_policy_finishes_a_maze(self, rig, registry):
        registry.activate("shipped")
        rig.start_autopilot()
        wait_for(
            lambda: rig.robot.truth()["completed"] or not rig.statuses[-1].is_running, "the end", 90
        )
        assert rig.robot.truth()["completed"], (rig.statuses[-1], rig.robot.process.output)
        assert rig.call("autopilot/stop").success
        assert rig.stays_still()

    def test_a_run_ends_the_sweep_and_a_person_takes_over_and_lets_go(self, rig, registry):
        registry.activate("shipped")
        rig.robot.http.post("/api/ultrasonic/auto-scan", json={"enabled": True}).raise_for_status()
        rig.start_autopilot()
        wait_for(lambda: not rig.robot.telemetry()["config"]["auto_scan_enabled"], "its end", 10)
        with rig.turning(3.0):
            wait_for(lambda: "took over" in rig.statuses[-1].stop_reason, "the run to end")
            rig.wait_for_turn(1)
            assert "person is driving" in rig.call("autopilot/start").message
        assert rig.stays_still()

    def test_an_emergency_stop_latches_and_clearing_it_moves_nothing(self, rig):
        assert rig.call("ego/enable").success
        with rig.turning(-3.0):
            rig.wait_for_turn(-1)
            assert rig.call("emergency_stop").success
            assert "emergency stop" in rig.call("ego/enable").message
            assert rig.call("clear_emergency_stop").success
            assert rig.stays_still()

    def test_a_loss_disables_the_robot(self, rig):
        assert rig.call("ego/enable").success
        with rig.turning(3.0):
            rig.wait_for_turn(1)
            rig.robot.process.popen.send_signal(signal.SIGSTOP)
            try:
                rig.graph.expect("disabled: the (camera|add-on) fell silent")
            finally:
                rig.robot.process.popen.send_signal(signal.SIGCONT)
            assert rig.stays_still()

    def test_a_closed_terminal_stops_the_robot(self, rig):
        assert rig.call("ego/enable").success
        with rig.turning(3.0):
            rig.wait_for_turn(1)
            os.killpg(rig.graph.popen.pid, signal.SIGHUP)
            assert rig.stays_still()


def test_a_killed_launch_stops_the_robot_by_sigterm(robot):
    with launched(robot) as rig:
        assert rig.call("ego/enable").success
        with rig.turning(3.0):
            rig.wait_for_turn(1)
            rig.graph.popen.kill()
            assert rig.stays_still()


def test_there_is_no_default_host():
    with Process(KS0223) as graph:
        graph.expect("missing required argument 'host'")
