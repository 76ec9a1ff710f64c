"""Laps: generated circuits, maps with a centre line, and progress round either."""

import math
import random

import gymnasium
import numpy as np
import pytest
import shapely
from PIL import Image

import uavsim.envs  # noqa: F401
from support.scenes import body_of, solids, start, step
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.format.overrides import parse_overrides
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.headless import metrics, run_to_end
from uavsim.sim import state as state_module
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import AgentConfig
from uavsim.sim.descriptors import Agility, BodyShape, VehicleDescriptor, VehicleModel
from uavsim.sim.tracks.circuits import generate_circuit

RACE, F1TENTH = "track.race.v1", "vehicle.f1tenth.v1"
# A map's frame that is shifted and turned, and in it a track 2 m wide with square corners.
CORNER = Pose(-7.0, 3.0, 0.0, 0.3)
OUTLINE = [(5, 2), (14, 2), (14, 6), (8, 6), (8, 12), (2, 12), (2, 2)]
LINE = [CORNER.shifted(*point)[:2] for point in OUTLINE]
LAP_M = 44.0


class Puck(VehicleModel):
    """It makes whatever move is written into its body."""

    def reset(self, slot, setup, body):
        pass

    def advance(self, bodies, commands, moving):
        pass


PUCK = VehicleDescriptor(
    id="vehicle.puck.v1",
    display_name="Puck",
    device_type="ground_robot",
    model=Puck,
    body=BodyShape(0.01, 0.01, 0.01),
    agility=Agility(1.0, 1.0),
)


def write_line(folder, points, header="# x_m, y_m, w_tr_right_m, w_tr_left_m", row="{}, {}, 1, 1"):
    rows = (row.format(*point) for point in points)
    (folder / "line.csv").write_text("\n".join([header, *rows]))


@pytest.fixture
def files(tmp_path):
    """Thin walls on white, as in f1tenth_racetracks."""
    columns, rows = np.meshgrid(np.arange(160), np.arange(140))
    band = shapely.LinearRing(OUTLINE).buffer(1, join_style="mitre")
    walls = band.buffer(0.2, join_style="mitre") - band
    is_wall = shapely.contains_xy(walls, (columns + 0.5) / 10, (rows + 0.5) / 10)
    Image.fromarray(~is_wall[::-1]).save(tmp_path / "map.png")
    (tmp_path / "map.yaml").write_text(
        "image: map.png\nresolution: 0.1\norigin: [-7.0,3.0, 0.3]\nnegate: 0\n"
        "occupied_thresh: 0.45\nfree_thresh: 0.196\n"
    )
    write_line(tmp_path, LINE)
    return {"world.map": tmp_path / "map.yaml", "world.centreLine": tmp_path / "line.csv"}


def settings_of(files):
    return parse_overrides([f"{key}={path}" for key, path in files.items()], Catalog())


def puck_on(params, **more):
    params = {**params, **{key.replace("__", "."): value for key, value in more.items()}}
    return start(RACE, [PUCK], vehicle_id=PUCK.id, track_params=params)


def progress_along(runtime, points, stride_m=0.1):
    """After each tick. Walls do not stop it while `z_m` is above them."""
    body, seen = body_of(runtime), []
    way = shapely.LineString([(body["x_m"], body["y_m"]), *points]).segmentize(stride_m)
    for x_m, y_m in way.coords:
        body["move_x_m"], body["move_y_m"] = x_m - body["x_m"], y_m - body["y_m"]
        runtime.scene.simulation.advance(1)
        seen.append(float(body["progress_m"]))
    return np.array(seen)


def lap_at(aside_m):
    """The corners of a way round at this distance to the left of the line, and a metre more."""
    ring = shapely.Polygon(OUTLINE).buffer(-aside_m, join_style="mitre").exterior
    corners = sorted(
        ring.coords[:-1], key=lambda one: shapely.LinearRing(OUTLINE).project(shapely.Point(one))
    )
    way = [(5, 2 + aside_m), *corners, (5, 2 + aside_m), (6, 2 + aside_m)]
    return [CORNER.shifted(*point)[:2] for point in way]


