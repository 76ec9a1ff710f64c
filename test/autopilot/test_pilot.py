import math

import numpy as np
import orjson
import pytest
from onnx import helper

from support.onnx_models import build, constant, probe, tensor
from uavsim.autopilot.actions import Decision
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.pilot import Pilot
from uavsim.autopilot.policy import SPEED_KEY
from uavsim.autopilot.preview import model_view, preview
from uavsim.sim.descriptors import LEFT_RANGE_KEY, RANGE_KEY, RIGHT_RANGE_KEY

STOP, FORWARD, BACK, LEFT, RIGHT = np.eye(5, dtype=np.uint8).repeat(3, 1).reshape(5, 1, 5, 3)
DEFAULTS = AutopilotParams()
NEAR = {RANGE_KEY: 0.02}


def settings(**values):
    return AutopilotParams.parse({f"autopilot.{key}": str(value) for key, value in values.items()})


@pytest.fixture
def obedient(load):
    """Its logits are the five pixels of its frame."""
    return load(probe({"image": [1, 1, 5, 3]}, "image", range(0, 15, 3)))


def run(pilot, frame, telemetry=None):
    """Step to the end of the run."""
    decisions = []
    while pilot.status.is_running:
        time_s = 100 + len(decisions) * pilot.params.loop_interval_s
        decisions.append(pilot.step(time_s, frame, telemetry or {}))
    assert decisions[-1] == pilot.step(1e6, FORWARD, {}) == Decision("DirStop", 0, 0)
    return decisions


def test_a_vehicle_that_has_never_sent_telemetry_is_not_driven(obedient):
    pilot = Pilot(obedient, DEFAULTS)
    assert pilot.step(0, FORWARD, {}, age_s=math.inf) == Decision()
    assert pilot.status.stop_reason == "There is no telemetry."


@pytest.mark.parametrize("interval_s", [0.08, 0.25, 1.0])
def test_any_legal_interval_drives_until_the_time_limit(obedient, interval_s):
    pilot = Pilot(obedient, settings(loop_interval_s=interval_s, max_duration_s=6), "mine")
    assert [d.name for d in run(pilot, FORWARD)[:-1]] == ["DirForward"] * round(6 / interval_s)
    status = pilot.status
    assert (status.model_id, status.emergency_stop_count, status.last_error) == ("mine", 0, "")
    assert "time limit" in status.stop_reason


def test_throttle_ramps_up_to_its_cap(obedient):
    pilot = Pilot(obedient, settings(loop_interval_s=0.1, throttle_max=0.8, max_duration_s=0.5))
    assert [d.throttle for d in run(pilot, FORWARD)] == pytest.approx([0.2, 0.4, 0.6, 0.8, 0.8, 0])


@pytest.mark.parametrize(
    ("key", "speed", "least_m"),
    [
        (RANGE_KEY, {SPEED_KEY: 0}, 0.03),
        (RANGE_KEY, {SPEED_KEY: 1}, 0.17),
        (RANGE_KEY, {}, 0.1),
        (LEFT_RANGE_KEY, {}, 0.05),
        (RIGHT_RANGE_KEY, {}, 0.05),
    ],
)
@pytest.mark.parametrize("safety", [True, False])
def test_a_near_obstacle_blocks_forward_but_not_turning(obedient, key, speed, least_m, safety):
    for range_m in (0, math.nan, "", least_m - 0.001, least_m + 0.001):
        blocked = safety and range_m == least_m - 0.001
        pilot = Pilot(obedient, settings(safety=safety))
        assert (pilot.step(0, FORWARD, {key: range_m, **speed}) == Decision()) == blocked
        turn = pilot.step(0.14, LEFT, {key: range_m, **speed})
        assert (turn.name, turn.steer, turn.throttle == 0) == ("DirLeft", -1, blocked)
        assert pilot.status.emergency_stop_count == pilot.status.emergency_stop_active == blocked


def test_an_emergency_stop_holds_and_then_clears_by_itself(obedient):
    pilot = Pilot(obedient, DEFAULTS)
    pilot.step(0, FORWARD, NEAR)
    assert [pilot.step(t, FORWARD, {}).name for t in (0.39, 0.4)] == ["DirStop", "DirForward"]
    assert not pilot.status.emergency_stop_active


@pytest.mark.parametrize(("late_s", "name"), [(0.3, "DirForward"), (0.31, "DirStop")])
@pytest.mark.parametrize("interval_s", [0.14, 1.0])
def test_a_late_step_blocks_forward(obedient, interval_s, late_s, name):
    pilot = Pilot(obedient, settings(loop_interval_s=interval_s))
    pilot.step(5, FORWARD, {})
    assert pilot.step(5 + interval_s + late_s, FORWARD, {}).name == name


@pytest.mark.parametrize("interval_s", [0.08, 0.14, 1.0])
def test_pushing_at_a_wall_ends_the_run(obedient, interval_s):
    pilot = Pilot(obedient, settings(loop_interval_s=interval_s))
    assert set(run(pilot, FORWARD, NEAR)) == {Decision()}
    assert pilot.status.stop_reason == "10 emergency stops within 10 s."


@pytest.mark.parametrize(
    ("interval_s", "least_m"), [(0.08, 0.1), (0.14, 0.1), (0.5, 0.388), (1, 0.788)]
)
def test_it_stops_for_what_it_would_reach_before_the_next_step(obedient, interval_s, least_m):
    for range_m, name in (least_m - 0.01, "DirStop"), (least_m + 0.01, "DirForward"):
        pilot = Pilot(obedient, settings(loop_interval_s=interval_s))
        assert pilot.step(0, FORWARD, {RANGE_KEY: range_m}).name == name


