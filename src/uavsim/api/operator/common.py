"""What the operator's routes share: reading requests leniently, and describing them."""

from typing import Annotated, Any, Self

import orjson
from fastapi import Request, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from uavsim.api.bodies import read_body, reply
from uavsim.api.operator.addresses import address_in
from uavsim.contract.near_misses import refuse_near_misses
from uavsim.errors import InputError
from uavsim.operator import Operator
from uavsim.operator.session import Session
from uavsim.params import first_problem, folded

Port = Annotated[
    Annotated[int, Field(ge=1, le=65535)] | None,
    BeforeValidator(lambda port: None if port in (0, "0") else port),  # forms send 0 for none
]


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
        address = address_in(request.query_params.multi_items(), cls.model_fields)  # of repeats too
        return cls.of(dict(request.query_params), address, await json_body(request))

    @classmethod
    def of(cls, *sources: dict[str, Any]) -> Self:
        names = {folded(name): to_camel(name) for name in cls.model_fields}
        fields = {
            names[folded(key)]: value
            for source in sources
            for key, value in source.items()
            if folded(key) in names and value not in (None, "")
        }
        given = (key for one in sources for key, value in one.items() if value not in (None, ""))
        refuse_near_misses((key for key in given if folded(key) not in names), names.values())
        fields |= address_in((pair for one in sources for pair in one.items()), cls.model_fields)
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


def in_query(asked: type[Asked]) -> dict[str, Any]:
    """For the OpenAPI pages: `@routes.get(path, **in_query(Model))`."""
    parameters = [
        {"name": name, "in": "query", "description": schema.get("description"), "schema": schema}
        for name, schema in asked.model_json_schema()["properties"].items()
    ]
    return {"openapi_extra": {"parameters": parameters}}


def in_body(asked: type[Asked], **example: object) -> dict[str, Any]:
    """For the OpenAPI pages: `@routes.post(path, **in_body(Model, field="example"))`."""
    media = {"schema": asked.model_json_schema(), "example": example}
    return {"openapi_extra": {"requestBody": {"content": {"application/json": media}}}}
