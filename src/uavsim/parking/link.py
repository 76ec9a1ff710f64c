"""What a front end needs of a scene's fleet, whether that is in this process or in the graph."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.picture import FleetPicture
from uavsim.errors import InputError, quoted

LOCALISATION_JUMP, DRIVE_FAULT = KINDS = ("localisation_jump", "drive_fault")
LONGEST_JUMP_M = 1000.0


class Fault(NamedTuple):
    agent_id: str
    kind: str
    east_m: float = 0.0  # how far Detour jumps, on top of earlier jumps
    north_m: float = 0.0
    turn_rad: float = 0.0
    drive_node: int = 1


class FleetLink(Protocol):
    """A refusal is an `InputError`, and changes nothing."""

    async def look(self) -> FleetPicture: ...

    async def run(self, steps: Sequence[MissionStep]) -> None:
        """Begin a mission from where the fleet stands."""

    async def cancel(self) -> None:
        """End the mission, if one runs."""

    async def reinitialise(self) -> None:
        """Take Detour's word again, after a large jump."""

    async def inject(self, fault: Fault) -> None: ...

    async def clear_fault(self, agent_id: str) -> None:
        """Reset a member's drives. It enables nothing."""

    async def enable(self, agent_id: str) -> None: ...


def no_drives(agent_id: str) -> InputError:
    return InputError(f"The fleet has no member {quoted(agent_id)} with drives.")
