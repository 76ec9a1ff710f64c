"""From a runtime's traces, through a log, to a replay. The steady clock is only a number here."""

import json
import random

import orjson
import pytest

from support.scenes import start, step
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Twist
from uavsim.operator.logs import log_files
from uavsim.operator.logs.log_files import Recorded
from uavsim.operator.logs.log_lines import LoggedReading, trace_payload
from uavsim.operator.replay import trace_plan
from uavsim.scenario.runtime import finish, spawning, trace_recorder
from uavsim.scenario.runtime.trace_player import REPLAY_LAPSE_S
from uavsim.sim.command import Command, Order
from uavsim.sim.config import AgentConfig
from uavsim.sim.traces import ReplayRequest, TraceRequest

ARENA = "track.basic_arena.v1"
VEHICLES = ("ks0223", "prometeo.sport", "drone.simple", "quadrotor", "parking_robot")


class World:
    def __init__(self, track=ARENA, **config):
        self.runtime, self.now_s, self.traces = start(track, **config), 0.0, []
        self.random = random.Random(7)
        self.read()

    def read(self, *agent_ids):
        self.traces += self.runtime.recorders.read(TraceRequest("log", agent_ids or ("",))).traces

    def play(self, seconds):
        """In slices as uneven as a busy machine's."""
        self.runtime.unpause(self.now_s)
        until_s = self.now_s + seconds
        while self.now_s < until_s:
            self.now_s += self.random.uniform(0.005, 0.2)
            finish(self.runtime.catch_up(self.now_s))

    def wander(self, commands=8):
        for _ in range(commands):
            throttle, steer = self.random.uniform(0.2, 0.6), self.random.uniform(-0.5, 0.5)
            if self.random.random() < 0.5:
                self.runtime.drive_by_operator(Order(Command(throttle, steer)), self.now_s)
            else:
                self.runtime.drive_by_cmd_vel("", Twist(throttle, 0.0, 0.0, steer), self.now_s)
            self.play(self.random.uniform(0.1, 0.7))
            self.read()

    def poses(self):
        return [agent.state.pose for agent in self.runtime.observe().agents]

    def log(self, folder):
        lines = (
            {"timestamp": "2026-01-01T00:00:00Z", "type": "command.trace", "payload": payload}
            for payload in (trace_payload("here", ["me"], trace) for trace in self.traces)
        )
        (folder / "a.jsonl").write_bytes(b"\n".join(map(orjson.dumps, lines)))
        return folder / "a.jsonl"

    def begin_replay(self, folder, speed=1.0):
        traced = log_files.read_log(self.log(folder)).traces
        plan = trace_plan.from_traces(traced, [], self.runtime.status().tick)
        return self.ask(traces=plan.traces, speed=speed)

    def ask(self, **fields):
        return self.runtime.player.answer(ReplayRequest("replay", **fields), self.now_s)

    def replay(self, folder, speed=1.0):
        status = self.begin_replay(folder, speed)
        while status.is_running:
            self.play(0.001)
            status = self.ask()
        return status


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_every_kind_of_vehicle_repeats_its_drive_exactly_despite_latency(vehicle, tmp_path):
    world = World(vehicle_id=f"vehicle.{vehicle}.v1", flags={"randomisation.latency": "heavy"})
    first = world.poses()
    world.wander()
    last = world.poses()
    world.runtime.restart()
    world.runtime.set_time_scale(3)
    status = world.replay(tmp_path, speed=2)
    assert (status.stop_reason, status.start_offset_m, status.end_offset_m) == ("", 0, 0)
    assert first != world.poses() == last
    assert (world.runtime.playing, world.runtime.scene.time_scale) == (False, 3)


def test_a_halt_between_two_commands_drops_the_delayed_ones_in_the_replay_too(tmp_path):
    world = World(flags={"randomisation.latency": "heavy"})
    assert world.runtime.scene.simulation.state.bodies["latency_ticks"][0] > 0
    for _ in range(3):
        step(world.runtime, Command(1.0), times=10)
        world.runtime.latch(True)
        world.runtime.latch(False)
    world.read()
    world.runtime.restart()
    assert world.replay(tmp_path).end_offset_m == 0


def test_the_follower_is_replayed_and_has_no_say_meanwhile(tmp_path):
    follows = {"controller.profile": "waypoint_follower"}
    world = World("track.roadsystem_arena.v1", vehicle_params=follows)
    world.play(3)
    world.read()
    last = world.poses()
    world.runtime.restart()
    assert world.replay(tmp_path).end_offset_m == 0
    assert world.poses() == last


