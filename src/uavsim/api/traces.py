"""The routes by which another server's operator records and replays in this runtime."""

from fastapi import APIRouter, Request, Response

from uavsim.api.bodies import read_body
from uavsim.contract.traces import (
    LARGEST_REQUEST_BYTES,
    READ_TRACES_PATH,
    REPLAY_PATH,
    from_json,
    to_json,
)
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.sim.traces import ReplayRequest, TraceRequest


def router(link: RuntimeLink) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.post(READ_TRACES_PATH)
    async def read_traces(request: Request) -> Response:
        asked = from_json(await read_body(request), TraceRequest)
        return Response(
            to_json(await link.call(operations.read_traces, asked)), media_type="application/json"
        )

    @routes.post(REPLAY_PATH)
    async def replay(request: Request) -> Response:
        asked = from_json(await read_body(request, LARGEST_REQUEST_BYTES), ReplayRequest)
        status = await link.call(operations.replay, asked)
        if asked.traces:
            await link.call(operations.unpause)
        return Response(to_json(status), media_type="application/json")

    return routes
