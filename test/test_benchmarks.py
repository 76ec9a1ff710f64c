"""The benchmarks reach into the product and seldom run, so they can break unnoticed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks import brief, needs, page, worker
from benchmarks.rows import ROWS, stepping, warehouse
from benchmarks.scene import scene_of

from support.processes import require_ros

PEERS = {*needs.MUJOCO, *needs.MINIWORLD, *needs.ROTORPY, *needs.IRSIM}
ONLY_GRAPH = ["pictures", "showcase"]
WITH_EXTRAS = ["train", "console", "city"]
PLAIN = [
    name
    for name, row in ROWS.items()
    if PEERS.isdisjoint(row.needs) and name not in (*ONLY_GRAPH, *WITH_EXTRAS, "signal")
]


@pytest.mark.seeded
@pytest.mark.parametrize(
    "names", [PLAIN, ONLY_GRAPH, *([name] for name in WITH_EXTRAS)], ids="+".join
)
def test_a_brief_run_of_every_row_that_needs_no_peer(names, is_long):
    """Rows that measure both compositions try the graph only in `make acceptance`."""
    for need in (need for name in names for need in ROWS[name].needs):
        if not need.is_met():
            pytest.skip(str(need))
    folders, ros2 = os.get_exec_path(), shutil.which("ros2")
    if names == ONLY_GRAPH:
        require_ros()
    elif ros2 and not is_long:
        folders = [folder for folder in folders if not Path(folder, "ros2").exists()]
    table = page.PAGE.read_bytes()
    ended = subprocess.run(
        [sys.executable, "-m", "benchmarks", *names],
        cwd=Path(__file__).parents[1],
        env=os.environ | {brief.VARIABLE: "1", "PATH": os.pathsep.join(folders)},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    for name, printed in zip(names, ended.stdout.split("\n[")[-len(names) :], strict=True):
        results = [line for line in printed.splitlines() if line.startswith("  ") and "|" in line]
        assert any("skipped" not in line for line in results), name
    assert page.PAGE.read_bytes() == table


def test_a_contestant_runs_in_a_process_of_its_own():
    assert worker.call("resident:resident_mb", os.getpid(), cores=1) > 10


def test_every_row_imports_and_the_peers_get_our_scene():
    assert all(callable(row.measure) for row in ROWS.values())
    assert len(scene_of(stepping.CAMERA_ID).layout.boxes) > 4


def test_the_warehouse_says_that_its_files_are_absent(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv(warehouse.FOLDER_VARIABLE, str(tmp_path))
    assert next(ROWS["warehouse"].measure()).ours == "skipped: its files are absent"
    assert warehouse.FOLDER_VARIABLE in capsys.readouterr().out
