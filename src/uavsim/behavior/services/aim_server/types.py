from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import BeforeValidator

from uavsim.behavior.driving.passage import Passage
from uavsim.behavior.framework.protocol import ServiceState
from uavsim.behavior.located import Location
from uavsim.behavior.services.aim_server.messages import AIMServerRequest
from uavsim.behavior.vehicle_build import Build

AIM_SERVER = "aim_server"
UNSENSED = -1  # in place of a track

Defence = Literal["rate_limit", "freshness", "identity", "plausibility", "sensing"]
ALL_DEFENCES: frozenset[Defence] = frozenset(get_args(Defence))


def _defences(listed: Any) -> Any:
    """All, none, or some by name."""
    words = listed if isinstance(listed, list | tuple | set | frozenset) else str(listed).split(",")
    names = [str(word).strip().lower() for word in words]
    if names in (["all"], ["true"], ["on"], ["yes"]):
        return ALL_DEFENCES
    return [] if names in (["none"], ["false"], ["off"], ["no"]) else names


Defences = Annotated[frozenset[Defence], BeforeValidator(_defences)]


@dataclass(frozen=True)
class AIMServerState(ServiceState):
    tracked_vehicle_ids: tuple[str, ...] = ()
    trajectory_vehicle_ids: tuple[str, ...] = ()  # those that have a reservation
    tracked_vehicle_count: int = 0
    trajectory_vehicle_count: int = 0
    refused_count: int = 0  # of requests, since the start


class Applicant(NamedTuple):
    """A request that was believed, with where the server takes its vehicle to be."""

    sender_id: str
    request: AIMServerRequest
    lane: int
    along_m: float
    speed_mps: float
    time_s: float  # of those two
    track: int  # of the RSU's own sensors


@dataclass(eq=False)
class Reservation:
    lane: int
    build: Build
    track: int
    passage: Passage
    trajectory: tuple[Location, ...]
    offered_until_s: float = 0.0
    is_confirmed: bool = False
    is_void: bool = False  # its vehicle is not following it
    sooner_s: float = 0.0  # by how much a car that crosses by sight may be ahead of it
