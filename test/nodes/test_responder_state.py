"""A node's state services, called as `sim_runtime` calls them: late, twice, and with junk."""

# ruff: noqa: E402
from support.processes import require_ros, wait_for

require_ros()

import json

import pytest
import rclpy
from uavsim_msgs import msg, srv

from support.resuming import recorded
from uavsim.autopilot.host import AutopilotHost
from uavsim.nodes.autopilot.autopilot import answer_the_runtime
from uavsim.nodes.convert import to_message
from uavsim.nodes.executor import Executor
from uavsim.nodes.responder_state import PerEpisode, offer_state


class Counter:
    count = 0

    def save(self):
        return {"count": self.count}

    def load(self, saved):
        self.count = int(saved["count"])


@pytest.fixture
def node(tmp_path):
    rclpy.init(context=(context := rclpy.Context()))
    folder = rclpy.Parameter("state_dir", value=str(tmp_path))
    node = rclpy.create_node("n", namespace="states", context=context, parameter_overrides=[folder])
    with Executor(node):
        yield node
    node.destroy_node()
    rclpy.shutdown(context=context)


def caller(node, kind, name):
    client = node.create_client(kind, name)
    assert client.wait_for_service(60)

    def call(**fields):
        reply = client.call_async(kind.Request(**fields))
        wait_for(lambda: node.executor.spin_once(0.01) or reply.done(), name)
        return reply.result()

    return call


def test_a_state_is_loaded_once_and_into_its_own_episode(node):
    counter_of = PerEpisode(lambda episode: Counter() if episode < 9 else None)
    offer_state(node, "c", counter_of)
    load, save = (
        caller(node, srv.LoadState, "c/load_state"),
        caller(node, srv.SaveState, "c/save_state"),
    )
    assert not load(episode=2, state=b'{"count": 5}').error.kind
    assert counter_of(1).count == 0
    counter_of(2).count += 1
    assert not load(episode=2, state=b'{"count": 5}').error.kind
    assert json.loads(bytes(save(episode=2).state)) == {"count": 6}
    assert counter_of(3).count == 0
    assert save(episode=9).error.kind == msg.Error.UNAVAILABLE
    for episode, junk in enumerate((b"", b"\xff", b"[]", b"{}", b"[" * 10_000), 4):
        for _ in range(2):
            assert load(episode=episode, state=junk).error.kind == msg.Error.INPUT


def test_an_autopilots_run_of_version_1_keeps_its_time(node, tmp_path):
    (calls,) = recorded(AutopilotHost, "answer", "maze-autopilot", 1).values()
    question = calls[0][0]._replace(tick=700)
    note = {"episode": question.episode, "runs": {question.agent_id: [question.run, 200]}}
    (tmp_path / "autopilot.json").write_text(json.dumps({"version": 1, "note": note}))
    answer_the_runtime(node)
    heard, inputs = [], node.create_publisher(msg.AutopilotInput, "autopilot/inputs", 1)
    node.create_subscription(msg.AutopilotOutput, "autopilot/outputs", heard.append, 1)
    wait_for(inputs.get_subscription_count, "the node")
    inputs.publish(to_message(question, msg.AutopilotInput))
    wait_for(lambda: node.executor.spin_once(0.01) or heard, "the answer")
    assert heard[0].status.elapsed_s == 5
    assert (tmp_path / "autopilot-state.json").exists()
