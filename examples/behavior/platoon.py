"""Cars that hold a short gap behind a car whose beacons they hear."""

import math
from dataclasses import dataclass

from uavsim.behavior import (
    BehaviorServiceRegistry,
    Capability,
    Location,
    ServiceState,
    TransportMessage,
)
from uavsim.behavior.services.movement_controller import movement_request

SIGHT_M = 60.0
SAME_LANE_M = 1.5
SAME_CAR_M = 3.0  # between a beacon and a detection; the car has moved on since it sent
GAIN_PER_S = 0.5
TRUSTED_S = 0.5  # after the last beacon of the car ahead
OPENING = 0.2  # seconds of headway gained each second after that; at once it would brake hard


@dataclass(frozen=True)
class Beacon:
    location: Location
    speed_mps: float


@BehaviorServiceRegistry.register
class Platoon:
    service_type = "platoon"

    def __init__(
        self,
        priority: int = 50,
        gap_m: float = 3.0,
        headway_s: float = 0.0,
        speed_mps: float | None = None,  # with nobody to follow
    ):
        self.priority, self.gap_m = priority, gap_m
        self.headway_s, self.speed_mps = headway_s, speed_mps
        self.capability_bindings = {Capability.REQUEST_SUBMIT: self.announce}
        self.heard_s, self.leader_track, self.leader_mps = -math.inf, None, 0.0

    def on_attach(self, owner):
        self.owner = owner

    def process(self, messages):
        owner = self.owner
        gap_m, leader = min(self.cars_ahead(), default=(math.inf, None))
        for beacon in (one.payload for one in messages if isinstance(one.payload, Beacon)):
            if leader and math.dist(beacon.location, leader.position) < SAME_CAR_M:
                self.heard_s, self.leader_track = owner.time_s, leader.track
                self.leader_mps = beacon.speed_mps
        silent_s, speed_mps = owner.time_s - self.heard_s, self.speed_mps
        if leader and leader.track == self.leader_track and silent_s < TRUSTED_S:
            speed_mps = self.leader_mps + GAIN_PER_S * (gap_m - self.gap_m)
            if abs(gap_m - self.gap_m) < 0.1:
                owner.count("platoon.ticks_on_gap")
        headway_s = max(self.headway_s, min(OPENING * (silent_s - TRUSTED_S), 1.0))
        request = movement_request(owner.id, self.service_type, speed_mps, headway_s=headway_s)
        return [*self.announce(), request]

    def cars_ahead(self):
        """The gap to each car in this lane, and its detection."""
        own, rotation = self.owner.localization.transform
        for car in self.owner.detections(SIGHT_M):
            turn_rad = math.remainder(car.yaw_rad - rotation.yaw_rad, math.tau)
            chord_rad = rotation.yaw_rad + turn_rad / 2  # where it lies if the lane is an arc
            east_m, north_m = car.position.x_m - own.x_m, car.position.y_m - own.y_m
            ahead_m = east_m * math.cos(chord_rad) + north_m * math.sin(chord_rad)
            aside_m = north_m * math.cos(chord_rad) - east_m * math.sin(chord_rad)
            if ahead_m > 0 and abs(aside_m) < SAME_LANE_M and abs(turn_rad) < 1.3:
                yield ahead_m - (car.length_m + self.owner.build.length_m) / 2, car

    def announce(self):
        name, beacon = (
            self.service_type,
            Beacon(self.owner.location, self.owner.localization.speed_mps),
        )
        return [TransportMessage(self.owner.id, name, "broadcast", name, beacon)]

    def get_state(self):
        return ServiceState(self.service_type, self.owner.id)

    def on_detach(self):
        self.owner = None
