"""The benchmarks reach into the product and seldom run, so they can break unnoticed."""

from benchmarks.rows import ROWS, stepping
from benchmarks.scene import scene_of


def test_every_row_imports_and_the_peers_get_our_scene():
    assert all(callable(row.measure) for row in ROWS.values())
    assert len(scene_of(stepping.CAMERA_ID).layout.boxes) > 4
