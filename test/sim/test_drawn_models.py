"""Cameras see imported models: their colours and images, depths, classes and instances."""

import math

import numpy as np
import pytest
import trimesh

from support.models import (
    SQUARE,
    block,
    clutter,
    distances_m,
    mesh_of,
    model_of,
    puck,
    scene_with,
    surface_of,
)
from support.scenes import GREY, start, track_of
from uavsim.geometry.pose import Pose
from uavsim.sim.simulation import Simulation
from uavsim.sim.world.instances import Kind, instance_id
from uavsim.sim.world.models import STEP_M, Model, Placement, Surface
from uavsim.sim.world.surfaces import Label, Mesh

FIRST_THING = instance_id(Kind.MODEL, 0)
QUAD = np.array([(0, 1, 2), (0, 2, 3)], np.uint32)
# Red and green above, blue and black below.
QUARTERS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (0, 0, 0)]], np.uint8)


def view(simulation, width=64, height=48):
    everything = {"depth": True, "labels": True, "instances": True}
    cameras = simulation.cameras
    pictures = cameras.renderer.draw(np.array([0]), cameras.mounts, width, height, **everything)
    return pictures._make(picture[0] for picture in pictures)


def rays(simulation, width=64, height=48):
    """The eye, and each pixel's offset from it at a depth of 1."""
    matrix = simulation.cameras.poses(np.array([0]), simulation.sensors.now)[0]
    focal_px = height / 2 / math.tan(math.radians(40))
    y, x = np.indices((height, width))
    optical = np.dstack([x - (width - 1) / 2, y - (height - 1) / 2, np.full(x.shape, focal_px)])
    return matrix[:3, 3], optical / focal_px @ matrix[:3, :3].T


def sheet(corners_m, uv, image):
    surface = Surface(np.float32(corners_m), QUAD, (1.0, 1.0, 1.0), 0, np.float32(uv))
    return Model((surface,), (Placement("sheet", 0, np.eye(4)),), (image,))


def test_depths_agree_with_trimesh(seed):
    model = clutter(seed, 40)
    simulation = scene_with(model, spawn=Pose(0.1, 0.2, 0, seed)).simulation
    eye_m, offsets = rays(simulation)
    lengths = np.linalg.norm(offsets, axis=-1, keepdims=True)
    true_m = distances_m(mesh_of(model), eye_m, (offsets / lengths).reshape(-1, 3))
    true_m = true_m.reshape(48, 64) / lengths[..., 0]
    # The ground sinks 0.1 mm further than a floor may lie, so that it hides none.
    is_seen = eye_m[2] + true_m * offsets[..., 2] > -STEP_M - 1e-4
    is_seen &= np.isfinite(true_m)
    pictures = view(simulation)
    assert is_seen.mean() > 0.05
    assert ((pictures.instances > 0) == is_seen).all()
    assert pictures.depth_m[is_seen] == pytest.approx(true_m[is_seen], abs=1e-3)


@pytest.mark.parametrize("size", [(33, 33), (200, 150)])
def test_tiny_triangles_leave_no_crack(size):
    ball, room = trimesh.creation.icosphere(5, 0.24), block((-1, -1, 0.01), (1, 1, 0.49))
    ball.apply_translation((0, 0, 0.25))
    for mesh in (ball, room.subdivide_to_size(0.04)):
        simulation = scene_with().simulation
        simulation.add_model(model_of(mesh))
        assert (view(simulation, *size).instances == FIRST_THING).all()


def test_an_image_is_upright_repeats_and_keeps_its_perspective():
    corners_m = np.array([(0.6, 0.5, 0.05), (2.6, -1.5, 0.05), (2.6, -1.5, 1.05), (0.6, 0.5, 1.05)])
    simulation = scene_with(
        sheet(corners_m, [(-1, -1), (1, -1), (1, 1), (-1, 1)], QUARTERS)
    ).simulation
    pictures, (eye_m, offsets) = view(simulation), rays(simulation)
    is_seen = pictures.instances == FIRST_THING
    x_m, _, z_m = (eye_m + offsets[is_seen] * pictures.depth_m[is_seen, None]).T
    column, row = np.floor([(x_m - 0.6) * 2, (z_m - 0.05) * 4]).astype(int) % 2
    assert is_seen.sum() > 500
    assert ((pictures.rgb[is_seen] > 100) == (QUARTERS[1 - row, column] > 100)).mean() > 0.999


