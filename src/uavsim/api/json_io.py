"""Reading request bodies, and writing replies and errors, as JSON."""

import asyncio
import re
from collections.abc import Sequence
from typing import Annotated, Any, cast

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BeforeValidator
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from uavsim.contract import replies
from uavsim.contract.requests import Text
from uavsim.contract.results import step_result
from uavsim.errors import (
    ConflictError,
    EpisodeEndedError,
    InputError,
    NoSceneError,
    UavsimError,
    UnavailableError,
)
from uavsim.params import dotted, explain
from uavsim.scenario.runtime.link import MOST_AGENTS_ON_THE_LOOP
from uavsim.sim.reports import StepReport

LARGEST_BODY_BYTES = 2**20
LARGEST_RESET_BYTES = 64 * 2**20
_PACKED_FILE = re.compile(rb'"(?:model1|sumo1):[A-Za-z0-9+/=]*+"')
_STATUS_OF = {
    InputError: 400,
    NoSceneError: 409,
    ConflictError: 409,
    EpisodeEndedError: 409,
    UnavailableError: 503,
}
FAILURES: dict[int | str, dict[str, Any]] = {
    status: {"model": replies.Error, "description": "A message that names the cause."}
    for status in ("4XX", "5XX")
}
_ROUTING_ERRORS = {404: "not_found", 405: "method_not_allowed"}


def _as_id(value: object) -> object:
    if isinstance(value, float):  # 1.10 would be read as "1.1"
        raise ValueError(f"should be text or a whole number, not {value}")
    return str(value) if type(value) is int else value


# Text, though a bay or an agent may be called 7.
Id = Annotated[Text, BeforeValidator(_as_id, json_schema_input_type=str | int)]


def reply(content: object, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")


async def step_reply(report: StepReport, unknown_fields: Sequence[str] = ()) -> Response:
    """A large one is written on a thread and in pieces, so that a stop gets through meanwhile."""
    if len(report.agents) <= MOST_AGENTS_ON_THE_LOOP:
        return reply(step_result(report, unknown_fields))

    def write() -> bytes:
        result = dict(step_result(report, unknown_fields))
        agents = cast(list[object], result.pop("agents"))
        pieces = [piece for agent in agents for piece in (b",", orjson.dumps(agent))]
        return b"".join([orjson.dumps(result)[:-1], b',"agents":[', *pieces[1:], b"]}"])

    return Response(await asyncio.to_thread(write), media_type="application/json")


async def read_body(request: Request, most_bytes: int = LARGEST_BODY_BYTES) -> bytes:
    """Whatever its content type claims: `curl -d` calls JSON a form."""
    too_large = HTTPException(
        413, f"The request body is larger than the limit of {most_bytes // 2**20} MiB."
    )
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                raise too_large
    except ClientDisconnect:
        raise InputError("The request body was cut short.") from None
    return bytes(body)


async def read_reset_body(request: Request) -> bytes:
    """Packed models and networks do not count towards the usual limit: they are quick to parse."""
    body = await read_body(request, LARGEST_RESET_BYTES)
    if (
        len(body) > LARGEST_BODY_BYTES
        and len(_PACKED_FILE.sub(b"", body, 4096)) > LARGEST_BODY_BYTES
    ):
        raise HTTPException(413, "The request body is larger than the limit of 1 MiB.")
    return body


def add_error_handlers(app: FastAPI) -> None:
    """Every failure is `{"error": …}`."""

    @app.exception_handler(UavsimError)
    async def ours(_request: Request, error: UavsimError) -> Response:
        status = next((s for kind, s in _STATUS_OF.items() if isinstance(error, kind)), 500)
        return reply({"error": str(error)}, status)

    @app.exception_handler(RequestValidationError)
    async def parameter(_request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        return reply({"error": f"{dotted(problem['loc'][1:])}: {explain(problem)}"}, 400)

    @app.exception_handler(HTTPException)
    async def routing(_request: Request, error: HTTPException) -> Response:
        response = reply(
            {"error": _ROUTING_ERRORS.get(error.status_code, error.detail)}, error.status_code
        )
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def unforeseen(_request: Request, error: Exception) -> Response:
        response = reply({"error": f"{type(error).__name__}: {error}"}, 500)
        response.headers["connection"] = "close"  # the server logs it and drops the connection
        return response
