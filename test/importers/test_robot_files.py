"""What is read from a robot's files, and what is refused."""

import functools
import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.robots import (
    AXLE,
    DIFF_DRIVE,
    LEFT_AND_RIGHT,
    REAR_AXLE,
    ROVER,
    SENSORS,
    STEERING,
    part,
    plugin,
    ray,
    read,
    scene_of,
    sensor,
    urdf,
    wheel,
)
from uavsim.errors import InputError
from uavsim.importers.entity_files import StaticModel, read_entity
from uavsim.importers.robots.reading import read_robot
from uavsim.importers.robots.report import robot_report
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.sim.vehicles.urdf.params import MOST_TRIANGLES_DRAWN, RobotParams
from uavsim.sim.world.model_text import decode_model

CONTROL = plugin("gz_ros2_control-system", "<parameters>control.yaml</parameters>")
REAR = "<left_joint>rear_left</left_joint><right_joint>rear_right</right_joint>"
PINS = """<left_steering_joint>left_pin</left_steering_joint>
<right_steering_joint>right_pin</right_steering_joint>"""
RING = "".join(
    wheel(f"w{n}", -0.15 * math.sin(yaw_rad), 0.15 * math.cos(yaw_rad), yaw_rad=yaw_rad)
    for n, yaw_rad in enumerate((0, math.tau / 3, -math.tau / 3))
)
SDF_WHEELS = "".join(
    f"""<link name="{side}"><pose>0 {y_m} 0 -1.5707963 0 0</pose><collision name="tyre">
  <geometry><cylinder><radius>0.05</radius><length>0.02</length></cylinder></geometry></collision>
</link><joint name="{side}" type="revolute"><parent>base</parent><child>{side}</child></joint>"""
    for side, y_m in (("left", 0.12), ("right", -0.12))
)
SDF = f"""<sdf version="1.6"><model name="made_up">
<link name="base"><collision name="box"><pose>-0.1 0 0.03 0 0 0</pose>
  <geometry><box><size>0.4 0.2 0.1</size></box></geometry></collision></link>
<link name="laser"><sensor name="top" type="gpu_lidar"><pose>0.05 0 0.2 0 0 0</pose>{ray()}
  <gz_frame_id>laser</gz_frame_id></sensor></link>
<joint name="laser" type="fixed"><parent>base</parent><child>laser</child></joint>
{SDF_WHEELS}
<plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">{LEFT_AND_RIGHT}
  <max_velocity>0.7</max_velocity></plugin></model></sdf>"""


def params_of(robot, **given):
    return RobotParams.parse(robot.settings | given)


def test_outline_axle_and_limits_come_from_the_file(tmp_path):
    robot = read(tmp_path, ROVER)
    own = params_of(robot)
    assert (own.length_m, own.width_m, own.height_m) == pytest.approx((0.4, 0.26, 0.13))
    assert robot.description.origin_m == pytest.approx((0.1, 0, 0.05))
    assert (own.drive, own.is_round, own.axle_ahead_m, own.track_m) == (
        "differential",
        0,
        0.1,
        0.24,
    )
    assert (own.top_speed_mps, own.top_reverse_mps, own.accel_mps2) == (0.5, 0.2, 1)
    assert math.radians(own.top_yaw_rate_degps) == pytest.approx(2)
    assert not robot.warnings
    line = ROVER[: ROVER.index("<max_linear_velocity>")].count("\n") + 1
    told = f"drive.max_speed_mps = 0.5  ({tmp_path}/robot.urdf:{line}: <max_linear_velocity>)"
    assert f"  {told}" in robot_report(robot)


def test_a_round_robot_is_round(tmp_path):
    drum = '<cylinder radius="0.2" length="0.1"/>'
    own = params_of(read(tmp_path, urdf(AXLE, shape=drum, middle="0 0 0.03")))
    assert (own.is_round, own.length_m, own.width_m, own.axle_ahead_m) == (True, 0.4, 0.4, 0)


