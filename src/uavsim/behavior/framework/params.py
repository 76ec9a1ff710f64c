"""The settings of the radio and of traffic, and those that reach into services."""

from typing import Self

from pydantic import Field, model_validator

from uavsim.params import Params

# `services.aim_server.defences` is the argument `defences` of every `aim_server`.
SERVICE_PREFIX = "services."
FOR_AGENTS = "vehicle_base.for_agents"


class RadioParams(Params):
    range_m: float = Field(
        300.0, alias="radio.range_m", ge=0.01, le=1e6, description="Over ground."
    )
    delay_s: float = Field(
        0.0, alias="radio.delay_s", ge=0, le=10, description="Besides the wait for the next tick."
    )
    jitter_s: float = Field(
        0.0, alias="radio.jitter_s", ge=0, le=10, description="Up to this much more, uniformly."
    )
    loss: float = Field(
        0.0, alias="radio.loss", ge=0, le=1, description="The chance for each receiver. 1 jams."
    )


class TrafficParams(Params):
    rate_vph: float = Field(
        0.0,
        alias="traffic.rate_vph",
        ge=0,
        le=20_000,
        description="Poisson arrivals an hour at each junction, shared evenly by its arms.",
    )
    left_share: float = Field(
        0.2, alias="traffic.left_share", ge=0, le=1, description="Of arrivals that turn left."
    )
    right_share: float = Field(
        0.2, alias="traffic.right_share", ge=0, le=1, description="And right."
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


BEHAVIOR_GROUPS: tuple[type[Params], ...] = (RadioParams, TrafficParams, BaseParams)
BEHAVIOR_KEYS = frozenset().union(*(group.known_keys() for group in BEHAVIOR_GROUPS))
