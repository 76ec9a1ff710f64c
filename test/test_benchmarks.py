"""The benchmarks reach into the product and seldom run, so they can break unnoticed."""

from support.processes import ROOT


def test_every_row_imports_and_the_peers_get_our_scene(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.rows import ROWS, stepping
    from benchmarks.scene import scene_of

    assert all(callable(row.measure) for row in ROWS.values())
    assert len(scene_of(stepping.CAMERA_ID).layout.boxes) > 4
