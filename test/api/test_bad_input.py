"""Both compositions refuse alike, and the scene stays as it was."""

import http.client
import json
import re
import socket
from urllib.parse import urlsplit

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from support.wire import SPEC_RESET, pairs
from uavsim.contract.requests import ControlCommand, SimulationConfig
from uavsim.sim.catalog import Catalog
from uavsim.sim.setup.blueprint import every_group, keys_of


def reset_with(**fields):
    return json.dumps({**SPEC_RESET, **fields})


REFUSALS = [
    ("/step", "", 400, "empty"),
    ("/step", '{"throttle": 1', 400, "broken JSON.*line 1"),
    ("/step", b"\xff\xfe{", 400, "broken JSON"),
    ("/step", "[" * 100_000, 400, "broken JSON"),
    ("/step", "[]", 400, "should be a mapping"),
    ("/step", '{"throttle": "fast"}', 400, "throttle: should be a valid number, not 'fast'"),
    ("/step", '{"throttle": true}', 400, "throttle"),
    ("/step", '{"steer": NaN}', 400, "steer: should be a finite number"),
    ("/step", '{"brake": 1e999}', 400, "brake: should be a finite number"),
    (
        "/step",
        json.dumps({"extensions": pairs({"drive.left_pwm_norm": "nan"})}),
        400,
        "left_pwm_norm.*finite",
    ),
    (
        "/step",
        json.dumps({"extensions": pairs({"camera.model_capture_mode": "x"})}),
        400,
        "one of driver",
    ),
    ("/step", '{"extensions": {"a": 1}}', 400, "extensions: should be a valid array"),
    ("/step", '{"discreteAction": "Jump"}', 400, "DirForward"),
    ("/step", '{"targetAgentId": "nobody"}', 400, "Unknown agent id: 'nobody'"),
    ("/step", '{"targetAgentId": "a\\u0000b"}', 400, "NUL"),
    ("/step", '{"targetVehicleId": "vehicle.x.v1"}', 400, "Unknown vehicle id"),
    ("/step", '{"targetVehicleId": "vehicle.ks0223.v1"}', 400, "use targetAgentId"),
    (
        "/step",
        '{"commands": [{"throttle": -1}, {"targetAgentId": "nobody"}]}',
        400,
        "Unknown agent",
    ),
    ("/step", '{"commands": [{}, {"targetAgentId": "a"}]}', 400, "commanded twice"),
    ("/step", " " * 2**20 + "{}", 413, "1 MiB"),
    ("/reset", " " * 2**20 + "{}", 413, "1 MiB"),
    (
        "/reset",
        reset_with(trackParams=pairs({"model.sdf": "model1:" + "A" * 2**21})),
        400,
        "^model.sdf: is not a packed model: it is damaged$",
    ),
    ("/reset", reset_with(selectedTrackId="x"), 400, r"^Unknown track id: 'x'\.$"),
    ("/reset", reset_with(selectedVehicleId="x"), 400, r"^Unknown vehicle id: 'x'\.$"),
    ("/reset", reset_with(agents=[{"vehicleId": "x"}]), 400, "Unknown vehicle id"),
    ("/reset", reset_with(agents=[{"agentId": "a"}] * 2), 400, "Duplicate agent id: 'a'"),
    ("/reset", reset_with(agents=[{}] * 1025), 400, "limit is 1024"),
    ("/reset", reset_with(agents=[{"isPrimary": "yes"}]), 400, r"agents\[0\]\.isPrimary"),
    ("/reset", reset_with(seed=2**63), 400, "seed"),
    ("/reset", reset_with(timeScale=1e9), 400, "timeScale"),
    ("/reset", reset_with(trackParams=pairs({"obstacle_density": "nan"})), 400, "obstacle_density"),
    (
        "/reset",
        reset_with(trackParams=pairs({"route.waypoints": "0,0;1"})),
        400,
        "route.waypoints: '1'",
    ),
    ("/reset", reset_with(trackParams=pairs({"spawn.position": "0.3,-0.8"})), 400, "inside a wall"),
    ("/reset", reset_with(vehicleParams=pairs({"camera.width": 10**6})), 400, "camera.width.*4096"),
    ("/reset", reset_with(flags=pairs({"agents.isolated": "perhaps"})), 400, "agents.isolated"),
    ("/nowhere", "{}", 404, "^not_found$"),
    ("/health", "{}", 405, "method_not_allowed"),
]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"), REFUSALS, ids=[row[3] for row in REFUSALS]
)
def test_a_refusal_names_its_cause_and_touches_nothing(client, path, body, status, cause):
    def outcome(meddle):
        client.reset({**SPEC_RESET, "agents": [{"agentId": "a"}, {"agentId": "b"}]})
        client.step({"throttle": 1})
        meddle()
        return client.step({"targetAgentId": "b"})["info"]

    def meddle():
        before = client.health()
        response = requests.post(client.base_url + path, data=body)
        assert (response.status_code, list(response.json())) == (status, ["error"])
        assert re.search(cause, response.json()["error"])
        assert client.health() == before

    assert outcome(meddle) == outcome(lambda: None)


