import os
import stat
from pathlib import Path

import pytest

from uavsim.files.storage import drafting, write_whole


def test_the_content_is_synced_before_it_has_its_name_and_the_name_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "a.json", []

    def note(descriptor):
        status = os.fstat(descriptor)
        synced.append(("folder" if stat.S_ISDIR(status.st_mode) else status.st_size, path.exists()))

    monkeypatch.setattr(os, "fsync", note)
    write_whole(path, b"12345")
    assert synced == [(5, False), ("folder", True)]


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    write_whole(path := tmp_path / "a.json", b"old")

    def fail():
        with drafting(path) as draft:
            draft.write_bytes(b"ne")
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        fail()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_replaced_file_keeps_its_mode_and_its_neighbours(tmp_path):
    (path := tmp_path / "a.yaml").touch(0o600)
    (tmp_path / "a.draft").write_text("the user's")
    write_whole(path, b"new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert (tmp_path / "a.draft").read_text() == "the user's"


def test_two_writers_at_once_do_not_mix(tmp_path):
    with drafting(path := tmp_path / ("a" * 255)) as draft:
        draft.write_bytes(b"slow")
        write_whole(path, b"quick")
    assert path.read_bytes() == b"slow"


@pytest.mark.parametrize("has_links", [True, False])
def test_a_taken_name_is_refused(tmp_path, monkeypatch, has_links):
    def refuse(*_arguments):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    write_whole(path := tmp_path / "a.csv", b"first", overwrite=False)
    with pytest.raises(FileExistsError):
        write_whole(path, b"second", overwrite=False)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"first"]
