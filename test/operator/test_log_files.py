import asyncio
import json
import os
import re
import resource
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.processes import ROOT
from uavsim.errors import InputError
from uavsim.operator.events import Events
from uavsim.operator.logs import log_files
from uavsim.operator.logs.log_files import Recorded
from uavsim.operator.logs.recorder import Logs
from uavsim.operator.replay import replay_plan
from uavsim.operator.sessions import Sessions
from uavsim.scenario.runtime import operations
from uavsim.sim.traces import TraceReport

SAMPLE = (ROOT / "test/data/session-v1.jsonl").read_text(encoding="utf-8")
START_S = datetime(2026, 3, 14, 9, 26, 53, 500_000, UTC).timestamp()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "a.jsonl"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return log_files.read_log(path).commands

    return read


FORMS = {
    "clean": SAMPLE,
    "windows": "\ufeff" + SAMPLE.replace("\n", "\r\n\r\n"),
    "cr": SAMPLE.replace("\n", "\r"),
    "dotnet": re.sub(r"T09(\S{10})Z", r"T12\g<1>0000+03:00", SAMPLE),
    "pascal": re.sub(r'"(\w)(\w*)":', lambda key: f'"{key[1].upper()}{key[2]}":', SAMPLE),
    "snake": SAMPLE.replace("clientId", "client_id").replace("DirBack", "dirback"),
    "torn": SAMPLE + SAMPLE.splitlines()[1][:90],
    "torn letter": SAMPLE.encode() + '{"type":"я'.encode()[:-1] + bytes(99),
    "no version": SAMPLE.replace(',"formatVersion":1,"version":"0.1.0"', ""),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_sample_gives_its_drive_commands(read, form):
    assert read(FORMS[form]) == [
        Recorded(START_S + offset_s, command, "desk", "unity-sim", "ego")
        for offset_s, command in ((0, "DirForward"), (0.25, "DirLeft"), (1, "DirBack"))
    ]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('"DirLeft"', '"DirL', "line 5: should be one JSON object"),
        ('"command":"DirLeft",', "", "line 5: the payload has no command"),
        ("2026-03-14T09:26:53.750Z", "noon", "line 5: the timestamp"),
        ("2026-03-14T09:26:53.750Z", "0001-01-01T00:00:00+09:00", "line 5: the timestamp"),
        ('"formatVersion":1', '"formatVersion":2', "format version is 2"),
        ("84.5", "9" * 2**20, "line 3: is past the limit"),
    ],
    ids=lambda text: text[:12],
)
def test_a_damaged_log_is_refused_with_the_place(read, old, new, says):
    with pytest.raises(InputError, match=says):
        read(SAMPLE.replace(old, new))


JSON = st.recursive(st.none() | st.floats() | st.text(max_size=4), st.lists, max_leaves=3)


@given(
    st.integers(0, len(SAMPLE)), st.integers(0, 30), st.binary(max_size=5) | JSON.map(json.dumps)
)
def test_any_damage_gives_commands_or_a_message(read, at, length, patch):
    data, patch = SAMPLE.encode(), patch if isinstance(patch, bytes) else patch.encode()
    try:
        commands = read(data[:at] + patch + data[at + length :])
    except InputError as error:
        commands = None
        message = str(error)
    assert "a.jsonl, line" in message if commands is None else len(commands) <= 3


def test_logs_of_one_second_get_names_of_their_own(tmp_path):
    (tmp_path / "session_20260314_092653_a_2.mp4").touch()
    files = [log_files.create_log(tmp_path, "a", START_S) for _ in range(2)]
    for file in files:
        file.close()
    names = ["session_20260314_092653_a.jsonl", "session_20260314_092653_a_3.jsonl"]
    assert [file.path.name for file in files] == names


def lone_logs(folder, events):
    async def call(operation, _request):
        assert operation is operations.read_traces
        return TraceReport((), False)

    link = SimpleNamespace(call=call)
    return Logs(folder, Sessions(link, events, ("127.0.0.1", 1)), events)


