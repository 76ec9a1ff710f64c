"""The link to a runtime whose first replies are lost, as they are before DDS has matched."""

# ruff: noqa: E402
from support.processes import require_ros

require_ros()

import asyncio
import contextlib

import pytest
import rclpy
from rclpy.task import Future

from uavsim.nodes.answering import offer
from uavsim.nodes.bridge.graph_link import GraphLink
from uavsim.nodes.executor import Executor
from uavsim.scenario.runtime import operations
from uavsim.sim.reports import Status

STATUS = Status(1, 2, False, False)


@pytest.fixture
def node():
    context = rclpy.Context()
    rclpy.init(context=context)
    node = rclpy.create_node("link_test", namespace="link_test", context=context)
    with Executor(node):
        yield node
    node.destroy_node()
    rclpy.shutdown(context=context)


def test_a_new_runtime_is_read_until_it_answers_and_then_changed_once(node):
    heard, losses = [], [Future(), Future()]

    def status():
        heard.append("status")
        return losses.pop() if losses else STATUS

    def set_time_scale(time_scale):
        heard.append(time_scale)
        return STATUS

    async def discovered(count):
        """The graph is updated on a thread of its own. Until then, the runtime counts as gone."""
        while node.count_services("/link_test/get_status") != count:
            await asyncio.sleep(0.01)

    async def work():
        await discovered(1)
        link = GraphLink(node)
        starting = asyncio.create_task(link.start())  # it watches for a new runtime
        async with asyncio.timeout(30):
            assert await link.call(operations.set_time_scale, 2) == STATUS
            assert await link.call(operations.set_time_scale, time_scale=3) == STATUS
            assert heard[-2:] == [2, 3]
            assert set(heard[:-2]) == {"status"}
            assert not losses

            old = [one for one in node.services if one.srv_name == "get_status"]
            node.destroy_service(*old)
            await discovered(0)
            await asyncio.sleep(0.3)
            losses.append(Future())
            offer(node, operations.status, status)
            await discovered(1)
            await link.call(operations.set_time_scale, 4)
            assert not losses
            assert [one for one in heard if one != "status"] == [2, 3, 4]
        starting.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await starting

    offer(node, operations.status, status)
    offer(node, operations.set_time_scale, set_time_scale)
    asyncio.run(work())
