from dataclasses import dataclass

from uavsim.behavior import BehaviorServiceRegistry, Capability, ServiceState, TransportMessage
from uavsim.behavior.services.movement_controller import movement_request


@dataclass(frozen=True)
class Advice:
    speed_mps: float


@BehaviorServiceRegistry.register
class SpeedAdvice:
    service_type = "speed_advice"  # an RSU gives the advice, and a vehicle follows it

    def __init__(self, priority: int = 50, speed_mps: float = 8.0):
        self.priority, self.advice = priority, Advice(speed_mps)
        self.capability_bindings = {Capability.RESPONSE_SUBMIT: self.advise}

    def on_attach(self, owner):
        self.owner = owner

    def process(self, messages):
        if self.owner.node_type == "rsu":
            return self.advise()
        heard = [one.payload.speed_mps for one in messages if isinstance(one.payload, Advice)]
        return [movement_request(self.owner.id, self.service_type, min(heard))] if heard else []

    def advise(self):
        name = self.service_type
        return [TransportMessage(self.owner.id, name, "broadcast", name, self.advice)]

    def get_state(self):
        return ServiceState(self.service_type, self.owner.id)

    def on_detach(self):
        self.owner = None
