import http.server
import json
import os
import pty
import runpy
import shlex
import shutil
import socket
import subprocess
import sys
import threading

import pytest

from support import onnx_models
from support.processes import ROOT, RUSIM, rusim
from uavsim.cli.doctor import launch_files
from uavsim.client import SimClient, as_dict
from uavsim.scenario.format.includes import shipped_scenarios

pytestmark = pytest.mark.usefixtures("silent_port")
ROBOT, MAZE = "vehicle.ks0223.v1", "track.cardboard_maze.v1"
REFERENCE = runpy.run_path(str(ROOT / "tools/make_cli_reference.py"))


@pytest.fixture
def at(shared_server):
    return "--base-url", shared_server.url()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *RUSIM[1:], "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in log.splitlines()}
    assert "typer" in imported
    heavy = "numpy numba pydantic fastapi httpx requests yaml asyncio onnxruntime gymnasium rclpy"
    assert not imported & {*heavy.split(), "torch", "ray", "matplotlib", "nicegui", "can", "av"}


def test_the_command_reference_is_current():
    current = REFERENCE["PAGE"].read_text(encoding="utf-8")
    assert current == REFERENCE["page"](), "run: python tools/make_cli_reference.py"


def test_every_command_has_an_example_that_uses_its_own_options():
    commands = list(REFERENCE["commands"]())
    assert commands
    for words, command in commands:
        examples = command.help.partition("Example")[2]
        assert words in examples, words
        known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
        first = shlex.split(examples[examples.index("rusim") :].splitlines()[0])
        assert {word for word in first if word.startswith("--")} <= known, words


def test_the_shell_completes_scenario_names():
    words = {"COMP_WORDS": "rusim scenario reset maze-", "COMP_CWORD": "3"}
    offered = rusim(_RUSIM_COMPLETE="complete_bash", **words).stdout.split()
    assert offered == sorted(name for name in shipped_scenarios() if name.startswith("maze-"))


def test_a_terminal_gets_a_table_and_a_pipe_gets_json(cli):
    ours, theirs = pty.openpty()
    subprocess.run([*RUSIM, "version"], stdout=theirs, check=True)
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert shown.split()[:2] == ["version", cli.json("version")["version"]]


def test_commands_for_engine_builds_point_elsewhere(cli):
    assert "rusim server up" in cli.error("runtime", "build", "--label", "x")
    assert "rusim plugin install" in cli.error("install")
    assert "pip install" in cli.error("upgrade", "--check-only")
    assert "--count" in cli("help", "server", "up").stdout


def test_the_catalog_is_the_same_with_and_without_a_runtime(cli, at):
    with SimClient(at[1]) as client:
        contract = client.contract()
    assert cli.json("contract", *at) == cli.json("contract") == contract
    assert "local catalog" in cli("list", "tracks").stderr
    assert not cli("list", "tracks", *at).stderr
    assert cli.json("list", "scenes", *at) == contract["availableTracks"]
    assert "(built-in)" in cli.table("list", "vehicles")
    assert cli.json("inspect", ROBOT) == cli.json("inspect", "vehicle", ROBOT, *at)
    assert "RGB24, 96x96" in cli.table("inspect", ROBOT)
    assert "maze.length_cells = " in cli.table("inspect", "scene", MAZE)
    assert "no track" in cli.error("inspect", "track", ROBOT)
    assert f"Did you mean '{ROBOT}'" in cli.error("inspect", "vehicle.ks023.v1")