@pytest.mark.parametrize("aside_m", [-0.95, 0, 0.95])
@pytest.mark.parametrize("stride_m", [0.05, 1.0], ids=["5 m/s", "100 m/s"])
def test_a_lap_counts_at_any_speed_across_the_whole_width(files, aside_m, stride_m):
    runtime = puck_on(settings_of(files))
    progress_m = progress_along(runtime, lap_at(aside_m)[:-2], stride_m)
    assert not runtime.scene.observer.completed(0)
    progress_m = [*progress_m, *progress_along(runtime, lap_at(aside_m)[-2:], stride_m)]
    assert runtime.scene.observer.completed(0)
    assert np.diff(progress_m).min() > -1e-3
    assert LAP_M - 0.8 < progress_m[-1] < LAP_M + stride_m  # waypoints cut the corners a little
    assert body_of(runtime)["collisions"] == 0


def test_backwards_costs_what_forwards_earns_and_finishes_nothing(files):
    runtime = puck_on(settings_of(files))
    backwards_m = progress_along(runtime, LINE[::-1])
    assert np.diff(backwards_m).max() < 1e-3
    assert backwards_m[-1] == pytest.approx(-LAP_M, abs=0.8)
    assert progress_along(runtime, lap_at(0))[-1] == pytest.approx(1, abs=1e-3)
    assert not runtime.scene.observer.completed(0)


def test_a_short_cut_earns_nothing(files):
    runtime = puck_on(settings_of(files))
    body_of(runtime)["z_m"] = 5.0
    across = [CORNER.shifted(*point)[:2] for point in ((5, 12), (2, 12), (2, 2), (5, 2))]
    progress_m = progress_along(runtime, across * 3)
    assert (progress_m.max(), progress_m[-1]) == pytest.approx((0, 0), abs=1e-3)
    assert not runtime.scene.observer.completed(0)


def test_a_looping_route_counts_laps(files):
    runtime = puck_on(settings_of(files), route__loop="true")
    progress_along(runtime, [*LINE[1:], *LINE, *LINE[:2]], 0.5)
    assert (body_of(runtime)["laps"], runtime.scene.observer.completed(0)) == (2, False)


def test_a_lap_begins_where_the_car_does(files):
    x_m, y_m, *_ = CORNER.shifted(2.3, 8)
    runtime = puck_on(settings_of(files), spawn__position=f"{x_m},{y_m}")
    assert body_of(runtime)["yaw_rad"] == pytest.approx(0.3 - math.pi / 2, abs=1e-3)
    assert progress_along(runtime, [LINE[-1], *LINE[:2]])[-1] == pytest.approx(18, abs=0.4)
    assert not runtime.scene.observer.completed(0)
    turned = puck_on(settings_of(files), race__reverse="true")
    assert body_of(turned)["yaw_rad"] == pytest.approx(0.3 - math.pi, abs=1e-3)


def test_every_car_of_a_grid_has_a_whole_lap_ahead(seed):
    agents = tuple(AgentConfig() for _ in range(12))
    params = {"race.random_start": "true"}
    runtime = start(RACE, seed=seed, vehicle_id=F1TENTH, agents=agents, track_params=params)
    for _, pose, route in runtime.scene.simulation.vehicles:
        assert math.dist(pose[:2], route.waypoints_m[0][:2]) < 1.1


def test_a_scenario_takes_the_files_in_the_maps_frame(files, tmp_path):
    (tmp_path / "race.yaml").write_text(
        "world: {map: map.yaml, centreLine: line.csv}\n"
        f"vehicle: {{vehicleId: {F1TENTH}, params: {{controller.profile: waypoint_follower}}}}\n"
    )
    load_scenario(str(tmp_path / "race.yaml")).start(runtime := Runtime())
    assert body_of(runtime).item()[:4] == pytest.approx((*LINE[0], 0, 0.3), abs=1e-3)
    run_to_end(runtime.scene)
    assert (metrics(runtime.scene)["completed"], metrics(runtime.scene)["collisions"]) == (True, 0)


