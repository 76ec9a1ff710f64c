"""However a goal ends, the coordinator stops. A real action client drives the real server."""

# ruff: noqa: E402
from support.processes import require_ros, wait_for

require_ros()

import pytest
import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.action.server import ServerGoalHandle
from uavsim_msgs import action, msg

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.mission import FleetConfig, MemberConfig
from uavsim.nodes.executor import Executor
from uavsim.nodes.parking.mission_actions import MissionActions
from uavsim.nodes.shell import destroy_actions


class Bench:
    def __init__(self, node):
        self.executor, self.faults = Executor(node), []
        self.coordinator = Coordinator(FleetConfig((MemberConfig("ego"),)))
        self.coordinator.status = self.coordinator.status._replace(state_valid=True)
        self.actions = MissionActions(node, self.fail_if_planned)
        self.actions.follow(self.coordinator)
        self._client = ActionClient(node, action.RunMission, "fleet/run_mission")
        assert self._client.wait_for_server(60)

    def fail_if_planned(self):
        if self.faults:
            raise self.faults.pop()

    def until(self, holds):
        wait_for(lambda: self.executor.spin_once(0.01) or holds(), "the action")

    def outcome(self, future):
        self.until(future.done)
        return future.result()

    def send(self):
        goal = action.RunMission.Goal(steps=[msg.MissionStep(kind="drive", length_m=5.0)])
        return self.outcome(self._client.send_goal_async(goal)).get_result_async()

    def assert_aborted(self, result, reason):
        ended = self.outcome(result)
        assert (ended.status, ended.result.status.reason) == (GoalStatus.STATUS_ABORTED, reason)
        assert self.coordinator.plan
        assert not self.coordinator.running


@pytest.fixture
def bench():
    rclpy.init(context=(context := rclpy.Context()))
    node = rclpy.create_node("goals", namespace="goals", context=context)
    yield Bench(node)
    destroy_actions(node)
    node.destroy_node()
    rclpy.shutdown(context=context)


def test_a_failure_just_after_the_start(bench):
    bench.faults.append(MemoryError("none left"))
    bench.assert_aborted(bench.send(), "MemoryError: none left")
    bench.send()
    bench.until(lambda: bench.coordinator.running)


def test_a_failure_of_the_feedback(bench, monkeypatch):
    monkeypatch.setattr(ServerGoalHandle, "publish_feedback", lambda *_: 1 / 0)
    bench.assert_aborted(bench.send(), "ZeroDivisionError: division by zero")


def test_the_end_of_the_node(bench):
    result = bench.send()
    bench.until(lambda: bench.coordinator.running)
    bench.actions.close()
    assert not bench.coordinator.running
    assert bench.coordinator.status.reason == "its controller ended"
    bench.assert_aborted(result, "its controller ended")


def test_a_reset(bench):
    result = bench.send()
    bench.until(lambda: bench.coordinator.running)
    bench.actions.follow(None)
    bench.assert_aborted(result, "the scene was reset")
