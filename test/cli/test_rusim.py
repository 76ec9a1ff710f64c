import socket

import pytest
import requests

from support.processes import rusim, rusim_run, serve, wait_for
from support.wire import SPEC_RESET, pairs
from uavsim.client import SimClient, as_dict


def test_run_reports_metrics_and_a_hash_that_follows_the_seed(seed):
    first, again, other = (
        rusim_run("maze-demo", "--seed", number) for number in (seed, seed, -seed)
    )
    assert first == again
    assert (first["scenario"], first["seed"], first["completed"], first["collisions"]) == (
        "maze-demo",
        seed,
        True,
        0,
    )
    assert first["state_hash"] != other["state_hash"]


def test_run_equals_stepping_over_http():
    results = rusim_run("corridor-demo", "--seed", 42)
    with (
        serve("--set", "controller.profile=waypoint_follower") as process,
        SimClient(process.url()) as client,
    ):
        result = client.reset(SPEC_RESET)
        while not result["done"]:
            result = client.step({})
    assert as_dict(result["info"])["state_hash"] == results["state_hash"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "gone.yaml"], "gone.yaml: no such file"),
        (["run", "config"], "config: is not a regular file"),
        (["run", "corridor", "--set", "camera.widht=3"], "Did you mean 'camera.width'"),
        (
            ["run", "corridor", "--set", "camera.width=wide"],
            "camera.width: should be a valid integer",
        ),
        (["run", "maze-lockstep"], "--controller pilot="),
        (["run", "maze-lockstep", "--controller", "pilot=gone.py:Pilot"], "gone.py: no such file"),
        (["run", "corridor", "--attack", "aim_server_response_jamming"], "no behavior services"),
        (["run", "intersection-aim", "--attack", "aim_server_response_jaming"], "Did you mean"),
        (["run", "intersection-aim", "--behavior", "gone.py"], "gone.py: no such Python file"),
        (["serve", "--port", "0", "--attack", "x"], "needs a --scenario"),
        (["serve", "--host", "0.0.0.0"], "UAVSIM_API_TOKEN"),
        (["serve", "--port", "70000"], "from 0 to 65535"),
    ],
)
def test_a_failure_is_one_line(arguments, cause):
    ended = rusim(*arguments)
    assert (ended.returncode, ended.stdout, len(ended.stderr.splitlines())) == (1, "", 1)
    assert ended.stderr.startswith("error: ")
    assert cause in ended.stderr


def test_a_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ended = rusim("serve", UAVSIM_API_PORT=str(port))
    assert (ended.returncode, ended.stderr.split(";")[0]) == (
        1,
        f"error: port {port} is already in use",
    )


def test_serve_plays_its_scenario_overrides_every_reset_and_ends_quietly():
    with serve("--scenario", "corridor-demo", "--set", "camera.width=32") as process:
        client = SimClient(process.url())
        wait_for(lambda: client.state()["done"], "the demo to finish")
        agents = [{"vehicleParams": pairs({"camera.width": 500})}]
        assert client.reset({"agents": agents})["frame"]["width"] == 32
        with socket.create_connection(
            ("127.0.0.1", int(client.base_url.rsplit(":")[-1]))
        ) as stalled:
            stalled.sendall(b"POST /step HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
            client.health()
            process.interrupt()
            wait_for(process.is_gone, "the server to end", 5)
        assert (process.popen.returncode, len(process.output.splitlines())) == (0, 4)


def test_a_token_guards_everything_but_the_api_pages():
    with serve(UAVSIM_API_TOKEN="secret") as process:
        assert SimClient(process.url(), token="secret").health()["status"] == "ok"
        assert requests.get(process.url() + "/docs").ok
        for token in ("", "wrong"):
            with pytest.raises(requests.HTTPError, match="401"):
                SimClient(process.url(), token=token).reset({})
