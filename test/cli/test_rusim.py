import json
import socket

import pytest
import requests

from support.processes import ROOT, rusim, rusim_run, serve, wait_for
from support.wire import SPEC_RESET, pairs
from uavsim.client import SimClient, as_dict


@pytest.fixture(scope="module")
def guarded_url():
    follower = ("--set", "controller.profile=waypoint_follower")
    with serve(*follower, UAVSIM_API_TOKEN="secret") as process:
        yield process.url()


def test_run_reports_metrics_and_a_hash_that_follows_the_seed(cli, seed):
    first = rusim_run("maze-demo", "--seed", seed)
    again, other = (cli.json("run", "maze-demo", "--seed", number) for number in (seed, -seed))
    assert first == again
    assert (first["scenario"], first["seed"], first["completed"], first["collisions"]) == (
        "maze-demo",
        seed,
        True,
        0,
    )
    assert first["state_hash"] != other["state_hash"]


def test_run_equals_stepping_over_http(cli, guarded_url):
    results = cli.json("run", "corridor-demo", "--seed", 42)
    with SimClient(guarded_url, token="secret") as client:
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
def test_a_failure_is_one_line(arguments, cause, last_words, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    (line,) = last_words(*arguments).splitlines()
    assert capsys.readouterr() == ("", "")
    assert line.startswith("error: ")
    assert cause in line


def test_what_a_controller_prints_stays_out_of_the_json(cli, tmp_path):
    (tmp_path / "loud.py").write_text(
        "print('loading')\nclass Pilot:\n    def control(self, inputs): print('driving')"
    )
    pilot = f"--controller=pilot={tmp_path}/loud.py:Pilot"
    ended = cli("run", "maze-lockstep", pilot, "--set", "sim.duration_s=0.05")
    assert json.loads(ended.stdout)["ticks"] == 5
    assert {*ended.stderr.split()} == {"loading", "driving"}
    checked = cli.json("scenario", "validate", "maze", "--behavior", tmp_path / "loud.py")
    assert checked["valid"]


def test_a_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ended = rusim("serve", UAVSIM_API_PORT=str(port))
    assert (ended.returncode, ended.stdout, ended.stderr.split(";")[0]) == (
        1,
        "",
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


def test_a_token_guards_everything_but_the_api_pages(guarded_url):
    assert SimClient(guarded_url, token="secret").health()["status"] == "ok"
    assert requests.get(guarded_url + "/docs").ok
    for token in ("", "wrong"):
        with pytest.raises(requests.HTTPError, match="401"):
            SimClient(guarded_url, token=token).reset({})
