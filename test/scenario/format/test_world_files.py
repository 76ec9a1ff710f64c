"""ROS maps, and the worlds that a scenario file builds."""

import io
from pathlib import Path

import numpy as np
import pytest
import shapely
import shapely.affinity
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from support.scenes import body_of, footprint, solids
from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.format.ros_map import map_settings
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.headless import metrics, run_to_end
from uavsim.sim.tracks.occupancy import FREE, OCCUPIED, UNKNOWN, decode_grid

MAP = """\
image: floor plan.pgm
resolution: 0.5
origin: [3.0, 2.0, 0.4]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""
PIXELS = np.array(
    [[0, 0, 0, 205, 205], [0, 254, 254, 254, 205], [0, 254, 254, 254, 0], [254, 254, 254, 0, 0]],
    np.uint8,
)
KINDS = np.select([PIXELS == 0, PIXELS == 205], [OCCUPIED, UNKNOWN], FREE)[::-1]

WORLD = """\
world:
  weather: fog
  walls:
    - {points: [[1, 1], {x: 2, z: 1}, "2, 3"], heightM: 2, color: "rgb(1, 2, 3)"}
  boxes:
    - {position: [4, 4], size: {x: 1, y: 2, z: 3}}
  markers:
    - {position: [0, 1, 5], cells: [010, [1, 1, 0], "001"]}
  tracks:
    - name: side
      offset: [20, 0]
      params: {world.ground: grass}
      roads: [{points: [[0, 0], [0, 5]], smooth: yes}]
agents:
  vehicles: [{track: side}]
