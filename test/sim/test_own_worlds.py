"""Walls, boxes, roads, grids and tracks side by side, as a reset's parameters give them."""

import base64
import dataclasses
import tracemalloc
import zlib

import numpy as np
import pytest
import shapely
import shapely.affinity
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pydantic import model_validator

from support.scenes import CORRIDOR, MAZE, body_of, solids, start, track_of
from uavsim.errors import InputError
from uavsim.params import Params
from uavsim.scenario.runtime.headless import metrics, run_to_end
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.sim.tracks import occupancy
from uavsim.sim.world.surfaces import Label

CUSTOM, CITY = "track.custom.v1", "track.city_polygon.v1"
BESIDE = {
    "tracks.m.id": MAZE,
    "tracks.m.offset": "10,-4",
    "tracks.m.maze.length_cells": "5",
    "tracks.c.id": CORRIDOR,
    "tracks.c.offset": "-7,0",
}
grids = arrays(
    np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=14), elements=st.integers(0, 2)
)


def layout_of(runtime):
    return runtime.scene.simulation.specs[0].layout


def on(name):
    return AgentConfig(track_params={"spawn.track": name})


def test_walls_and_boxes_stand_where_they_are_written():
    params = {
        "world.walls": "-2,-1 -2, 3  4,3 4,-1 closed=yes thickness_m = 0.2 height_m=2",
        "world.boxes": "2,0.5,1 size=1,0.3,0.4 yaw_deg=30 color=#ff0000",
    }
    runtime = start(CUSTOM, track_params=params, flags={"randomisation.looks": "off"})
    room = shapely.box(-2, -1, 4, 3).exterior.buffer(0.1, join_style="mitre")
    box = shapely.affinity.rotate(shapely.box(1.5, 0.8, 2.5, 1.2), -30)
    assert solids(runtime).symmetric_difference(room | box).area < 1e-4
    boxes = layout_of(runtime).boxes
    assert boxes[["bottom_m", "top_m"]].tolist() == [(0, 2)] * 4 + [(0.5, 0.8)]
    assert boxes[["red", "green", "blue"]][-1].item() == (1, 0, 0)


def test_parts_stand_on_top_of_any_track():
    plain = layout_of(start(CORRIDOR))
    added = layout_of(start(CORRIDOR, track_params={"world.boxes": "0,0 size=0.1,0.1,0.1"}))
    assert added.boxes[:-1].tobytes() == plain.boxes.tobytes()
    assert (added.route, added.spawn) == (plain.route, plain.spawn)


