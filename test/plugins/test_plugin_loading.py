import json
from pathlib import Path

import pytest

from support.plugins import ROBOT, YARD, blocks, files_of, follow_tutorial, install, run
from support.processes import serve
from uavsim.behavior import BehaviorServiceRegistry
from uavsim.client import SimClient
from uavsim.errors import UavsimError
from uavsim.plugins.archive import open_plugin
from uavsim.plugins.building import with_code
from uavsim.plugins.loading import installed_catalog
from uavsim.plugins.registry import write_files
from uavsim.plugins.trial_run import try_out
from uavsim.plugins.vehicles import BASES
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.command import Command, Order
from uavsim.sim.config import SceneConfig

SERVICE = b"""
from uavsim.sdk import BehaviorServiceRegistry

@BehaviorServiceRegistry.register
class Service:
    service_type = "plugged_in"
    on_attach = process = get_state = on_detach = print
"""


def driven(steps=1, **config):
    runtime = Runtime(installed_catalog())
    runtime.reset(
        SceneConfig(flags={"sim.step_s": "1"}, **{"track_id": "track.custom.v1"} | config)
    )
    reports = [finish(runtime.step([Order(Command(1.0))], 0)) for _ in range(steps)]
    return reports[-1].agents[0]


def failures(files):
    write_files(Path("plugin"), files)
    source = open_plugin(Path("plugin"))[0]
    return [check.name for check in try_out(with_code(source), source) if check.problem]


def test_the_tutorial_reaches_the_catalog_and_gymnasium(tmp_path, capsys):
    said = follow_tutorial(tmp_path)
    assert [one["id"] for one in json.loads(said["rusim plugin list"])] == [YARD, ROBOT]
    assert json.loads(said["rusim list vehicles --local"])[-1]["displayName"] == "My Robot"
    assert json.loads(said[f"rusim inspect {ROBOT} --local"])["sensors"][-1]["id"] == "trip.m"
    for code in blocks("python"):
        exec(code, {})
    assert capsys.readouterr().out.split() == ["True", "0.5"]


def test_data_alone_gives_a_vehicle_its_size_speed_and_sensors_and_a_track_its_walls():
    install(files_of())
    install(files_of(YARD))
    state = driven(2, vehicle_id=ROBOT, track_id=YARD).state
    assert state.speed_mps == pytest.approx(1.0)
    assert not any("line_tracker" in key for key in state.telemetry)
    slower = driven(2, vehicle_id=ROBOT, vehicle_params={"drive.max_speed_mps": "0.2"})
    assert slower.state.speed_mps == pytest.approx(0.2)
    assert driven(2).state.speed_mps == pytest.approx(0.73)

    yard = {"walls": [{"points": [[2, -1], [2, 1]], "thicknessM": 0.2}], "boxes": []}
    install(files_of(YARD, descriptor=yard | {"spawnPose": {"yawDeg": 90}}), "--overwrite")
    pose = driven(4, vehicle_id=ROBOT, track_id=YARD).state.pose
    assert pose[:2] == pytest.approx((2 - 0.1 - 0.15, 0), abs=1e-3)


def test_a_track_can_be_a_built_in_one_with_other_defaults():
    maze, longer = "track.cardboard_maze.v1", {"maze.length_cells": "5"}
    files = files_of(YARD) | {
        "descriptor.json": json.dumps({"base": maze, "params": longer}).encode()
    }
    install(files)
    own, same = driven(3, track_id=YARD), driven(3, track_id=maze, track_params=longer)
    assert (own.state, own.percepts) == (same.state, same.percepts)
    schema = json.loads(installed_catalog().track(YARD).entry().parameters_schema)
    assert schema["properties"]["maze.length_cells"]["default"] == 5


def test_two_major_versions_keep_their_own_modules():
    for major in (1, 2):
        code = "from . import gear\nVehicle.read_state = lambda _: OwnState(Twist(gear.MPS))"
        files = files_of(f"vehicle.cart.v{major}", code) | {"gear.py": f"MPS = {major}".encode()}
        install(files, "--allow-code")
    assert [driven(vehicle_id=f"vehicle.cart.v{n}").state.speed_mps for n in (1, 2)] == [1, 2]


def test_services_register_unless_their_plugin_is_broken(monkeypatch):
    BehaviorServiceRegistry.names()
    monkeypatch.setattr(BehaviorServiceRegistry, "_classes", dict(BehaviorServiceRegistry._classes))
    manifest = {"id": "behavior.own.v1", "version": 1, "compatibleRuntime": 1, "behavior": ["s.py"]}
    for ending, is_broken in ((b"1 / 0", True), (b"", False)):
        files = {"manifest.json": json.dumps(manifest).encode(), "s.py": SERVICE + ending}
        install(files, "--allow-code", "--overwrite")
        assert bool(installed_catalog().broken) == is_broken
        assert ("plugged_in" in BehaviorServiceRegistry.names()) != is_broken


