import asyncio
import contextlib
import http.client
import io
import json
import signal
import subprocess
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
import requests
from onnx import helper
from starlette.exceptions import HTTPException

from support.onnx_models import build, constant, endless, external, save, tensor
from support.operating import in_one_process
from support.processes import wait_for
from uavsim.api.operator import model_check, upload_form
from uavsim.api.operator.models import MOST_UPLOADS
from uavsim.api.operator.upload_form import UploadForm
from uavsim.client import SimClient
from uavsim.errors import InputError

MODEL = constant().SerializeToString()
FIELDS = {"modelId", "name", "version", "source", "createdAtUtc", "isActive", "compatibility"}
FIELDS |= {"artifactPath", "metadataPath", "metricsPath"}


@pytest.fixture
def client(operator_url):
    with SimClient(base_url=operator_url) as client:
        yield client


@pytest.fixture
def stored(operator_server):
    """All that the registry holds on disk."""
    return lambda: {path for path in operator_server.home.glob("models/*") if path.name != ".lock"}


def encoded(file_name="policy.onnx", content=MODEL, **fields):
    request = httpx.Request("POST", "/", data=fields, files={"file": (file_name, content)})
    return request.headers["content-type"], request.read()


def begin_upload(url, size_bytes, content_type, body):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    headers = {"Content-Length": str(size_bytes), "Content-Type": content_type}
    connection.request("POST", "/api/models/upload", body, headers)
    return connection


@in_one_process
def test_upload_activate_and_bind(client, api, tmp_path):
    uploaded = client.upload_model(
        artifact_path=save(constant(), tmp_path / "policy.onnx"),
        name="cardboard-corridor",
        version="rev37",
        source="train_cardboard_corridor_v9.py",
        metadata_json='{"frameStack": 4, "imageSize": 96}',
        metrics_json='{"successRate": 0.83}',
    )
    model_id = uploaded["modelId"]
    activated = client.activate_model(model_id)
    assert activated["isActive"] is True
    binding = client.set_model_binding(
        client_id="operator-1", runtime_mode="unity-sim", model_id=model_id, agent_id="ego"
    )

    assert set(activated) == FIELDS
    assert "frameStack is ignored" in " ".join(uploaded["assumptions"])
    assert Path(uploaded["artifactPath"]).read_bytes() == MODEL
    assert json.loads(Path(uploaded["metadataPath"]).read_text())["imageSize"] == 96
    assert json.loads(Path(uploaded["metricsPath"]).read_text()) == {"successRate": 0.83}
    assert client.get_active_model() == client.list_models()[0] == activated
    assert client.get_model_catalog()[0] == {"name": "cardboard-corridor", "versions": [activated]}
    assert binding == {
        **{
            key: activated[key] for key in ("modelId", "name", "version", "source", "compatibility")
        },
        "clientId": "operator-1",
        "runtimeMode": "unity-sim",
        "agentId": "ego",
        "boundAtUtc": binding["boundAtUtc"],
    }
    assert client.get_model_binding("operator-1", "sim", "ego") == binding
    query = {"client_id": "operator-1", "runtime_mode": "robot", "agent_id": "ego"}
    assert api.get("/api/model-bindings/current", params=query).status_code == 404
    with pytest.raises(requests.HTTPError, match=r"400.*No registered model"):
        client.activate_model("../" + model_id)


@in_one_process
def test_a_large_model_streams_and_may_name_itself(client, tmp_path):
    own = {"name": "большая", "version": 3, "compatibility": {"robotKinds": ["ks0223"]}}
    model = constant(metadata=own)
    model.graph.initializer.append(tensor("ballast", np.zeros(2**22)))
    path = save(model, tmp_path / 'a "large" модель.ONNX')
    tracemalloc.start()
    try:
        uploaded = client.upload_model(path)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()
    assert (uploaded["name"], uploaded["version"]) == ("большая", "3")
    assert uploaded["compatibility"] == {
        "runtimeModes": [],
        "vehicleIds": [],
        "robotKinds": ["ks0223"],
    }
    assert Path(uploaded["artifactPath"]).read_bytes() == path.read_bytes()


@in_one_process
def test_bad_uploads_are_refused_and_store_nothing(api, stored):
    outside, before = constant(), stored()
    outside.graph.initializer[0].CopyFrom(external())
    for changes, reason in [
        ({"file_name": "../policy.onnx"}, "separator"),
        ({"file_name": "C:\\models\\policy.onnx"}, "separator"),
        ({"file_name": "policy.zip"}, ".onnx"),
        ({"file_name": "x" * 9000 + ".onnx"}, "header size"),
        ({"name": "a/b"}, "separator"),
        ({"version": "..\\1"}, "separator"),
        ({"metadata": "{"}, "metadata is not JSON"),
        ({"metrics": "[1]"}, "JSON object"),
        ({"source": "x" * (2**20 + 1)}, "1 MiB"),
        ({"content": outside.SerializeToString()}, "external data"),
    ]:
        content_type, body = encoded(**{"name": "bad", "version": "1", **changes})
        reply = api.post("/api/models/upload", content=body, headers={"content-type": content_type})
        assert (reply.status_code, reason in reply.json()["error"]) == (400, True), reply.text
    assert "multipart" in api.post("/api/models/upload", json={}).json()["error"]
    assert stored() == before


