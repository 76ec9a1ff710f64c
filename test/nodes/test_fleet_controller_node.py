"""The controller's node in this process, between plain publishers and subscriptions."""

# ruff: noqa: E402
from support.processes import require_ros, wait_for

require_ros()

import functools
from array import array

import pytest
import rclpy
from uavsim_msgs import msg

from uavsim.control.fleet.mission import FleetConfig, FleetSetup, MemberConfig, OtherFleet
from uavsim.control.messages import (
    ChassisFeedback,
    EstimatorDiagnostics,
    MemberState,
    RangeScan,
    VehicleState,
)
from uavsim.geometry.planar import Pose2D
from uavsim.nodes.convert import to_message
from uavsim.nodes.executor import Executor
from uavsim.nodes.parking.estimates import Estimates
from uavsim.nodes.parking.fleet_controller import FleetControllerNode
from uavsim.nodes.shell import LATCHED, destroy_actions

EPISODE = 7
SCAN = RangeScan(0.01, Pose2D(), 0.0, 0.1, array("f", [1, 2, 3]))


def estimate(tick, scan=None, link_up=True):
    chassis = ChassisFeedback(tick / 100)
    state = MemberState(VehicleState(), True, True, None, chassis, EstimatorDiagnostics())
    member = to_message(state._replace(scan=scan), msg.MemberState)
    return msg.MemberEstimate(episode=EPISODE, tick=tick, link_up=link_up, member=member)


def test_a_scan_waits_for_a_cycle_and_ages_meanwhile():
    estimates = Estimates(["a"])
    for message in (estimate(2, SCAN), estimate(4), estimate(6)):
        estimates.add("a", message)
    state = estimates.take()[0]["a"]
    assert (state.chassis.time_s, state.scan.ranges_m) == (0.06, SCAN.ranges_m)
    assert state.scan.age_s == pytest.approx(0.05)
    for message in (estimate(8, SCAN, link_up=False), estimate(10)):
        estimates.add("a", message)
    assert estimates.take()[0]["a"].scan is None


def test_a_late_estimate_counts_in_the_next_cycle_and_a_repeat_in_none():
    estimates = Estimates(["a", "b"])
    estimates.add_once("a", estimate(4))
    estimates.take()
    estimates.add_once("a", estimate(4, SCAN))
    estimates.add_once("b", estimate(2, SCAN))
    assert {name: one.scan for name, one in estimates.take()[0].items()} == {"b": SCAN}


@pytest.fixture
def node():
    rclpy.init(context=(context := rclpy.Context()))
    yield (node := rclpy.create_node("fleet_controller", namespace="cycles", context=context))
    destroy_actions(node)
    node.destroy_node()
    rclpy.shutdown(context=context)


def test_a_silent_robot_holds_up_another_fleet_for_one_cycle_only(node):
    FleetControllerNode(node)
    executor, commands, statuses = Executor(node), [], []
    other = OtherFleet("2nd shift", (MemberConfig("b"),))
    config = FleetConfig((MemberConfig("a"),), other_fleets=(other,))
    scene = msg.Scene(agent_names=["a", "b"], mcu_ports=["", ""])
    scene.status = msg.Status(episode=EPISODE, agent_ids=["a", "b"])
    scene.config.fleet = [to_message(config, msg.FleetConfig)]
    scene.fleet_setup = [to_message(FleetSetup(), msg.FleetSetup)]
    node.create_publisher(msg.Scene, "scene", LATCHED).publish(scene)
    node.create_subscription(msg.MemberCommand, "a/member/command", commands.append, 10)
    topic = "fleets/agent_2nd_shift/status"
    node.create_subscription(msg.FleetStatus, topic, statuses.append, LATCHED)
    a, b = (node.create_publisher(msg.MemberEstimate, f"{n}/member/estimate", 10) for n in "ab")

    def spin_until(holds):
        wait_for(lambda: executor.spin_once(0.01) or holds(), "the node")

    def say(publisher, tick):
        publisher.publish(estimate(tick))

    def is_answered(tick):
        return tick in [one.tick for one in commands]

    def assert_it_waits_after(publisher, tick):
        say(publisher, tick)
        for _ in range(10):
            executor.spin_once(0.02)
        assert not is_answered(tick)

    spin_until(lambda: a.get_subscription_count() and b.get_subscription_count())
    assert_it_waits_after(a, 0)
    for tick in (2, 4):
        say(a, tick)
        spin_until(functools.partial(is_answered, tick))
    assert not statuses[-1].state_valid
    assert_it_waits_after(b, 6)
    say(a, 6)
    spin_until(lambda: statuses[-1].state_valid)
    assert_it_waits_after(a, 8)
    say(b, 8)
    spin_until(lambda: is_answered(8))
