"""Cars that meet something solid, and routes that cross several junctions."""

import pytest

from support.networks import rows
from support.participants import behavior_of
from support.scenes import body_of
from support.services import started
from support.traffic import run_for
from uavsim.errors import InputError

BLOCKED = """
world:
  trackId: track.intersection.v1
  params: {intersection.control: %s, intersection.arm_length_m: 60}
  boxes: [{position: [%s, -1.75], size: [0.5, %s, 0.5]}]
scenario:
  single_cav_list:
    - {id: 1, from: west, to: east}
    - {id: 2, from: west, to: east, depart_s: 2}
    - {id: 3, from: south, to: north, depart_s: 8}
"""
TWO_JUNCTIONS = """
world:
  trackId: track.intersection.v1
  params: {intersection.control: %s, intersection.arm_length_m: 60}
  tracks:
    - name: second
      trackId: track.intersection.v1
      offset: [%s, 0]
      params: {intersection.control: %s, intersection.cycle_s: 100, intersection.arm_length_m: 60}
agents:
  vehicles:
    - {agentId: ego, vehicleId: vehicle.sedan.v1, spawnPose: {position: [-50, -1.75], yawDeg: 90}}
route: {waypoints: %s}
scenario:
  single_cav_list: [{id: 1, agent_id: ego, behavior_services: {aim_client: {}}}]
  rsu_list: %s
"""
WALLED = """
world: {walls: [{points: [[30, -20], [30, 40]]}]}
agents:
  vehicles: [{agentId: ego, vehicleId: vehicle.sedan.v1, spawnPose: {position: [0, 0], yawDeg: 90}}]
route: {waypoints: [[%s, 0]]}
scenario: {single_cav_list: [{id: 1, agent_id: ego}]}
"""
SERVERS = "[{id: 1, behavior_services: [aim_server]}, {id: 2, behavior_services: [aim_server]}]"


@pytest.mark.parametrize("height_m", [0.1, 1.7])
def test_a_car_stops_short_of_a_box_and_the_results_say_why(tmp_path, height_m):
    runtime = started(tmp_path, BLOCKED % ("none", -25, height_m), traffic__stranded_s=10)
    results = run_for(runtime, 25)
    assert results["collisions"] == 0
    assert results["stranded_because"] == {
        "a vehicle is in its way": 1,
        "something solid is in its way": 1,
    }
    assert rows(runtime)["cav-1"]["stranded_because"] == "something solid is in its way"
    nose_m = behavior_of(runtime.scene).network.road.planners["cav-1"].seen.x_m + 2.3
    assert nose_m == pytest.approx(-25.25 - 2, abs=0.3)


def test_a_box_in_the_exit_keeps_a_car_out_of_the_junction_and_others_cross(tmp_path):
    runtime = started(tmp_path, BLOCKED % ("stop", 11, 1))
    assert run_for(runtime, 75)["collisions"] == 0
    assert rows(runtime)["cav-1"]["stranded_because"] == "its way out of the junction is blocked"
    assert rows(runtime)["cav-3"]["outcome"] == "through"


@pytest.mark.parametrize("target", [None, (60, 20, 0)], ids=["on its route", "towards a target"])
def test_an_agent_stops_short_of_a_wall(tmp_path, target):
    runtime = started(tmp_path, WALLED % (20 if target else 60))
    run_for(runtime, 0.05)
    node = behavior_of(runtime.scene).network.nodes["cav-1"]
    control = node.control
    node.control = lambda *_: control(None, target)
    assert run_for(runtime, 15)["collisions"] == 0
    assert 24 < body_of(runtime)["x_m"] < 27.5


@pytest.mark.parametrize("apart_m", [120, 170], ids=["arms meet", "open ground between"])
def test_a_route_waits_at_the_red_light_of_its_second_junction(tmp_path, apart_m):
    route = [[-40, -1.75], [apart_m + 50, -1.75]]
    runtime = started(tmp_path, TWO_JUNCTIONS % ("stop", apart_m, "signal", route, []))
    run_for(runtime, 48)
    assert body_of(runtime)["x_m"] + 2.3 == pytest.approx(apart_m - 10 - 0.5, abs=0.3)
    results = run_for(runtime, 20)
    assert (results["completed"], results["collisions"]) == (True, 0)


def test_a_route_gets_a_reservation_at_each_junction_and_turns_at_the_second(tmp_path):
    route = [[-40, -1.75], [100, -1.75], [121.75, 50]]
    scene = TWO_JUNCTIONS % ("reservation", 120, "reservation", route, SERVERS)
    runtime = started(tmp_path, scene)
    network, servers, speeds_mps = behavior_of(runtime.scene).network, set(), []
    for _ in range(200):
        run_for(runtime, 0.1)
        servers.add(network.nodes["cav-1"].behavior_service_states["aim_client"].server_id)
        speeds_mps.append(network.road.planners["cav-1"].seen.speed_mps)
    assert servers == {"", "rsu-1", "rsu-2"}
    assert min(speeds_mps[40:]) > 3
    assert run_for(runtime, 12)["completed"]


def test_a_route_that_cuts_across_a_junction_is_refused(tmp_path):
    route = [[-40, -1.75], [60, -1.75], [90, -30], [150, 30]]
    with pytest.raises(InputError, match="cav-1: its route crosses a junction"):
        started(tmp_path, TWO_JUNCTIONS % ("stop", 120, "stop", route, []))
