"""What holds for every registered track."""

import dataclasses
import itertools
import math

import numpy as np
import pytest
import shapely

from support.scenes import CORRIDOR, KS0223, MAZE, body_of, footprint, solids, start
from uavsim.scenario.runtime.headless import metrics, run_to_end
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command
from uavsim.sim.config import SceneConfig
from uavsim.sim.descriptors import Agility, BodyShape
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.sim.simulation import Simulation
from uavsim.sim.vehicles.differential import drive_params
from uavsim.sim.world.weather import WEATHERS

CUSTOM, RACE = "track.custom.v1", "track.race.v1"
GATES = "track.gate_course.v1"
ON_THE_GROUND = {"course.min_sill_m": "0", "course.height_range_m": "0"}
CAR = dataclasses.replace(
    Catalog().vehicle(KS0223),
    id="vehicle.test_car.v1",
    params=drive_params(2.4, 5.0, 8.0, 105.0, 420.0),
    body=BodyShape(3.8, 1.65, 0.5),
    agility=Agility(2.4, math.radians(105.0)),
)
# Open ground has no route until it is given a road, and the cardboard tracks are of a robot's size.
# The junction's usual arms are longer than a robot drives in a run's five minutes.
NEEDS = {
    CUSTOM: {"world.roads": "0,0 0,9 8,12 smooth=1", "world.walls": "-3,0 -3,12"},
    "track.intersection.v1": {"intersection.arm_length_m": "60"},
    RACE: {"race.length_m": "50"},
    GATES: ON_THE_GROUND,
}
NEEDS_FOR_A_CAR = {
    **NEEDS,
    CORRIDOR: {"corridor.scale": "10"},
    MAZE: {"maze.corridor_width_m": "6"},
    RACE: {"race.length_m": "200", "race.width_m": "9"},
    GATES: ON_THE_GROUND | {"course.gate_size_m": "8"},
}

every_track = pytest.mark.parametrize("track", Catalog().tracks)


def world(track, seed, params=(), **flags):
    config = SceneConfig(
        track_id=track,
        track_params={**NEEDS.get(track, {}), **dict(params)},
        flags={f"randomisation.{kind}": level for kind, level in flags.items()},
    )
    return Blueprint(config, Catalog()).build(seed)[0]


def contents(layout):
    tables = (layout.boxes, layout.faces, layout.centre_lines_m)
    return *(t.tobytes() for t in tables), layout.spawn, layout.route, layout.look, layout.signals


def shapes(layout):
    return [layout.boxes[name].tolist() for name in layout.boxes.dtype.names[:8]]


def picture(spec):
    simulation = Simulation([spec])
    return simulation.cameras.renderer.draw(
        simulation.everyone, simulation.cameras.mounts, 160, 90
    ).rgb[0]


def test_the_catalog_is_in_the_order_that_clients_expect():
    assert [track.removeprefix("track.") for track in Catalog().tracks] == [
        "roadsystem_arena.v1",
        "roadsystem_realistic.v2",
        "basic_arena.v1",
        "cardboard_corridor.v1",
        "cardboard_maze.v1",
        "city_polygon.v1",
        "custom.v1",
        "parking_garage.v1",
        "intersection.v1",
        "race.v1",
        "gate_course.v1",
    ]


@pytest.mark.parametrize(
    ("track", "knots", "spawn"),
    [
        (
            "roadsystem_arena.v1",
            [(-6, -9), (-6, -2.2), (0.2, 2.8), (6.2, -2), (6, 7.2)],
            (-6, -8.5, 90),
        ),
        (
            "roadsystem_realistic.v2",
            [(-11, -14), (-11, -4), (-6, 4), (2, 8), (10, 2), (11, -7), (4, -13)],
            (-11, -11.8, 87),
        ),
        ("basic_arena.v1", [(0, -8), (0, -1), (6, -1), (6, 5)], (0, -7.5, 90)),
    ],
)
def test_the_roads_pass_through_their_documented_points(track, knots, spawn):
    spec = world(f"track.{track}", 0)
    line = shapely.multilinestrings(spec.layout.centre_lines_m.reshape(-1, 2, 2))
    assert shapely.distance(line, shapely.points(knots)).max() < 1e-9
    pose = spec.vehicles[0].start
    assert (pose.x_m, pose.y_m, math.degrees(pose.yaw_rad)) == pytest.approx(spawn)


