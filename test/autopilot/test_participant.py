"""The autopilot's place in the runtime, and what an operator may do beside it."""

import numpy as np
import pytest

from support.onnx_models import constant, register
from support.participants import answer_with
from support.scenes import start, state_of, step
from uavsim.autopilot.host import AutopilotHost
from uavsim.autopilot.operations import autopilot_status, start_autopilot, stop_autopilot
from uavsim.errors import InputError
from uavsim.geometry.pose import Twist
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.context import RemoteTransport
from uavsim.scenario.runtime.headless import metrics, run_to_end
from uavsim.sim.command import Command, Order
from uavsim.sim.config import AgentConfig, ControllerConfig


def run(runtime, seconds, now_s=0.0):
    runtime.scene.arbiters.expire(now_s)
    finish(runtime.scene.advance(round(100 * seconds)))
    return runtime.observe()


def piloted(**settings):
    runtime = start(track_params={"corridor.scale": "2"})
    start_autopilot(
        runtime, "", {f"autopilot.{key}": str(value) for key, value in settings.items()}
    )
    report = run(runtime, 0.6)
    assert report.info["control.source"] == "autopilot"
    assert state_of(report).speed_mps > 0.05
    return runtime


def test_the_shipped_scenario_finishes_its_maze_and_repeats():
    results = []
    for _ in range(2):
        runtime = Runtime()
        load_scenario("maze-autopilot", 3).start(runtime)
        run_to_end(runtime.scene)
        results.append(metrics(runtime.scene))
    assert results[0] == results[1]
    assert results[0]["completed"]
    run(runtime, 1)
    assert autopilot_status(runtime, "").stop_reason == "the route is completed"


@pytest.mark.parametrize(
    ("interrupt", "reason"),
    [
        (
            lambda runtime: runtime.drive_by_operator(Order(Command(throttle=-1)), 0.0),
            "a person took over",
        ),
        (lambda runtime: runtime.drive_by_cmd_vel("", Twist(-0.2), 0.0), "a person took over"),
        (lambda runtime: (runtime.latch(True), runtime.latch(False)), "emergency stop"),
        (lambda runtime: stop_autopilot(runtime, "ego", "enough"), "enough"),
    ],
)
def test_an_interrupted_run_never_comes_back_by_itself(interrupt, reason):
    runtime = piloted()
    interrupt(runtime)
    assert runtime.observe().info["control.source"] != "autopilot"
    status = autopilot_status(runtime, "")
    assert (status.is_running, status.stop_reason) == (False, reason)
    report = run(runtime, 1, now_s=0.5)
    assert (report.info["control.source"], state_of(report).speed_mps) == ("none", 0)
    assert autopilot_status(runtime, "").steps_total == status.steps_total


def test_the_time_limit_stops_the_vehicle():
    runtime = piloted(max_duration_s=1, loop_interval_s=0.1)
    assert state_of(run(runtime, 1)).speed_mps == 0
    assert "time limit" in autopilot_status(runtime, "").stop_reason
    assert autopilot_status(runtime, "").steps_total == 11


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"autopilot.model": "/etc/hosts"}, "No registered model"),
        ({"autopilot.modle": "a"}, "is no setting"),
        ({"autopilot.loop_interval_s": "0"}, "greater than or equal to"),
        ({"autopilot.loop_interval_s": "0.125"}, "a multiple of"),
    ],
)
def test_a_refused_start_leaves_the_old_run_going(settings, says):
    runtime = piloted()
    with pytest.raises(InputError, match=says):
        start_autopilot(runtime, "", settings)
    assert step(runtime).info["control.source"] == "autopilot"


def test_it_does_not_start_under_an_emergency_stop():
    runtime = piloted()
    runtime.latch(True)
    with pytest.raises(InputError, match="emergency stop"):
        start_autopilot(runtime, "", {})
    with pytest.raises(InputError, match=r"controller\.profile"):
        start(controllers=(ControllerConfig("autopilot"),))