"""


def saved(image, kind="PNG"):
    stream = io.BytesIO()
    image.save(stream, kind)
    return stream.getvalue()


GREY = Image.fromarray(PIXELS)
PGM = saved(GREY, "PPM")


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("maps").mkdir()
    grid_of()


def grid_of(text=MAP, image=PGM):
    Path("maps/m.yaml").write_bytes(text.encode())
    Path("maps/floor plan.pgm").write_bytes(image)
    return decode_grid(map_settings(Path("maps/m.yaml"))["map.cells"])


def started(text):
    Path("s.yaml").write_text(text)
    scenario, runtime = load_scenario("s.yaml"), Runtime()
    scenario.start(runtime)
    return scenario, runtime


@pytest.mark.parametrize(("unknown", "kinds"), [("free", [0]), ("solid", [0, 205])])
def test_solids_are_the_maps_cells_turned_about_its_origin(unknown, kinds):
    _, runtime = started(f"world: {{map: maps/m.yaml, params: {{map.unknown: {unknown}}}}}")
    rows, columns = np.nonzero(np.isin(PIXELS, kinds))
    cells = shapely.union_all(
        shapely.box(columns / 2, (3 - rows) / 2, (columns + 1) / 2, (4 - rows) / 2)
    )
    placed = shapely.affinity.translate(shapely.affinity.rotate(cells, 0.4, (0, 0), True), 3, 2)
    assert solids(runtime).symmetric_difference(placed).area < 1e-9
    # The world's origin is off this map, so the robot starts in its room.
    assert placed.convex_hull.contains(footprint(body_of(runtime)))


def test_a_robot_starts_at_a_free_origin_and_the_reset_needs_no_file():
    grid_of(MAP.replace("3.0, 2.0, 0.4", "-1.1, -0.9, 0"))
    scenario, _ = started("world: {map: 'maps\\m.yaml'}")
    Path("maps").rename("gone")
    runtime = Runtime()
    runtime.reset(scenario.config)
    assert body_of(runtime)[["x_m", "y_m", "yaw_rad"]].item() == (0, 0, 0)


def test_a_map_is_found_beside_the_file_that_names_it():
    Path("maps/part.yaml").write_text("world: {map: m.yaml}")
    assert not solids(started("include: maps/part.yaml")[1]).is_empty


@pytest.mark.parametrize(
    ("text", "image"),
    [
        (MAP, PGM),
        (MAP, b"P2\n# CREATOR: map_saver\n5 4\n255\n" + " ".join(map(str, PIXELS.flat)).encode()),
        (MAP, b"P5 5 4 65535\n" + (PIXELS.astype(int) * 257).astype(">u2").tobytes()),
        (MAP, saved(Image.fromarray(PIXELS.astype(np.uint16) * 257))),
        *((MAP, saved(GREY.convert(mode))) for mode in ("L", "LA", "P", "RGB", "RGBA")),
        (MAP, saved(GREY, "BMP")),
        (MAP.replace("negate: 0", "negate: true"), saved(Image.fromarray(255 - PIXELS))),
        ("\ufeff" + MAP.replace("\n", "\r\n") + "mode: Scale", PGM),
        (MAP + "mode: raw", saved(Image.fromarray(np.uint8([0, 100, 255])[KINDS[::-1]]))),
    ],
    ids=lambda value: "",
)
def test_one_map_however_it_is_saved(text, image):
    assert np.array_equal(grid_of(text, image), KINDS)


def test_thresholds_part_the_shades_and_clear_pixels_are_unknown():
    shades = np.arange(256, dtype=np.uint8)
    alphas = np.where(shades == 7, 0, 255).astype(np.uint8)
    (row,) = grid_of(MAP, saved(Image.fromarray(np.dstack([shades, alphas]))))
    # 255 × (1 - 0.65) is 89.25, and 255 × (1 - 0.196) is 205.02.
    assert (
        row.tolist() == [OCCUPIED] * 7 + [UNKNOWN] + [OCCUPIED] * 82 + [UNKNOWN] * 116 + [FREE] * 50
    )


@pytest.mark.parametrize(
    ("text", "image", "message"),
    [
        (MAP.replace("0.5", "0,5"), PGM, ":2: resolution: should be a valid number"),
        (MAP.replace("3.0", "3,0"), PGM, r":3: origin: should be \[x, y, yaw\]"),
        (MAP.replace("negate: 0\n", ""), PGM, ":1: negate: is required"),
        (MAP.replace("0.65", "65"), PGM, ":5: occupied_thresh: should be less"),
        (MAP.replace("0.196", "0.9"), PGM, ":6: free_thresh: should not exceed"),
        (MAP + "mode: binary", PGM, ":7: mode: should be 'trinary'"),
        (MAP + "Mode: raw", PGM, ":7: Mode: unknown key"),
        (MAP.replace("floor ", ""), PGM, ":1: image: no such file: 'maps/plan.pgm'"),
        (MAP, b"hello", ":1: image: .* is not a PGM, PNG or BMP"),
        (MAP, PGM[:-3], ":1: image: .* cannot be read"),
        (MAP, b"P5 5000 2 255\n", ":1: image: .* 5000×2 cells; a side should be 1 to 4096"),
        (MAP, b"P5 90000 90000 255\n", ":1: image: .* more than 4096"),
    ],
    ids=lambda value: "",
)
def test_a_bad_map_gives_file_line_and_key(text, image, message):
    with pytest.raises(InputError, match=r"^maps/m\.yaml" + message):
        grid_of(text, image)


@settings(max_examples=300)
@given(
    st.sampled_from([PGM, saved(GREY), saved(GREY, "BMP")]),
    st.integers(0, 80),
    st.integers(0, 3),
    st.binary(max_size=3),
)
def test_a_damaged_image_loads_or_is_refused(image, place, cut, insert):
    try:
        grid = grid_of(MAP, image[:place] + insert + image[place + cut :])
    except InputError:
        return
    assert grid.max() <= UNKNOWN


def test_a_written_world_becomes_plain_parameters():
    scenario, runtime = started(WORLD)
    assert (scenario.config.track_id, scenario.warnings) == ("track.custom.v1", [])
    assert scenario.config.track_params == {
        "world.weather": "fog",
        "world.walls": "1,1 2,0.0,1 2,3 height_m=2.0 color=rgb(1,2,3)",
        "world.boxes": "4,4 size=1,2,3",
        "world.markers": "0,1,5 cells=010/110/001",
        "tracks.side.id": "track.custom.v1",
        "tracks.side.offset": "20,0",
        "tracks.side.world.ground": "grass",
        "tracks.side.world.roads": "0,0 0,5 smooth=True",
    }
    assert body_of(runtime)["x_m"] == 20


def test_with_no_main_track_agents_start_on_the_first_listed():
    _, runtime = started(
        "world:\n tracks:\n - {name: z, offset: [9, 0]}\n - {name: a, offset: [5, 0]}"
    )
    assert body_of(runtime)["x_m"] == 9


def test_a_list_of_tracks_replaces_an_included_one():
    scenario, _ = started("include: side-by-side\nworld: {tracks: []}\nagents: {count: 1}")
    assert scenario.config.track_params == {}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fog", "snow", r":2: world\.weather: should be 'sunny'"),
        ("heightM: 2", "heightM: -2", r":4: world\.walls\[0\]\.heightM: should be greater"),
        ("heightM", "height", r":4: world\.walls\[0\]\.height: .*Did you mean 'heightM'"),
        ('"rgb(1, 2, 3)"}', "#a0a0a0\n      }", r":4: world\.walls\[0\]\.color: .*put quotes"),
        ("[1, 1]", "[1]", r":4: world\.walls\[0\]\.points\[0\]: '1' should be \[x, z\]"),
        ("y: 2, ", "", r":6: world\.boxes\[0\]\.size: .*three lengths"),
        ("[4, 4]", "[20, 0]", r":15: Agent 'agent-1' would start inside a wall"),
        ("cells", "id: 1, cells", r":8: world\.markers\[0\]: a marker needs either"),
        ("name: side", "name: a.b", r":10: world\.tracks\[0\]\.name: 'a\.b' should be"),
        ("grass", "lava", r":12: tracks\.side\.world\.ground: should be"),
        ("world.ground", "world.grund", r":12: .*Did you mean 'tracks\.side\.world\.ground'"),
        ("agents:", "    - {name: side, offset: [1, 1]}\nagents:", r":14: .*two tracks are named"),
        ("track: side", "track: sid", r":15: spawn\.track: no track is named 'sid'"),
        ("weather: fog", "map: none.yaml", r":2: world\.map: no such file"),
        (
            "weather: fog",
            "map: maps/m.yaml\n  trackId: track.basic_arena.v1",
            ":2: a map needs the track",
        ),
    ],
)
def test_a_bad_world_gives_file_line_and_key(old, new, message):
    with pytest.raises(InputError, match=r"^s\.yaml" + message):
        started(WORLD.replace(old, new))


@settings(max_examples=400)
@given(
    st.integers(0, len(WORLD)),
    st.integers(0, 9),
    st.sampled_from([*"[]{}:,-;|='\"#\n\0 .", "", "~", "1e999", "[]"]),
)
def test_a_mangled_world_loads_or_is_refused(place, cut, insert):
    try:
        outcome = started(WORLD[:place] + insert + WORLD[place + cut :])[0].file.name
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith("s.yaml")


@pytest.mark.parametrize("name", ["arena", "city", "own-walls", "ros-map", "side-by-side"])
def test_the_shipped_worlds_are_driven_to_their_end(name, seed):
    runtime = Runtime()
    load_scenario(name, seed).start(runtime)
    run_to_end(runtime.scene)
    assert {(a["completed"], a["collisions"]) for a in metrics(runtime.scene)["agents"]} == {
        (True, 0)
    }
