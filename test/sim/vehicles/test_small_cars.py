"""The Ackermann model at other sizes than the sedan's, and the F1TENTH car."""

import math
from pathlib import Path

import numpy as np
import pytest
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2

from sim.vehicles.test_sedan import commonroad_yaw_rates, cruise
from support.plugins import files_of
from support.scenes import body_of, start, state_of, step, track_of
from uavsim.envs.single import SimEnv
from uavsim.errors import InputError
from uavsim.nodes.views.rigs import rig_of
from uavsim.plugins.building import from_data
from uavsim.plugins.source import PluginSource
from uavsim.sim.command import Command
from uavsim.sim.sensors.suite import range_mount

SEDAN, F1TENTH = "vehicle.sedan.v1", "vehicle.f1tenth.v1"
SCALE = 0.58 / 4.6


def car(vehicle_id, step_s=1, params=(), plugins=()):
    texts = {key: str(value) for key, value in dict(params).items()}
    flags = {"sim.step_s": str(step_s)}
    return start(track_of(), plugins, vehicle_id=vehicle_id, vehicle_params=texts, flags=flags)


def plugin(**descriptor):
    files = files_of(descriptor={"base": SEDAN, "params": {}, "body": {}, **descriptor})
    return from_data(PluginSource(Path("small"), files, files.__getitem__))


def small_sedan(way):
    if way == "length":
        return car(SEDAN, params={"body.length_m": 0.58})
    if way == "axles":
        axles = {"chassis.front_axle_m": 1.3 * SCALE, "chassis.rear_axle_m": 1.45 * SCALE}
        return car(SEDAN, params=axles)
    own = plugin(body={"lengthM": 0.58})
    return car(own.id, plugins=[own])


@pytest.mark.parametrize("way", ["length", "axles", "plugin"])
def test_everything_follows_the_size(way):
    runtime = small_sedan(way)
    simulation, (agent,) = runtime.scene.simulation, runtime.scene.agents
    radius_m = SCALE * 2.75 / math.tan(math.radians(35))
    assert agent.agility.turning_radius_m == pytest.approx(radius_m)
    assert agent.params.build.mass_kg == pytest.approx(1500 * SCALE**3)
    assert agent.params.build.yaw_inertia_kgm2 == pytest.approx(2600 * SCALE**5)
    assert body_of(runtime)["half_width_m"] == pytest.approx(0.9 * SCALE)
    assert simulation.cameras.mount_of(0).up_m == pytest.approx(1.3 * SCALE)
    assert range_mount(agent).ahead_m == pytest.approx(0.29)
    assert np.abs(simulation.cameras.faces_of(0)["corners_m"]).max() == pytest.approx(0.29)
    state = state_of(step(runtime, cruise(0.3, -1.0), times=3))
    forward_mps = state.pose.to_body(state.velocity_mps)[0]
    assert forward_mps / state.spin_radps[2] == pytest.approx(radius_m, rel=0.01)


@pytest.mark.parametrize("vehicle_id", [SEDAN, F1TENTH])
def test_a_stretched_car_has_round_wheels_on_its_axles(vehicle_id):
    size = {"body.length_m": 1, "body.height_m": 0.2, "chassis.front_axle_m": 0.35}
    scene = car(vehicle_id, params=size).scene
    links = {link.name: link for link in rig_of(scene.simulation, scene.agents[0]).links}
    assert sum(link.motion == "wheel" for link in links.values()) == 4
    assert links["front_left_steering"].origin_m[0] == pytest.approx(0.35, abs=1e-4)


@pytest.mark.parametrize(
    ("key", "value", "other"),
    [
        ("chassis.front_axle_m", 1.3, "body.length_m"),
        ("chassis.rear_axle_m", 0.005, "chassis.front_axle_m"),
        ("chassis.mass_height_m", 0.55, "body.height_m"),
        ("chassis.mass_kg", 1500, "body.length_m"),
        ("chassis.yaw_inertia_kgm2", 2600, "chassis.mass_kg"),
        ("chassis.drag_area_m2", 0.65, "body.width_m"),
    ],
)
def test_figures_that_contradict_each_other_are_refused_by_name(key, value, other):
    message = f"{key} = {value} contradicts .*{other} = "
    with pytest.raises(InputError, match=message):
        car(SEDAN, params={"body.length_m": 0.58, key: value})
    with pytest.raises(InputError, match=message):
        plugin(body={"lengthM": 0.58}, params={key: str(value)})


def test_a_plugin_gives_a_side_only_once():
    with pytest.raises(InputError, match="under body too"):
        plugin(body={"lengthM": 0.58}, params={"body.length_m": "1"})


def test_a_curriculum_may_vary_all_but_the_body():
    env = SimEnv(scenario="learn-race", observations=["motion"])
    varied = {"chassis.mass_kg": 3, "tyre.friction": 0.6, "chassis.front_axle_m": 0.147}
    env.reset(seed=0, options={"settings": varied})
    assert env.batch.simulation.models[0].params["friction"][0] == 0.6
    with pytest.raises(InputError, match="a vehicle's shape"):
        env.reset(options={"settings": {"body.length_m": 0.7}})


def test_its_usual_lidar_is_fitted_on_request():
    def lidar(params):
        return car(F1TENTH, params=params).scene.agents[0].sensors.lidar

    assert not lidar({}).fitted
    usual, own = lidar({"lidar.enabled": True}), lidar({"lidar.beams": 9})
    assert (usual.beams, usual.max_m, round(math.radians(usual.fov_deg), 3)) == (1080, 30, 4.7)
    assert (own.beams, own.max_m) == (9, 30)


def test_four_driven_wheels_use_the_whole_grip():
    speeds_mps = [
        state_of(step(car(F1TENTH, 0.5, {"drive.all_wheels": on}), Command(1.0))).speed_mps
        for on in (True, False)
    ]
    assert speeds_mps[0] / 0.5 == pytest.approx(0.9 * 1.0489 * 9.81, rel=0.03)
    assert speeds_mps[1] < 0.5 * speeds_mps[0]


def f1tenth_in_commonroad():
    """The figures of f1tenth_gym. CommonRoad has one stiffness for both axles."""
    model = parameters_vehicle2()
    model.m, model.I_z, model.a, model.b, model.h_s = 3.74, 0.04712, 0.15875, 0.17145, 0.074
    model.tire.p_dy1, model.tire.p_ky1 = 1.0489, -4.718 * 1.0489
    return model


@pytest.mark.parametrize(("speed_mps", "angle_rad"), [(1, 0.1), (3, 0.1), (8, 0.008)])
def test_an_f1tenth_step_steer_follows_commonroad(speed_mps, angle_rad, record_property):
    alike = {"tyre.rear_stiffness_per_rad": 4.718 * 1.0489, "chassis.drag_area_m2": 0}
    # The wheels turn evenly through a tick, so a step should take whole ticks.
    alike["steering.rate_degps"] = math.degrees((model := f1tenth_in_commonroad()).steering.v_max)
    runtime = car(F1TENTH, 0.01, {"camera.enabled": False, **alike})
    body_of(runtime)["east_mps"] = speed_mps
    command = cruise(speed_mps, -angle_rad / math.radians(24))
    ours = np.array([state_of(step(runtime, command)).spin_radps[2] for _ in range(50)])
    theirs = commonroad_yaw_rates(model, speed_mps, angle_rad, len(ours))
    errors = np.abs(ours - theirs) / theirs[-1]
    record_property("worst_and_settled_error", (errors.max(), errors[-1]))
    assert errors.max() < 0.02
