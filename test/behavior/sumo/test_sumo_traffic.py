"""SUMO's traffic as bodies, with services, among our agents, and through snapshots."""

import math
import os
import re
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sumo

from support.networks import ROUTES, TOWN, body_named, in_town, rows, with_routes
from support.participants import behavior_of
from support.scenes import body_of
from support.services import Puppet, own_registry, started
from support.traffic import junction, run_for
from uavsim.behavior import BehaviorServiceRegistry
from uavsim.behavior.services.movement_controller import movement_request
from uavsim.behavior.sumo import process
from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime

EGO = (
    "agents: {vehicles: [{agentId: ego, vehicleId: vehicle.sedan.v1, spawnPose: {position: %s}}]}\n"
)
DRIVEN = "scenario: {single_cav_list: [{id: 1, agent_id: ego}]}\nroute: {waypoints: %s}\n"
TRIP = '<trip id="%s" depart="%s" from="%s" to="%s" departSpeed="max" departLane="best"/>'
CROSSING = "".join(
    f'<flow id="{start}" from="{start}-market" to="market-{end}" end="40" period="{period_s}"'
    ' departPos="40" departSpeed="max" departLane="best" arrivalPos="60"/>'
    for start, end, period_s in (
        ("signal", "ring2", 7),
        ("ring2", "south2", 9),
        ("north2", "south2", 8),
        ("south2", "signal", 11),
    )
)
AIM = """
vehicle_base: {behavior_services: {aim_client: {}}}
scenario: {rsu_list: [{id: 1, position: [205, 10], behavior_services: [aim_server]}]}
"""


def speed_mps(body):
    return math.hypot(body["east_mps"], body["north_mps"])


def failures(runtime):
    return list(behavior_of(runtime.scene).failures())


def test_with_none_connected_every_body_and_trip_is_that_of_sumo_alone(tmp_path, seed):
    options = f"--step-length 0.05 --seed {seed} --end 70 --precision 4 --fcd-output fcd.xml"
    options += " --device.fcd.begin 69.9 --tripinfo-output trips.xml --xml-validation never"
    command = [f"{sumo.SUMO_HOME}/bin/sumo", "-n", TOWN, "-r", ROUTES, *options.split()]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    runtime = in_town(tmp_path, f"traffic: {{routes: {ROUTES}}}", seed=seed)
    results = run_for(runtime, 69.96)
    trips, own = ElementTree.parse(tmp_path / "trips.xml").findall("tripinfo"), rows(runtime)
    assert 0 < len(trips) == results["vehicles"]["through"]
    for trip in trips:
        row = own[trip.get("id")]
        assert (row["entered_s"], row["left_s"]) == (
            float(trip.get("depart")),
            float(trip.get("arrival")),
        )
        lost_s = float(trip.get("timeLoss")) + float(trip.get("departDelay"))
        assert row["delay_s"] == pytest.approx(lost_s, abs=0.11)
    last = ElementTree.parse(tmp_path / "fcd.xml").findall("timestep")[-1]
    assert (
        len(last) == len(behavior_of(runtime.scene).traffic.on_road) > len(last.findall("vehicle"))
    )
    for one in last.iterfind("vehicle"):
        body, ahead_m = body_named(runtime, one.get("id")), -0.01 * float(one.get("speed"))
        ahead_m += body["half_length_m"]
        nose_m = body["x_m"] + ahead_m * body["cos_yaw"], body["y_m"] + ahead_m * body["sin_yaw"]
        assert nose_m == pytest.approx((float(one.get("x")), float(one.get("y"))), abs=1e-3)
        assert 2 * body["half_length_m"] == {"bus": 12, "bicycle": 1.6}.get(one.get("type"), 5)


