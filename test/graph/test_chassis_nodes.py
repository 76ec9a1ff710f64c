"""The driver as a node, over a pseudo-terminal and in real time."""

# ruff: noqa: E402
from support.processes import (
    NO_CONTROLLERS,
    ONLY_THE_FLEET,
    launch,
    launch_robot,
    require_ros,
    wait_for,
)

require_ros()

import contextlib
import functools
import math
import os
import re
import signal
import socket
import sys
import time

import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import BatteryState, JointState, LaserScan
from uavsim_msgs import msg, srv

from support.chassis_faults import CAUSES
from support.fleet_probe import garage_of, mission, place_of, scenario_file
from support.probe import Probe
from support.terminals import seated
from uavsim.chassis.profile_files import load_profile, save_profile
from uavsim.client import SimClient
from uavsim.nodes.convert import to_message
from uavsim.nodes.shell import LATCHED
from uavsim.scenario.format.loader import load_scenario

TRIPPED = "is silent|lost its guarding|has a backlog|does not answer|queue is full"
ALONE = """
include: parking-single
chassis: mcu
fleet: {mission: [drive: {lengthM: 20, speedMps: 0.8}]}
"""
SHORT_PARKING = """
include: parking-fleet-mcu
fleet:
  start: {position: [-2.5, 0], yawDeg: 90}
  mission:
    - drive: {lengthM: 0.5, speedMps: 0.8}
    - clamp
    - drive: {lengthM: 1, speedMps: 0.8}
    - release
"""


def speed_of(client):
    return client.state()["state"]["speed"]


def reset(probe, config):
    request = srv.Reset.Request(config=to_message(config, msg.SceneConfig))
    assert not probe.call("/uavsim/reset", request, srv.Reset).error.kind


class TestEmulatedRobots:
    @pytest.fixture(scope="class")
    def running(self):
        with launch("scenario:=none", *ONLY_THE_FLEET) as graph, Probe() as probe:
            yield graph, probe, SimClient(graph.url())

    @pytest.mark.seeded
    def test_the_fleet_parks_the_car_over_pseudo_terminals(self, running, tmp_path, is_long):
        graph, probe, client = running
        scenario = "parking-fleet-mcu" if is_long else scenario_file(tmp_path, SHORT_PARKING)
        reset(probe, load_scenario(str(scenario)).config)
        client.play()
        ending = graph.expect(r"mission (completed|failed.*)", timeout_s=200)[1]
        assert ending == "completed", graph.output
        assert math.dist(place_of(client, "car"), (10, 10) if is_long else (-1, 0)) < 0.03
        assert len(re.findall(r"MCU of \w+ is on /dev/pts/", graph.output)) == 2

    @pytest.mark.seeded
    def test_diagnostics_name_each_fault_and_nothing_restarts(self, running, tmp_path, is_long):
        """In one process, test_emulated_chassis.py always tries every kind."""
        (_, probe, client), heard = running, []
        config = load_scenario(str(scenario_file(tmp_path, ALONE))).config
        probe.node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda one: heard.extend(one.status), 10
        )
        for kind in CAUSES if is_long else ("silence", "drive_fault"):
            node = "11" if kind == "encoder_silent" else "3"
            fault = {"chassis.fault": kind, "chassis.fault_at_s": "4.5", "chassis.fault_node": node}
            reset(probe, config._replace(vehicle_params={**config.vehicle_params, **fault}))
            client.play()
            wait_for(lambda: speed_of(client) > 0.1, f"the robot to move before {kind}")
            heard.clear()
            failed = wait_for(
                lambda: [one for one in heard if one.level == DiagnosticStatus.ERROR], kind
            )
            assert CAUSES[kind] in failed[0].message
            wait_for(lambda: client.health()["tick"] > 700, "the fault to pass")
            assert speed_of(client) < 1e-3

    def test_no_call_to_a_chassis_is_lost_while_episodes_come_and_go(self, running, tmp_path):
        _, probe, _ = running
        emulated, other = (
            load_scenario(name).config for name in (str(scenario_file(tmp_path, ALONE)), "corridor")
        )
        reset(probe, emulated)
        for config in (emulated, emulated, other) * 4:
            reset(probe, config)
            for _ in range(3):
                answer = probe.call("/uavsim/ego/chassis/stop")
                assert answer.message in ("", "the driver has no chassis ego now")
        wait_for(lambda: not probe.call("/uavsim/ego/chassis/stop").success, "the refusal")
        reset(probe, emulated)
        wait_for(lambda: probe.call("/uavsim/ego/chassis/stop").success, "the robot")

    def test_a_transition_that_is_not_allowed_does_not_end_the_driver(self, running):
        graph, probe, _ = running
        client = probe.node.create_client(ChangeState, "/uavsim/chassis_driver/change_state")
        assert client.wait_for_service(60)
        cleanup = Transition(id=Transition.TRANSITION_CLEANUP)
        answer = client.call_async(ChangeState.Request(transition=cleanup))
        wait_for(lambda: answer.done() or "got no reply" in graph.output, "the refusal")
        state = probe.call("/uavsim/chassis_driver/get_state", service_type=GetState).current_state
        assert (state.label, len(graph.pids("chassis_driver"))) == ("active", 1)