def test_a_plugin_is_listed_before_the_usual_runtime_restarts(cli, at, tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("UAVSIM_API_PORT", at[1].rstrip("/").rpartition(":")[2])
    monkeypatch.chdir(tmp_path)
    for command in ("new", "pack"):
        cli("plugin", command, own := "vehicle.my-robot.v1")
    cli("plugin", "install", f"./{own}.rusim-plugin.zip")
    listed = cli("list", "vehicles", "--no-json")
    assert own in listed.stdout
    assert f"restart the runtime to use {own}" in listed.stderr
    assert cli.json("inspect", own)["deviceId"] == own
    assert own not in cli.table("list", "vehicles", *at) + cli.table("contract")


def test_a_named_runtime_must_answer(cli, silent_port, shared_server):
    assert "nothing answers" in cli.error(
        "list", "tracks", "--base-url", f"127.0.0.1:{silent_port}"
    )
    assert "rusim server up" in cli.error("step")
    assert "should be an address" in cli.error("contract", "--base-url", "a b")
    assert shared_server.operator_url() in cli.error(
        "contract", "--base-url", shared_server.operator_url()
    )


def test_reset_and_step_equal_the_api(cli, at):
    cli.json("reset", "--track-id", MAZE, "--seed", 7, "--time-scale", 2, *at)
    ours = cli.json("step", "--throttle", 0.6, "--steer", -0.2, "--agent-id", "ego", *at)
    with SimClient(at[1]) as client:
        client.reset({"selectedTrackId": MAZE, "seed": 7, "timeScale": 2})
        theirs = client.step({"throttle": 0.6, "steer": -0.2})
    assert ours["state"]["speed"] > 0
    assert as_dict(ours["info"])["state_hash"] == as_dict(theirs["info"])["state_hash"]
    assert "96x96 RGB24" in cli.table("step", *at)
    assert "Unknown track id" in cli.error("reset", "--track-id", "gone", *at)
    assert "finite" in cli.error("reset", "--time-scale", "nan", *at)
    assert cli("step", "--throttle", "nan", *at).exit_code == 2


def test_the_time_scale_is_set_or_refused(cli, at):
    cli.json("reset", *at)
    assert cli("time-scale", 4, *at).exit_code == 0
    assert "above 0" in cli.error("time-scale", 0, *at)
    assert "finite" in cli.error("time-scale", "nan", *at)


def test_discover(cli, shared_server, silent_port):
    port = int(shared_server.url().rpartition(":")[2])
    (found,) = cli.json("discover", "--port-from", port, "--port-to", port)["instances"]
    assert (found["baseUrl"], found["healthy"]) == (shared_server.url(), True)
    assert cli.json("discover", "--port-to", silent_port, exit_code=1)["count"] == 0
    assert "--port-to" in cli.error("discover", "--port-to", silent_port - 1)


@pytest.mark.parametrize("is_runtime", [True, False])
def test_only_a_runtime_gets_the_token_and_its_words_stay_text(
    cli, last_words, shared_server, monkeypatch, is_runtime
):
    with SimClient(shared_server.url()) as client:
        health = client.health()
    asks = "This server needs the header `Authorization: Bearer <UAVSIM_API_TOKEN>`."
    shown = []

    class Guarded(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            shown.append(self.headers["Authorization"])
            is_right = shown[-1] == "Bearer right"
            self.send_response(200 if is_right else 401)
            self.end_headers()
            refusal = {"error": asks if is_runtime else "\x1b[2Jlog in"}
            self.wfile.write(json.dumps(health if is_right else refusal).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Guarded) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        port = server.server_port
        discover = ("discover", "--port-from", port, "--port-to", port)
        monkeypatch.setenv("UAVSIM_API_TOKEN", "right")
        assert cli.json(*discover, exit_code=int(not is_runtime))["count"] == is_runtime
        assert shown == [None] + ["Bearer right"] * is_runtime
        monkeypatch.setenv("UAVSIM_API_TOKEN", "wrong")
        assert ("needs its token" in cli(*discover).stderr) == is_runtime
        said = last_words("contract", "--base-url", f"127.0.0.1:{port}")
        assert ("needs its token" if is_runtime else "  [2Jlog in") in said
        server.shutdown()


def test_doctor_gives_a_cure_for_whatever_is_wrong(cli, at, silent_port, monkeypatch, tmp_path):
    def checks(*arguments, exit_code=0):
        found = cli.json("doctor", *arguments, exit_code=exit_code)["checks"]
        assert all(check["cure"] for check in found if check["status"] != "ok")
        return {check["name"]: check["status"] for check in found}

    assert checks(*at)["runtime"] == "ok"
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setenv("UAVSIM_TWIN_PORT", str(taken.getsockname()[1]))
        found = checks()
    assert [found[name] for name in ("runtime", "ROS 2", "twin port")] == [
        "note",
        "note",
        "warning",
    ]
    (tmp_path / "file").touch()
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path / "file"))
    monkeypatch.setenv("UAVSIM_TWIN_PORT", "many")
    found = checks("--base-url", f"127.0.0.1:{silent_port}", exit_code=1)
    assert {found[name] for name in ("runtime", "data", "twin port")} == {"failed"}


def test_doctor_finds_a_build_that_is_missing_or_stale(monkeypatch, tmp_path):
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/ros:{tmp_path}/own")
    assert "does not find" in next(launch_files()).detail
    built = shutil.copytree(ROOT / "launch", tmp_path / "own/share/uavsim/launch")
    assert next(launch_files()).status == "ok"
    (built / "sim.launch.py").write_text("")
    assert next(launch_files())[1:3] == ("warning", "changed since the build: sim.launch.py")


