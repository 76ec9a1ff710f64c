"""What is drawn of an imported model is solid, at the height where it stands."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
import trimesh

from support.models import (
    FLYING,
    ROUND,
    SQUARE,
    block,
    clutter,
    distances_m,
    drive,
    mesh_of,
    model_of,
    scene_with,
)
from support.scenes import footprint
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.scenario.format.blocked_routes import blocked_routes
from uavsim.sim.physics.triangle_tree import tree_of
from uavsim.sim.simulation import Simulation
from uavsim.sim.snapshot import load_simulation, save_simulation
from uavsim.sim.world.floor_plan import floor_plan
from uavsim.sim.world.models import MOST_TRIANGLES, STEP_M, Model

FIRST = np.array([0])
SHELF = model_of(shelf=block((1, -1, 0.35), (2, 1, 0.4)))
WALL = model_of(block((1, -5, 0), (1.001, 5, 2)))
LIDAR = {"lidar.beams": "180", "lidar.max_m": "20"}
EACH_OUTLINE = pytest.mark.parametrize("body", [SQUARE, ROUND], ids=["square", "round"])


def level(angles_rad):
    return np.column_stack([np.cos(angles_rad), np.sin(angles_rad), np.zeros(len(angles_rad))])


def test_lidar_and_range_agree_with_trimesh_at_any_height(seed):
    model, random = clutter(seed, 24), np.random.default_rng(seed)
    mesh = mesh_of(model)
    for up_m in (0.005, *random.uniform(0.05, 1.2, 3)):
        spawn = Pose(*random.uniform(-0.2, 0.2, 2), 0.0, random.uniform(-3, 3))
        params = LIDAR | {"lidar.up_m": str(up_m), "ultrasonic.enabled": "true"}
        simulation = scene_with(model, spawn=spawn, vehicle_params=params).simulation
        beams = level(spawn.yaw_rad + np.radians(np.arange(-180, 180, 2)))
        true_m = np.minimum(distances_m(mesh, (*spawn[:2], up_m), beams), 20)
        assert simulation.sensors.scans_m(FIRST)[0] == pytest.approx(true_m, abs=1e-3)
    angles_rad = random.uniform(-3, 3, 40)
    true_m = distances_m(mesh, (0, 0, SQUARE.height_m / 2), level(angles_rad)) - 0.2
    for angle_rad, range_m in zip(angles_rad, np.minimum(true_m, 4), strict=True):
        simulation.teleport(0, Pose(0, 0, 0, angle_rad), (0, 0, 0), (0, 0, 0))
        simulation.advance(10)
        assert simulation.sensors.ranges_m(FIRST)[0] == pytest.approx(range_m, abs=1e-3)


@pytest.mark.parametrize("quarters", range(4))
def test_no_beam_slips_through_a_seam_or_stops_on_a_sheet_seen_edge_on(quarters):
    room = block((-2, -2, -0.5), (2, 2, 1.5)).subdivide().subdivide()
    room.invert()
    sheet = trimesh.Trimesh([(0.5, 0, 0), (1.5, 0, 0), (1, 0, 1)], [(0, 1, 2)])
    params = {"lidar.beams": "360", "lidar.up_m": "0.5"}  # level with a row of vertices
    spawn = Pose(0, 0, 0, quarters * math.pi / 2)
    scene = scene_with(model_of(room, sheet), spawn=spawn, vehicle_params=params)
    true_m = 2 / np.abs(level(np.radians(np.arange(360)))).max(1)
    assert scene.simulation.sensors.scans_m(FIRST)[0] == pytest.approx(true_m, abs=1e-4)


@EACH_OUTLINE
def test_a_robot_passes_under_a_shelf_and_a_taller_one_does_not(body):
    low = drive(scene_with(SHELF, body=body).simulation, 300, east=1)
    assert (low["x_m"], low["collisions"]) == (pytest.approx(3), 0)
    tall = drive(scene_with(SHELF, body=body._replace(height_m=0.36)).simulation, 300, east=1)
    assert (tall["x_m"], tall["collisions"]) == (pytest.approx(0.8, abs=1e-5), 1)


def test_floors_and_rugs_are_driven_over_and_a_kerb_is_not():
    floor, rug = block((-9, -9, -0.1), (9, 9, 0)), block((1, -1, 0), (2, 1, STEP_M - 0.001))
    scene = scene_with(model_of(floor, rug, block((4, -1, 0), (5, 1, STEP_M + 0.001))))
    assert drive(scene.simulation, 300, east=1, turn=math.tau / 3)["collisions"] == 0
    assert drive(scene.simulation, 300, east=1)["x_m"] == pytest.approx(3.8, abs=1e-5)
    assert scene.simulation.specs[0].layout.bounds_m() == (0, -1, 5, 1)


@EACH_OUTLINE
def test_nothing_is_fast_enough_to_pass_through_a_thin_wall(body):
    assert drive(scene_with(WALL, body=body).simulation, 5, east=900)["x_m"] < 0.8


@EACH_OUTLINE
@pytest.mark.parametrize("askew_rad", [0.0, 1e-4, 0.3])
def test_a_wall_of_many_triangles_is_as_smooth_as_one_of_two(body, askew_rad, seed):
    yaw_rad = np.random.default_rng(seed).uniform(-3, 3)
    turn = trimesh.transformations.euler_matrix(0, 0, yaw_rad)
    turn[:2, 3] = 70, -40  # where float32 makes the wall rough
    plain = trimesh.Trimesh(
        [(-1, 0.3, 0), (5, 0.3, 0), (5, 0.3, 1), (-1, 0.3, 1)], [(0, 1, 2), (0, 2, 3)]
    )
    ends_m = []
    for wall in (plain, plain.subdivide_to_size(0.1)):
        spawn = Pose(70, -40, 0, yaw_rad + askew_rad)
        simulation = scene_with(model_of(wall, to_model=turn), body=body, spawn=spawn).simulation
        end = drive(simulation, 600, *turn[:2, :2] @ (0.5, 0.2))
        ends_m.append((end["x_m"], end["y_m"]))
    assert math.dist(ends_m[0], (70, -40)) > 2.4
    assert math.dist(*ends_m) < 0.01


def test_an_aircraft_lands_on_a_table_slides_off_it_and_stops_under_it():
    table = block((-1, -1, 0.95), (1, 1, 1)).subdivide_to_size(0.3)
    simulation = scene_with(model_of(table), body=FLYING, spawn=Pose(0, 0, 2)).simulation
    body = drive(simulation, 150, up=-1)
    assert (body["z_m"], body["collisions"]) == (pytest.approx(1, abs=1e-4), 0)
    assert drive(simulation, 110, east=1, up=-1)["x_m"] == pytest.approx(1.1)
    assert body["z_m"] == pytest.approx(1, abs=1e-4)
    assert drive(simulation, 150, east=1, up=-1)["z_m"] == 0
    drive(simulation, 260, east=-1)
    assert (drive(simulation, 5, up=90)["z_m"], body["collisions"]) == (
        pytest.approx(0.65, abs=1e-4),
        1,
    )


def cut_outlines(mesh, low_m, high_m):
    """By trimesh and shapely: what lies between two heights, seen from above."""
    vertices_m, faces = mesh.vertices, mesh.faces
    for normal, z_m in ((1, low_m), (-1, high_m)):
        vertices_m, faces, _ = trimesh.intersections.slice_faces_plane(
            vertices_m, faces, np.array([0, 0, normal]), np.array([0, 0, z_m])
        )
    return shapely.convex_hull(shapely.multipoints(vertices_m[faces][..., :2]))


@pytest.mark.parametrize("body", [SQUARE, ROUND, FLYING], ids=["square", "round", "flying"])
def test_a_wild_drive_touches_triangles_and_never_enters_them(body, seed):
    model, random = clutter(seed, 60), np.random.default_rng(seed)
    simulation, mesh = scene_with(model, body=body).simulation, mesh_of(model)
    for _ in range(40):
        at = simulation.state.bodies[0]
        wish = random.uniform(-9, 9, 4) - (at["x_m"], at["y_m"], 9 * at["z_m"], 0)
        drive(simulation, 25, *wish * (1, 1, body.flies, 1))
        outlines = cut_outlines(mesh, max(at["z_m"] + 1e-3, STEP_M), at["z_m"] + 0.299)
        disc = shapely.Point(at["x_m"], at["y_m"]).buffer(0.2)
        own = disc if body.is_round else footprint(at)
        assert not shapely.intersects(own.buffer(-0.0012), outlines).any()
    assert at["collisions"] > 0
    assert at["distance_m"] > 5


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_spawn_in_a_solid_is_refused_and_one_in_a_room_is_not(mirror):
    solid, matrix = block((-2, -2, 0), (2, 2, 2)), np.diag([mirror, 1.0, 1.0, 1.0])
    for mesh in (solid, block((0.19, -1, 0.29), (1, 1, 1))):
        with pytest.raises(InputError, match="inside a wall"):
            scene_with(model_of(mesh, to_model=matrix))
    room = solid.copy()
    room.invert()
    for meshes in ([room], [solid, room]):
        scene_with(model_of(*meshes, to_model=matrix))


def test_a_blocked_route_names_the_thing_in_the_way():
    route = {"track_params": {"route.waypoints": "0,0; 5,0"}}
    assert list(blocked_routes(scene_with(SHELF, **route))) == []
    (warning,) = blocked_routes(scene_with(SHELF, body=SQUARE._replace(height_m=1), **route))
    assert "meets 'shelf' at x = 1, z = 0" in str(warning)


@pytest.mark.parametrize("heights_m", [(0.0, 0.4), (0.3, 0.3)])
def test_the_floor_plan_holds_the_cells_that_triangles_enter(heights_m, seed):
    model = clutter(seed)
    layout = scene_with(model).simulation.specs[0].layout.moved(1.0, 0.5)
    plan = floor_plan(layout.boxes, (-2, -2, 4.5, 3), layout.models, heights_m)
    row, column = np.indices(plan.occupied.shape).reshape(2, -1)
    x_m, y_m = plan.west_m - 1.0 + column * plan.cell_m, plan.south_m - 0.5 + row * plan.cell_m
    low_m, high_m = max(heights_m[0], STEP_M), heights_m[1] + 1e-5
    outlines = shapely.STRtree(cut_outlines(mesh_of(model), low_m, high_m))

    def entered(grown_m):
        ends_m = (x_m + plan.cell_m + grown_m, y_m + plan.cell_m + grown_m)
        cells = shapely.box(x_m - grown_m, y_m - grown_m, *ends_m)
        return set(outlines.query(cells, "intersects")[0])

    assert set() < entered(-1e-3) <= set(np.flatnonzero(plan.occupied)) <= entered(1e-3)


def test_the_worlds_of_a_batch_share_one_tree_wherever_their_model_stands():
    (spec,) = scene_with(WALL, vehicle_params=LIDAR).simulation.specs
    simulation = Simulation([spec] * 3)
    simulation.reset_world(1, spec._replace(layout=spec.layout.moved(2.0, 0.0)))
    simulation.reset_world(2, spec._replace(layout=replace(spec.layout, models=())))
    assert simulation.state.models.pool.triangles is tree_of(WALL).triangles
    assert simulation.sensors.scans_m(np.arange(3))[:, 90] == pytest.approx([1, 3, 20])


def test_a_model_comes_and_goes_while_a_scene_runs():
    simulation = scene_with(SHELF).simulation
    simulation.add_model(WALL)
    first, second = simulation.specs[0].layout.models
    assert second.first_instance == first.first_instance + 1
    assert drive(simulation, 200, east=1)["x_m"] == pytest.approx(0.8, abs=1e-5)
    simulation.remove_model(WALL)
    assert drive(simulation, 100, east=1)["x_m"] == pytest.approx(1.8, abs=1e-5)


def test_a_model_that_is_too_large_or_too_far_is_refused_and_changes_nothing():
    simulation = scene_with(WALL).simulation
    layout, ball = simulation.specs[0].layout, model_of(trimesh.creation.icosphere(4))
    copies = MOST_TRIANGLES // ball.triangle_count + 1
    with pytest.raises(InputError, match=f"the limit is {MOST_TRIANGLES}"):
        simulation.add_model(Model(ball.surfaces, ball.placements * copies))
    for scale in (1e9, math.nan):
        with pytest.raises(InputError, match="'far' should lie within"):
            simulation.add_model(
                model_of(far=block((1, 1, 1), (2, 2, 2)), to_model=np.eye(4) * scale)
            )
    assert simulation.specs[0].layout is layout


def test_a_snapshot_goes_on_as_its_run_does():
    first, second = (scene_with(clutter(1, 60), body=ROUND).simulation for _ in range(2))
    drive(first, 200, east=1, turn=1)
    load_simulation(second, save_simulation(first))
    for simulation in (first, second):
        assert drive(simulation, 300, east=1, north=0.3)["collisions"]
    assert first.state_hash() == second.state_hash()


@pytest.mark.parametrize("kind", ["none", "alike", "needles", "nested"])
def test_awkward_triangles_do_not_swell_the_tree(kind):
    count, random = 0 if kind == "none" else 3000, np.random.default_rng(0)
    corners_m = np.tile(np.eye(3), (count, 1, 1))
    if kind == "needles":
        corners_m = random.uniform(-5000, 5000, (count, 1, 3)) * [[1], [-1], [-1]] + corners_m / 99
    if kind == "nested":
        corners_m *= 0.97 ** np.arange(count)[:, None, None]
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners_m), process=False)
    nodes, _, order = tree_of(model_of(mesh))
    assert len(nodes) <= 2 * count + 1
    assert nodes["count"][nodes["size"] == 1].sum() == count
    assert sorted(order) == list(range(count))
