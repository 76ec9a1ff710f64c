"""`rusim run` prints its results whatever happened, and exits with 3 if the run failed."""

import json

import pytest
import yaml

from parking.blocking import blocked

SHORT = ("--set", "sim.duration_s=0.2")
FOLLOWER = ("--set", "controller.profile=waypoint_follower")


def failure(ended):
    assert ended.exit_code == 3, ended.output
    assert json.loads(ended.stdout)["state_hash"]
    (line,) = (line for line in ended.stderr.splitlines() if line.startswith("failed: "))
    return line


@pytest.fixture
def scenario(tmp_path):
    def write(document):
        (tmp_path / "a.yaml").write_text(yaml.safe_dump(document))
        return tmp_path / "a.yaml"

    return write


def test_a_failed_mission(cli, scenario):
    path = scenario(blocked("ahead", 0.1))
    assert "mission[0]: blocked" in failure(cli("run", path))
    assert "blocked" in failure(cli("run", path, "--set", "sim.duration_s=5"))
    assert cli("run", path, *SHORT).exit_code == 0


def test_a_mission_that_outlasts_the_run(cli, monkeypatch):
    monkeypatch.setattr("uavsim.parking.participant.LONGEST_MISSION_S", 1.0)
    assert "has not ended after 1 s" in failure(cli("run", "parking-single"))


def test_a_route_that_is_not_finished(cli, monkeypatch):
    monkeypatch.setattr("uavsim.scenario.runtime.headless.USUAL_LIMIT_S", 1.0)
    assert "has not finished its route" in failure(cli("run", "corridor-demo"))
    assert cli("run", "corridor-demo", *SHORT).exit_code == 0


def test_a_route_that_a_collision_ends(cli, scenario):
    path = scenario(
        {
            "world": {"boxes": [{"position": [0, 1], "size": [1, 1, 0.2]}]},
            "route": {"waypoints": [[0, 0], [0, 3]]},
            "flags": {"sim.end_on_collision": True},
        }
    )
    assert "a collision ended the route" in failure(cli("run", path, *FOLLOWER))


def test_an_autopilot_that_ends_on_an_error(cli, monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("it broke")

    monkeypatch.setattr("uavsim.autopilot.pilot.Pilot.step", broken)
    assert "it broke" in failure(cli("run", "maze-autopilot", *SHORT))


def test_a_controller_whose_command_is_unusable(cli, tmp_path):
    (tmp_path / "bad.py").write_text(
        "from uavsim.sim.command import Command\n"
        "class Pilot:\n    def control(self, inputs): return Command(float('nan'))"
    )
    pilot = f"--controller=pilot={tmp_path}/bad.py:Pilot"
    assert "no usable command" in failure(cli("run", "maze-lockstep", pilot, *SHORT))
