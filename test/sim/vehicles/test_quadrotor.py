import contextlib
import math
import random

import numpy as np
import pytest

from support.scenes import GREY, body_of, start, state_of, step, track_of
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Twist
from uavsim.sim.command import STOP, Command
from uavsim.sim.vehicles.quadrotor_params import QuadrotorParams

G_MPS2, MASS_KG, LAG_S = 9.81, 0.8, 0.04
HOVER = MASS_KG * G_MPS2 / 4 / 5.0  # of each rotor's 5 N
ROTORS = [f"rotor.{end}_{side}_norm" for end in ("front", "rear") for side in ("left", "right")]
NO_DRAG = {"airframe.linear_drag_kgps": 0, "airframe.square_drag_kgpm": 0}


def quadrotor(step_s, height_m=500.0, params=None, add_parts=lambda builder: None, seed=0):
    texts = {key: str(value) for key, value in (params or {}).items()}
    return start(
        track_of(add_parts, Pose(0.0, 0.0, height_m)),
        seed=seed,
        vehicle_id="vehicle.quadrotor.v1",
        vehicle_params={"camera.enabled": "false", **texts},
        flags={"sim.step_s": str(step_s)},
    )


def rotors(*shares):
    return Command(extensions=dict(zip(ROTORS, shares, strict=True)))


def flying(*velocity):
    return Command(twist=Twist(*velocity))


def test_it_falls_freely_once_the_rotors_have_run_down():
    state = state_of(step(quadrotor(2, params=NO_DRAG), rotors(0, 0, 0, 0)))
    assert state.velocity_mps == pytest.approx((0, 0, -G_MPS2 * (2 - LAG_S)), rel=1e-9)
    assert 500 - state.pose.z_m == pytest.approx(G_MPS2 * (2 - 2 * LAG_S + LAG_S**2), rel=1e-5)


@pytest.mark.parametrize("time_s", [1, 3, 8])
def test_a_fall_against_square_drag(time_s):
    params = NO_DRAG | {"airframe.square_drag_kgpm": 0.02, "rotor.lag_s": 0.001}
    state = state_of(step(quadrotor(time_s, params=params), rotors(0, 0, 0, 0)))
    terminal_mps = math.sqrt(MASS_KG * G_MPS2 / 0.02)
    phase = G_MPS2 * (time_s - 0.001) / terminal_mps
    assert (-state.velocity_mps[2], 500 - state.pose.z_m) == pytest.approx(
        (terminal_mps * math.tanh(phase), terminal_mps**2 / G_MPS2 * math.log(math.cosh(phase))),
        rel=1e-4,
    )


def test_a_fall_against_linear_drag():
    params = NO_DRAG | {"airframe.linear_drag_kgps": 0.4, "rotor.lag_s": 0.001}
    state = state_of(step(quadrotor(3, params=params), rotors(0, 0, 0, 0)))
    assert state.velocity_mps[2] == pytest.approx(2 * G_MPS2 * math.expm1(-2.999 / 2), rel=1e-4)


@pytest.mark.parametrize("command", [Command(), STOP, rotors(*[HOVER] * 4)])
def test_it_hovers_when_thrust_equals_weight(command):
    state = state_of(step(quadrotor(30, 2.0), command))
    assert state.pose == pytest.approx(Pose(0, 0, 2), abs=1e-9)
    assert [state.telemetry[key] for key in ROTORS] == pytest.approx([HOVER] * 4)


def test_a_rotor_lags_by_its_time_constant():
    telemetry = state_of(step(quadrotor(LAG_S), rotors(1, 1, 1, 1))).telemetry
    assert telemetry[ROTORS[0]] == pytest.approx(1 - (1 - HOVER) / math.e)


@pytest.mark.parametrize(
    ("stronger", "axis"), [((1, 0, 1, 0), 0), ((0, 0, 1, 1), 1), ((1, 0, 0, 1), 2)]
)
def test_a_stronger_pair_rolls_it_right_or_pitches_it_down_or_yaws_it_left(stronger, axis):
    state = state_of(step(quadrotor(0.2), rotors(*(HOVER + 0.01 * one for one in stronger))))
    assert list(np.sign(state.spin_radps)) == list(np.eye(3)[axis])
    assert state.pose[5 - axis] > 0


def test_the_rotors_come_together():
    with pytest.raises(InputError, match="front_right_norm: is required"):
        step(quadrotor(0.1), Command(extensions={ROTORS[0]: 1}))


def test_it_holds_a_velocity_along_every_axis():
    state = state_of(step(quadrotor(5), flying(2.0, -1.0, 0.5)))
    level = Pose(yaw_rad=state.pose.yaw_rad)
    assert level.to_body(state.velocity_mps) == pytest.approx((2, -1, 0.5), abs=1e-3)
    assert abs(state.pose.yaw_rad) < 0.05


def test_the_sticks_override_throttle():
    sticks = {"drone.pitch_norm": 0, "drone.roll_norm": 0.4, "drone.thrust_norm": -0.4}
    state = state_of(step(quadrotor(5), Command(1.0, extensions=sticks)))
    assert state.velocity_mps == pytest.approx((0, -2, -1), abs=1e-3)


def test_it_leans_into_a_steady_wind_and_keeps_its_place():
    state = state_of(step(quadrotor(20, params={"wind.speed_mps": 6, "wind.from_deg": 90}), STOP))
    drag_n = 0.1 * 6 + 0.02 * 6**2
    assert state.pose == pytest.approx(
        Pose(0, 0, 500, 0, math.atan(drag_n / (MASS_KG * G_MPS2))), abs=1e-6
    )
    assert state.telemetry["sensor.airspeed.mps"] == pytest.approx(6)


