"""`rusim sweep` as a user runs it, with code, data, a plugin and a model of their own."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.plugins import files_of, install
from support.plugins import run as rusim_here
from support.processes import RUSIM, wait_for
from uavsim.paths import config_dir

SCENARIO = """
include: maze
flags: {sim.duration_s: 1}
controllers: [{name: steady}]
agents:
  vehicles:
    - {agentId: ego, vehicleId: vehicle.own.v1}
    - agentId: learner
      spawnPose: {position: [30, 30]}
      params: {controller.profile: autopilot, autopilot.model: MODEL}
scenario:
  rsu_list: [{id: 1, position: [0, 0], behavior_services: [{type: speed_advice}]}]
"""
CONTROLLERS = """
import ctypes, os, random, resource, sys, time
from pathlib import Path

sys.path.append(str(Path(__file__).parent))
import gains
from uavsim.sim.command import Command


class Steady:
    def control(self, inputs):
        if (gate := os.getenv("GATE")) and random.Random(2).random() == FIRST_DRAW:
            Path(gate, str(os.getpid())).touch()
            while not Path(gate, "open").exists():
                time.sleep(0.02)
        gains.calls += 1  # would go on counting in the next run of a process
        return Command(float(Path("throttle.txt").read_text()) + gains.calls / 99 + FIRST_DRAW / 9)


class Raises:
    def control(self, inputs):
        raise ValueError("<b>no</b>")


class Crashes:
    def control(self, inputs):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)


class Hangs:
    def control(self, inputs):
        time.sleep(600)


class IsKilled:
    def control(self, inputs):
        os.kill(os.getpid(), 9)


FIRST_DRAW = random.random()
"""
SWEEP = [
    *("own.yaml", "--seeds", "1-3", "--grid", "controllers.0.periodS=0.05,0.1"),
    *("--controller", "steady=code/mine.py:Steady", "--with", "code/gains.py"),
    *("--behavior", "code/speed_advice.py"),
]


def start(project, *arguments, **environment):
    return subprocess.Popen(
        [*RUSIM, *arguments],
        cwd=project,
        env=os.environ | {"RUSIM_HOME": str(project / "home")} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, code=0):
    try:
        out, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == code, errors
    return json.loads(out) if out.startswith("{") else errors


def rows(folder):
    with (folder / "runs.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def waiting_run(gate):
    """The process of the next run that has come to the gate."""
    path = wait_for(lambda: next(gate.glob("[0-9]*"), None), "a run at the gate", 120)
    path.unlink()
    return int(path.name)


def status_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["Z"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "code").mkdir()
    (folder / "code/mine.py").write_text(CONTROLLERS)
    (folder / "code/gains.py").write_text("calls = 0\n")
    (folder / "throttle.txt").write_text("0.3")
    shutil.copytree(Path(__file__).parents[1] / "data/models-v1", folder / "home/models")
    model = min((folder / "home/models").glob("model-*"))
    shutil.copy(config_dir() / "policies/maze.onnx", model / "model.onnx")
    (model / "metadata.json").write_text("{}")
    (folder / "own.yaml").write_text(SCENARIO.replace("MODEL", model.name))
    shutil.copy(Path(__file__).parents[2] / "examples/behavior/speed_advice.py", folder / "code")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUSIM_HOME", str(folder / "home"))
        patch.chdir(folder)
        install(files_of("vehicle.own.v1", code=""), "--allow-code")
    return folder


@pytest.fixture(scope="module")
def local(project):
    summary = finish(start(project, "sweep", *SWEEP, "--out", "local", "--jobs", "2"))
    assert (summary["ok"], summary["failed"], summary["to_do"]) == (6, 0, 0)
    return project / "local"


def test_a_run_that_goes_wrong_is_recorded_and_the_others_are_those_of_rusim_run(tmp_path):
    (tmp_path / "mine.py").write_text(CONTROLLERS)
    (tmp_path / "gains.py").touch()
    names = ("Raises", "Crashes", "IsKilled")
    values = ",".join(f"[{{name: {name}}}]" for name in names)
    common = ["maze-demo", "--set", "sim.duration_s=1"]
    arguments = [
        *("sweep", *common, "--seeds", "7", "--grid", f"controllers={values},[]"),
        *(f"--controller={name}=mine.py:{name}" for name in names),
        *("--jobs", "1"),
    ]
    assert finish(start(tmp_path, *arguments), 3)["failed"] == 3
    *failed, good = rows(tmp_path / "sweep-maze-demo")
    causes = ("ValueError: <b>no</b> (mine.py:", "signal 11", "killed 3 times")
    for row, cause in zip(failed, causes, strict=True):
        assert (row["status"], row["state_hash"]) == ("failed", "")
        assert cause in row["error"]
    alone = json.loads(rusim_here("run", *common, "--seed", "7", "--json").stdout)
    assert (good["status"], good["state_hash"]) == ("ok", alone["state_hash"])
    assert float(good["distance_m"]) == alone["distance_m"] > 0


READER = """
import glob, os, sys
from pathlib import Path

