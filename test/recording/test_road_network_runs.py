"""Recordings, plots and thumbnails of a road network with no agent of its own."""

import contextlib

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from PIL import Image

from support.crossroads import SIZES_M, write_crossroads
from support.participants import behavior_of
from uavsim.operator.scenarios.thumbnail_drawing import draw
from uavsim.recording import traffic_plots
from uavsim.recording.run_recorder import RunRecorder
from uavsim.recording.trails import Trails
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish


@pytest.fixture
def runtime():
    with contextlib.closing(Runtime()) as runtime:
        yield runtime


def test_a_recording_has_those_on_the_scene_and_no_topic_for_the_pool(runtime, tmp_path):
    load_scenario(str(write_crossroads(tmp_path))).start(runtime)
    recorder = RunRecorder(runtime.scene, tmp_path, "crossroads")
    finish(runtime.scene.advance(20))
    recorder.close()
    assert not recorder.error
    with (tmp_path / "data.mcap").open("rb") as file:
        read = list(make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages())
    assert [channel.topic for _, channel, _, _ in read] == ["/tf"] * 3
    recorded = {
        one.child_frame_id: (one.transform.translation.x, one.transform.translation.y)
        for one in read[-1][3].transforms
    }
    assert len(recorded) == 8 + len(SIZES_M)
    assert recorded == {
        f"{agent.agent_id.replace('-', '_')}/base_link": agent.state.pose[:2]
        for agent in runtime.observe().agents
    }


def test_a_car_is_plotted_from_where_it_joins_a_managed_junctions_lane(runtime, tmp_path):
    world = {"network": "cross.net.xml", "params": {"network.managed": "A0"}}
    load_scenario(str(write_crossroads(tmp_path, world=world))).start(runtime)
    trails = Trails(runtime.scene.simulation.state.bodies)
    behavior_of(runtime.scene).watchers.append(trails.watch)
    finish(runtime.scene.advance(300))
    (junction,) = runtime.scene.simulation.specs[0].layout.junctions
    truck = next(one for one in trails.by_track.values() if one.first.length_m == 7)
    lane, part = next(truck.on_lanes(0))
    assert junction.arms[junction.lanes[lane].entry] == "top0A0_1"
    fronts_m = traffic_plots._past_line(part, junction.lanes[lane])[2][:, 1]
    line_north_m = 70.4
    assert fronts_m == pytest.approx(line_north_m - (part.rows[:, 2] - 3.5), abs=0.05)


def test_a_thumbnail_shows_the_main_junction(tmp_path):
    draw(write_crossroads(tmp_path), tmp_path / "picture.jpg")
    rgb = np.asarray(Image.open(tmp_path / "picture.jpg"), int)
    is_grey = np.ptp(rgb, axis=2) < 20
    assert is_grey[100:150, 220:260].mean() > 0.9
    assert is_grey[:40, :40].mean() < 0.1
