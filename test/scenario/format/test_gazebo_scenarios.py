"""Imported worlds in running scenes."""

import gymnasium
import numpy as np
import pytest

import uavsim.envs  # noqa: F401
from support.gazebo import WEDGE_OBJ, box, extent, mesh, model, part, world, write
from support.models import block, model_of
from support.robots import ROVER
from support.scenes import step
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.operator.scenarios import library
from uavsim.operator.scenarios.drafts import Draft, file_named
from uavsim.scenario.format.loader import load_scenario, load_trusted_scenario
from uavsim.scenario.format.overrides import parse_overrides
from uavsim.scenario.runtime import Runtime, solids
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.reports import pose_of
from uavsim.sim.world import cutaway, model_text, models
from uavsim.sim.world.model_text import decode_model, encode_model

WALL = model("wall", box("1 20 3"), "2.5 0 1.5 0 0 0")
SCENARIO = "world: {sdf: w.sdf}\nsensors: {lidar.enabled: true}\n"
CODE = world("<xacro:property name='x' value='2.5'/>", WALL.replace("2.5", "${x}"))


def started(folder, *elements, scenario=SCENARIO, files=()):
    file = write(folder, {"s.yaml": scenario, "w.sdf": world(*elements), **dict(files)})
    load_scenario(str(file)).start(runtime := Runtime())
    return runtime


def pose_in(runtime):
    return pose_of(runtime.scene.simulation.state.bodies[0])


def test_a_vehicle_starts_at_the_origin_facing_east_and_stops_at_a_wall(tmp_path):
    runtime = started(tmp_path, WALL)
    assert pose_in(runtime) == Pose()
    step(runtime, Command(throttle=1.0), times=200)
    assert 1.7 < pose_in(runtime).x_m < 2


def test_a_robots_position_is_gazebos_x_and_y_and_never_three_numbers(tmp_path):
    scenario = (
        "world: {sdf: w.sdf}\nvehicle: {urdf: r.urdf}\n"
        "agents: {vehicles: [{spawnPose: {position: [%s], yawDeg: 90}}]}"
    )
    runtime = started(tmp_path, WALL, scenario=scenario % "-1, 0.5", files={"r.urdf": ROVER})
    body = runtime.scene.agents[0].built.body
    assert body.origin_at(pose_in(runtime))[:2] == pytest.approx((-1, 0.5))
    with pytest.raises(InputError, match=r"s\.yaml:3: .* Write its position as \[x, y\]"):
        started(tmp_path, WALL, scenario=scenario % "-1, 0.5, 0.1")


def test_a_world_that_is_given_as_the_scenario_is_told_its_place(tmp_path):
    with pytest.raises(InputError, match=r"is no scenario; .*world: \{sdf: FILE\}"):
        load_scenario(str(write(tmp_path, {"w.sdf": world(WALL)})))


def test_a_mesh_that_a_model_lacks_is_missed_in_that_models_folder(tmp_path):
    files, solid = {"models/box/model.sdf": ""}, part("collision", mesh("model://box/gone.obj"))
    with pytest.raises(InputError, match=r"gone\.obj' was not found in .*models/box$"):
        started(tmp_path, model("a", "", parts=solid), files=files)


@pytest.mark.parametrize("side_m", [0.3, 6])
def test_a_vehicle_starts_beside_what_stands_on_the_origin(tmp_path, side_m):
    pose = pose_in(started(tmp_path, model("block", box(f"{side_m} {side_m} 2"), "0 0 1 0 0 0")))
    assert side_m / 2 + 0.3 < max(abs(pose.x_m), abs(pose.y_m)) < side_m / 2 + 0.5


def test_models_come_from_includes_and_further_tracks(tmp_path):
    scenario = """
    include: base/b.yaml
    resourcePaths: [lib]
    world: {tracks: [{name: yard, offset: [0, 50], sdf: w.sdf, meshes: [{file: lib/m/w.obj}]}]}
    """
    files = {
        "base/b.yaml": "world: {sdf: inner.sdf}",
        "base/inner.sdf": world(model("wedge", mesh("model://m/w.obj"), "3 0 0 0 0 0")),
        "lib/m/w.obj": WEDGE_OBJ,
    }
    layout = (
        started(tmp_path, WALL, scenario=scenario, files=files).scene.simulation.specs[0].layout
    )
    placed = [(one.model.names, one.north_m) for one in layout.models]
    assert placed == [(("wedge",), 0), (("wall",), 50), (("w_0",), 50)]


