"""Bays and jobs on the runtime API and the operator API, in both compositions."""

import httpx
import jsonschema
import pytest

from support.processes import wait_for

JOB = {"from": 15, "to": 7}  # the way back of the scenario's first


class Api:
    def __init__(self, http):
        self.http = http

    def get(self, path, status=200, **query):
        return self._json(self.http.get(path, params=query), status)

    def post(self, path, body=None, status=200):
        return self._json(self.http.post(path, json=body), status)

    def refusal(self, path, body=None, status=400):
        return self.post(path, body, status)["error"]

    def _json(self, reply, status):
        assert reply.status_code == status, reply.text
        return reply.json()


@pytest.fixture
def runtime(server):
    with httpx.Client(base_url=server.url(), timeout=120, verify=False) as http:
        yield Api(http)
        for path in ("/emergency-stop/clear", "/reset", "/step"):
            http.post(path, json={}).raise_for_status()


@pytest.fixture
def operator(server, runtime):
    """With parking-valet loaded and paused."""
    with httpx.Client(base_url=f"{server.operator_url()}/api", timeout=120, verify=False) as http:
        Api(http).post("/scenarios/load", {"filePath": "parking-valet"})
        runtime.post("/step", {})
        yield Api(http)


def test_the_runtime_api_queues_a_job_and_leaves_the_world_paused(runtime, operator):
    job = runtime.post("/fleet/jobs", JOB)
    assert job == {
        "id": 3, "from": "15", "to": "7", "phase": "queued", "fleet": None,
        "reason": "west does not know where it is; east does not know where it is",
    }  # fmt: skip
    assert not runtime.get("/health")["playing"]
    garage = runtime.get("/fleet/garage")
    assert garage["jobs"][2] == job
    assert garage["bays"] == operator.get("/fleet/bays")["items"]
    bays = {bay["id"]: bay for bay in garage["bays"]}
    assert bays["16"]["pose"] == {"eastM": 10, "northM": 10, "yawDeg": 90}
    assert (bays["7"]["occupied"], bays["15"]["occupied"]) == (True, False)
    document = runtime.get("/openapi.json")
    described = document["paths"]["/fleet/garage"]["get"]["responses"]["200"]["content"]
    jsonschema.validate(garage, document | described["application/json"]["schema"])
    assert runtime.post("/fleet/jobs/cancel", {"id": 3})["phase"] == "cancelled"
    assert runtime.refusal("/fleet/jobs/cancel", {"id": 4}) == "there is no job 4"


def test_the_operator_corrects_the_books(runtime, operator):
    job = {"from": 15, "to": 16}
    operator.post("/fleet/bays/book", {"bay": 16, "occupied": True})
    assert "bay 16 is occupied" in operator.refusal("/fleet/jobs", job)
    bays = operator.post("/fleet/bays/book", {"bay": 16, "occupied": False})["items"]
    assert [bay["occupied"] for bay in bays if bay["id"] == "16"] == [False]
    assert runtime.post("/fleet/jobs", job)["phase"] == "queued"
    assert "no bay '99'" in operator.refusal("/fleet/bays/book", {"bay": 99, "occupied": True})


def test_a_refused_job_changes_nothing_on_either_api(runtime, operator):
    for api in (runtime, operator):
        for body, says in (
            ({"from": 7}, "to: is required"),
            ({"from": "<b>", "to": 1}, "there is no bay '<b>'"),
            ({"from": 15, "to": 2}, "bay 2 is occupied"),
            ({"from": 1.5, "to": 7}, "from: should be text or a whole number"),
            ({"from": True, "to": 7}, "from: should be"),
            (JOB | {"fleet": "east"}, "fleet"),
            (JOB | {"agentId": "front"}, "agentId"),
        ):
            assert says in api.refusal("/fleet/jobs", body)
        assert "id: should be" in api.refusal("/fleet/jobs/cancel", {"id": True})
        assert api.refusal("/fleet/jobs/resume", {"fleet": "east"}).lstrip("'").startswith("fleet")
        assert api.refusal("/fleet/jobs/resume") == "no fleet is out of service"
        foreign = api.http.post("/fleet/jobs", json=JOB, headers={"Origin": "http://example.org"})
        assert foreign.status_code == 403
    runtime.post("/emergency-stop")
    for path in ("/fleet/jobs", "/fleet/jobs/resume"):
        assert "Clear it first" in operator.refusal(path, JOB)
    status = operator.get("/fleet/status")
    assert (status["playing"], status["emergencyStop"]) == (False, True)
    assert [job["phase"] for job in operator.get("/fleet/jobs")["items"]] == ["queued"] * 2


def test_an_operator_s_job_sets_the_world_playing_and_ends_with_its_episode(runtime, operator):
    def east():
        return operator.get("/fleet/status")["fleets"][1]

    job = operator.post("/fleet/jobs", JOB)
    assert runtime.get("/health")["playing"]
    assert operator.get("/fleet/jobs/status", id=job["id"], episode=job["episode"]) == job
    wait_for(lambda: operator.get("/fleet/jobs/status", id=1)["fleet"] == "east", "job 1 to begin")
    runtime.post("/pause")
    assert east()["pose"] == pytest.approx({"eastM": 16, "northM": 0, "yawDeg": 90}, abs=1)
    assert operator.post("/fleet/jobs/cancel", {"id": 1})["phase"] == "cancelled"
    assert east()["outOfService"] == "its mission was cancelled"
    assert not runtime.get("/health")["playing"]
    resumed = operator.post("/fleet/jobs/resume")
    assert (resumed["playing"], resumed["fleets"][1]["outOfService"]) == (True, None)

    runtime.post("/restart")
    assert "There is no job 3" in operator.get("/fleet/jobs/status", 404, id=3)["error"]
    stale = {"id": 1, "episode": job["episode"]}
    assert "episode" in operator.refusal("/fleet/jobs/cancel", stale, 409)
    assert operator.get("/fleet/jobs/status", id=1)["phase"] == "queued"

    runtime.post("/reset", {})
    assert operator.get("/fleet/bays")["items"] == operator.get("/fleet/status")["fleets"] == []
    assert operator.refusal("/fleet/jobs", JOB) == "the scene has no fleet"
    assert not runtime.get("/health")["playing"]
