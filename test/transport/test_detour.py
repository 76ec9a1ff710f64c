import csv
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from uavsim.cli.parking.detour import app
from uavsim.control.messages import DetourReading
from uavsim.errors import InputError, UnavailableError
from uavsim.estimation.detour_wire import reading_json
from uavsim.transport.detour import DetourClient, DetourPoller

READING = DetourReading(1000.0, -2000.0, 90.0, 638_900_000_000_000_001, 2)


def http(body, status="200 OK", headers=""):
    return f"HTTP/1.1 {status}\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def pose_reply(reading=READING):
    return http(json.dumps(reading_json(reading)))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.calls.append((self.path, self.client_address))
        self.close_connection = self.server.hangs_up
        self.wfile.write(self.server.reply)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.reply, server.hangs_up = [], pose_reply(), False
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def refusing_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def wait_for(condition):
    deadline_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


def test_reads_share_a_connection_and_pass_no_proxy(server, refusing_url, monkeypatch):
    monkeypatch.setenv("http_proxy", refusing_url)
    monkeypatch.setenv("no_proxy", "")
    with DetourClient(server.url + "/", 10) as client:
        assert [client.read() for _ in range(3)] == [READING] * 3
    assert [path for path, _ in set(server.calls)] == ["/getPos"]


def test_a_dropped_idle_connection_is_opened_again(server):
    server.hangs_up = True
    with DetourClient(server.url, 10) as client:
        assert [client.read() for _ in range(3)] == [READING] * 3


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (http("", "302 Found", "Location: /elsewhere\r\n"), "status 302"),
        (http("oops", "500 Error"), "status 500"),
        (http("<html>"), "JSON"),
        (http(" " * 5000), "longer than"),
        (b"\x1b[2J nonsense\r\n", "BadStatusLine"),
    ],
    ids=["redirect", "failure", "html", "long", "not http"],
)
def test_a_bad_reply_is_unavailable_and_spoils_no_later_one(server, reply, reason):
    server.reply = reply
    with DetourClient(server.url, 10) as client:
        with pytest.raises(UnavailableError, match=reason) as caught:
            client.read()
        assert str(caught.value).isprintable()
        server.reply = pose_reply()
        assert client.read() == READING
    assert [path for path, _ in server.calls] == ["/getPos"] * 2


@pytest.mark.parametrize("reply", [b"", pose_reply()[:-5]], ids=["nothing", "half"])
def test_silence_times_out(server, reply):
    server.reply = reply
    with (
        DetourClient(server.url, 0.05) as client,
        pytest.raises(UnavailableError, match="timed out"),
    ):
        client.read()


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1:1", "ftp://127.0.0.1", "http://", "http://127.0.0.1:x", "http://[::1"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError, match="should be like"):
        DetourClient(url, 1)


def test_the_poller_follows_the_server_through_a_failure(server):
    with DetourPoller(DetourClient(server.url, 10)) as poller:
        wait_for(lambda: poller.latest() == READING)
        server.reply = http("", "503 Busy")
        wait_for(lambda: poller.latest() is None and "503" in poller.failure)
        server.reply = pose_reply(READING._replace(error="Timeout"))
        wait_for(lambda: poller.latest() == READING._replace(error="Timeout"))
    assert poller.latest() is None
    assert "detour-poller" not in [thread.name for thread in threading.enumerate()]


def diagnose(url, out, seconds="0.2"):
    options = ["--seconds", seconds, "--out", str(out), "--timeout-s", "10", "--no-json"]
    return CliRunner().invoke(app, ["diagnose", url, *options])


def test_the_diagnostic_only_reads_and_writes_a_row_for_each_call(server, tmp_path):
    server.reply = pose_reply(READING._replace(error="=1+1"))
    result = diagnose(server.url, tmp_path / "static.csv")
    assert result.exit_code == 0
    rows = list(csv.DictReader((tmp_path / "static.csv").read_text().splitlines()))
    assert {(row["tick"], row["error"]) for row in rows} == {(str(READING.tick), "'=1+1")}
    assert result.output.split()[:2] == ["calls", str(len(rows))]
    assert {path for path, _ in server.calls} == {"/getPos"}


def test_the_diagnostic_overwrites_nothing_and_leaves_no_empty_file(server, refusing_url, tmp_path):
    out = tmp_path / "static.csv"
    assert isinstance(diagnose(refusing_url, out).exception, UnavailableError)
    assert not out.exists()
    out.write_text("old")
    assert "is not overwritten" in str(diagnose(server.url, out).exception)
    assert out.read_text() == "old"


@pytest.mark.parametrize(("name", "seconds"), [("no/static.csv", "1"), ("static.csv", "nan")])
def test_the_diagnostic_refuses_bad_options(server, tmp_path, name, seconds):
    assert isinstance(diagnose(server.url, tmp_path / name, seconds).exception, InputError)