@every_track
def test_a_seed_gives_one_layout_whatever_was_built_between(track, seed):
    first = contents(world(track, seed, level="heavy").layout)
    for weather in WEATHERS:
        world(track, seed + 1, {"world.weather": weather}, level="heavy")
    assert contents(world(track, seed, level="heavy").layout) == first


@every_track
def test_looks_change_the_picture_and_nothing_solid(track, seed):
    plain, other = (world(track, one, looks="off") for one in (seed, seed + 1))
    assert (plain.layout.look, plain.layout.boxes.tobytes()) == (
        other.layout.look,
        other.layout.boxes.tobytes(),
    )
    varied = [world(track, one, looks="heavy") for one in (seed, seed + 1)]
    assert all(shapes(spec.layout) == shapes(plain.layout) for spec in varied)
    assert np.mean(picture(varied[0]) != picture(varied[1])) > 0.3


@every_track
@pytest.mark.parametrize(
    ("vehicle", "needs"), [(KS0223, NEEDS), (CAR.id, NEEDS_FOR_A_CAR)], ids=["robot", "car"]
)
def test_the_follower_starts_free_and_drives_the_route_untouched(track, vehicle, needs, seed):
    runtime = start(
        track,
        [CAR],
        seed=seed,
        vehicle_id=vehicle,
        track_params=needs.get(track, {}),
        vehicle_params={"controller.profile": "waypoint_follower"},
    )
    assert footprint(body_of(runtime)).distance(solids(runtime)) > 0.05
    run_to_end(runtime.scene)
    assert (metrics(runtime.scene)["completed"], metrics(runtime.scene)["collisions"]) == (True, 0)


@every_track
def test_the_route_keeps_to_the_centre_lines(track):
    layout = world(track, 0).layout
    line = shapely.multilinestrings(layout.centre_lines_m.reshape(-1, 2, 2))
    assert shapely.distance(line, shapely.points(layout.route.waypoints_m)).max() < 1e-9


@every_track
def test_every_weather_looks_its_own_and_changes_nothing_solid(track):
    specs = {name: world(track, 0, {"world.weather": name}) for name in WEATHERS}
    assert all(shapes(spec.layout) == shapes(specs["sunny"].layout) for spec in specs.values())
    pictures = {name: picture(spec).astype(float) for name, spec in specs.items()}
    assert all(np.abs(a - b).mean() > 5 for a, b in itertools.combinations(pictures.values(), 2))
    assert 10 < pictures["night"].mean() < 0.5 * pictures["sunny"].mean()
    colourfulness = {name: np.ptp(rgb, axis=2).mean() for name, rgb in pictures.items()}
    assert colourfulness["fog"] < 0.8 * colourfulness["sunny"]


@every_track
def test_a_world_in_a_batch_equals_the_same_world_alone(track, seed):
    def run(specs, threads):
        simulation = Simulation(specs, threads)
        simulation.commands[:] = simulation.encode(0, Command(1.0, 0.05))
        simulation.advance(500)
        pixels = simulation.cameras.renderer.draw(
            simulation.everyone, simulation.cameras.mounts, 256, 144
        ).rgb
        return [
            (a.tobytes(), b.tobytes()) for a, b in zip(simulation.state.bodies, pixels, strict=True)
        ]

    specs = [
        world(track, seed + number, {"world.weather": weather}, level="heavy")
        for number, weather in enumerate(WEATHERS)
    ]
    assert run(specs, 2) == [run([spec], 1)[0] for spec in specs]