def test_a_fine_image_fades_to_its_mean_colour_far_away():
    corners_m = [(9, 3, 0.1), (9, -3, 0.1), (9, -3, 5), (9, 3, 5)]
    model = sheet(corners_m, [(0, 0), (90, 0), (90, 90), (0, 90)], QUARTERS)
    pictures = view(scene_with(model).simulation)
    (colour,) = np.unique(pictures.rgb[pictures.instances == FIRST_THING], axis=0)
    assert colour[0] == colour[1] == colour[2] > 40
    assert model.faces()["rgb"] == pytest.approx(0.25)


@pytest.mark.parametrize("weather", ["sunny", "fog", "night", "rain"])
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_model_is_lit_and_hidden_as_a_box_is(weather, mirror):
    mesh = block((1.5, -1, 0), (2.5, 2, 1))
    mesh.faces = mesh.faces[:, ::mirror]
    model = Model((surface_of(mesh, GREY.rgb),), (Placement("crate", 0, np.eye(4)),))

    def picture(add_crate):
        def parts(builder):
            add_crate(builder)
            builder.box(Pose(1, 0.3), (0.1, 0.1, 2), GREY._replace(rgb=(0.1, 0.1, 0.9)))

        config = {"track_params": {"world.weather": weather}, "vehicle_id": puck(SQUARE).id}
        return view(start(track_of(parts), (puck(SQUARE),), **config).scene.simulation)

    imported = picture(lambda builder: builder.add_model(model))
    plain = picture(lambda builder: builder.box(Pose(2, 0.5), (1, 3, 1), GREY))
    assert np.abs(imported.rgb.astype(int) - plain.rgb)[plain.instances > 0].max() <= 2
    assert (imported.labels == plain.labels).all()
    assert imported.depth_m == pytest.approx(plain.depth_m, rel=1e-4)


@pytest.mark.parametrize("z_m", [-0.015, 0.0, 0.015])
def test_an_imported_floor_replaces_the_ground_and_a_later_sheet_covers_it(z_m):
    floor, rug = block((-99, -99, -1), (99, 99, z_m)), block((-9, -99, -1), (99, 0, z_m))
    pictures = view(scene_with(model_of(floor, rug)).simulation)
    assert (pictures.instances[25:, :32] == FIRST_THING).all()
    assert (pictures.instances[25:, 32:] == FIRST_THING + 1).all()
    assert (pictures.labels[25:] == Label.GROUND).all()


def test_placements_of_one_name_are_one_instance():
    surfaces = tuple(surface_of(block((2, y, 0), (3, y + 0.5, 1))) for y in (1, 0, -1))
    placements = tuple(Placement(name, n, np.eye(4)) for n, name in enumerate("aba"))
    other = model_of(block((2, -2, 0), (3, -1.5, 1)))
    row = view(scene_with(Model(surfaces, placements), other).simulation).instances[20]
    things = row[row > 0] - FIRST_THING
    assert things[np.diff(things, prepend=-1) != 0].tolist() == [0, 1, 0, 2]


def test_threads_change_no_pixel():
    specs = scene_with(clutter(3, 40), track_params={"world.weather": "rain"}).simulation.specs
    one, two = (view(Simulation(specs, threads), 480, 270) for threads in (1, 2))
    assert [picture.tobytes() for picture in one] == [picture.tobytes() for picture in two]


def test_a_model_gives_a_vehicles_shape_both_sides_of_each_triangle():
    mesh = Mesh()
    model_of(block((0, 0, 0), (1, 1, 1))).add_to(mesh)
    corners_m = mesh.faces()["corners_m"][:, :3]
    outwards = np.sum(trimesh.triangles.normals(corners_m)[0] * (corners_m[:, 0] - 0.5), axis=1)
    assert outwards.tolist() == [0.5, -0.5] * 12
