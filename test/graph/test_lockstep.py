# ruff: noqa: E402
"""One graph at full speed. Whatever delays its controllers, it plays as one process does."""

import contextlib
import gzip
import json
import math
import os
import shlex
import signal
import sys

import onnxruntime
import pytest
import requests

from support.processes import Process, launch, require_ros, rusim, rusim_run, wait_for

require_ros()

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from uavsim_msgs import msg, srv
from visualization_msgs.msg import MarkerArray

from parking.blocking import blocked
from support import busy_junction
from support.fleet_probe import mission, place_of, scenario_file
from support.jittery import frozen, jitter
from support.lockstep import Lockstep
from support.onnx_models import attentive, register
from support.participants import fleet_of
from support.probe import Probe
from support.robots import ROVER
from uavsim.client import SimClient, as_dict
from uavsim.control.params import ControlParams
from uavsim.envs.single import SimEnv
from uavsim.errors import InputError
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.simulator.pace import parse_speed
from uavsim.scenario.controller import load_controllers
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import metrics, run_to_end

PILOT = "pilot=examples/pilot.py:Pilot"
SEEING_PILOT = "seeing=test/support/jittery.py:JitteryPilot"
SEEING = """
include: maze
flags: {sim.duration_s: 12, randomisation.level: heavy}
controllers: [{name: seeing, periodS: 0.04, delayS: 0.03, camera: true}]
"""
# Both have the built-in driver, which must not take over from a pilot that is lost.
TWO_CIRCLING = """
world: {trackId: track.parking_garage.v1}
agents:
  vehicles:
    - agentId: ego
      params: {controller.profile: waypoint_follower}
      spawnPose: {position: [0, 0]}
      trackParams: {route.loop: true, route.waypoints: "0,0,2; 2,0,2; 0,0,0"}
    - agentId: other
      params: {controller.profile: waypoint_follower}
      spawnPose: {position: [4, 0]}
      trackParams: {route.loop: true, route.waypoints: "4,0,2; 6,0,2; 4,0,0"}
controllers: [{name: pilot, agentId: ego}]
"""
RAMP = """
from uavsim.sim.command import Command

class Ramp:
    calls = 0
    def control(self, inputs):
        self.calls += 1
        return Command(0.4, self.calls % 37 / 37 - 0.5)
"""
SAVED_MIDWAY = {
    "fleet": "{include: parking-fleet, flags: {sim.duration_s: 12}}",
    "attack": """
include: intersection-aim
flags: {sim.duration_s: 45}
attacks: [aim_server_response_replay]
""",
    "network": "{include: road-network, flags: {sim.duration_s: 20}}",
    "autopilot": "{include: maze-autopilot, flags: {sim.duration_s: 30}}",
}


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    path = tmp_path_factory.mktemp("lockstep") / "my services.py"
    path.write_text(busy_junction.SERVICES)
    return path


@pytest.fixture(scope="module")
def run(services):
    arguments = ["scenario:=none", "lockstep:=true", "speed:=max", "twin:=false"]
    arguments += [f"behavior_files:={shlex.quote(str(services))}", "patience_s:=5"]
    with launch(*arguments) as graph, Probe() as probe:
        yield Lockstep(graph, probe)
        assert "Traceback" not in graph.output


@pytest.fixture
def client(run):
    with SimClient(run.graph.url()) as client:
        yield client


def users_node():
    return Process([sys.executable, "examples/lockstep_node.py"])


def play_with_delays(run, expected, *pids):
    with jitter(*pids) as delays_s:
        run.play()
        assert run.ending(300) == (str(expected["ticks"]), expected["state_hash"])
    assert all(delays_s.values())


def speed_mps(client, agent_id):
    return client.state(agent_id)["state"]["speed"]


@pytest.mark.parametrize("text", ["0", "-1", "nan", "inf", "1000.5", "fast", "2x"])
def test_a_bad_speed_is_refused(text):
    with pytest.raises(InputError, match="speed: should be max, or a number"):
        parse_speed(text)


def test_speeds():
    assert [parse_speed(text) for text in ("", "0.5", " MAX ", "1e3")] == [None, 0.5, 1000, 1000]