CASTER = part("swivel", "-0.2 0 0", kind="continuous", extra='<axis xyz="0 0 1"/>') + wheel(
    "trailing", -0.02, 0, "swivel"
)
CLASSIC = "<max_wheel_acceleration>0.6</max_wheel_acceleration>"
ROS_1 = """<leftFrontJoint>left</leftFrontJoint><rightFrontJoint>right</rightFrontJoint>
<leftRearJoint>rear_left</leftRearJoint><rightRearJoint>rear_right</rightRearJoint>"""
MECANUM = """<front_left_joint>left</front_left_joint><front_right_joint>right</front_right_joint>
<back_left_joint>rear_left</back_left_joint><back_right_joint>rear_right</back_right_joint>"""
RATED = '<limit velocity="8" effort="1"/>'
PINS_LOCK_DEG = math.degrees(math.atan2(0.2, 0.2 / math.tan(0.7) + 0.12))
GZ_LOCK_DEG = math.degrees(math.atan(math.sin(0.5)))


@pytest.mark.parametrize(
    ("parts", "drive", "axle_m", "figures"),
    [
        ((AXLE, CASTER), "differential", 0, {}),
        ((RING,), "omni", 0, {"track_m": 0.3}),
        (
            (wheel("left", 0, 0.1, extra=RATED), wheel("right", 0, -0.1, extra=RATED)),
            "differential", 0, {"top_wheel_mps": 0.4, "top_yaw_rate_degps": math.degrees(4)},
        ),
        (
            (STEERING, REAR_AXLE), "ackermann", -0.2,
            {"wheelbase_m": 0.2, "lock_deg": PINS_LOCK_DEG},
        ),
        (
            (AXLE, plugin("libgazebo_ros_diff_drive.so", LEFT_AND_RIGHT + CLASSIC)),
            "differential", 0, {"accel_mps2": 0.6, "yaw_accel_degps2": math.degrees(5)},
        ),
        ((AXLE, REAR_AXLE, DIFF_DRIVE), "differential", 0, {}),
        ((AXLE, REAR_AXLE, plugin("gz-sim-diff-drive", LEFT_AND_RIGHT + REAR)), "skid", -0.1, {}),
        ((AXLE, REAR_AXLE, plugin("libgazebo_ros_skid_steer_drive.so", ROS_1)), "skid", -0.1, {}),
        ((AXLE, REAR_AXLE, plugin("gz-sim-mecanum-drive-system", MECANUM)), "omni", -0.1, {}),
        ((AXLE, REAR_AXLE, plugin("libgazebo_ros_planar_move.so")), "omni", 0, {}),
        ((plugin("gz-sim-velocity-control-system"),), "omni", 0, {}),
        (
            (STEERING, REAR_AXLE, plugin("gz-sim-ackermann-steering-system", REAR + PINS)),
            "ackermann", -0.2, {"lock_deg": GZ_LOCK_DEG, "steer_rate_degps": math.degrees(5)},
        ),
    ],
)  # fmt: skip
def test_each_drive_is_recognised(tmp_path, parts, drive, axle_m, figures):
    robot = read(tmp_path, urdf(*parts))
    own = params_of(robot)
    assert own.drive == drive
    assert own.axle_ahead_m - robot.description.origin_m[0] == pytest.approx(axle_m, abs=1e-6)
    assert {name: getattr(own, name) for name in figures} == pytest.approx(figures)


@pytest.mark.parametrize(
    ("parts", "kind", "parameters", "figures"),
    [
        (
            (AXLE,), "diff_drive_controller/DiffDriveController",
            """{left_wheel_names: [left], right_wheel_names: [right], linear.x.max_velocity: 0.9,
            linear: {x: {max_acceleration: .nan, max_deceleration: -3}},
            angular.z.max_velocity: 1, angular.z.has_velocity_limits: false}""",
            {"drive": "differential", "top_speed_mps": 0.9, "brake_mps2": 3, "accel_mps2": 5,
             "top_yaw_rate_degps": 180},
        ),
        (
            (AXLE, REAR_AXLE), "mecanum_drive_controller/MecanumDriveController",
            """{front_left_wheel_command_joint_name: left,
            rear_left_wheel_command_joint_name: rear_left,
            front_right_wheel_command_joint_name: right,
            rear_right_wheel_command_joint_name: rear_right}""",
            {"drive": "omni", "axle_ahead_m": 0},
        ),
        (
            (RING,), "omni_wheel_drive_controller/OmniWheelDriveController",
            "{wheel_names: [w0, w1, w2]}", {"drive": "omni"},
        ),
        (
            (STEERING, REAR_AXLE), "ackermann_steering_controller/AckermannSteeringController",
            """{traction_joints_names: [rear_right, rear_left],
            steering_joints_names: [right_pin, left_pin]}""",
            {"drive": "ackermann", "wheelbase_m": 0.2},
        ),
    ],
)  # fmt: skip
def test_ros2_control_is_read_from_its_file(tmp_path, parts, kind, parameters, figures):
    (tmp_path / "control.yaml").write_text(
        f"/**/controller_manager: {{ros__parameters: {{wheels: {{type: {kind}}}}}}}\n"
        f"/**:\n  wheels:\n    ros__parameters: {parameters}\n"
    )
    own = params_of(read(tmp_path, urdf(*parts, CONTROL)))
    assert {name: getattr(own, name) for name in figures} == pytest.approx(figures)


