# ruff: noqa: E402
"""One launch serves all. Each test says which features it proves, and the list is held to that."""

import math

import pytest

from support.processes import launch, require_ros, wait_for

require_ros()

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from rosgraph_msgs.msg import Clock
from rosidl_runtime_py import set_message_fields
from simulation_interfaces import srv
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import EntityCategory, Result, SimulatorFeatures, SpawnResult
from tf2_msgs.msg import TFMessage
from uavsim_msgs import msg as own_msg
from uavsim_msgs import srv as own_srv

from support.gazebo import box, model, world
from support.probe import Probe
from uavsim.nodes.shell import LATCHED

KS0223, QUADROTOR = "vehicle.ks0223.v1", "vehicle.quadrotor.v1"
STOPPED, PLAYING, PAUSED, QUITTING, NO_WORLD = range(5)
OK, NOT_FOUND, FAILED = Result.RESULT_OK, Result.RESULT_NOT_FOUND, Result.RESULT_OPERATION_FAILED
PROVEN = set()


def proves(features):
    PROVEN.update(getattr(SimulatorFeatures, name) for name in features.split())
    return lambda test: test


def in_this_version(request_type, fields):
    """The tests are written for version 1. Version 2 nests the resource, and has flags."""
    known, fields = request_type.get_fields_and_field_types(), dict(fields)
    for nest in known.keys() & {"entity_resource", "world_resource"}:
        fields[nest] = {key: fields.pop(key, "") for key in ("uri", "resource_string")}
    return {flag: True for flag in known if flag.startswith("set_")} | fields


class Simulator:
    def __init__(self, process, probe):
        self.process, self.probe, self._clients = process, probe, {}

    def ask(self, name, /, **fields):
        title = name.title().replace("_", "")
        kind = getattr(srv, title, None) or getattr(own_srv, title)
        if name not in self._clients:
            self._clients[name] = self.probe.node.create_client(kind, f"/uavsim/{name}")
            assert self._clients[name].wait_for_service(60)
        set_message_fields(request := kind.Request(), in_this_version(kind.Request, fields))
        future = self._clients[name].call_async(request)
        wait_for(future.done, name)
        return future.result()

    def __call__(self, name, /, code=OK, **fields):
        response = self.ask(name, **fields)
        assert response.result.result == code, response.result
        assert code == OK or response.result.error_message
        return response

    def become(self, state, code=OK):
        self("set_simulation_state", code, state={"state": state})

    def state(self):
        return self("get_simulation_state").state.state

    def spawn(self, name, x, code=OK, uri=KS0223, **fields):
        fields.setdefault("initial_pose", {"pose": {"position": {"x": x, "y": 200}}})
        return self("spawn_entity", code, name=name, uri=uri, **fields).entity_name

    def names(self, code=OK, **filters):
        return self("get_entities", code, filters=filters).entities

    def of(self, entity):
        return self("get_entity_state", entity=entity).state

    def ticks(self):
        stamp = self("get_entities_states").states[0].header.stamp
        return stamp.sec * 100 + stamp.nanosec // 10**7

    def topics(self, name):
        graph = self.probe.node
        published = graph.get_publisher_names_and_types_by_node("sim_runtime", "/uavsim")
        heard = graph.get_subscriber_names_and_types_by_node("sim_runtime", "/uavsim")
        home = f"/uavsim/{name}/"
        return {one.removeprefix(home) for one, _ in published + heard if one.startswith(home)}


@pytest.fixture(scope="module")
def running():
    off = [f"{node}:=false" for node in ("fleet", "behavior", "autopilot", "twin")]
    with launch("scenario:=none", *off) as process, Probe() as probe:
        yield Simulator(process, probe)


@pytest.fixture
def sim(running):
    running("load_world", uri="corridor")
    return running


def test_the_features_are_those_that_are_proven_here(running):
    assert set(running.ask("get_simulator_features").features.features) == PROVEN


@proves("SIMULATION_STATE_GETTING SIMULATION_STATE_SETTING SIMULATION_STATE_PAUSE")
def test_states(sim):
    assert (sim.state(), sim.ticks()) == (STOPPED, 0)
    sim.become(STOPPED, srv.SetSimulationState.Response.ALREADY_IN_TARGET_STATE)
    sim.become(NO_WORLD, srv.SetSimulationState.Response.INCORRECT_TRANSITION)
    sim.become(PAUSED)
    assert (sim.state(), sim.ticks()) == (PAUSED, 0)
    sim.spawn("new", 0)
    sim.become(PLAYING)
    wait_for(sim.ticks, "time to pass")
    assert sim.state() == PLAYING
    sim.become(STOPPED)
    assert (sim.state(), sim.ticks(), sim.names()) == (STOPPED, 0, ["ego"])


