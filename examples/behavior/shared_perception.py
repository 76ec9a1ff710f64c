"""A roadside unit broadcasts what it detects, and a car gives way to cross traffic."""

import math
from dataclasses import dataclass

from uavsim.behavior import (
    BehaviorServiceRegistry,
    Capability,
    Detection,
    ServiceState,
    TransportMessage,
)
from uavsim.behavior.services.movement_controller import movement_request

SIGHT_M = 100.0
TRUSTED_S = 0.5  # after a report was made
CLEAR_M = 6.0  # from where two courses cross, a car's middle is out of the other's way
SPARE_S = 1.0


@dataclass(frozen=True)
class Report:
    time_s: float
    cars: tuple[Detection, ...]


@BehaviorServiceRegistry.register
class SharedPerception:
    service_type = "shared_perception"

    def __init__(self, priority: int = 50):
        self.priority, self.report = priority, Report(0.0, ())
        self.capability_bindings = {Capability.RESPONSE_SUBMIT: self.share}

    def on_attach(self, owner):
        self.owner = owner

    def process(self, messages):
        owner = self.owner
        if owner.node_type == "rsu":
            return self.share()
        for message in messages:
            if isinstance(message.payload, Report):
                self.report = message.payload
        cars = owner.detections(SIGHT_M)
        if owner.time_s - self.report.time_s < TRUSTED_S:
            cars += self.report.cars
        speed_mps = min(self.yielding_speeds_mps(cars), default=None)
        return [movement_request(owner.id, self.service_type, speed_mps)]

    def share(self):
        name, report = (
            self.service_type,
            Report(self.owner.time_s, tuple(self.owner.detections(SIGHT_M))),
        )
        return [TransportMessage(self.owner.id, name, "broadcast", name, report)]

    def yielding_speeds_mps(self, cars):
        """For each car that would cross its course at about its time, a speed to pass behind."""
        (own, rotation), own_mps, *_ = self.owner.localization
        for car in cars:
            across = math.sin(car.yaw_rad - rotation.yaw_rad)
            if abs(across) < 0.5 or car.speed_mps < 1:  # the report holds this car too
                continue
            east_m, north_m = car.position.x_m - own.x_m, car.position.y_m - own.y_m
            own_m, their_m = (  # to where the courses cross
                (east_m * math.sin(yaw_rad) - north_m * math.cos(yaw_rad)) / across
                for yaw_rad in (car.yaw_rad, rotation.yaw_rad)
            )
            enters_s, leaves_s = ((their_m + side * CLEAR_M) / car.speed_mps for side in (-1, 1))
            passes_first = own_mps * (enters_s - SPARE_S) > own_m + CLEAR_M
            if own_m > 0 and leaves_s > 0 and not passes_first:
                yield (own_m - CLEAR_M) / (leaves_s + SPARE_S)

    def get_state(self):
        return ServiceState(self.service_type, self.owner.id)

    def on_detach(self):
        self.owner = None
