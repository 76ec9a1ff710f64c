"""The bodies of `/reset` and `/step`."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from uavsim.contract.addressing import Address, looks_like_address, read_address
from uavsim.contract.near_misses import refuse_near_misses
from uavsim.errors import InputError, quoted
from uavsim.params import dotted, explain, folded
from uavsim.sim.command import DISCRETE_ACTIONS, Command, Order
from uavsim.sim.config import SEED_LIMIT, AgentConfig, ControllerConfig, SceneConfig


def _as_text(value: Any) -> Any:
    """Values are text on the wire, but people write `0.3` and `true`."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _as_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


# A NUL would end the text early on its way through ROS.
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Whole = Annotated[int, BeforeValidator(_as_whole)]
Action = Literal["DirStop", "DirForward", "DirBack", "DirLeft", "DirRight", ""]


class Body(BaseModel):
    # Existing clients send `null` for a field that they leave at its default.
    model_config = ConfigDict(
        alias_generator=to_camel, extra="allow", allow_inf_nan=False, strict=True
    )

    @classmethod
    def read(cls, data: bytes) -> Self:
        data = data.removeprefix(b"\xef\xbb\xbf")
        if not data.strip():
            raise InputError("The request body is empty; send a JSON object.")
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            problem = error.errors()[0]
        if problem["type"] == "json_invalid":
            raise InputError(f"The request body is broken JSON: {problem['ctx']['error']}.")
        raise InputError(f"{dotted(problem['loc']) or 'The request body'}: {explain(problem)}")


class AddressedBody(Body):
    """Its fields that name an agent or a vehicle take any spelling, and no near miss."""

    _address_fields: ClassVar[Address]

    @model_validator(mode="after")
    def _read_other_spellings(self) -> Self:
        extra = self.model_extra or {}
        if others := [(key, extra.pop(key)) for key in list(extra) if looks_like_address(key)]:
            own = [(to_camel(name), getattr(self, name)) for name in self._address_fields if name]
            for name, value in zip(self._address_fields, read_address(own + others), strict=True):
                if value and not name:
                    raise InputError(f"{quoted(value)} is given as an address where none belongs")
                if value:
                    setattr(self, name, value)
        if extra:
            given = [key for key, value in extra.items() if value is not None]
            refuse_near_misses(given, [to_camel(name) for name in type(self).model_fields])
        return self


class ConfigKeyValue(Body):
    key: Text | None = None
    value: Annotated[Text | None, BeforeValidator(_as_text)] = None


def _settings(pairs: list[ConfigKeyValue] | None) -> dict[str, str]:
    return {pair.key.strip(): pair.value or "" for pair in pairs or () if pair.key}


class SimulationAgentConfig(AddressedBody):
    _address_fields = Address("agent_id", "vehicle_id")

    agent_id: Text | None = Field(None, description="Blank is `agent-<n>`, counted from 1.")
    vehicle_id: Text | None = Field(None, description="Blank is `selectedVehicleId`.")
    is_primary: bool | None = Field(False, description="By default the first agent is.")
    track_params: list[ConfigKeyValue] | None = Field(None, description="Its spawn and route.")
    vehicle_params: list[ConfigKeyValue] | None = None
    flags: list[ConfigKeyValue] | None = Field(None, description="Accepted; no effect.")


class SimulationControllerConfig(AddressedBody):
    _address_fields = Address("agent_id")

    name: Text
    agent_id: Text | None = Field(None, description="Blank is the primary agent.")
    period_s: float = 0.05
    delay_s: float = 0.0
    stage: Whole = Field(0, ge=0, le=100)
    camera: bool = False


