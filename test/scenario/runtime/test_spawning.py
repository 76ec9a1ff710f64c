import itertools
import math
import random
import shutil
import subprocess

import numpy as np
import pytest
import shapely
from transforms3d.euler import euler2quat

from support.participants import behavior_of, fleet_of
from support.scenes import KS0223, body_of, footprint, start, step, track_of
from uavsim.autopilot.operations import autopilot_status
from uavsim.errors import InputError, NoSceneError, NotFoundError
from uavsim.geometry.pose import Pose, Quaternion, Twist
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, entities, finish, spawning
from uavsim.scenario.runtime.entities import Motion
from uavsim.scenario.runtime.headless import metrics
from uavsim.scenario.runtime.name_pattern import matching
from uavsim.scenario.runtime.scene import Spawn
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig, ControllerConfig
from uavsim.sim.descriptors import MOTIONS, Agility, BodyShape, VehicleDescriptor, VehicleModel
from uavsim.sim.vehicle_base import OwnState, VehicleBase

QUADROTOR = "vehicle.quadrotor.v1"
VEHICLES = Catalog().vehicles
STILL = (0.0, 0.0, 0.0)


def spawn(runtime, name, vehicle=KS0223, x_m=50.0, y_m=50.0, z_m=0.0, may_rename=False, **more):
    wish = Spawn(name, vehicle, Pose(x_m, y_m, z_m), **more)
    return spawning.spawn(runtime.scene, runtime.catalog, wish, may_rename=may_rename)


def run(runtime, ticks):
    finish(runtime.run_ticks(ticks, 0.0))


def states(runtime):
    """Poses, velocities and every sensor's telemetry, by name."""
    scene = runtime.scene
    found = scene.simulation.states(range(len(scene.agents)))
    return {agent.agent_id: state for agent, state in zip(scene.agents, found, strict=True)}


def showcase(seed=None):
    runtime = Runtime()
    load_scenario("showcase", seed).start(runtime)
    return runtime


def test_a_car_stays_carried_while_a_vehicle_comes():
    calm, busy = Runtime(), Runtime()
    load_scenario("parking-fleet").start(calm)
    while states(calm)["car"].telemetry["car.carried"] == 0.0 and calm.scene.tick < 6000:
        run(calm, 100)
    busy.restore(calm.snapshot())
    spawn(busy, "new", next(iter(VEHICLES)), 300.0, 300.0)
    run(calm, 500), run(busy, 500)
    assert states(busy)["car"] == states(calm)["car"]
    assert states(busy)["car"].telemetry["car.carried"] == 1.0
    assert states(busy)["car"].speed_mps > 0.05


