# ruff: noqa: E402
import math
import os
import shlex
import signal

import pytest

from support.processes import Process, launch, require_ros, rusim_run, wait_for

require_ros()

from rcl_interfaces.msg import Log
from uavsim_msgs import msg, srv
from visualization_msgs.msg import MarkerArray

from support.probe import Probe
from uavsim.nodes.shell import LATCHED

SERVICES = """
from typing import NamedTuple
from uavsim.behavior import BehaviorServiceRegistry, TransportMessage

class Hello(NamedTuple):
    word: str
    heights_m: tuple

HELLO = Hello("hi", (1, 2.5))

class Heard(NamedTuple):
    count: int

@BehaviorServiceRegistry.register
class Greeter:
    service_type, priority, capability_bindings = "greeter", 50, {}
    def on_attach(self, owner): self.owner, self.count = owner, 0
    def on_detach(self): pass
    def get_state(self): return Heard(self.count)
    def process(self, messages):
        self.count += sum(isinstance(one.payload, Hello) for one in messages)
        if self.owner.node_type == "vehicle":
            return [TransportMessage("nobody", "greeter", "rsu-1", "greeter", HELLO)]

@BehaviorServiceRegistry.register
class Brittle(Greeter):
    service_type = "brittle"
    def process(self, messages):
        if self.owner.time_s >= 10:
            raise RuntimeError("worn out")
"""
SCENARIO = """
include: intersection-aim
runtime: {timeScale: 20}
flags: {sim.duration_s: 14}
traffic: {rate_vph: 2400}
radio: {loss: 0.2}
vehicle_base:
  behavior_services:
    - {type: self_informer}
    - {type: aim_client}
    - {type: greeter}
    - {type: movement_controller}
scenario:
  rsu_list:
    - id: 1
      behavior_services: [{type: aim_server, debug: true}, {type: greeter}, {type: brittle}]
attacks:
  - name: mute
    start_trigger: {source: {kind: time}, verb: gte, value: 2}
    targets:
      source: {node_type: rsu, service_type: aim_server, field: owner_id}
      resolve_to: {service_type: aim_server}
    stages: [{id: drop, type: dropper, params: {drop_rate: 0.5}}]
"""


def subscribe(probe, message_type, topic):
    heard = []
    subscription = probe.node.create_subscription(message_type, topic, heard.append, 1000)
    wait_for(subscription.get_publisher_count, topic)
    return heard


def numbers(values):
    return {k: n for k, n in zip(values.keys, values.numbers, strict=True) if not math.isnan(n)}


def test_in_lockstep_the_node_gives_the_hash_of_one_process_and_shows_the_run(tmp_path):
    services, scenario = tmp_path / "my services.py", tmp_path / "junction.yaml"
    services.write_text(SERVICES)
    scenario.write_text(SCENARIO)
    files = f"behavior_files:={shlex.quote(str(services))}"
    with (
        launch(f"scenario:={scenario}", "lockstep:=true", "fleet:=false", files) as graph,
        Probe() as probe,
    ):
        expected = rusim_run(scenario, "--behavior", services)
        ending = f"finished at tick 1400 with state_hash {expected['state_hash']}"
        assert graph.expect("finished at tick .*")[0] == ending
        assert "only the first" not in graph.output
        assert not [name for name, _ in probe.node.get_topic_names_and_types() if "odom" in name]

        # Once more from the start, now with listeners.
        logs = subscribe(probe, Log, "/rosout")
        traffic = subscribe(probe, msg.V2xTraffic, "/uavsim/behavior/traffic")
        states = probe.listen(msg.ServiceStates, "/uavsim/behavior/states")
        markers = probe.listen(MarkerArray, "/uavsim/behavior/markers")
        attacks = probe.listen(msg.AttackStatuses, "/uavsim/behavior/attacks", LATCHED)
        config = probe.listen(msg.Scene, "/uavsim/scene", LATCHED)[-1].config
        assert not probe.call(
            "/uavsim/reset", srv.Reset.Request(config=config), srv.Reset
        ).error.kind
        wait_for(lambda: attacks[-1].attacks[0].status == "inactive", "the new episode")
        assert probe.call("/uavsim/play").success
        wait_for(lambda: graph.output.count("finished at tick") == 2, "the second run")
        assert graph.output.count(ending) == 2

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


def test_in_real_time_cars_cross_and_brake_when_the_node_is_silent(tmp_path):
    scenario = tmp_path / "junction.yaml"
    scenario.write_text(
        "include: intersection-aim\nruntime: {timeScale: 2}\ntraffic: {rate_vph: 2400}"
    )
    with (
        Process(["ros2", "run", "uavsim", "behavior_services"]) as node,
        launch(f"scenario:={scenario}", "behavior:=false", "fleet:=false"),
        Probe() as probe,
    ):
        inputs = probe.listen(msg.BehaviorInput, "/uavsim/behavior/inputs")

        def crossing():
            cars = inputs[-1].sightings
            return {c.track for c in cars if math.hypot(c.x_m, c.y_m) < 5 and c.speed_mps > 2}

        tracks = wait_for(crossing, "a car to cross")
        os.killpg(node.popen.pid, signal.SIGSTOP)
        try:
            silent_tick = inputs[-1].tick
            wait_for(lambda: inputs[-1].tick > silent_tick + 400, "four seconds")
            speeds_mps = [car.speed_mps for car in inputs[-1].sightings if car.track in tracks]
            assert speeds_mps == pytest.approx([0] * len(tracks), abs=0.01)
        finally:
            os.killpg(node.popen.pid, signal.SIGCONT)
        wait_for(
            lambda: any(car.speed_mps > 1 for car in inputs[-1].sightings if car.track in tracks),
            "the car to go on",
        )
