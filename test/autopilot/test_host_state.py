"""An autopilot that is saved and loaded goes on exactly."""

import numpy as np
import pytest

from support.onnx_models import constant, probe, register
from support.resuming import assert_resumes, recorded, stored
from uavsim.autopilot.host import AutopilotHost
from uavsim.errors import NotFoundError


@pytest.fixture(scope="module")
def questions():
    (calls,) = recorded(AutopilotHost, "answer", "maze-autopilot", 6).values()
    return [question for (question,) in calls]


def with_model(questions, name):
    return [one._replace(settings={**one.settings, "autopilot.model": name}) for one in questions]


def test_the_shipped_policy_goes_on_through_stops_and_blindness(questions):
    asked = list(questions)
    asked[10:14] = [one._replace(frame=None) for one in asked[10:14]]
    near = {"sensor.ultrasonic.front.m": 0.03}
    asked[20:23] = [one._replace(telemetry={**one.telemetry, **near}) for one in asked[20:23]]
    host = assert_resumes(AutopilotHost, AutopilotHost.answer, asked, 10, at=(12, 22, 24))
    assert host.runs[asked[0].agent_id].status.emergency_stop_count


def test_a_frame_stack_goes_on(questions):
    register(probe({"image": [1, 84, 84, 12]}, "image", range(42_840, 42_845)), "stack")
    draws = np.random.default_rng(0)
    asked = [
        one._replace(frame=one.frame._replace(data=draws.bytes(len(one.frame.data))))
        for one in with_model(questions[:20], "stack")
    ]
    host = assert_resumes(AutopilotHost, AutopilotHost.answer, asked, 8)
    assert host.runs[asked[0].agent_id].status.is_running


@pytest.mark.parametrize("episode", [1, 5])
def test_it_goes_on_under_the_next_episode_with_the_same_model(questions, episode):
    register(constant(), name := f"mine-{episode}")
    first, second = with_model(questions[:2], name)
    old, new = AutopilotHost(), AutopilotHost()
    old.answer(first._replace(episode=1))
    register(constant(), name, "2")
    new.load(stored(old))
    expected = old.answer(second._replace(episode=1))._replace(episode=episode)
    assert new.answer(second._replace(episode=episode)) == expected
    assert new.save() == old.save()


def test_a_missing_model_is_named(questions):
    (host := AutopilotHost()).answer(questions[0])
    saved = stored(host)
    saved["pilots"][questions[0].agent_id]["model"] = "gone"
    with pytest.raises(NotFoundError, match="gone"):
        AutopilotHost().load(saved)
