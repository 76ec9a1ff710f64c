"""From an `init` and from scene files to a world, and from a frame to the car in it."""

import dataclasses
import math
import re

import pytest

from support.processes import ROOT
from support.scenes import state_of
from uavsim.errors import InputError
from uavsim.scenario.runtime import Runtime
from uavsim.sim.mirror import Lamps, Mirror
from uavsim.twin.messages import DriveData, FrameRecord, InitConfig
from uavsim.twin.mirroring import mirror_of
from uavsim.twin.scenes import resolve
from uavsim.twin_service.scene_files import load_scenes

YARD = "scenes:\n  Yard:\n    track: track.custom.v1\n    spawnPoints:\n      A: {x: 1, z: 2}\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path))
    (tmp_path / "twin").mkdir()
    return tmp_path / "twin"


def init_of(name="CityRoad", point="", **scene):
    return InitConfig(scene={"sceneFile": name, "spawnPoint": point, **scene})


def started(scene):
    runtime = Runtime()
    assert "unknown_keys" not in runtime.reset(scene.config).info
    return runtime


def test_every_shipped_spawn_point_is_where_the_first_mirror_puts_the_car():
    scenes = load_scenes()
    for name, entry in scenes.items():
        assert entry.spawn_points, name
        for point in entry.spawn_points:
            scene = resolve(init_of(name, point), scenes)
            runtime = started(scene)
            spawned = state_of(runtime.observe("twin")).pose
            runtime.mirror("twin", Mirror(scene.spawn))
            assert state_of(runtime.observe("twin")).pose == pytest.approx(spawned)
            assert scene.spawn_found


def test_names_and_gps():
    first = resolve(init_of("CityRoad", "SpawnPoint_A"))
    assert first == resolve(init_of(" cityroad", "SPAWNPOINT_A")) == resolve(init_of())
    assert resolve(init_of(point="Nowhere")) == dataclasses.replace(first, spawn_found=False)
    assert first.anchor is None
    assert resolve(init_of(hasGpsMapping=True)).anchor == (31.230416, 121.473701, 4.5)


def test_a_name_is_never_a_path():
    for name in ("Moon", "city", str(ROOT / "config/scenarios/city.yaml")):
        with pytest.raises(InputError, match="there are CityRoad, OpenGround"):
            resolve(init_of(name), load_scenes())


def test_a_scenarios_agents_drive_on_in_the_weather_of_init(home):
    (home / "scenes.yaml").write_text(
        YARD.replace("track: track.custom.v1", "scenario: city").replace("x: 1", "x: 20")
    )
    runtime = started(resolve(init_of("Yard", weather="rain"), load_scenes()))
    assert runtime.status().agent_ids == ("ego", "twin")
    assert runtime.scene.simulation.specs[0].layout.look.rain == 1
    runtime.play(0.0)
    for tenth in range(1, 20):
        list(runtime.catch_up(tenth / 10))
    assert state_of(runtime.observe("ego")).speed_mps > 0
    assert state_of(runtime.observe("twin")).speed_mps == 0


def test_a_junction_gains_no_agent_but_the_twin(home):
    text = YARD.replace("track: track.custom.v1", "scenario: intersection-signal")
    (home / "scenes.yaml").write_text(text)
    assert [one.agent_id for one in resolve(init_of("Yard"), load_scenes()).config.agents] == [
        "twin"
    ]


def test_a_scenario_fits_the_twin_with_sensors(home):
    (home / "yard.yaml").write_text(
        "world: {trackId: track.custom.v1}\n"
        "agents:\n  vehicles:\n    - agentId: twin\n      params: {lidar.enabled: true}\n"
    )
    (home / "scenes.yaml").write_text(YARD.replace("track: track.custom.v1", "scenario: yard.yaml"))
    (twin,) = started(resolve(init_of("Yard"), load_scenes())).observe("twin").agents
    assert (twin.vehicle_id, twin.percepts.scan is None) == ("vehicle.twin.v1", False)


def test_the_manuals_example_and_replacing_a_shipped_scene(home):
    (text,) = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/guides/twin/twin-scenes.md").read_text(), re.S
    )
    (home / "own.yaml").write_text(text.replace("SchoolYard", "cityroad"))
    scene = resolve(init_of("CityRoad", "Gate", hasGpsMapping=True), load_scenes(home / "own.yaml"))
    assert (scene.spawn[:4], scene.anchor) == ((40, -30, 0, 0), (48.137, 11.575, 520))
    started(scene)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("custom", "custon", ":3: track: .*Did you mean"),
        ("track: track.custom.v1", "scenario: gone.yaml", ":3: scenario: gone.yaml: no such file"),
        ("track: track.custom.v1", "anchor: {lat: 1, lng: 2}", ":2: .*either"),
        ("x: 1", "x: nan", ":5: .*x"),
        ("z: 2", "z: 2, yaw: 9", ":5: .*yaw"),
        ("2}\n", "2}\n      a: {x: 0, z: 0}\n", ":6: .*more than case"),
        ("2}\n", "2}\n      B:\n", ":6: .*is empty"),
        ("scenes:", "version: 2\nscenes:", ":1: version"),
        (YARD, "- a", ":1: should be a mapping"),
    ],
)
def test_a_bad_file_names_its_line(home, old, new, problem):
    (home / "scenes.yaml").write_text(YARD.replace(old, new))
    with pytest.raises(InputError, match=problem):
        load_scenes()


def test_a_frame_becomes_a_mirror_in_the_worlds_axes():
    frame = FrameRecord(
        ts=0,
        seq=1,
        elapsed=2.5,
        pos={"x": 1, "y": 0.32, "z": 3},
        euler={"pitch": 2, "yaw": 90, "roll": 1},
        vel={"x": 4, "z": 5},
        wheels={"steerAngle": 10, "fr": {"rot": 180}},
        visual={"lights": {"head": 2, "turn": 1, "brake": True}},
    )
    drive = DriveData(ts=0, seq=1, speed=0, steer=0, lights={"fog": True}, misc={"wiper": 2})
    mirror = mirror_of(frame, drive)
    forward, left, _ = mirror.pose.axes()
    assert mirror.pose[:4] == (1, 3, 0, 0)
    assert forward[2] > 0
    assert left[2] > 0
    assert (mirror.velocity_mps, mirror.wheel_angles_rad) == ((4, 5, 0), (0, math.pi, 0, 0))
    assert mirror[4:] == (-math.radians(10), Lamps(2, 1, True, False, True), 2, 2.5)
