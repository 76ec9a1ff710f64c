"""Runs schemathesis on both APIs. Arguments: a scratch folder, a seed, and examples for a route."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx

from support.processes import ROOT, serve
from support.robot import emulated_robot

SHORT = 2  # so many examples get no boundary values, no robot and no second runtime
# A 503 is a refusal: a link is down, or a limit is reached.
CONFIG = """
[checks]
enabled = false
not_a_server_error = { enabled = true, expected-statuses = ["2xx", "3xx", "4xx", "503"] }
"""
MAZE, ROBOT = "track.cardboard_maze.v1", "vehicle.ks0223.v1"
KNOWN = {
    "*": {
        **{key: ["", "ego"] for key in ("agentId", "agent_id", "targetAgentId")},
        **{key: ["ego"] for key in ("controlAgentId", "cameraAgentId")},
        **{key: [ROBOT, "vehicle.quadrotor.v1"] for key in ("vehicleId", "selectedVehicleId")},
        **{key: [MAZE, "track.basic_arena.v1"] for key in ("trackId", "selectedTrackId")},
        **{key: ["maze", "arena"] for key in ("filePath", "file")},
        "targetVehicleId": [""],
        "cameraProfile": [""],
        "command": ["DirForward", "DirLeft", "DirStop", "CamUp"],
        "modelId": ["sample", "shipped"],
        "sessionFilePath": ["sample.jsonl"],
        "pattern": ["smile"],
        "frameHex": ["a5" * 16],
        "record_id": ["sample"],
        "from": [15],
        "to": [7, "16"],
    },
    **{f"{api}/fleet/jobs/cancel": {"id": [1, 2], "episode": [0]} for api in ("", "/api")},
    "/api/fleet/jobs/status": {"id": [1, 2], "episode": [0]},
    **{f"/api/fleet/{end}": {"episode": [0]} for end in ("status", "bays", "jobs")},
    "/api/logs/files/{name}": {"name": ["sample.jsonl"]},
    "/api/recordings/{record_id}/{name}": {"name": ["data.mcap", "drive.csv", "drive.gpx"]},
}


def furnish(home, operator):
    (home / "logs").mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "test/data/session-v1.jsonl", home / "logs/sample.jsonl")
    shutil.copytree(ROOT / "test/data/recording-v1", home / "recordings/sample")
    httpx.post(
        f"{operator}/api/models/upload",
        files={"file": ("maze.onnx", (ROOT / "config/policies/maze.onnx").read_bytes())},
        data={"name": "sample", "version": "1"},
        timeout=120,
        trust_env=False,
    ).raise_for_status()


def session(client_id, runtime_mode, **ports):
    who = {"clientId": client_id, "runtimeMode": runtime_mode}
    return {"who": who, "address": {"host": "127.0.0.1", **ports}}


def main(folder, seed, examples):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a network of its own"
    os.environ["RUSIM_HOME"] = str(folder / "home")
    (folder / "schemathesis.toml").write_text(CONFIG)
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(serve())
        sessions = [session("own", "unity-sim", port=httpx.URL(server.url()).port)]
        if examples > SHORT:
            remote = stack.enter_context(serve(RUSIM_HOME=str(folder / "remote")))
            robot = stack.enter_context(emulated_robot())
            ports = {"addonPort": robot.addon_port, "cameraPort": robot.camera_port}
            sessions.append(session("remote", "unity-sim", port=httpx.URL(remote.url()).port))
            sessions.append(session("robot", "real-robot", port=robot.port, **ports))
            for each in sessions:
                each["address"] |= ports
        else:  # a generated runtimeMode may ask for a robot
            own = sessions[0]["address"]
            own |= dict.fromkeys(("addonPort", "cameraPort"), own["port"])
        furnish(folder / "home", server.operator_url())
        setup = {
            "seed": seed,
            "runtime": server.url(),
            "operator": server.operator_url(),
            "sessions": sessions,
            "scene": {"selectedTrackId": MAZE, "agents": [{"agentId": "ego", "vehicleId": ROBOT}]},
            "known": KNOWN,
            "tally": str(folder / "tally"),
        }
        environment = os.environ | {
            "GENERATED_SETUP": json.dumps(setup),
            "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("hooks.py")),
            "NO_PROXY": "*",
        }
        phases = "examples,coverage,fuzzing" if examples > SHORT else "examples,fuzzing"
        options = (
            f"--seed {seed} --max-examples {examples} --phases {phases} --no-shrink --no-color "
            "--continue-on-failure --generation-database none --suppress-health-check all "
            "--warnings off --request-timeout 120 --max-redirects 1 "
            "--exclude-path /api/camera/mjpeg"  # it never ends; camera/snapshot has its fields
        ).split()
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis as s; s()"]
        statuses = [
            subprocess.run(
                [*command, "run", f"{url}/openapi.json", *options], cwd=folder, env=environment
            ).returncode
            for url in (server.url(), server.operator_url())
        ]
        assert "Traceback" not in server.output, server.output
        return max(statuses)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *map(int, sys.argv[2:])))
