"""Writing the estimator's log, and `rusim detour replay`."""

import csv
import json
import math
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from estimation.plant import AHEAD, REST, SPIN, WANDERING, Plant
from support.processes import ROOT, rusim_run, wait_for
from uavsim.cli.parking.detour import app
from uavsim.errors import InputError
from uavsim.estimation.replay import LoggedCycle
from uavsim.geometry.planar import Twist2D
from uavsim.recording import estimator_log
from uavsim.recording.appending import AppendOnlyFile
from uavsim.recording.estimator_log import EstimatorLog
from uavsim.recording.estimator_replay import LogReplay

SAMPLE = ROOT / "test/data/estimator-log-v1.csv"
SETTINGS = "estimation.startup_frames=5"


def logged(cycle, number=0, reinitialisations=0):
    fields = SETTINGS, reinitialisations, cycle.sensors, cycle.pose, cycle.truth
    return LoggedCycle(0.02 * number, "ego", *fields), cycle.answer


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    """The log of a drive with every kind of input, and its cycles."""
    plant = Plant(latency_steps=15, startup_frames=5, **WANDERING)
    cycles = plant.run(REST, 1) + plant.run(AHEAD, 3)
    plant.jump(0.08)
    cycles += plant.run(AHEAD, 1) + plant.run(REST, 1)
    for tamper in (
        lambda sensors: sensors._replace(detour=None),
        lambda sensors: sensors._replace(detour=sensors.detour._replace(error='=1;"a",\n2')),
        lambda sensors: sensors._replace(detour=sensors.detour._replace(error="\n")),
        lambda sensors: sensors._replace(
            chassis=sensors.chassis._replace(twist_in_body=Twist2D(math.nan, -math.inf))
        ),
    ):
        plant.tamper = tamper
        cycles += plant.run(REST, 0.1)
    plant.tamper, plant.wheels_only, plant.clamp_position = None, True, 0.5
    cycles += plant.run(SPIN, 0.5) + plant.run(REST, 0.6)
    plant.wheels_only, before = False, len(cycles)
    plant.estimator.reinitialise()
    cycles += plant.run(REST, 1)
    with EstimatorLog(path := tmp_path_factory.mktemp("log") / "log.csv") as log:
        for number, cycle in enumerate(cycles):
            log.add(*logged(cycle, number, int(number >= before)))
    return path, cycles


def replay(path, *options):
    result = CliRunner().invoke(app, ["replay", str(path), *map(str, options)])
    if result.exception:
        raise result.exception
    return result


def figures(path, *options):
    return json.loads(replay(path, *options).stdout)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def saved(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def test_a_replay_repeats_the_log_and_counts_its_events(eventful, tmp_path):
    path, cycles = eventful
    result = replay(path, "--out", tmp_path / "again.csv")
    found = json.loads(result.stdout)["ego"]
    assert (found["largest_change_mm"], result.stderr) == (0, "")
    assert found["valid_share"] == sum(one.answer.pose_valid for one in cycles) / len(cycles)
    assert (found["jump_candidates"], found["absorbed_jumps"], found["pose_losses"]) == (1, 1, 1)
    assert found["detour_latency_s"] == cycles[-1].answer.diagnostics.detour_latency_s
    worst_m = max(one.error_m for one in cycles if one.answer.pose_valid)
    assert found["true_error_max_mm"] == pytest.approx(1000 * worst_m)
    assert figures(tmp_path / "again.csv")["ego"] == found
    assert "valid_share" in replay(path, "--no-json").stdout


def test_other_settings_join_the_logs_own_and_go_into_the_new_log(eventful, tmp_path):
    out = tmp_path / "other.csv"
    found = figures(eventful[0], "--set", "estimation.latency_error_s=0", "--out", out)["ego"]
    assert found["largest_change_mm"] > 20
    assert rows_of(out)[1][-2] == f"estimation.latency_error_s=0.0 {SETTINGS}"
    assert figures(out)["ego"]["largest_change_mm"] == 0
    with pytest.raises(InputError, match="is not overwritten"):
        replay(eventful[0], "--out", out)


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("estimation.wheel_scale", "should be KEY=VALUE"),
        ("wheel_scale=1", r"Did you mean 'estimation\.wheel_scale'"),
        ("estimation.wheel_scale=9", r"^estimation\.wheel_scale: should be"),
    ],
)
def test_a_bad_setting_is_refused(word, cause):
    with pytest.raises(InputError, match=cause):
        replay(SAMPLE, "--set", word)


def test_a_reports_table_replays_exactly(tmp_path):
    rusim_run("parking-fleet", "--set", "sim.duration_s=4", "--report", tmp_path)
    found = figures(tmp_path / "experiment.csv")
    assert {name: one["largest_change_mm"] for name, one in found.items()} == {
        "front": 0,
        "rear": 0,
    }
    assert 0 < found["rear"]["true_error_rms_mm"] < 20