class Scanner:
    """A plain node's scans of a robot that faces east: nothing, or a wall across its way."""

    def __init__(self, node, status):
        self.is_on, self.wall_east_m = True, math.inf
        self._node, self._status = node, status
        self._publisher = node.create_publisher(LaserScan, "/scan", qos_profile_sensor_data)
        node.create_timer(0.05, self._sweep)

    def _sweep(self):
        ahead_m = self.wall_east_m - self._status[-1].fleet_in_world.x_m
        angles_rad = [math.radians(degrees) for degrees in range(-180, 180)]
        scan = LaserScan(angle_min=angles_rad[0], angle_max=angles_rad[-1], range_max=20.0)
        scan.angle_increment = math.radians(1)
        scan.ranges = [ahead_m / math.cos(at) if abs(at) < 0.5 else math.inf for at in angles_rad]
        scan.header.stamp = self._node.get_clock().now().to_msg()
        if self.is_on:
            self._publisher.publish(scan)


@contextlib.contextmanager
def running_robot(folder, *more):
    """robot.launch.py in the test's domain. The simulator is in another, as hardware would be."""
    profile = folder / "my robot.yaml"
    save_profile(load_profile().model_copy(update={"verified": True}), profile)
    scenario = f"scenario:={scenario_file(folder, ALONE)}"
    with launch(scenario, *NO_CONTROLLERS, "twin:=false", ROS_DOMAIN_ID="8") as world:
        port, url = world.expect(r"MCU of ego is on (\S+)")[1], world.url()
        arguments = (
            "role:=both",
            "agent:=ego",
            f"port:={port}",
            f"profile:={profile}",
            f"detour_url:={url}",
        )
        with launch_robot(*arguments, *more) as robot, Probe() as probe:
            status = probe.listen(msg.FleetStatus, "/robot/fleet/status", LATCHED)
            wait_for(lambda: status[-1].state_valid, "the estimator")
            yield robot, probe, SimClient(url), status
            assert "Traceback" not in robot.output


def enable(probe):
    wait_for(lambda: probe.call("/robot/ego/chassis/enable").success, "the drives to be ready")


def undisturbed(robot, probe, check):
    """What `check` gives. A pause of 0.1 s in the driver or the emulated MCU trips the watchdogs,
    as it should, and a shared computer has such pauses. Only then is the check made again.
    """
    tries_left = 3
    while True:
        tries_left -= 1
        probe.call("/robot/fleet/cancel")
        wait_for(lambda: probe.call("/robot/ego/chassis/clear_fault").success, "a sound link")
        before = len(re.findall(TRIPPED, robot.output))
        try:
            return check()
        except AssertionError as error:
            time.sleep(1)  # for the driver's report
            if not tries_left or len(re.findall(TRIPPED, robot.output)) == before:
                raise AssertionError(robot.output) from error


