"""The console's tools without a browser: their commands, their processes and their records."""

import asyncio
import os
import shutil
import subprocess
import sys

import pytest
import typer

from support.processes import ROOT, wait_for
from uavsim.cli.main import app
from uavsim.errors import ConflictError, InputError, NotFoundError
from uavsim.operator import user_files
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.tools import runner as runner_module
from uavsim.operator.tools.catalog import TOOLS
from uavsim.operator.tools.child import Command
from uavsim.operator.tools.records import Run, run_ids, runs_folder
from uavsim.operator.tools.runner import ACTIVE, MOST_AT_ONCE, Runner
from uavsim.recording.folders import DATA_FILE

TYPED = {
    "Settings": "a=1\r\n\r\n b=2",
    "Grid": "c=1,2",
    "Your controllers": "mine=a.py:Mine",
    "Port": "/dev/ttyACM0",
    "Address": "http://127.0.0.1:4321",
    "CAN adapter": "socketcan",
}
SLEEPER = "import time; print('asleep'); time.sleep(600)"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SCENARIOS_DIR", raising=False)
    (own := tmp_path / "home/scenarios").mkdir(parents=True)
    return own


class Latch:
    is_set = False

    async def is_latched(self):
        return self.is_set


def command_of(name, **values):
    usual = {field.label: field.usual for field in TOOLS[name].fields}
    return TOOLS[name].command(Run.new(name).changed(values=usual | values), "127.0.0.1:1")


def python(code, **options):
    return Command(["python", "-c", code], runs_folder(), **options)


async def started(runner, command):
    async with runner.new_run("python") as run:
        await runner.start(run, command)
    return run


async def until(is_met):
    async with asyncio.timeout(120):
        while not (found := is_met()):
            await asyncio.sleep(0.02)
    return found


async def ended(runner, run):
    await until(lambda: runner.look(run.id)[1] not in ACTIVE)
    return runner.look(run.id)


@pytest.mark.parametrize("name", [n for n, tool in TOOLS.items() if tool.program[:5] == "rusim"])
def test_a_filled_form_makes_a_command_that_rusim_takes(name, folder, monkeypatch):
    monkeypatch.setenv("UAVSIM_ALLOW_CODE", "1")
    monkeypatch.setitem(TOOLS, name, TOOLS[name]._replace(needs=str))
    for file in ("a.py", "a.onnx", "a.yaml", "a.csv", f"../recordings/a/{DATA_FILE}"):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).touch()
    values = {}
    for field in TOOLS[name].fields:
        value = next(iter(field.choices())) if field.choices else field.usual or "1"
        values[field.label] = TYPED.get(field.label, value)
    _, *words = command_of(name, **values).words
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    given = command.make_context(name, words).params
    assert list(given.get("overrides") or ()) == ["a=1", "b=2"] * ("Settings" in values)


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("run", {}, "Scenario: choose one"),
        ("run", {"Scenario": "/etc/hosts"}, "Scenario: '/etc/hosts' is not there"),
        ("run", {"Scenario": "maze", "Seed": "1.5"}, "Seed: should be a whole number"),
        ("run", {"Scenario": "maze", "Your controllers": "a=a.py:A"}, "UAVSIM_ALLOW_CODE=1"),
        ("run", {"Scenario": "maze", "Your services": ["a.py"]}, "UAVSIM_ALLOW_CODE=1"),
        ("run", {"Scenario": "maze", "Settings": "a=\0"}, "Settings: should be text"),
        ("python", {"Python file": "a.py"}, "UAVSIM_ALLOW_CODE=1"),
        ("launch-test", {"Python file": "a.py"}, "UAVSIM_ALLOW_CODE=1"),
        ("probe", {"Port": "spy:///dev/ttyS0?file=a"}, "Port: should be a serial port"),
        ("probe", {"Port": "/dev/../etc/hosts"}, "Port: should be a serial port"),
        ("probe", {"Port": "--help"}, "Port: should be a serial port"),
        ("jog", {"Port": "can0", "Drive": "1", "Speed": "nan"}, "Speed: should be a number"),
        ("check-can", {"Bus": "slcan:/etc/hosts"}, "Bus: should be like"),
    ],
)
def test_a_form_is_refused_by_its_label(name, values, cause, folder):
    (folder / "a.py").touch()
    with pytest.raises(InputError, match=cause):
        command_of(name, **values)


def test_without_leave_to_run_code_a_tool_reads_no_outside_file_and_runs_no_xacro(folder, tmp_path):
    (tmp_path / "secret.yaml").write_text("include: maze")
    (folder / "far.yaml").write_text(f"include: {tmp_path}/secret.yaml")
    (folder / "macro.yaml").write_text("vehicle: {urdf: a.xacro}")
    (folder / "a.xacro").write_text('<robot name="${1 + 1}"/>')

    async def output_of(runner, name):
        run = await started(runner, command_of("run", Scenario=name))
        assert (await ended(runner, run))[1] == "failed"
        return run.tail()[0]

    async def check():
        runner = Runner(Latch())
        assert "is outside the scenario folders" in await output_of(runner, "far.yaml")
        assert "xacro can run code" in await output_of(runner, "macro.yaml")

    asyncio.run(check())