def test_emergency_stops_that_are_far_apart_do_not(obedient):
    pilot = Pilot(obedient, DEFAULTS)
    for step in range(200):
        pilot.step(step * 0.14, FORWARD, {} if step % 10 else NEAR)
    assert (pilot.status.is_running, pilot.status.emergency_stop_count) == (True, 20)


@pytest.mark.parametrize(("interval_s", "steps"), [(0.14, 30), (0.5, 30), (0.02, 201)])
def test_spinning_ends_the_run(obedient, interval_s, steps):
    pilot = Pilot(obedient, settings(loop_interval_s=interval_s))
    assert len(run(pilot, RIGHT)) == pilot.status.repeated_command_count == steps
    assert "DirRight" in pilot.status.stop_reason


def test_reversing_is_masked_unless_allowed(obedient, load):
    frame = 2 * BACK + LEFT
    assert Pilot(obedient, DEFAULTS).step(0, frame, {}).name == "DirLeft"
    for params in (settings(may_reverse=True), settings(safety=False)):
        assert Pilot(obedient, params).step(0, frame, NEAR) == Decision("DirBack", -1, 0)
    assert Pilot(load(constant([-1, 0], output="y")), DEFAULTS).step(0, frame, {}) == Decision()


@pytest.mark.parametrize("safety", [True, False])
def test_a_non_finite_output_ends_the_run_stopped(load, safety):
    nodes = [helper.make_node("Div", ["values", "ultrasonic"], ["share"])]
    nodes.append(helper.make_node("Sqrt", ["share"], ["action_logits"]))
    constants = [tensor("values", [[0, 1e38, 0, 0, 0]])]
    policy = load(build(nodes, {"ultrasonic": [1, 1]}, {"action_logits": [1, 5]}, constants))
    pilot = Pilot(policy, settings(safety=safety))
    assert pilot.step(0, None, {RANGE_KEY: 5}).name == "DirForward"
    assert pilot.step(0.14, None, {RANGE_KEY: 0.5}) == Decision()
    assert (pilot.status.is_running, pilot.status.last_throttle) == (False, 0)
    assert "not finite" in pilot.status.last_error
    assert "not finite" in preview(policy, None, {RANGE_KEY: 0.5}, DEFAULTS)["reason"]


def test_without_fresh_senses_it_waits_and_then_gives_up(obedient):
    pilot = Pilot(obedient, settings(safety=False))
    assert pilot.step(0, None, {}) == pilot.step(0.14, FORWARD, {}, age_s=1.1) == Decision()
    assert "1.1 s old" in pilot.status.last_error
    assert pilot.step(0.28, FORWARD, {}, age_s=0.9).name == "DirForward"
    assert pilot.status.last_error == ""
    pilot.step(0.42, FORWARD, {}, age_s=3.1)
    assert not pilot.status.is_running
    blind = Pilot(obedient, DEFAULTS)
    assert set(run(blind, None)) == {Decision()}
    assert blind.status.elapsed_s == pytest.approx(3.08)


def test_each_run_has_a_frame_stack_of_its_own(load):
    oldest = load(probe({"image": [1, 1, 5, 9]}, "image", range(0, 45, 9)), {"layout": "NHWC"})
    first, second, buffer = Pilot(oldest, DEFAULTS), Pilot(oldest, DEFAULTS), STOP.copy()
    names = []
    for step, frame in enumerate([LEFT, RIGHT, FORWARD, STOP, STOP]):
        buffer[:] = frame
        names.append(first.step(step * 0.14, buffer, {}).name)
        assert second.step(step * 0.14, STOP, {}) == Decision()
    assert names == ["DirLeft"] * 3 + ["DirRight", "DirForward"]


def test_a_stop_keeps_its_first_reason(obedient):
    pilot = Pilot(obedient, DEFAULTS)
    pilot.step(0, FORWARD, {})
    pilot.stop("first"), pilot.stop("second")
    assert pilot.step(0.14, FORWARD, {}) == Decision()
    assert (pilot.status.stop_reason, pilot.status.steps_total) == ("first", 1)


def test_the_preview_shows_the_wish_the_guard_and_the_view(load):
    policy, frame = load(constant()), np.zeros((84, 84, 3), np.uint8)
    frame[:42, ::2] = 255
    shown = orjson.loads(orjson.dumps(preview(policy, frame, NEAR, DEFAULTS, "mine")))
    assert (shown["ok"], shown["modelId"], shown["logits"]) == (True, "mine", [0, 1, 0, 0, 0])
    assert (shown["chosenAction"], shown["chosenIndex"]) == ("DirStop", 0)
    assert (shown["frontUltrasonicM"], "0.02 m ahead" in shown["guardReason"]) == (0.02, True)
    assert list(shown["imageFeatures"].values()) == pytest.approx([0.25, 3**0.5 / 4, 1, 0])
    assert preview(policy, frame, {}, DEFAULTS)["chosenIndex"] == 1
    assert not preview(policy, None, {}, DEFAULTS)["ok"]
    frame[:] = (255, 0, 0)
    view = model_view(load(constant(inputs={"image": [1, 1, 60, 80]})), frame)
    assert (view.shape, set(view.ravel())) == ((60, 80, 3), {76})