def check_it_moves_only_when_enabled_and_needs_no_clock(probe, client):
    wait_for(lambda: speed_of(client) < 1e-3, "a standstill")
    east_m, north_m = place_of(client)
    _, feedback, result = mission(
        probe, {"kind": "drive", "length_m": 1.0, "beta_rad": 0.5}, namespace="robot"
    )
    refusal = "ego cannot move: the drives are not enabled"
    wait_for(lambda: sum(one.reason == refusal for one in feedback) > 10, "a second's refusal", 10)
    assert place_of(client) == pytest.approx((east_m, north_m), abs=1e-4)
    enable(probe)
    assert result().status == GoalStatus.STATUS_SUCCEEDED, result().result.status.reason
    goal_m = (east_m + math.cos(0.5), north_m + math.sin(0.5))
    assert place_of(client) == pytest.approx(goal_m, abs=0.02)
    assert probe.node.count_publishers("/clock") == 0
    names = probe.node.get_service_names_and_types() + probe.node.get_topic_names_and_types()
    assert not [name for name, _ in names if name.startswith("/uavsim/")], "the simulator's names"
    assert probe.listen(BatteryState, "/robot/ego/battery_state")[-1].voltage == pytest.approx(51.2)
    assert len(probe.listen(JointState, "/robot/ego/chassis/joint_states")[-1].position) == 10


def set_moving(probe, client, least_mps=0.45):
    """Where it starts from."""
    start_m = place_of(client)[0]
    enable(probe)
    mission(probe, {"kind": "drive", "length_m": 15.0}, namespace="robot")
    wait_for(lambda: speed_of(client) > least_mps, "motion", 20)
    return start_m


@contextlib.contextmanager
def stopping(robot, probe, client):
    """The machine moves at the start of the block, and has to stop soon after its end."""
    start_m = undisturbed(robot, probe, lambda: set_moving(probe, client))
    yield
    wait_for(lambda: speed_of(client) < 1e-3, "the robot to stop")
    assert place_of(client)[0] < start_m + 2


def check_its_scanner_stops_it_and_lets_it_go_on(probe, client, status, scanner):
    def see_it_wait(reason):
        wait_for(lambda: reason in status[-1].reason or status[-1].phase == "failed", reason)
        wait_for(lambda: speed_of(client) < 1e-3, "the robot to stop")
        assert status[-1].phase == "waiting"

    scanner.is_on, scanner.wall_east_m = True, math.inf
    set_moving(probe, client)
    scanner.wall_east_m = place_of(client)[0] + 2.2
    see_it_wait("waiting for an obstacle at east")
    nose_m = place_of(client)[0] + 0.8
    assert 0.1 < scanner.wall_east_m - nose_m < 1
    scanner.wall_east_m = math.inf
    wait_for(lambda: speed_of(client) > 0.3, "the robot to go on", 20)
    scanner.is_on = False
    see_it_wait("ego's scan is stale")
    scanner.is_on = True
    wait_for(lambda: speed_of(client) > 0.1, "the robot to go on", 20)


def test_a_real_machine_moves_only_when_enabled_and_stops_on_request_or_when_killed(tmp_path):
    def change_state(transition):
        request = ChangeState.Request(transition=Transition(id=transition))
        assert probe.call("/robot/chassis_driver_ego/change_state", request, ChangeState).success

    with running_robot(tmp_path, "scan_topic:=/scan") as (robot, probe, client, status):
        scanner = Scanner(probe.node, status)
        for check in (
            lambda: check_it_moves_only_when_enabled_and_needs_no_clock(probe, client),
            lambda: check_its_scanner_stops_it_and_lets_it_go_on(probe, client, status, scanner),
        ):
            undisturbed(robot, probe, check)
        with stopping(robot, probe, client):
            assert probe.call("/robot/ego/chassis/stop").success
        with stopping(robot, probe, client):
            change_state(Transition.TRANSITION_DEACTIVATE)
            assert "not active" in probe.call("/robot/ego/chassis/enable").message
        change_state(Transition.TRANSITION_ACTIVATE)
        with stopping(robot, probe, client):
            os.kill(int(robot.expect(r"chassis_driver.*pid \[(\d+)\]")[1]), signal.SIGKILL)