def test_a_race_line_may_graze_a_wall_and_the_car_starts_clear_of_it(files, tmp_path):
    hugging = [
        CORNER.shifted(*point)[:2] for point in [(5, 1.05), (9, 1.05), (10, 0.95), (11, 1.2)]
    ]
    header = "# 17b4de0d\n# s_m; x_m; y_m; psi_rad; kappa_radpm; vx_mps; ax_mps2"
    write_line(tmp_path, [*hugging, *LINE[1:], hugging[0]], header, "0;{};{};0;0;8;0")
    settings = {**files, "race.random_start": True}
    envs = gymnasium.make_vec("uavsim/Race-v0", 100, settings=settings)
    assert envs.reset(seed=0)[0]["lidar"].min() > 0.3
    assert len(set(envs.batch.simulation.state.bodies["x_m"])) > 50


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([(x + 1.5, y) for x, y in LINE], "crosses a wall or leaves the map at x = "),
        ([(x + 500, y) for x, y in LINE], "crosses a wall or leaves the map at x = "),
        ([CORNER.shifted(x, 2)[:2] for x in range(2, 12)], "should close, but ends 9 m"),
        (LINE[:2], "at least 3 different points"),
        ([(1, 2), (3, "")], "line.csv:3: point 2: y_m: has no value"),
    ],
)
def test_a_line_that_is_not_this_maps_circuit_is_refused(files, tmp_path, points, message):
    write_line(tmp_path, points)
    with pytest.raises(InputError, match=message):
        puck_on(settings_of(files))


@pytest.mark.parametrize("key", ["world.map", "world.centreLine"])
def test_one_file_alone_is_refused(files, key):
    with pytest.raises(InputError, match="both a map and its centre line"):
        gymnasium.make("uavsim/Race-v0", settings={key: files[key]})


def test_any_line_is_taken_or_refused(files, seed):
    stream, settings = random.Random(seed), settings_of(files)
    for _ in range(20):
        spread_m = stream.choice([0, 1e-7, 0.3, 5, 300])
        near = [stream.choice(LINE[: stream.choice([1, 7])]) for _ in range(stream.randrange(1, 9))]
        line = ";".join(",".join(str(m + stream.uniform(0, spread_m)) for m in one) for one in near)
        try:
            runtime = puck_on(settings, race__line=line)
        except InputError:
            continue
        assert np.isfinite(progress_along(runtime, LINE[:2], 1.0)).all()


def test_a_reset_keeps_the_map_and_each_world_may_have_its_own(files, monkeypatch):
    envs = gymnasium.make_vec("uavsim/Race-v0", 2)
    envs.set_settings(files, 1)
    first = envs.reset(seed=0)[0]["lidar"]
    grids, build_grid = [], state_module.build_grid
    monkeypatch.setattr(state_module, "build_grid", lambda *a: grids.append(a[1]) or build_grid(*a))
    second = envs.reset(seed=7)[0]["lidar"]
    assert grids == [0]
    assert (first == second).all(axis=1).tolist() == [False, True]


def test_a_wall_ends_the_episode_and_a_lap_is_success(seed):
    env = gymnasium.make("uavsim/Race-v0", settings={"race.length_m": 50})
    for steers, expected in ((False, (False, 1)), (True, (True, 0))):
        seen, ended = env.reset(seed=seed)[0], False
        while not ended:
            ranges_m = np.minimum(seen["lidar"][18:90], 3)
            steer = -4 * np.average(np.linspace(-1, 1, 72), weights=ranges_m**2)
            seen, _, ended, late, info = env.step([1.5 - seen["motion"][0], steer * steers])
            assert not late
        assert (info["is_success"], info["collisions"]) == expected


@pytest.mark.parametrize(("length_m", "width_m"), [(33, 2.2), (130, 2.2), (100, 0.4)])
def test_a_generated_circuit_never_touches_itself(length_m, width_m, seed):
    ways = set()
    for number in range(100 * seed, 100 * seed + 30):
        ring = shapely.LinearRing([one[:2] for one in generate_circuit(number, length_m, width_m)])
        assert ring.buffer(0.51 * width_m).area == pytest.approx(
            1.02 * width_m * ring.length, 0.002
        )
        assert len(ring.buffer(0.51 * width_m).interiors) == 1
        ways.add(ring.is_ccw)
    assert ways == {True, False}


def test_generated_walls_enclose_the_track_at_its_width(seed):
    runtime = start(RACE, seed=seed, track_params={"race.seed": "auto"})
    points = shapely.points(runtime.scene.simulation.vehicles[0].route.waypoints_m)
    walls = solids(runtime)
    assert [len(wall.interiors) for wall in walls.geoms] == [1, 1]
    assert shapely.distance(walls, points) == pytest.approx(1.1, abs=0.06)
    assert not step(runtime).agents[0].done
