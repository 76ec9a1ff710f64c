# ruff: noqa: E402
from support.processes import ONLY_THE_FLEET, Process, launch, require_ros, wait_for

require_ros()

import math

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from uavsim_msgs import action, msg

from support.fleet_probe import mission, place_of, scenario_file, send
from support.jittery import frozen
from support.probe import Probe
from uavsim.client import SimClient
from uavsim.nodes.shell import LATCHED
from uavsim.transport.detour import DetourClient


@pytest.fixture(scope="module")
def idle_robot(tmp_path_factory):
    """Its localiser does not wander, so a step's true length shows how the goal was carried out."""
    text = "include: parking-single\ntimeScale: 4\nfleet: {mission: []}\n"
    text += "vehicle: {params: {detour.noise_correlation_s: 0, estimation.detour_correlation_s: 0}}"
    scenario = scenario_file(tmp_path_factory.mktemp("idle"), text)
    with (
        launch(f"scenario:={scenario}", "lockstep:=true", *ONLY_THE_FLEET) as graph,
        Probe() as probe,
    ):
        status = probe.listen(msg.FleetStatus, "/uavsim/fleet/status", LATCHED)
        wait_for(lambda: status[-1].state_valid, "the estimator")
        yield probe, SimClient(graph.url())
        assert "Traceback" not in graph.output


def test_a_mission_gives_feedback_and_succeeds(idle_robot):
    probe, client = idle_robot
    east_m, north_m = place_of(client)
    _, feedback, result = mission(
        probe, {"kind": "drive", "length_m": 1.0, "beta_rad": math.pi / 2}
    )
    assert result().status == GoalStatus.STATUS_SUCCEEDED
    assert any(0.1 < status.tracking.arc_length_m < 0.9 for status in feedback)
    assert place_of(client) == pytest.approx((east_m, north_m + 1), abs=0.01)


def test_a_path_is_followed(idle_robot):
    probe, client = idle_robot
    (east_m, north_m), goal = place_of(client), action.FollowPath.Goal(speed_mps=-0.5)
    for number in range(11):
        goal.path.poses.append(pose := PoseStamped())
        pose.pose.position.x, pose.pose.position.y = east_m - number / 10, north_m
    assert (
        send(probe, action.FollowPath, "follow_path", goal)[2]().status
        == GoalStatus.STATUS_SUCCEEDED
    )
    assert place_of(client) == pytest.approx((east_m - 1, north_m), abs=0.01)


def test_a_second_goal_is_refused_and_cancelling_stops_the_robot(idle_robot):
    probe, client = idle_robot
    handle, feedback, result = mission(probe, {"kind": "drive", "length_m": 20.0, "speed_mps": 0.2})
    wait_for(lambda: feedback and feedback[-1].tracking.arc_length_m > 0.1, "the robot to move")
    assert "cancel it first" in mission(probe, {"kind": "clamp"})[2]().result.status.reason
    handle.cancel_goal_async()
    assert (result().status, result().result.status.phase) == (
        GoalStatus.STATUS_CANCELED,
        "cancelled",
    )
    wait_for(lambda: client.state()["state"]["speed"] < 1e-3, "the robot to stop")


def test_a_bad_goal_is_aborted_with_its_reason_before_anything_moves(idle_robot):
    probe, client = idle_robot
    before = place_of(client)
    ended = mission(
        probe, {"kind": "drive", "length_m": 1.0}, {"kind": "spin", "turn_rad": math.nan}
    )[2]()
    assert ended.status == GoalStatus.STATUS_ABORTED
    assert ended.result.status.reason == "mission[1]: turn_rad: should be finite, not nan"
    assert place_of(client) == pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize(
    ("node", "key"),
    [("fleet_controller", "fleet.patience_s"), ("state_estimator", "estimation.detour_latency_s")],
)
def test_parameters_are_validated(idle_robot, node, key):
    def result(value):
        request = SetParameters.Request(parameters=[Parameter(key, value=value).to_parameter_msg()])
        return (
            idle_robot[0].call(f"/uavsim/{node}/set_parameters", request, SetParameters).results[0]
        )

    assert result(-1.0).reason.startswith(f"{key}: should be greater")
    assert result(0.1).successful


def test_the_detour_client_reads_the_simulated_detour(idle_robot):
    _, client = idle_robot
    for url in (client.base_url, client.base_url + "/detour/ego"):
        with DetourClient(url, 5.0) as detour:
            reading = detour.read()
        assert (reading.x_mm / 1000, reading.y_mm / 1000) == pytest.approx(
            place_of(client), abs=0.03
        )


def test_in_real_time_a_hung_node_stops_every_robot_and_a_snapshot_goes_on():
    slow = ("scenario:=parking-fleet", "set:=tracking.max_speed_mps=0.2")
    with launch(*slow, *ONLY_THE_FLEET, ROS_DOMAIN_ID="9") as graph:
        client = SimClient(graph.url())

        def speeds_mps():
            return [agent["state"]["speed"] for agent in client.state()["agents"][:2]]

        for node in ("state_estimator", "fleet_controller"):
            wait_for(lambda: min(speeds_mps()) > 0.15, "the fleet to move")
            with frozen(graph.pids(node)[-1]):
                wait_for(lambda: max(speeds_mps()) < 1e-3, "the fleet to stop")
                assert place_of(client)[0] < -4

        wait_for(lambda: min(speeds_mps()) > 0.15, "the fleet to move")
        snapshot = client.snapshot()
        assert client.health()["playing"]
        client.restore(snapshot)
        east_m = place_of(client)[0]
        client.play()
        wait_for(lambda: place_of(client)[0] > east_m + 0.1, "the restored mission to go on")
        assert "mission failed" not in graph.output


def test_a_goal_from_the_command_line_takes_over_from_the_scenes_mission():
    def ros2(*words):
        return Process(["ros2", *words], ROS_DOMAIN_ID="9")

    cancel = ("/uavsim/fleet/cancel", "std_srvs/srv/Trigger")
    run = ("/uavsim/fleet/run_mission", "uavsim_msgs/action/RunMission")
    goal = "{steps: [{kind: drive, length_m: 0.7, speed_mps: -0.3}]}"
    with launch("scenario:=parking-fleet", *ONLY_THE_FLEET, ROS_DOMAIN_ID="9") as graph:
        client = SimClient(graph.url())
        wait_for(lambda: client.state()["state"]["speed"] > 0.01, "the mission to start")
        with ros2("service", "call", *cancel) as caller:
            caller.expect("success=True")
        with ros2("action", "send_goal", *run, goal) as sender:
            assert sender.expect(r"with status: (\w+)\n")[1] == "SUCCEEDED", sender.output
