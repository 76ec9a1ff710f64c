"""What a service may ask of the vehicle or the roadside unit that it is attached to."""

import math
from collections.abc import Sequence
from typing import ClassVar

from uavsim.behavior.driving.crossing import Crossing
from uavsim.behavior.driving.passage import Passage
from uavsim.behavior.driving.path import Path
from uavsim.behavior.driving.planner import Planner
from uavsim.behavior.driving.road import Road
from uavsim.behavior.framework.manager import BehaviorManager, Reports
from uavsim.behavior.framework.params import PerceptionParams
from uavsim.behavior.framework.perception import Perception
from uavsim.behavior.located import (
    Detection,
    Localization,
    Location,
    RoadPosition,
    Rotation,
    Transform,
)
from uavsim.behavior.vehicle_build import Build
from uavsim.sim.randomness import Stream

LONGEST_HEADWAY_S = 10.0


class Owner(BehaviorManager):
    """The node that a service is attached to: its clock, its place and its sensors."""

    node_type: ClassVar[str]
    location: Location

    def __init__(
        self, owner_id: str, reports: Reports, road: Road, sensors: Perception, seed: int
    ) -> None:
        super().__init__(owner_id, reports)
        self._road, self._sensors, self._seed = road, sensors, seed

    @property
    def time_s(self) -> float:
        """The time since the episode began."""
        return self._road.time_s

    @property
    def crossings(self) -> Sequence[Crossing]:
        """The scene's junctions, with their lanes and where those conflict."""
        return self._road.crossings

    @property
    def localization(self) -> Localization:
        """The node's true place and speed."""
        return self._localized(0.0, 0.0)

    def _localized(self, yaw_rad: float, speed_mps: float) -> Localization:
        transform = Transform(self.location, Rotation(0.0, yaw_rad, 0.0))
        return Localization(transform, speed_mps, "truth", self._road.tick, self._road.time_s)

    def random(self, purpose: str) -> Stream:
        """Draws that repeat with the seed. Each call starts the same stream again, so keep it."""
        return Stream(self._seed, self.id, "service", purpose)

    @property
    def perception(self) -> PerceptionParams:
        """The range and the noise of its sensors."""
        return self._sensors.params

    def detections(self, range_m: float) -> list[Detection]:
        """The other vehicles that it detects within `range_m`. All calls of a tick agree."""
        return self._sensors.detect(self.id, self.location, range_m)


class RSUManager(Owner):
    """A roadside unit (RSU), which stands still, as its services see it."""

    node_type = "rsu"


class VehicleManager(Owner):
    """A connected vehicle as its services see it, and their way to drive it."""

    node_type = "vehicle"

    def __init__(
        self,
        owner_id: str,
        reports: Reports,
        road: Road,
        sensors: Perception,
        seed: int,
        planner: Planner,
    ) -> None:
        super().__init__(owner_id, reports, road, sensors, seed)
        self._planner = planner

    @property
    def location(self) -> Location:  # type: ignore[override]
        """Where its middle is."""
        return Location(*self._planner.seen[2:5])

    @property
    def localization(self) -> Localization:
        """Its true place, heading and speed."""
        seen = self._planner.seen
        return self._localized(seen.yaw_rad, seen.speed_mps)

    @property
    def build(self) -> Build:
        """Its size and the limits of its motion."""
        return self._planner.build

    @property
    def path(self) -> Path | None:
        """The lane or the route that it drives along. None where SUMO alone steers it."""
        planner = self._planner
        return None if planner.seen.build and not planner.lane else planner.path

    @property
    def road(self) -> RoadPosition | None:
        """Its lane and the next signal, from its second tick on, if SUMO drives it."""
        return self._planner.seen.road

    @property
    def along_m(self) -> float:
        """How far along `path` its middle is."""
        return self._planner.along_m

    @property
    def passage(self) -> Passage | None:
        """The timetable across a junction that it is following, if any."""
        return self._planner.passage

    def control(
        self,
        target_speed_mps: float | None = None,
        target_location: Location | None = None,
        passage: Passage | None = None,
        headway_s: float | None = None,
    ) -> None:
        """Drive for this tick. What is left as None, the vehicle's own planner decides."""
        if target_speed_mps is not None:  # a float32 would make the run depend on numpy's version
            target_speed_mps = float(target_speed_mps)
        if target_location is not None:
            target_location = Location(*map(float, target_location))
        if not (passage is None or isinstance(passage, Passage)):
            raise TypeError("a passage should be a Passage")
        numbers = (target_speed_mps or 0.0, *(target_location or ()))
        if not all(map(math.isfinite, numbers)):
            raise ValueError("a target speed or location should be finite")
        if headway_s is not None and not 0 <= (headway_s := float(headway_s)) <= LONGEST_HEADWAY_S:
            raise ValueError(f"a headway should be from 0 to {LONGEST_HEADWAY_S:g} s")
        self._planner.request(self.time_s, target_speed_mps, target_location, passage, headway_s)

    def fail(self, service_type: str, error: Exception) -> None:
        """Stop running a service that raised an error, and bring the vehicle to a halt."""
        super().fail(service_type, error)
        self._planner.is_broken = True
