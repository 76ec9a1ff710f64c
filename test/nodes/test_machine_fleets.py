"""What the nodes of a real machine take from its fleet file and its profile."""

import pytest

from uavsim.chassis.profile_files import DEFAULT_PROFILE, load_profile, save_profile
from uavsim.errors import InputError
from uavsim.nodes.parking.machine import machine_fleets

WITH_MISSIONS = """
include: parking-valet
fleets:
  - {name: west, members: [agentId: front], mission: [drive: {lengthM: 1}]}
  - name: east
    members: [agentId: rear]
    start: {position: [5, 0]}
    mission: [drive: {lengthM: 1}]
agents:
  vehicles:
    - {agentId: front, vehicleId: vehicle.parking_robot.v1, spawnPose: {position: [-9, 0]}}
    - {agentId: rear, vehicleId: vehicle.parking_robot.v1}
    - {agentId: car, vehicleId: vehicle.passive_car.v1, spawnPose: {position: [10, 10], yawDeg: 90}}
"""


@pytest.fixture
def longer(tmp_path):
    usual = load_profile()
    body = usual.body.model_copy(update={"length_m": 1.9})
    save_profile(usual.model_copy(update={"body": body}), tmp_path / "longer.yaml")
    return str(tmp_path / "longer.yaml")


def read(folder, text, agent_id="", profile=DEFAULT_PROFILE):
    (folder / "fleet.yaml").write_text(text)
    return machine_fleets(str(folder / "fleet.yaml"), agent_id, profile)


def test_a_file_gives_the_garage_but_no_mission_and_no_job(tmp_path):
    config, (garage, shapes), _ = read(tmp_path, WITH_MISSIONS)
    assert ([one.mission for one in config.fleets], config.jobs) == ([(), ()], ())
    occupied = {bay.id: bay.occupied for bay in garage.bays}
    assert (occupied["16"], occupied["15"], len(shapes)) == (True, False, 2)
    assert garage.obstacles


def test_a_member_of_any_fleet_is_served_alone(tmp_path):
    config, setup, _ = read(tmp_path, WITH_MISSIONS, "rear")
    assert (config.agent_ids, config.mission, len(setup.shapes)) == (["rear"], (), 1)
    with pytest.raises(InputError, match="has no member 'car'"):
        read(tmp_path, WITH_MISSIONS, "car")


def test_a_lone_robot_has_the_shape_of_its_profile(longer):
    assert machine_fleets("", "ego", longer).setup.shapes == (load_profile(longer).shape,)


def test_a_robot_that_is_larger_than_the_file_says_is_refused(tmp_path, longer):
    with pytest.raises(InputError, match=r"rear is 1.6 by 1 m there, but 1.9 by 1 m in its"):
        read(tmp_path, WITH_MISSIONS, "rear", longer)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("fleet: {params: {safety.margin_m: -1}}", "safety.margin_m: should be"),
        ("fleet: {params: {safety.margn_m: 1}}", "safety.margn_m: .*Did you mean"),
        ("fleet: {params: {estimation.wheel_scale: 9}}", "estimation.wheel_scale: should be"),
        ("fleet: {members: [agentId: nobody]}", "fleet.members: no agent is named 'nobody'"),
        ("fleet: {members: [agentId: car]}", "fleet.members: 'car' should be a parking robot"),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(tmp_path, line, problem):
    with pytest.raises(InputError, match=f"fleet.yaml:2: .*{problem}"):
        read(tmp_path, f"include: parking-fleet\n{line}")
