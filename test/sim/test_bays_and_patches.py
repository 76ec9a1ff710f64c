"""`world.bays` and `world.patches`, as a scenario file writes them."""

import json
import math

import jsonschema
import pytest
import yaml

from support.plugins import YARD, files_of
from uavsim.errors import InputError
from uavsim.geometry.pose import Twist
from uavsim.plugins.building import from_data
from uavsim.plugins.source import PluginSource
from uavsim.scenario.format.editor_schema import scenario_schema
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command

GARAGE = "trackId: track.parking_garage.v1"
OWN_IDS = {*map(str, range(1, 18)), "hand-over"}
ROBOT = """
vehicle: {vehicleId: vehicle.parking_robot.v1, params: {wheel.radius_error: 0}}
agents: {vehicles: [{agentId: ego, spawnPose: {position: [0, 0], yawDeg: 90}}]}
"""


@pytest.fixture
def begin(tmp_path):
    def begin(text, *plugins):
        (file := tmp_path / "a.yaml").write_text(text, encoding="utf-8")
        load_scenario(str(file)).start(runtime := Runtime(Catalog(plugins)))
        return runtime

    return begin


def bays_of(runtime):
    return {bay.id: bay for bay in runtime.scene.simulation.specs[0].layout.bays}


def test_an_id_stays_as_it_is_written_and_an_editor_agrees(begin):
    text = """
world:
  bays:
    - {id: 7, position: [3, 4], yawDeg: 90, occupied: yes}
    - {id: 07, position: {x: 6, z: 0}}
    - {id: 1.10, position: [9, 0]}
    - {id: no, position: [12, 0]}
    - {id: " Ж-2 ", position: [15, 0]}
  patches: [{position: [0, 0], size: [1, 2], slip: 0.5}]
"""
    bays = bays_of(begin(text))
    assert list(bays) == ["7", "07", "1.10", "no", "Ж-2"]
    assert bays["7"][1:] == ((3, 4, 0), True)
    jsonschema.validate(yaml.safe_load(text), scenario_schema(Catalog()))


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ("bays: [{id: a, position: [0, 0]}, {id: a, position: [3, 0]}]", "two bays .* 'a'"),
        ("bays: [{id: a1, position: [0, 0]}, {id: A1, position: [3, 0]}]", "'A1'.*'a1'.* case"),
        (f"{GARAGE}, bays: [{{id: 7, position: [3, 0]}}]", "two bays .* '7'"),
        (
            f"tracks: [{{name: b, {GARAGE}, offset: [0, 0], bays: [{{id: 7, position: [3, 0]}}]}}]",
            r"tracks\.b\.world\.bays: two bays .* '7'",
        ),
        ("bays: [{id: '', position: [0, 0]}]", r"bays\[0\]\.id: is required"),
        ("bays: [{id: , position: [0, 0]}]", r"bays\[0\]\.id: is required"),
        ("bays: [{id: bay 7, position: [0, 0]}]", r"bays\[0\]\.id: 'bay 7' should be"),
        ("patches: [{position: [0, 0], size: [1, 2], slip: 30}]", r"patches\[0\]\.slip: should"),
        ("patches: [{position: [0, 0], size: [1, 0], slip: 0.3}]", r"patches\[0\]\.size: "),
        ("patches: [{position: [0, 0], size: [1, 1]}]", r"patches\[0\]\.slip: is required"),
    ],
)
def test_a_mistake_is_named_at_its_line(begin, world, message):
    with pytest.raises(InputError, match=rf"a\.yaml:2: .*{message}"):
        begin(f"displayName: A\nworld: {{{world}}}")


def test_only_a_second_track_with_bays_puts_its_name_before_them(begin):
    beside = f"tracks: [{{name: east, {GARAGE}, offset: [50, 2]}}]"
    assert bays_of(begin(f"world: {{{GARAGE}}}")).keys() == OWN_IDS
    assert bays_of(begin(f"world: {{{beside}}}")).keys() == OWN_IDS
    bays = bays_of(begin(f"world: {{{GARAGE}, {beside}}}"))
    assert bays.keys() == OWN_IDS | {f"east.{name}" for name in OWN_IDS}
    assert (bays["16"].pose_in_world, bays["east.16"].pose_in_world) == ((10, 10, 0), (60, 12, 0))


def motion(runtime):
    """Of the body and by the wheels, while it is told to go straight ahead at 0.1 m/s."""
    simulation = runtime.scene.simulation
    simulation.commands[0] = simulation.encode(0, Command(twist=Twist(0.1)))
    simulation.advance(100)
    (state,), counted = simulation.states([0]), simulation.member_sensors(0).chassis
    assert counted.twist_in_body == pytest.approx((0.1, 0, 0), abs=1e-6)
    return state.speed_mps, state.spin_radps[2]


@pytest.mark.parametrize(
    ("patches", "speed_mps", "turn"),
    [
        ("{position: [0, 0], size: [3, 1], slip: 0.4}", 0.06, 0),
        ("{position: [0, 0], size: [1, 3], slip: 0.4, yawDeg: 90}", 0.06, 0),
        ("{position: [0, 0], size: [3, 0.6], slip: 0.4}", 0.1, 0),
        ("{position: [0, 0.5], size: [3, 1], slip: 0.4}", 0.08, 1),
        (", ".join(f"{{position: [0, 0], size: [3, 1], slip: {slip}}}" for slip in (1, 0.2)), 0, 0),
    ],
    ids=["all", "turned", "between the wheels", "left", "two"],
)
def test_each_wheel_on_a_patch_loses_its_share(begin, patches, speed_mps, turn):
    runtime = begin(f"world: {{trackId: track.custom.v1, patches: [{patches}]}}{ROBOT}")
    runtime.restore(runtime.snapshot())
    yaw_rate_radps = turn * 2 * 0.35 * 0.04 / (4 * math.hypot(0.6, 0.35) ** 2)
    assert motion(runtime) == pytest.approx((speed_mps, yaw_rate_radps), abs=1e-6)


def test_a_plugins_track_brings_its_bays_and_patches_to_where_it_stands(begin, tmp_path):
    parts = {
        "bays": [{"id": 1, "position": [0, 0]}],
        "patches": [{"position": [-20, 0], "size": [3, 3], "slip": 0.5}],
    }
    files = files_of(YARD) | {"descriptor.json": json.dumps(parts).encode()}
    track = from_data(PluginSource(tmp_path, files, files.__getitem__))
    beside = f"[{{name: b, trackId: {YARD}, offset: [20, 0]}}]"
    runtime = begin(f"world: {{trackId: track.custom.v1, tracks: {beside}}}{ROBOT}", track)
    assert bays_of(runtime)["1"].pose_in_world[:2] == (20, 0)
    assert motion(runtime) == pytest.approx((0.05, 0), abs=1e-6)