def test_random_arrivals_come_at_their_rate_and_a_listed_car_on_time(tmp_path, seed):
    listed = (
        "scenario: {single_cav_list: [{id: 7, from: north3-ring1, to: ring0-east, depart_s: 3}]}"
    )
    runtime = in_town(tmp_path, f"traffic: {{rate_vph: 7200}}\n{listed}", seed=seed)
    run_for(runtime, 30)
    own = rows(runtime)
    assert (own["cav-7"]["due_s"], own["cav-7"]["connected"]) == (3, True)
    assert len(own) - 1 == pytest.approx(60, abs=4 * math.sqrt(60))
    rim = {"west", "east", *(f"{side}{n}" for side in ("north", "south") for n in (1, 2, 3))}
    entered = [row for row in own.values() if row["from"]]
    assert {row["from"].split("-")[0] for row in entered} | {
        row["to"].split("-")[1] for row in entered
    } <= rim
    assert sum(row["connected"] for row in own.values()) == 1


def test_a_connected_car_takes_the_speed_and_the_headway_that_its_service_asks_for(
    tmp_path, monkeypatch
):
    own_registry(monkeypatch)
    wishes = {"first": (6, None), "close": (12, 0.2), "usual": (12, None)}

    @BehaviorServiceRegistry.register
    class Asker(Puppet):
        service_type = "asker"

        def __init__(self):
            super().__init__("asker", script=Asker.ask)

        def ask(self):
            wanted_mps, headway_s = wishes[self.owner.id]
            return [movement_request(self.owner.id, "asker", wanted_mps, headway_s=headway_s)]

    trips = "".join(
        TRIP % (name, 2 * n, "market-ring2", "ring0-east") for n, name in enumerate(wishes)
    )
    runtime = with_routes(tmp_path, trips, "vehicle_base: {behavior_services: {asker: {}}}")
    run_for(runtime, 20)
    first, close, usual = (body_named(runtime, name) for name in wishes)
    assert speed_mps(first) == pytest.approx(6)
    gaps_m = [first["x_m"] - close["x_m"] - 5, close["x_m"] - usual["x_m"] - 5]
    assert gaps_m == pytest.approx([2.5 + 0.2 * 6, 2.5 + 1.0 * 6], abs=0.3)
    behavior = behavior_of(runtime.scene)
    road = behavior.network.nodes["first"].road
    assert road[:2] + road[3:5] == ("market-ring2", 0, 13.89, "")
    del wishes["first"]  # its service fails
    assert run_for(runtime, 8)["collisions"] == 0
    assert speed_mps(first) == 0

    behavior.responder = None  # and then they all fall silent
    for _ in range(60):
        for questions in runtime.scene.advance(5):
            for question in questions:
                behavior.stand_in(question.slots[0])
    assert list(map(speed_mps, (first, close, usual))) == [0, 0, 0]


@pytest.mark.parametrize("share", [0, 1])
def test_a_connected_car_moves_over_for_one_that_waits_to_turn_with_its_nose_out(tmp_path, share):
    (tmp_path / "late.con.xml").write_text(
        '<connections><connection from="bottom0A0" to="A0left0" fromLane="0" toLane="0"'
        ' contPos="6.5"/></connections>'
    )
    for command in (
        "netgenerate --grid --grid.number 1 --grid.attach-length 60 --tls.set A0 -o grid.net.xml",
        "netconvert -s grid.net.xml -x late.con.xml -o cross.net.xml",
    ):
        program, *options = f"{command} --no-turnarounds --xml-validation never".split()
        subprocess.run([f"{sumo.SUMO_HOME}/bin/{program}", *options], cwd=tmp_path, check=True)
    (tmp_path / "cross.rou.xml").write_text(
        '<routes><flow id="on" from="top0A0" to="A0bottom0" end="20" period="2" departSpeed="max"/>'
        '<trip id="turns" depart="2" from="bottom0A0" to="A0left0" departSpeed="max"/></routes>'
    )
    text = "world: {network: cross.net.xml}\n"
    text += f"traffic: {{routes: cross.rou.xml, connected_share: {share}}}\n"
    results = run_for(started(tmp_path, text + AIM.splitlines()[1]), 40)
    assert results["vehicles"]["through"] == 11
    kinds = {(one["kind"], one["victim"]) for one in results["sumo"]["collisions"]}
    assert kinds == (set() if share else {("junction", "turns")})