def test_the_showcase_keeps_going_bit_for_bit_while_vehicles_come_and_go(seed):
    calm, busy, draw = showcase(seed), showcase(seed), random.Random(seed)
    solver, away_m = calm.scene.find("solver"), []
    body, start_m = body_of(calm, solver), calm.scene.simulation.vehicles[solver].start[:2]
    calm.scene.watchers.append(
        lambda: away_m.append(math.dist((body["x_m"], body["y_m"]), start_m))
    )
    busy.delete(busy.scene.find("ego"))
    for number in range(24):
        ticks = draw.randrange(50, 110)
        run(calm, ticks), run(busy, ticks)
        if busy.scene.spawned and draw.random() < 0.4:
            busy.delete(busy.scene.find(draw.choice(list(busy.scene.spawned))))
        else:
            params = {"imu.enabled": "true", "imu.rate_hz": str(draw.choice((7, 10, 100)))}
            vehicle = list(VEHICLES)[number % len(VEHICLES)]
            spawn(busy, f"new{number}", vehicle, 300.0 + 10 * number, 300.0, params=params)
        expected, found = states(calm), states(busy)
        assert all(found[name] == state for name, state in expected.items() if name != "ego")
    assert found["front"].pose.x_m > 20
    while not behavior_of(busy.scene).traffic.on_road and calm.scene.tick < 3000:
        run(calm, 10), run(busy, 10)
    assert behavior_of(busy.scene).traffic.on_road
    assert behavior_of(busy.scene).metrics() == behavior_of(calm.scene).metrics()
    assert fleet_of(busy.scene).metrics() == fleet_of(calm.scene).metrics()
    assert autopilot_status(busy, "solver").is_running
    assert (busy.clock_ticks, busy.scene.episode) == (calm.clock_ticks, calm.scene.episode)

    before = busy.scene.simulation.state_hash()
    car = list(entities.entities_of(busy.scene))[-1]
    for name, reason in (("front", "member of the fleet"), (car, "car of the traffic")):
        with pytest.raises(InputError, match=reason):
            busy.delete(busy.scene.find(name))
        with pytest.raises(InputError, match=reason):
            spawning.teleport(busy.scene, busy.scene.find(name), Pose(900, 900), STILL, STILL)
    assert busy.scene.simulation.state_hash() == before

    run(calm, 3000 - calm.scene.tick)
    assert any(last_m > 0.2 > next_m for last_m, next_m in itertools.pairwise(away_m))
    result = metrics(calm.scene)
    moved_m = {agent["agent_id"]: agent["distance_m"] for agent in result["agents"]}
    assert moved_m.pop("ego") == 0
    assert moved_m.pop("car") == 0  # the fleet has only just reached it
    assert min(moved_m.values()) > 5
    assert fleet_of(calm.scene).local.coordinator.running
    assert result["collisions"] == 0
    assert result["vehicles"]["due"] > 0


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_neither_a_spawn_nor_a_teleport_sets_a_vehicle_off(vehicle):
    runtime = start(vehicle_params={"controller.profile": "waypoint_follower"})
    spawn(runtime, "new", vehicle, z_m=2.0)
    for x_m in (50.0, 80.0):
        before = states(runtime)["new"].pose
        run(runtime, 100)
        assert before.x_m == x_m
        assert states(runtime)["new"].pose == pytest.approx(before, abs=1e-6)
        spawning.teleport(runtime.scene, 1, Pose(80.0, 50.0, 3.0, 1.0), STILL, STILL)


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_a_velocity_is_either_kept_or_refused(vehicle):
    runtime = start()
    spawn(runtime, "new", vehicle)
    for axis, motion in enumerate(MOTIONS):
        # The tyres of a 1:10 car take 1.3 rad/s out of a spin on the spot within one tick.
        rate = 5.0 if (vehicle, motion) == ("vehicle.f1tenth.v1", "yaw") else 0.5
        asked = np.eye(6)[axis] * rate
        arguments = (runtime.scene, 1, Pose(50.0, 50.0, 5.0), tuple(asked[:3]), tuple(asked[3:]))
        if motion in VEHICLES[vehicle].model.settable_motions:
            spawning.teleport(*arguments)
            run(runtime, 1)
            assert 0.6 < runtime.scene.simulation.motions[1, axis] / rate <= 1, motion
        else:
            with pytest.raises(InputError, match=f"{motion} velocity"):
                spawning.teleport(*arguments)


def test_a_pose_alone_keeps_the_speed_and_a_velocity_alone_keeps_the_pose():
    runtime = start()
    spawn(runtime, "new")
    scene, before = runtime.scene, states(runtime)["new"].pose
    spawning.teleport(scene, 1, None, before.to_parent((0.3, 0, 0)))
    assert states(runtime)["new"].pose == pytest.approx(before)
    spawning.teleport(scene, 1, Pose(80.0, 50.0, yaw_rad=math.pi / 2))
    assert states(runtime)["new"].pose[:2] == (80, 50)
    assert scene.simulation.motions[1, :3] == pytest.approx((0, 0.3, 0))


