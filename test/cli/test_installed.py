"""uavsim installed away from the checkout. Its dependencies are borrowed, so nothing is fetched."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import requests
from numba.core.caching import UserProvidedCacheLocator

from support.processes import ROOT, Process
from uavsim.client import SimClient
from uavsim.paths import cache_dir
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.sweep.kit import installation

EVERY_SCENARIO = """
import json, sys
from typer.testing import CliRunner
import uavsim
from uavsim.cli.main import app
from uavsim.paths import config_dir
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.sweep.kit import installation

options = ["--set", "sim.duration_s=0.5", "--controller", f"pilot={sys.argv[1]}:Pilot"]
runs = {
    name: CliRunner().invoke(app, ["run", name, *options], catch_exceptions=False).stdout
    for name in shipped_scenarios()
}
ticks = {name: json.loads(printed)["ticks"] for name, printed in runs.items()}
print(json.dumps([uavsim.__file__, str(config_dir()), ticks, installation()["uavsim"]]))
"""


def call(*command, **options):
    ended = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that edits count and ignored files do not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("src", "config", "examples"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy2(ROOT / name, folder)
    own = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add everything"]):
        call(*git, *words, cwd=folder, env=own)
    return folder


def lend_kernels(package, cache):
    """Numba files a kernel under its source's folder and time. Equal text gives equal code."""
    subfolder = UserProvidedCacheLocator.get_suitable_cache_subpath
    renamed = {}
    for file in package.rglob("*.py"):
        original = ROOT / "src/uavsim" / file.relative_to(package)
        if original.is_file() and original.read_bytes() == file.read_bytes():
            shutil.copystat(original, file)
            renamed[subfolder(str(original))] = subfolder(str(file))
    for folder in cache_dir().glob("*/*"):
        if folder.name in renamed:
            shutil.copytree(folder, cache / "uavsim" / folder.parent.name / renamed[folder.name])


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_an_installed_copy_serves_and_runs_every_scenario(repository, tmp_path):
    venv.create(prefix := tmp_path / "venv", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))
    borrowed = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    (site / "borrowed.pth").write_text("\n".join(borrowed))  # their own .pth files are not read
    away = {"PYTHONPATH": "", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    there = {"cwd": tmp_path, "env": os.environ | away}
    python, offline = prefix / "bin/python", ["--no-deps", "--no-index", "--no-build-isolation"]
    source = f"git+{repository.as_uri()}"
    call(python, "-m", "pip", "install", *offline, "-I", "--no-compile", source, **there)
    # A wheel holds the same bytes, so what follows is true of both.
    call(python, "-m", "pip", "wheel", *offline, repository, **there)
    shutil.unpack_archive(*tmp_path.glob("uavsim-*.whl"), tmp_path / "wheel", "zip")
    assert contents(tmp_path / "wheel/uavsim") == contents(site / "uavsim")
    for name in ("METADATA", "entry_points.txt"):
        ours, theirs = (next(at.glob(f"uavsim-*/{name}")) for at in (site, tmp_path / "wheel"))
        assert ours.read_bytes() == theirs.read_bytes()

    package = site / "uavsim"
    for folder, copy in (
        (repository / "src/uavsim", package),
        (repository / "config", package / "config"),
        (repository / "examples", package / "examples"),
    ):
        files = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
        assert [file for file in files if not (copy / file).is_file()] == []
    lend_kernels(package, tmp_path / "cache")

    found = call(python, "-c", "import sim_client.http_client as it; print(it.__file__)", **there)
    assert Path(found.strip()).is_relative_to(site)
    printed = call(python, "-c", EVERY_SCENARIO, ROOT / "examples/pilot.py", **there)
    assert json.loads(printed) == [
        str(package / "__init__.py"),
        str(package / "config"),
        dict.fromkeys(shipped_scenarios(), 50),
        installation()["uavsim"],  # so a cluster may mix clones and wheels
    ]
    serve = ["env", "-C", tmp_path, prefix / "bin/rusim", "serve", "--port=0", "--scenario=maze"]
    with Process(serve, **away) as process, SimClient(process.url()) as client:
        assert client.step({"throttle": 1})["frame"]["dataBase64"]
        listed = requests.get(process.operator_url() + "/api/scenarios").json()["items"]
        assert Path(listed[-1]["filePath"]).is_relative_to(package)
