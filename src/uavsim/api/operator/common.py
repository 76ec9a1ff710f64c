"""What the operator's routes share: reading requests leniently, and describing them."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Annotated, Any, Self, get_type_hints

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel
from starlette.requests import HTTPConnection

from uavsim.api.json_io import read_body, reply
from uavsim.contract.addressing import Address, read_address
from uavsim.contract.near_misses import refuse_near_misses
from uavsim.errors import InputError
from uavsim.operator import Operator
from uavsim.operator.backends.base import SIMULATION
from uavsim.operator.backends.own_runtime import OwnRuntime
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.session import Session
from uavsim.params import first_problem, folded

Port = Annotated[
    Annotated[int, Field(ge=1, le=65535)] | None,
    BeforeValidator(lambda port: None if port in (0, "0") else port),  # forms send 0 for none
]
Handler = Callable[..., Awaitable[object]]

_ADDRESS_KEYS = {"agent_id": "agentId", "vehicle_id": "vehicleId"}


def _address_in(pairs: Iterable[tuple[str, object]], fields: Collection[str]) -> dict[str, str]:
    """`agentId` and `vehicleId`, from any spelling of them. `fields` are the route's own."""
    own = {folded(name) for name in fields if name not in Address._fields}
    address = read_address(
        (key, str(value) if type(value) is int else value)  # an agent may be called 100
        for key, value in pairs
        if folded(key) not in own
    )
    given = {name: value for name, value in address._asdict().items() if value}
    for name in given.keys() - fields:
        cure = "Name the agent with agentId." if "agent_id" in fields else "Leave it out."
        raise InputError(f"{_ADDRESS_KEYS[name]}: this route cannot obey it. {cure}")
    return {_ADDRESS_KEYS[name]: value for name, value in given.items()}


async def refuse_stray_address(connection: HTTPConnection) -> None:
    """A dependency for routes that read no fields: no route may ignore a vehicle's address."""
    route = connection.scope["route"]
    if route.path.startswith("/api/") and not route.openapi_extra:
        _address_in(connection.query_params.multi_items(), ())


class Asked(BaseModel):
    """A request's fields, from its query or its JSON body, in camelCase or snake_case.

    The body wins. A field that is null or blank counts as absent, and unknown ones pass,
    unless they look like a vehicle's address, or a name for the model or the track.
    """

    model_config = ConfigDict(
        alias_generator=to_camel, allow_inf_nan=False, coerce_numbers_to_str=True,
        str_strip_whitespace=True, str_max_length=4096, defer_build=True,
    )  # fmt: skip

    @classmethod
    async def read(cls, request: Request) -> Self:
        address = _address_in(request.query_params.multi_items(), cls.model_fields)  # repeats too
        return cls.of(dict(request.query_params), address, await json_body(request))

    @classmethod
    def of(cls, *sources: dict[str, Any]) -> Self:
        aliases = (field.alias or to_camel(name) for name, field in cls.model_fields.items())
        names = {folded(alias): alias for alias in aliases}
        fields = {
            names[folded(key)]: value
            for source in sources
            for key, value in source.items()
            if folded(key) in names and value not in (None, "")
        }
        given = (key for one in sources for key, value in one.items() if value not in (None, ""))
        refuse_near_misses((key for key in given if folded(key) not in names), names.values())
        fields |= _address_in((pair for one in sources for pair in one.items()), cls.model_fields)
        for name, value in fields.items():
            if isinstance(value, str) and "\0" in value:
                raise InputError(f"{name}: should hold no NUL character")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None


class Addressed(Asked):
    """A request for a session."""

    client_id: str = Field("", description="May be left out if only one session can be meant.")
    runtime_mode: str = Field("", description="`unity-sim` or `real-robot`; may be left out too.")

    def session(self, operator: Operator) -> Session:
        return operator.sessions.resolve(self.client_id, self.runtime_mode)

    def simulator(self, operator: Operator) -> AbstractAsyncContextManager[Simulator]:
        """The session's. None need be named if all that could be meant are on our own runtime."""
        sessions, who = operator.sessions, (self.client_id, self.runtime_mode or SIMULATION)
        is_plain = all(isinstance(s.backend, OwnRuntime | None) for s in sessions.matching(*who))
        is_named = self.client_id or self.runtime_mode
        return sessions.simulator(None if is_plain and not is_named else sessions.resolve(*who))


class ForAgent(Addressed):
    agent_id: str = Field("", description="Blank is the selected agent, else the primary one.")


async def json_body(request: Request) -> dict[str, Any]:
    """An object of at most 1 MiB. No body is an empty one."""
    data = (await read_body(request)).removeprefix(b"\xef\xbb\xbf")
    try:
        body = orjson.loads(data) if data.strip() else {}
    except orjson.JSONDecodeError as error:
        raise InputError(f"The request body is broken JSON: {error}.") from None
    if not isinstance(body, dict | None):
        raise InputError("The request body should be a JSON object.")
    return body or {}


def not_found(message: str) -> Response:
    return reply({"error": message}, 404)


def _in_query(asked: type[Asked]) -> dict[str, Any]:
    parameters = [
        {"name": name, "in": "query", "description": schema.get("description"), "schema": schema}
        for name, schema in asked.model_json_schema()["properties"].items()
    ]
    return {"openapi_extra": {"parameters": parameters}}


def in_body(asked: type[Asked], **example: object) -> dict[str, Any]:
    """For the OpenAPI pages: `@routes.post(path, **in_body(Model, field="example"))`."""
    media = {"schema": asked.model_json_schema(), "example": example}
    return {"openapi_extra": {"requestBody": {"content": {"application/json": media}}}}


class Routes(APIRouter):
    """A group of the operator's routes."""

    def __init__(self, operator: Operator, tag: str, prefix: str = "/api", **options: Any) -> None:
        super().__init__(prefix=prefix, tags=[tag], **options)
        self._operator = operator

    def reading(self, method: str, path: str, **example: object) -> Callable[[Handler], None]:
        """Add a route whose handler takes the request as `asked`, its `session`, or both.

        The annotation of `asked` gives the fields. A result that is no `Response` is sent as JSON.
        """

        def add(handler: Handler) -> None:
            wanted = get_type_hints(handler)
            kind = wanted.get("asked", Addressed)

            async def endpoint(request: Request) -> Response:
                asked = await kind.read(request)
                given = {"asked": asked} if "asked" in wanted else {}
                if "session" in wanted:
                    given["session"] = asked.session(self._operator)
                result = await handler(**given)
                return result if isinstance(result, Response) else reply(result)

            endpoint.__name__, endpoint.__doc__ = handler.__name__, handler.__doc__
            fields = in_body(kind, **example) if method == "POST" else _in_query(kind)
            self.add_api_route(path, endpoint, methods=[method], **fields)

        return add