def test_the_emergency_stop_holds_a_newcomer_and_refuses_a_twist():
    runtime = start(flags={"agents.allow_empty": "true"})
    runtime.latch(True)
    spawn(runtime, "new")
    runtime.drive_by_cmd_vel("new", Twist(0.5), 0.0)
    with pytest.raises(InputError, match="emergency stop"):
        spawning.teleport(runtime.scene, 0, Pose(50, 50), (0.5, 0, 0), STILL)
    run(runtime, 20)
    assert body_of(runtime)["x_m"] == 50
    runtime.latch(False)
    runtime.drive_by_cmd_vel("new", Twist(), 0.0)
    runtime.drive_by_cmd_vel("new", Twist(0.5), 0.0)
    run(runtime, 20)
    assert body_of(runtime)["x_m"] > 50


def test_a_spawned_vehicle_blocks_and_is_seen_until_it_is_deleted():
    runtime = start(track_of())
    spawn(runtime, "block", x_m=1.0, y_m=0.0)
    seen = step(runtime, Command(1.0), times=100).agents[0].state
    assert seen.pose.x_m < 1
    assert seen.telemetry["sensor.ultrasonic.front.m"] < 0.1
    runtime.delete(1)
    assert step(runtime, Command(1.0), times=100).agents[0].state.pose.x_m > 1.5


def test_what_cannot_be_spawned_changes_nothing():
    runtime = start(agents=(AgentConfig("a-b"),))
    wall, ego = runtime.scene.simulation.specs[0].layout.boxes[0], body_of(runtime)
    before = runtime.scene.simulation.state_hash()
    for error, words, name, more in (
        (spawning.BadPoseError, "a wall", "x", {"x_m": wall["x_m"], "y_m": wall["y_m"]}),
        (spawning.BadPoseError, "another vehicle", "x", {"x_m": ego["x_m"], "y_m": ego["y_m"]}),
        (spawning.BadPoseError, "finite", "x", {"x_m": math.nan}),
        (spawning.BadPoseError, "within", "x", {"x_m": 1e9}),
        (spawning.BadPoseError, "under the ground", "x", {"z_m": -1.0}),
        (spawning.NameTakenError, "taken", "a-b", {}),
        (spawning.NameTakenError, "taken", "a_b", {}),
        (spawning.BadNameError, "Give a name", "", {}),
        (spawning.BadNameError, "printable", "a\n", {}),
        (spawning.BadNamespaceError, "a letter", "x", {"ros_name": "1 x"}),
        (spawning.BadNamespaceError, "Another", "x", {"ros_name": "a_b"}),
        (spawning.BadResourceError, "lidar.enabled", "x", {"params": {"lidar.enable": "true"}}),
        (spawning.BadResourceError, "only a scenario", "x", {"params": {"chassis": "mcu"}}),
        (NotFoundError, KS0223, "x", {"vehicle": "vehicle.ks0223"}),
    ):
        with pytest.raises(error, match=words):
            spawn(runtime, name, **more)
    assert runtime.scene.simulation.state_hash() == before
    assert spawn(runtime, "a-b", may_rename=True) == "a-b_2"
    assert spawn(runtime, "", x_m=60.0, may_rename=True) == "ks0223"


def test_the_limit_of_agents_holds(monkeypatch):
    monkeypatch.setattr(spawning, "MOST_AGENTS", 2)
    runtime = start()
    spawn(runtime, "a")
    with pytest.raises(InputError, match="limit"):
        spawn(runtime, "b", x_m=60.0)


def test_isolated_agents_keep_their_own_time_and_the_clock_its():
    agents = (AgentConfig("a"), AgentConfig("b"))
    runtime = start(agents=agents, flags={"agents.isolated": "true"})
    step(runtime, agent_id="a", times=5)
    spawn(runtime, "c")
    step(runtime, agent_id="c")
    runtime.delete(0)
    assert {name: state.tick for name, state in states(runtime).items()} == {"b": 0, "c": 18}
    assert runtime.clock_ticks == 15
    runtime.delete(0), runtime.delete(0)
    run(runtime, 5)
    assert (runtime.clock_ticks, runtime.status().agent_ids) == (20, ())


