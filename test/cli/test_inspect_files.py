"""`rusim inspect FILE`."""

from support.processes import ROOT
from support.robots import AXLE, REAR_AXLE, ROVER, urdf

XACRO = ROVER.replace(
    '<robot name="made_up">',
    '<robot name="$(arg name)" xmlns:xacro="http://www.ros.org/wiki/xacro">',
)


def test_it_tells_of_a_robot_and_of_a_scenario_that_names_it(cli, tmp_path):
    (file := tmp_path / "rover.xacro").write_text(XACRO)
    told = cli.table("inspect", file, "name:=rover")
    assert "Robot rover, with 7 links" in told
    assert f"lidar.beams = 90  ({file}:" in told
    (scene := tmp_path / "scene.yaml").write_text(
        "vehicle: {urdf: rover.xacro, xacroArgs: {name: rover}}"
    )
    assert cli.json("inspect", scene) == [told.splitlines()]


def test_it_tells_what_the_user_has_to_decide(cli, tmp_path):
    (file := tmp_path / "four.urdf").write_text(urdf(AXLE, REAR_AXLE))
    assert "Still needed:\n  drive.type, since" in cli.table("inspect", file)
    assert "gone.urdf" in cli.error("inspect", tmp_path / "gone.urdf")


def test_it_names_what_nav2_would_miss_and_what_the_scenario_misspells(cli, tmp_path):
    (tmp_path / "rover.urdf").write_text(ROVER)
    (scene := tmp_path / "scene.yaml").write_text(
        "vehicle: {urdf: rover.urdf}\nagents: {vehicles: [{spawnPose: {yaw: 1.57}}]}"
    )
    robot, scenario = cli.table("inspect", scene).split("\n\n")
    assert "there is no base_footprint" in robot
    assert "spawnPose.yaw" in scenario


def test_it_tells_of_a_world(cli, tmp_path):
    box = "<collision name='c'><geometry><box/></geometry></collision>"
    (file := tmp_path / "room.sdf").write_text(
        f"<sdf><world name='w'><model name='crate'><link name='l'>{box}</link></model>"
        "</world></sdf>"
    )
    assert "  crate" in cli.table("inspect", file)


def test_the_example_of_the_guide_has_nothing_left_out(cli):
    told = cli.table("inspect", ROOT / "examples/gazebo/scenario.yaml")
    assert "Read: 6 models" in told
    assert "drive.type = differential" in told
    assert "Left out" not in told
    assert "Nav2" not in told
