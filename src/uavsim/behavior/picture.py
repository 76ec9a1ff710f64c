"""The behavior layer at one tick, as plain data for whoever looks on."""

from typing import NamedTuple

from uavsim.behavior.attacks.attack import StageEvent
from uavsim.behavior.exchange import Sighting
from uavsim.sim.command import Values


class V2xNode(NamedTuple):
    node_id: str
    is_rsu: bool
    x_m: float
    y_m: float


class RadioLink(NamedTuple):
    sender_id: str
    receiver_id: str
    fate: str


class ReservedPath(NamedTuple):
    node_id: str
    is_confirmed: bool
    east_m: tuple[float, ...]
    north_m: tuple[float, ...]


class ServiceReading(NamedTuple):
    owner_id: str
    service_type: str
    state_type: str
    state: Values


class AttackStatus(NamedTuple):
    name: str
    status: str
    reason: str
    targets: tuple[str, ...]
    effect: Values
    history: tuple[StageEvent, ...]


class DetectionScore(NamedTuple):
    """A figure that is unknown is -1."""

    defence: str
    precision: float
    recall: float
    time_to_detect_s: float
    true_positives: int
    false_positives: int
    false_negatives: int


class V2xPicture(NamedTuple):
    episode: int
    tick: int
    nodes: tuple[V2xNode, ...]
    sightings: tuple[Sighting, ...]
    reservations: tuple[ReservedPath, ...]
    links: tuple[RadioLink, ...]
    states: tuple[ServiceReading, ...]  # of one node
    attacks: tuple[AttackStatus, ...]
    messages: Values
    counts: Values
    detection: tuple[DetectionScore, ...] = ()


NO_V2X = V2xPicture(0, 0, (), (), (), (), (), (), {}, {})