def test_a_connected_car_knows_how_far_its_signal_is_and_when_that_changes(tmp_path):
    listed = "scenario: {single_cav_list: [{id: 1, from: south1-signal, to: signal-north1}]}"
    runtime = in_town(tmp_path, listed)
    run_for(runtime, 5.01)
    node = behavior_of(runtime.scene).network.nodes["cav-1"]
    road, line_m = (
        node.road,
        behavior_of(runtime.scene).traffic._network.lanes["south1-signal_1"].end.y_m,
    )
    assert (road.signal, road.to_signal_m) == (
        "red",
        pytest.approx(line_m - node.location.y_m - 2.5),
    )
    run_for(runtime, road.signal_lasts_s - 0.1)
    assert node.road.signal == "red"
    run_for(runtime, 0.2)
    assert node.road.signal == "green"


@pytest.mark.parametrize("share", [0.5, 1])
def test_at_a_managed_junction_a_car_has_a_passage_or_has_stopped(tmp_path, share, seed):
    runtime = with_routes(tmp_path, CROSSING, AIM, seed=seed, traffic__connected_share=share)
    road, stood, crossed = behavior_of(runtime.scene).network.road, set(), {}

    def watch(_question):
        for name, planner in road.planners.items():
            if planner.to_line_m < 1.5 and planner.seen.speed_mps < 0.1:
                stood.add(name)
            if planner.to_line_m < 0:
                crossed.setdefault(name, bool(planner.passage))

    behavior_of(runtime.scene).watchers.append(watch)
    for _ in range(12):
        if not behavior_of(runtime.scene).task().is_over:
            results = run_for(runtime, 10)
    assert (results["collisions"], results["vehicles"]["through"], len(crossed)) == (0, 20, 20)
    assert {name for name, has_passage in crossed.items() if not has_passage} <= stood
    assert all(
        rows(runtime)[name]["connected"] for name, has_passage in crossed.items() if has_passage
    )
    assert "aim_client.refused.plausibility" not in results["counts"]
    assert sum(crossed.values()) >= (18 if share == 1 else 1)


def test_sumos_cars_stop_for_an_agent_however_it_stands_and_for_a_box(tmp_path):
    poses = {"east-ring0": "[460, 1.6], yawDeg: 270", "north2-market": "[198.4, 60], yawDeg: 0"}
    poses |= {
        "south2-market": "[202.5, -60], yawDeg: 90",
        "north3-ring1": "[396.5, 60], yawDeg: 180",
    }
    agents = ", ".join(
        f"{{vehicleId: vehicle.sedan.v1, spawnPose: {{position: {one}}}}}" for one in poses.values()
    )
    trips = "".join(TRIP % (edge, 0, edge, "signal-west") for edge in (*poses, "south3-ring3"))
    box = "boxes: [{position: [401.6, -60], size: [0.5, 0.5, 0.5]}]"
    runtime = with_routes(
        tmp_path, trips, f"agents: {{vehicles: [{agents}]}}", world=box, traffic__stranded_s=10
    )
    results = run_for(runtime, 25)
    assert results["collisions"] == 0
    assert results["stranded_because"] == {
        "a vehicle is in its way": 4,
        "something solid is in its way": 1,
    }
    assert -66 < body_named(runtime, "south3-ring3")["y_m"] + 2.5 < -61


def test_an_agent_with_services_waits_for_green_and_gives_way(tmp_path):
    route = [[1.6, -40], [1.6, 60]]
    runtime = in_town(tmp_path, EGO % "[1.6, -60], yawDeg: 0" + DRIVEN % route)
    program = ElementTree.parse(TOWN).find("tlLogic")
    index = int(
        ElementTree.parse(TOWN)
        .find("connection[@from='south1-signal'][@dir='s'][@tl]")
        .get("linkIndex")
    )
    phases = [(phase.get("state")[index], float(phase.get("duration"))) for phase in program]
    green_s = sum(
        duration_s for _, duration_s in phases[: [state for state, _ in phases].index("G")]
    )
    assert green_s > 15
    run_for(runtime, green_s - 0.5)
    assert (speed_mps(body_of(runtime)), body_of(runtime)["y_m"]) == pytest.approx((0, -13), abs=1)
    assert run_for(runtime, 15)["completed"]

    stream = '<flow id="main" from="ring2-market" to="market-signal" end="15" period="3"'
    stream += ' departPos="90" departSpeed="max"/>'
    runtime = with_routes(
        tmp_path, stream, EGO % "[201.6, -45], yawDeg: 0" + DRIVEN % [[201.6, -30], [201.6, 40]]
    )
    run_for(runtime, 15)
    assert body_of(runtime)["y_m"] < -8
    results = run_for(runtime, 18)
    assert (results["completed"], results["collisions"]) == (True, 0)


