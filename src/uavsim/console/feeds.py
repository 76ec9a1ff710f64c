"""What the views of the world fetch. A browser asks when it is ready, so none falls behind."""

from typing import Any

import numpy as np
import orjson
import pybase64
from fastapi import APIRouter, Response

from uavsim.errors import UavsimError
from uavsim.operator import Operator
from uavsim.scenario.runtime import operations
from uavsim.sim.scenery import DEPOT_NORTH_M, POSE_COLUMNS, WorldState

_NOT_KEPT = {"Cache-Control": "no-store"}
_DEPOT_DEPTH_M = 10.0


def presence(world_state: WorldState) -> list[bool]:
    """For each agent, whether it is out of the traffic's depot."""
    norths_m = world_state.poses[POSE_COLUMNS.index("y_m") :: len(POSE_COLUMNS)]
    return [abs(float(north_m) - DEPOT_NORTH_M) > _DEPOT_DEPTH_M for north_m in norths_m]


def _plain(value: Any) -> Any:
    return pybase64.b64encode_as_string(value) if isinstance(value, bytes) else value._asdict()


def _json(value: object) -> Response:
    content = orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json", headers=_NOT_KEPT)


def router(operator: Operator) -> APIRouter:
    """Each gives null, or no content, while there is nothing to show."""
    routes = APIRouter(prefix="/console")

    @routes.get("/scenery")
    async def scenery() -> Response:
        try:
            return _json(await operator.link.call(operations.scenery))
        except UavsimError:
            return _json(None)

    @routes.get("/state")
    async def world_state(agent: str = "") -> Response:
        try:
            seen = await operator.link.call(operations.world_state, agent)
        except UavsimError:
            return _json(None)
        return _json(seen._asdict() | {"poses": np.round(seen.poses, 3), "present": presence(seen)})

    @routes.get("/camera")
    async def camera(client: str, mode: str) -> Response:
        try:
            jpeg = await operator.sessions.resolve(client, mode).jpeg()
        except UavsimError:
            jpeg = None
        return Response(jpeg, 200 if jpeg else 204, _NOT_KEPT, "image/jpeg")

    return routes