@proves("STEP_SIMULATION_SINGLE STEP_SIMULATION_MULTIPLE STEP_SIMULATION_ACTION")
def test_steps(sim):
    def send(steps):
        sent = client.send_goal_async(SimulateSteps.Goal(steps=steps), heard.append)
        wait_for(sent.done, "the goal")
        return sent.result()

    def end_of(goal):
        wait_for((ended := goal.get_result_async()).done, "the result")
        return ended.result().status, ended.result().result.result.result

    client, heard = ActionClient(sim.probe.node, SimulateSteps, "/uavsim/simulate_steps"), []
    assert client.wait_for_server(60)
    sim("step_simulation", FAILED)
    assert end_of(send(1)) == (GoalStatus.STATUS_ABORTED, FAILED)
    sim.become(PAUSED)
    sim("step_simulation")
    sim("step_simulation", steps=99)
    sim("step_simulation", FAILED, steps=2**63)
    assert end_of(send(5)) == (GoalStatus.STATUS_SUCCEEDED, OK)
    assert (sim.state(), sim.ticks()) == (PAUSED, 105)

    endless = send(10**12)
    wait_for(lambda: heard and heard[-1].feedback.completed_steps > 5, "feedback")
    assert heard[-1].feedback.remaining_steps < 10**12 - 5
    assert end_of(send(1)) == (GoalStatus.STATUS_ABORTED, FAILED)
    endless.cancel_goal_async()
    # rclpy drops feedback that comes after the result, so that is asked for last.
    wait_for(lambda: endless.status == GoalStatus.STATUS_CANCELED, "the goal to end")
    wait_for(lambda: sim.ticks() == 105 + heard[-1].feedback.completed_steps, "the last feedback")
    assert end_of(endless)[0] == GoalStatus.STATUS_CANCELED
    endless = send(10**12)
    sim.become(PLAYING)
    assert end_of(endless) == (GoalStatus.STATUS_ABORTED, FAILED)


@proves("SIMULATION_RESET SIMULATION_RESET_TIME SIMULATION_RESET_STATE SIMULATION_RESET_SPAWNED")
def test_each_scope_resets_just_its_own(sim):
    def standing():
        return sim.ticks() >= 50, sim.of("ego").pose.position.x == 90, "new" in sim.names()

    for scope in (1, 2, 4, 6, 0, 255):
        sim("reset_simulation")
        sim.become(PAUSED)
        sim.spawn("new", 0)
        sim("set_entity_state", entity="ego", state={"pose": {"position": {"x": 90}}})
        sim("step_simulation", steps=50)
        sim("reset_simulation", scope=scope)
        assert standing() == tuple(not (scope or 255) & bit for bit in (1, 2, 4))
        assert sim.state() == (STOPPED if scope in (0, 255) else PAUSED)
    sim("reset_simulation", Result.RESULT_FEATURE_UNSUPPORTED, scope=8)
    sim.become(PLAYING)
    sim("reset_simulation")
    assert sim.state() == PLAYING


