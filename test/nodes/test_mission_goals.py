"""However a goal ends, its mission or job stops. A real action client drives the real server."""

# ruff: noqa: E402
from support.processes import require_ros, wait_for

require_ros()

import pytest
import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.action.server import ServerGoalHandle
from uavsim_msgs import action, msg

from support.participants import fleet_of
from uavsim.nodes.executor import Executor
from uavsim.nodes.parking.mission_actions import MissionActions
from uavsim.nodes.shell import destroy_actions
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish

ACTIONS = {
    "run_mission": action.RunMission,
    "follow_path": action.FollowPath,
    "move_car": action.MoveCar,
}
DRIVE = msg.MissionStep(kind="drive", length_m=1.0)
SUCCEEDED, CANCELED, ABORTED = (
    GoalStatus.STATUS_SUCCEEDED,
    GoalStatus.STATUS_CANCELED,
    GoalStatus.STATUS_ABORTED,
)


class Bench:
    """The fleets of parking-valet, without its jobs, in a world that moves only in `run_until`."""

    def __init__(self, node):
        self.executor, self.faults, self.feedback = Executor(node), [], []
        config, self.runtime = load_scenario("parking-valet").config, Runtime()
        self.runtime.reset(config.with_section("fleet", config.sections["fleet"]._replace(jobs=())))
        self.keeper = fleet_of(self.runtime.scene).local.keeper
        self.west, self.east = self.keeper.coordinators
        self.actions = MissionActions(node, self.on_change)
        self.actions.follow(self.keeper)
        self._clients = {
            name: ActionClient(node, kind, f"fleet/{name}") for name, kind in ACTIONS.items()
        }
        assert all(client.wait_for_server(60) for client in self._clients.values())
        self.run_until(lambda: self.west.status.state_valid and self.east.status.state_valid)

    def on_change(self):
        if self.faults:
            raise self.faults.pop()
        self.actions.settle()

    def run_until(self, holds):
        while not holds():
            assert self.runtime.scene.tick < 15_000
            finish(self.runtime.run_ticks(2, 0.0))
            self.on_change()

    def until(self, holds):
        wait_for(lambda: self.executor.spin_once(0.01) or holds(), "the action")

    def outcome(self, future):
        self.until(future.done)
        return future.result()

    def send(self, name, **fields):
        """The goal's handle, once the goal has begun or was refused."""
        goal, heard = ACTIONS[name].Goal(**fields), []
        self.feedback = heard
        sent = self._clients[name].send_goal_async(goal, lambda one: heard.append(one.feedback))
        handle = self.outcome(sent)
        handle.result = handle.get_result_async()
        self.until(lambda: heard or handle.result.done())
        return handle

    def drive(self, fleet="west"):
        return self.send("run_mission", steps=[DRIVE], fleet=fleet)

    def move(self, from_bay="hand-over", to_bay="4"):
        return self.send("move_car", from_bay=from_bay, to_bay=to_bay)

    def end_of(self, handle):
        ended = self.outcome(handle.result)
        return ended.status, ended.result.status.reason

    def assert_aborted(self, handle, reason):
        assert self.end_of(handle) == (ABORTED, reason)
        assert self.west.plan or self.keeper.jobs.statuses
        assert not self.west.running
        assert {job.phase for job in self.keeper.jobs.statuses} <= {"failed"}


@pytest.fixture
def bench():
    rclpy.init(context=(context := rclpy.Context()))
    node = rclpy.create_node("goals", namespace="goals", context=context)
    yield Bench(node)
    destroy_actions(node)
    node.destroy_node()
    rclpy.shutdown(context=context)


@pytest.fixture(params=[Bench.drive, Bench.move])
def send(request, bench):
    return lambda: request.param(bench)


def test_a_failure_just_after_the_start(bench, send):
    bench.faults.append(MemoryError("none left"))
    bench.assert_aborted(send(), "MemoryError: none left")
    assert not send().result.done()


def test_a_failure_of_the_feedback(bench, send, monkeypatch):
    monkeypatch.setattr(ServerGoalHandle, "publish_feedback", lambda *_: 1 / 0)
    bench.assert_aborted(send(), "ZeroDivisionError: division by zero")


def test_the_end_of_the_node(bench, send):
    handle = send()
    bench.run_until(lambda: bench.west.running)
    bench.actions.close()
    assert not bench.west.running
    assert bench.west.status.reason == "its controller ended"
    bench.assert_aborted(handle, "its controller ended")


def test_a_reset(bench, send):
    handle = send()
    bench.actions.follow(None)
    bench.assert_aborted(handle, "the scene was reset")


def test_goals_to_two_fleets_run_side_by_side_and_each_must_name_its_own(bench):
    assert bench.end_of(bench.drive("")) == (ABORTED, "name a fleet; the scene has west, east")
    assert "there are several" in bench.end_of(bench.send("follow_path"))[1]
    west, east = bench.drive("west"), bench.drive("east")
    bench.run_until(lambda: bench.west.status.phase == bench.east.status.phase == "moving")
    east.cancel_goal_async()
    assert bench.end_of(east) == (CANCELED, "")
    bench.run_until(lambda: not bench.west.running)
    assert (bench.end_of(west), bench.east.status.phase) == ((SUCCEEDED, ""), "cancelled")


def test_a_mission_succeeds_although_a_job_takes_its_fleet_in_the_same_cycle(bench):
    west, _ = bench.drive("west"), bench.drive("east")
    bench.run_until(lambda: bench.east.has_begun)
    bench.east.cancel()
    job = bench.move()
    bench.run_until(lambda: bench.keeper.jobs.job_of("west"))
    assert bench.end_of(west) == (SUCCEEDED, "")
    assert (bench.west.running, job.result.done()) == (True, False)


def test_each_of_several_jobs_ends_its_own_goal(bench):
    assert bench.end_of(bench.move("4", "7")) == (ABORTED, "bay 7 is occupied")
    first, feedback = bench.move(), bench.feedback
    running, queued = bench.move("7", "15"), bench.move("15", "7")
    bench.run_until(lambda: bench.keeper.jobs.job_of("west"))
    bench.until(lambda: feedback[-1].status.phase == "running")
    assert (feedback[0].status.phase, feedback[-1].status.fleet) == ("queued", "west")
    bench.keeper.jobs.cancel(3)
    running.cancel_goal_async()
    assert (bench.end_of(running)[0], bench.end_of(queued)[0]) == (CANCELED, ABORTED)
    assert not bench.east.running
    bench.run_until(lambda: not bench.keeper.jobs.status_of(1).is_open)
    assert bench.end_of(first) == (SUCCEEDED, "")
