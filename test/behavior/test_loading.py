"""Users' own services, through the command line."""

import os
import re
import shlex

import pytest

from support.processes import ROOT, rusim, rusim_run
from support.services import own_registry
from uavsim.behavior.framework.registry import BehaviorServiceRegistry, load_files
from uavsim.errors import InputError

EXAMPLES = ROOT / "examples/behavior"
SERVICE = (EXAMPLES / "speed_advice.py").read_text(encoding="utf-8")
PAGE = (ROOT / "docs/guides/v2x/behavior.md").read_text(encoding="utf-8")


def test_the_page_shows_the_tutorials_files():
    assert len(SERVICE.splitlines()) <= 40
    for name in ("speed_advice.py", "advice.yaml", "slow_down.yaml"):
        assert (EXAMPLES / name).read_text(encoding="utf-8") in PAGE


def test_the_tutorials_commands_do_what_the_page_says():
    commands = re.findall(r"^rusim run (examples/.*) --json$", PAGE.replace("\\\n", ""), re.M)
    plain, slower, attacked = (rusim_run(*shlex.split(command)) for command in commands)
    for results in (plain, slower, attacked):
        assert (results["collisions"], results["service_failures"]) == (0, [])
        assert results["vehicles"]["through"] == 2
    # Half the speed over the 160 m within range, where 20 s at a quarter of it lose 15 s.
    assert slower["mean_delay_s"] - plain["mean_delay_s"] == pytest.approx(160 / 4 - 160 / 8, abs=4)
    assert attacked["mean_delay_s"] - plain["mean_delay_s"] == pytest.approx(15, abs=2)
    assert attacked["attacks"][0]["effect"]["rewritten"] == 20 / 0.05


def test_an_installed_package_brings_its_service_and_a_broken_one_does_no_harm(tmp_path):
    (tmp_path / "advice.py").write_text(SERVICE.replace("@BehaviorServiceRegistry.register\n", ""))
    (info := tmp_path / "advice-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: advice\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[uavsim.behavior]\nbroken = advice_gone\nadvice = advice:SpeedAdvice\n"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    arguments = (EXAMPLES / "advice.yaml", "--set", "sim.duration_s=1", "--json")
    ended = rusim("run", *arguments, PYTHONPATH=path)
    assert ended.returncode == 0, ended.stderr
    assert '"sent": 20' in ended.stdout
    assert "advice_gone does not load" in ended.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [(None, "no such Python file"), ("def (", "SyntaxError"), ("\n1 / 0", r"own\.py:2")],
)
def test_a_file_that_does_not_load_is_named(tmp_path, text, said):
    if text:
        (tmp_path / "own.py").write_text(text)
    with pytest.raises(InputError, match=rf"own\.py: .*{said}"):
        load_files([tmp_path / "own.py"])


def test_a_file_that_failed_can_be_mended_and_loaded_again(tmp_path, monkeypatch):
    own_registry(monkeypatch)
    (file := tmp_path / "мой 服务.v2.py").write_text(SERVICE + "raise SystemExit\n", "utf-8-sig")
    with pytest.raises(InputError, match="SystemExit"):
        load_files([file])
    file.write_text(SERVICE + "_ = SystemExit  \n", "utf-8-sig")  # of the same size
    load_files([file])
    assert "speed_advice" in BehaviorServiceRegistry.names()
    assert list(tmp_path.iterdir()) == [file]
