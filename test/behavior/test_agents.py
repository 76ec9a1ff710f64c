"""Services on a scene's ordinary agents, and what their requests do."""

import math

import numpy as np
import pytest

from support.scenes import body_of
from support.services import Puppet, network_of, own_registry, started
from support.traffic import run_for
from uavsim.behavior import BehaviorServiceRegistry, Location, TransportMessage
from uavsim.behavior.services.movement_controller import (
    MovementControllerRequestMessage,
    movement_request,
)

OPEN_GROUND = """
world: {trackId: track.custom.v1}
vehicle: {vehicleId: vehicle.%s.v1}
agents: {vehicles: [{agentId: ego, spawnPose: {position: [0, 0], yawDeg: 90}}]}
behavior_services: [self_informer, asker, movement_controller]
"""
MANAGED = """
include: intersection-aim
traffic: {rate_vph: 0}
behavior_services: {asker: {}}
scenario: {single_cav_list: [{id: 1}]}
"""


class Asker(Puppet):
    service_type = "asker"

    def __init__(self, speed_mps: float | None = None, goal: Location | None = None):
        super().__init__("asker")
        self.script = lambda own: [movement_request(own.owner.id, "asker", speed_mps, goal)]


@pytest.fixture(autouse=True)
def _services(monkeypatch):
    own_registry(monkeypatch)
    BehaviorServiceRegistry.register(Asker)


def speed_mps(runtime):
    return math.hypot(body_of(runtime)["east_mps"], body_of(runtime)["north_mps"])


def cruising(folder):
    runtime = started(folder, OPEN_GROUND % "sedan", services__asker__speed_mps=5)
    run_for(runtime, 5)
    assert speed_mps(runtime) == pytest.approx(5, rel=0.02)
    return runtime, network_of(runtime).nodes["ego"].services["asker"]


@pytest.mark.parametrize(
    ("vehicle", "wanted_mps"),
    [
        ("ks0223", 0.3),
        ("arcade.blue", 1),
        ("sedan", 5),
        ("parking_robot", 0.5),
        ("drone.simple", 2),
        ("quadrotor", 2),
        ("sedan", 15),
    ],
)
def test_a_target_speed_is_held(tmp_path, vehicle, wanted_mps):
    runtime = started(tmp_path, OPEN_GROUND % vehicle, services__asker__speed_mps=wanted_mps)
    run_for(runtime, 8)
    assert speed_mps(runtime) == pytest.approx(wanted_mps, rel=0.03)
    states = network_of(runtime).nodes["ego"].behavior_service_states
    assert states["movement_controller"].target_speed_mps == wanted_mps
    (location, rotation), reported_mps, *_ = states["self_informer"].localization
    assert reported_mps == pytest.approx(wanted_mps, rel=0.03)
    assert location.x_m == pytest.approx(body_of(runtime)["x_m"], abs=0.06 * wanted_mps)
    assert rotation.yaw_rad == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(
    ("vehicle", "goal", "within_m"),
    [("ks0223", (1, 1), 0.1), ("sedan", (30, 20), 1), ("sedan", (-30, 10), 1)],
)
def test_a_target_location_is_reached(tmp_path, vehicle, goal, within_m):
    runtime = started(tmp_path, OPEN_GROUND % vehicle, services__asker__goal=str(list(goal)))
    (agent,) = run_for(runtime, 25)["agents"]
    assert math.dist((agent["east_m"], agent["north_m"]), goal) < within_m
    assert speed_mps(runtime) < 0.02


@pytest.mark.parametrize("scenario", ["corridor", "maze", "arena", "city"])
def test_the_default_services_drive_a_tracks_route(tmp_path, scenario):
    results = run_for(started(tmp_path, f"include: {scenario}\nbehavior_services: {{}}"), 90)
    assert (results["completed"], results["collisions"]) == (True, 0)


@pytest.mark.parametrize(
    "text",
    [
        "behavior_services: [self_informer, movement_controller]",
        "radio: {range_m: 10}",
        "scenario: {rsu_list: [{id: 1, position: [0, 0]}]}",
    ],
)
def test_nothing_moves_unasked(tmp_path, text):
    assert run_for(started(tmp_path, text), 2)["distance_m"] == 0


