# ruff: noqa: E402
"""A road network among rviz2's markers, on the map and in the announced scene."""

from support.processes import require_ros

require_ros()

import contextlib
import math

import pytest
from rclpy.serialization import serialize_message
from uavsim_msgs import msg

from support.crossroads import SIZES_M, write_crossroads
from uavsim.nodes.convert import to_message
from uavsim.nodes.views.map_topic import plan_of
from uavsim.nodes.views.road_users import RoadUserMarkers
from uavsim.nodes.views.scene_views import _announced_config
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    with contextlib.closing(Runtime()) as runtime:
        load_scenario(str(write_crossroads(tmp_path_factory.mktemp("cross")))).start(runtime)
        finish(runtime.scene.advance(50))
        yield runtime.scene


def test_each_road_user_on_the_scene_is_a_solid_of_its_size(scene):
    serialize_message(message := RoadUserMarkers().of(scene))
    signals = [one for one in message.markers if one.ns == "signals"]
    assert sorted(one.color.r == 1 for one in signals) == [False] * 6 + [True] * 2
    by_size = {
        (one.scale.x, one.scale.y, one.scale.z): one
        for one in message.markers
        if one.ns in ("vehicles", "people")
    }
    assert by_size.keys() == set(SIZES_M.values())
    assert by_size[SIZES_M["person"]].ns == "people"
    truck = by_size[SIZES_M["truck"]].pose  # it heads south, in the right lane
    assert (truck.position.x, truck.position.z) == pytest.approx((55.2, 2.9 / 2))
    assert 2 * math.atan2(truck.orientation.z, truck.orientation.w) == pytest.approx(-math.pi / 2)


def test_the_map_spans_the_network_and_not_the_depot(scene):
    plan = plan_of(scene, [])
    assert [cells * plan.cell_m for cells in plan.occupied.shape] == pytest.approx([124, 124])
    assert not plan.occupied.any()


def test_the_announced_scene_goes_without_the_networks_files(scene):
    announced = serialize_message(to_message(_announced_config(scene.config), msg.SceneConfig))
    assert b"traffic.routes" in announced
    assert b"sumo1:" not in announced
