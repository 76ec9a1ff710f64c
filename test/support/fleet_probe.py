"""Giving a launched fleet its goals."""

import time

from rclpy.action import ActionClient
from uavsim_msgs import action, msg, srv

from support.processes import wait_for


def scenario_file(folder, text):
    (folder / "scene.yaml").write_text(text)
    return folder / "scene.yaml"


def place_of(client, agent_id=""):
    position = client.state(agent_id)["state"]["pose"]["position"]
    return position["x"], position["z"]


def send(probe, action_type, name, goal, namespace="uavsim"):
    """The goal's handle, its feedback so far, and a function that waits for its result."""
    client, feedback = ActionClient(probe.node, action_type, f"/{namespace}/fleet/{name}"), []
    assert client.wait_for_server(60)
    accepted = client.send_goal_async(
        goal, lambda message: feedback.append(message.feedback.status)
    )
    wait_for(accepted.done, "the goal to be taken")
    ended = accepted.result().get_result_async()
    return (
        accepted.result(),
        feedback,
        lambda: wait_for(ended.done, "the result") and ended.result(),
    )


def mission(probe, *steps, namespace="uavsim", fleet=""):
    goal = action.RunMission.Goal(steps=[msg.MissionStep(**step) for step in steps], fleet=fleet)
    return send(probe, action.RunMission, "run_mission", goal, namespace)


def move_car(probe, from_bay, to_bay, namespace="uavsim"):
    goal = action.MoveCar.Goal(from_bay=from_bay, to_bay=to_bay)
    return send(probe, action.MoveCar, "move_car", goal, namespace)


def garage_of(probe, namespace="uavsim"):
    """DDS drops a call to a restarted server that has yet to find this client, so it asks again."""
    client = probe.client(f"/{namespace}/fleet/garage", srv.GetGarage)

    def ask():
        call, deadline = client.call_async(srv.GetGarage.Request()), time.monotonic() + 2
        wait_for(lambda: call.done() or time.monotonic() > deadline, "the call to end")
        return call.result()

    return wait_for(ask, "the garage").result
