"""Checking that a subsystem, saved and loaded into a new one, goes on as the unbroken one does."""

import json
import random

import pytest

from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.headless import run_to_end


def recorded(kind, method, scenario, seconds, **settings):
    """The calls of a method in a run, as lists of arguments by the object that was called."""
    calls, original = {}, getattr(kind, method)

    def recording(self, *arguments, **keywords):
        calls.setdefault(self, []).append((*arguments, *keywords.values()))
        return original(self, *arguments, **keywords)

    overrides = {key.replace("__", "."): str(value) for key, value in settings.items()}
    runtime = Runtime(overrides={"sim.duration_s": str(seconds), **overrides})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kind, method, recording)
        load_scenario(str(scenario), 1).start(runtime)
        run_to_end(runtime.scene)
    return calls


def stored(subsystem):
    return json.loads(json.dumps(subsystem.save(), allow_nan=False, sort_keys=True))


def assert_resumes(make, ask, questions, breaks, at=(), compared=None):
    """Before `breaks` seeded questions, and before those `at`, a new object takes over.

    It takes over from the one before it, so whatever a load loses shows in all later answers.
    Returns the unbroken object.
    """
    places = {0, *at, *random.Random(len(questions)).sample(range(len(questions)), breaks)}
    unbroken, resumed = make(), make()
    for number, question in enumerate(questions):
        if number in places:
            saved = stored(resumed)
            (resumed := make()).load(saved)
        answer, expected = ask(resumed, question), ask(unbroken, question)
        if number in places or answer != expected:  # slower, but tells types apart and takes NaN
            assert repr(answer) == repr(expected), number
    if compared:
        assert compared(resumed) == compared(unbroken)
    return unbroken