class SimulationConfig(AddressedBody):
    _address_fields = Address(vehicle_id="selected_vehicle_id")

    seed: Annotated[Whole, Field(ge=-SEED_LIMIT, lt=SEED_LIMIT)] | None = 0
    time_scale: float | None = Field(
        1.0, description="A step is 0.03 s times this; 1 if not above 0."
    )
    selected_track_id: Text | None = Field(None, description="Blank is the catalog's first.")
    selected_vehicle_id: Text | None = Field(None, description="Blank is the catalog's first.")
    track_params: list[ConfigKeyValue] | None = None
    vehicle_params: list[ConfigKeyValue] | None = None
    flags: list[ConfigKeyValue] | None = None
    agents: list[SimulationAgentConfig] | None = Field(None, description="None is one, `ego`.")
    controllers: list[SimulationControllerConfig] | None = None

    def to_core(self) -> SceneConfig:
        agents = (
            AgentConfig(
                agent.agent_id or "",
                agent.vehicle_id or "",
                bool(agent.is_primary),
                _settings(agent.track_params),
                _settings(agent.vehicle_params),
            )
            for agent in self.agents or ()
        )
        controllers = (
            ControllerConfig(c.name, c.agent_id or "", c.period_s, c.delay_s, c.stage, c.camera)
            for c in self.controllers or ()
        )
        return SceneConfig(
            self.seed or 0,
            self.time_scale or 1.0,
            self.selected_track_id or "",
            self.selected_vehicle_id or "",
            _settings(self.track_params),
            _settings(self.vehicle_params),
            _settings(self.flags),
            tuple(agents),
            tuple(controllers),
        )

    def unknown_fields(self) -> list[str]:
        parts: list[Body] = [self, *(self.agents or ()), *(self.controllers or ())]
        return [name for part in parts for name in part.model_extra or ()]


class AgentCommand(AddressedBody):
    _address_fields = Address("target_agent_id", "target_vehicle_id")

    throttle: float | None = Field(0.0, description="-1 (back) to 1; clamped.")
    steer: float | None = Field(0.0, description="-1 (left) to 1 (right); clamped.")
    brake: float | None = Field(0.0, description="0 to 1; clamped.")
    discrete_action: Action | None = Field(None, description="Replaces throttle and steer.")
    target_agent_id: Text | None = None
    target_vehicle_id: Text | None = Field(None, description="Used without `targetAgentId`.")
    timestamp: float | None = Field(None, description="Accepted; no effect.")
    time_base: Text | None = Field(None, description="Accepted; no effect.")
    extensions: list[ConfigKeyValue] | None = Field(None, description="The vehicle's own channels.")

    def to_command(self) -> Command:
        throttle, steer = self.throttle or 0.0, self.steer or 0.0
        if self.discrete_action:
            throttle, steer = DISCRETE_ACTIONS[self.discrete_action]
        extensions = _settings(self.extensions)
        for key in filter(looks_like_address, extensions):
            raise InputError(f"extensions: {quoted(key)} is no channel. Send targetAgentId.")
        return Command(throttle, steer, self.brake or 0.0, None, extensions)

    @property
    def address(self) -> Address:
        return Address(self.target_agent_id or "", self.target_vehicle_id or "")


class ControlCommand(AgentCommand):
    commands: list[AgentCommand] | None = Field(
        None, description="Drives many agents in one step, in place of the fields above."
    )
    episode: Annotated[Whole, Field(ge=0, lt=2**63)] | None = Field(
        None, description="Of an earlier reply. In any other the step is refused; 0 is any."
    )

    def to_core(self, query: Sequence[tuple[str, str]] = ()) -> list[Order]:
        """An address in the query, or beside `commands`, is that of a command without its own."""
        address = self.address
        parts = (key for one in self.commands or () for key in one.model_extra or ())
        if any(folded(key) == "episode" for key in (*parts, *(key for key, _ in query))):
            raise InputError("episode: belongs at the top level of the body")
        if query:
            named = zip(("targetAgentId", "targetVehicleId"), address, strict=True)
            address = read_address([*named, *query])
        if not self.commands:
            return [Order(self.to_command(), *address)]
        return [
            Order(one.to_command(), *(one.address if any(one.address) else address))
            for one in self.commands
        ]

    def unknown_fields(self) -> list[str]:
        return [name for part in (self, *(self.commands or ())) for name in part.model_extra or ()]
