"""The driver as a node, over a pseudo-terminal and in real time."""

# ruff: noqa: E402
from support.processes import launch, launch_robot, require_ros, wait_for

require_ros()

import math
import os
import re
import signal
import socket

import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from sensor_msgs.msg import BatteryState, JointState
from uavsim_msgs import msg, srv

from support.chassis_faults import CAUSES
from support.fleet_probe import mission, place_of, scenario_file
from support.probe import Probe
from uavsim.client import SimClient
from uavsim.nodes.convert import to_message
from uavsim.nodes.shell import LATCHED
from uavsim.scenario.chassis_profiles import load_profile, save_profile
from uavsim.scenario.files import load_scenario

ALONE = """
include: parking-single
chassis: mcu
fleet: {mission: [drive: {lengthM: 20, speedMps: 0.8}]}
"""


def speed_of(client):
    return client.state()["state"]["speed"]


def pid_of(graph, node):
    return int(graph.expect(rf"{node}.*pid \[(\d+)\]")[1])


def test_the_fleet_parks_the_car_over_pseudo_terminals():
    with launch("scenario:=parking-fleet-mcu") as graph:
        assert graph.expect(r"mission (completed|failed.*)", timeout_s=200)[1] == "completed", (
            graph.output
        )
        assert math.dist(place_of(SimClient(graph.url()), "car"), (10, 10)) < 0.03
        assert len(re.findall(r"MCU of \w+ is on /dev/pts/", graph.output)) == 2


def test_diagnostics_name_each_fault_and_nothing_restarts(tmp_path):
    config = load_scenario(str(scenario_file(tmp_path, ALONE))).config
    with launch("scenario:=none") as graph, Probe() as probe:
        client, heard = SimClient(graph.url()), []
        probe.node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda one: heard.extend(one.status), 10
        )
        for kind, cause in CAUSES.items():
            node = "11" if kind == "encoder_silent" else "3"
            fault = {"chassis.fault": kind, "chassis.fault_at_s": "4.5", "chassis.fault_node": node}
            faulty = config._replace(vehicle_params={**config.vehicle_params, **fault})
            probe.call(
                "/uavsim/reset",
                srv.Reset.Request(config=to_message(faulty, msg.SceneConfig)),
                srv.Reset,
            )
            client.play()
            wait_for(lambda: speed_of(client) > 0.1, f"the robot to move before {kind}")
            heard.clear()
            failed = wait_for(
                lambda: [one for one in heard if one.level == DiagnosticStatus.ERROR], kind
            )
            assert cause in failed[0].message
            wait_for(lambda: client.health()["tick"] > 700, "the fault to pass")
            assert speed_of(client) < 1e-3


@pytest.fixture
def real_robot(tmp_path):
    """robot.launch.py in the test's domain. The simulator is in another, as hardware would be."""
    profile = tmp_path / "my robot.yaml"
    save_profile(load_profile().model_copy(update={"verified": True}), profile)
    with launch(
        f"scenario:={scenario_file(tmp_path, ALONE)}", "fleet:=false", ROS_DOMAIN_ID="8"
    ) as world:
        port, url = world.expect(r"MCU of ego is on (\S+)")[1], world.url()
        arguments = (
            "role:=both",
            "agent:=ego",
            f"port:={port}",
            f"profile:={profile}",
            f"detour_url:={url}",
        )
        with launch_robot(*arguments) as robot, Probe() as probe:
            status = probe.listen(msg.FleetStatus, "/robot/fleet/status", LATCHED)
            wait_for(lambda: status[-1].state_valid, "the estimator")
            yield robot, probe, SimClient(url)
            assert "Traceback" not in robot.output


def enable(probe):
    wait_for(lambda: probe.call("/robot/ego/chassis/enable").success, "the drives to be ready")


def test_a_real_machine_moves_only_when_enabled_and_needs_no_clock(real_robot):
    _, probe, client = real_robot
    _, feedback, result = mission(
        probe, {"kind": "drive", "length_m": 1.0, "beta_rad": 0.5}, namespace="robot"
    )
    wait_for(lambda: len(feedback) > 10, "a second to pass")
    assert (feedback[-1].reason, place_of(client)) == (
        "ego cannot move: the drives are not enabled",
        (-8, 0),
    )
    enable(probe)
    assert result().status == GoalStatus.STATUS_SUCCEEDED
    assert place_of(client) == pytest.approx((-8 + math.cos(0.5), math.sin(0.5)), abs=0.02)
    assert probe.node.count_publishers("/clock") == 0
    names = probe.node.get_service_names_and_types() + probe.node.get_topic_names_and_types()
    assert not [name for name, _ in names if name.startswith("/uavsim/")], "the simulator's names"
    assert probe.listen(BatteryState, "/robot/ego/battery_state")[-1].voltage == pytest.approx(51.2)
    assert len(probe.listen(JointState, "/robot/ego/joint_states")[-1].position) == 10


@pytest.mark.parametrize("how", ["stop", "deactivate", "kill", "end the launch"])
def test_a_moving_machine_stops(real_robot, how):
    robot, probe, client = real_robot
    enable(probe)
    mission(probe, {"kind": "drive", "length_m": 20.0}, namespace="robot")
    wait_for(lambda: speed_of(client) > 0.45, "the robot to move")
    if how == "stop":
        assert probe.call("/robot/ego/chassis/stop").success
    elif how == "deactivate":
        request = ChangeState.Request(transition=Transition(id=Transition.TRANSITION_DEACTIVATE))
        assert probe.call("/robot/chassis_driver_ego/change_state", request, ChangeState).success
        assert "not active" in probe.call("/robot/ego/chassis/enable").message
    elif how == "end the launch":
        robot.popen.terminate()
    else:
        os.kill(pid_of(robot, "chassis_driver"), signal.SIGKILL)
    wait_for(lambda: speed_of(client) < 1e-3, "the robot to stop")
    assert place_of(client)[0] < -6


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
