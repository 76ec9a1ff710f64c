"""An operation is declared once, and its call and its route follow."""

import asyncio
import sys
import types
from typing import NamedTuple

import httpx
import jsonschema
import pytest
import requests

from uavsim import subsystems
from uavsim.api.app import create_app
from uavsim.api.local import LocalLink
from uavsim.scenario.runtime import Runtime, operations
from uavsim.scenario.runtime.declaration import all_operations, operation
from uavsim.sim.config import SceneConfig


class Label(NamedTuple):
    agent_id: str
    copy_count: int


class Labels(NamedTuple):
    own_labels: tuple[Label, ...]


@operation("label", "srv/Label", route="POST /label")
def label(runtime, copy_count: int, suffix: str = "") -> Labels:
    """Name every agent."""
    agents = runtime.require_scene().agents
    return Labels(tuple(Label(agent.agent_id + suffix, copy_count) for agent in agents))


@pytest.fixture
def with_api(monkeypatch):
    """Runs `work(link, http)` on a server whose one subsystem declares `label`."""
    monkeypatch.setitem(sys.modules, "labelling", types.SimpleNamespace(label=label))
    monkeypatch.setattr(subsystems, "SUBSYSTEMS", [subsystems.Registration("", "", "labelling")])

    async def serve(work, token):
        link = LocalLink(Runtime())
        await link.call(operations.reset, SceneConfig())
        transport = httpx.ASGITransport(create_app(link, token))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
            await work(link, http)

    return lambda work, token="": asyncio.run(serve(work, token))


def test_a_declaration_alone_gives_a_call_a_route_and_its_description(with_api):
    async def work(link, http):
        assert await link.call(label, 2, suffix="!") == Labels((Label("ego!", 2),))
        result = (await http.post("/label", json={"copyCount": 2})).json()
        assert result == {"ownLabels": [{"agentId": "ego", "copyCount": 2}]}
        document = (await http.get("/openapi.json")).json()
        route = document["paths"]["/label"]["post"]
        assert route["description"] == "Name every agent."
        body = route["requestBody"]["content"]["application/json"]["schema"]
        assert body["required"] == ["copyCount"]
        reply = route["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(result, document | reply)

    with_api(work)


def test_a_declared_route_is_checked_and_guarded(with_api):
    async def work(_link, http):
        for body, status, says in (
            ("", 400, "copyCount: is required"),
            ("{", 400, "broken JSON"),
            ('{"copyCount": "2"}', 400, "copyCount: should be"),
            ('{"copyCount": 9223372036854775808}', 400, "copyCount: should be"),
            ('{"copyCount": 1, "sufix": ""}', 400, "sufix"),
            ('{"copyCount": 1, "suffix": "\\u0000"}', 400, "NUL"),
            (" " * (2**20 + 1), 413, "larger than the limit"),
        ):
            reply = await http.post("/label", content=body)
            assert (reply.status_code, says in reply.json()["error"]) == (status, True), reply.text
        assert (await http.post("/label?suffix=x", json={"copyCount": 1})).status_code == 400
        assert (await http.post("/label", headers={"Host": "example.org"})).status_code == 403

    async def without_the_token(_link, http):
        assert (await http.post("/label", json={"copyCount": 1})).status_code == 401

    with_api(work)
    with_api(without_the_token, token="secret")


def test_every_operation_has_a_name_of_its_own_and_a_description():
    names = [one.name for one in all_operations()]
    assert {"step", "autopilot/start", "behavior/look", "fleet/look"} < set(names)
    assert len(names) == len(set(names))
    assert all(one.summary for one in all_operations())


def test_the_time_scale_and_a_restart(client):
    first = client.reset({})
    assert client.set_time_scale(4)["playing"] is False
    assert client.step({"throttle": 1})["state"]["timestamp"] == 30
    with pytest.raises(requests.HTTPError, match=r"400.*should be above 0"):
        client.set_time_scale(0)
    again = client.restart()
    assert (again["episode"], again["state"]) == (first["episode"] + 1, first["state"])
    assert client.step({})["episode"] == again["episode"]


def test_the_subsystems_routes(client):
    def send(method, path, status, **options):
        reply = requests.request(method, client.base_url + path, **options)
        assert reply.status_code == status, reply.text
        return reply.json()

    client.reset({})
    assert send("GET", "/autopilot?agentId=ego", 200)["isRunning"] is False
    assert send("POST", "/autopilot/stop", 200)["isRunning"] is False
    assert "Unknown agent" in send("GET", "/autopilot?agentId=nobody", 400)["error"]
    assert "twice" in send("GET", "/autopilot?agentId=a&agentId=ego", 400)["error"]
    assert "agent" in send("GET", "/autopilot?agent=ego", 400)["error"]
    assert "seed" in send("POST", "/restart", 400, json={"seed": 3})["error"]
    assert send("GET", "/traffic", 200)["nearMisses"] == 0
    assert "no behavior" in send("POST", "/attacks/start", 400, json={"name": "x"})["error"]
    assert send("POST", "/fleet/cancel", 400) == {"error": "no mission is running"}
    assert send("POST", "/emergency-stop?why=x", 200, data="{")["emergencyStop"]
    assert not client.clear_emergency_stop()["emergencyStop"]
    client.step({})  # which ends the hold on automation
