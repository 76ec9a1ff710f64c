"""Checked settings, and the worlds built from them: what a `Simulation` is loaded with."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

from uavsim.geometry.pose import Pose
from uavsim.params import Params
from uavsim.sim.camera import Camera
from uavsim.sim.config import Settings
from uavsim.sim.descriptors import Agility, VehicleDescriptor
from uavsim.sim.sensor_params import SensorKit
from uavsim.sim.settings import DriverParams, Flags, RouteParams, SpawnParams
from uavsim.sim.world.layout import Layout, Route
from uavsim.sim.world.parts import PartsParams
from uavsim.sim.world.weather import WeatherParams


@dataclass(frozen=True, eq=False)
class Agent:
    """All about an agent that does not depend on the seed."""

    agent_id: str
    index: int
    vehicle: VehicleDescriptor
    params: Params
    param_texts: Settings
    camera: Camera | None
    sensors: SensorKit
    driver: DriverParams
    track_params: Params
    parts: PartsParams
    weather: WeatherParams
    route: RouteParams
    spawn: SpawnParams
    has_own_place: bool
    instance_id: int  # of its pixels in an instance image. Unlike `index`, it never changes

    @functools.cached_property
    def built(self) -> VehicleDescriptor:
        """Its vehicle, with the body, the mounts and the looks that its parameters give it."""
        return self.vehicle.model.as_built(self.vehicle, self.params)

    @property
    def agility(self) -> Agility:
        """As its parameters rate it, the same in every episode."""
        return self.vehicle.agility_with(self.params)


class VehicleSpec(NamedTuple):
    agent: Agent
    start: Pose
    route: Route


class WorldSpec(NamedTuple):
    seed: int
    layout: Layout
    vehicles: tuple[VehicleSpec, ...]
    flags: Flags
