"""The HTTP route of an operation, made from its declaration."""

import functools
import typing
from typing import Annotated, Any

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.alias_generators import to_camel

from uavsim.api import parking_json
from uavsim.api.episodes import own_episode
from uavsim.api.json_io import FAILURES, Id, read_body, reply, step_reply
from uavsim.contract import replies
from uavsim.contract.catalog import contract
from uavsim.contract.requests import Body, Whole
from uavsim.contract.results import health
from uavsim.errors import InputError, quoted
from uavsim.params import first_problem
from uavsim.parking.operations import resume_jobs
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.declaration import Operation
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.sim.listing import Listing
from uavsim.sim.reports import Status, StepReport

# What a ROS request can carry.
_FIELDS = {bool: bool, float: float, int: Annotated[Whole, Field(ge=-(2**63), lt=2**63)], str: Id}
# Results whose JSON the contract fixes. An operation without a result replies with the status.
_SPECIFIED = {
    None: replies.SimulatorHealthStatus,
    Status: replies.SimulatorHealthStatus,
    Listing: replies.SimulatorContractDescriptor,
    StepReport: replies.StepResult,
}


class _Arguments(Body):
    model_config = ConfigDict(
        alias_generator=lambda name: parking_json.ARGUMENT_NAMES.get(name) or to_camel(name),
        extra="forbid",
    )


class _Result(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        from_attributes=True,
        ser_json_bytes="base64",
    )


@functools.cache
def _json_type(hint: Any) -> Any:
    """`hint` with a model for each named tuple in it, so that those are written as objects."""
    if hasattr(hint, "_fields"):
        hints = typing.get_type_hints(hint)
        fields: dict[str, Any] = {name: (_json_type(one), ...) for name, one in hints.items()}
        return create_model(hint.__name__, __base__=_Result, **fields)
    if typing.get_origin(hint) is tuple:
        return tuple.__class_getitem__(tuple(map(_json_type, typing.get_args(hint))))
    return hint


def _arguments_model(operation: Operation[..., Any]) -> type[_Arguments]:
    fields: dict[str, Any] = {
        name: (_FIELDS[one.annotation], ... if one.default is one.empty else one.default)
        for name, one in operation.signature.parameters.items()
    }
    return create_model(operation.work.__name__, __base__=_Arguments, **fields)


def _read_query(model: type[_Arguments], request: Request) -> _Arguments:
    query = request.query_params
    for key in query:
        if len(query.getlist(key)) > 1:
            raise InputError(f"{quoted(key)} is given twice in the query.")
    try:
        return model.model_validate(dict(query), strict=False)
    except ValidationError as error:
        raise InputError(first_problem(error)) from None


def _describe(model: type[_Arguments], method: str) -> dict[str, Any]:
    """The arguments' part of the OpenAPI pages."""
    schema = model.model_json_schema()
    required = schema.get("required", ())
    if method == "GET":
        parameters = [
            {"name": name, "in": "query", "required": name in required, "schema": one}
            for name, one in schema["properties"].items()
        ]
        return {"parameters": parameters}
    content = {"application/json": {"schema": schema}}
    return {"requestBody": {"required": bool(required), "content": content}}


def add_route(app: FastAPI, link: RuntimeLink, operation: Operation[..., Any]) -> None:
    """A GET takes the arguments from its query, and a POST from a JSON object, in camelCase."""
    (method, path), kind = operation.route.split(), operation.result_type
    model = _arguments_model(operation)
    # A stop must not be refused for its body, nor a health check for its query.
    reads_request = bool(model.model_fields) or (method == "POST" and kind is not None)
    reads_request |= operation is resume_jobs  # it moves every fleet, even if the body names one
    write = parking_json.WRITERS.get(kind)
    reply_type = typing.get_type_hints(write)["return"] if write else _SPECIFIED.get(kind)

    async def read(request: Request) -> _Arguments:
        if method == "GET":
            return _read_query(model, request)
        if request.query_params:
            raise InputError("This route takes a JSON body, and no query.")
        return model.read(await read_body(request) or b"{}")

    async def handle(request: Request) -> Response:
        result = await link.call(operation, **dict(await read(request) if reads_request else ()))
        if kind is StepReport:
            if operation.changes == "scene":
                own_episode(request).begin(result)
            return await step_reply(result)
        if kind is Listing:
            return reply(contract(result))
        if write:
            return reply(write(result))
        if kind in _SPECIFIED:
            return reply(health(result or await link.call(operations.status)))
        return reply(_json_type(kind).model_validate(result).model_dump(mode="json", by_alias=True))

    app.add_api_route(
        path,
        handle,
        methods=[method],
        name=path.strip("/") if method == "GET" else operation.work.__name__,
        description=operation.summary,
        response_model=reply_type or _json_type(kind),
        responses=FAILURES,
        openapi_extra=_describe(model, method) if model.model_fields else None,
    )
