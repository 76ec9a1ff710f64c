"""A time that is counted in ticks is kept exactly, or refused."""

import gzip
import json

import pytest

from support.scenes import start, state_of, step
from uavsim.envs.single import SimEnv
from uavsim.errors import InputError
from uavsim.scenario.runtime import Runtime
from uavsim.sim.catalog import Catalog
from uavsim.sim.setup.blueprint import every_group

GROUPS = {key: group for group in every_group(Catalog()) for key in group.known_keys()}
KEYS = """
    sim.step_s sim.duration_s city.green_s city.yellow_s city.all_red_s intersection.cycle_s
    intersection.yellow_s intersection.all_red_s detour.jump_at_s detour.freeze_for_s
    link.lost_at_s link.lost_for_s
"""


@pytest.mark.parametrize("key", KEYS.split())
def test_a_time_between_ticks_is_refused(key):
    GROUPS[key].parse({key: "20.07"})
    with pytest.raises(InputError, match=rf"{key}: should be a multiple of 0\.01, not '20\.025'"):
        GROUPS[key].parse({key: "20.025"})


def as_stored(snapshot):
    """As a version that rounded the step wrote it."""
    text = gzip.decompress(snapshot).decode()
    assert text.count("0.03") == 1
    return gzip.compress(json.dumps(json.loads(text.replace("0.03", "0.025"))).encode())


def test_a_stored_scene_goes_on_with_the_step_that_it_ran_with():
    runtime = Runtime()
    runtime.restore(as_stored(start(flags={"sim.step_s": "0.03"}).snapshot()))
    assert state_of(step(runtime)).tick == 3


def test_a_stored_environment_opens_in_one_with_the_step_that_it_ran_with():
    env = SimEnv(settings={"sim.step_s": 0.03}, image_size=8)
    env.reset(seed=0)
    snapshot = env.snapshot()
    env.step(1)
    env.restore(as_stored(snapshot))
    assert env.snapshot() == snapshot
