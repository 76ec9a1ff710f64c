"""The same manoeuvres for each vehicle of the catalog."""

import math
import random

import numpy as np
import pytest
from numpy.lib.recfunctions import structured_to_unstructured

from support.scenes import GREY, body_of, footprint, solids, start, state_of, step, track_of
from uavsim.geometry.pose import Pose, Twist
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import STOP, Command
from uavsim.sim.config import SceneConfig
from uavsim.sim.render.project import STAND_IN_FACES
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.sim.simulation import Simulation

VEHICLES = Catalog().vehicles
ALOFT = Pose(0.0, 0.0, 1.0)
HEAVY = {"randomisation.motors": "heavy"}
GUSTY = {"wind.speed_mps": "3", "wind.gust_mps": "2"}

every_vehicle = pytest.mark.parametrize("vehicle", VEHICLES.values(), ids=VEHICLES)
DRIVEN = {name: vehicle for name, vehicle in VEHICLES.items() if vehicle.agility.top_speed_mps}
every_driven_vehicle = pytest.mark.parametrize("vehicle", DRIVEN.values(), ids=DRIVEN)


def begin(vehicle, step_s, track=None, flags=None, **config):
    return start(
        track or track_of(spawn=ALOFT),
        vehicle_id=vehicle.id,
        flags={"sim.step_s": str(step_s), **(flags or {})},
        **config,
    )


def yard(vehicle):
    """Tall walls, three body lengths from the start, and a crate."""
    half_m = 3 * vehicle.body.length_m
    corners = [(half_m, half_m), (-half_m, half_m), (-half_m, -half_m), (half_m, -half_m)]

    def add_parts(builder):
        for number, corner in enumerate(corners):
            builder.wall(corners[number - 1], corner, 1e4, 0.02, GREY)
        builder.box(Pose(half_m / 2, half_m / 2, 0, 0.4), (half_m / 4, half_m / 4, 1e4), GREY)

    return track_of(add_parts, ALOFT)


def wild_command(vehicle, stream):
    def value(low, high):
        return stream.choice([low, high, 0.0, stream.uniform(low, high)])

    if stream.random() < 0.3:
        size = stream.choice([1e-9, 1.0, 1e6])
        return Command(twist=Twist(*(size * value(-1, 1) for _ in range(4))))
    channels = vehicle.channels if stream.random() < 0.4 else ()
    return Command(
        value(-1, 1),
        value(-1, 1),
        value(0, 1) if stream.random() < 0.3 else 0.0,
        extensions={channel.id: value(channel.min, channel.max) for channel in channels},
    )


def test_the_catalog_order():
    arcade = [f"arcade.{colour}" for colour in ("blue", "red", "gray", "purple")]
    names = ["ks0223", "prometeo.sport", *arcade, "drone.simple", "sedan", "quadrotor"]
    names += ["parking_robot", "parking_robot.compact", "passive_car", "twin", "pedestrian"]
    names += ["f1tenth", "urdf", "road_user"]
    assert list(VEHICLES) == [f"vehicle.{name}.v1" for name in names]


@every_driven_vehicle
@pytest.mark.parametrize("way", [1, -1])
def test_straight(vehicle, way):
    pose = state_of(step(begin(vehicle, 3), Command(way * 0.5))).pose
    assert way * pose.x_m > 1
    assert (pose.y_m, pose.yaw_rad) == pytest.approx((0, 0), abs=1e-9)
    assert pose.z_m == pytest.approx(ALOFT.z_m * vehicle.body.flies, abs=0.01)


@every_driven_vehicle
@pytest.mark.parametrize(("steer", "left"), [(-0.3, 1), (0.3, -1)], ids=["left", "right"])
def test_turning(vehicle, steer, left):
    state = state_of(step(begin(vehicle, 2), Command(0.5, steer)))
    assert min(left * state.pose.y_m, left * state.pose.yaw_rad, left * state.spin_radps[2]) > 0.1


@every_driven_vehicle
def test_steering_is_limited(vehicle):
    full, beyond = (state_of(step(begin(vehicle, 3), Command(0.5, steer))) for steer in (1, 9))
    assert full == beyond
    runtime = begin(vehicle, 0.1)
    rates = [
        state_of(step(runtime, Command(twist=Twist(1, 0, 0, 99)))).spin_radps[2] for _ in range(30)
    ]
    assert 0 < max(rates) <= 1.01 * vehicle.agility.top_yaw_rate_radps


