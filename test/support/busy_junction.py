"""A junction with services of a user's own, a lossy radio and an attack."""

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
flags: {sim.duration_s: 14}
traffic: {rate_vph: 2400}
radio: {loss: 0.2, signed: false}  # the greeter sends under an id that is not its own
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
