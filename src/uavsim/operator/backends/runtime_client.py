"""Asking a runtime at an address. It may be anything, so replies are limited and checked."""

import asyncio
import functools
from collections.abc import Callable
from typing import Any

import httpx
import orjson
from pydantic import TypeAdapter, ValidationError

from uavsim.contract import replies
from uavsim.contract.traces import Core, from_json, to_json
from uavsim.errors import InputError, NoSceneError, UnavailableError
from uavsim.operator.addresses import base_url
from uavsim.operator.events import Json
from uavsim.sim.config import SceneConfig, Settings

_LARGEST_REPLY_BYTES = {"/health": 2**20, "/contract": 2**22}
_LARGEST_FRAMES_BYTES = 2**26
_SHAPES = {
    **dict.fromkeys(
        ("/health", "/time-scale", "/play", "/take-over", "/hand-back"),
        replies.SimulatorHealthStatus,
    ),
    "/contract": replies.SimulatorContractDescriptor,
}
_REFUSALS = {400: InputError, 409: NoSceneError}
_PROBE_S, _EXCHANGE_S = 1.5, 10.0


class TokenError(UnavailableError):
    def __init__(self, url: str) -> None:
        super().__init__(f"{url}: it needs its token; give that as `token` when you connect")
        self.url = url


@functools.cache
def _checker(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


class RuntimeClient:
    def __init__(self, host: str, port: int, token: str = "") -> None:
        """`token` is that runtime's. This server's own is never sent."""
        self.url = base_url(host, port)
        if not (token.isascii() and token.isprintable()):
            raise InputError("token: should be printable ASCII")
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        # It speaks plain HTTP only, and loading the certificates would hold up the loop.
        self._http = httpx.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=None)

    async def close(self) -> None:
        await self._http.aclose()

    async def ask(
        self, path: str, body: Json | None = None, timeout_s: float = 3.0, **query: str
    ) -> Json:
        """A POST if there is a body."""
        checker = _checker(_SHAPES.get(path, replies.StepResult))
        content = None if body is None else orjson.dumps(body)
        return dict(await self._call(path, content, query, timeout_s, checker.validate_json))

    async def exchange(self, path: str, request: object, kind: type[Core]) -> Core:
        """Of command traces."""
        read = functools.partial(from_json, kind=kind)
        return await self._call(path, to_json(request), {}, _EXCHANGE_S, read)

    async def _call(
        self,
        path: str,
        body: bytes | None,
        query: dict[str, str],
        timeout_s: float,
        read: Callable[[bytes], Core],
    ) -> Core:
        try:
            async with asyncio.timeout(timeout_s):
                status, data = await self._fetch(path, body, query)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            raise UnavailableError(f"{self.url}: {str(error) or 'no answer'}") from None
        try:
            if status == 200:
                return read(data)
            reason = str(orjson.loads(data)["error"])[:500]
        except (ValidationError, ValueError, KeyError, TypeError):
            raise UnavailableError(f"{self.url}: does not answer as a uavsim runtime") from None
        if status == 401 and "UAVSIM_API_TOKEN" in reason:
            raise TokenError(self.url)
        if status == 404:
            reason = f"has no route {path}; is its uavsim older than this one?"
        raise _REFUSALS.get(status, UnavailableError)(f"{self.url}: {reason}")

    async def _fetch(
        self, path: str, body: bytes | None, query: dict[str, str]
    ) -> tuple[int, bytes]:
        if self._http.is_closed:
            raise httpx.ConnectError("the session was disconnected")
        method, most = "GET" if body is None else "POST", _LARGEST_REPLY_BYTES.get(path)
        async with self._http.stream(
            method, self.url + path, content=body, params=query
        ) as response:
            data = bytearray()
            async for part in response.aiter_raw():
                data += part
                if len(data) > (most or _LARGEST_FRAMES_BYTES):
                    raise httpx.ReadError("its reply is too large")
            return response.status_code, bytes(data)


async def probe(host: str, port: int, token: str = "") -> Json | None:
    """The health of the runtime there, if there is one. It may raise a `TokenError`.

    Any program may have the port, so `token` goes only to one that asks for it as a runtime does.
    """
    try:
        return await _health(RuntimeClient(host, port))
    except TokenError:
        if not token:
            raise
    return await _health(RuntimeClient(host, port, token))


async def _health(client: RuntimeClient) -> Json | None:
    try:
        return await client.ask("/health", timeout_s=_PROBE_S)
    except TokenError:
        raise
    except (UnavailableError, InputError, NoSceneError):
        return None
    finally:
        await client.close()


def pairs(settings: Settings) -> list[Json]:
    return [{"key": key, "value": value} for key, value in settings.items()]


def reset_body(config: SceneConfig) -> Json:
    if config.sections or config.controllers:
        raise InputError(
            "A scene with a fleet, behavior services or controllers cannot be sent to a runtime "
            "at an address; start that runtime with it."
        )
    agents = [
        {
            "agentId": agent.agent_id,
            "vehicleId": agent.vehicle_id,
            "isPrimary": agent.primary,
            "trackParams": pairs(agent.track_params),
            "vehicleParams": pairs(agent.vehicle_params),
        }
        for agent in config.agents
    ]
    return {
        "seed": config.seed,
        "timeScale": config.time_scale,
        "selectedTrackId": config.track_id,
        "selectedVehicleId": config.vehicle_id,
        "trackParams": pairs(config.track_params),
        "vehicleParams": pairs(config.vehicle_params),
        "flags": pairs(config.flags),
        "agents": agents,
    }