def test_delayed_commands_survive_a_vehicle_with_other_channels():
    class Ahead:
        def control(self, inputs):
            return Command(inputs.state.tick % 7 / 7)

    def scene():
        runtime = Runtime(controllers={"ahead": Ahead})
        own = (ControllerConfig("ahead", delay_s=0.2),)
        flags = {"randomisation.latency": "heavy"}
        runtime.reset(config._replace(controllers=own, flags=flags))
        return runtime

    config = start(vehicle_id="vehicle.drone.simple.v1", track="track.custom.v1").scene.config
    calm, busy = scene(), scene()
    for change in (lambda: spawn(busy, "new", QUADROTOR), lambda: busy.delete(1)):
        run(calm, 33), run(busy, 33)
        change()
    run(calm, 33), run(busy, 33)
    assert states(busy) == states(calm)
    assert states(busy)["ego"].speed_mps > 0


def test_plugins_keep_their_objects_or_refuse():
    class Counter(VehicleBase):
        ticks = 0

        def apply_control(self, command):
            self.ticks += 1

        def read_state(self):
            return OwnState(Twist(), {"ticks": self.ticks})

    class Hoarder(VehicleModel):
        def reset(self, slot, setup, body): ...
        def advance(self, bodies, commands, moving): ...
        def save_objects(self):
            return "something"

    looks = {"display_name": "", "device_type": "", "body": BodyShape(1, 1, 1)}
    plugins = [
        VehicleDescriptor(id=name, model=model, agility=Agility(1, 1), **looks)
        for name, model in (("counter", Counter.as_model()), ("hoarder", Hoarder))
    ]
    runtime = start(plugins=plugins)
    for number, vehicle in enumerate(("counter", "counter", "hoarder")):
        spawn(runtime, f"v{number}", vehicle, 50.0 + 5 * number)
        run(runtime, 3)
    runtime.delete(1)
    with pytest.raises(InputError, match="cannot change"):
        spawn(runtime, "more", "hoarder", 90.0)
    assert states(runtime)["v1"].telemetry["ticks"] == 6


def test_a_snapshot_holds_who_came_and_went():
    runtime = start(agents=(AgentConfig("a"), AgentConfig("b")))
    spawn(runtime, "drone", QUADROTOR, z_m=2.0, params={"lidar.enabled": "true"}, ros_name="uav")
    runtime.delete(0)
    step(runtime, Command(0.5), "drone", 10)
    other = Runtime()
    other.restore(runtime.snapshot())
    assert other.scene.ros_names == {"b": "b", "drone": "uav"}
    hashes = {step(one, Command(1.0), "drone", 9).info["state_hash"] for one in (runtime, other)}
    assert len(hashes) == 1


def test_restarts_keep_or_drop_the_changes():
    runtime = start(track_of())
    step(runtime, Command(1.0), times=60)
    spawn(runtime, "new")
    step(runtime, Command(1.0), "new", 10)
    runtime.restart(same_agents=True)
    assert [state.pose.x_m for state in states(runtime).values()] == [0, 50]
    step(runtime, Command(1.0), times=60)
    spawn(runtime, "squatter", x_m=0.0, y_m=0.0)
    with pytest.raises(InputError, match="'squatter' cannot go back"):
        runtime.restart(same_agents=True)
    runtime.restart(7)
    runtime.restart()
    assert (runtime.status().agent_ids, runtime.scene.config.seed) == (("ego",), 7)


def test_episodes_count_on_through_an_unload():
    runtime = start()
    config = runtime.scene.config
    runtime.empty()
    assert runtime.status().agent_ids == ()
    runtime.unload()
    with pytest.raises(NoSceneError):
        runtime.play(0.0)
    runtime.reset(config)
    assert runtime.scene.episode == 3