@proves("SPAWNING SPAWNING_RESOURCE_STRING DELETING")
def test_a_vehicle_comes_and_goes_with_its_topics_while_the_world_plays(sim):
    assert sim.ask("reset_scenario", scenario="parking-fleet-mcu").error.message == ""
    sim.become(PLAYING)
    scenes = sim.probe.listen(own_msg.Scene, "/uavsim/scene", LATCHED)
    wait_for(lambda: scenes[-1].status.playing, "the scene")
    before, count = scenes[-1], len(scenes)
    clocks, links = sim.probe.listen(Clock, "/clock"), sim.probe.listen(TFMessage, "/tf")
    text = f"\ufeffvehicleId: {KS0223}\r\nparams: {{lidar: {{enabled: true}}}}\r\n"
    sim.spawn("Robot 1", 0, uri="", resource_string=text, entity_namespace="r1")
    wait_for(lambda: sim.topics("r1") >= {"cmd_vel", "odom", "scan"}, "its topics")
    wait_for(lambda: "r1/base_link" in {t.child_frame_id for t in links[-1].transforms}, "its TF")
    odometry = sim.probe.listen(Odometry, "/uavsim/r1/odom")
    cmd_vel, ahead = sim.probe.node.create_publisher(Twist, "/uavsim/r1/cmd_vel", 1), Twist()
    ahead.linear.x = 0.5
    wait_for(lambda: cmd_vel.publish(ahead) or odometry[-1].twist.twist.linear.x > 0.1, "motion")

    sim("delete_entity", entity="Robot 1")
    sim("delete_entity", NOT_FOUND, entity="Robot 1")
    sim("delete_entity", FAILED, entity="front")
    wait_for(lambda: not sim.topics("r1"), "its topics to go")
    wait_for(lambda: not any("r1/" in t.child_frame_id for t in links[-1].transforms), "no TF")
    wait_for(lambda: scenes[-1].agent_names == before.agent_names, "the scene without it")
    for scene in list(scenes)[count:]:
        assert (scene.status.episode, scene.status.playing) == (before.status.episode, True)
        assert list(filter(None, scene.mcu_ports)) == list(filter(None, before.mcu_ports)) != []
    times = [(one.clock.sec, one.clock.nanosec) for one in list(clocks)]
    assert times == sorted(times)


@proves("SPAWNABLES SPAWNING_ENTITIES")
def test_every_spawnable_spawns_and_refusals_have_their_codes(sim):
    wishes = [
        {
            "allow_renaming": True,
            "entity_resource": {"uri": getattr(one, "entity_resource", one).uri},
            "initial_pose": {"pose": {"position": {"x": 10 * number, "y": 200}}},
        }
        for number, one in enumerate(sim("get_spawnables").spawnables)
    ]
    *good, bad = sim("spawn_entities", 150, spawn_requests=[*wishes, wishes[0]]).results
    assert sim.names() == ["ego", *(one.entity_name for one in good)]
    assert bad.result.result == SpawnResult.INVALID_POSE
    assert "nowhere" in sim("get_spawnables", sources=["nowhere"]).result.error_message
    for code, name, fields in (
        (SpawnResult.NAME_NOT_UNIQUE, "ego", {}),
        (SpawnResult.NAME_INVALID, "", {}),
        (SpawnResult.UNSUPPORTED_FORMAT, "x", {"uri": "robot.mjcf"}),
        (NOT_FOUND, "x", {"uri": "robot.urdf"}),
        (SpawnResult.RESOURCE_PARSE_ERROR, "x", {"uri": "", "resource_string": "<sdf/>"}),
        (SpawnResult.NO_RESOURCE, "x", {"uri": ""}),
        (SpawnResult.NAMESPACE_INVALID, "x", {"entity_namespace": "9 lives"}),
        (SpawnResult.RESOURCE_PARSE_ERROR, "x", {"uri": "", "resource_string": "a: ["}),
        (SpawnResult.INVALID_POSE, "x", {"initial_pose": {"pose": {"orientation": {"w": 0}}}}),
        (SpawnResult.INVALID_POSE, "x", {"initial_pose": {"header": {"frame_id": "moon"}}}),
        (NOT_FOUND, "x", {"uri": "vehicle.none.v1"}),
    ):
        sim.spawn(name, -50, code, **fields)


@proves("ENTITY_STATE_GETTING ENTITY_STATE_SETTING")
def test_states_of_entities(sim):
    north = {"z": math.sqrt(0.5), "w": math.sqrt(0.5)}
    state = {"pose": {"position": {"x": 90}, "orientation": north}, "twist": {"linear": {"y": 0.5}}}
    sim("set_entity_state", entity="ego", state=state)
    above = {"header": {"frame_id": "ego/base_link"}, "pose": {"position": {"x": 2, "z": 3}}}
    sim.spawn("drone", 0, uri=QUADROTOR, initial_pose=above)
    at = sim.of("drone").pose.position
    assert (at.x, at.y, at.z) == pytest.approx((90, 2, 3))
    assert sim.of("ego").twist.linear.y == pytest.approx(0.5)
    sim.become(PAUSED)
    sim("step_simulation")
    ego = sim.of("ego")
    assert ego.header.frame_id == "map"
    assert ego.acceleration.linear.y == pytest.approx((ego.twist.linear.y - 0.5) / 0.01)
    assert ego.pose.position.y > 0
    sim("set_entity_state", 101, entity="ego", state={"pose": {"position": {"x": 1e9}}})
    sim("get_entity_state", NOT_FOUND, entity="nobody")


