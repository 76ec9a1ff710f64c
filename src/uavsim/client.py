"""A client for the runtime API and the operator's models. JSON comes and goes as dictionaries."""

import base64
import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlsplit

import numpy as np
import numpy.typing as npt
import orjson
import requests
import simplejpeg
from requests_toolbelt import MultipartEncoder

from uavsim.autopilot.onnx_file import as_one_file

Json = dict[str, Any]
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_SINGLE_CHANNELS = {"DEPTH32F": "<f4", "LABEL8": "u1", "INSTANCE32": "<i4"}
_MODEL_CHECK_S = 300.0  # the server answers an upload once it has tried the model


def _bearer(token: str, request: requests.PreparedRequest) -> requests.PreparedRequest:
    """A session's `auth`. As a plain header the token would lose to an entry in `~/.netrc`."""
    request.headers["Authorization"] = f"Bearer {token}"
    return request


def _plain(value: object) -> object:
    """A policy's output comes as NumPy numbers."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


class SimClient:
    """Keeps its connection open. A refused request raises `requests.HTTPError` with the reason.

    `episode` is that of its last reset, restore or step. A step in any other is refused with 409.
    Set it to None to step whichever episode is running.
    """

    def __init__(
        self,
        base_url: str = "http://127.0.0.1:8000",
        timeout_s: float = 10.0,
        token: str | None = None,
    ) -> None:
        """`token` defaults to `UAVSIM_API_TOKEN`."""
        self.base_url = base_url.rstrip("/")
        self.timeout_s = timeout_s
        self.episode: int | None = None
        self._session = requests.Session()
        # A proxy cannot reach this machine's loopback, and looking for one slows every step.
        self._session.trust_env = urlsplit(base_url).hostname not in _LOOPBACK
        if token := os.environ.get("UAVSIM_API_TOKEN") if token is None else token:
            self._session.auth = functools.partial(_bearer, token)

    def health(self) -> Json:
        return self._call("GET", "/health")

    def contract(self) -> Json:
        return self._call("GET", "/contract")

    def reset(self, config: Mapping[str, Any]) -> Json:
        return self._join(self._post_json("/reset", config))

    def restart(self) -> Json:
        """Reset to the start of the current scene."""
        return self._join(self._call("POST", "/restart"))

    def step(self, command: Mapping[str, Any]) -> Json:
        return self._join(self._post_json("/step", {"episode": self.episode or 0, **command}))

    def state(self, agent_id: str = "") -> Json:
        return self._call("GET", "/state", params={"agentId": agent_id})

    def snapshot(self) -> bytes:
        return self._send("GET", "/snapshot").content

    def restore(self, snapshot: bytes) -> Json:
        return self._join(self._call("POST", "/restore", data=snapshot))

    def play(self) -> Json:
        return self._call("POST", "/play")

    def pause(self) -> Json:
        return self._call("POST", "/pause")

    def set_time_scale(self, time_scale: float) -> Json:
        """Set how many simulated seconds this episode plays in a real one."""
        return self._post_json("/time-scale", {"timeScale": time_scale})

    def emergency_stop(self) -> Json:
        return self._call("POST", "/emergency-stop")

    def clear_emergency_stop(self) -> Json:
        return self._call("POST", "/emergency-stop/clear")

    def load_scenario(self, name: str, seed: int | None = None) -> Json:
        """One that the server lists, paused. It needs the operator API's address, on port 5210."""
        return self._call("POST", "/api/scenarios/load", json={"filePath": name, "seed": seed})

    def upload_model(
        self,
        artifact_path: str | os.PathLike[str],
        name: str = "",
        version: str = "",
        source: str = "",
        metadata_json: str = "",
        metrics_json: str = "",
    ) -> Json:
        """This and the other model methods need the operator API's address, on port 5210."""
        path = Path(artifact_path)
        fields = {
            "name": name,
            "version": version,
            "source": source,
            "metadata": metadata_json,
            "metrics": metrics_json,
        }
        texts = {key: text.encode(errors="replace") for key, text in fields.items() if text}
        file_name = path.name.encode(errors="replace").decode()
        # With `files=`, requests would read it whole.
        with as_one_file(path) as whole, whole.open("rb") as file:
            form = MultipartEncoder({**texts, "file": (file_name, file)})
            return self._call(
                "POST",
                "/api/models/upload",
                data=form,
                headers={"Content-Type": form.content_type},
                timeout=(self.timeout_s, self.timeout_s + _MODEL_CHECK_S),
            )

    def list_models(self) -> list[Json]:
        return list(self._send("GET", "/api/models").json())

    def get_model_catalog(self) -> list[Json]:
        return list(self._send("GET", "/api/model-catalog").json())

    def get_active_model(self) -> Json:
        return self._call("GET", "/api/models/active")

    def activate_model(self, model_id: str) -> Json:
        return self._call("POST", "/api/models/activate", json={"modelId": model_id})

    def remove_model(self, model_id: str) -> Json:
        return self._call("DELETE", f"/api/models/{quote(model_id, safe='')}")

    def remove_model_binding(self, client_id: str, runtime_mode: str, agent_id: str = "") -> Json:
        who = {"clientId": client_id, "runtimeMode": runtime_mode, "agentId": agent_id}
        return self._call("DELETE", "/api/model-bindings", params=who)

    def get_model_binding(self, client_id: str, runtime_mode: str, agent_id: str = "") -> Json:
        who = {"clientId": client_id, "runtimeMode": runtime_mode, "agentId": agent_id}
        return self._call("GET", "/api/model-bindings/current", params=who)

    def set_model_binding(
        self, client_id: str, runtime_mode: str, model_id: str, agent_id: str = ""
    ) -> Json:
        who = {"clientId": client_id, "runtimeMode": runtime_mode, "agentId": agent_id}
        return self._call("POST", "/api/model-bindings", json={**who, "modelId": model_id})

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _join(self, result: Json) -> Json:
        self.episode = result.get("episode")
        return result

    def _post_json(self, path: str, body: Mapping[str, Any]) -> Json:
        data = json.dumps(dict(body), default=_plain).encode()
        return self._call("POST", path, data=data, headers={"Content-Type": "application/json"})

    def _call(self, method: str, path: str, **options: Any) -> Json:
        result: Json = orjson.loads(self._send(method, path, **options).content)
        return result

    def _send(self, method: str, path: str, **options: Any) -> requests.Response:
        options.setdefault("timeout", self.timeout_s)
        response = self._session.request(method, self.base_url + path, **options)
        if not response.ok:
            try:
                reason = response.json()["error"]
            except (ValueError, KeyError, TypeError):
                reason = response.reason
            if reason == "not_found" and path.startswith("/api/"):
                reason = "not_found; this needs the operator API's address, usually on port 5210"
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
    size = frame["height"], frame["width"]
    if single_channel := _SINGLE_CHANNELS.get(frame["format"]):
        return np.frombuffer(bytearray(data), single_channel).reshape(size)
    return np.frombuffer(bytearray(data), np.uint8).reshape(*size, -1)
