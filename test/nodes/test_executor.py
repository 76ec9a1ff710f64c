"""The executor and the services on it, with real entities."""

# ruff: noqa: E402
from support.processes import require_ros, wait_for

require_ros()

import pytest
import rclpy
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

from uavsim.errors import InputError
from uavsim.nodes import answering
from uavsim.nodes.answering import Turns, serve, serve_trigger
from uavsim.nodes.executor import Executor


@pytest.fixture
def node():
    context = rclpy.Context()
    rclpy.init(context=context)
    node = rclpy.create_node("executor_test", namespace="executor_test", context=context)
    yield node
    node.destroy_node()
    rclpy.shutdown(context=context)


def spin_until(executor, condition):
    def holds():
        for _ in range(10):
            executor.spin_once(0)
        return condition()

    return wait_for(holds, "the executor")


def client_of(node, name):
    client = node.create_client(Trigger, name)
    assert client.wait_for_service(60)
    return client


def call(executor, client):
    spin_until(executor, (answer := client.call_async(Trigger.Request())).done)
    return answer.result()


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


def test_calls_wait_their_turn_up_to_a_limit_and_hold_up_no_other(node, monkeypatch):
    """More wait than the ten that DDS would keep."""
    monkeypatch.setattr(answering, "MOST_WAITING_CALLS", 20)
    executor, gate, begun = Executor(node), Future(), []

    async def slow(_request, response):
        begun.append(True)
        response.success = await gate

    serve(node, Trigger, "slow", slow, lambda reply, e: setattr(reply, "message", str(e)), Turns())
    serve_trigger(node, "stop", lambda: None)
    slow_client, stop_client = client_of(node, "slow"), client_of(node, "stop")
    calls = []
    for _ in range(21):
        calls.append(slow_client.call_async(Trigger.Request()))
        assert call(executor, stop_client).success
    assert call(executor, slow_client).message == "20 calls are waiting for a step to end."
    assert (len(begun), calls[0].done()) == (1, False)
    gate.set_result(True)
    spin_until(executor, lambda: all(one.done() for one in calls))
    assert all(one.result().success for one in calls)


@pytest.mark.parametrize(
    ("error", "message"), [(InputError("no"), "no"), (KeyError(7), "KeyError: 7")]
)
def test_a_service_that_fails_says_why_and_passes_its_turn_on(node, error, message):
    executor, errors = Executor(node), [error]

    def fail_once():
        if errors:
            raise errors.pop()

    serve_trigger(node, "frail", fail_once, Turns())
    client = client_of(node, "frail")
    assert call(executor, client) == Trigger.Response(success=False, message=message)
    assert call(executor, client).success


def test_a_reply_that_cannot_be_sent_leaves_the_node_working_but_a_timers_failure_ends_it(node):
    executor, replies = Executor(node), [Trigger.Response(success=True), None]
    node.create_service(Trigger, "frail", lambda *_: replies.pop())
    client = client_of(node, "frail")
    client.call_async(Trigger.Request())
    assert call(executor, client).success
    node.create_timer(0.001, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        spin_until(executor, lambda: False)


def test_a_quiet_service_is_heard_beside_a_timer_that_is_always_due(node):
    executor = Executor(node)
    node.create_timer(0, lambda: None)
    serve_trigger(node, "stop", lambda: None)
    assert call(executor, client_of(node, "stop")).success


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