def test_the_world_waits_for_a_users_plain_node_however_late_it_joins(run, seed):
    expected = rusim_run("maze-lockstep", "--seed", seed, "--controller", PILOT)
    assert expected["progress_m"] > 2
    run.reset("maze-lockstep", seed)
    run.play()
    run.expect("lockstep is waiting for controller pilot, which has not joined yet")
    status, values = run.diagnosis(silent_controllers="controller pilot")
    assert (status.level, status.message) == (DiagnosticStatus.WARN, "waiting for controller pilot")
    assert (values["playing"], values["tick"], values["lockstep"]) == ("True", "0", "intact")
    with users_node() as node:
        assert run.ending() == ("2000", expected["state_hash"])
        run.reset("maze-lockstep", seed)
        play_with_delays(run, expected, node.popen.pid)


def test_a_jittery_class_with_a_camera_plays_and_steps_alike(run, client, tmp_path, seed):
    scenario = scenario_file(tmp_path, SEEING)
    command = ["ros2", "run", "uavsim", "controller", "--ros-args", "-p"]
    with Process([*command, f"controller:={SEEING_PILOT}"]):
        expected = rusim_run(scenario, "--seed", seed, "--controller", SEEING_PILOT)
        assert expected["progress_m"] > 2
        run.reset(scenario, seed)
        run.play()
        assert run.ending() == ("1200", expected["state_hash"])

        hashes = set()
        for _ in range(2):
            client.reset(
                {
                    "selectedTrackId": "track.cardboard_maze.v1",
                    "timeScale": 10,
                    "controllers": [{"name": "seeing", "camera": True}],
                }
            )
            results = [client.step({}) for _ in range(8)]
            hashes.add(as_dict(results[-1]["info"])["state_hash"])
    assert len(hashes) == 1
    assert sum(result["reward"] for result in results) > 0.5


def test_a_step_names_the_controller_that_is_missing(client):
    client.reset({"controllers": [{"name": "absent"}]})
    with pytest.raises(requests.HTTPError, match=r"503.*Controller absent gave no answer"):
        client.step({})
    assert client.health()["tick"] == 0


def test_after_a_failed_step_the_world_steps_and_plays(client):
    client.reset({"controllers": [{"name": "absent"}]})
    with pytest.raises(requests.HTTPError, match="absent"):
        client.step({})
    client.reset({})
    client.step({})
    client.play()
    wait_for(lambda: client.health()["tick"] > 100, "the world to play")


def test_a_delayed_autopilot_solves_the_maze(run, tmp_path, seed):
    scenario = scenario_file(tmp_path, "{include: maze-autopilot, flags: {sim.duration_s: 50}}")
    expected = rusim_run(scenario, "--seed", seed)
    assert expected["completed"]
    run.reset(scenario, seed)
    play_with_delays(run, expected, run.pid("autopilot"))


def test_the_autopilot_node_feeds_a_model_what_it_was_trained_on(run, tmp_path):
    scenario = scenario_file(tmp_path, "{include: learn-hover, sensors: {lidar: {beams: 8}}}")
    env = SimEnv(scenario=scenario, observations=["image", "lidar", "goal"], actions="body_rates")
    register(attentive(env), "hovering")
    scenario.write_text(
        "{include: learn-hover, sensors: {lidar: {beams: 8}}, flags: {sim.duration_s: 0.6},"
        " vehicle: {params: {controller.profile: autopilot, autopilot.model: hovering}}}"
    )
    env.reset(seed=2)
    session = onnxruntime.InferenceSession(attentive(env).SerializeToString())
    for _ in range(10):
        env.step(session.run(None, {name: one[None] for name, one in env.observe().items()})[0][0])
    run.reset(scenario, 2)
    run.play()
    assert run.ending() == ("60", env.batch.simulation.state_hash())


def test_a_delayed_estimator_and_controller_park_the_car(run, client, tmp_path):
    scenario = scenario_file(tmp_path, "{include: parking-fleet, flags: {sim.duration_s: 72}}")
    expected = rusim_run(scenario, "--seed", 3)
    run.reset(scenario, 3)
    play_with_delays(run, expected, run.pid("state_estimator"), run.pid("fleet_controller"))
    run.expect("mission completed")
    assert math.dist(place_of(client, "car"), (10, 10)) < 0.015


def test_a_blocked_robot_stops_as_in_one_process(run, tmp_path, seed):
    document = blocked("ahead", 0.1) | {"flags": {"sim.duration_s": 4}}
    scenario = scenario_file(tmp_path, json.dumps(document))
    ended = rusim("run", scenario, "--seed", seed)
    assert ended.returncode == 3
    run.reset(scenario, seed)
    play_with_delays(run, json.loads(ended.stdout), run.pid("state_estimator"))
    run.expect("mission failed: blocked")


