"""Our executor, with real entities. Where a peer is needed, rclpy's own executor runs it."""

# ruff: noqa: E402
from support.processes import require_ros, wait_for

require_ros()

import pytest
import rclpy
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

from uavsim.nodes.executor import Executor, Inbox, backlog


@pytest.fixture
def node():
    context = rclpy.Context()
    rclpy.init(context=context)
    node = rclpy.create_node("executor_test", namespace="executor_test", context=context)
    yield node
    node.destroy_node()
    rclpy.shutdown(context=context)


def spin_until(executor, condition):
    return wait_for(lambda: executor.spin_once(0) or condition(), "the executor")


def test_entities_come_and_go_even_in_the_turn_in_which_they_are_ready(node):
    executor, heard = Executor(node), []
    executor.spin_once(0)

    def hear_and_destroy(message):
        heard.append(message.data)
        node.destroy_subscription(second)

    node.create_subscription(Int32, "numbers", hear_and_destroy, 5)
    second = node.create_subscription(Int32, "numbers", heard.append, 5)
    publisher = node.create_publisher(Int32, "numbers", 5)
    for number in (1, 2):
        publisher.publish(Int32(data=number))
    spin_until(executor, lambda: 2 in heard)
    assert heard == [1, 2]


def test_a_suspended_service_holds_up_its_own_group_alone(node):
    executor, gate, begun = Executor(node), Future(), []

    async def slow(_request, response):
        begun.append(True)
        response.success = await gate
        return response

    node.create_service(Trigger, "slow", slow, callback_group=MutuallyExclusiveCallbackGroup())
    node.create_service(Trigger, "stop", lambda _, response: response)
    slow_client, stop_client = (node.create_client(Trigger, name) for name in ("slow", "stop"))
    assert slow_client.wait_for_service(60)
    calls = [slow_client.call_async(Trigger.Request()) for _ in range(2)]
    spin_until(executor, lambda: begun)
    spin_until(executor, stop_client.call_async(Trigger.Request()).done)
    assert (len(begun), calls[0].done()) == (1, False)
    gate.set_result(True)
    spin_until(executor, calls[1].done)
    assert all(call.result().success for call in calls)


def test_tasks_that_wait_for_each_other_need_no_message_to_go_on(node):
    executor, rings = Executor(node), []
    node.create_timer(30, lambda: rings.append(True))

    async def outer():
        return await executor.create_task(lambda: 6) + 1

    done = executor.create_task(outer)
    while not done.done():
        executor.spin_once(60)
    assert (done.result(), rings) == (7, [])


def test_a_timer_rings_only_while_it_is_set(node):
    executor, rings = Executor(node), []
    timer = node.create_timer(0.001, lambda: rings.append(timer.cancel()))
    spin_until(executor, lambda: rings)
    executor.spin_once(0.02)
    assert len(rings) == 1
    timer.reset()
    spin_until(executor, lambda: len(rings) == 2)


def test_a_publisher_with_the_wrong_qos_is_reported(node):
    executor, events = Executor(node), []
    watch = SubscriptionEventCallbacks(incompatible_qos=events.append)
    node.create_subscription(Int32, "reliable", print, 1, event_callbacks=watch)
    node.create_publisher(Int32, "reliable", qos_profile_sensor_data)
    assert spin_until(executor, lambda: events)[0].total_count == 1


def test_an_inbox_and_a_backlog_take_only_their_own(node):
    own, other = [], []
    subscription = node.create_subscription(Int32, "numbers", own.append, 10)
    node.create_subscription(Int32, "numbers", other.append, 10)
    publisher = node.create_publisher(Int32, "numbers", 10)
    for number in range(5):
        publisher.publish(Int32(data=number))
    Inbox(node, [subscription]).deliver(60)
    assert ([one.data for one in own], other) == ([0], [])
    assert [one.data for one in backlog(subscription, 3)] == [1, 2, 3]
    assert [one.data for one in backlog(subscription, 3)] == [4]