if hasattr(srv.SetEntityState.Request, "set_pose"):

    def test_only_the_flagged_parts_of_a_state_are_set(sim):
        def set_state(flag, code=OK, **state):
            flags = {f"set_{part}": part == flag for part in ("pose", "twist", "acceleration")}
            sim("set_entity_state", code, entity="ego", state=state, **flags)
            return sim.of("ego")

        start = sim.of("ego")
        ahead = {"header": {"frame_id": "ego"}, "twist": {"linear": {"x": 0.3}}}
        pushed = set_state("twist", **ahead)
        assert (pushed.pose, pushed.twist.linear.y) == (start.pose, pytest.approx(0.3))
        moved = set_state("pose", pose={"position": {"x": 90}}, twist={"linear": {"z": 9}})
        assert (moved.pose.position.x, moved.twist.linear.x) == pytest.approx((90, 0.3))
        assert set_state("acceleration") == set_state("nothing", FAILED) == moved


@proves("ENTITY_TAGS ENTITY_CATEGORIES ENTITY_INFO_GETTING ENTITY_INFO_SETTING")
@proves("ENTITY_BOUNDS ENTITY_BOUNDS_BOX")
def test_filters_and_info(sim):
    sim.spawn("uav1", 0, uri=QUADROTOR)
    sim.spawn("car", 10, uri="vehicle.passive_car.v1")
    assert sim.names(filter="[[:digit:]]$") == ["uav1"]
    assert sim.names(categories=[{"category": 1}]) == ["ego", "uav1"]
    assert sim.names(tags={"tags": ["spawned", "ground"]}) == ["ego", "uav1", "car"]
    assert sim.names(tags={"tags": ["spawned", "ground"], "filter_mode": 1}) == ["car"]
    upper, lower = sim("get_entity_bounds", entity="car").bounds.points
    assert (upper.x, upper.y, upper.z, lower.x, lower.z) == (2.3, 0.9, 1.45, -2.3, 0)
    assert sim.names(bounds={"type": 3, "points": [{"x": 7, "y": 200}, {"x": 1}]}) == ["car"]
    box = [{"x": 7, "y": 201, "z": 1}, {"x": -1, "y": 199}]
    assert sim.names(bounds={"type": 1, "points": box}) == ["uav1"]
    sim.names(Result.RESULT_FEATURE_UNSUPPORTED, bounds={"type": 2})
    sim.names(FAILED, filter="(")
    sim("set_entity_info", entity="ego", info={"category": {"category": 5}, "tags": ["mine"]})
    assert sim("get_entity_info", entity="ego").info.tags == ["mine"]
    assert sim.names(tags={"tags": ["mine"]}, categories=[{"category": 5}]) == ["ego"]
    moving = {"pose": {"position": {"x": 90}}, "twist": {"linear": {"x": 0.1}}}
    sim("set_entity_state", FAILED, entity="ego", state=moving)


@proves("NAMED_POSES")
def test_named_poses(sim):
    poses = {one.name: one.pose for one in sim("get_named_poses").poses}
    assert poses["ego/start"] == sim.of("ego").pose
    (goal,) = sim("get_named_poses", tags={"tags": ["navigation_goal"]}).poses
    sim.spawn("new", 0, initial_pose={"pose": goal.pose})


