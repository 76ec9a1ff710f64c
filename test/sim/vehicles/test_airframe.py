"""Quadrotors of every size: the rigid body, the rate loop, and crashes."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from support.scenes import GREY, body_of, start, state_of, step, track_of
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Twist
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.headless import failures, metrics, run_to_end
from uavsim.sim.command import STOP, Command
from uavsim.sim.config import AgentConfig

G_MPS2, QUADROTOR = 9.81, "vehicle.quadrotor.v1"
ROTORS = [f"rotor.{end}_{side}_norm" for end in ("front", "rear") for side in ("left", "right")]
RATES = [f"body_rate.{name}_norm" for name in ("thrust", "roll", "pitch", "yaw")]
CRAZYFLIE = dict(load_scenario("crazyflie").config.vehicle_params)
UNEVEN = {
    **CRAZYFLIE,
    "airframe.mass_kg": 1.5,
    "airframe.arm_m": 0.25,
    "airframe.inertia_xx_kgm2": 0.015,
    "airframe.inertia_yy_kgm2": 0.025,
    "airframe.inertia_zz_kgm2": 0.036,
    "airframe.linear_drag_kgps": 0.3,
    "airframe.substeps": 10,
    "airframe.spin_damping_per_s": 0.3,
    "rotor.max_thrust_n": 9,
    "rotor.edgewise_drag_kgps": 0.2,
    "rotor.axial_drag_kgps": 0.4,
    "rotor.lag_on_speed": "false",
}
FRAMES = {"default": {}, "crazyflie": CRAZYFLIE, "uneven": UNEVEN, "tiny": {"airframe.arm_m": 0.02}}
every_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


def quadrotor(step_s, params=(), height_m=500.0, add_parts=lambda builder: None):
    return start(
        track_of(add_parts, Pose(0.0, 0.0, height_m)),
        vehicle_id=QUADROTOR,
        vehicle_params={"camera.enabled": "false"} | {k: str(v) for k, v in dict(params).items()},
        flags={"sim.step_s": str(step_s)},
    )


def channels(keys, *values):
    return Command(extensions=dict(zip(keys, values, strict=True)))


def thrown(pose, velocity_mps, **options):
    runtime = quadrotor(0.1, **options)
    runtime.scene.simulation.teleport(0, pose, velocity_mps, (0.0, 0.0, 0.0))
    return runtime


def newton_euler(frame):
    """The rates of position, velocity, quaternion, spin and what lags in each rotor."""
    own = {key.split(".")[1]: value for key, value in frame.items()}
    power = 2 if own.pop("lag_on_speed") == "true" else 1
    own = {key: float(value) for key, value in own.items()}
    inertia = np.array([own[f"inertia_{axes}_kgm2"] for axes in ("xx", "yy", "zz")])
    hubs_m = np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]]) * own["arm_m"] / 2**0.5
    levers_m = np.cross(hubs_m, [0, 0, 1]) + np.outer([1, -1, -1, 1], [0, 0, own["torque_ratio_m"]])
    drag_kgps = [own[f"{way}_drag_kgps"] for way in ("edgewise", "edgewise", "axial")]

    def rates(_time_s, values, shares):
        _, velocity, quaternion, spin, lagging = np.split(values, [3, 6, 10, 13])
        thrusts_n = lagging**power * own["max_thrust_n"]
        attitude = Rotation.from_quat(quaternion)
        airs_mps = attitude.inv().apply(velocity) + np.cross(spin, hubs_m)
        drags_n = -airs_mps * drag_kgps * np.sqrt(lagging**power)[:, None]
        force_n = attitude.apply(drags_n.sum(0) + np.array([0, 0, thrusts_n.sum()]))
        force_n -= own["linear_drag_kgps"] * velocity
        torque_nm = thrusts_n @ levers_m + np.cross(hubs_m, drags_n).sum(0)
        torque_nm -= np.cross(spin, inertia * spin)
        vector, scalar = quaternion[:3], quaternion[3]
        return np.concatenate([
            velocity,
            force_n / own["mass_kg"] - [0, 0, G_MPS2],
            (scalar * spin + np.cross(vector, spin)) / 2,
            [-vector @ spin / 2],
            torque_nm / inertia - own["spin_damping_per_s"] * spin,
            (shares ** (1 / power) - lagging) / own["lag_s"],
        ])  # fmt: skip

    hover = own["mass_kg"] * G_MPS2 / 4 / own["max_thrust_n"]
    return rates, hover, np.array([0, 0, 500, *[0] * 6, 1, 0, 0, 0, *[hover ** (1 / power)] * 4])


@pytest.mark.parametrize("frame", [CRAZYFLIE, UNEVEN], ids=["crazyflie", "uneven"])
def test_a_tumble_follows_the_equations_of_a_rigid_body(frame, seed):
    (rates, hover, values), runtime = newton_euler(frame), quadrotor(0.1, frame)
    for shares in hover * np.random.default_rng(seed).uniform(0.7, 1.3, (10, 4)):
        values = solve_ivp(rates, (0, 0.1), values, args=(shares,), rtol=1e-7, atol=1e-9).y[:, -1]
        state = state_of(step(runtime, channels(ROTORS, *shares)))
    gap = Rotation.from_euler("ZYX", state.pose[3:]).inv() * Rotation.from_quat(values[6:10])
    assert math.dist(state.pose[:3], values[:3]) < 0.005
    assert gap.magnitude() < 0.02
    assert math.dist(state.spin_radps, values[10:13]) < 0.01 * math.hypot(*values[10:13]) + 0.01


def test_a_free_tumble_about_the_middle_axis_keeps_its_energy_and_momentum():
    drags = ("airframe.spin_damping_per_s", "rotor.edgewise_drag_kgps", "rotor.axial_drag_kgps")
    runtime = quadrotor(5, UNEVEN | dict.fromkeys(drags, 0))
    runtime.scene.simulation.teleport(0, Pose(z_m=500), (0, 0, 0), spin := (0.5, 8.0, 0.5))
    state, inertia = state_of(step(runtime, channels(ROTORS, 0, 0, 0, 0))), (0.015, 0.025, 0.036)
    assert np.square(state.spin_radps) @ inertia == pytest.approx(np.square(spin) @ inertia)
    momentum = state.pose.to_parent(np.multiply(state.spin_radps, inertia))
    assert momentum == pytest.approx(np.multiply(spin, inertia), abs=0.004)


@every_frame
def test_the_velocity_loop_flies_it_from_the_ground_and_back(frame):
    runtime = quadrotor(6, frame, 0.0)
    state = state_of(step(runtime, Command(twist=Twist(2.0, -1.0, 0.5, 0.0))))
    assert Pose(yaw_rad=state.pose.yaw_rad).to_body(state.velocity_mps) == pytest.approx(
        (2, -1, 0.5), abs=0.01
    )
    telemetry = state_of(step(runtime, Command(twist=Twist(up_mps=-9.0)))).telemetry
    assert (telemetry["drone.landed"], telemetry["drone.crashed"]) == ("true", "false")


@every_frame
@pytest.mark.parametrize("rates", [(0.5, 0, 0), (0, 0.5, 0), (0, 0, 0.5), (0.3, -0.2, 0.4)])
def test_the_rate_loop_holds_each_rate_without_ringing(frame, rates):
    runtime = quadrotor(0.02, frame | {"body_rate.roll_pitch_degps": 400})
    wanted_radps = np.radians(rates) * (400, 400, 180)
    spins = [state_of(step(runtime, channels(RATES, 0.5, *rates))).spin_radps for _ in range(40)]
    assert spins[-1] == pytest.approx(wanted_radps, abs=0.01)
    assert spins[9][:2] == pytest.approx(wanted_radps[:2], abs=0.35)
    assert (np.abs(spins) <= 1.05 * np.abs(wanted_radps) + 0.05).all()


def test_positive_rates_roll_it_right_pitch_it_down_and_yaw_it_left():
    state = state_of(step(quadrotor(0.3), channels(RATES, 0.4, 0.1, 0.1, 0.1)))
    assert state.velocity_mps[0] > 0 > state.velocity_mps[1]
    assert min(state.pose[3:]) > 0


def test_thrust_is_a_share_of_all_four_rotors():
    state = state_of(step(quadrotor(5, height_m=2), channels(RATES, 0.8 * G_MPS2 / 20, 0, 0, 0)))
    assert state.pose == pytest.approx(Pose(z_m=2), abs=1e-9)


def test_a_rate_does_not_lift_it_off_the_ground():
    state = state_of(step(quadrotor(2, height_m=0), channels(RATES, 0.1, 1, 1, 1)))
    assert (state.pose, state.telemetry[ROTORS[0]]) == (Pose(), pytest.approx(0.1))


def test_the_rates_come_together_and_a_brake_ends_them():
    with pytest.raises(InputError, match=r"body_rate.roll_norm: is required"):
        step(quadrotor(0.1), channels(RATES[:1], 1))
    braking = channels(RATES, 1, 1, 1, 1)._replace(brake=1.0)
    assert state_of(step(quadrotor(1), braking)).pose == pytest.approx(Pose(z_m=500), abs=1e-9)


def test_its_body_looks_and_camera_scale_with_the_arm_alone():
    usual, light, small = (
        quadrotor(1, params).scene.simulation
        for params in ({}, {"airframe.mass_kg": 0.3}, CRAZYFLIE)
    )
    assert light.agents[0].built is usual.agents[0].built
    scale = 0.043 / math.hypot(0.095, 0.095)
    for of in (
        lambda one: one.state.bodies[["half_length_m", "half_width_m", "height_m"]][0].item(),
        lambda one: one.cameras.faces_of(0)["corners_m"],
        lambda one: one.cameras.mount_of(0)[:3],
    ):
        assert np.array(of(small)) == pytest.approx(scale * np.array(of(usual)))


@pytest.mark.parametrize(
    ("params", "key"),
    [
        ({"airframe.arm_m": 0.134, "airframe.mass_kg": 2.04}, "airframe.mass_kg"),
        ({"airframe.arm_m": 0.134, "rotor.max_thrust_n": 1.9}, "rotor.max_thrust_n"),
        ({"airframe.arm_m": 0.043, "airframe.mass_kg": 0.8}, "airframe.mass_kg"),
        ({"airframe.inertia_xx_kgm2": 1.43e-5}, "airframe.inertia_xx_kgm2"),
        ({"airframe.inertia_yy_kgm2": 4}, "airframe.inertia_yy_kgm2"),
        ({"airframe.inertia_zz_kgm2": 0.01}, "airframe.inertia_zz_kgm2"),
        ({"rotor.axial_drag_kgps": 2}, "rotor.axial_drag_kgps"),
    ],
)
def test_figures_that_cannot_fly_are_refused_by_name(params, key):
    with pytest.raises(InputError, match=f"^{key}: ") as raised:
        quadrotor(1, params)
    assert raised.value.key == key


def a_wall(builder):
    builder.wall((1, -99), (1, 99), 9, 0.1, GREY)


def a_roof(builder):
    builder.box(Pose(), (9.0, 9.0, 1.0), GREY)


@pytest.mark.parametrize(
    ("pose", "velocity_mps", "add_parts", "crashes"),
    [
        (Pose(z_m=0.01), (0, 0, -2.9), a_wall, False),
        (Pose(z_m=0.01), (0, 0, -3.1), a_wall, True),
        (Pose(z_m=1.01), (0, 0, -3.1), a_roof, True),
        (Pose(0.76, 0, 2), (2.9, 0, 0), a_wall, False),
        (Pose(0.76, 0, 2), (3.1, 0, 0), a_wall, True),
        (Pose(0.76, 0, 2), (1.5, 9, 0), a_wall, False),
        (Pose(z_m=0.001, roll_rad=1.0), (0, 0, -0.5), a_wall, False),
        (Pose(z_m=0.001, roll_rad=1.1), (0, 0, -0.5), a_wall, True),
        (Pose(z_m=1.001, pitch_rad=0.8, roll_rad=0.8), (0, 0, -0.5), a_roof, True),
        (Pose(0.76, 0, 2, roll_rad=3.0), (1, 0, 0), a_wall, False),
    ],
)
def test_a_crash_is_a_hard_hit_or_a_tipped_touchdown(pose, velocity_mps, add_parts, crashes):
    runtime = thrown(pose, velocity_mps, add_parts=add_parts)
    report = step(runtime, STOP).agents[0]
    assert (report.done, report.state.telemetry["drone.crashed"]) == (crashes, str(crashes).lower())
    assert body_of(runtime)["collisions"] >= crashes


def test_a_wreck_falls_obeys_nothing_and_fails_the_run_until_it_is_put_back():
    runtime = thrown(Pose(0, 0, 2), (6, 0, 0), add_parts=a_wall)
    run_to_end(scene := runtime.scene)
    assert (scene.tick, list(failures(scene))) == (20, ["ego has crashed"])
    assert (metrics(scene)["crashes"], metrics(scene)["agents"][0]["crashed"]) == (1, True)
    for command in (STOP, channels(RATES, 1, 0, 0, 0), channels(ROTORS, 1, 1, 1, 1)):
        state = state_of(step(runtime, command, times=15))
        assert (state.pose.z_m, state.telemetry[ROTORS[0]]) == pytest.approx((0, 0), abs=1e-9)
    scene.simulation.teleport(0, Pose(z_m=2), (0, 0, 0), (0, 0, 0))
    assert state_of(step(runtime, STOP, times=10)).pose.z_m == pytest.approx(2)


def test_a_wreck_slides_along_a_thin_wall_and_not_into_it():
    def a_sheet(builder):
        builder.wall((-98, -99), (100, 99), 50, 0.001, GREY)

    runtime = thrown(Pose(z_m=1), (6, 0, 0), add_parts=a_sheet)
    pose = state_of(step(runtime, STOP, times=30)).pose
    assert (1 + pose.y_m - pose.x_m - 0.36) / math.sqrt(2) - 0.0005 > -1e-9
    assert runtime.scene.observer.crashed(0)


def test_the_limits_of_a_crash_are_settings():
    sturdy = {"crash.speed_mps": 1000, "crash.tilt_deg": 180}
    runtime = thrown(Pose(z_m=0.1, roll_rad=math.pi), (0, 0, -30), params=sturdy)
    assert not step(runtime, STOP, times=5).agents[0].done


@pytest.mark.parametrize(("speeds_mps", "crashes"), [((2, -2), True), ((6, 4), False)])
def test_between_two_aircraft_the_closing_speed_counts(speeds_mps, crashes):
    runtime = start(track_of(), vehicle_id=QUADROTOR, agents=(AgentConfig("a"), AgentConfig("b")))
    for index, speed_mps in enumerate(speeds_mps):
        runtime.scene.simulation.teleport(
            index, Pose(0.37 * index, 0, 5), (speed_mps, 0, 0), (0, 0, 0)
        )
    runtime.scene.simulation.advance(1)
    assert body_of(runtime)["collisions"] == 1
    assert [runtime.scene.observer.crashed(index) for index in (0, 1)] == [crashes] * 2


def test_a_snapshot_keeps_a_crash():
    runtime, other = Runtime(), Runtime()
    load_scenario("quadrotor-hover").start(runtime)
    step(runtime, channels(ROTORS, 0, 0, 0, 0), times=30)
    other.restore(runtime.snapshot())
    assert all(step(one, STOP).agents[0].done for one in (runtime, other))
    assert other.scene.simulation.state_hash() == runtime.scene.simulation.state_hash()
