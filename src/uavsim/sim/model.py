"""The base of vehicle models, which advance all their vehicles at once."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from uavsim.control.messages import MemberSensors
from uavsim.errors import InputError, quoted
from uavsim.params import Params
from uavsim.sim.command import Command
from uavsim.sim.descriptors import Agility, VehicleDescriptor
from uavsim.sim.mirror import Mirror
from uavsim.sim.randomness import Randomisation, Stream
from uavsim.sim.records import Array, Record, record
from uavsim.sim.state import State

_FASTEST = 1e3  # m/s or rad/s: beyond any vehicle, and far from overflow
MOTIONS = ("forward", "left", "up", "roll", "pitch", "yaw")


class Setup(NamedTuple):
    """All that a vehicle is told at a reset."""

    seed: int
    agent_id: str
    params: Params
    param_texts: Mapping[str, str]
    randomisation: Randomisation
    peers_visible: bool

    def stream(self, purpose: str) -> Stream:
        """This vehicle's own seeded random numbers for one purpose."""
        return Stream(self.seed, self.agent_id, purpose)


class VehicleModel(ABC):
    """Dynamics for a batch of vehicles of one kind, in Numba or NumPy.

    The world owns poses, collisions and sensors. Vehicle `slot` of the batch is the world's body
    `members[slot]`, and keeps what it needs in `state[slot]` and `params[slot]`.
    """

    state_type: ClassVar[np.dtype[np.void]] = record("unused")
    param_type: ClassVar[np.dtype[np.void]] = record("unused")
    # Columns of a command that move no wheel or rotor, so setting them takes nobody's control.
    accessory_columns: ClassVar[range] = range(0)
    telemetry_keys: ClassVar[tuple[str, ...]] = ()
    is_coupled: ClassVar[bool] = False  # whether `couple` is called
    draws_itself: ClassVar[bool] = False  # whether `faces` replaces the descriptor's shape
    # The velocities that it goes on with if they are put into its body, out of `MOTIONS`.
    settable_motions: ClassVar[tuple[str, ...]] = ()

    def __init__(self, descriptor: VehicleDescriptor, members: Array) -> None:
        self.descriptor = descriptor
        self.members = members
        self.state = np.zeros(len(members), self.state_type)
        self.params = np.zeros(len(members), self.param_type)
        self.extension_keys = frozenset(channel.id for channel in descriptor.channels)
        self.channel_count = len(descriptor.channels)

    @abstractmethod
    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        """Start an episode. `state[slot]` is zero, and `body` stands still at its spawn."""

    @abstractmethod
    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        """Run one tick: set the velocity and wanted move of each member that is `moving`.

        All three arrays go by body. `uavsim.sim.physics.drive` turns a twist into those fields.
        """

    def couple(self, world: State, moving: Array) -> None:  # noqa: B027
        """Once every model has advanced, change the wanted moves of bodies that are joined."""

    @classmethod
    def rated_figures(cls, params: Params) -> dict[str, float]:
        """The fields of `Agility` that `params` decide, before any randomisation."""
        given = dict(params)
        figures = {key: given[key] for key in ("top_speed_mps", "top_climb_mps") if given.get(key)}
        if yaw_rate_degps := given.get("top_yaw_rate_degps"):
            figures["top_yaw_rate_radps"] = math.radians(yaw_rate_degps)
        return figures

    def agility(self, slot: int) -> Agility:
        """The vehicle's limits in this episode, after its parameters and randomisation."""
        return self.descriptor.agility

    def set_rolling(self, slot: int, speed_mps: float) -> None:  # noqa: B027
        """Follow a body that was put down at this forward speed. `state[slot]` is zero."""

    def set_moving(self, slot: int, body: Record) -> None:  # noqa: B027
        """Follow a body that was given some of `settable_motions` after `reset`."""

    def carry_on(self, old: Self, slots: Mapping[int, int], bodies: Mapping[int, int]) -> None:
        """Take over from `old` when a vehicle is spawned or deleted. Every slot has been reset.

        `slots` and `bodies` give the new number of each old one that stays.
        """
        self.state[list(slots.values())] = old.state[list(slots)]
        self.params[list(slots.values())] = old.params[list(slots)]
        self.carry_objects(old, slots)

    def carry_objects(self, old: Self, slots: Mapping[int, int]) -> None:
        """Take over from `old` the state that `save_objects` saves."""
        if (saved := old.save_objects()) is None:
            return
        if not len(slots) == len(self.members) == len(old.members):
            raise InputError(f"The number of {self.descriptor.id} cannot change in an episode.")
        self.load_objects(saved)

    def mirror(self, slot: int, body: Record, mirror: Mirror) -> None:
        """Take a real car's pose and looks."""
        raise InputError(f"A {self.descriptor.id} cannot mirror a car.")

    def faces(self, slot: int, body: Record) -> Array:
        """The faces to draw at this moment, always as many, if the model `draws_itself`."""
        raise NotImplementedError

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        """The vehicle's own readings, under its `telemetry_keys`."""
        return {}

    def own_frame(self, slot: int) -> Array | None:
        """A picture to use in place of the world's camera."""
        return None

    def member_sensors(self, slot: int, body: Record) -> MemberSensors | None:
        """What a parking robot's estimator gets. Reading it changes nothing."""
        return None

    def save_objects(self) -> Any:
        """Whatever state is not in `state`, as JSON for a snapshot."""
        return None

    def load_objects(self, saved: Any) -> None:  # noqa: B027
        """Restore what `save_objects` returned."""

    def encode(self, command: Command) -> list[float]:
        """A command as a row of numbers, each within its range."""
        row = [
            clamped("throttle", command.throttle, -1.0, 1.0),
            clamped("steer", command.steer, -1.0, 1.0),
            clamped("brake", command.brake, 0.0, 1.0),
        ]
        if command.twist is None:
            row += [math.nan] * 4
        else:
            row += [clamped("twist", part, -_FASTEST, _FASTEST) for part in command.twist]
        for channel in self.descriptor.channels:
            value = command.extensions.get(channel.id)
            given = value is not None
            row.append(clamped(channel.id, value, channel.min, channel.max) if given else math.nan)
        return row


def clamped(name: str, value: object, low: float, high: float) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name}: should be a finite number, not {quoted(value)}", name)
    return min(max(number, low), high) + 0.0  # adding zero turns -0.0 into 0.0
