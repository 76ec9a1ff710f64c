"""All that a plugin's code needs to import. `docs/guides/simulation/plugins.md` has a tutorial."""

from pydantic import Field

from uavsim.behavior import (
    AttackStageRegistry,
    BehaviorServiceRegistry,
    Capability,
    ServiceState,
    TransportMessage,
)
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Twist
from uavsim.params import Params
from uavsim.sim.command import Command
from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    ContractVersion,
    LineMount,
    PluginDescriptor,
    RangeMount,
    Setup,
    TrackBase,
    TrackDescriptor,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.listing import ActuatorDescriptor, SensorDescriptor
from uavsim.sim.physics.drive import drive_members
from uavsim.sim.records import TICK_S
from uavsim.sim.vehicle_base import OwnState, VehicleBase
from uavsim.sim.world.layout import Layout, LayoutBuilder, Look, Route
from uavsim.sim.world.surfaces import Label, Material, Mesh
from uavsim.sim.world.textures import Texture

__all__ = [
    "TICK_S",
    "ActuatorDescriptor",
    "Agility",
    "AttackStageRegistry",
    "BehaviorServiceRegistry",
    "BodyShape",
    "CameraMount",
    "Capability",
    "Command",
    "ContractVersion",
    "Field",
    "InputError",
    "Label",
    "Layout",
    "LayoutBuilder",
    "LineMount",
    "Look",
    "Material",
    "Mesh",
    "OwnState",
    "Params",
    "PluginDescriptor",
    "Pose",
    "RangeMount",
    "Route",
    "SensorDescriptor",
    "ServiceState",
    "Setup",
    "Texture",
    "TrackBase",
    "TrackDescriptor",
    "TransportMessage",
    "Twist",
    "VehicleBase",
    "VehicleDescriptor",
    "VehicleModel",
    "drive_members",
]