def test_gusts_have_their_strength_and_shake_it_only_a_little(seed):
    params = {"wind.speed_mps": 4, "wind.gust_mps": 1.5, "wind.gust_time_s": 0.5}
    runtime, winds_mps, offsets_m = quadrotor(1, params=params, seed=seed), [], []
    for _ in range(1000):
        offsets_m.append(math.dist(state_of(step(runtime, STOP)).pose[:3], (0, 0, 500)))
        own = runtime.scene.simulation.models[0].state[0]
        winds_mps.append([own[f"wind_{way}_mps"] for way in ("east", "north", "up")])
    assert np.mean(winds_mps, axis=0) == pytest.approx([0, -4, 0], abs=0.25)
    assert np.std(winds_mps, axis=0) == pytest.approx([1.5, 1.5, 0.75], rel=0.1)
    assert 0.005 < max(offsets_m) < 0.3


@pytest.mark.parametrize("roof_m", [0.0, 1.0])
def test_it_lands_stays_put_in_wind_and_takes_off(roof_m):
    def add_parts(builder):
        if roof_m:
            builder.box(Pose(), (3.0, 3.0, roof_m), GREY)

    runtime = quadrotor(4, 3.0, {"wind.speed_mps": 5}, add_parts)
    landed = state_of(step(runtime, flying(0, 0, -1.0)))
    assert landed.pose.z_m == pytest.approx(roof_m, abs=1e-5)
    parked = state_of(step(runtime, STOP))
    assert parked.pose == pytest.approx(landed.pose, abs=1e-9)
    assert (parked.telemetry["drone.landed"], parked.pose[4:]) == ("true", (0, 0))
    assert parked.telemetry[ROTORS[0]] == pytest.approx(0)
    risen = state_of(step(runtime, flying(0, 0, 1.0)))
    assert risen.pose.z_m > roof_m + 3
    assert (risen.telemetry["drone.landed"], body_of(runtime)["collisions"]) == ("false", 0)


def test_asked_to_travel_it_lifts_off_the_ground():
    state = state_of(step(quadrotor(5, 0.0), Command(0.4)))
    assert (state.speed_mps, state.pose.z_m) == pytest.approx((2, 0.15), abs=0.03)


def test_a_fall_to_the_ground_is_one_collision():
    runtime = quadrotor(3, 3.0)
    state = state_of(step(runtime, rotors(0, 0, 0, 0)))
    assert (state.pose.z_m, state.velocity_mps, body_of(runtime)["collisions"]) == (0, (0, 0, 0), 1)


def test_it_meets_a_ceiling_and_comes_straight_back():
    runtime = quadrotor(1, 1.0, add_parts=lambda b: b.box(Pose(0, 0, 2), (4, 4, 0.1), GREY))
    state = state_of(step(runtime, flying(0, 0, 2.0), times=3))
    assert (state.pose.z_m, state.velocity_mps[2]) == pytest.approx((2 - 0.12, 0), abs=1e-5)
    assert state_of(step(runtime, flying(0, 0, -1.0))).pose.z_m < 1.3


@pytest.mark.parametrize(("height_m", "passes"), [(0.9, False), (1.1, True)])
def test_a_wall_stops_it_only_below_its_top(height_m, passes):
    runtime = quadrotor(4, height_m, add_parts=lambda b: b.wall((3, -9), (3, 9), 1, 0.1, GREY))
    state = state_of(step(runtime, flying(2.0, 0, 0 if passes else -0.01)))
    assert (state.pose.x_m > 3, state.telemetry["drone.landed"]) == (passes, "false")


def test_stop_recovers_from_a_tumble(seed):
    runtime, stream = quadrotor(1), random.Random(seed)
    step(runtime, rotors(*(stream.random() for _ in ROTORS)), times=2)
    state = state_of(step(runtime, STOP, times=15))
    assert (*state.velocity_mps, *state.pose[4:]) == pytest.approx([0] * 5, abs=1e-3)
    assert state.pose.z_m > 400


@pytest.mark.parametrize("lag_s", [0.001, 0.2])
def test_the_loops_suit_quick_and_slow_rotors(lag_s):
    state = state_of(step(quadrotor(20, params={"rotor.lag_s": lag_s}), flying(3.0, 0, 1.0)))
    assert state.velocity_mps == pytest.approx((3, 0, 1), abs=0.01)


def test_no_allowed_figures_upset_it(seed):
    stream, schema = random.Random(seed), QuadrotorParams.model_json_schema()["properties"]
    for _ in range(30):
        params = {"rotor.lag_on_speed": str(stream.random() < 0.5)}
        for key in stream.sample(sorted(schema.keys() - params), len(schema) - 1):
            ends = schema[key].get("anyOf", [schema[key]])[0]
            least, most = ends["minimum"], ends["maximum"]
            # From one end of its range towards the other, as far as the rest allow.
            values = np.geomspace(least if least > 0 else 1e-6, most, 12)
            for value in stream.choice([(least, *values), (most, *values[::-1])]):
                with contextlib.suppress(InputError):
                    QuadrotorParams.parse(params | {key: str(value)})
                    params[key] = str(value)
                    break
        runtime = quadrotor(1, params=params)
        for _ in range(3):
            step(runtime, rotors(*(stream.random() for _ in ROTORS)))
            step(runtime, flying(*(stream.uniform(-99, 99) for _ in range(4))))
            assert np.isfinite(body_of(runtime).item()).all()