@every_driven_vehicle
@pytest.mark.parametrize(("way", "yaw_rate_radps"), [(1, 0.3), (1, -0.3), (-1, 0.3)])
def test_a_twist_is_held_even_by_uneven_motors(vehicle, way, yaw_rate_radps, seed):
    forward_mps = way * min(0.5 * vehicle.agility.top_speed_mps, 4.0)
    runtime = begin(vehicle, 6, flags=HEAVY, seed=seed)
    state = state_of(step(runtime, Command(twist=Twist(forward_mps, 0, 0, yaw_rate_radps))))
    level = Pose(yaw_rad=state.pose.yaw_rad)
    held = (level.to_body(state.velocity_mps)[0], state.pose.to_parent(state.spin_radps)[2])
    assert held == pytest.approx((forward_mps, yaw_rate_radps), rel=0.02)


@every_driven_vehicle
def test_motors_vary_with_the_seed_only_when_asked(vehicle, seed):
    def pose(seed, flags):
        return state_of(step(begin(vehicle, 1, flags=flags, seed=seed), Command(1.0))).pose

    assert pose(seed, {}) == pose(seed + 1, {})
    assert pose(seed, HEAVY) != pose(seed + 1, HEAVY)


@every_vehicle
@pytest.mark.parametrize("height_m", [0.0, 0.2])
def test_nothing_moves_unasked(vehicle, height_m, seed):
    track = track_of(spawn=Pose(1.0, 2.0, height_m, 0.7))
    runtime = begin(vehicle, 5, track, HEAVY, seed=seed)
    before = body_of(runtime).item()[:6]
    state = state_of(step(runtime, STOP))
    assert (state.pose, state.velocity_mps, state.spin_radps) == (before, (0, 0, 0), (0, 0, 0))
    assert body_of(runtime)["collisions"] == 0


@every_driven_vehicle
def test_stop(vehicle, seed):
    runtime = begin(vehicle, 8, flags=HEAVY, seed=seed)
    assert state_of(step(runtime, Command(1.0, 0.05))).speed_mps > 0.5
    stopped, later = (state_of(step(runtime, STOP)) for _ in range(2))
    assert (*stopped.velocity_mps, *stopped.spin_radps) == pytest.approx([0] * 6, abs=1e-4)
    assert later.pose == pytest.approx(stopped.pose, abs=1e-4)


@every_driven_vehicle
def test_a_full_brake_holds_it_whatever_else_is_asked(vehicle):
    channels = {one.id: one.max for one in vehicle.channels if not one.id.startswith("chassis.")}
    twist = Twist(1, 1, 1, 1)
    for command in (Command(), Command(1, 1), Command(twist=twist), Command(extensions=channels)):
        runtime = begin(vehicle, 2)
        before = body_of(runtime).item()[:6]
        assert state_of(step(runtime, command._replace(brake=1.0))).pose == pytest.approx(before)


@every_vehicle
def test_an_empty_command_moves_nothing(vehicle):
    runtime = begin(vehicle, 2)
    before = body_of(runtime).item()[:6]
    assert state_of(step(runtime, Command())).pose == pytest.approx(before)


@every_driven_vehicle
@pytest.mark.parametrize("slant_m", [0.0, 1.0], ids=["head-on", "slanted"])
def test_no_wall_is_crossed_at_top_speed_in_the_longest_step(vehicle, slant_m):
    away_m = 18 * vehicle.agility.top_speed_mps
    ends = (away_m - 1e3 * slant_m, -1e3), (away_m + 1e3 * slant_m, 1e3)
    track = track_of(lambda builder: builder.wall(*ends, 50.0, 0.001, GREY), ALOFT)
    runtime = begin(vehicle, 30, track, vehicle_params={"crash.speed_mps": "1000"})  # it pushes on
    pose = state_of(step(runtime, Command(1.0))).pose
    assert body_of(runtime)["collisions"] >= 1
    assert pose.x_m < away_m + slant_m * pose.y_m
    assert not footprint(body_of(runtime)).intersects(solids(runtime))