def test_a_received_file_leads_nowhere_else_until_its_owner_edits_it(folder, tmp_path):
    (tmp_path / "secret.yaml").write_text("include: maze")
    text = f"include: {tmp_path}/secret.yaml"
    (folder / "own.yaml").write_text("include: sent.yaml")
    with user_files.receiving(folder / "sent.yaml", overwrite=False) as draft:
        draft.write_text(text)
    for name in ("sent", "own"):
        with pytest.raises(InputError, match="outside the scenario folders"):
            scenarios.load(name)
    os.utime(folder / "sent.yaml", (0, 0))
    assert scenarios.load("own").config.track_id == scenarios.MAZE_TRACK


def test_other_yaml_files_are_not_offered_as_scenarios(folder):
    for number, file in enumerate(
        [*user_files.templates().values(), ROOT / "config/maps/flat.yaml"]
    ):
        shutil.copy(file, folder / f"{number}-{file.name}")
    (folder / "broken.yaml").write_text("world: [")
    listed = [item["fileName"] for item in scenarios.only_scenarios()]
    own = {name.partition("-")[2] or name for name in listed if (folder / name).exists()}
    assert own == {"advice.yaml", "blind_corner.yaml", "platoon.yaml", "broken.yaml"}


def test_runs_are_limited_stopped_and_seen_by_other_servers(monkeypatch):
    monkeypatch.setattr(runner_module, "_KILL_AFTER_S", 0.2)
    deaf = "import signal; signal.signal(2, signal.SIG_IGN); " + SLEEPER

    async def check():
        runner, other = Runner(Latch()), Runner(Latch())
        runs = [await started(runner, python(deaf)) for _ in range(MOST_AT_ONCE)]
        with pytest.raises(ConflictError, match="4 tools are running"):
            await started(runner, python(""))
        assert len(list(runs_folder().iterdir())) == len(run_ids()) == MOST_AT_ONCE
        await until(lambda: all("asleep" in run.tail()[0] for run in runs))
        assert other.look(runs[0].id)[1] == "elsewhere"
        with pytest.raises(ConflictError, match="still running"):
            runs[0].delete()
        runner.stop(runs[0].id)
        await runner.close()
        reasons = [(await ended(runner, run))[0].stop_reason for run in runs]
        assert reasons == ["Stopped", *["Ended with the server"] * 3]
        runs[0].delete()
        with pytest.raises(NotFoundError):
            other.look(runs[0].id)

    asyncio.run(check())


def test_a_command_ends_with_a_server_that_is_killed():
    code = f"""
import asyncio, signal
from uavsim.operator.tools.runner import Command, Run, Runner
async def main():
    run = Run.new("python")
    await Runner(None).start(run, Command(["python", "-c", {SLEEPER!r}], run.folder))
    await asyncio.sleep(600)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
asyncio.run(main())"""
    with subprocess.Popen([sys.executable, "-c", code]) as server:
        try:
            run = Run.read(wait_for(run_ids, "its record")[0])
            wait_for(lambda: "asleep" in run.tail()[0], "it to begin")
        finally:
            server.kill()
    wait_for(lambda: not run.is_locked(), "it to end")
    run, phase = Runner(Latch()).look(run.id)
    assert (phase, run.stop_reason) == ("stopped", "Ended with the server")


def test_an_answer_reaches_only_its_own_question_and_the_emergency_stop_ends_the_dialogue():
    code = "while True: print('You said', repr(input('Sure? ')))"

    async def check():
        runner = Runner(latch := Latch())
        run = await started(runner, python(code, moves=True))
        first = await until(lambda: runner.prompt(run.id))
        runner.press(run.id, first, "+")
        runner.answer(run.id, first, "y\ny")
        runner.answer(run.id, first, "again")
        second = await until(lambda: runner.prompt(run.id))
        runner.answer(run.id, first, "late")
        assert (second.lead, second.text) == ("You said 'y y'", "Sure?")
        latch.is_set = True
        assert (await ended(runner, run))[0].stop_reason == "Ended by the emergency stop"
        assert run.tail()[0].count("\nYou said") == 1  # a traceback may quote the code
        with pytest.raises(ConflictError, match="emergency stop is engaged"):
            await started(runner, python("", moves=True))

    asyncio.run(check())


def test_a_run_of_version_1_opens_and_a_newer_one_is_refused():
    shutil.copytree(ROOT / "test/data/run-v1", runs_folder() / "20270102-084020-sweep")
    run, phase = Runner(Latch()).look(*run_ids())
    assert (phase, run.tail()[0], run.results()[0].name) == (
        "flawed",
        "2 of 2 runs done\n",
        "runs.csv",
    )
    assert "--attack=aim_server_response_jamming" in TOOLS[run.tool].command(run).words
    run.changed(version=2).write()
    with pytest.raises(InputError, match="from a newer uavsim"):
        Run.read(run.id)


@pytest.mark.parametrize(
    "name", ["service.py", "Helper.PY", "helper.pyc", "fast.so", "a.urdf.xacro"]
)
def test_a_browser_stores_code_only_where_code_is_allowed(name, tmp_path, monkeypatch):
    def replace():
        with user_files.receiving(tmp_path / name, overwrite=True) as draft:
            draft.write_text("theirs")

    (tmp_path / name).write_text("mine")
    for attempt in replace, lambda: user_files.named(name):
        with pytest.raises(InputError, match="UAVSIM_ALLOW_CODE=1"):
            attempt()
    assert (tmp_path / name).read_text() == "mine"
    monkeypatch.setenv("UAVSIM_ALLOW_CODE", "1")
    replace()
    assert (tmp_path / name).read_text() == "theirs"
