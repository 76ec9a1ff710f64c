"""A client for the runtime API. It takes and returns the API's JSON as dictionaries."""

import base64
import os
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import urlsplit

import numpy as np
import numpy.typing as npt
import orjson
import requests
import simplejpeg

Json = dict[str, Any]


class SimClient:
    """Keeps its connection open. A refused request raises `requests.HTTPError` with the reason."""

    def __init__(
        self,
        base_url: str = "http://127.0.0.1:8000",
        timeout_s: float = 10.0,
        token: str | None = None,
    ) -> None:
        """`token` defaults to `UAVSIM_API_TOKEN`."""
        self.base_url = base_url.rstrip("/")
        self.timeout_s = timeout_s
        self._session = requests.Session()
        # A proxy cannot reach this machine's loopback, and looking for one slows every step.
        self._session.trust_env = urlsplit(base_url).hostname not in (
            "127.0.0.1",
            "localhost",
            "::1",
        )
        if token := os.environ.get("UAVSIM_API_TOKEN") if token is None else token:
            self._session.headers["Authorization"] = f"Bearer {token}"

    def health(self) -> Json:
        return self._call("GET", "/health")

    def contract(self) -> Json:
        return self._call("GET", "/contract")

    def reset(self, config: Mapping[str, Any]) -> Json:
        return self._call("POST", "/reset", json=dict(config))

    def step(self, command: Mapping[str, Any]) -> Json:
        return self._call("POST", "/step", json=dict(command))

    def state(self, agent_id: str = "") -> Json:
        return self._call("GET", "/state", params={"agentId": agent_id})

    def snapshot(self) -> bytes:
        return self._send("GET", "/snapshot").content

    def restore(self, snapshot: bytes) -> Json:
        return self._call("POST", "/restore", data=snapshot)

    def play(self) -> Json:
        return self._call("POST", "/play")

    def pause(self) -> Json:
        return self._call("POST", "/pause")

    def emergency_stop(self) -> Json:
        return self._call("POST", "/emergency-stop")

    def clear_emergency_stop(self) -> Json:
        return self._call("POST", "/emergency-stop/clear")

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _call(self, method: str, path: str, **options: Any) -> Json:
        result: Json = orjson.loads(self._send(method, path, **options).content)
        return result

    def _send(self, method: str, path: str, **options: Any) -> requests.Response:
        response = self._session.request(
            method, self.base_url + path, timeout=self.timeout_s, **options
        )
        if not response.ok:
            try:
                reason = response.json()["error"]
            except (ValueError, KeyError, TypeError):
                reason = response.reason
            raise requests.HTTPError(
                f"{response.status_code} from {path}: {reason}", response=response
            )
        return response


def as_dict(pairs: list[Json]) -> dict[str, str]:
    """`info` or `telemetry` as a dictionary."""
    return {pair["key"]: pair["value"] for pair in pairs}


def decode_frame(frame: Mapping[str, Any]) -> npt.NDArray[Any]:
    """A frame as an array by row, column and, for colour, channel."""
    data = base64.b64decode(frame["dataBase64"])
    if not data:
        raise ValueError("this frame has no pixels: its agent was not addressed or has no camera")
    if frame["format"] == "JPEG":
        return np.asarray(simplejpeg.decode_jpeg(data))
    if single_channel := {"DEPTH32F": "<f4", "LABEL8": "u1"}.get(frame["format"]):
        return np.frombuffer(bytearray(data), single_channel).reshape(
            frame["height"], frame["width"]
        )
    return np.frombuffer(bytearray(data), np.uint8).reshape(frame["height"], frame["width"], -1)
