import itertools
import math

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from support.scenes import CORRIDOR, MAZE, body_of, solids, start, state_of, step
from uavsim.errors import InputError
from uavsim.scenario.runtime.headless import metrics, run_to_end
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig
from uavsim.sim.tracks.maze_path import generate_path, neighbours, parse_path

FOLLOWER = {"controller.profile": "waypoint_follower"}


def free_space(runtime):
    return shapely.Polygon(solids(runtime).interiors[0])


def route_of(runtime):
    return runtime.scene.observer.vehicles[0].route


def test_the_corridor_is_the_documented_l():
    outline = shapely.Polygon(
        [(-0.3, -1.1), (-0.3, 0.3), (0.9, 0.3), (0.9, -0.3), (0.3, -0.3), (0.3, -1.1)]
    )
    assert (
        free_space(start()).symmetric_difference(outline.buffer(-0.01, join_style="mitre")).area
        < 1e-6
    )


@pytest.mark.parametrize(("density", "crates"), [(0, 0), (0.01, 1), (0.3, 3), (0.7, 7), (1, 10)])
def test_obstacle_density_adds_solid_crates(density, crates):
    layout = start(track_params={"obstacle_density": str(density)}).scene.simulation.specs[0].layout
    assert len(layout.boxes) == 6 + crates


@pytest.mark.parametrize(
    ("track", "params"),
    [
        (CORRIDOR, {"obstacle_density": "1"}),
        (
            MAZE,
            {
                "maze.seed": "auto",
                "maze.length_cells": "25",
                "maze.left_turns": "9",
                "maze.right_turns": "9",
            },
        ),
    ],
)
def test_the_route_can_be_driven_without_a_touch(track, params, seed):
    scene = start(track, seed=seed, track_params=params, vehicle_params=FOLLOWER).scene
    run_to_end(scene)
    assert (metrics(scene)["completed"], metrics(scene)["collisions"]) == (True, 0)


@given(st.integers(), st.integers(2, 18), st.integers(0, 5), st.integers(0, 5))
def test_generated_paths_obey_their_limits(maze_seed, length, lefts, rights):
    path = generate_path(maze_seed, length, lefts, rights)
    assert (len(set(path)), path[:2]) == (length, ((20, 20), (20, 21)))
    assert sum(n in path for cell in path for n in neighbours(cell)) == 2 * (length - 1)
    moves = [(b[0] - a[0], b[1] - a[1]) for a, b in itertools.pairwise(path)]
    turns = [a[0] * b[1] - a[1] * b[0] for a, b in itertools.pairwise(moves)]
    assert turns.count(1) <= lefts
    assert turns.count(-1) <= rights


def test_a_path_that_cannot_fit_is_refused():
    with pytest.raises(InputError, match=r"maze\.length_cells: found no path of 30"):
        generate_path(1, 30, 0, 0)


def test_the_maze_has_its_own_seed_unless_told_to_follow():
    def paths(params):
        return {route_of(start(MAZE, seed=seed, track_params=params)) for seed in range(6)}

    assert paths({}) == paths({"maze.seed": "42"})
    assert len(paths({})) == 1
    assert len(paths({"maze.seed": "auto"})) > 3


def test_an_encoded_path_sets_walls_route_spawn_and_reach():
    params = {"maze.path_encoded": "20,20;21,20|21,21\n20,21;", "maze.corridor_width_m": "0.5"}
    runtime = start(MAZE, track_params=params)
    assert (
        free_space(runtime).symmetric_difference(shapely.box(-0.24, -0.24, 0.74, 0.74)).area < 1e-6
    )
    assert route_of(runtime) == (
        ((0, 0, 0), (0.5, 0, 0), (0.5, 0.5, 0), (0, 0.5, 0)),
        0.2,
        False,
        (),
        False,
        (),
    )
    assert state_of(step(runtime)).pose[:4] == (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("20,20", "two cells"),
        ("20,20;22,20", "share a side"),
        ("39,0;40,0", "outside"),
        ("a,b", "whole"),
    ],
)
def test_bad_paths_name_their_cause(text, cause):
    with pytest.raises(InputError, match=f"maze.path_encoded: .*{cause}"):
        start(MAZE, track_params={"maze.path_encoded": text})


@given(st.text("0123456789,;|\n -.x"))
def test_fuzzed_paths_parse_or_are_refused(text):
    try:
        cells = parse_path(text)
    except ValueError:
        return
    assert all(b in neighbours(a) for a, b in itertools.pairwise(cells))


@pytest.mark.parametrize(
    ("params", "pose"),
    [
        ({}, (0, -0.85, 90)),
        ({"route.waypoints": "0,0;0.5,0.2,0"}, (0, 0, 0)),
        ({"route.waypoints": "0,0;0.5,0", "spawn.yaw_deg": "180"}, (0, 0, -90)),
        ({"route.waypoints": "0,0;0.5,0", "spawn.position": "0.1,5,-0.5"}, (0.1, -0.5, 0)),
    ],
)
def test_spawn_rules(params, pose):
    body = body_of(start(track_params=params))
    assert (body["x_m"], body["y_m"], math.degrees(body["yaw_rad"]), body["z_m"]) == pytest.approx(
        (*pose, 0)
    )


def test_jitter_applies_last_and_never_leaves_the_corridor():
    places = set()
    for number in range(40):
        runtime = start(
            seed=number, track_params={"spawn.position": "0,-0.5", "spawn.jitter_m": "0.6"}
        )
        place = shapely.Point(body_of(runtime)["x_m"], body_of(runtime)["y_m"])
        assert free_space(runtime).contains(place.buffer(0.074))
        places.add(place)
    assert len(places) == 40


def test_a_spawn_inside_a_wall_is_refused():
    with pytest.raises(InputError, match="'ego' would start inside a wall"):
        start(track_params={"spawn.position": "0.25,-0.8"})


def test_followers_line_up_in_the_open_and_stay_inside_a_corridor():
    three = (AgentConfig(),) * 3
    bodies = start(
        agents=three, track_params={"spawn.position": "10,10"}
    ).scene.simulation.state.bodies
    assert (list(bodies["x_m"]), list(bodies["y_m"])) == (
        pytest.approx([10, 9.3, 10.7]),
        pytest.approx([10, 8.8, 8.8]),
    )
    runtime = start(agents=three)
    assert all(
        free_space(runtime).contains(shapely.Point(b["x_m"], b["y_m"]))
        for b in runtime.scene.simulation.state.bodies
    )
    with pytest.raises(InputError, match="no room"):
        start(agents=three * 10)


def test_reward_is_metres_of_progress_and_done_is_completion():
    runtime = start(
        track_params={"route.waypoints": "0,-0.8;0,-0.4;0,0", "route.reach_distance_m": "0.05"}
    )
    total_m = 0.0
    while not (agent := step(runtime, Command(0.5)).agents[0]).done:
        total_m += agent.reward_m
        assert total_m == pytest.approx(agent.state.pose.y_m + 0.8, abs=1e-3)
    assert agent.state.pose.y_m == pytest.approx(-0.05, abs=0.012)
    assert step(runtime, Command(-1.0), times=30).agents[0][3:5] == (0, True)


def test_backing_away_costs_reward():
    assert step(start(), Command(-1.0), times=3).agents[0].reward_m < 0


def test_reach_holds_without_waypoints_and_a_loop_is_never_done():
    assert step(start(track_params={"route.reach_distance_m": "5"})).agents[0].done
    assert (
        not step(start(track_params={"route.reach_distance_m": "5", "route.loop": "1"}))
        .agents[0]
        .done
    )