def test_a_chunked_body_is_limited_too(client):
    assert (
        requests.post(client.base_url + "/step", data=iter([b" " * 2**16] * 17)).status_code == 413
    )


def test_a_client_that_hangs_up_mid_body_harms_nobody(client):
    with socket.create_connection(("127.0.0.1", urlsplit(client.base_url).port)) as connection:
        connection.sendall(b"POST /step HTTP/1.1\r\nHost: localhost\r\nContent-Length: 50\r\n\r\n{")
    assert client.health()["status"] == "ok"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.elsewhere.example:8000"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(client, headers, status):
    assert requests.get(client.base_url + "/health", headers=headers).status_code == status


def test_one_connection_serves_many_requests_even_after_an_error(client):
    connection = http.client.HTTPConnection(urlsplit(client.base_url).netloc)
    sockets = set()
    for path, body in (("/reset", reset_with()), ("/step", "{"), ("/step", "{}")):
        connection.request("POST", path, body)
        connection.getresponse().read()
        sockets.add(connection.sock.getsockname())
    connection.close()
    assert len(sockets) == 1


def test_the_api_pages_load_nothing_from_elsewhere(client):
    page = requests.get(client.base_url).text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(links) >= 2
    assert all(link.startswith("/") and requests.get(client.base_url + link).ok for link in links)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
values = (
    st.sampled_from(
        [
            "1",
            "0",
            "-1",
            "0.5",
            "1e9",
            "1e-300",
            "0,0",
            "0,0;0,0",
            "20,20;20,21",
            "auto",
            "heavy",
            "chase",
        ]
    )
    | scalars
)
settings = st.lists(
    st.fixed_dictionaries(
        {"key": st.sampled_from(sorted(keys_of(every_group(Catalog())))), "value": values}
    ),
    max_size=4,
)


def bodies(model):
    return st.dictionaries(
        st.sampled_from([field.alias for field in model.model_fields.values()]),
        scalars | settings,
        max_size=2,
    )


@given(
    st.sampled_from(list(Catalog().tracks)),
    st.sampled_from(list(Catalog().vehicles)),
    settings,
    bodies(SimulationConfig),
    bodies(ControlCommand),
)
def test_fuzzed_requests_never_fail_the_server(client, track, vehicle, everywhere, config, command):
    sound = {
        "selectedTrackId": track,
        "selectedVehicleId": vehicle,
        **dict.fromkeys(("trackParams", "vehicleParams", "flags"), everywhere),
    }
    for path, body in (
        ("/reset", sound),
        ("/step", {"throttle": 1}),
        ("/reset", config),
        ("/step", command),
    ):
        response = requests.post(client.base_url + path, data=json.dumps(body))
        assert response.status_code in (200, 400, 409), response.text
        assert b":null" not in response.content  # which is how a NaN would come out
