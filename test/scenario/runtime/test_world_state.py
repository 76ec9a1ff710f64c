"""Scenery, the world state, the speed and a restart."""

import pytest

from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish


def started(name):
    load_scenario(name, None).start(runtime := Runtime())
    return runtime


@pytest.mark.parametrize("name", ["maze-demo", "parking-fleet", "intersection-aim"])
def test_a_restart_repeats_the_episode_however_it_was_watched(name):
    runtime = started(name)
    unwatched = [finish(runtime.step((), 0.0)) for _ in range(20)][-1]
    runtime.restart()
    runtime.set_time_scale(5)
    for _ in range(20):
        report = finish(runtime.step((), 0.0))
        scenery, world_state = runtime.scenery(), runtime.world_state("gone")
    assert report.info["state_hash"] == unwatched.info["state_hash"]
    assert [figure.agent_id for figure in scenery.figures] == [a.agent_id for a in report.agents]
    poses = [part for a in report.agents for part in (*a.state.pose, a.state.speed_mps)]
    assert world_state.poses == pytest.approx(poses)


@pytest.mark.parametrize("time_scale", [0, -1, float("nan"), 1001])
def test_a_wrong_speed_is_refused(time_scale):
    runtime = started("corridor")
    with pytest.raises(InputError, match="speed"):
        runtime.set_time_scale(time_scale)
    assert runtime.world_state().time_scale == 1
