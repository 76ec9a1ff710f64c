"""Gates as a part of a scenario, the generated course, and learning on it."""

import contextlib
import random

import gymnasium
import numpy as np
import pytest

import uavsim.envs  # noqa: F401
from support.scenes import body_of, step
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.headless import failures, metrics, run_to_end
from uavsim.sim.command import STOP
from uavsim.sim.world.parts import PartsParams

# Both are passed eastwards, and their openings reach 1 m to either side and 0.5 m up and down.
GATE = "{{position: [{}, 3, 0], yawDeg: 90, widthM: 2, heightM: 1}}"
TWO_GATES = f"world: {{gates: [{GATE.format(5)}, {GATE.format(7)}]}}\n"
DRONE = "vehicle: {vehicleId: vehicle.quadrotor.v1}\n"
FOLLOWER = {"controller.profile": "waypoint_follower"}
MIDDLE_M = 3 - 0.06  # of the quadrotor's underside


@pytest.fixture
def begin(tmp_path):
    def begin(text, overrides=()):
        (file := tmp_path / "gates.yaml").write_text(text)
        load_scenario(str(file)).start(runtime := Runtime(overrides=dict(overrides)))
        return runtime

    return begin


def one_tick(runtime, from_m, east_m):
    """Returns how many gates have been passed."""
    runtime.scene.simulation.teleport(0, Pose(*from_m), (100.0 * east_m, 0, 0), (0, 0, 0))
    runtime.scene.simulation.advance(1)
    return body_of(runtime)["waypoint"]


@pytest.mark.parametrize(
    ("from_m", "east_m", "passed"),
    [
        ((4.99, 0, MIDDLE_M), 0.02, 1),
        ((4.9, 0, MIDDLE_M), 0.02, 0),
        ((4.5, 0.8, MIDDLE_M + 0.4), 1, 1),
        ((4, 0, MIDDLE_M), 4, 2),
        ((5.5, 0, MIDDLE_M), -1, 0),
        ((6.5, 0, MIDDLE_M), 1, 0),
        ((4.5, 1.3, MIDDLE_M), 1, 0),
        ((4.5, 0, MIDDLE_M + 0.7), 1, 0),
        ((4.5, 0, MIDDLE_M - 0.7), 1, 0),
    ],
    ids=[
        "slowly",
        "short",
        "corner",
        "both",
        "backwards",
        "out-of-order",
        "beside",
        "over",
        "under",
    ],
)
def test_a_gate_counts_only_in_order_forwards_and_through_it(begin, from_m, east_m, passed):
    runtime = begin(TWO_GATES + DRONE)
    assert (one_tick(runtime, from_m, east_m), body_of(runtime)["collisions"]) == (passed, 0)
    assert runtime.scene.observer.done(0) == (passed == 2)


@pytest.mark.parametrize(("left_m", "up_m"), [(0.9, 0), (-0.9, 0), (0, 0.47), (0, -0.47)])
def test_its_frame_is_solid(begin, left_m, up_m):
    runtime = begin(TWO_GATES + DRONE)
    assert one_tick(runtime, (4.5, left_m, MIDDLE_M + up_m), 1) == 0
    assert runtime.scene.observer.crashed(0)


def test_progress_is_the_way_made_and_a_loop_counts_laps(begin):
    runtime = begin(TWO_GATES + DRONE + "route: {loop: true}")
    assert one_tick(runtime, (4, 0, MIDDLE_M), 4) == 0
    assert (body_of(runtime)["laps"], body_of(runtime)["progress_m"]) == (1, pytest.approx(3))


def test_waypoints_of_its_own_replace_the_gates(begin):
    runtime = begin(TWO_GATES + DRONE + "route: {waypoints: [[0, 1, 0], [0, 1, 3]]}", FOLLOWER)
    run_to_end(runtime.scene)
    assert (metrics(runtime.scene)["completed"], body_of(runtime)["x_m"]) == (
        True,
        pytest.approx(0, abs=0.1),
    )


@pytest.mark.parametrize(
    "text",
    [
        TWO_GATES + DRONE,
        TWO_GATES + "include: crazyflie",
        TWO_GATES + "vehicle: {vehicleId: vehicle.drone.simple.v1}",
        "world: {gates: [{position: [1, 3], heightM: 0.4}, {position: [4, 4], yawDeg: 90}]}",
        "world: {tracks: [{name: far, offset: [50, 0], gates: [{position: [0, 2, 4]}]}]}\n" + DRONE,
        "world: {trackId: track.cardboard_maze.v1, gates: [{position: [0, 3, 6]}]}\n" + DRONE,
    ],
    ids=["quadrotor", "crazyflie", "simple-drone", "robot", "beside", "maze"],
)
def test_the_follower_passes_them(begin, text):
    run_to_end(scene := begin(text, FOLLOWER).scene)
    assert (list(failures(scene)), metrics(scene)["completed"]) == ([], True)
    assert metrics(scene)["progress_m"] > 3


@pytest.mark.parametrize(
    ("gate", "problem"),
    [
        ("{yawDeg: 3}", r"gates\[0\].position: is required"),
        ("{position: [0, 2, 4], widthM: 0}", r"gates\[0\].widthM: should be"),
        ("{position: [0, 2, 4], heading: 90}", "'heading' is none of position, yawDeg"),
        (", ".join(["{position: [0, 2, 4]}"] * 257), "limit of 256"),
    ],
    ids=["position", "width", "heading", "many"],
)
def test_a_bad_gate_is_refused_at_its_line(begin, gate, problem):
    with pytest.raises(InputError, match=f"gates.yaml:1: .*{problem}"):
        begin(f"world: {{gates: [{gate}]}}")


