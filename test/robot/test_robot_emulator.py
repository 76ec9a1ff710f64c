"""`rusim robot emulate`, through plain sockets and through the link."""

import asyncio
import io
import socket
import time

import pytest
from PIL import Image

from support.processes import wait_for
from support.robot import emulated_robot
from uavsim.autopilot.actions import Decision
from uavsim.cli.options import make_runtime
from uavsim.errors import InputError
from uavsim.robot.emulated import EmulatedRobot
from uavsim.robot.firmware import Firmware
from uavsim.robot.link import RobotLink
from uavsim.sim.command import DISCRETE_ACTIONS


@pytest.fixture(scope="module")
def robot():
    with emulated_robot() as robot:
        yield robot


def say(robot, command):
    with socket.create_connection((robot.host, robot.port)) as line:
        line.sendall(command)


def test_a_sweep_measures_both_walls_and_the_servo_can_be_held(robot):
    assert robot.http.post("/api/ultrasonic/auto-scan", json={"enabled": True}).json()["ok"]
    wait_for(lambda: robot.telemetry()["ultrasonic"]["scan"]["right_cm"], "the sweep")
    scan = robot.telemetry()["ultrasonic"]["scan"]
    assert scan["left_cm"] + scan["right_cm"] == pytest.approx(60 - 15, abs=3)  # less the body
    robot.http.post("/api/ultrasonic/position", json={"angleDeg": 90})
    wait_for(lambda: robot.telemetry()["ultrasonic"]["scan_servo_angle_deg"] == 90, "the servo")
    assert not robot.telemetry()["config"]["auto_scan_enabled"]


def test_the_matrix_shows_what_it_is_told_and_bad_requests_change_nothing(robot):
    frame = "0f" * 16
    robot.http.post("/api/led/custom", json={"frame_hex": frame})
    wait_for(lambda: robot.telemetry()["led"]["frame_hex"] == frame, "the frame")
    for path, body in (
        ("led/pattern", b'{"pattern": "frown"}'),
        ("led/custom", b'{"frameHex": "0f"}'),
        ("config", b'{"cameraSpeedPercent": 5, "driveSpeedPercent": 101}'),
        ("ultrasonic/position", b'{"angleDeg": NaN}'),
        ("config", b"[" * 5000),
    ):
        assert robot.http.post(f"/api/{path}", content=body).status_code == 400
    assert robot.http.post("/api/led/clear", headers={"Origin": "null"}).status_code == 403
    telemetry = robot.telemetry()
    assert (telemetry["led"]["mode"], telemetry["config"]["camera_speed_percent"]) == ("custom", 70)


def test_stock_motors_run_on_after_the_client_has_gone(robot):
    with socket.socket(type=socket.SOCK_DGRAM) as camera:
        camera.bind((robot.host, robot.camera_port))
        camera.settimeout(10)
        say(robot, b"DirLeft")
        picture = Image.open(io.BytesIO(camera.recv(65_536)))
    assert (picture.format, picture.size) == ("JPEG", (320, 240))
    time.sleep(0.7)
    assert robot.truth()["yaw_rate_radps"] > 1
    say(robot, b"DirStop")
    robot.wait_until_still()


def test_action_3_turns_left_and_positive_steer_turns_right(robot):
    async def run():
        async with RobotLink(robot.host, robot.port, robot.addon_port, robot.camera_port) as link:
            for name, key, sign in (
                (list(DISCRETE_ACTIONS)[3], "yaw_rate_radps", 1),
                (Decision.continuous(0.5, 1.0).name, "yaw_rate_radps", -1),
                ("CamRight", "camera_pan_deg", 1),
            ):
                while sign * (await asyncio.to_thread(robot.truth))[key] < 1:
                    await link.send(name)

    asyncio.run(asyncio.wait_for(run(), 20))
    robot.wait_until_still()


def test_patched_firmware_stops_by_itself_and_a_collision_is_printed():
    with emulated_robot("--firmware", "patched") as robot:
        say(robot, b"DirBack#1000;")
        robot.process.expect("collision 1 at")
        say(robot, b"DirForward")
        wait_for(lambda: robot.truth()["speed_mps"] > 0.2, "it to drive")
        robot.wait_until_still()
        assert robot.truth()["collisions"] == 1


def test_another_vehicle_is_refused():
    scene = make_runtime(None, None, "quadrotor-hover", None, None, None).require_scene()
    with pytest.raises(InputError, match=r"should be vehicle\.ks0223\.v1"):
        EmulatedRobot(scene, Firmware(is_patched=False))