@pytest.mark.parametrize("closed", [False, True])
def test_a_road_covers_what_lies_within_half_its_width(closed):
    points = [(0, 0), (0, 9), (7, 4), (12, -3)]
    text = " ".join(f"{x},{y}" for x, y in points) + f" width_m=2 closed={closed}"
    faces = layout_of(start(CUSTOM, track_params={"world.roads": text})).faces
    asphalt = shapely.union_all(
        shapely.polygons(faces["corners_m"][faces["label"] == Label.ROAD]), grid_size=1e-6
    )
    line = shapely.LinearRing(points) if closed else shapely.LineString(points)
    assert asphalt.symmetric_difference(line.buffer(0.93, cap_style="flat")).area < 0.06


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("world.walls", "0,0 0,0", "item 1: points: should be at least two different"),
        ("world.walls", "5,5 6,6; 1,1 2,2 hight_m=1", "item 2: 'hight_m' is none of .*height_m"),
        ("world.walls", "1,1 2,2 height_m=1 height_m=2", "given twice"),
        ("world.walls", "1,1 2,nan", "finite"),
        ("world.boxes", "1,1", "size: is required"),
        ("world.boxes", "1,1 size=1,0,1", "at least 0.001"),
        ("world.boxes", "1,1 size=1,1,1 color=sky", "CSS colour"),
        ("world.roads", "0,0 1,1 " * 513, "limit of 1024 points"),
        ("world.markers", "1,1", "either an id or cells"),
        ("world.markers", "1,1 id=1024", "id: should be less than 1024"),
        ("world.markers", "1,1 cells=10/1", "a square of 0"),
        ("world.weather", "snow", "'sunny', 'rain', 'fog' or 'night'"),
        ("map.cells", "maps/flat.yaml", "COLUMNSxROWS:DATA"),
        ("map.cells", "5000x1:AAAA", "1 to 4096"),
        ("map.cells", "2x2:AAAA", "not zlib"),
        ("spawn.track", "m", "no track is named 'm'; the scene has main"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_names_its_key_and_cause(key, text, cause):
    with pytest.raises(InputError, match=f"^{key}: .*{cause}") as caught:
        start(CUSTOM, track_params={key: text})
    assert caught.value.key == key


WORDS = [
    *("0,0", "3,4", "3,4.001", "1,2,3", "-1e5,1e5", "1e999,0", ",", "=", ";", "|", "x"),
    *(
        "closed=1",
        "smooth=1",
        "size=1,1,1",
        "id=3",
        "cells=10/01",
        "color=red",
        "color=hsl(0,0%,999%)",
    ),
    *("width_m=0.001", "height_m=", "texture=cardboard", "pitch_deg=90", "points=1", "position=1"),
]


@given(
    st.sampled_from(["walls", "boxes", "roads", "markers"]),
    st.lists(st.sampled_from(WORDS), max_size=6),
)
def test_fuzzed_parts_build_or_are_refused(kind, words):
    config = SceneConfig(track_id=CUSTOM, track_params={f"world.{kind}": " ".join(words)})
    try:
        layout = Blueprint(config, Catalog()).build(0)[0].layout
    except InputError:
        return
    assert np.isfinite(layout.faces["corners_m"]).all()
    assert np.isfinite(layout.faces["uv"]).all()
    assert np.isfinite(layout.bounds_m()).all()


@given(grids)
def test_rectangles_cover_each_solid_cell_once(grid):
    covered = np.zeros_like(grid)
    for west, south, east, north in occupancy.rectangles(grid > 0):
        covered[south:north, west:east] += 1
    assert (covered == (grid > 0)).all()


def test_a_room_is_four_rectangles_and_speckle_is_refused():
    assert len(occupancy.rectangles(np.pad(np.zeros((300, 500), bool), 3, constant_values=1))) == 4
    with pytest.raises(ValueError, match="needs 45000 boxes or more, and the limit is 20000"):
        occupancy.rectangles(np.indices((300, 300)).sum(0) % 2 == 0)


@given(grids, st.integers(0, 60), st.integers(0, 3), st.text("Ax09:=+/é ", max_size=2))
def test_a_grid_survives_its_text_and_damage_is_noticed(grid, place, cut, insert):
    text = occupancy.encode_grid(grid)
    assert np.array_equal(occupancy.decode_grid(text), grid)
    try:
        damaged = occupancy.decode_grid(text[:place] + insert + text[place + cut :])
    except ValueError:
        return
    assert np.array_equal(damaged, grid)


def test_a_grid_unpacks_no_further_than_its_stated_size():
    text = "10x10:" + base64.b64encode(zlib.compress(bytes(50_000_000))).decode()
    tracemalloc.start()
    with pytest.raises(ValueError, match="not 10×10 cells"):
        occupancy.decode_grid(text)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 1_000_000


def test_tracks_side_by_side_are_each_track_moved(seed):
    runtime = start(CUSTOM, seed=seed, track_params=BESIDE, agents=(on("m"), on("c"), on("main")))
    alone = [start(MAZE, seed=seed, track_params={"maze.length_cells": "5"}), start(CORRIDOR)]
    offsets_m = [(10, -4), (-7, 0)]
    moved = [
        shapely.affinity.translate(solids(a), *o) for a, o in zip(alone, offsets_m, strict=True)
    ]
    assert solids(runtime).symmetric_difference(shapely.union_all(moved)).area < 1e-9
    places_m = runtime.scene.simulation.state.bodies[["x_m", "y_m"]].tolist()
    assert places_m == [(10, -4), (-7, -0.85), (0, 0)]


@pytest.mark.parametrize("isolated", ["true", "false"])
def test_each_agent_drives_the_route_of_its_own_track(isolated):
    scene = start(
        CORRIDOR,
        track_params=BESIDE,
        vehicle_params={"controller.profile": "waypoint_follower"},
        flags={"agents.isolated": isolated},
        agents=(on("m"), on("c"), AgentConfig()),
    ).scene
    run_to_end(scene)
    assert [(a["completed"], a["collisions"]) for a in metrics(scene)["agents"]] == [(True, 0)] * 3


def test_followers_line_up_on_their_own_track():
    runtime = start(MAZE, track_params=BESIDE, agents=(AgentConfig(), on("c"), on("c")))
    assert -7.3 < body_of(runtime, 2)["x_m"] < -6.1


def test_a_moved_city_takes_its_lights_along():
    here = layout_of(start(CITY)).signals
    beside = {"tracks.a.id": CITY, "tracks.a.offset": "200,0"}
    there = layout_of(start(CUSTOM, track_params=beside)).signals
    assert there == tuple(
        s._replace(stop_line=s.stop_line._replace(x_m=s.stop_line.x_m + 200)) for s in here
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tracks.m.id": "x"}, r"tracks\.m\.id: Unknown track id"),
        ({"tracks.m.offset": ""}, r"tracks\.m\.offset: is required"),
        ({"tracks.m.maze.length_cells": "1"}, r"tracks\.m\.maze\.length_cells: should be greater"),
        ({"tracks.m.maze.length_cells": "199"}, r"tracks\.m\.maze\.length_cells: found no path"),
        ({"tracks.main.id": MAZE}, "name 'main' should be"),
        ({f"tracks.t{n}.id": MAZE for n in range(31)}, "limit is 32 tracks"),
    ],
)
def test_a_bad_side_track_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        start(CUSTOM, track_params=BESIDE | changes)


def test_an_agents_keys_are_checked_together_with_the_scenes():
    class Span(Params):
        low: float = 0.0
        high: float = 1.0

        @model_validator(mode="after")
        def ordered(self):
            if self.low > self.high:
                raise ValueError("low exceeds high")
            return self

    track = dataclasses.replace(track_of(), params=Span)
    agents = (AgentConfig(track_params={"low": "0.5"}), AgentConfig(track_params={"low": "5"}))
    assert (
        start(track, track_params={"high": "9"}, agents=agents).scene.agents[1].track_params.low
        == 5
    )
    with pytest.raises(InputError, match="low exceeds high") as caught:
        start(track, track_params={"high": "0.2"}, agents=agents)
    assert caught.value.agent_index == 0


def test_agents_share_what_the_scene_says_and_the_worlds_that_are_alike():
    agents = tuple(
        AgentConfig(
            track_params={
                "world.weather": ("fog", "rain")[n % 2],
                "route.reach_distance_m": f"1.{n}",
            }
        )
        for n in range(1024)
    )
    params = {"world.walls": "5,5 6,6", "route.waypoints": "0,0;0,1"}
    config = SceneConfig(
        track_id=CUSTOM, track_params=params, flags={"agents.isolated": "1"}, agents=agents
    )
    blueprint = Blueprint(config, Catalog())
    assert len({id(agent.route.waypoints_m) for agent in blueprint.agents}) == 1
    assert len({id(world.layout) for world in blueprint.build(0)}) == 2
