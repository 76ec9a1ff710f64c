"""The settings of the radio, of perception and of traffic, and those that reach into services."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from uavsim.behavior.framework.message import INSIDER, OUTSIDER, Attacker
from uavsim.params import Params, any_case, bounded

# `services.aim_server.defences` is the argument `defences` of every `aim_server`.
SERVICE_PREFIX = "services."
FOR_AGENTS = "vehicle_base.for_agents"


class RadioParams(Params):
    range_m: float = bounded(300.0, "radio.range_m", 0.01, 1e6, "Over ground.")
    delay_s: float = bounded(0.0, "radio.delay_s", 0, 10, "Besides the wait for the next tick.")
    jitter_s: float = bounded(0.0, "radio.jitter_s", 0, 10, "Up to this much more, uniformly.")
    loss: float = bounded(0.0, "radio.loss", 0, 1, "The chance for each receiver. 1 jams.")
    signed: bool = Field(
        True, alias="radio.signed", description="Nodes sign messages, and refuse forged ones."
    )
    signature_bytes: int = bounded(
        100, "radio.signature_bytes", 0, 100_000, "Added to each message. It is only counted."
    )
    signature_delay_s: float = bounded(
        0.002,
        "radio.signature_delay_s",
        0,
        10,
        "To sign and to verify. It adds to `radio.delay_s`.",
    )
    attacker: Annotated[Attacker, any_case(INSIDER, OUTSIDER)] | None = Field(
        None,
        alias="radio.attacker",
        description="Runs every attack as this kind, whatever its file says.",
    )


class PerceptionParams(Params):
    """The sensors behind every node's `detections`. By default they are ideal."""

    range_m: float | None = bounded(
        None, "perception.range_m", 0.01, 1e6, "Of a node's detections. By default unlimited."
    )
    position_noise_m: float = bounded(
        0.0, "perception.position_noise_m", 0, 100, "Standard deviation east and north."
    )
    speed_noise_mps: float = bounded(
        0.0, "perception.speed_noise_mps", 0, 100, "Standard deviation."
    )
    yaw_noise_deg: float = bounded(0.0, "perception.yaw_noise_deg", 0, 180, "Standard deviation.")
    occlusion: bool = Field(
        False,
        alias="perception.occlusion",
        description="Vehicles, walls and boxes hide what is behind them.",
    )
    mast_height_m: float = bounded(
        6.0,
        "perception.mast_height_m",
        0.01,
        1000,
        "Of the sensor of a roadside unit whose position has no height.",
    )

    @property
    def is_noisy(self) -> bool:
        return bool(self.position_noise_m or self.speed_noise_mps or self.yaw_noise_deg)


class TrafficParams(Params):
    rate_vph: float = bounded(
        0.0,
        "traffic.rate_vph",
        0,
        100_000,
        "Poisson arrivals an hour at each junction, shared evenly by its arms; or on a whole road "
        "network, from its rim to its rim.",
    )
    routes: str = Field(
        "",
        alias="traffic.routes",
        description="SUMO's route and additional files, named in a scenario.",
    )
    begin_s: float | None = bounded(
        None,
        "traffic.begin_s",
        0,
        1e9,
        "SUMO's time when the scene starts. By default the whole minute of the first departure.",
    )
    stranded_s: float | None = bounded(
        None,
        "traffic.stranded_s",
        1,
        1e6,
        "A car that has stood this long is stranded. By default 60, and on a road network 300.",
    )
    teleport_s: float = bounded(
        0.0,
        "traffic.teleport_s",
        0,
        1e6,
        "On a road network, SUMO lifts a car that has stood this long past the jam. 0 is never.",
    )
    left_share: float = bounded(0.2, "traffic.left_share", 0, 1, "Of arrivals that turn left.")
    right_share: float = bounded(0.2, "traffic.right_share", 0, 1, "And right.")
    connected_share: float | None = bounded(
        None,
        "traffic.connected_share",
        0,
        1,
        "Of the traffic's cars that have services and a radio. By default all, but on a road "
        "network none unless the scenario writes `vehicle_base`'s services.",
    )
    vehicle_id: str = Field(
        "vehicle.sedan.v1", alias="traffic.vehicle_id", description="A car that takes a twist."
    )

    @model_validator(mode="after")
    def _shares_add_up(self) -> Self:
        if self.left_share + self.right_share > 1 + 1e-9:
            raise ValueError("traffic.left_share and traffic.right_share add up to more than 1")
        return self


class BaseParams(Params):
    for_agents: bool = Field(
        False,
        alias="vehicle_base.for_agents",
        description="With no listed car and no traffic, every agent gets the base services. "
        "A scenario that writes those services sets it.",
    )


BEHAVIOR_GROUPS: tuple[type[Params], ...] = (
    RadioParams,
    PerceptionParams,
    TrafficParams,
    BaseParams,
)
BEHAVIOR_KEYS = frozenset().union(*(group.known_keys() for group in BEHAVIOR_GROUPS))
