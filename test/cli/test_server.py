import contextlib
import json
import socket
import sys

import pytest

from support.processes import ROOT, Process
from uavsim.client import SimClient


@pytest.fixture
def home(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path))
    yield tmp_path
    cli("server", "down")


def two_free_ports():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first, contextlib.suppress(OSError):
            port = first.getsockname()[1]
            socket.create_server(("127.0.0.1", port + 1)).close()
            return port


def test_up_status_and_down(cli, home):
    port = two_free_ports()
    first, second = cli.json("server", "start", "--port", port, "--count", 2, "--scenario", "maze")
    assert (first["port"], second["port"]) == (port, port + 1)
    assert first["backendUrl"] != second["backendUrl"]
    with SimClient(second["baseUrl"]) as client:
        assert client.health()["activeTrackId"] == "track.cardboard_maze.v1"
    assert "already up" in cli.error("server", "up", "--port", port)
    assert cli.json("server", "stop", "--port", port)[0]["state"] == "stopped"
    assert [(s["pid"], s["state"]) for s in cli.json("server", "status")] == [
        (second["pid"], "running")
    ]
    cli.json("server", "down")
    assert cli.json("server", "status", exit_code=1) == []
    for each in (port, port + 1):
        socket.create_server(("127.0.0.1", each)).close()


def test_if_one_runtime_fails_none_stays(cli, home):
    port = two_free_ports()
    with socket.create_server(("127.0.0.1", port + 1)):
        error = cli.error("server", "up", "--port", port, "--count", 2)
    assert f"port {port + 1} is already in use" in error
    assert cli.json("server", "status", exit_code=1) == []
    socket.create_server(("127.0.0.1", port)).close()


def test_down_spares_a_process_that_took_over_the_number(cli, home, silent_port):
    record = json.loads((ROOT / "test/data/server-v1.json").read_text())
    with Process([sys.executable, "-c", "import time; time.sleep(60)"]) as other:
        record |= {"pid": other.popen.pid, "port": silent_port}
        (home / "servers").mkdir()
        (home / f"servers/{silent_port}.json").write_text(json.dumps(record))
        assert cli.json("server", "status", exit_code=1)[0]["state"] == "ended"
        assert cli.json("server", "down")[0]["state"] == "had ended"
        assert not other.is_gone()
    assert cli.json("server", "down") == []
