"""A tiny kernel, on disks as containers and power cuts leave them."""

import errno
import importlib.util
import os
import pwd
import sys
import tempfile
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from support.processes import serve, wait_for
from uavsim import paths
from uavsim.cli.doctor import kernel_cache_check
from uavsim.sim.kernels.shortcuts import Shortcuts
from uavsim.sim.kernels.threads import usable_cores

SOURCE = "from uavsim.sim.kernels.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / "cache/uavsim"


@pytest.fixture
def compiles(tmp_path, cache, monkeypatch):
    """Runs the kernel as a new process would, and says whether it had to be compiled."""
    (file := tmp_path / "tiny.py").write_text(SOURCE)

    def run():
        spec = importlib.util.spec_from_file_location("tiny", file)
        monkeypatch.setitem(sys.modules, "tiny", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        double = module.double
        assert double(21) == 42
        assert not any(tmp_path.glob("__pycache__/*.nbi")), "that folder lacks our key"
        return not double.stats.cache_hits

    return run


def forbid_writing(monkeypatch, folder):
    """Root may write anywhere, whatever the mode."""
    usual = tempfile.TemporaryFile

    def temporary_file(*arguments, **options):
        if Path(options["dir"]).is_relative_to(folder):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return usual(*arguments, **options)

    monkeypatch.setattr(tempfile, "TemporaryFile", temporary_file)


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_file_is_compiled_again_once(compiles, cache, suffix, share):
    assert compiles()
    (file,) = cache.rglob(f"*.{suffix}")
    os.truncate(file, int(file.stat().st_size * share))
    assert "damaged files: 1" in kernel_cache_check().detail
    assert (compiles(), compiles(), kernel_cache_check().status) == (True, False, "ok")


@pytest.mark.parametrize("is_warm", [True, False])
def test_a_read_only_cache_is_used_and_a_spare_takes_the_rest(
    compiles, cache, monkeypatch, is_warm
):
    cache.mkdir(parents=True)
    assert not is_warm or compiles()
    forbid_writing(monkeypatch, cache)
    assert (compiles(), compiles()) == (not is_warm, False)
    assert "Read-only file system; kernels go to" in kernel_cache_check().detail


def test_it_runs_with_nowhere_to_write(compiles, tmp_path, monkeypatch):
    forbid_writing(monkeypatch, tmp_path)
    assert (compiles(), compiles()) == (True, True)
    assert "every start compiles" in kernel_cache_check().detail


def test_a_spare_that_others_can_write_is_not_used(compiles, cache, tmp_path):
    cache.parent.touch()
    (spare := tmp_path / f"uavsim-cache-{os.getuid()}").mkdir()
    spare.chmod(0o777)
    assert compiles()
    assert not any(spare.iterdir())


def test_it_runs_when_the_disk_fills(compiles, monkeypatch):
    def refuse(*_arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(IndexDataCacheFile, "save", refuse)
    assert compiles()


def test_a_user_without_a_home_has_folders(monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "RUSIM_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert (paths.cache_dir(), paths.home_dir()) == (Path("/.cache/uavsim"), Path("/.rusim"))


def test_each_owner_of_shortcuts_gets_the_code_for_its_own_types():
    total = numba.njit(lambda values: values[0] + values[1])
    for values in np.array([1.5, 2.0]), np.array([3, 4], np.int8), np.arange(4.0)[::2]:
        shortcuts = Shortcuts()
        assert [shortcuts[total](values) for _ in range(2)] == [sum(values)] * 2
        assert total in shortcuts


@pytest.mark.skipif(usable_cores() < 2, reason="one core has no use for a second process")
def test_the_process_that_helps_a_first_start_ends_with_the_server(cache):
    with serve() as server:
        server.expect("compiling")
        pid = server.popen.pid
        wait_for(Path(f"/proc/{pid}/task/{pid}/children").read_text, "the helper")
        server.popen.kill()
        wait_for(server.is_gone, "the helper to end")
    assert not any(cache.rglob("*_advance_drones*"))  # which it would have compiled last
