"""The benchmarks reach into the product and seldom run, so they can break unnoticed."""

from benchmarks.rows import ROWS, stepping, warehouse
from benchmarks.scene import scene_of


def test_every_row_imports_and_the_peers_get_our_scene():
    assert all(callable(row.measure) for row in ROWS.values())
    assert len(scene_of(stepping.CAMERA_ID).layout.boxes) > 4


def test_the_warehouse_says_that_its_files_are_absent(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv(warehouse.FOLDER_VARIABLE, str(tmp_path))
    assert next(ROWS["warehouse"].measure()).ours == "skipped: its files are absent"
    assert warehouse.FOLDER_VARIABLE in capsys.readouterr().out
