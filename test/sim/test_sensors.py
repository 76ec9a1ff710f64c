import math

import numpy as np
import pymap3d
import pytest
import shapely

from support.scenes import CORRIDOR, GREY, MAZE, footprint, solids, start, state_of, step, track_of
from uavsim.geometry.pose import Pose, Twist
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig
from uavsim.sim.world.surfaces import Label

TICK = {"sim.step_s": "0.01"}
NOISY = {
    "lidar.noise_m": "0.01",
    "imu.accel_noise_mps2": "0.1",
    "odometry.noise": "0.01",
    "gnss.noise_m": "1",
    "depth.noise": "0.01",
    "segmentation.noise": "0.1",
}


def percepts(report):
    return report.agents[report.active].percepts


def readings(report, sensor):
    return [value for key, value in state_of(report).telemetry.items() if f".{sensor}." in key]


def cast(origin, angle_rad, obstacles, max_m):
    ray = shapely.LineString([origin, Pose(*origin, 0, angle_rad).shifted(max_m, 0)[:2]])
    hit = ray.intersection(obstacles)
    return max_m if hit.is_empty else shapely.Point(origin).distance(hit)


@pytest.mark.parametrize(
    ("beams", "fov_deg", "max_m"), [(360, 360, 12), (181, 270, 1.5), (7, 359, 30)]
)
def test_lidar_agrees_with_shapely_within_a_millimetre(beams, fov_deg, max_m, seed):
    runtime = start(
        MAZE,
        seed=seed,
        time_scale=20,
        track_params={
            "maze.seed": "auto",
            "maze.length_cells": "60",
            "maze.left_turns": "20",
            "maze.right_turns": "20",
            "spawn.yaw_jitter_deg": "9",
            "spawn.jitter_m": "0.02",
        },
        vehicle_params={
            "lidar.beams": str(beams),
            "lidar.fov_deg": str(fov_deg),
            "lidar.max_m": str(max_m),
            "controller.profile": "waypoint_follower",
        },
        agents=(AgentConfig(),) * 3,
    )
    walls, bodies = solids(runtime), runtime.scene.simulation.state.bodies
    for _ in range(8):
        report = step(runtime)
        pose, scan = state_of(report).pose, percepts(report).scan
        obstacles = shapely.union_all([walls, *map(footprint, bodies[1:])])
        angles_rad = pose.yaw_rad + scan.first_angle_rad + scan.step_rad * np.arange(beams)
        assert scan.ranges_m == pytest.approx(
            [cast(pose[:2], a, obstacles, max_m) for a in angles_rad], abs=1e-3
        )
    last_rad = scan.first_angle_rad + scan.step_rad * (beams - (fov_deg < 360))
    assert (scan.first_angle_rad, last_rad) == pytest.approx(
        np.radians([-fov_deg / 2, fov_deg / 2])
    )


@pytest.mark.parametrize("yaw_deg", [0, 90, 180, 45])
def test_no_beam_slips_through_a_corner_or_the_seam_behind(yaw_deg):
    params = {"maze.path_encoded": "20,20;20,21", "spawn.yaw_deg": str(yaw_deg)}
    assert (
        max(
            percepts(
                step(start(MAZE, track_params=params, vehicle_params={"lidar.beams": "360"}))
            ).scan.ranges_m
        )
        < 1
    )


def test_lidar_passes_over_what_is_lower_than_it():
    kerb = track_of(lambda builder: builder.box(Pose(1), (0.2, 5, 0.1), GREY))
    ahead_m = [
        percepts(step(start(kerb, vehicle_params={"lidar.up_m": up}))).scan.ranges_m[180]
        for up in ("0.05", "0.11")
    ]
    assert ahead_m == pytest.approx([0.9, 12])


def test_a_sample_is_held_between_its_ticks_whatever_the_step():
    def scans(step_s, times):
        runtime = start(
            CORRIDOR,
            flags={"sim.step_s": step_s},
            vehicle_params={"lidar.rate_hz": "7", "lidar.noise_m": "0.01"},
        )
        return [percepts(step(runtime, Command(1.0))).scan for _ in range(times)]

    each_tick = scans("0.01", 60)
    assert sorted({scan.tick for scan in each_tick}) == [0, 15, 29, 43, 58]
    assert len(set(each_tick)) == 5
    assert scans("0.2", 3) == each_tick[19::20]


def test_the_imu_feels_gravity_the_ramp_and_the_turn():
    runtime = start(
        track_of(), flags={"sim.step_s": "0.05"}, vehicle_params={"imu.enabled": "true"}
    )
    assert readings(step(runtime), "imu") == pytest.approx([0, 0, 9.81, 0, 0, 0])
    assert readings(step(runtime, Command(1.0)), "imu") == pytest.approx([4, 0, 9.81, 0, 0, 0])
    circling = step(runtime, Command(twist=Twist(0.4, 0, 0, 1.0)), times=20)
    assert readings(circling, "imu") == pytest.approx([0, 0.4, 9.81, 0, 0, 1], abs=0.003)


def test_odometry_is_true_until_the_wheels_slip():
    runtime = start(CORRIDOR, flags={"sim.step_s": "1"}, vehicle_params={"odometry.enabled": "1"})
    report = step(runtime, Command(0.5, -0.1))
    pose = state_of(report).pose
    assert readings(report, "odometry")[:3] == pytest.approx(
        [pose.y_m + 0.85, -pose.x_m, pose.yaw_rad - math.pi / 2]
    )
    assert readings(step(runtime, Command(1.0), times=5), "odometry")[0] > 3