def test_doctor_reports_a_broken_plugin(tmp_path):
    (package := tmp_path / "rover-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: rover\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[uavsim.plugins]\nrover = gone_module:PLUGINS\n")
    ended = rusim("doctor", PYTHONPATH=str(tmp_path), AMENT_PREFIX_PATH="")
    (failed,) = [one for one in json.loads(ended.stdout)["checks"] if one["status"] == "failed"]
    assert (ended.returncode, failed["name"]) == (1, "plugin")
    assert "gone_module" in failed["detail"]


def test_validate_names_the_line_or_warns(cli, tmp_path):
    file = tmp_path / "own.yaml"
    file.write_text("include: maze\nworld:\n  params: {maze.length_cells: many}\n")
    assert "own.yaml:3: maze.length_cells" in cli.error("scenario", "validate", file)
    file.write_text("agents: {count: 3}\nowner: me\n")
    result = cli.json("scenario", "validate", file)
    assert (result["agents"], len(result["warnings"])) == (3, 1)
    assert cli.json("scenario", "validate", "maze-lockstep")["valid"]


def test_a_reset_body_loses_nothing_or_is_refused(cli):
    from uavsim.contract.requests import SimulationConfig
    from uavsim.scenario.format.loader import load_scenario

    for name in shipped_scenarios():
        config = load_scenario(name).config
        if config.sections:
            assert "cannot carry" in cli.error("scenario", "print-reset", name)
        else:
            body = cli("scenario", "print-reset", name).stdout
            assert SimulationConfig.read(body.encode()).to_core() == config


def test_scenario_reset(cli, at, shared_server):
    assert len(cli.json("scenario", "reset", "side-by-side", *at)["agents"]) > 1
    assert "--backend-url" in cli.error("scenario", "reset", "parking-fleet", *at)
    operator = ("--backend-url", shared_server.operator_url())
    assert "parking" in cli.json("scenario", "reset", "parking-fleet", *operator)["activeVehicleId"]


def test_scenario_list_keeps_text_as_text(cli, tmp_path):
    assert {entry["name"] for entry in cli.json("scenario", "list")} >= {*shipped_scenarios()}
    (tmp_path / "a.YML").write_text('displayName: "[/red] :smile: \\e[2J"')
    (tmp_path / "b.json").write_text("{")
    table = cli.table("scenario", "list", "--dir", tmp_path)
    assert "[/red] :smile:  [2J" in table
    assert "broken JSON" in table
    assert "no such folder" in cli.error("scenario", "list", "--dir", tmp_path / "gone")


@pytest.mark.parametrize("is_served", [False, True])
def test_models(cli, shared_server, tmp_path, monkeypatch, is_served):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path / "home"))
    where = ("--backend-url", shared_server.operator_url()) if is_served else ()

    def model(*arguments):
        return cli.json("model", *arguments, *where)

    assert "No model is active" in cli.error("model", "active", *where)
    file = onnx_models.save(onnx_models.constant(), tmp_path / "policy.onnx")
    (tmp_path / "metadata.json").write_text('{"name": "[b]own", "version": "1"}', "utf-8-sig")
    (tmp_path / "metrics.json").write_text('{"success": 0.5}')
    first, second = model("install", file), model("install", file, "--version", 2, "--activate")
    with open(first["metricsPath"]) as stored:  # noqa: PTH123
        assert json.load(stored) == {"success": 0.5}
    assert model("active")["modelId"] == second["modelId"]
    assert model("activate", "[b]own:1")["modelId"] == first["modelId"]
    assert [one["isActive"] for one in model("list")] == [False, True]
    assert cli.table("model", "catalog", *where).split()[2:] == ["[b]own", "2,", "1"]
    model("bind", "[b]own", "--client-id", "me", "--runtime-mode", "sim")
    assert model("binding", "--client-id", "me", "--agent-id", "ego")["version"] == "2"
    assert "No model is bound" in cli.error("model", "binding", "--client-id", "you", *where)
    assert "2 versions" in cli.error("model", "remove", "[b]own", *where)
    assert "bound to every agent of 'me'" in model("remove", "[b]own:2")["warnings"][0]
    assert "has been removed" in cli.error("model", "binding", "--client-id", "me", *where)
    assert model("unbind", "--client-id", "me")["modelId"] == second["modelId"]
    assert "It was active" in model("remove", "[b]own")["warnings"][0]
    assert "has been removed" in cli.error("model", "active", *where)
    assert model("activate", "shipped") == model("active")
    assert model("list") == []
    (tmp_path / "metrics.json").write_text("{")
    assert "metrics.json is not JSON" in cli.error("model", "install", file, *where)
