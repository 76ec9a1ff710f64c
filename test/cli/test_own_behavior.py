import pytest

from support.processes import rusim, serve, wait_for

SERVICE = """
from pathlib import Path

from uavsim.behavior import BehaviorServiceRegistry


@BehaviorServiceRegistry.register
class Fragile:
    service_type, priority, capability_bindings = "fragile", 10, {}

    def __init__(self, breaks: bool = False):
        self.breaks = breaks

    def on_attach(self, owner):
        self.owner = owner
        Path(__file__).with_name("attached").touch()

    def process(self, messages):
        if self.breaks:
            raise ValueError("it broke")

    def get_state(self):
        return None

    def on_detach(self):
        Path(__file__).with_name("detached").touch()
"""
SCENARIO = """
include: intersection-aim
flags: {sim.duration_s: 15}
scenario:
  rsu_list:
    - {id: 1, behavior_services: [{type: aim_server, debug: true}]}
    - {id: 2, position: [20, 20], behavior_services: [{type: fragile}]}
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "own.py").write_text(SERVICE)
    (tmp_path / "own.yaml").write_text(SCENARIO)
    return tmp_path / "own.yaml", "--behavior", tmp_path / "own.py"


def test_failures_and_debug_lines_go_to_stderr(files):
    ended = rusim("run", *files, "--set", "services.fragile.breaks=true", "--no-json")
    assert ended.returncode == 3, ended.stderr
    assert "failed: the service fragile raised an error" in ended.stderr
    assert "on rsu-2, service fragile failed" in ended.stderr
    assert "reservation 1 for car-" in ended.stderr
    assert "on rsu-2 at 0 s: ValueError: it broke" in ended.stdout
    assert "reservation 1" not in ended.stdout


def test_serve_detaches_services_when_it_ends(files, tmp_path):
    with serve("--scenario", *map(str, files)) as process:
        process.url()
        wait_for((tmp_path / "attached").exists, "the service to attach")
        assert not (tmp_path / "detached").exists()
        process.interrupt()
        wait_for(process.is_gone, "the server to end", 5)
    assert (tmp_path / "detached").exists()