def test_a_request_runs_no_xacro_but_may_load_what_the_user_has_started(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENARIOS_DIR", str(tmp_path))
    write(tmp_path, {"w.sdf": CODE, "s.yaml": SCENARIO, "outer.yaml": "include: s.yaml"})
    for ask in (lambda: library.load("outer"), Draft(file_named("d"), "include: s.yaml").scenario):
        with pytest.raises(InputError, match="xacro can run code"):
            ask()
    config = load_trusted_scenario(str(tmp_path / "s.yaml")).config
    assert library.load("outer").config == config
    overrides = parse_overrides([f"world.sdf={tmp_path}/w.sdf"], Runtime().catalog)
    assert overrides == dict(config.track_params)


def test_an_edited_scenario_reads_nothing_outside_the_scenario_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENARIOS_DIR", str(tmp_path / "own"))
    write(tmp_path, {"w.obj": WEDGE_OBJ, "own/w.sdf": world(model("m", mesh("../w.obj")))})
    for text in ("world: {meshes: [{file: ../w.obj}]}", "resourcePaths: .."):
        with pytest.raises(InputError, match="outside the scenario folders"):
            Draft(file_named("d"), text).scenario()
    assert Draft(file_named("d"), SCENARIO).scenario().config.track_params == {"model.sdf": ""}


def test_a_batch_of_environments_shares_the_world(tmp_path):
    scenario = SCENARIO + "route: {waypoints: [[0, 0], [1, 0]]}"
    file = write(tmp_path, {"s.yaml": scenario, "w.sdf": CODE})
    batch = gymnasium.make_vec("uavsim/Scenario-v0", 3, scenario=str(file), observations=["lidar"])
    observation, _ = batch.reset(seed=1)
    batch.close()
    nearest_m = observation["lidar"].min(axis=1)
    assert nearest_m == pytest.approx([2.0] * 3, abs=0.2)


def test_a_spawned_solid_is_moved_kept_in_a_snapshot_and_deleted(tmp_path):
    runtime = started(tmp_path, WALL)
    crate = runtime.scene.config.track_params["model.sdf"]
    solids.spawn_solid(runtime.scene, "crate", crate, Pose(5.0), may_rename=False)
    solids.move_solid(runtime.scene, "crate", Pose(-1.0))
    (other := Runtime()).restore(runtime.snapshot())
    hashes = [
        step(one, Command(throttle=1.0), times=100).info["state_hash"] for one in (runtime, other)
    ]
    assert hashes[0] == hashes[1]
    assert 0.7 < pose_in(other).x_m < 1
    solids.delete_solid(other.scene, "crate")
    step(other, Command(throttle=1.0), times=100)
    assert pose_in(other).x_m > 1.7
    runtime.restart(same_agents=True)
    assert extent(runtime.scene.solids["crate"][1])[0] == 7


def test_viewers_get_no_roof_and_a_bounded_number_of_faces(tmp_path, monkeypatch):
    roof = model("roof", box("20 20 0.2"), "0 0 3 0 0 0")
    ball = model("ball", "<sphere><radius>1</radius></sphere>", "-5 0 1 0 0 0")
    runtime = started(tmp_path, WALL, roof, ball)
    assert decode_model(runtime.scene.config.track_params["model.sdf"]).triangle_count > 2000
    monkeypatch.setattr(cutaway, "MOST_FACES", 500)
    faces = np.frombuffer(runtime.scenery().track.faces, "<f4").reshape(-1, 18)
    x, _, z = faces[:, :12].reshape(-1, 3).T
    assert 100 < len(faces) <= 500
    assert (x.min(), x.max(), z.max()) == pytest.approx((-6, 3, 2), abs=0.2)


def test_the_models_of_separate_worlds_count_together(monkeypatch):
    def reset(count):
        texts = [encode_model(model_of(block((3, n, 0), (4, n + 1, 1)))) for n in range(count)]
        agents = tuple(AgentConfig(track_params={"model.sdf": text}) for text in texts)
        Runtime().reset(SceneConfig(agents=agents, flags={"agents.isolated": "true"}))

    monkeypatch.setattr(models, "MOST_TRIANGLES", 30)
    reset(2)
    with pytest.raises(InputError, match="36 triangles; the limit is 30"):
        reset(3)
    monkeypatch.setattr(model_text, "MOST_SCENE_BYTES", 600)
    reset(1)
    with pytest.raises(InputError, match="the scene's models are larger than the limit"):
        reset(2)
