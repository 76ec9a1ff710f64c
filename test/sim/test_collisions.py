"""Shapely is the oracle."""

import math
import random

import pytest
import shapely

from support.scenes import GREY, MAZE, body_of, footprint, solids, start, state_of, step, track_of
from uavsim.geometry.pose import Pose
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig
from uavsim.sim.physics.motion import WALL_FRICTION

ROCKET = {
    "drive.max_speed_mps": "100",
    "drive.accel_mps2": "10000",
    "drive.max_yaw_rate_degps": "2000",
}
TICK = {"sim.step_s": "0.01"}


def wall_track(start_m, end_m, yaw_rad=0.0):
    return track_of(
        lambda builder: builder.wall(start_m, end_m, 0.25, 0.02, GREY), Pose(yaw_rad=yaw_rad)
    )


@pytest.mark.parametrize("vehicle_params", [{}, ROCKET], ids=["0.73 m/s", "100 m/s"])
def test_nothing_crosses_a_thin_wall_in_the_longest_step(vehicle_params, seed):
    rng = random.Random(seed)
    for _ in range(20):
        east_m = rng.uniform(0.2, 3)
        track = wall_track((east_m, -5000), (east_m, 5000), rng.uniform(-1.3, 1.3))
        runtime = start(track, time_scale=1000, vehicle_params=vehicle_params)
        report = step(runtime, Command(1.0))
        assert state_of(report).tick == 3000
        assert footprint(body_of(runtime)).bounds[2] <= east_m - 0.01
        assert report.info["collision.count"] == 1


@pytest.mark.parametrize("vehicle_params", [{}, ROCKET], ids=["0.73 m/s", "100 m/s"])
@pytest.mark.parametrize("gap_m", [0.01, 0.0001, -0.0001, -0.01])
def test_a_miss_is_no_collision_and_a_graze_is_one(vehicle_params, gap_m, seed):
    rng = random.Random(seed)
    for _ in range(10):
        path = Pose(yaw_rad=rng.uniform(-math.pi, math.pi))
        post = Pose(yaw_rad=rng.uniform(0, math.pi))
        reach_m = max(abs(path.to_body(post.shifted(0.2, side)[:3])[1]) for side in (0.01, -0.01))
        foot = path.shifted(1.0, rng.choice((1, -1)) * (0.075 + gap_m + reach_m))._replace(
            yaw_rad=post.yaw_rad
        )
        track = track_of(
            lambda builder, foot=foot: builder.box(foot, (0.4, 0.02, 0.25), GREY), path
        )
        runtime = start(track, flags={"sim.step_s": "3"}, vehicle_params=vehicle_params)
        swept = shapely.LineString([(0, 0), path.shifted(9, 0)[:2]]).buffer(0.075, cap_style="flat")
        assert swept.distance(solids(runtime)) == pytest.approx(max(gap_m, 0))
        assert (step(runtime, Command(1.0)).info["collision.count"] > 0) == swept.intersects(
            solids(runtime)
        )


@pytest.mark.parametrize("vehicle_params", [{}, ROCKET], ids=["0.73 m/s", "100 m/s"])
def test_wild_driving_stays_in_the_maze_and_out_of_its_walls(vehicle_params, seed):
    rng = random.Random(seed)
    params = {
        "maze.seed": "auto",
        "maze.length_cells": "60",
        "maze.left_turns": "30",
        "maze.right_turns": "30",
    }
    runtime = start(MAZE, seed=seed, flags=TICK, track_params=params, vehicle_params=vehicle_params)
    walls = solids(runtime)
    inside, body = shapely.Polygon(walls.interiors[0]), body_of(runtime)
    for tick in range(2000):
        if tick % 40 == 0:
            command = Command(rng.uniform(-1, 1.5), rng.uniform(-1, 1) ** 3)
        step(runtime, command)
        assert inside.contains(footprint(body))
    assert body["collisions"] > 0


def test_a_glancing_hit_slides_with_coulomb_friction():
    angle_rad = math.radians(20)
    runtime = start(wall_track((-1, 0.3), (9, 0.3), angle_rad), flags={"sim.step_s": "2"})
    state = state_of(step(runtime, Command(1.0)))
    along_mps = 0.73 * (math.cos(angle_rad) - WALL_FRICTION * math.sin(angle_rad))
    assert state.velocity_mps == pytest.approx((along_mps, 0, 0), abs=1e-6)


def test_head_on_it_stops_and_can_back_away():
    runtime = start(wall_track((1, -1), (1, 1)), flags={"sim.step_s": "2"})
    report = step(runtime, Command(1.0))
    assert state_of(report).pose.x_m == pytest.approx(1 - 0.01 - 0.125, abs=1e-5)
    assert state_of(report).speed_mps == pytest.approx(0, abs=1e-9)
    assert (report.info["collision.active"], report.agents[0].done) == ("true", False)
    step(runtime, Command(-1.0))
    assert step(runtime, Command(-1.0)).info["collision.active"] == "false"


def test_it_can_turn_away_from_a_wall_that_it_touches():
    runtime = start(wall_track((1, -1), (1, 1)), flags={"sim.step_s": "2"})
    step(runtime, Command(1.0))
    assert state_of(step(runtime, Command(0.0, -0.25))).pose.yaw_rad == pytest.approx(
        math.pi / 2, abs=0.05
    )


def test_a_collision_ends_the_episode_only_on_a_flag():
    runtime = start(flags={"sim.step_s": "3", "sim.end_on_collision": "true"})
    assert step(runtime, Command(-1.0)).agents[0].done


def test_a_crowd_never_overlaps(seed):
    rng = random.Random(seed)
    agents = tuple(
        AgentConfig(
            track_params={
                "spawn.position": f"{n % 8 * 0.4 - 1.5},{n // 8 * 0.4 - 1.5}",
                "spawn.yaw_jitter_deg": "180",
            }
        )
        for n in range(64)
    )
    simulation = start(track_of(), seed=seed, agents=agents).scene.simulation
    bodies = simulation.state.bodies
    for _ in range(30):
        for index in range(64):
            simulation.commands[index] = simulation.encode(
                index, Command(rng.uniform(-1, 1), rng.uniform(-0.5, 0.5))
            )
        simulation.advance(20)
        assert shapely.union_all([footprint(body) for body in bodies]).area == pytest.approx(
            64 * 0.25 * 0.15, abs=1e-12
        )
    assert bodies["collisions"].sum() > 20


def test_ultrasonic_agrees_with_shapely(seed):
    params = {
        "maze.seed": "auto",
        "maze.length_cells": "60",
        "maze.left_turns": "30",
        "maze.right_turns": "30",
    }
    runtime = start(
        MAZE,
        seed=seed,
        track_params=params,
        vehicle_params={"controller.profile": "waypoint_follower"},
        time_scale=10,
    )
    walls = solids(runtime)
    for _ in range(200):
        state = state_of(step(runtime))
        ray = shapely.LineString([state.pose[:2], state.pose.shifted(50, 0)[:2]])
        expected_m = shapely.Point(state.pose[:2]).distance(ray.intersection(walls)) - 0.23
        assert state.telemetry["sensor.ultrasonic.front.m"] == pytest.approx(
            min(max(expected_m, 0.02), 3.5)
        )