def test_a_full_disk_ends_the_log_with_whole_lines(tmp_path):
    asyncio.run(fill_a_log(tmp_path))


async def fill_a_log(tmp_path):
    logs = lone_logs(tmp_path, events := Events())
    await logs.start()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, limits[1]))
    try:
        for _ in range(9):
            events.publish("desk", "command", {"command": "DirLeft", "source": "x" * 10**6})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (path,) = tmp_path.iterdir()
    assert logs.state()["lastError"] == f"cannot write {path}: File too large"
    assert not logs.state()["isLogging"]
    assert path.read_bytes().endswith(b"}\n")
    assert len(log_files.read_log(path).commands) == 4
    await logs.close()


def driven(cues, time_s):
    """What a vehicle does at a time, if each command lasts until the next, or 320 ms."""
    at_s, command = [cue for cue in cues if cue[0] <= time_s][-1][:2]
    return command if time_s - at_s < 0.32 else "DirStop"


@given(
    st.lists(
        st.tuples(st.integers(0, 90), st.sampled_from(["DirForward", "DirLeft", "DirStop"])),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([0.05, 0.3, 0.9, 1, 1.5, 10]),
)
def test_a_replay_drives_as_the_recording_did_at_any_speed(steps, speed):
    recording, time_s = [], -steps[0][0] / 100
    for gap_cs, command in steps:
        time_s += gap_cs / 100
        recording.append(Recorded(time_s, command, "", "", ""))
    cues = list(replay_plan.timed_commands(recording, speed))
    assert [cue.recorded for cue in cues if cue.recorded] == recording
    assert cues[-1].command == "DirStop"
    for time_s in (index / 50 + 0.0031 for index in range(260)):
        assert driven(cues, time_s / speed) == driven(recording, time_s)


def test_a_clock_that_was_set_back_keeps_the_order():
    recording = [Recorded(time_s, "DirStop", "", "", "") for time_s in (50, 51, 7, 9)]
    assert [cue.at_s for cue in replay_plan.timed_commands(recording, 1)] == [0, 1, 1, 3]


def test_commands_for_different_vehicles_never_end_up_on_one():
    def chosen(drivers, client_id="me", agent_id=""):
        recording = [
            Recorded(time_s, "DirLeft", client, "unity-sim", agent)
            for time_s, (client, agent) in enumerate(drivers.split())
        ]
        commands = replay_plan.choose(recording, client_id, "unity-sim", agent_id)
        return [(each.time_s, each.agent_id) for each in commands]

    assert chosen("a1 a1 b1", agent_id="9") == [(0, "1"), (1, "1"), (2, "1")]
    assert chosen("a1 a2 a1") == [(0, "1"), (1, "2"), (2, "1")]
    assert chosen("a1 a2 a1", agent_id="2") == [(1, "2")]
    assert chosen("a1 b1 a1", client_id="b") == [(1, "1")]
    with pytest.raises(InputError, match="drive at once"):
        chosen("a1 b1 a1")
    with pytest.raises(InputError, match="the log drives '1', '2'"):
        chosen("a1 a2", agent_id="9")


def test_a_log_and_its_name_reach_the_disk_when_it_is_stopped(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr("os.fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))

    async def record():
        logs = lone_logs(tmp_path, Events())
        await logs.start("")
        await logs.stop()

    asyncio.run(record())
    assert synced == [path.stat().st_ino for path in (*tmp_path.iterdir(), tmp_path)]


def test_a_log_of_ours_without_its_end_is_known_to_be_cut_short(tmp_path):
    lines, path, found = SAMPLE.splitlines(keepends=True), tmp_path / "a.jsonl", []
    for text in SAMPLE, "".join(lines[:-1]), FORMS["no version"].replace("log.stopped", "other"):
        path.write_text(text, encoding="utf-8")
        found.append(log_files.read_log(path).is_cut_short)
    assert found == [False, True, False]