def test_acceleration_is_the_change_over_the_last_tick():
    runtime = start(track_of())
    runtime.drive_by_cmd_vel("ego", Twist(0.5), 0.0)
    run(runtime, 4)
    linear, _ = entities.acceleration_of(runtime.scene, 0)
    assert linear == pytest.approx((runtime.scene.simulation.agility_of(0).accel_mps2, 0, 0))


def test_overlap_agrees_with_shapely(seed):
    runtime, draw = start(track_of(), vehicle_id="vehicle.passive_car.v1"), random.Random(seed)
    for _ in range(200):
        spawning.teleport(runtime.scene, 0, Pose(yaw_rad=draw.uniform(-4, 4)), STILL, STILL)
        body, (x0, y0, x1, y1) = body_of(runtime), (draw.uniform(-5, 5) for _ in range(4))
        meets = footprint(body).intersects(shapely.box(x0, y0, x1, y1))
        assert entities.meets_box(body, (x0, y0, 1.0), (x1, y1, -1.0)) == meets
        assert not entities.meets_box(body, (x0, y0, 2.0), (x1, y1, 3.0))
        is_near = footprint(body).distance(shapely.Point(x0, y0)) <= abs(x1)
        assert entities.meets_sphere(body, (x0, y0, 0.5), abs(x1)) == is_near


def test_poses_and_twists_in_other_frames(seed):
    draw = random.Random(seed)
    angles = [draw.uniform(-1.5, 1.5) for _ in range(3)]
    w, x, y, z = euler2quat(*angles, "rzyx")
    assert entities.pose_from((1, 2, 3), Quaternion(x, y, z, w)) == pytest.approx(
        (1, 2, 3, *angles)
    )
    turning = Motion(Pose(1, 0, 0, math.pi / 2), (0, 1, 0), (0, 0, 2))
    pose, velocity_mps, spin_radps = turning.compose(Motion(Pose(3), (1, 0, 0)))
    assert pose == pytest.approx(Pose(1, 3, 0, math.pi / 2))
    assert (*velocity_mps, *spin_radps) == pytest.approx((-6, 2, 0, 0, 0, 2))


@pytest.mark.skipif(not shutil.which("grep"), reason="grep is the reference")
def test_name_filters_agree_with_grep():
    names = ["ego", "robot1", "robot22", "my_robot", "a.b", "d", "a" * 64]
    backslashes = r"a\.b", r"[\d]", r"[]\]|\."
    for pattern in ("robot", "^robot[[:digit:]]{2}$", "ego|^d$", "(a*)*c", *backslashes):
        found = subprocess.run(
            ["grep", "-E", pattern], input="\n".join(names), capture_output=True, text=True
        )
        assert matching(pattern, names) == set(found.stdout.split())
    for pattern in ("(", "[[:nope:]]", "(a{999}){999}", r"(a)\1", "[[=a=]]", "a" * 300):
        with pytest.raises(InputError, match="filter"):
            matching(pattern, names)


def test_a_newcomer_is_never_restored_into_another_world():
    own = AgentConfig("b", track_params={"world.boxes": "50,50 size=1,1,1"})
    runtime = start(agents=(AgentConfig("a"), own), flags={"agents.isolated": "true"})
    spawn(runtime, "new")
    runtime.delete(0)
    with pytest.raises(InputError, match="different worlds"):
        runtime.snapshot()


def test_small_vehicles_line_up_behind_a_large_one_on_open_ground():
    agents = (AgentConfig("car", "vehicle.sedan.v1"), *[AgentConfig()] * 6)
    bodies = start("track.custom.v1", agents=agents).scene.simulation.state.bodies
    outlines = [footprint(body) for body in bodies]
    assert shapely.union_all(outlines).area == pytest.approx(sum(one.area for one in outlines))