@in_one_process
def test_an_upload_past_the_limit_is_refused_before_it_is_sent(operator_url, stored):
    before = stored()
    connection = begin_upload(operator_url, 2**31 + 1, encoded()[0], b"")
    reply = connection.getresponse()
    assert (reply.status, b"2 GiB" in reply.read(), stored()) == (413, True, before)
    connection.close()


@in_one_process
def test_a_stalled_upload_holds_nobody_up_and_leaves_nothing(operator_url, api, stored):
    before, (content_type, body) = stored(), encoded(content=bytes(2**20))
    connection = begin_upload(operator_url, len(body), content_type, body[:-1000])

    def on_disk():
        files = [file for path in stored() - before for file in path.rglob("*.onnx")]
        return files and files[0].stat().st_size > 2**19

    wait_for(on_disk, "the file to reach the disk before the request ends")
    assert api.get("/api/models").status_code == 200
    connection.close()
    wait_for(lambda: stored() == before, "the upload to be removed")


@in_one_process
def test_uploads_at_once_are_limited(operator_url, stored):
    before, (content_type, body) = stored(), encoded()
    with contextlib.ExitStack() as stack:
        for count in range(MOST_UPLOADS + 1):
            wait_for(lambda n=count: len(stored() - before) == n, "the upload to begin")
            last = begin_upload(operator_url, len(body), content_type, b"")
            stack.callback(last.close)
        reply = last.getresponse()
        assert (reply.status, b"uploads at once" in reply.read()) == (503, True)
    wait_for(lambda: stored() == before, "the uploads to be removed")


def test_a_form_reads_the_same_however_it_is_cut_and_damage_is_refused(seed):
    random = np.random.default_rng(seed)
    content = random.bytes(300) + b"\r\n--"
    content_type, body = encoded(content=content, name="имя", unknown="x")

    def read(body):
        form = UploadForm(content_type, file := io.BytesIO())
        for piece in np.split(np.frombuffer(body, "u1"), np.sort(random.integers(0, 900, 30))):
            form.feed(piece.tobytes())
        return form.finish()["name"], file.getvalue()

    refused = 0
    for _ in range(200):
        assert read(body) == ("имя", content)
        with pytest.raises(InputError, match="cut short"):
            read(body[: random.integers(len(body) - 4)])
        damaged = bytearray(body)
        damaged[random.integers(len(body))] = random.integers(256)
        try:
            read(damaged)
        except InputError:
            refused += 1
    assert refused > 20


def test_a_body_that_declares_no_length_is_counted(monkeypatch):
    content_type, body = encoded()
    monkeypatch.setattr(upload_form, "LARGEST_MODEL_BYTES", len(body) - 1)
    form = UploadForm(content_type, io.BytesIO())
    form.feed(body[:-1])
    with pytest.raises(HTTPException, match="413"):
        form.feed(body[-1:])


def check(model, tmp_path):
    return asyncio.run(model_check.check_model(save(model, tmp_path / "model.onnx"), {}))


def test_a_model_that_hangs_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(model_check, "CHECK_S", 2)
    with pytest.raises(InputError, match="within 2 s"):
        check(endless(), tmp_path)


def test_a_crash_of_the_check_is_a_refusal(tmp_path, monkeypatch):
    children, start = [], subprocess.Popen

    def noted(*arguments, **options):
        children.append(start(*arguments, **options))
        return children[-1]

    monkeypatch.setattr(subprocess, "Popen", noted)
    with ThreadPoolExecutor(1) as pool:
        checked = pool.submit(check, endless(), tmp_path)
        wait_for(lambda: children, "the check to start")[0].send_signal(signal.SIGSEGV)
        with pytest.raises(InputError, match="crashed"):
            checked.result()


def test_a_model_that_wants_gigabytes_is_refused(tmp_path):
    nodes = [
        helper.make_node("Expand", ["ultrasonic", "shape"], ["wide"]),
        helper.make_node("ReduceMax", ["wide"], ["action_logits"], axes=[0]),
    ]
    shape = [tensor("shape", [2**27, 5], np.int64)]
    with pytest.raises(InputError, match=r"(?i)alloc|memory"):
        check(build(nodes, {"ultrasonic": [1, 1]}, {"action_logits": [1, 5]}, shape), tmp_path)
