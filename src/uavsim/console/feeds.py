"""What the views of the world fetch. A browser asks when it is ready, so none falls behind."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import pybase64
from fastapi import APIRouter, Response

from uavsim.errors import UavsimError
from uavsim.operator import Operator
from uavsim.scenario.runtime import operations
from uavsim.sim.records import Array
from uavsim.sim.scenery import (
    DEPOT_NORTH_M,
    POOL_PREFIX,
    POSE_COLUMNS,
    ROAD_USER_COLUMNS,
    WorldState,
    split_poses,
)

_NOT_KEPT = {"Cache-Control": "no-store"}
_DEPOT_DEPTH_M = 10.0
_NORTH, _UP = map(POSE_COLUMNS.index, ("y_m", "z_m"))


def _drawn(seen: WorldState) -> dict[str, object]:
    """`poses` and `present` have the scenery's figures first, and then the `road_users`."""
    figures, road_users = split_poses(seen)
    poses = np.vstack([figures, road_users[:, : len(POSE_COLUMNS)]])
    rows = road_users[:, len(POSE_COLUMNS) :].round(2).tolist()
    return {
        "poses": poses.round(3).ravel(),
        "present": _are_present(poses),
        "road_users": [
            {"agent_id": _pool_id(row[0]), "shape": row[1], "size_m": row[2:5], "rgb": row[5:]}
            for row in rows
        ],
    }


def _are_present(poses: Array) -> list[bool]:
    return [abs(north_m - DEPOT_NORTH_M) > _DEPOT_DEPTH_M for north_m in poses[:, _NORTH].tolist()]


def _pool_id(number: float) -> str:
    return f"{POOL_PREFIX}{number:.0f}"


def on_the_road(agent_ids: Sequence[str], world_state: WorldState) -> tuple[list[str], list[str]]:
    """Those of the runtime's agents that are out of the depot, and apart from them its road users.

    Signals, which hang above the road, are left out.
    """
    figures, road_users = split_poses(world_state)
    numbers = road_users[road_users[:, _UP] == 0, ROAD_USER_COLUMNS.index("number")].tolist()
    return [*itertools.compress(agent_ids, _are_present(figures))], [*map(_pool_id, numbers)]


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
        return _json(seen._asdict() | _drawn(seen))

    @routes.get("/camera")
    async def camera(client: str, mode: str) -> Response:
        try:
            jpeg = await operator.sessions.resolve(client, mode).jpeg()
        except UavsimError:
            jpeg = None
        return Response(jpeg, 200 if jpeg else 204, _NOT_KEPT, "image/jpeg")

    return routes