def test_a_log_of_version_1_opens():
    found = figures(SAMPLE)["ego"]
    assert (found["cycles"], found["frames"], found["true_error_rms_mm"]) == (50, 9, None)
    assert found["noise_against"] == "estimate"


def as_a_spreadsheet_shows(cell):
    try:
        number = float(cell)
    except ValueError:
        return {"True": "WAHR", "False": "FALSCH"}.get(cell, cell)
    return f"{number:.11G}".replace(".", ",") if math.isfinite(number) else cell


def test_a_log_that_a_spreadsheet_saved_replays(eventful, tmp_path):
    rows = [["Test drive"], *(map(as_a_spreadsheet_shows, row) for row in rows_of(eventful[0]))]
    result = replay(saved(tmp_path / "saved.csv", rows, "utf-8-sig", delimiter=";"))
    assert result.stderr == ""
    assert json.loads(result.stdout)["ego"] == pytest.approx(figures(eventful[0])["ego"], abs=0.01)


def with_cell(name, text):
    def change(rows):
        rows[20][rows[0].index(name)] = text
        return rows

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: [row[:-12] for row in rows], ":1: has no raw Detour readings, as in the rep"),
        (lambda rows: [row[1:] for row in rows], ":1: has no column time_s"),
        (lambda rows: [[row[0], *row] for row in rows], "the column time_s twice"),
        (lambda rows: rows[:1], "has no rows"),
        (lambda rows: rows[1:], "no header with agent_id"),
        (lambda rows: [rows[0], *rows[:0:-1]], ":3: time_s goes back"),
        (with_cell("detour_tick_s", "6.39E+10"), ":21: detour_tick_s: .* all its digits"),
        (with_cell("detour_x_mm", ""), ":21: detour_x_mm: has no value"),
        (with_cell("detour_x_mm", "12,001"), "has a comma but"),
        (with_cell("raw_wheel_vx_mps", "01.Feb"), "should be a plain number"),
        (with_cell("log_version", "2"), "is 2, and this uavsim reads 1"),
        (with_cell("estimation_settings", ""), "differs from this robot's earlier rows"),
    ],
)
def test_a_damaged_log_is_refused_by_cause_and_leaves_no_file(change, cause, tmp_path):
    path = saved(tmp_path / "log.csv", change(rows_of(SAMPLE)))
    with pytest.raises(InputError, match=cause):
        replay(path, "--out", tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [path]


def test_a_cut_last_row_and_missing_rows_are_pointed_out(eventful, tmp_path):
    rows = rows_of(eventful[0])
    result = replay(saved(tmp_path / "log.csv", [*rows[:60], *rows[90:150], rows[150][:9]]))
    assert ":121: the last row is incomplete" in result.stderr
    assert "rows are missing" in result.stderr


CELLS = st.text(max_size=5) | st.floats().map(str) | st.integers().map(str)


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 47), CELLS), max_size=4))
def test_any_damage_is_refused_or_replayed(tmp_path_factory, damage):
    rows = rows_of(SAMPLE)
    for row, column, text in damage:
        rows[row][column] = text
    run = LogReplay(saved(tmp_path_factory.getbasetemp() / "fuzzed.csv", rows, escapechar="\\"), {})
    try:
        run.run()
    except InputError:
        return
    json.dumps([robot.summary() for robot in run.robots.values()], allow_nan=False)


def test_a_log_overwrites_nothing_and_an_empty_one_is_not_left(tmp_path):
    with EstimatorLog(tmp_path / "log.csv"), pytest.raises(InputError, match="never overwrites"):
        EstimatorLog(tmp_path / "log.csv")
    assert not list(tmp_path.iterdir())


def test_a_disk_that_hangs_ends_the_log_and_holds_up_no_cycle(eventful, tmp_path, monkeypatch):
    disk_is_back, append = threading.Event(), AppendOnlyFile.append
    monkeypatch.setattr(
        AppendOnlyFile, "append", lambda *both: disk_is_back.wait() and append(*both)
    )
    monkeypatch.setattr(estimator_log, "MOST_WAITING_ROWS", 10)
    with EstimatorLog(tmp_path / "log.csv") as log:
        for number, cycle in enumerate(eventful[1]):
            log.add(*logged(cycle, number))
        disk_is_back.set()
    assert "is too slow" in log.failure
    assert figures(tmp_path / "log.csv")["ego"]["cycles"] in (10, 11)


def test_a_full_disk_ends_the_log_with_whole_rows(eventful, tmp_path, monkeypatch):
    append = AppendOnlyFile.append

    def until_full(file, record):
        if file.size_bytes > 5000:
            raise OSError(28, "No space left on device")
        append(file, record)

    monkeypatch.setattr(AppendOnlyFile, "append", until_full)
    with EstimatorLog(tmp_path / "log.csv") as log:
        for number, cycle in enumerate(eventful[1]):
            log.add(*logged(cycle, number))
        wait_for(lambda: "No space left" in log.failure, "the failure")
    assert replay(tmp_path / "log.csv").stderr == ""