def nudge(length_m, *more):
    words = "parking.nudge", "--agents=ego", f"--length={length_m}", *more
    return seated(sys.executable, "-m", "uavsim.nodes", *words)


def check_a_nudge_ends_by_itself(client):
    with nudge(0.1) as user:
        user.wait_for("Hold +")
        start_m = place_of(client)[0]
        with user.holding("+"):
            user.wait_for("The step is complete")
    assert place_of(client)[0] == pytest.approx(start_m + 0.1, abs=0.03)


def check_a_nudge_ends_when_it_is_let_go(client):
    with nudge(2, "--recover") as user:
        user.wait_for("Hold +")
        start_m = place_of(client)[0]
        with user.holding("+"):
            wait_for(lambda: speed_of(client) > 0.05, "motion", 20)
        user.wait_for("The drives are disabled")
        assert user.process.wait() == 130
    wait_for(lambda: speed_of(client) < 1e-3, "the robot to stop")
    assert place_of(client)[0] < start_m + 0.3


def test_a_machine_without_a_scanner_creeps_and_stops_when_its_launch_ends(tmp_path):
    def creep():
        start_m = set_moving(probe, client, least_mps=0.09)
        wait_for(lambda: place_of(client)[0] > start_m + 0.25, "it to creep on", 20)
        return start_m

    with running_robot(tmp_path) as (robot, probe, client, status):
        for check in (check_a_nudge_ends_by_itself, check_a_nudge_ends_when_it_is_let_go):
            undisturbed(robot, probe, functools.partial(check, client))
        start_m = undisturbed(robot, probe, creep)
        assert max(one.tracking.speed_mps for one in list(status)) == pytest.approx(0.1, abs=0.005)
        assert speed_of(client) < 0.11
        robot.popen.terminate()
        wait_for(lambda: speed_of(client) < 1e-3, "the robot to stop")
        assert place_of(client)[0] < start_m + 1


def test_a_real_coordinator_knows_its_files_garage_and_starts_none_of_its_jobs():
    with launch_robot("role:=coordinator", "fleet_file:=parking-valet") as robot, Probe() as probe:
        east = probe.listen(msg.FleetStatus, "/robot/fleets/east/status", LATCHED)
        wait_for(lambda: len(east) > 10, "some cycles")
        garage = garage_of(probe, "robot")
        fleets = [(one.name, one.status.phase) for one in garage.fleets]
        assert (fleets, garage.jobs) == ([("west", "idle"), ("east", "idle")], [])
        request = srv.SubmitJob.Request(from_bay="4", to_bay="7")
        refusal = probe.call("/robot/fleet/submit_job", request, srv.SubmitJob).error.message
        assert refusal == "bay 7 is occupied"
        assert "Traceback" not in robot.output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "needs agent:=… and port:=… and detour_url:=…"),
        (("agent:=a", "port:=/nowhere/tty", "detour_url:={url}"), "/nowhere/tty"),
        (("role:=coordinator", "fleet_file:=corridor"), "has no `fleet`"),
    ],
)
def test_a_bad_start_says_why(arguments, cause):
    with socket.create_server(("127.0.0.1", 0)) as own:
        url = f"http://127.0.0.1:{own.getsockname()[1]}"
        with launch_robot(*(argument.format(url=url) for argument in arguments)) as robot:
            wait_for(robot.is_gone, "the launch to fail")
            assert robot.popen.returncode == 1
            assert cause in robot.output
            assert "Traceback" not in robot.output