def test_any_text_is_read_or_refused(seed):
    stream = random.Random(seed)
    words = [
        *[
            "0,2,5",
            "1,1",
            ";",
            "=",
            "yaw_deg=",
            "width_m=",
            "height_m=",
            "color=",
            "2",
            "-1",
            "nan",
            "1e999",
            "red",
        ],
        " ",
    ]
    for _ in range(300):
        text = "".join(stream.choices(words, k=stream.randint(1, 7)))
        with contextlib.suppress(InputError):
            gates = PartsParams.parse({"world.gates": text}).gates
            assert all(gate.width_m > 0 < gate.height_m for gate in gates)


def course(seed):
    load_scenario("learn-gates", seed).start(runtime := Runtime())
    return runtime


def test_courses_differ_turn_and_climb():
    routes = [course(seed).scene.simulation.vehicles[0].route for seed in range(20)]
    legs_m = np.diff([route.waypoints_m for route in routes], axis=1)
    turns_deg = np.abs(np.diff(np.degrees(np.arctan2(legs_m[..., 1], legs_m[..., 0]))))
    assert len(set(routes)) == 20
    assert turns_deg.mean() > 30
    assert 80 < turns_deg.max() <= 90
    assert np.abs(legs_m[..., 2]).mean() > 0.5


@pytest.mark.parametrize(("include", "size_m"), [("", 1.5), ("crazyflie", 0.5)])
def test_the_follower_flies_a_course_untouched(begin, include, size_m, seed):
    sizes = {"course.gate_size_m": size_m, "spawn.jitter_m": size_m / 2, "course.seed": seed}
    settings = FOLLOWER | {"sim.duration_s": ""} | {key: str(one) for key, one in sizes.items()}
    runtime = begin(f"include: [learn-gates, {include}]", settings)
    run_to_end(runtime.scene)
    assert (metrics(runtime.scene)["completed"], metrics(runtime.scene)["collisions"]) == (True, 0)


def test_a_wreck_passes_no_gate(begin):
    runtime = begin(TWO_GATES + DRONE)
    runtime.scene.simulation.teleport(0, Pose(4.99, 0, MIDDLE_M), (2, 0, 0), (0, 0, 0))
    runtime.scene.simulation.state.crashes["crashed"] = 1
    step(runtime, STOP)
    assert (body_of(runtime)["x_m"] > 5, body_of(runtime)["waypoint"]) == (True, 0)


def test_the_observation_gives_the_next_two_gates_from_the_heading(tmp_path):
    (file := tmp_path / "own.yaml").write_text(
        "world:\n  params: {spawn.position: [0, 1.94, 0]}\n"
        "  gates: [{position: [0, 2, 1]}, {position: [-3, 3, 6], yawDeg: -90}]\n" + DRONE
    )
    env = gymnasium.make("uavsim/Gates-v0", scenario=file, actions="twist")
    gates = env.reset(seed=0)[0]["gates"]
    assert gates == pytest.approx(np.array([[1, 0, 0, 1, 0], [6, 3, 1, 0, 1]]), abs=1e-6)
    for _ in range(50):
        gates = env.step(np.array([0.3, 0, 0, 0]))[0]["gates"]
    assert gates[0].tolist() == gates[1].tolist()
    assert gates[0, 1:] == pytest.approx([3, 1, 0, 1], abs=0.02)


@pytest.mark.parametrize("actions", ["body_rates", "rotors"])
def test_a_crash_ends_an_episode_whatever_terminate_says(actions):
    seen = []

    def never(state):
        seen.append(state.crashed.item())
        return np.zeros(len(state), bool)

    settings = {"sim.end_on_collision": False}
    env = gymnasium.make("uavsim/Gates-v0", actions=actions, terminate=never, settings=settings)
    env.reset(seed=0)
    off = np.array([-1, 0, 0, 0] if actions == "body_rates" else [-1] * 4)
    while not any((result := env.step(off))[2:4]):
        pass
    assert (result[1] < -4, *result[2:4], result[4]["is_success"]) == (True, True, False, False)
    assert seen[-2:] == [False, True]
    env.reset(seed=0)
    assert not env.step(off)[2]


def test_each_world_may_have_its_own_mass():
    envs = gymnasium.make_vec("uavsim/Gates-v0", 2, randomisation="off")
    envs.set_settings({"airframe.mass_kg": 1.6}, 1)
    envs.reset(seed=0)
    for _ in range(5):
        climbs_mps = envs.step(np.zeros((2, 4)))[0]["motion"][:, 2]
    assert climbs_mps[0] > 0 > climbs_mps[1]


def test_a_crash_ends_the_autopilots_run():
    runtime = Runtime(overrides={"controller.profile": "autopilot"})
    load_scenario("maze").start(runtime)
    runtime.scene.simulation.state.crashes["crashed"] = 1
    run_to_end(runtime.scene)
    assert metrics(runtime.scene)["autopilot"]["stop_reason"] == "the vehicle has crashed"
