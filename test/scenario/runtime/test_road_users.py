"""What a runtime tells of a road network's pool, of which most is idle."""

import contextlib

import numpy as np
import pytest

from support.crossroads import SIZES_M, car_at, write_crossroads
from uavsim.contract.results import health, step_result
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, entities, finish
from uavsim.sim.command import Command, Order
from uavsim.sim.scenery import split_poses

SIGNALS = 8


@pytest.fixture(scope="module", params=[True, False], ids=["with an agent", "without"])
def runtime(request, tmp_path_factory):
    more = {"agents": car_at(20, 55.2)} if request.param else {}
    with contextlib.closing(Runtime()) as runtime:
        load_scenario(str(write_crossroads(tmp_path_factory.mktemp("cross"), **more))).start(
            runtime
        )
        finish(runtime.scene.advance(50))
        yield runtime


def sizes_m(reply):
    """Of the road users but for signals, by their ids."""
    return {
        agent["agentId"]: (told["body.look"], *(float(told[f"body.{one}_m"]) for one in sides))
        for sides in [("length", "width", "height")]
        for agent in reply["agents"]
        for told in [{pair["key"]: pair["value"] for pair in agent["state"]["telemetry"]}]
        if not told.get("body.look", "light").endswith("light")
    }


def test_replies_and_health_list_those_on_the_scene_with_their_looks_and_sizes(runtime):
    reply = step_result(finish(runtime.step([Order(Command())], 0.0)))
    listed = [agent["agentId"] for agent in reply["agents"]]
    assert len(listed) == len(runtime.scene.own) + SIGNALS + len(SIZES_M)
    assert len(runtime.scene.pool) > 100
    assert listed == health(runtime.status())["activeAgentIds"]
    assert listed == list(entities.entities_of(runtime.scene))
    assert reply["activeAgentId"] == listed[0]
    assert set(sizes_m(reply).values()) == {(look, *size_m) for look, size_m in SIZES_M.items()}


def test_an_idle_one_is_listed_when_it_is_addressed(runtime):
    reply = step_result(runtime.observe("traffic-100"))
    assert reply["activeAgentId"] == reply["agents"][-1]["agentId"] == "traffic-100"
    assert runtime.world_state("traffic-100").watched == -1


def test_views_and_entities_get_each_at_its_size(runtime):
    scene, scenery = runtime.scene, runtime.scenery()
    assert len(scenery.figures) == len(scene.own)
    for name, (_, *size_m) in sizes_m(step_result(runtime.observe())).items():
        world_state, report = runtime.world_state(name), runtime.observe(name)
        figures, road_users = split_poses(world_state)
        row = road_users[world_state.watched - len(figures)]
        assert row[:6] == pytest.approx(report.agents[report.active].state.pose)
        assert (f"traffic-{row[7]:.0f}", *row[9:12]) == (name, *size_m)
        faces = np.frombuffer(scenery.shapes[int(row[8])].faces, "<f4").reshape(-1, 18)
        assert faces[:, 2:12:3].max() == pytest.approx(1, abs=0.02)
        corners_m = entities.corners_m(scene.shape_of(entities.find_entity(scene, name)))
        assert np.subtract(*corners_m) == pytest.approx(size_m)