def subscribe(probe, message_type, topic):
    heard = []
    subscription = probe.node.create_subscription(message_type, topic, heard.append, 1000)
    wait_for(subscription.get_publisher_count, topic)
    return heard


def numbers(values):
    return {k: n for k, n in zip(values.keys, values.numbers, strict=True) if not math.isnan(n)}


def test_delayed_services_run_the_junction_and_show_it(run, services, tmp_path):
    scenario, probe = scenario_file(tmp_path, busy_junction.SCENARIO), run.probe
    expected = rusim_run(scenario, "--behavior", services, exit_code=3)  # one service raises
    run.reset(scenario)
    play_with_delays(run, expected, run.pid("behavior_services"))
    assert "only the first" not in run.graph.output
    assert not [name for name, _ in probe.node.get_topic_names_and_types() if "odom" in name]

    # Once more from the start, now with listeners.
    logs = subscribe(probe, Log, "/rosout")
    traffic = subscribe(probe, msg.V2xTraffic, "/uavsim/behavior/traffic")
    states = probe.listen(msg.ServiceStates, "/uavsim/behavior/states")
    markers = probe.listen(MarkerArray, "/uavsim/behavior/markers")
    attacks = probe.listen(msg.AttackStatuses, "/uavsim/behavior/attacks", LATCHED)
    run.reset(scenario)
    wait_for(lambda: attacks[-1].attacks[0].status == "inactive", "the new episode")
    run.play()
    subscribe(probe, msg.BehaviorInput, "/uavsim/behavior/inputs")  # no second controller
    assert run.ending() == ("1400", expected["state_hash"])

    def heard():
        return [one for batch in traffic for one in batch.messages]

    fates = {fate: count for fate, count in expected["messages"].items() if fate != "sent"}
    wait_for(lambda: len(heard()) == sum(fates.values()), "every message", 10)
    assert {fate: sum(one.fate == fate for one in heard()) for fate in fates} == fates
    assert fates["lost"] > 0
    hello = next(one for one in heard() if one.payload_type == "Hello")
    assert (hello.src_owner_id, hello.sender_id[:4]) == ("nobody", "car-")
    assert hello.payload.texts == ["hi"]
    assert numbers(hello.payload) == {"heights_m[0]": 1, "heights_m[1]": 2.5}

    own = {one.service_type: one for one in states[-1].states if one.owner_id == "rsu-1"}
    assert own["greeter"].state_type == "Heard"
    assert numbers(own["greeter"].state)["count"] > 0

    effect = expected["attacks"][0]["effect"]
    assert effect["dropped"] > 0
    wait_for(lambda: numbers(attacks[-1].attacks[0].effect) == effect, "the effect", 10)
    attack = attacks[-1].attacks[0]
    assert (attack.name, attack.status, attack.targets) == ("mute", "active", ["rsu-1"])
    assert attack.history[0].time_s == 2

    drawn = {one.ns for batch in list(markers) for one in batch.markers}
    assert drawn >= {"cars", "rsus", "reservations", "links"}
    for level, words in ((Log.ERROR, "brittle failed"), (Log.INFO, "reservation 1 for")):
        assert any(one.level == level and words in one.msg for one in logs)

    empty = srv.Reset.Request(config=msg.SceneConfig())
    assert not probe.call("/uavsim/reset", empty, srv.Reset).error.kind
    wait_for(lambda: not attacks[-1].attacks and len(markers[-1].markers) == 1, "an idle node")


def in_one_process(scenario, ticks, **options):
    load_scenario(str(scenario)).start(runtime := Runtime(**options))
    finish(runtime.run_ticks(ticks, 0.0))
    return runtime


def ending_of(runtime):
    run_to_end(runtime.scene)
    return str(runtime.scene.tick), runtime.scene.simulation.state_hash()


def restored(snapshot, **options):
    (runtime := Runtime(**options)).restore(snapshot)
    return runtime


def edited(snapshot, name, edit):
    document = json.loads(gzip.decompress(snapshot))
    edit(document["drivers"]["participants"][name]["responder"])
    return gzip.compress(json.dumps(document).encode())


