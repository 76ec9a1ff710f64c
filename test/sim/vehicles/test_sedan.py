import contextlib
import math
import random

import numpy as np
import pytest
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_st import vehicle_dynamics_st

from support.scenes import GREY, body_of, start, state_of, step, track_of
from uavsim.errors import InputError
from uavsim.geometry.pose import Twist
from uavsim.sim.command import STOP, Command
from uavsim.sim.vehicles.sedan import SedanParams

G_MPS2 = 9.81
WHEELBASE_M, LOCK_RAD = 2.75, math.radians(35)


def sedan(step_s, params=None, track=None):
    texts = {key: str(value) for key, value in (params or {}).items()}
    return start(
        track or track_of(),
        vehicle_id="vehicle.sedan.v1",
        vehicle_params={"camera.enabled": "false", **texts},
        flags={"sim.step_s": str(step_s)},
    )


def cruise(speed_mps, steer=0.0):
    return Command(steer=steer, extensions={"drive.speed_mps": speed_mps})


def at_speed(speed_mps, step_s, params=None):
    runtime = sedan(step_s, params)
    body_of(runtime)["east_mps"] = speed_mps
    step(runtime, cruise(speed_mps), times=round(1 / step_s))
    return runtime


def commonroad_yaw_rates(car, speed_mps, angle_rad, ticks):
    """By the midpoint rule in steps of 0.1 ms. The wheels turn as fast as the car allows."""
    state, rates, step_s = np.array([0, 0, 0, speed_mps, 0, 0, 0], float), [], 1e-4
    for number in range(100 * ticks):
        inputs = [min(car.steering.v_max, (angle_rad - state[2]) / step_s), 0.0]
        halfway = state + step_s / 2 * np.array(vehicle_dynamics_st(state, inputs, car))
        state = state + step_s * np.array(vehicle_dynamics_st(halfway, inputs, car))
        if number % 100 == 99:
            rates.append(state[5])
    return np.array(rates)


@pytest.mark.parametrize(
    ("speed_mps", "angle_rad"), [(5, 0.1), (10, 0.06), (20, 0.02), (30, 0.008)]
)
def test_a_step_steer_follows_commonroad(speed_mps, angle_rad, record_property):
    car = parameters_vehicle2()
    runtime = at_speed(
        speed_mps,
        0.01,
        {
            "chassis.mass_kg": car.m,
            "chassis.yaw_inertia_kgm2": car.I_z,
            "chassis.front_axle_m": car.a,
            "chassis.rear_axle_m": car.b,
            "chassis.mass_height_m": car.h_s,
            "chassis.drag_area_m2": 0,
            "tyre.friction": car.tire.p_dy1,
            "tyre.front_stiffness_per_rad": -car.tire.p_ky1,
            "tyre.rear_stiffness_per_rad": -car.tire.p_ky1,
            "steering.rate_degps": math.degrees(car.steering.v_max),
        },
    )
    command = cruise(speed_mps, -angle_rad / LOCK_RAD)
    ours = np.array([state_of(step(runtime, command)).spin_radps[2] for _ in range(150)])
    theirs = commonroad_yaw_rates(car, speed_mps, angle_rad, len(ours))
    errors = np.abs(ours - theirs) / theirs[-1]
    record_property("worst_and_settled_error", (errors.max(), errors[-1]))
    assert errors.max() < 0.02


@pytest.mark.parametrize("speed_mps", [0.05, 1.0, -1.0])
def test_slowly_it_turns_as_its_geometry_says(speed_mps):
    state = state_of(step(sedan(5), cruise(speed_mps, -1.0)))
    forward_mps = state.pose.to_body(state.velocity_mps)[0]
    assert forward_mps == pytest.approx(speed_mps, abs=0.02)
    assert forward_mps / state.spin_radps[2] == pytest.approx(
        WHEELBASE_M / math.tan(LOCK_RAD), rel=0.01
    )


def test_it_understeers_by_its_gradient():
    state = state_of(step(at_speed(20, 1), cruise(20, -0.02 / LOCK_RAD), times=4))
    gradient = (1 / 16 - 1 / 22) / G_MPS2
    assert state.spin_radps[2] == pytest.approx(
        20 * 0.02 / (WHEELBASE_M + gradient * 20**2), rel=0.01
    )


