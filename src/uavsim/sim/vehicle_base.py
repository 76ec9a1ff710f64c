"""Vehicles in plain Python, one object each, living in the same world as compiled ones."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from uavsim.files.object_state import load_state, save_state
from uavsim.geometry.pose import Pose, Twist
from uavsim.sim.command import Command, Values
from uavsim.sim.descriptors import Setup, VehicleDescriptor, VehicleModel, clamped
from uavsim.sim.physics.drive import drive_members
from uavsim.sim.records import FIRST_CHANNEL, FORWARD_MPS, Array, Record
from uavsim.sim.reports import pose_of

_FASTEST = 100.0  # m/s or rad/s
_STORED_CLASSES = ("uavsim.geometry", "uavsim.sim.command")


class OwnState(NamedTuple):
    """What a vehicle knows of itself. Where that takes it is for the world to decide."""

    twist: Twist
    telemetry: Values = MappingProxyType({})


class VehicleBase(ABC):
    """Subclass this, and give `YourVehicle.as_model()` to a `VehicleDescriptor`."""

    telemetry_keys: ClassVar[tuple[str, ...]] = ()  # for `/contract`
    pose: Pose  # kept up to date by the world

    def apply_vehicle_config(self, params: Mapping[str, str]) -> None:  # noqa: B027
        """Called at a reset, first, with the agent's vehicle parameters."""

    def set_peer_visibility(self, visible: bool) -> None:  # noqa: B027
        """Called at a reset: whether the other agents see this vehicle."""

    def reset_vehicle(self, seed: int) -> None:  # noqa: B027
        """Called at a reset, last. Draw any randomness from `seed`, which is this agent's own."""

    @abstractmethod
    def apply_control(self, command: Command) -> None:
        """Called every tick (0.01 s) with the command in force. Obey `command.twist` if set."""

    @abstractmethod
    def read_state(self) -> OwnState:
        """The present twist and telemetry. It may be called at any time and must change nothing."""

    def try_read_camera_frame(self) -> Array | None:
        """A height × width × 3 `uint8` picture, or None to use the descriptor's camera, if any."""
        return None

    def save_state(self) -> Any:
        """For a snapshot, as JSON. Override it and `load_state` for unusual attributes."""
        return save_state(self, allowed=_STORED_CLASSES)

    def load_state(self, saved: Any) -> None:
        """Take up what `save_state` returned, just after a reset with the same seed."""
        load_state(self, saved, allowed=_STORED_CLASSES)

    @classmethod
    def as_model(cls) -> type[VehicleModel]:
        """This class as the model that a `VehicleDescriptor` takes."""
        return type(
            f"{cls.__name__}Model",
            (PlainModel,),
            {"vehicle_type": cls, "telemetry_keys": cls.telemetry_keys},
        )


class PlainModel(VehicleModel):
    """Runs `VehicleBase` objects as a batch."""

    vehicle_type: ClassVar[type[VehicleBase]]

    def __init__(self, descriptor: VehicleDescriptor, members: Array) -> None:
        super().__init__(descriptor, members)
        self.vehicles: dict[int, VehicleBase] = {}
        self._twists = np.zeros((len(members), 4))

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        vehicle = self.vehicles[slot] = self.vehicle_type()
        vehicle.pose = pose_of(body)
        vehicle.apply_vehicle_config(dict(setup.param_texts))
        vehicle.set_peer_visibility(setup.peers_visible)
        vehicle.reset_vehicle(setup.stream("vehicle").below(2**31))

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        name = f"the twist of {self.descriptor.id}"
        for slot in np.flatnonzero(moving[self.members]).tolist():
            vehicle, index = self.vehicles[slot], self.members[slot]
            vehicle.pose = pose_of(bodies[index])
            vehicle.apply_control(self._decode(commands[index].tolist()))
            twist = vehicle.read_state().twist
            self._twists[slot] = [clamped(name, part, -_FASTEST, _FASTEST) for part in twist]
        drive_members(bodies, self.members, self._twists, moving)

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        self.vehicles[slot].pose = pose_of(body)
        return dict(self.vehicles[slot].read_state().telemetry)

    def own_frame(self, slot: int) -> Array | None:
        return self.vehicles[slot].try_read_camera_frame()

    def carry_objects(self, old: Self, slots: Mapping[int, int]) -> None:
        self.vehicles.update({new: old.vehicles[slot] for slot, new in slots.items()})

    def save_objects(self) -> Any:
        return [self.vehicles[slot].save_state() for slot in range(len(self.members))]

    def load_objects(self, saved: Any) -> None:
        for slot in range(len(self.members)):
            self.vehicles[slot].load_state(saved[slot])

    def _decode(self, row: list[float]) -> Command:
        twist = None if math.isnan(row[FORWARD_MPS]) else Twist(*row[FORWARD_MPS:FIRST_CHANNEL])
        channels = zip(self.descriptor.channels, row[FIRST_CHANNEL:], strict=False)
        extensions = {channel.id: value for channel, value in channels if not math.isnan(value)}
        return Command(row[0], row[1], row[2], twist, extensions)
