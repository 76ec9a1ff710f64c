"""The routes of the runtime API."""

from typing import Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema
from starlette.routing import Route

from uavsim.api.access import Guard, describe_token
from uavsim.api.episodes import own_episode
from uavsim.api.json_io import (
    FAILURES,
    add_error_handlers,
    read_body,
    read_reset_body,
    reply,
    step_reply,
)
from uavsim.api.operation_routes import add_route
from uavsim.contract import CONTRACT_VERSION, replies, traces
from uavsim.contract.addressing import read_address
from uavsim.contract.requests import Body, ControlCommand, SimulationConfig
from uavsim.errors import EpisodeEndedError, InputError, UnavailableError
from uavsim.estimation.detour_wire import reading_json
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.declaration import all_operations
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.sim.reports import Snapshot, StepReport
from uavsim.sim.traces import ReplayRequest, TraceRequest

_SCHEMAS = "#/components/schemas/{model}"
_BYTES_TYPE = "application/octet-stream"
_BYTES = {"content": {_BYTES_TYPE: {"schema": {"type": "string", "format": "binary"}}}}
LARGEST_SNAPSHOT_BYTES = 64 * 2**20
_RESET_EXAMPLE = {
    "seed": 42,
    "selectedTrackId": "track.cardboard_corridor.v1",
    "selectedVehicleId": "vehicle.ks0223.v1",
    "trackParams": [{"key": "obstacle_density", "value": "0.3"}],
}


def _route(
    returns: type, body_type: type[Body] | None = None, example: object = None
) -> dict[str, Any]:
    """A route's part of the OpenAPI pages. The handlers parse and serialise for themselves."""
    options: dict[str, Any] = {"response_model": returns, "responses": FAILURES}
    if body_type:
        media = {"schema": {"$ref": _SCHEMAS.format(model=body_type.__name__)}, "example": example}
        options["openapi_extra"] = {
            "requestBody": {"required": True, "content": {"application/json": media}}
        }
    return options


def _describe_bodies(app: FastAPI) -> None:
    usual = app.openapi

    def completed() -> dict[str, Any]:
        document = usual()
        _, bodies = models_json_schema(
            [(SimulationConfig, "validation"), (ControlCommand, "validation")],
            ref_template=_SCHEMAS,
        )
        document["components"]["schemas"].update(bodies["$defs"])
        return document

    app.openapi = completed  # type: ignore[method-assign]


def create_app(link: RuntimeLink, token: str = "") -> Guard:
    app: FastAPI = FastAPIOffline(
        title="uavsim runtime API",
        summary="Reset a scene, step it, and read what its vehicles sense.",
        version=CONTRACT_VERSION,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
    add_error_handlers(app)
    _describe_bodies(app)
    if token:
        describe_token(app)

    @app.post(
        "/step", **_route(replies.StepResult, ControlCommand, {"throttle": 0.6, "steer": -0.2})
    )
    async def step(request: Request) -> Response:
        """Apply a command, advance by one step, and leave the world paused."""
        body = ControlCommand.read(await read_body(request))
        query = request.query_params.multi_items() if request.scope["query_string"] else ()
        orders, own = body.to_core(query), own_episode(request)
        episode = own.number if body.episode is None else body.episode
        try:
            report = await link.call(operations.step, orders, episode)
            own.note(report)
        except EpisodeEndedError as error:
            if body.episode is not None:
                raise
            report = own.ending(orders, str(error)) or await link.call(operations.step, orders)
        return await step_reply(report, body.unknown_fields())

    @app.post("/reset", **_route(replies.StepResult, SimulationConfig, _RESET_EXAMPLE))
    async def reset(request: Request) -> Response:
        """Build a new scene, paused. A reset that fails changes nothing."""
        body = SimulationConfig.read(await read_reset_body(request))
        own_episode(request).begin(report := await link.call(operations.reset, body.to_core()))
        return await step_reply(report, body.unknown_fields())

    async def observe(request: Request) -> StepReport:
        fields = [*request.path_params.items(), *request.query_params.multi_items()]
        agent_id, vehicle_id = read_address(fields)
        if vehicle_id and not agent_id:
            raise InputError("Name the agent with agentId, and not by its vehicle.")
        return await link.call(operations.observe, agent_id)

    @app.get("/state", **_route(replies.StepResult))
    async def state(request: Request, _agent_id: str = Query("", alias="agentId")) -> Response:
        """Look at the scene without changing it."""
        return await step_reply(await observe(request))

    @app.get("/snapshot", response_class=Response, responses={200: _BYTES, **FAILURES})
    async def snapshot() -> Response:
        """The whole scene as bytes for `/restore`."""
        return Response((await link.call(operations.snapshot)).data, media_type=_BYTES_TYPE)

    @app.post("/restore", **_route(replies.StepResult), openapi_extra={"requestBody": _BYTES})
    async def restore(request: Request) -> Response:
        """Go back to a snapshot, paused. The run goes on exactly as it did."""
        saved = Snapshot(await read_body(request, LARGEST_SNAPSHOT_BYTES))
        report = await link.call(operations.restore, saved)
        own_episode(request).begin(report)
        return await step_reply(report)

    @app.get("/getPos", name="detour", **_route(dict))
    @app.get("/detour/{agent_id}/getPos", name="detour of an agent", **_route(dict))
    async def detour(request: Request, agent_id: str = "") -> Response:
        """A parking robot's simulated Detour, answering as the real one does."""
        report = await observe(request)
        percepts = report.agents[report.active].percepts if report.agents else None
        if not (percepts and percepts.member):
            raise InputError("This agent is no parking robot, so it has no Detour.")
        if percepts.member.detour is None:
            raise UnavailableError("Detour has dropped out.")
        return reply(reading_json(percepts.member.detour))

    # By these two, another server's operator records and replays in this runtime.
    @app.post(traces.READ_TRACES_PATH, include_in_schema=False)
    async def read_traces(request: Request) -> Response:
        asked = traces.from_json(await read_body(request), TraceRequest)
        report = await link.call(operations.read_traces, asked)
        return Response(traces.to_json(report), media_type="application/json")

    @app.post(traces.REPLAY_PATH, include_in_schema=False)
    async def replay(request: Request) -> Response:
        body = await read_body(request, traces.LARGEST_REQUEST_BYTES)
        status = await link.call(operations.replay, asked := traces.from_json(body, ReplayRequest))
        if asked.traces:
            await link.call(operations.unpause)
        return Response(traces.to_json(status), media_type="application/json")

    for operation in all_operations():
        if operation.route:
            add_route(app, link, operation)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("/docs")

    # The same handler again, ahead of FastAPI's parameter machinery, which it does not use.
    app.router.routes.insert(0, Route("/step", step, methods=["POST"], include_in_schema=False))
    return Guard(app, token)
