"""What was addressed is what moves: the agent, and the episode."""

import pytest
import requests

from support.wire import pairs
from uavsim.client import SimClient, as_dict, decode_frame

KS0223, CAR = "vehicle.ks0223.v1", "vehicle.arcade.blue.v1"
TWO = {"agents": [{"agentId": "a", "vehicleId": KS0223}, {"agentId": "b", "vehicleId": CAR}]}
GO = {"throttle": 1}


def moving(result):
    return [agent["agentId"] for agent in result["agents"] if agent["state"]["speed"] > 0]


@pytest.fixture
def unedited(server):
    """A client that knows nothing of episodes, on one connection."""
    with requests.Session() as session:

        def post(path, body):
            response = session.post(server.url() + path, json=body)
            response.raise_for_status()
            return response.json()

        yield post


@pytest.mark.parametrize(
    ("query", "body"),
    [
        ("", {"agentId": "b", **GO}),
        ("", {"target_agent_id": "b", **GO}),
        ("", {"AgentID": "b", "targetAgentId": None, **GO}),
        ("", {"agent_id": "b", "targetAgentId": "b", **GO}),
        ("", {"vehicle_id": CAR, **GO}),
        ("", {"commands": [{"agent": "b", **GO}]}),
        ("", {"targetAgentId": "b", "commands": [GO, {"agentId": "a"}]}),
        ("?agentId=b", GO),
    ],
)
def test_an_address_in_any_spelling_is_obeyed(unedited, query, body):
    unedited("/reset", TWO)
    result = unedited(f"/step{query}", body)
    assert (moving(result), result["activeAgentId"]) == (["b"], "b")
    assert "unknown_keys" not in as_dict(result["info"])


@pytest.mark.parametrize(
    ("query", "body", "named"),
    [
        ("", {"robotId": "b"}, "robotId"),
        ("", {"targetAgnetId": "b"}, "targetAgnetId"),
        ("", {"agentIndex": 1}, "agentIndex"),
        ("", {"target": "b"}, "target"),
        ("", {"agentId": 1}, "agentId"),
        ("", {"agentId": "a", "targetAgentId": "b"}, "Send one of them"),
        ("", {"commands": [{"id": "b", **GO}]}, "'id'"),
        ("", {"extensions": pairs({"agent.id": "b"})}, "agent.id"),
        ("", {"discrete_action": "DirBack"}, "discreteAction"),
        ("", {"commands": [{"episode": 1}]}, "top level"),
        ("?episode=1", {}, "top level"),
        ("?agentId=a", {"targetAgentId": "b"}, "Send one of them"),
    ],
)
def test_what_only_looks_like_an_address_is_refused(unedited, client, query, body, named):
    unedited("/reset", TWO)
    with pytest.raises(requests.HTTPError) as refusal:
        unedited(f"/step{query}", {**GO, **body})
    assert refusal.value.response.status_code == 400
    assert named in refusal.value.response.json()["error"]
    assert client.health()["tick"] == 0


def test_other_unknown_fields_still_pass(client):
    client.reset(TWO)
    fields = {"clientId": "x", "requestId": 7, "sessionId": "s", "frameId": "1", "targetSpeed": 1}
    assert as_dict(client.step(fields)["info"])["unknown_keys"] == ", ".join(fields)


def test_a_reset_and_a_look_take_the_spellings_too(server, client):
    assert client.reset({"vehicle_id": CAR})["activeVehicleId"] == CAR
    agents = client.reset({"agents": [{}, {"agent_id": "b", "vehicle_id": CAR}]})["agents"]
    assert (agents[1]["agentId"], agents[1]["vehicleId"]) == ("b", CAR)
    assert requests.get(f"{server.url()}/state?target_agent_id=b").json()["activeAgentId"] == "b"
    assert requests.get(f"{server.url()}/state?robot=b").status_code == 400


def test_sim_client_raises_after_somebody_elses_reset(server, client):
    own = client.reset(TWO)["episode"]
    assert client.step(GO)["episode"] == client.state()["episode"] == own
    with SimClient(server.url()) as other:
        theirs = other.reset(TWO)["episode"]
    assert theirs == client.health()["episode"] > own
    for _ in range(2):
        with pytest.raises(requests.HTTPError, match=f"409 from /step: Episode {own} is over"):
            client.step(GO)
    assert client.health()["tick"] == 0
    client.episode = None
    assert client.step(GO)["episode"] == theirs


def test_a_client_that_names_no_episode_gets_done_for_each_agent(unedited, client):
    unedited("/reset", TWO)
    last = {name: unedited("/step", {"targetAgentId": name, **GO}) for name in "ab"}
    theirs = client.reset(TWO)["episode"]
    for name in "ab":
        result = unedited("/step", {"targetAgentId": name, **GO})
        assert (result["done"], result["reward"], result["activeAgentId"]) == (True, 0, name)
        assert result["episode"] == last[name]["episode"]
        assert "reset since" in as_dict(result["info"])["done.reason"]
        assert (decode_frame(result["frame"]) == decode_frame(last[name]["frame"])).all()
    assert client.health()["tick"] == 0
    joined = unedited("/step", GO)
    assert (joined["episode"], joined["done"]) == (theirs, False)


def test_a_connection_that_only_steps_follows_its_programs_resets(unedited, client):
    for _ in range(2):
        episode = client.reset(TWO)["episode"]
        result = unedited("/step", GO)
        assert (result["episode"], result["done"]) == (episode, False)


@pytest.mark.parametrize("key", ["trackId", "selected_track_id", "scenario"])
def test_another_name_for_the_track_builds_no_other_track(client, key):
    with pytest.raises(requests.HTTPError, match="Send selectedTrackId"):
        client.reset({key: "track.cardboard_maze.v1"})
