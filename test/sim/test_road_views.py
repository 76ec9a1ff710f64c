"""What cameras and lidars see of a road network and its road users."""

import contextlib

import numpy as np
import pytest
import shapely

from support.crossroads import GREEN_S, RED_S, SIZES_M, YELLOW_S, car_at, write_crossroads
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.world.surfaces import Label

WIDTH, HEIGHT = 320, 240
SENSORS = {
    **{f"{name}.enabled": True for name in ("lidar", "depth", "segmentation")},
    "camera.width": WIDTH,
    "camera.height": HEIGHT,
    "camera.info": True,
    "lidar.beams": 1440,
    "lidar.fov_deg": 180,
    "lidar.max_m": 60,
}
LANE_M, LINE_M = 55.2, 49.6  # the north of the right lane eastwards, and the east of its stop line


@contextlib.contextmanager
def crossroads(folder, *options, **more):
    with contextlib.closing(Runtime()) as runtime:
        load_scenario(str(write_crossroads(folder, *options, **more))).start(runtime)
        yield runtime


def pixels(frame, kind):
    return np.frombuffer(frame.data, kind).reshape(HEIGHT, WIDTH, -1).squeeze()


def points_m(percepts, label):
    """Where in the world the pixels with that label are, by the depth image."""
    view, depths_m = percepts.depth.view, pixels(percepts.depth, "<f4")
    rows, columns = np.nonzero(pixels(percepts.segmentation, np.uint8) == label)
    lefts, ups = (WIDTH - 1) / 2 - columns, (HEIGHT - 1) / 2 - rows
    rays = np.column_stack([np.ones(len(rows)), lefts / view.focal_px, ups / view.focal_px])
    return rays * depths_m[rows, columns, None] @ np.array(view.pose.axes()) + view.pose[:3]


def test_lidar_depth_and_segmentation_see_a_bus_at_the_size_that_its_type_gives(tmp_path):
    length_m, width_m, height_m = SIZES_M["bus"]
    nose_m = 120 - LINE_M + 40
    with crossroads(tmp_path, agents=car_at(nose_m - 22, LANE_M + 4, **SENSORS)) as runtime:
        finish(runtime.scene.advance(50))
        ego = runtime.observe().agents[0]
    seen_m = points_m(ego.percepts, Label.VEHICLE)
    low_m, high_m = (nose_m - length_m, LANE_M - width_m / 2), (nose_m, LANE_M + width_m / 2)
    assert seen_m.min(0) == pytest.approx((*low_m, 0), abs=0.15)
    assert seen_m.max(0) == pytest.approx((*high_m, height_m), abs=0.4)  # its side is slanted
    assert seen_m[:, 2].max() == pytest.approx(height_m, abs=0.06)

    scan = ego.percepts.scan
    ranges_m = np.array(scan.ranges_m)
    beams = np.exp(1j * (scan.first_angle_rad + scan.step_rad * np.arange(len(ranges_m))))
    hits = (complex(*ego.state.pose[:2]) + ranges_m * beams)[ranges_m < scan.max_m]
    assert (hits.real.min(), hits.imag.min()) == pytest.approx(low_m, abs=0.05)
    assert (hits.real.max(), hits.imag.max()) == pytest.approx(high_m, abs=0.4)


def test_a_driver_at_the_line_sees_the_signal_follow_the_networks_plan(tmp_path):
    lamps = {"red": (255, 31, 20), "green": (26, 255, 107), "yellow": (255, 194, 20)}
    plan = ["red"] * RED_S + ["green"] * GREEN_S + ["yellow"] * YELLOW_S + ["red"]
    with crossroads(tmp_path, agents=car_at(LINE_M - 2.4, LANE_M, **SENSORS)) as runtime:
        finish(runtime.scene.advance(50))
        for colour in plan:
            percepts = runtime.observe().agents[0].percepts
            is_signal = pixels(percepts.segmentation, np.uint8) == Label.TRAFFIC_LIGHT
            ahead = slice(WIDTH // 2 - 8, WIDTH // 2 + 8)
            rgbs = pixels(percepts.frame, np.uint8)[:, ahead][is_signal[:, ahead]].astype(int)
            lit = {name for name, rgb in lamps.items() if (abs(rgbs - rgb).max(1) < 3).any()}
            assert lit == {colour}
            finish(runtime.scene.advance(100))


def test_a_distant_signal_is_no_vehicle(tmp_path):
    with crossroads(tmp_path, agents=car_at(-200, LANE_M, **SENSORS)) as runtime:
        labels = [
            runtime.scene.simulation.cameras.renderer.draw(
                np.array([0]), runtime.scene.simulation.cameras.mounts, 2000, height, labels=True
            ).labels
            for height in range(200, 260, 10)
        ]
    seen = set(np.concatenate([one.ravel() for one in labels]).tolist())
    assert Label.TRAFFIC_LIGHT in seen
    assert Label.VEHICLE not in seen  # nobody has entered yet


@pytest.mark.parametrize("options", [(), ("--lefthand",)], ids=["right", "left"])
def test_lanes_are_paved_and_marked_and_no_mast_stands_in_one(tmp_path, options):
    with crossroads(tmp_path, *options) as runtime:
        faces = runtime.scene.simulation.specs[0].layout.faces
    sumolib = pytest.importorskip("sumolib")
    network = sumolib.net.readNet(str(tmp_path / "cross.net.xml"), withInternal=True)
    lanes = [lane for edge in network.getEdges() for lane in edge.getLanes()]
    driven = shapely.union_all([
        shapely.LineString(lane.getShape()).buffer(lane.getWidth() / 2, cap_style="flat")
        for lane in lanes
        if lane.allows("passenger")
    ])  # fmt: skip

    def painted(label):
        return shapely.union_all(shapely.polygons(faces[faces["label"] == label]["corners_m"]))

    assert driven.difference(painted(Label.ROAD)).area < 0.01
    white = painted(Label.LANE_MARKING)

    def white_m(north_m):
        return white.intersection(shapely.LineString([(0, north_m), (45, north_m)])).length

    for side in (-1, 1):  # a solid line at the kerb, and dashes between the two lanes
        assert white_m(60 + side * 6.3) == pytest.approx(45)
        assert white_m(60 + side * 3.2) == pytest.approx(15)
    corners_m = faces[faces["label"] == Label.OBSTACLE]["corners_m"].reshape(-1, 3)
    feet = shapely.multipoints(corners_m[corners_m[:, 2] == 0, :2])
    assert len(feet.buffer(0.3).geoms) == 4
    assert feet.distance(driven) > 0.2