def test_at_a_standstill_only_the_wheels_turn():
    runtime = sedan(0.25)
    states = [state_of(step(runtime, Command(steer=1.0))) for _ in range(3)]
    assert [state.telemetry["steering.angle_deg"] for state in states] == pytest.approx(
        [15, 30, 35]
    )
    assert states[-1].pose == state_of(step(runtime, Command(twist=Twist(0, 0, 0, 1)))).pose
    assert not any(states[-1].pose)


@pytest.mark.parametrize(("throttle", "top_mps"), [(1, 40), (-1, 5)])
def test_its_speed_is_governed(throttle, top_mps):
    assert state_of(step(sedan(30), Command(throttle))).speed_mps == pytest.approx(top_mps)


@pytest.mark.parametrize(("friction", "slowing_mps2"), [(1.0, 8.118), (0.3, 0.9 * 0.3 * G_MPS2)])
def test_braking_distance(friction, slowing_mps2):
    runtime = at_speed(20, 1, {"tyre.friction": friction, "chassis.drag_area_m2": 0})
    from_m = float(body_of(runtime)["x_m"])
    state = state_of(step(runtime, STOP, times=10))
    assert state.speed_mps == 0
    assert state.pose.x_m - from_m == pytest.approx(20**2 / 2 / slowing_mps2, rel=0.01)


@pytest.mark.parametrize("friction", [1.0, 0.3])
@pytest.mark.parametrize(("throttle", "brake"), [(1, 0), (0, 0), (0, 0.4), (0, 1)])
def test_at_the_limit_it_ploughs_on_and_does_not_spin(friction, throttle, brake):
    runtime = at_speed(30, 0.05, {"tyre.friction": friction, "chassis.drag_area_m2": 0})
    states = [state_of(step(runtime, Command(throttle, 1.0, brake))) for _ in range(60)]
    velocities_mps = np.array([state.velocity_mps for state in states])
    most_mps2 = np.linalg.norm(np.diff(velocities_mps, axis=0), axis=1).max() / 0.05
    assert 0.7 < most_mps2 / (friction * G_MPS2) <= 1.0
    fast = [state for state in states if state.speed_mps > 15]
    assert max(abs(state.telemetry["chassis.slip_angle_deg"]) for state in fast) < 10


def test_a_crash_takes_its_speed_and_it_can_back_away():
    runtime = sedan(8, track=track_of(lambda b: b.wall((30, -50), (30, 50), 2, 0.1, GREY)))
    assert state_of(step(runtime, Command(1.0))).speed_mps < 1e-6
    assert state_of(step(runtime, Command())).pose.x_m == pytest.approx(29.95 - 2.3, abs=1e-4)
    assert state_of(step(runtime, cruise(-1))).pose.x_m < 21
    assert body_of(runtime)["collisions"] == 1


def test_scraping_along_a_wall_gives_it_no_speed():
    runtime = sedan(0.05, track=track_of(lambda b: b.wall((0, 3), (500, 3), 2, 0.1, GREY)))
    body_of(runtime)["east_mps"] = 20
    speeds = [state_of(step(runtime, Command(steer=-0.3))).speed_mps for _ in range(300)]
    assert body_of(runtime)["collisions"] >= 1
    assert max(speeds) < 20
    assert speeds[-1] < 5


def test_brake_lights():
    runtime = sedan(0.1)
    lamps = []
    for command in (Command(0.5), Command(brake=0.5), Command()):
        step(runtime, command)
        lamps.append(int(body_of(runtime)["lamps_low"]))
    assert lamps == [0, 1, 0]


def test_no_allowed_figures_upset_it(seed):
    stream, schema = random.Random(seed), SedanParams.model_json_schema()["properties"]
    for _ in range(30):
        params = {"drive.all_wheels": stream.random() < 0.5}
        for key, one in schema.items():  # each goes to an end of its range, unless that contradicts
            ends = one.get("anyOf", [one])[0]
            trial = params | {key: ends.get(stream.choice(["minimum", "maximum"]), params.get(key))}
            with contextlib.suppress(InputError):
                SedanParams.parse({name: str(value) for name, value in trial.items()})
                params = trial
        runtime, before_mps = sedan(2, params), 0.0
        for _ in range(10):
            state = state_of(step(runtime, Command(stream.uniform(-1, 1), stream.uniform(-1, 1))))
            # The governor holds the forward speed. In a drift the whole is bounded by the grip.
            assert abs(state.pose.to_body(state.velocity_mps)[0]) < 110
            assert state.speed_mps - before_mps < 2 * 9.81 * params["tyre.friction"]
            before_mps = state.speed_mps
            assert np.isfinite(state.pose).all()
