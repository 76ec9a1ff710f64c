"""A replay is judged by where the vehicle ends, in one process and through the graph."""

import json
import math
import re
from pathlib import Path

import pytest

from support.operating import (
    OperatorClient,
    ReplayChecks,
    in_one_process,
    position,
    rest,
    write_log,
)
from support.processes import wait_for
from uavsim.client import SimClient

TWO = {
    "selectedTrackId": "track.basic_arena.v1",
    "selectedVehicleId": "vehicle.ks0223.v1",
    "agents": [{"agentId": "ego", "isPrimary": True}, {"agentId": "100"}],
}


@pytest.fixture
def runtime(runtime_url):
    with SimClient(runtime_url, 60) as client:
        client.reset(TWO)
        yield client
        client.pause()


@pytest.fixture
def user(operator_url, runtime):
    with OperatorClient(operator_url, "ann") as user:
        user.post("connection/connect")
        yield user
        user.http.post("logs/stop")


class TestOwnRuntime(ReplayChecks):
    pass


def test_a_demo_of_steps_ends_on_its_last_tick_and_drives_its_own_agent(user, runtime):
    user.post("demo/start", agentId="100")
    for count in range(12):
        runtime.step({"targetAgentId": "100", "throttle": 0.9, "steer": count / 20})
    file, last = user.post("demo/stop")["sessionLogPath"], position(runtime, "100")
    assert user.get("demo/replay/sessions")[0]["commandCount"] == 12
    runtime.reset(TWO)
    other = position(runtime)
    assert user.replay(file).items() >= {"state": "Done", "currentIndex": 12}.items()
    assert (position(runtime, "100"), position(runtime)) == (last, other)


def test_a_replay_that_ends_elsewhere_says_so(user, runtime):
    user.post("demo/start")
    user.post("command", command="DirForward")
    file = user.post("demo/stop")["sessionLogPath"]
    status = user.replay(file, speedMultiplier=10)
    assert status["state"] == "Error"
    assert f"ended {status['endOffsetM']:.2f} m from" in status["lastError"]
    assert "from the recorded start" in status["lastError"]
    assert status["startOffsetM"] == pytest.approx(status["endOffsetM"], abs=0.001)


def test_a_log_of_the_first_release_keeps_its_power_and_is_judged_too(user, runtime):
    user.post("sensors/config", driveSpeedPercent=40, sampleIntervalMs=50)
    first, path = position(runtime), Path(user.post("logs/start")["currentFile"])
    user.hold("DirForward", lambda: math.dist(position(runtime), first) > 0.3)
    last = rest(runtime)
    readings = path.read_text().count("telemetry.incoming")
    wait_for(lambda: path.read_text().count("telemetry.incoming") > readings + 1, "a reading")
    user.post("logs/stop")
    lines = path.read_text().splitlines(keepends=True)  # it wrote the same lines, but no traces
    path.write_text("".join(line for line in lines if json.loads(line)["type"] != "command.trace"))
    user.post("sensors/config", driveSpeedPercent=100)
    runtime.reset(TWO | {"timeScale": 5})
    status = user.replay(str(path))
    assert status["endOffsetM"] == pytest.approx(math.dist(position(runtime), last), abs=0.001)
    assert status["state"] == "Done"
    assert user.replay(str(path))["state"] == "Error"


def test_another_clients_replay_is_neither_replaced_nor_stopped(user, operator_server):
    file = write_log(operator_server.home / "logs", ("00:00:00", "DirStop"))
    user.post("demo/replay/start", sessionFilePath=file)
    with OperatorClient(operator_server.operator_url(), "bob") as other:
        other.post("connection/connect")
        for starter in (user, other):
            assert starter.try_post("demo/replay/start", sessionFilePath=file).status_code == 409
        other.post("demo/replay/start", sessionFilePath=file, targetAgentId="100")
        assert other.http.post("demo/replay/stop", json={"agentId": "100"}).json()["stopped"]
        assert not other.post("demo/replay/stop")["stopped"]
    assert user.get("demo/replay/status")["state"] == "Playing"


@pytest.mark.parametrize(
    "address", [{"targetAgentId": "100"}, {"TARGET_AGENT_ID": "100"}, {"agent_id": 100}]
)
@pytest.mark.parametrize("place", ["json", "params"])
def test_a_command_moves_the_agent_that_it_names(user, runtime, address, place):
    first, named = position(runtime), position(runtime, "100")
    sent = user.who | {"command": "DirForward"}

    def has_moved():
        user.http.post("command", **{"json": sent} | {place: sent | address}).raise_for_status()
        return position(runtime, "100") != named

    wait_for(has_moved, "the named agent to move")
    assert position(runtime) == first


@in_one_process
def test_no_route_passes_over_an_address(user, api, runtime):
    """No scene has this agent or vehicle, so whatever obeys the address finds nothing to do."""
    paths = api.get("/openapi.json").json()["paths"]
    assert "/api/command" in paths
    for path, methods in paths.items():
        for method, described in methods.items() if path.startswith("/api/") else ():
            url = re.sub(r"{\w+}", "x", path)
            for key in ("targetAgentId", "VehicleID", "robot_id"):
                takes = {"targetAgentId": '"agentId"', "VehicleID": '"vehicleId"'}.get(key)
                if (takes and takes in json.dumps(described)) or path == "/api/models/upload":
                    continue
                reply = api.request(method, url, params=user.who | {key: "nobody"})
                assert reply.status_code == 400, (method, path, key)
                assert re.search("cannot obey|looks like an address", reply.text), (path, key)
    for query, body in (("agentId=ego", {"targetAgentId": "100"}), ("agentId=ego&agentId=100", {})):
        refusal = user.http.post(f"command?{query}", json=user.who | body | {"command": "DirBack"})
        assert (refusal.status_code, refusal.json()["sent"]) == (400, False)
    assert runtime.health()["tick"] == 0