@pytest.mark.parametrize("in_graph", [False, True])
def test_a_scenario_cannot_give_a_quadrotor_to_the_maze_policy(tmp_path, in_graph):
    (file := tmp_path / "drone.yaml").write_text(
        "vehicle:\n  vehicleId: vehicle.quadrotor.v1\n  params: {controller.profile: autopilot}\n"
    )
    scenario, runtime = (
        load_scenario(str(file)),
        Runtime(transport=RemoteTransport() if in_graph else None),
    )
    for attempt in (scenario.start, scenario.check):
        with pytest.raises(InputError, match=r"drone.yaml:3: .*not made for vehicle.quadrotor"):
            attempt(runtime)
    assert runtime.scene is None


def ask_a_node(runtime, host, ticks):
    for questions in runtime.scene.advance(ticks):
        answer_with(host, questions)
    return autopilot_status(runtime, "")


def test_a_node_on_another_computer_checks_the_model_that_only_it_has(tmp_path, monkeypatch):
    runtime = Runtime(overrides={"autopilot.model": "car"}, transport=RemoteTransport())
    load_scenario("maze-autopilot").start(runtime)
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path))
    register(constant(), "car", compatibility={"vehicleIds": ["vehicle.sedan.v1"]})
    status = ask_a_node(runtime, AutopilotHost(), 20)
    assert (status.is_running, status.commands_sent) == (False, 0)
    assert "not made for vehicle.ks0223.v1" in status.last_error


def test_a_repeating_run_keeps_its_version_of_a_named_model(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path))
    first = register(constant(), "mine")
    settings = {"autopilot.model": "mine", "autopilot.max_duration_s": "0.3"}
    runtime = Runtime(
        overrides=settings | {"controller.repeat": "true"}, transport=RemoteTransport()
    )
    load_scenario("maze-autopilot").start(runtime)
    ask_a_node(runtime, host := AutopilotHost(), 5)
    register(constant(), "mine", "2")
    status = ask_a_node(runtime, host, 100)
    assert (status.is_running, status.model_id) == (True, first.model_id)


def test_each_agent_has_its_own_run():
    runtime = start(agents=(AgentConfig("a"), AgentConfig("b")), flags={"agents.isolated": "true"})
    for name in "ab":
        start_autopilot(runtime, name, {})
    runtime.drive_by_operator(Order(Command(), "a"), 0.0)
    run(runtime, 0.5)
    assert [autopilot_status(runtime, name).is_running for name in "ab"] == [False, True]


def test_servos_and_lamps_take_nobodys_control_and_survive_a_snapshot():
    runtime = piloted()
    runtime.set_accessories(Order(Command(throttle=-1, extensions={"led.pattern": "heart"})))
    runtime.set_accessories(Order(Command(extensions={"camera.tilt_norm": 0.1})))
    report = run(runtime, 0.1)
    assert report.info["control.source"] == "autopilot"
    telemetry = state_of(report).telemetry
    assert (telemetry["led.pattern"], telemetry["camera.tilt_deg"]) == ("heart", pytest.approx(4.5))
    stop_autopilot(runtime, "", "")
    assert (
        Runtime().restore(runtime.snapshot()).info["state_hash"]
        == runtime.observe().info["state_hash"]
    )


def test_a_look_of_the_cameras_size_is_its_frame_and_changes_nothing():
    runtime = start()
    before = runtime.observe()
    assert runtime.look("", "", 96, 96).data == before.agents[0].percepts.frame.data
    assert (
        np.frombuffer(runtime.look("ego", "chase", 320, 200).data, np.uint8).size == 320 * 200 * 3
    )
    assert runtime.observe().info == before.info
    for mode, width, says in (("sideways", 10, "view"), ("", 0, "sides"), ("", 5000, "sides")):
        with pytest.raises(InputError, match=says):
            runtime.look("", mode, width, 10)