SWAPPED = "<left_joint>right</left_joint><right_joint>left</right_joint>"
SIDEWAYS = wheel("left", 0.1, 0, yaw_rad=math.pi / 2) + wheel("right", -0.1, 0, yaw_rad=math.pi / 2)


@pytest.mark.parametrize(
    ("text", "key", "value", "reason"),
    [
        (urdf(AXLE, REAR_AXLE), "drive.type", "omni", "skid.*mecanum"),
        (urdf(), "drive.type", "skid", "fewer than two wheels"),
        (urdf(SIDEWAYS), "drive.type", "differential", "do not roll along x"),
        (
            urdf(AXLE, plugin("diff_drive", SWAPPED)),
            "drive.type",
            "differential",
            "not on the left",
        ),
        (urdf(AXLE, DIFF_DRIVE, plugin("planar_move")), "drive.type", "omni", "another kind"),
        (urdf(AXLE, shape='<box size="400 0.2 0.1"/>'), "body.length_m", "0.4", "or equal to 30"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_guess_is_left_to_a_parameter(tmp_path, text, key, value, reason):
    robot = read(tmp_path, text)
    with pytest.raises(
        InputError, match=rf"{key}: is required, since .*robot.urdf:\d+: <.*{reason}"
    ):
        params_of(robot)
    params_of(robot, **{key: value})


@pytest.mark.parametrize(
    ("parts", "problem"),
    [
        ((part("arm", parent="nothing"),), "<joint name='arm'>: its parent 'nothing' is no link"),
        ((part("a", parent="b"), part("b", parent="a")), "form a loop"),
        ((part("base"),), "has the name of the one at"),
        (('<link name="loose"/>',), "no joint joins it"),
        ((part("arm", xyz="0,1 0 0"),), "<origin>: xyz should be 3 numbers"),
        ((part("arm", kind="Fixed"),), "its type should be"),
        ((part("odom"),), "no link may be named 'odom'"),
        ((part("arm", shape='<mesh filename="gone.stl"/>'),), "'gone.stl' was not found"),
        ((DIFF_DRIVE,), "<plugin name='drive'>: the robot has no joint 'left'"),
        ((AXLE, CONTROL), "<parameters>: 'control.yaml' was not found"),
        ((sensor("base", "ray", ray(-135, 135)),), "<horizontal>: .* in radians"),
        ((sensor("base", "ray", ray(samples=10**5)),), "lidar.beams: should be less"),
    ],
)
def test_a_broken_robot_is_refused_with_its_line(tmp_path, parts, problem):
    with pytest.raises(InputError, match=rf"robot\.urdf:\d+: .*{problem}"):
        read(tmp_path, urdf(*parts))


def test_a_missing_visual_mesh_is_a_warning_and_a_large_one_is_simplified(tmp_path):
    visual = '<visual><geometry><mesh filename="shell.obj"/></geometry></visual><collision>'
    text = urdf(AXLE).replace("<collision>", visual, 1)
    robot = read(tmp_path, text)
    assert re.search(r"robot\.urdf:3: .*collision shape is drawn", *robot.warnings)
    assert [one.shape for one in robot.description.links[0].visuals] == ["box"]
    side = 80
    points = [f"v {x / 200} {y / 200} 0.1" for x in range(side) for y in range(side)]
    starts = [1 + x * side + y for x in range(side - 1) for y in range(side - 1)]
    faces = [f"f {n} {n + side} {n + side + 1} {n + 1}" for n in starts]
    (tmp_path / "shell.obj").write_text("\n".join(points + faces))
    looks = decode_model(read(tmp_path, text).settings["robot.looks"])
    assert MOST_TRIANGLES_DRAWN / 3 < looks.triangle_count <= MOST_TRIANGLES_DRAWN
    corners_m = np.vstack([looks.corners_m(one) for one in looks.placements])
    assert corners_m.max(axis=(0, 1)) == pytest.approx((0.495, 0.395, 0.15), abs=0.01)


def test_of_several_sensors_one_is_simulated_and_the_rest_are_told(tmp_path):
    rings = "<vertical><samples>16</samples><min_angle>-1</min_angle></vertical>"
    robot = read(
        tmp_path,
        urdf(
            AXLE,
            part("down", rpy="0 0.5 0"),
            part("elbow", kind="prismatic"),
            sensor("down", "ray", ray(tag="ray"), "cliff"),
            sensor("base", "gpu_ray", ray(samples=50, tag="ray", more=rings), "dome"),
            sensor("base", "gpu_lidar", ray(samples=70) + "<topic>/scan</topic>", "front"),
            sensor("base", "contact"),
        ),
    )
    told = "\n".join(robot.notes.left_out)
    for words in (
        "'cliff'>: it is tilted",
        "sensor to 'dome'",
        "one level ring",
        "'contact' is not",
    ):
        assert words in told
    assert "<joint name='elbow'>: it stays rigid" in told
    lidars = [
        scene_of(robot, lidar__sensor=name).scene.agents[0].sensors.lidar
        for name in ("", "dome", "none")
    ]
    assert [lidar.fitted and lidar.beams for lidar in lidars] == [70, 50, False]
    with pytest.raises(InputError, match=r"lidar\.sensor: should be one of 'front', 'dome', none"):
        scene_of(robot, lidar__sensor="cliff")


def test_an_sdf_model_is_a_robot_and_lends_a_urdf_its_drive_and_sensors(tmp_path):
    alone = read(tmp_path, SDF, "robot.sdf")
    assert alone.description.in_body["laser"][:3, 3] == pytest.approx((0.15, 0, 0.25))
    assert params_of(alone).axle_ahead_m == pytest.approx(0.1)
    (tmp_path / "robot.urdf").write_text(urdf(AXLE, part("laser", "0.06 0 0.15"), part("hook")))
    both = read_robot([tmp_path / "robot.sdf", tmp_path / "robot.urdf"])
    assert "hook" in both.description.in_body
    assert both.description.sensors[0].pose[:3] == (0.06, 0, 0.15)
    assert params_of(both).top_speed_mps == params_of(alone).top_speed_mps == 0.7


def test_an_sdf_sensor_away_from_its_link_gets_a_frame_of_its_own(tmp_path):
    low = f'<sensor name="low" type="ray"><pose>0.1 0 0 0 0 1</pose>{ray()}</sensor></link>'
    described = read(tmp_path, SDF.replace("</link>", low, 1), "robot.sdf").description
    assert described.sensors[0].frame == "base/low"
    origins = {one.name: one.origin for one in described.links}
    assert origins["base/low"] == pytest.approx((0.1, 0, 0, 1, 0, 0))


def test_an_old_sdf_gives_its_axes_in_the_models_frame(tmp_path):
    old = SDF.replace("1.6", "1.4").replace("</joint>", "<axis><xyz>0 1 0</xyz></axis></joint>")
    own = params_of(read(tmp_path, old, "robot.sdf"))
    assert (own.drive, own.track_m) == ("differential", pytest.approx(0.24))


def test_a_sensors_figures_are_those_that_gazebo_would_give(tmp_path):
    depth = """<pose relative_to="base">0.3 0 0.2 0 0 0</pose>
    <camera><clip><near>0.05</near><far>8</far></clip></camera>
    <plugin><min_depth>0.1</min_depth><max_depth>100</max_depth></plugin>"""
    bias = "<noise><bias_mean>0.4</bias_mean><bias_stddev>0.3</bias_stddev></noise>"
    imu = f"<imu><linear_acceleration><x>{bias}</x></linear_acceleration></imu>"
    mast = part("mast", "0 0.1 0.5", "0 0 1")
    text = urdf(AXLE, mast, sensor("mast", "depth", depth), sensor("mast", "imu", imu))
    found = {one.kind: one for one in read(tmp_path, text).description.sensors}
    assert found["camera"].pose == pytest.approx((0.3, 0, 0.2, 0, 0, 0))
    assert [found["camera"].settings[f"depth.{end}_m"] for end in ("min", "max")] == ["0.1", "8"]
    assert found["imu"].settings["imu.accel_bias_mps2"] == "0.5"


def spawned(text):
    return read_entity(Path("resource_string"), text)


def test_what_is_spawned_is_a_robot_if_it_can_drive(tmp_path):
    (file := tmp_path / "table.urdf").write_text(urdf())
    for table in (read_entity(file), spawned(urdf())):
        assert decode_model(table.text).triangle_count == 12
    assert isinstance(spawned(SDF.replace("diff-drive", "other")), StaticModel)
    assert params_of(spawned(SDF.replace("diff-drive", "velocity-control"))).drive == "omni"


def test_the_users_parameters_win_and_no_robot_shows_through_another(tmp_path):
    (tmp_path / "rover.urdf").write_text(ROVER)
    (tmp_path / "bare.urdf").write_text(urdf(AXLE))
    (tmp_path / "scene.yaml").write_text("""
world: {trackId: track.custom.v1}
vehicle: {urdf: rover.urdf, params: {drive.accel_mps2: 0.3}}
sensors: {imu.rate_hz: 20, imu.enabled: false}
agents:
  vehicles:
    - {agentId: scenes}
    - {agentId: own, urdf: rover.urdf, params: {lidar.beams: 12}}
    - {agentId: bare, urdf: bare.urdf}
    - {agentId: built_in, vehicleId: vehicle.ks0223.v1}
""")
    load_scenario(str(tmp_path / "scene.yaml")).start(runtime := Runtime())
    agents = runtime.scene.agents
    assert [one.sensors.lidar.fitted and one.sensors.lidar.beams for one in agents] == [
        90,
        12,
        0,
        0,
    ]
    assert [one.camera.width for one in agents] == [32, 32, 96, 96]
    assert [one.params.top_speed_mps for one in agents] == [0.5, 0.5, 2, 0.73]
    assert {one.params.accel_mps2 for one in agents} == {0.3}
    assert not any(one.sensors.imu.fitted for one in agents)


_PIECES = re.compile(r'(?<=")[^"<>=]*(?="[ />])|(?<=>)[^<>\s]+(?=<)|<[a-z_]+ [^<>]*/>')
_ODD = ("", "0", "-1", "1e308", "-1e308", "nan", "1e-320", "0 0 0", "1e300 1e300 1e300", "9 9 9")
_ODD += ("base", "left", "odom", "/x", "revolute", "continuous", "ray", "imu", "camera", "é")
_SAMPLES = (
    ROVER,
    SDF,
    urdf(STEERING, REAR_AXLE, CASTER, SENSORS, plugin("gz-sim-ackermann-steering", REAR + PINS)),
)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.sampled_from(_SAMPLES), st.randoms(use_true_random=True))
def test_a_damaged_robot_is_read_or_refused(text, random):
    for _ in range(random.randint(1, 3)):
        piece = random.choice(list(_PIECES.finditer(text)))
        text = text[: piece.start()] + random.choice(_ODD) + text[piece.end() :]
    try:
        if not isinstance(robot := spawned(text), StaticModel):
            robot_report(robot)
            params_of(robot)
    except InputError as error:
        if not re.search(r"resource_string:\d+: |drive\.wheelbase_m", str(error)):
            raise


@functools.cache
def _rover_description():
    return spawned(ROVER).description.text()


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.randoms(use_true_random=True))
def test_a_damaged_description_is_built_or_refused(random):
    text = _rover_description()
    piece = random.choice(list(re.finditer(r'"[^"]*"|-?[\d.]+(e-\d+)?', text)))
    odd = random.choice(('"base"', '""', '"x"', "null", "0", "1e308", "NaN", "[]", '"map"'))
    try:
        own = RobotParams.parse(
            {"robot.description": text[: piece.start()] + odd + text[piece.end() :]}
        )
    except InputError:
        return
    assert np.isfinite(list(own.description.in_body.values())).all()