def test_agents_in_worlds_of_their_own_are_replayed_together(tmp_path):
    apart = {"agents.collisions_enabled": "false", "agents.see_each_other": "false"}
    world = World(agents=(AgentConfig("a"), AgentConfig("b")), flags=apart)
    world.read("a", "b")
    step(world.runtime, Command(0.5, 0.2), "a", times=20)
    step(world.runtime, Command(0.8, -0.4), "b", times=20)
    world.read()
    last = world.poses()
    world.runtime.restart()
    assert world.replay(tmp_path).end_offset_m == 0
    assert world.poses() == last


@pytest.mark.parametrize("jump", ["reset", "teleport"])
def test_a_jump_is_repeated_but_never_hides_a_wrong_end(jump, tmp_path):
    world = World()
    (home,) = world.poses()
    world.wander(3)
    if jump == "reset":
        world.runtime.restart()
    else:
        spawning.teleport(world.runtime.scene, 0, home.moved(0.5, 0.0), (0.0, 0.0, 0.0))
    world.wander(3)
    last = world.poses()
    world.runtime.restart()
    world.play(1)  # what follows the last drive is not replayed
    world.read()
    world.runtime.restart()
    assert world.replay(tmp_path).end_offset_m == 0
    assert world.poses() == last
    spawning.teleport(world.runtime.scene, 0, home.moved(0.3, 0.0), (0.0, 0.0, 0.0))
    status = world.replay(tmp_path)
    assert (status.start_offset_m, status.end_offset_m) == pytest.approx((0.3, 0.3))


ENDINGS = {
    "a person took over": lambda world: world.runtime.drive_by_cmd_vel("", Twist(), world.now_s),
    "the emergency stop was engaged": lambda world: world.runtime.latch(True),
    "the scene was reset": lambda world: world.runtime.restart(),
    "its operator fell silent": lambda world: world.play(REPLAY_LAPSE_S + 0.3),
    "asked": lambda world: world.ask(stop_reason="asked"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_nothing_drives_on_after_a_replay_was_ended(ending, tmp_path):
    world = World()
    step(world.runtime, Command(0.1, 0.5), times=200)
    world.read()
    world.runtime.restart()
    world.begin_replay(tmp_path, speed=0.5)
    world.play(0.5)
    ENDINGS[ending](world)
    world.play(1.5)
    assert ending in world.ask().stop_reason
    assert world.runtime.observe().agents[0].state.speed_mps < 1e-3
    assert world.runtime.scene.time_scale == 1


def test_a_recorder_that_nobody_reads_is_dropped_and_its_gap_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(trace_recorder, "_MOST_UNREAD_ROWS", 4)
    monkeypatch.setattr(trace_recorder, "_ROWS_A_TRACE", 2)
    world = World()
    for count in (2, 20, 2):
        for _ in range(count):
            step(world.runtime, Command(world.random.random()))
        world.read()
    with pytest.raises(InputError, match="lacks what 'ego' did from tick 6 to 66"):
        world.replay(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        {"rows": []},
        {"rows": [[0, 0, 1]]},
        {"rows": "x"},
        {"channels": None},
        {"startTick": 99},
        {"endTick": 2**63},
        {"endPose": [0, 0]},
        {"startPose": [None] * 6},
    ],
    ids=json.dumps,
)
def test_a_damaged_trace_is_refused_with_its_line(damage, tmp_path):
    world = World()
    step(world.runtime, Command(1.0))
    world.read()
    line = orjson.loads((path := world.log(tmp_path)).read_bytes())
    path.write_text(json.dumps(line | {"payload": line["payload"] | damage}))
    with pytest.raises(InputError, match=r"a\.jsonl, line 1: the trace is damaged"):
        log_files.read_log(path)


def test_a_log_without_traces_takes_power_and_world_speed_from_its_readings():
    words = [Recorded(time_s, "DirForward", "me", "unity-sim", "ego") for time_s in (1, 1.25, 2)]
    readings = [
        LoggedReading(n / 4, "me", "unity-sim", 40, "ego", 50 * max(n - 4, 0), Pose(min(n, 9) / 9))
        for n in range(14)
    ]
    motions = {"ego": {"DirForward": Command(1.0)}}
    plan = trace_plan.from_commands(words, readings, motions, 0.8)
    ticks_and_throttles = plan.traces[0].table()[:, [0, 2]].tolist()
    assert ticks_and_throttles == [[0, 0.4], [50, 0.4], [114, 0], [200, 0.4], [264, 0]]
    assert plan.traces[0].end_pose == Pose(1.0)
    bare = trace_plan.from_commands(words, [], motions, 0.8)
    assert (bare.command_ticks, bare.tolerance_m) == ([0, 25, 100], None)
    assert bare.traces[0].table()[0, 2] == 0.8