@every_vehicle
def test_telemetry_has_the_declared_keys(vehicle):
    telemetry = state_of(step(begin(vehicle, 0.5), Command(0.5))).telemetry
    assert sorted(telemetry) == sorted(vehicle.entry().telemetry_keys)


@every_vehicle
def test_wild_commands_leave_it_finite_and_outside_the_walls(vehicle, seed):
    flags = {"randomisation.level": "heavy"}
    runtime = begin(vehicle, 0.5, yard(vehicle), flags, seed=seed, vehicle_params=GUSTY)
    stream, walls = random.Random(seed), solids(runtime)
    for _ in range(200):
        state = state_of(step(runtime, wild_command(vehicle, stream)))
        numbers = [value for value in state.telemetry.values() if not isinstance(value, str)]
        own = structured_to_unstructured(runtime.scene.simulation.models[0].state)[0]
        assert np.isfinite([*body_of(runtime).item(), *own, *numbers]).all()
        assert max(map(abs, state.pose[:2])) < 3 * vehicle.body.length_m
        assert state.pose.z_m >= 0
        assert not footprint(body_of(runtime)).intersects(walls)


def blueprint_of(vehicle):
    track = yard(vehicle)
    config = SceneConfig(
        track_id=track.id,
        vehicle_id=vehicle.id,
        vehicle_params=GUSTY,
        flags={"randomisation.level": "heavy"},
    )
    return Blueprint(config, Catalog([track]))


def driven(simulation, seeds):
    """Each world's body and own state, after commands that depend on its seed alone."""
    streams, (model,) = [random.Random(seed) for seed in seeds], simulation.models
    for _ in range(12):
        for index, stream in enumerate(streams):
            command = wild_command(model.descriptor, stream)
            simulation.commands[index] = simulation.encode(index, command)
        simulation.advance(40)
    pairs = zip(simulation.state.bodies, model.state, strict=True)
    return [body.tobytes() + own.tobytes() for body, own in pairs]


@every_vehicle
def test_a_world_in_a_batch_equals_the_same_world_alone(vehicle, seed):
    blueprint, seeds = blueprint_of(vehicle), range(100 * seed, 100 * seed + 5)
    batch = driven(Simulation([blueprint.build(one)[0] for one in seeds]), seeds)
    assert batch == [driven(Simulation(blueprint.build(one)), [one])[0] for one in seeds]


@every_vehicle
def test_a_reset_keeps_nothing_of_the_last_episode(vehicle, seed):
    blueprint = blueprint_of(vehicle)
    used = Simulation(blueprint.build(0))
    driven(used, [0])
    used.reset_world(0, blueprint.build(seed)[0])
    assert driven(used, [seed]) == driven(Simulation(blueprint.build(seed)), [seed])


@every_driven_vehicle
@pytest.mark.parametrize("height_m", [0.0, 2.0])
def test_the_waypoint_follower_completes_a_route(vehicle, height_m):
    side_m = max(10 * vehicle.body.length_m, 3.0)
    corners = ((0, 0), (0, 1), (1, 1), (1, 2), (0, 2))
    runtime = begin(
        vehicle,
        1,
        vehicle_params={"controller.profile": "waypoint_follower"},
        track_params={
            "route.waypoints": ";".join(f"{x * side_m},{height_m},{z * side_m}" for x, z in corners)
        },
    )
    limit_s = 30 + math.ceil(12 * side_m / vehicle.agility.top_speed_mps)
    assert any(step(runtime).agents[0].done for _ in range(limit_s))
    assert body_of(runtime)["collisions"] == 0


@every_vehicle
def test_its_shape_is_light_and_keeps_to_its_box(vehicle):
    corners_m = begin(vehicle, 1).scene.simulation.cameras.faces_of(0)[STAND_IN_FACES:]["corners_m"]
    assert 50 < len(corners_m) <= 260
    length_m, width_m, height_m = vehicle.body[:3]
    assert (np.abs(corners_m[..., :2]) <= (length_m / 2, width_m / 2)).all()
    assert corners_m[..., 2].min() >= 0
    # The arcade cars collide up to their bumpers only, and their camera is above that too.
    assert vehicle.camera.up_m > height_m or corners_m[..., 2].max() <= height_m
