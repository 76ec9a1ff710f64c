"""The hub of a running server, through real clients."""

import base64
import json
import shutil
import signal
import subprocess
from pathlib import Path

import httpx
import pytest
import simplejpeg
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from support.operating import OperatorClient, in_one_process, steady_model
from support.processes import Process, wait_for

HUB = "/hub/telemetry"
NODE_PROJECT = Path(__file__).parent / "signalr"
HANDSHAKE = '{"protocol":"json","version":1}\x1e'


def bind(client_id):
    call = {"type": 1, "invocationId": "1", "target": "BindClient", "arguments": [client_id]}
    return HANDSHAKE + json.dumps(call) + "\x1e"


def socket_to(operator_url, query="", **options):
    return connect(operator_url.replace("http", "ws") + HUB + query, **options)


@pytest.fixture
def scene(api, runtime_url):
    api.post(f"{runtime_url}/reset", json={}).raise_for_status()


@pytest.fixture(scope="session")
def node_script():
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("Microsoft's SignalR client needs node and npm")
    if not (NODE_PROJECT / "node_modules/@microsoft/signalr").is_dir():
        install = ["npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit"]
        subprocess.run(install, cwd=NODE_PROJECT, check=True, timeout=300)
    return NODE_PROJECT / "clients.js"


def test_microsofts_clients_see_only_their_own_events(node_script, operator_url, scene):
    ended = subprocess.run(
        ["node", node_script, operator_url], capture_output=True, text=True, timeout=90
    )
    assert (ended.returncode, ended.stderr) == (0, "")
    results = json.loads(ended.stdout)
    assert set(results) == {"WebSockets", "ServerSentEvents", "LongPolling", "unnegotiated"}
    for label, seen in results.items():
        assert seen["senders"] == [[f"анна-{label}"], [f"bob-{label}"]]
        assert "frame" not in seen["bob"]
        assert set(seen["ann"]["incoming"]) >= {"timestamp", "message", "parsedTelemetry"}
        assert seen["ann"]["sensorTelemetry"]["flat"]
        jpeg = base64.b64decode(seen["ann"]["frame"]["dataBase64"])
        assert simplejpeg.decode_jpeg(jpeg).std() > 0
        assert "no method 'Nothing'" in seen["refusal"]
        assert seen["uisWhileBound"] == 1


@in_one_process
def test_the_autopilot_ends_when_a_client_on_an_event_stream_freezes(
    node_script, operator_url, scene
):
    command = ["node", node_script.with_name("stream.js"), operator_url, "ann"]
    with OperatorClient(operator_url, "ann") as user, Process(command) as client:
        user.post("connection/connect")
        client.expect("bound")
        user.post("autopilot/start", modelId=user.upload("idle", steady_model(0)))
        client.expect("refused\nrefused")  # so its first refusal counted as an answer
        client.popen.send_signal(signal.SIGSTOP)
        try:
            assert user.wait_for_end(20)["stopReason"] == "the last UI left"
        finally:
            client.popen.send_signal(signal.SIGCONT)


@in_one_process
def test_long_polling_after_negotiation_of_version_0(api):
    offer = api.post(f"{HUB}/negotiate").json()
    assert (offer["negotiateVersion"], "connectionToken" in offer) == (0, False)
    url = f"{HUB}?id={offer['connectionId']}"
    assert api.get(url).content == b""
    assert api.get(url, headers={"accept": "text/event-stream"}).status_code == 409
    api.post(url, content=HANDSHAKE[:9]).raise_for_status()
    api.post(url, content=HANDSHAKE[9:]).raise_for_status()
    assert api.get(url).content == b"{}\x1e"
    api.post(url, content="[\x1e").raise_for_status()
    assert "broken JSON" in json.loads(api.get(url).text[:-1])["error"]
    assert api.get(url).status_code == 204


@in_one_process
def test_only_the_token_of_version_1_names_a_connection(api, operator_url):
    offer = api.post(f"{HUB}/negotiate?negotiateVersion=7").json()
    assert offer["negotiateVersion"] == 1
    assert api.get(f"{HUB}?id={offer['connectionId']}").status_code == 404
    with pytest.raises(InvalidStatus, match="HTTP 403"):
        socket_to(operator_url, f"?id={offer['connectionId']}")
    assert api.delete(f"{HUB}?id={offer['connectionToken']}").status_code == 202
    assert api.get(HUB).status_code == 400
    assert api.post(f"{HUB}/negotiate?negotiateVersion=x").status_code == 400


@in_one_process
def test_a_socket_is_refused_from_another_site_and_closed_past_the_size_limit(operator_url):
    with pytest.raises(InvalidStatus, match="HTTP 403"):
        socket_to(operator_url, origin="http://elsewhere.example")
    with socket_to(operator_url) as socket:
        socket.send(HANDSHAKE)
        assert socket.recv(10) == "{}\x1e"
        socket.send(" " * 40_000)
        assert "larger than the limit" in socket.recv(10)
        with pytest.raises(ConnectionClosed):
            socket.recv(10)


def test_a_client_that_drops_its_stream_or_its_poll_is_detached(api):
    def uis():
        return api.get("/api/status", params={"clientId": "leaver"}).json()["uiConnectedClients"]

    url = f"{HUB}?id={api.post(f'{HUB}/negotiate').json()['connectionId']}"
    with api.stream("GET", url, headers={"accept": "text/event-stream"}):
        api.post(url, content=bind("leaver"))
        assert uis() == 1
    wait_for(lambda: uis() == 0, "the stream to be detached", 10)

    url = f"{HUB}?id={api.post(f'{HUB}/negotiate').json()['connectionId']}"
    api.get(url)
    api.post(url, content=bind("leaver"))
    assert uis() == 1
    with pytest.raises(httpx.ReadTimeout):
        list(iter(lambda: api.get(url, timeout=0.2), None))
    wait_for(lambda: uis() == 0, "the poll to be detached", 10)