@pytest.mark.parametrize("base", [name for name in BASES if "arcade" not in name])
def test_every_base_passes_validation(base):
    body = {} if "parking" in base else {"widthM": 0.5}
    descriptor = json.dumps({"base": base, "body": body}).encode()
    assert failures(files_of() | {"descriptor.json": descriptor}) == []


def test_a_new_track_with_code_passes_validation():
    assert failures(files_of(YARD, "")) == []


FAULTS = {
    "keeps to its top speed": {"descriptor": {"agility": {"topSpeedMps": 0.3}}},
    "obeys a twist": {"code": "TOP_YAW_RATE_RADPS = 0"},
    "reports every sensor": {"contract": {"sensors": [{"id": "compass"}]}},
    "has what its contract lists": {"contract": {"sensors": [{"id": "line_tracker.front"}]}},
    "states fit its schema": {"contract": {"observationSchemaJson": {"required": ["mood"]}}},
    "an idle command fits its schema": {"contract": {"actionSchemaJson": {"$ref": "other.json"}}},
    "runs without an error": {"code": "Vehicle.try_read_camera_frame = lambda _: [1]"},
    "repeats with the same seed": {
        "code": "import random\nVehicle.reset_vehicle = lambda self, _: "
        "vars(self).update(twist=Twist(), trip_m=random.random(), lamp=0)"
    },
}


@pytest.mark.parametrize("check", FAULTS)
def test_validation_finds_a_fault(check):
    code = None if check == "has what its contract lists" else ""
    assert failures(files_of(**{"code": code} | FAULTS[check])) == [check]


def test_a_failed_validation_fails_the_command():
    write_files(Path("plugin"), files_of(code="TOP_YAW_RATE_RADPS = 0"))
    with pytest.raises(UavsimError, match="failed 1 of"):
        run("plugin", "validate", "plugin")


def test_a_server_shows_archives_and_packages_and_outlives_broken_and_replaced_ones(tmp_path, home):
    schema = {"type": "object", "properties": {"speed": {"maximum": 1.5}}}
    install(files_of(contract={"observationSchemaJson": schema}))
    faults = {
        "vehicle.exits.v1": "raise SystemExit(3)",
        "vehicle.resets.v1": "Vehicle.reset_vehicle = lambda *_: 1 / 0",
        "vehicle.steps.v1": "Vehicle.apply_control = lambda *_: 1 / 0",
        "track.resets.v1": "Track.reset_track = lambda *_: 1 / 0",
    }
    for plugin_id, code in faults.items():
        install(files_of(plugin_id, code), "--allow-code")
    late = "def late(_):\n    from . import gear\n    return OwnState(Twist(gear.MPS))\n"
    geared = files_of("vehicle.late.v1", late + "Vehicle.read_state = late")
    install(geared | {"gear.py": b"MPS = 0.25"}, "--allow-code")
    points = "[uavsim.plugins]\ncart = my_cart:CART\nyard = my_yard\nlost = no_such_module\n"
    site = {
        "my_cart.py": blocks("python")[1].partition("runtime = ")[0].encode(),
        "my_cart-1.dist-info/METADATA": b"Metadata-Version: 2.1\nName: my-cart\nVersion: 1\n",
        "my_cart-1.dist-info/entry_points.txt": points.encode(),
    }
    write_files(tmp_path / "site", site)
    write_files(tmp_path / "site/my_yard", files_of(YARD, "") | {"__init__.py": b""})

    with serve(PYTHONPATH=str(tmp_path / "site")) as server, SimClient(server.url()) as client:
        broken = {one["id"]: one["reason"] for one in client.health()["brokenPlugins"]}
        assert broken.keys() == {"vehicle.exits.v1", "lost"}
        assert "plugin.py:" in broken["vehicle.exits.v1"]
        devices = {one["deviceId"]: one for one in client.contract()["availableVehicles"]}
        assert json.loads(devices[ROBOT]["observationSchemaJson"]) == schema

        client.reset({"selectedVehicleId": "vehicle.steps.v1"})
        with pytest.raises(Exception, match=r"vehicle\.steps\.v1 failed in a step: ZeroDivision"):
            client.step({})
        client.reset({"selectedVehicleId": "vehicle.cart.v1", "selectedTrackId": YARD})
        for key, plugin_id, problem in (
            ("selectedVehicleId", "vehicle.exits.v1", "is broken: SystemExit"),
            ("selectedVehicleId", "vehicle.resets.v1", "failed at a reset"),
            ("selectedTrackId", "track.resets.v1", "failed at a reset"),
        ):
            with pytest.raises(Exception, match=f"Plugin {plugin_id} {problem}"):
                client.reset({key: plugin_id})
        assert client.step({"throttle": 1})["state"]["speed"] == 0.5

        # It imports gear.py only now, from the version that it started with.
        install(geared | {"gear.py": b"MPS = 0.125"}, "--allow-code", "--overwrite")
        run("plugin", "remove", "vehicle.late.v1")
        client.reset({"selectedVehicleId": "vehicle.late.v1"})
        assert client.step({})["state"]["speed"] == 0.25
    run("plugin", "remove", ROBOT)
    assert not (home / "plugins/vehicle.late.v1").exists()