@pytest.mark.parametrize("vehicle", ["sedan", "parking_robot", "drone.simple", "quadrotor"])
def test_odometry_counts_sideways_motion_too(vehicle):
    runtime = start(
        track_of(),
        vehicle_id=f"vehicle.{vehicle}.v1",
        flags={"sim.step_s": "6"},
        vehicle_params={"odometry.enabled": "1"},
    )
    first = state_of(runtime.observe()).pose
    report = step(runtime, Command(twist=Twist(0.8, 0.3, 0, 0.1)))
    last = state_of(report).pose
    counted = first.shifted(*readings(report, "odometry")[:2])
    assert math.dist(first[:2], last[:2]) > 1
    assert counted[:2] == pytest.approx(last[:2], abs=0.005)


def test_gnss_agrees_with_pymap3d():
    origin = {
        "gnss.origin_latitude_deg": "31.2",
        "gnss.origin_longitude_deg": "121.5",
        "gnss.origin_altitude_m": "4",
    }
    report = step(
        start(track_of(), track_params={"spawn.position": "3000,-4000"}, vehicle_params=origin)
    )
    assert pymap3d.geodetic2enu(*readings(report, "gnss"), 31.2, 121.5, 4) == pytest.approx(
        (3000, -4000, 0), abs=1e-4
    )


def test_depth_and_segmentation_come_with_the_frame():
    seen = percepts(
        step(start(CORRIDOR, vehicle_params={"depth.enabled": "1", "segmentation.enabled": "1"}))
    )
    depths_m = np.frombuffer(seen.depth.data, "<f4").reshape(96, 96)
    labels = np.frombuffer(seen.segmentation.data, np.uint8).reshape(96, 96)
    assert (labels[0, 48], depths_m[0, 48]) == (Label.SKY, math.inf)
    assert (labels[40, 48], depths_m[40, 48]) == (
        Label.WALL,
        pytest.approx(1.02 * math.cos(math.radians(6)), rel=1e-3),
    )


@pytest.mark.parametrize(
    ("key", "spread", "read"),
    [
        ("ultrasonic.noise_m", 0.02, lambda report: readings(report, "ultrasonic")),
        ("lidar.noise_m", 0.02, lambda report: percepts(report).scan.ranges_m[:3]),
        ("imu.accel_noise_mps2", 0.3, lambda report: readings(report, "imu")[:3]),
        ("imu.gyro_noise_radps", 0.3, lambda report: readings(report, "imu")[3:]),
        (
            "gnss.noise_m",
            2,
            lambda report: pymap3d.geodetic2enu(*readings(report, "gnss"), 0, 0, 0)[:2],
        ),
        (
            "depth.noise",
            0.02,
            lambda report: np.log(np.frombuffer(percepts(report).depth.data, "<f4")[-3:]),
        ),
        ("camera.noise", 6, lambda report: list(percepts(report).frame.data[-3:])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_noise_has_its_stated_spread_and_no_bias(key, spread, read, seed):
    def samples(amount, count):
        runtime = start(
            CORRIDOR, seed=seed, flags={"sim.step_s": "0.2"}, vehicle_params={key: str(amount)}
        )
        return np.array([read(step(runtime)) for _ in range(count)], float)

    errors = (samples(spread, 600) - samples(0, 1)) / spread
    assert errors.std(0) == pytest.approx(1, abs=0.15)
    assert errors.mean(0) == pytest.approx(0, abs=0.2)


def test_adding_or_reading_a_sensor_changes_nothing_else(seed):
    def run(params, look):
        runtime = start(
            CORRIDOR,
            seed=seed,
            flags={"randomisation.level": "heavy"},
            vehicle_params={"ultrasonic.noise_m": "0.02", **params},
        )
        for _ in range(20):
            report = step(runtime, Command(0.7, 0.2))
            for _ in range(look):
                runtime.observe()
        return report

    bare, full, watched = run({}, 0), run(NOISY, 0), run(NOISY, 2)
    assert bare.info["state_hash"] == full.info["state_hash"]
    assert readings(bare, "ultrasonic") == readings(full, "ultrasonic")
    assert percepts(bare).frame.data == percepts(full).frame.data
    assert (state_of(full), percepts(full).scan, percepts(full).depth.data) == (
        state_of(watched),
        percepts(watched).scan,
        percepts(watched).depth.data,
    )


def test_each_agent_has_its_own_sensors_and_noise():
    agents = (
        AgentConfig("a"),
        AgentConfig("b"),
        AgentConfig("c", vehicle_params={"imu.enabled": "no", "ultrasonic.enabled": "no"}),
    )
    report = step(
        start(
            CORRIDOR,
            agents=agents,
            flags={"agents.isolated": "1"},
            vehicle_params={"imu.gyro_bias_radps": "1"},
        )
    )
    a, b, c = (agent.state.telemetry for agent in report.agents)
    assert a["sensor.imu.gyro_up_radps"] != b["sensor.imu.gyro_up_radps"]
    assert not [key for key in c if key.startswith(("sensor.imu", "sensor.ultrasonic"))]
