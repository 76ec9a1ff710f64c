"""Activities that begin again without disturbing the others."""

import math

import pytest

from support.scenes import body_of, start
from uavsim.autopilot.operations import autopilot_status, start_autopilot
from uavsim.errors import InputError
from uavsim.geometry.pose import Twist
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import metrics, run_to_end
from uavsim.sim.config import AgentConfig

THERE_AND_BACK = """
include: parking-single
fleet:
  params: {{fleet.repeat: true}}
  mission:
    - drive: {{lengthM: 0.5}}
    - drive: {{lengthM: {back_m}, speedMps: -0.5}}
"""


def started(name, **overrides):
    runtime = Runtime(overrides={k.replace("__", "."): str(v) for k, v in overrides.items()})
    load_scenario(str(name)).start(runtime)
    return runtime


def written(tmp_path, text):
    (file := tmp_path / "scene.yaml").write_text(text)
    return file


def returns_to_start(scene, index, seconds):
    """The ticks on which the vehicle was seen back at its start."""
    body, ticks, was_away = scene.simulation.state.bodies[index], [], False
    start_m = scene.simulation.vehicles[index].start[:2]
    for _ in range(seconds * 10):
        finish(scene.advance(10))
        is_away = math.dist((body["x_m"], body["y_m"]), start_m) > 0.2
        ticks += [scene.tick] if was_away and not is_away else []
        was_away = is_away
    return ticks


def test_a_mission_repeats_without_drifting(tmp_path):
    scene = started(written(tmp_path, THERE_AND_BACK.format(back_m=0.5)), sim__duration_s=30).scene
    run_to_end(scene)
    result = metrics(scene)
    assert result["completed"]
    assert result["rounds"] >= 3
    assert result["rounds"] <= result["distance_m"] + 0.02 <= result["rounds"] + 1.05


def test_a_mission_that_ends_elsewhere_cannot_repeat(tmp_path):
    with pytest.raises(InputError, match=r"fleet.repeat: the mission ends 0.50 m and 0° from"):
        started(written(tmp_path, THERE_AND_BACK.format(back_m=1)))


@pytest.mark.parametrize("name", ["maze-demo", "maze-autopilot", "quadrotor-demo"])
def test_a_route_is_driven_again(name):
    scene = started(name, controller__repeat="true").scene
    assert len(returns_to_start(scene, 0, 50)) >= 2
    assert metrics(scene)["collisions"] == 0


def at_the_end_of_a_route(vehicle):
    """Done, one tick before its driver is asked again."""
    runtime = start(
        "track.custom.v1",
        vehicle_id=f"vehicle.{vehicle}.v1",
        track_params={"spawn.position": "0,2,0", "route.waypoints": "0,2,1.5"},
        vehicle_params={"controller.profile": "waypoint_follower", "controller.repeat": "true"},
    )
    while not runtime.scene.observer.completed(0):
        finish(runtime.run_ticks(1, 0.0))
    return runtime


def test_an_aircraft_begins_again_with_its_rotors_running():
    runtime = at_the_end_of_a_route("quadrotor")
    finish(runtime.run_ticks(20, 0.0))
    assert body_of(runtime)["y_m"] < 0.1
    assert body_of(runtime)["z_m"] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    "take",
    [
        lambda runtime: runtime.latch(True),
        lambda runtime: runtime.drive_by_cmd_vel("", Twist(), 0.0),
    ],
)
def test_nobody_is_put_back_under_an_emergency_stop_or_while_a_person_drives(take):
    runtime = at_the_end_of_a_route("ks0223")
    take(runtime)
    finish(runtime.run_ticks(20, 0.0))
    assert body_of(runtime)["y_m"] > 0.45
    runtime.latch(False)
    finish(runtime.run_ticks(10, 1.0))
    assert body_of(runtime)["y_m"] < 0.1


def test_a_run_of_a_repeating_route_does_not_end_by_chance(monkeypatch):
    monkeypatch.setattr("uavsim.scenario.runtime.headless.USUAL_LIMIT_S", 6.0)
    scene = at_the_end_of_a_route("ks0223").scene
    scene.step_ticks = 1
    run_to_end(scene)
    assert scene.tick == 600


def test_a_policy_that_runs_out_of_time_is_put_back():
    scene = started("maze-autopilot", controller__repeat="true", autopilot__max_duration_s=2).scene
    assert len(returns_to_start(scene, 0, 7)) == 3


def test_a_run_that_a_person_starts_ends_in_its_time():
    runtime = started("maze-autopilot", controller__repeat="true")
    start_autopilot(runtime, "", {"autopilot.max_duration_s": "1"})
    assert returns_to_start(runtime.scene, 0, 3) == []
    assert not autopilot_status(runtime, "").is_running


def test_nobody_is_put_down_on_another_vehicle():
    runtime = started("maze-demo", controller__repeat="true")
    config = runtime.scene.config
    parked = AgentConfig(
        "parked",
        vehicle_params={"controller.profile": "none"},
        track_params={"spawn.position": "5,-5"},
    )
    runtime.reset(config._replace(agents=(AgentConfig("ego"), parked)))
    scene = runtime.scene
    finish(scene.advance(300))
    scene.simulation.put(1, scene.simulation.vehicles[0].start)
    assert returns_to_start(scene, 0, 30) == []
    assert scene.observer.completed(0)