from uavsim.sim.command import Command

HERE = Path(__file__).parent
sys.path.append(str(HERE))


class Reader:
    def control(self, inputs):
        gains = [Path(name).read_text() for name in sorted(glob.glob(f"{HERE}/tables/*/*.txt"))]
        if (HERE / "gain.txt").exists():
            gains.append((HERE / "gain.txt").read_text())
        if os.path.isfile(HERE / "absent.txt"):
            gains.append("1")
        try:
            gains.append(open("../above.txt").read())
            import late
            gains.append(late.GAIN)
        except (OSError, ImportError):
            pass
        (HERE / "logs/trace.txt").write_text("")
        return Command(0.1 + sum(map(float, gains)))
"""


def test_runs_find_the_files_of_rusim_run_and_more_seeds_add_rows(tmp_path):
    project = tmp_path / "project"
    for name, text in {
        "code/reader.py": READER,
        "code/gain.txt": "0.01",
        "code/tables/a/b.txt": "0.02",
        "../above.txt": "0.04",
        "code/late.py": "GAIN = 0.08",
        "code/logs/trace.txt": "mine",
    }.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    common = ["maze-lockstep", "--set=sim.duration_s=1", "--controller=pilot=code/reader.py:Reader"]
    sweep = ["sweep", *common, "--out=out", "--jobs=1", "--seeds"]
    finish(start(project, *sweep, "1-3"))
    assert (project / "code/logs/trace.txt").read_text() == "mine"
    (project / "code/notes.txt").touch()
    summary = finish(start(project, *sweep, "4-5"))
    assert (summary["runs"], summary["ok"], summary["resumed"]) == (5, 5, 3)
    assert [row["seed"] for row in rows(project / "out")] == list("12345")
    assert "--seeds 1-5" in (project / "out/report.html").read_text()
    alone = finish(start(project, "run", *common, "--seed=5"))
    assert rows(project / "out")[-1]["state_hash"] == alone["state_hash"]
    (project / "code/absent.txt").touch()
    assert "a change to code/absent.txt" in finish(start(project, *sweep, "6"), 1)


def test_a_run_that_hangs_fails_and_the_sweep_goes_on(tmp_path):
    """Apart from sound runs, which a loaded machine could hold up for as long."""
    (tmp_path / "mine.py").write_text(CONTROLLERS)
    (tmp_path / "gains.py").touch()
    options = ["--seeds=1-2", "--controller=pilot=mine.py:Hangs", "--timeout=1", "--jobs=1"]
    assert finish(start(tmp_path, "sweep", "maze-lockstep", *options), 3)["failed"] == 2
    assert [
        (row["status"], row["error"][:4], row.get("state_hash", ""))
        for row in rows(tmp_path / "sweep-maze-lockstep")
    ] == [("failed", "hung", "")] * 2


def test_it_resumes_after_ctrl_c_and_a_kill_and_retries_for_a_killed_worker(
    project, local, tmp_path
):
    assert len({row["state_hash"] for row in rows(local)}) == 6
    assert all(int(row["messages.sent"]) for row in rows(local))
    assert all(float(row["agents.learner.distance_m"]) for row in rows(local))
    (scratch := tmp_path / "scratch").mkdir()
    arguments = ["sweep", *SWEEP, "--out", "resumed", "--jobs", "1"]
    for number in (signal.SIGINT, signal.SIGKILL):
        process = start(project, *arguments, GATE=str(tmp_path), TMPDIR=str(scratch))
        run = waiting_run(tmp_path)
        process.send_signal(number)
        finish(process, 130 if number == signal.SIGINT else -9)
        wait_for(lambda run=run: status_of(run)[0] == "Z" and not any(scratch.iterdir()), "its end")
        assert rows(project / "resumed") == rows(local)[:1]
    with (project / "resumed/journal.jsonl").open("a") as journal:
        journal.write('{"point": 0, "se')
    process = start(project, *arguments, GATE=str(tmp_path))
    os.kill(int(status_of(waiting_run(tmp_path))[1]), signal.SIGKILL)
    (tmp_path / "open").touch()
    assert finish(process)["resumed"] == 1
    for name in ("runs.csv", "summary.csv", "report.html"):
        assert (project / "resumed" / name).read_bytes() == (local / name).read_bytes()


def test_a_moved_project_refuses_to_resume_only_with_changed_code(project, local, tmp_path):
    moved = shutil.copytree(project, tmp_path / "moved")
    assert finish(start(moved, "sweep", *SWEEP, "--out", "local"))["resumed"] == 6
    (moved / "code/gains.py").write_text("calls = 1\n")
    assert "change to the code" in finish(start(moved, "sweep", *SWEEP, "--out", "local"), 1)
    assert rows(moved / "local") == rows(local)


def test_two_ray_nodes_give_the_same_rows_though_workers_are_killed(project, local, tmp_path):
    pytest.importorskip("ray")
    apart = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    tools = shutil.which("unshare") and shutil.which("ip")
    if not tools or subprocess.run([*apart, "true"], check=False).returncode:
        pytest.skip("needs Linux namespaces, to keep Ray off the network")
    (package := project / "packages/only_here-1.0.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: only_here\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[uavsim.behavior]\nnothing = json\n")
    (empty := tmp_path / "empty").mkdir()
    script = Path(__file__).with_name("ray_cluster.py")
    with tempfile.TemporaryDirectory() as ray_folder:  # short, for the sake of its sockets
        ended = subprocess.run(
            [*apart, sys.executable, script, project, empty, ray_folder, *SWEEP],
            env=os.environ | {"GATE": str(tmp_path), "TMPDIR": ray_folder},
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
    assert ended.returncode == 0, ended.stderr
    seen = json.loads(ended.stdout.splitlines()[-1])
    assert seen["done"][1] == 0, seen["done"][0]
    assert seen["nodes"] == 2
    for name in ("runs.csv", "summary.csv"):
        assert (project / "on-ray" / name).read_bytes() == (local / name).read_bytes()
    assert seen["refused"][1] == 1
    assert "only_here is missing there and 1.0 here" in seen["refused"][0]


def test_a_blocked_mission_is_no_success_but_counts_in_the_estimates(tmp_path):
    (tmp_path / "blocked.yaml").write_text(
        "include: parking-single\n"
        "world: {boxes: [{position: [-5, 0], size: [0.5, 0.5, 0.5]}]}\n"
        "fleet: {mission: [{drive: {lengthM: 4}}]}\n"
    )
    summary = finish(start(tmp_path, "sweep", "blocked.yaml", "--seeds=1", "--jobs=1"), 3)
    assert (summary["ok"], summary["unsuccessful"], summary["failed"]) == (0, 1, 0)
    (row,) = rows(tmp_path / "sweep-blocked")
    assert (row["status"], "blocked" in row["failure"]) == ("unsuccessful", True)
    assert "collisions,1," in (tmp_path / "sweep-blocked/summary.csv").read_text()


def test_a_subsystem_of_the_users_is_swept_from_a_copy_and_binds_the_results(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples/platoon", tmp_path, dirs_exist_ok=True)
    code = tmp_path / "platoon.py"
    with code.open("a") as file:  # a worker that read the original would fail its runs
        file.write(f"\nimport sys\nif 'worker' in sys.argv[0]: assert __file__ != {str(code)!r}\n")
    own = {"UAVSIM_SUBSYSTEMS": f"{code}:Platoon"}
    short = ("platoon.yaml", "--set", "sim.duration_s=2")
    sweep = ("sweep", *short, "--grid", "platoon.gap_m=0.8,1.2", "--jobs", "1")
    finish(start(tmp_path, *sweep, **own))
    alone = finish(start(tmp_path, "run", *short, "--set", "platoon.gap_m=1.2", **own))
    near, far = rows(tmp_path / "sweep-platoon")
    assert near["state_hash"] != far["state_hash"] == alone["state_hash"]
    assert float(far["gap_error_rms_m"]) == alone["gap_error_rms_m"]
    code.write_text(code.read_text().replace("1.5 * error_m", "1.4 * error_m"))
    assert "before a change to the code" in finish(start(tmp_path, *sweep, **own), 1)
