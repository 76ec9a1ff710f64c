"""Instance ids: what they name, and that they stay."""

import numpy as np
import pytest

from support.scenes import KS0223, start, step
from uavsim.client import decode_frame
from uavsim.contract.results import step_result
from uavsim.geometry.pose import Pose
from uavsim.scenario.runtime.scene import Spawn
from uavsim.scenario.runtime.spawning import delete, spawn
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import AgentConfig
from uavsim.sim.world.surfaces import Label

OPEN_GROUND = "track.custom.v1"
FITTED = {"instances.enabled": "true", "camera.width": "256", "camera.height": "256"}
FLAT = (Label.GROUND, Label.ROAD, Label.LANE_MARKING)


def seen(runtime):
    """The ids in the primary agent's picture from left to right, and each agent's id."""
    result = step_result(step(runtime))
    ids = decode_frame(result["instancesFrame"])
    found = sorted(set(ids.flat) - {0}, key=lambda one: np.nonzero(ids == one)[1].mean())
    return found, {agent["agentId"]: agent["instanceId"] for agent in result["agents"]}


def test_a_scenes_parts_are_numbered_as_they_are_listed():
    parts = {
        "world.boxes": "0,-5 size=1,1,1; -1.6,3 size=0.2,1,0.2; -1.1,3 size=0.2,1,0.2",
        "world.walls": "-0.8,3 -0.6,3.2 -0.4,3",
        "world.markers": "0,0.5,3 id=7 size_m=0.2",
        "world.patches": "0.3,1 size=0.1,0.4 slip=0.5",
        "tracks.yard.id": OPEN_GROUND,
        "tracks.yard.offset": "1.6,3",
        "tracks.yard.world.boxes": "0,0 size=0.2,1,0.2",
    }
    found, _ = seen(start(OPEN_GROUND, track_params=parts, vehicle_params=FITTED))
    assert found == [100_001, 100_002, 200_000, 300_000, 700_000, 10_100_000]


def test_an_agent_keeps_its_id_when_others_come_and_go():
    places = {"ego": "0,0", "left": "-0.6,2", "middle": "0,2"}
    agents = tuple(AgentConfig(n, track_params={"spawn.position": at}) for n, at in places.items())
    runtime = start(OPEN_GROUND, agents=agents, vehicle_params=FITTED)
    assert seen(runtime) == ([2, 3], {"ego": 1, "left": 2, "middle": 3})
    scene = runtime.scene
    for name, east_m in (("brief", 0.4), ("right", 0.8)):
        spawn(scene, runtime.catalog, Spawn(name, KS0223, Pose(east_m, 2)))
    for name in ("left", "brief"):
        delete(scene, scene.find(name))
    expected = ([3, 5], {"ego": 1, "middle": 3, "right": 5})
    assert seen(runtime) == expected
    runtime.restore(runtime.snapshot())
    assert seen(runtime) == expected


@pytest.mark.parametrize("track", list(Catalog().tracks))
def test_all_that_stands_on_a_track_has_an_id_and_its_ground_has_none(track):
    runtime = start(track, vehicle_id=KS0223, track_params={"world.weather": "night"})
    layout = runtime.scene.simulation.specs[0].layout
    assert layout.boxes["instance"].all()
    assert ((layout.faces["instance"] == 0) == np.isin(layout.faces["label"], FLAT)).all()


def test_a_tree_is_one_thing():
    layout = start("track.basic_arena.v1").scene.simulation.specs[0].layout
    trunks, crowns = (one[one["label"] == Label.VEGETATION] for one in (layout.boxes, layout.faces))
    assert trunks["instance"].tolist() == list(range(1_100_000, 1_100_000 + len(trunks)))
    for trunk in trunks:
        corners_m = crowns[crowns["instance"] == trunk["instance"]]["corners_m"]
        assert corners_m.mean(axis=(0, 1))[:2] == pytest.approx((trunk["x_m"], trunk["y_m"]))