@pytest.mark.parametrize(
    ("route", "says"),
    [
        ([[1.6, -40], [80, -40]], r"x = \d+, z = -40 there is no lane"),
        ([[1.6, -40], [1.6, -30], [-1.6, -32], [-1.6, -45]], "to 'signal-south1', which no lane"),
        ([[-1.6, -55], [-1.6, 60]], "it runs against the traffic"),
    ],
)
def test_an_agents_route_that_no_lane_takes_is_refused(tmp_path, route, says):
    with pytest.raises(InputError, match=f"cav-1: its route is off the network: .*{says}"):
        in_town(tmp_path, EGO % "[1.6, -60], yawDeg: 0" + DRIVEN % route)


def test_an_agent_stops_at_a_stop_sign_and_goes_on(tmp_path):
    signs = re.sub(r'(<connection from="south2-market"[^>]*state=")m', r"\1s", TOWN.read_text())
    (tmp_path / "signs.net.xml").write_text(signs)
    ego = EGO % "[201.6, -40], yawDeg: 0" + DRIVEN % [[201.6, -30], [201.6, 30]]
    runtime = started(tmp_path, "world: {network: signs.net.xml}\n" + ego)
    speeds_mps = [speed_mps(body_of(runtime)) for _ in range(180) if run_for(runtime, 0.1)]
    assert min(speeds_mps[30:110]) < 0.1
    assert body_of(runtime)["y_m"] > 10


def test_an_agent_with_a_reservation_stops_for_sumos_car_beyond_the_junction(tmp_path):
    parked = '<trip id="a" depart="0" from="market-north2" to="market-north2" departPos="5">'
    parked += '<stop lane="market-north2_0" endPos="6" duration="99"/></trip>'
    ego = EGO % "[201.6, -80], yawDeg: 0" + "route: {waypoints: [[201.6, -70], [201.6, 60]]}"
    ego += AIM.replace("{rsu_list", "{single_cav_list: [{id: 1, agent_id: ego}], rsu_list")
    runtime = with_routes(tmp_path, parked, ego, traffic__connected_share=0)
    assert run_for(runtime, 16)["collisions"] == 0
    assert -12 < body_of(runtime)["y_m"] < body_named(runtime, "a")["y_m"] - 5


def test_a_car_that_has_left_its_stop_can_be_stranded_and_a_box_is_never_teleported(tmp_path):
    trip = '<trip id="a" depart="0" from="market-ring2" to="ring0-east" departPos="20">'
    trip += '<stop lane="market-ring2_0" endPos="22" duration="3"/></trip>'
    box = "boxes: [{position: [250, -1.6], size: [1, 1, 1]}]"
    settings = {"traffic__connected_share": 1, "traffic__stranded_s": 2, "traffic__teleport_s": 12}
    runtime = with_routes(tmp_path, trip, world=box, **settings)
    results = run_for(runtime, 18)
    assert results["stranded_because"] == {"something solid is in its way": 1}
    assert results["sumo"]["teleports"] == 0


def test_a_connected_car_that_is_teleported_goes_on(tmp_path):
    listed = "scenario: {single_cav_list: [{id: 1, from: south1-signal, to: signal-north1}]}"
    results = run_for(in_town(tmp_path, listed, traffic__teleport_s=2), 36)
    assert (results["sumo"]["teleports"], results["vehicles"]["through"]) == (1, 1)


def test_a_network_with_no_demand_does_not_end_a_run(tmp_path):
    assert behavior_of(in_town(tmp_path).scene).task() is None


