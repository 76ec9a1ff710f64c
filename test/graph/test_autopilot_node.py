# ruff: noqa: E402
from support.processes import launch, require_ros, wait_for

require_ros()

import rclpy
from uavsim_msgs import msg, srv

from support.jittery import frozen
from support.probe import Probe
from uavsim.client import SimClient, as_dict
from uavsim.nodes.autopilot.autopilot import answer_the_runtime
from uavsim.nodes.executor import Executor

ONLY_THE_AUTOPILOT = ("fleet:=false", "behavior:=false", "twin:=false")


def test_in_real_time_it_is_started_by_a_service_and_a_frozen_node_stops_the_robot():
    idle = "set:=controller.profile=none maze.length_cells=6"
    with launch("scenario:=maze-autopilot", idle, *ONLY_THE_AUTOPILOT) as graph, Probe() as probe:
        client = SimClient(graph.url())

        def call(name, **settings):
            request = srv.Autopilot.Request(
                settings=msg.Settings(keys=list(settings), values=list(settings.values()))
            )
            return probe.call(f"/uavsim/autopilot/{name}", request, srv.Autopilot)

        call("start", **{"autopilot.model": "nonesuch"})
        wait_for(lambda: "nonesuch" in call("get_status").result.last_error, "the refusal")
        assert call("start").result.is_running
        wait_for(lambda: client.state()["state"]["speed"] > 0.1, "the robot to drive")
        with frozen(graph.pids("autopilot")[-1]):
            wait_for(
                lambda: as_dict(client.state()["info"])["control.source"] == "none", "the lapse"
            )
        wait_for(lambda: client.state()["done"], "the end of the maze", 90)
        wait_for(lambda: not call("get_status").result.is_running, "the run to end")


def test_of_the_questions_that_have_queued_it_answers_each_agents_newest():
    context, answers = rclpy.Context(), []
    rclpy.init(context=context)
    node = rclpy.create_node("autopilot", namespace="queued", context=context)
    answer_the_runtime(node)
    node.create_subscription(msg.AutopilotOutput, "autopilot/outputs", answers.append, 10)
    questions = node.create_publisher(msg.AutopilotInput, "autopilot/inputs", 10)
    no_model = msg.Settings(keys=["autopilot.model"], values=["nonesuch"])
    wait_for(questions.get_subscription_count, "the subscription")
    for episode, agent_id, tick in (1, "gone", 9), (2, "a", 0), (2, "b", 0), (2, "a", 15):
        question = msg.AutopilotInput(episode=episode, agent_id=agent_id, tick=tick)
        question.settings = no_model
        questions.publish(question)
    executor = Executor(node)
    wait_for(lambda: executor.spin_once(0) or len(answers) >= 2, "the answers")
    for _ in range(10):
        executor.spin_once(0.01)
    node.destroy_node()
    rclpy.shutdown(context=context)
    assert [(one.agent_id, one.tick) for one in answers] == [("a", 15), ("b", 0)]