@pytest.mark.parametrize("name", SAVED_MIDWAY)
def test_a_snapshot_goes_on_in_the_other_composition(run, client, tmp_path, name):
    scenario = scenario_file(tmp_path, SAVED_MIDWAY[name])
    runtime = in_one_process(scenario, tick := 3303 if name == "attack" else 603)
    snapshot, midway, ending = runtime.snapshot(), metrics(runtime.scene), ending_of(runtime)
    assert name != "attack" or midway["attacks"][0]["status"] == "active"

    run.reset("corridor")
    client.restore(snapshot)
    client.set_time_scale(1)
    run.play()
    wait_for(lambda: client.health()["tick"] > tick + 30, "the world to play")
    from_the_graph = client.snapshot()
    client.set_time_scale(1000)
    assert run.ending() == ending

    other = restored(from_the_graph)
    assert tick + 30 < other.scene.tick < int(ending[0])
    assert ending_of(other) == ending
    if name == "fleet":
        assert "unscored" in metrics(other.scene)
        assert "lateral_rms_m" not in metrics(other.scene)


def test_a_snapshot_holds_a_nodes_own_parameters_and_a_goal(run, client, tmp_path):
    def set_top_speed(speed_mps):
        parameter = Parameter("tracking.max_speed_mps", value=speed_mps).to_parameter_msg()
        name, request = "/uavsim/fleet_controller/set_parameters", SetParameters.Request()
        request.parameters = [parameter]
        assert run.probe.call(name, request, SetParameters).results[0].successful

    text = "{include: parking-single, fleet: {mission: []}, flags: {sim.duration_s: 6}}"
    usual_mps = ControlParams().max_speed_mps
    set_top_speed(0.15)
    try:
        run.reset(scenario_file(tmp_path, text))
        for _ in range(70):  # until the estimator has a pose
            client.step({})
    finally:
        set_top_speed(usual_mps)
    _, feedback, result = mission(run.probe, {"kind": "drive", "length_m": 5.0, "speed_mps": 0.15})
    wait_for(lambda: feedback, "the goal to begin")
    other = restored(snapshot := client.snapshot())
    assert fleet_of(other.scene).local.coordinator.planner.control.max_speed_mps == 0.15
    client.restore(snapshot)
    assert result().result.status.reason == "the scene was reset"
    run.play()
    assert run.ending() == ending_of(other)
    assert speed_mps(client, "ego") == pytest.approx(0.15, abs=0.02)


def test_a_hung_node_or_a_damaged_state_loses_nothing(run, client, tmp_path):
    scenario = scenario_file(tmp_path, SAVED_MIDWAY["fleet"].replace("12", "4"))
    runtime = in_one_process(scenario, 300)
    run.reset("corridor")
    episode = client.restore(snapshot := runtime.snapshot()) and client.health()["episode"]
    damaged = edited(snapshot, "fleet-controller", lambda state: state["state_estimator"].clear())
    with pytest.raises(requests.HTTPError, match=r"400.*damaged"):
        client.restore(damaged)
    hung = pytest.raises(requests.HTTPError, match=r"503.*No snapshot.*node state_estimator")
    with frozen(run.pid("state_estimator")), hung:
        client.snapshot()
    assert client.health()["episode"] == episode
    run.play()
    assert run.ending() == ending_of(runtime)


def test_the_world_does_not_run_after_a_node_has_refused_its_state(run, client):
    snapshot = in_one_process("maze-autopilot", 100).snapshot()
    lacking = edited(snapshot, "autopilot", lambda it: it["pilots"]["ego"].update(model="gone"))
    for attempt in (lambda: client.restore(lacking), lambda: client.step({}), client.snapshot):
        with pytest.raises(requests.HTTPError, match=r"node autopilot refused its state.*gone"):
            attempt()
    run.play()
    wait_for(lambda: not client.health()["playing"], "the world to pause")
    assert client.health()["tick"] == 100
    client.restore(snapshot)
    client.step({})


def test_a_state_waits_for_a_users_node_and_a_plain_one_starts_afresh(run, client, tmp_path):
    (file := tmp_path / "ramp.py").write_text(RAMP)
    ramp = f"pilot={file}:Ramp"
    runtime = in_one_process("maze-lockstep", 303, controllers=load_controllers([ramp]))
    snapshot, ending = runtime.snapshot(), ending_of(runtime)
    run.reset("corridor")
    client.restore(snapshot)
    assert client.snapshot() == snapshot
    run.play()
    with Process(
        ["ros2", "run", "uavsim", "controller", "--ros-args", "-p", f"controller:={ramp}"]
    ):
        assert run.ending() == ending
    inputs = "/uavsim/controllers/pilot/inputs"
    wait_for(lambda: not run.probe.node.count_subscribers(inputs), "the node to leave")
    with users_node():
        run.reset("maze-lockstep")
        wait_for(lambda: run.probe.node.count_subscribers(inputs), "the node to join")
        client.restore(snapshot)
        client.step({})
        run.expect("controller pilot takes no state: it starts afresh")
        client.restore(client.snapshot())
        client.step({})