@proves("WORLD_LOADING WORLD_RESOURCE_STRING WORLD_TAGS AVAILABLE_WORLDS")
@proves("WORLD_UNLOADING WORLD_INFO_GETTING")
def test_worlds(sim, tmp_path):
    (tmp_path / "my room.yaml").write_text("description: Mine\nagents: {count: 2}\n")
    sources = {"additional_sources": [tmp_path.as_uri(), str(tmp_path / "none")]}
    sim("get_available_worlds", FAILED, **sources)
    sim("get_available_worlds", FAILED, additional_sources=["none"] * 101, continue_on_error=True)
    worlds = sim(
        "get_available_worlds", continue_on_error=True, filter={"tags": ["user"]}, **sources
    )
    mine = worlds.worlds[-1]
    assert (mine.name, mine.description) == ("my room", "Mine")
    assert "shipped" not in {tag for one in worlds.worlds for tag in one.tags}
    assert sim("load_world", uri=mine.world_resource.uri).world == mine
    load = srv.LoadWorld.Response
    sim("load_world", load.NO_RESOURCE)
    sim("load_world", NOT_FOUND, uri="nowhere")
    sim("load_world", load.UNSUPPORTED_FORMAT, uri="empty.usd")
    sim("load_world", load.RESOURCE_PARSE_ERROR, resource_string="world: [")
    sim("load_world", load.MISSING_ASSETS, resource_string="world: {map: none.yaml}")
    odd = "gravity: 3\nagents: {count: 3}"
    sim("load_world", 106, resource_string=odd, fail_on_unsupported_element=True)
    assert (sim("get_current_world").world, len(sim.names())) == (mine, 2)
    sim("load_world", resource_string=odd)
    assert len(sim.names()) == 3

    sim("unload_world")
    assert sim.state() == NO_WORLD
    wait_for(lambda: not sim.topics("ego"), "the topics to go")
    sim("unload_world", 101), sim("get_current_world", 101)
    sim.become(PLAYING, srv.SetSimulationState.Response.INCORRECT_TRANSITION)
    sim.spawn("new", 0, Result.RESULT_INCORRECT_STATE)


def test_a_gazebo_world_is_loaded_and_static_models_come_move_and_go(sim, tmp_path):
    wall = model("wall", box("1 9 1"), "5 0 0.5 0 0 0")
    (tmp_path / "room.world").write_text(world(wall))
    assert sim("load_world", uri=(tmp_path / "room.world").as_uri()).world.name == "room"
    assert sim.names() == []
    at = lambda x: {"pose": {"position": {"x": x, "z": 0.5}}}  # noqa: E731
    sim.spawn("bot", 0, SpawnResult.INVALID_POSE, initial_pose=at(5))
    sim.spawn("bot", 0, initial_pose=at(0))
    crate = {"uri": "", "resource_string": f"<sdf>{model('crate', box('1 2 1'))}</sdf>"}
    sim.spawn("crate", 0, SpawnResult.INVALID_POSE, initial_pose=at(0.5), **crate)
    sim.spawn("crate", 0, initial_pose=at(2), **crate)
    assert sim.names(categories=[{"category": EntityCategory.CATEGORY_STATIC_OBJECT}]) == ["crate"]
    upper, lower = sim("get_entity_bounds", entity="crate").bounds.points
    assert (upper.y, lower.y) == (1, -1)
    sim.spawn("other", 0, SpawnResult.INVALID_POSE, initial_pose=at(2.5))
    sim("set_entity_state", entity="crate", state=at(-3))
    assert sim.of("crate").pose.position.x == -3
    assert sim.names(bounds={"type": 3, "points": [{"x": -3}, {"x": 1}]}) == ["crate"]
    sim.spawn("other", 0, initial_pose=at(2.5))
    sim("delete_entity", entity="other")
    sim("reset_simulation", scope=2)
    assert sim.of("crate").pose.position.x == 2
    sim("delete_entity", entity="crate")
    assert sim.names() == ["bot"]

    sim("load_world", resource_string=world(wall))
    load, absent = srv.LoadWorld.Response, "<include><uri>model://absent</uri></include>"
    sim("load_world", load.MISSING_ASSETS, resource_string=world(absent))
    (tmp_path / "code.sdf").write_text(code := world('<xacro:property name="a" value="1"/>'))
    for resource in ({"uri": str(tmp_path / "code.sdf")}, {"resource_string": code}):
        refusal = sim("load_world", load.RESOURCE_PARSE_ERROR, **resource).result
        assert "xacro can run code" in refusal.error_message
        sim.spawn("x", 9, SpawnResult.RESOURCE_PARSE_ERROR, **{"uri": "", **resource})


def test_a_seeded_reset(sim):
    def goal(**fields):
        assert sim.ask("reset_scenario", **fields).error.message == ""
        return sim.ask("get_scenery").result.track

    first = goal(scenario="learn-maze", seed=1)
    assert goal(seed=2) != first == goal(seed=1) == goal()
    assert "no such file" in sim.ask("reset_scenario", scenario="nowhere").error.message


def test_quitting_ends_the_launch(sim):
    sim.become(QUITTING)
    wait_for(sim.process.is_gone, "the launch to end")
    assert sim.process.popen.returncode == 0