def test_agent_id_gives_services_to_that_agent_alone(tmp_path):
    runtime = started(
        tmp_path,
        """
        world: {trackId: track.custom.v1}
        agents:
          vehicles:
            - {agentId: idle, spawnPose: {position: [0, 0]}}
            - {agentId: driven, spawnPose: {position: [5, 0]}}
        scenario: {single_cav_list: [{id: 7, agent_id: driven}]}
        """,
    )
    idle, driven = run_for(runtime, 2)["agents"]
    assert idle["distance_m"] == 0 < driven["distance_m"]
    ((name, node),) = network_of(runtime).nodes.items()
    assert name == "cav-7"
    assert [one.position[:2] for one in node.detections(10)] == [(0, 0)]
    assert node.detections(4) == []


@pytest.mark.parametrize(
    ("script", "blamed"),
    [
        (lambda own: 1 / 0, "asker"),
        (lambda own: [movement_request("ego", "asker", math.nan)], "movement_controller"),
        (lambda own: [movement_request("ego", "asker", passage=3)], "movement_controller"),
        (lambda own: [], None),
    ],
)
def test_a_vehicle_stops_when_its_service_raises_or_falls_silent(tmp_path, script, blamed):
    runtime, asker = cruising(tmp_path)
    asker.script = script
    failures = run_for(runtime, 3)["service_failures"]
    assert speed_mps(runtime) < 0.01
    assert [(one["time_s"], one["node_id"], one["service_type"]) for one in failures] == (
        [(5.0, "ego", blamed)] if blamed else []
    )


def test_a_failure_stops_a_vehicle_that_another_service_still_drives(tmp_path):
    text = "behavior_services: {asker: {}}"
    runtime = started(tmp_path, text)
    run_for(runtime, 2)
    assert speed_mps(runtime) > 0.2
    network_of(runtime).nodes["ego"].services["asker"].fails_in = "process"
    run_for(runtime, 2)
    assert speed_mps(runtime) < 0.01


@pytest.mark.parametrize("goal", [(40, 10), np.array([40, 10, 0])])
def test_a_target_may_be_plain_numbers(tmp_path, goal):
    runtime, asker = cruising(tmp_path)
    asker.script = lambda own: [movement_request("ego", "asker", None, goal)]
    results = run_for(runtime, 12)
    assert results["service_failures"] == []
    assert results["agents"][0]["north_m"] == pytest.approx(10, abs=1)


def test_the_last_of_its_own_nodes_requests_wins(tmp_path):
    runtime, asker = cruising(tmp_path)
    stop = MovementControllerRequestMessage(0.0)
    asker.script = lambda own: [
        movement_request("ego", "asker", 1.0),
        movement_request("ego", "asker", 3.0),
        TransportMessage("rsu-1", "asker", "ego", "movement_controller", stop),
    ]
    run_for(runtime, 3)
    assert speed_mps(runtime) == pytest.approx(3, rel=0.02)


def test_a_later_request_does_not_cost_a_car_its_reservation(tmp_path):
    runtime = started(tmp_path, MANAGED, services__asker__speed_mps=9)
    assert run_for(runtime, 35)["vehicles"]["through"] == 1


def test_a_target_beyond_the_route_is_reached_unless_a_car_stands_in_the_way(tmp_path):
    scene = OPEN_GROUND % "sedan" + "route: {waypoints: [[20, 0]]}\n"
    (agent,) = run_for(started(tmp_path, scene, services__asker__goal="60,42"), 25)["agents"]
    assert math.dist((agent["east_m"], agent["north_m"]), (60, 42)) < 1
    scene = scene.replace("90}}]}", "90}}, {spawnPose: {position: [30, 20]}}]}")
    scene += "scenario: {single_cav_list: [{id: 1, agent_id: ego}]}"
    blocked = run_for(started(tmp_path, scene, services__asker__goal="60,42"), 25)
    assert (blocked["collisions"], round(blocked["distance_m"], -1)) == (0, 30)