def test_a_node_that_ends_is_named_and_its_vehicle_stops_until_it_is_back(run, client, tmp_path):
    with users_node():
        run.reset(scenario_file(tmp_path, TWO_CIRCLING))
        run.play()
        wait_for(lambda: speed_mps(client, "ego") > 0.1, "the pilot to drive")
    run.expect(r"ERROR.*controller pilot \(node my_pilot\) has ended. Its vehicles are stopped")
    wait_for(lambda: speed_mps(client, "ego") == 0, "the robot to stop")
    stopped_at, other_at = place_of(client, "ego"), place_of(client, "other")
    wait_for(lambda: math.dist(place_of(client, "other"), other_at) > 0.1, "the other to go on")
    status, values = run.diagnosis(lost_controllers="controller pilot (node my_pilot)")
    assert (status.level, values["lockstep"]) == (DiagnosticStatus.ERROR, "broken")
    assert place_of(client, "ego") == stopped_at
    with users_node():
        run.expect("controller pilot .* is back")
        wait_for(lambda: place_of(client, "ego") != stopped_at, "the pilot to drive again")
        status, _ = run.diagnosis(lost_controllers="", lockstep="broken")
        assert "not repeatable: controller pilot (node my_pilot) has ended" in status.message
        run.reset("corridor")
    status, _ = run.diagnosis(lockstep="intact", playing="False")
    assert (status.level, status.message) == (DiagnosticStatus.OK, "paused")


def test_of_a_fleets_two_nodes_the_one_that_hangs_is_named(run, client):
    run.reset("parking-fleet")
    run.play()
    wait_for(lambda: speed_mps(client, "front") > 0.3, "the fleet to move")
    with frozen(run.pid("fleet_controller")):
        run.expect("lockstep is waiting for node fleet_controller")
        run.expect("node fleet_controller gave no answer in 5 s")
        wait_for(
            lambda: max(speed_mps(client, "front"), speed_mps(client, "rear")) < 1e-3, "the stop"
        )
        _, values = run.diagnosis(lost_controllers="node fleet_controller")
        assert float(values["real_time_factor"]) < 1.1
    run.expect("node fleet_controller is back")


def test_a_node_that_is_back_before_it_is_missed_still_marks_the_run(run, tmp_path):
    with contextlib.ExitStack() as nodes:
        first = nodes.enter_context(users_node())
        run.reset("maze-lockstep")
        assert not run.probe.call("/uavsim/step", srv.Step.Request(), srv.Step).error.kind
        os.kill(first.popen.pid, signal.SIGKILL)
        nodes.enter_context(users_node())
        run.expect("this run is no longer repeatable: controller pilot .* was restarted")
        run.play()
        assert ", not repeatable: controller pilot" in run.ending()[1]


def test_diagnostics_tell_of_cmd_vel_and_the_emergency_stop(run):
    run.reset("corridor")
    publisher = run.probe.node.create_publisher(Twist, "/uavsim/ego/cmd_vel", 1)
    wait_for(lambda: publisher.publish(Twist()) or "driven by cmd_vel" in run.output, "the mark")
    assert run.probe.call("/uavsim/emergency_stop").success
    status, values = run.diagnosis(emergency_stop="True")
    assert run.probe.call("/uavsim/clear_emergency_stop").success
    assert (status.level, values["lockstep"]) == (DiagnosticStatus.WARN, "broken")
    assert status.message.startswith("the emergency stop is latched; not repeatable: ego was")


def test_a_urdf_robot_drives_as_in_one_process(run, tmp_path):
    (tmp_path / "rover.urdf").write_text(ROVER)
    scenario = scenario_file(
        tmp_path,
        """{vehicle: {urdf: rover.urdf, params: {controller.profile: waypoint_follower}},
        world: {trackId: track.custom.v1}, route: {waypoints: [[0, 0], [1, 0], [1, 9]]},
        flags: {sim.duration_s: 4}}""",
    )
    expected = rusim_run(scenario)
    assert expected["progress_m"] > 0.5
    run.reset(scenario)
    run.play()
    assert run.ending() == ("400", expected["state_hash"])