def test_driving_into_sumos_car_is_a_collision_of_ours(tmp_path):
    parked = '<trip id="a" depart="0" from="market-ring2" to="market-ring2" departPos="60">'
    parked += '<stop lane="market-ring2_0" endPos="61" duration="999"/></trip>'
    follower = "vehicle: {params: {controller.profile: waypoint_follower}}\n"
    follower += "route: {waypoints: [[240, -1.6], [300, -1.6]]}"
    runtime = with_routes(
        tmp_path, parked, EGO % "[235, -1.6], yawDeg: 90" + follower, traffic__stranded_s=5
    )
    results = run_for(runtime, 15)
    assert [
        (one["collider"], one["victim"], one["is_ours"]) for one in results["sumo"]["collisions"]
    ] == [("ego", "a", True)]
    assert (results["vehicles"]["collided"], results["vehicles"]["stranded"]) == (1, 0)


def test_a_snapshot_goes_on_exactly_and_a_failed_reset_leaves_the_scene_whole(
    tmp_path, monkeypatch
):
    ego = EGO % "[100, -4.8], yawDeg: 90" + DRIVEN % [
        [120, -4.8],
        [180, -4.8],
        [230, -1.6],
        [340, -1.6],
    ]
    unbroken = started(tmp_path, f"include: road-network\ntraffic: {{rate_vph: 900}}\n{ego}")
    run_for(unbroken, 13.02)
    snapshot = unbroken.snapshot()
    (tmp_path / "bad.rou.xml").write_text(
        '<routes><trip id="a" depart="0" type="van" from="west-signal" to="west-signal"/></routes>'
    )
    (tmp_path / "bad.yaml").write_text("include: road-network\ntraffic: {routes: bad.rou.xml}")
    with pytest.raises(InputError, match="SUMO cannot start"):
        load_scenario(str(tmp_path / "bad.yaml")).start(unbroken)
    restored = Runtime()
    restored.restore(snapshot)
    assert run_for(restored, 12) == run_for(unbroken, 12)
    assert rows(restored) == rows(unbroken)

    behavior_of(restored.scene).traffic._digest = "another"
    with pytest.raises(InputError, match="Open it with that version"):
        unbroken.restore(restored.snapshot())
    monkeypatch.setattr(process, "LARGEST_LOG_BYTES", 100)
    with pytest.raises(InputError, match="no snapshot: SUMO's orders are over the limit"):
        unbroken.snapshot()


def test_an_emergency_stop_halts_the_traffic_and_it_goes_on_safely(tmp_path, seed):
    runtime = with_routes(tmp_path, CROSSING, AIM, seed=seed)
    for _ in range(3):
        run_for(runtime, 9)
        runtime.latch(True)
        run_for(runtime, 0.1)
        places_m = runtime.scene.simulation.state.bodies["x_m"].tolist()
        before = run_for(runtime, 2)
        assert runtime.scene.simulation.state.bodies["x_m"].tolist() == places_m
        runtime.latch(False)
        runtime.play(0.0)
    after = run_for(runtime, 25)
    assert after["collisions"] == 0
    assert after["vehicles"]["through"] > before["vehicles"]["through"] + 3


def test_sumo_ends_with_its_scene_and_its_death_fails_the_run():
    runtime = junction("road-network")
    first = behavior_of(runtime.scene).traffic.pid
    runtime.restart(seed=2)
    assert not Path(f"/proc/{first}").exists()
    run_for(runtime, 5)
    os.kill(behavior_of(runtime.scene).traffic.pid, signal.SIGKILL)
    run_for(runtime, 1)
    assert failures(runtime) == ["the traffic stopped at 5 s: its process ended"]
    assert not runtime.scene.simulation.motions.any()


def test_a_trip_that_sumo_finds_no_route_for_fails_the_run_by_name(tmp_path):
    runtime = with_routes(tmp_path, TRIP % ("lost", 1, "signal-west", "west-signal"))
    run_for(runtime, 2)
    (failure,) = failures(runtime)
    assert "'lost'" in failure
