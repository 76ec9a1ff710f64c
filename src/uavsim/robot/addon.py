"""The robot's HTTP add-on, which serves its sensors, their servo and the LED matrix."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import httpx

from uavsim.errors import InputError, UnavailableError
from uavsim.robot.protocol import LARGEST_REPLY_BYTES, TELEMETRY_PATH, parse_object
from uavsim.robot.status import Event, SensorStatus, Telemetry

POLL_MS, FAST_POLL_MS = 800, 50
_POLL_TIMEOUT_S, _POST_TIMEOUT_S = 1.5, 3.0


class Addon:
    def __init__(
        self, host: str, port: int, notify: Callable[[Event], None], halt: Callable[[str], None]
    ) -> None:
        self._url = f"http://{host}:{port}"
        self.status = SensorStatus(self._url + TELEMETRY_PATH, POLL_MS)
        self.latest: Telemetry | None = None
        self._notify, self._halt = notify, halt
        self._client: httpx.AsyncClient | None = None
        self._wake = asyncio.Event()

    def poll_every(self, interval_ms: int) -> None:
        self.status = self.status._replace(poll_interval_ms=interval_ms)
        self._wake.set()

    async def post(self, path: str, body: Mapping[str, Any]) -> tuple[int, dict[str, Any]]:
        status, reply = await self._request("POST", path, dict(body), _POST_TIMEOUT_S)
        self._wake.set()
        try:
            return status, parse_object(reply)
        except InputError as error:
            return status, {"ok": False, "error": f"the add-on's reply {error}"}

    async def _request(
        self, method: str, path: str, body: dict[str, Any] | None, timeout_s: float
    ) -> tuple[int, bytes]:
        if self._client is None:
            raise UnavailableError("not connected to the robot")
        try:
            async with (
                asyncio.timeout(timeout_s),
                self._client.stream(method, self._url + path, json=body) as response,
            ):
                reply = bytearray()
                async for part in response.aiter_raw():
                    reply += part
                    if len(reply) > LARGEST_REPLY_BYTES:
                        raise httpx.ReadError(f"its reply is over {LARGEST_REPLY_BYTES} bytes")
                return response.status_code, bytes(reply)
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            problem = str(error) or "no answer"
            raise UnavailableError(f"the add-on at {self._url}: {problem}") from None

    def enable(self) -> None:
        # There is no TLS, so no certificates to load; and no proxy is on the way to a robot.
        self._client = httpx.AsyncClient(
            verify=False, trust_env=False, headers={"Accept-Encoding": "identity"}
        )
        self.status = self.status._replace(enabled=True)

    async def disable(self) -> None:
        client, self._client, self.latest = self._client, None, None
        self.status = self.status._replace(enabled=False, has_telemetry=False)
        if client:
            await client.aclose()

    async def run(self) -> None:
        while self._client:
            self._wake.clear()
            try:
                await self._poll()
            except UnavailableError as error:
                self._fail(str(error))
            except InputError as error:
                self._fail(f"the add-on's telemetry {error}")
            self._notify("sensors")
            pause_ms = POLL_MS if self.status.last_error else self.status.poll_interval_ms
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause_ms / 1000):
                    await self._wake.wait()

    async def _poll(self) -> None:
        code, reply = await self._request("GET", TELEMETRY_PATH, None, _POLL_TIMEOUT_S)
        if code != httpx.codes.OK:
            raise UnavailableError(f"the add-on at {self._url} answered {code}")
        nested, now, last = parse_object(reply), datetime.now(UTC), self.latest
        self.latest = Telemetry(nested, reply.decode(errors="replace"), now, time.monotonic())
        # An add-on whose sampling has hung still answers, with its last sample.
        keys = ("timestamp", "ultrasonic")
        if (
            last
            and "timestamp" in nested
            and all(nested.get(k) == last.nested.get(k) for k in keys)
        ):
            self.latest = self.latest._replace(at=last.at, received_s=last.received_s)
        self.status = self.status._replace(
            has_telemetry=True,
            last_telemetry_at=self.latest.at,
            last_success_at=now,
            last_error=None,
            consecutive_failures=0,
        )
        self._notify("telemetry")

    def _fail(self, problem: str) -> None:
        failures = self.status.consecutive_failures + 1
        if failures == 1 and self.status.has_telemetry:
            self._halt("the add-on fell silent")
        self.status = self.status._replace(last_error=problem, consecutive_failures=failures)
