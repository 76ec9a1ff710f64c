import math
from collections import Counter

import pytest

from uavsim.chassis import cia
from uavsim.chassis.devices import Drive
from uavsim.chassis.emulated_drives import EmulatedDrives
from uavsim.control.messages import ALIGN, MOVE, STOP, ChassisCommand
from uavsim.control.wheel_kinematics import fit_twist
from uavsim.geometry.planar import Twist2D

MOTIONS = {
    "straight": (Twist2D(0.8), 0.0),
    "reversing": (Twist2D(-0.5), 0.0),
    "left": (Twist2D(0.5, 0.0, 0.3), 0.0),
    "right": (Twist2D(0.5, 0.0, -0.3), 0.0),
    "crab": (Twist2D(0.0, 0.4), math.pi / 2),
    "spin": (Twist2D(0.0, 0.0, 0.5), 0.0),
}
UNUSUAL = {
    "wheels.0.traction.node": 10,
    "clamps.1.node": 1,
    "wheels.1.steering.direction": -1,
    "wheels.2.encoder.direction": -1,
    "wheels.2.encoder.zero_counts": 7,
    "motion.velocity_scale": 0.1,
    "motion.new_target": "continuous",
    "pdos.command": ["target", "mode", "controlword"],
    "pdos.status": ["mode_display", "current", "statusword", "error_code"],
    "pdos.feedback": ["position", "velocity"],
}


@pytest.mark.parametrize("values", [{}, UNUSUAL], ids=["shipped", "unusual"])
@pytest.mark.parametrize("motion", MOTIONS)
def test_a_twist_reaches_the_wheels_and_comes_back(make_rig, changed, motion, values):
    profile, (twist, beta_rad) = changed(values), MOTIONS[motion]
    rig = make_rig(profile, angle_rad=-0.4).drive(twist, beta_rad, number=7)
    assert fit_twist(profile.geometry, rig.angles_rad, rig.speeds_mps) == pytest.approx(
        twist, abs=2e-4
    )
    feedback = rig.feedback()
    assert feedback.twist_in_body == pytest.approx(twist, abs=2e-4)
    assert (feedback.number, feedback.aligned, feedback.refusal) == (7, True, "")
    assert feedback.beta_rad == pytest.approx(beta_rad)


def test_the_bytes_of_a_mirrored_wheel(rig):
    rig.drive(Twist2D(0.5))
    last = {frame.id: frame.data.hex(" ") for _, frame in rig.sent}
    assert (last[0x201], last[0x202]) == ("0f 00 90 d0 03 00", "0f 00 70 2f fc ff")


def test_running_uses_the_robots_ids_and_no_others(rig):
    rig.drive()
    rig.sent, rig.heard = [], []
    rig.run(1.0)
    guards = set(range(0x701, 0x70B))
    assert {frame.id for _, frame in rig.sent if frame.remote} == guards
    assert {frame.id for _, frame in rig.sent if not frame.remote} == set(range(0x201, 0x20B))
    assert {frame.id for frame in rig.heard} == {
        *range(0x181, 0x18F),
        *range(0x281, 0x28B),
        *guards,
    }


@pytest.mark.parametrize("step_ms", [2, 5, 10])
def test_the_schedule_fits_the_bridge_in_every_phase(make_rig, step_ms):
    rig = make_rig(step_ms=step_ms).drive()
    start_ms = rig.now_ms
    rig.run(2.0)
    ids = Counter(frame.id for at_ms, frame in rig.sent if at_ms > start_ms)
    assert (ids[0x201], ids[0x205], ids[0x209], ids[0x701], ids.total()) == (50, 50, 25, 40, 850)
    rig.drives.inject("drive_reboot", 2, rig.now_s)
    rig.run(0.1).drive(number=2)
    waiting, last_ms = 0.0, 0
    for at_ms, _ in rig.sent:  # a queue that drains at 450 frames a second
        waiting, last_ms = max(waiting - 0.45 * (at_ms - last_ms), 0) + 1, at_ms
        assert waiting <= 10


def test_a_late_loop_does_not_flood_the_bridge(rig):
    rig.drive().host_alive = False
    rig.run(0.06)
    assert 0 < len(rig.driver.update(rig.now_s).frames) <= 11


@pytest.mark.parametrize("step_ms", [2, 10])
def test_the_twist_belongs_to_its_time(make_rig, step_ms):
    rig = make_rig(step_ms=step_ms).drive(Twist2D(0.1))
    rig.command = rig.command._replace(twist_in_body=Twist2D(1.0))
    truth = {rig.now_ms: sum(rig.speeds_mps) / 4}
    for _ in range(40):
        rig.step()
        truth.setdefault(rig.now_ms // 10 * 10, sum(rig.speeds_mps) / 4)
        feedback = rig.feedback()
        assert feedback == rig.feedback()
        assert -1e-9 < rig.now_s - feedback.time_s < 0.01
        assert feedback.twist_in_body.vx_mps == pytest.approx(truth[round(feedback.time_s * 1000)])


@pytest.mark.parametrize(
    ("fault", "node"), [("drive_fault", 1), ("drive_silent", 1), ("encoder_silent", 11)]
)
def test_odometry_sees_the_braking_after_a_fault(rig, fault, node):
    rig.drive().drives.inject(fault, node, rig.now_s)
    true_m = seen_m = 0.0
    before = rig.feedback()
    for _ in range(100):
        after = rig.run(0.01).feedback()
        reporting_mps = rig.speeds_mps[1:] if "silent" in fault else rig.speeds_mps
        true_m += 0.01 * sum(reporting_mps) / len(reporting_mps)
        seen_m += (after.time_s - before.time_s) * after.twist_in_body.vx_mps
        before = after
    assert true_m > 0.15
    assert seen_m == pytest.approx(true_m, abs=0.001)
    assert before.wheel_speeds_mps == (0, 0, 0, 0)


def test_the_arms_close_hold_and_open(rig):
    rig.enable().command = ChassisCommand(clamp=True)
    rig.run(1.0).command = ChassisCommand()
    held = rig.run(0.2).clamp
    assert 0.3 < held == rig.run(0.5).clamp < 0.7
    assert rig.feedback().clamp_position == pytest.approx(held)
    for closed in (True, False):
        rig.command = ChassisCommand(clamp=closed)
        assert rig.run(2.4).feedback().clamp_position == rig.clamp == float(closed)


def test_joints_are_in_si_units(rig):
    before = rig.drive(Twist2D(0.3, 0.3), math.pi / 4).driver.joints()
    names, positions, velocities = rig.run(1.0).driver.joints()
    assert names[1::4] == ("front_right_traction", "front_right_steering", "right_clamp")
    speed_mps = math.hypot(0.3, 0.3)
    assert positions[1] - before.positions[1] == pytest.approx(speed_mps, abs=1e-4)
    assert positions[4:] == pytest.approx([math.pi / 4] * 4 + [0, 0], abs=2e-4)
    assert velocities == pytest.approx([speed_mps] * 4 + [0] * 6, abs=1e-4)


@pytest.mark.parametrize("asked_mps", [1.19, 1.2, 1.21, 1e9])
def test_no_wheel_is_asked_for_more_than_its_top_speed(rig, asked_mps):
    rig.drive(Twist2D(asked_mps))
    data = next(frame.data for _, frame in reversed(rig.sent) if frame.id == 0x201)
    assert int.from_bytes(data[2:], "little") == round(min(asked_mps, 1.2) * 500_000)


@pytest.mark.parametrize(
    "command",
    [
        ChassisCommand(MOVE, 0.0, Twist2D(math.nan), number=1),
        ChassisCommand(9),
        ChassisCommand(STOP),
    ],
)
def test_a_stop_or_a_bad_command_halts_without_a_fault(rig, command):
    rig.drive().command = command
    assert rig.run(0.6).speeds_mps == [0] * 4
    assert bool(rig.feedback().refusal) == (command.mode != STOP)
    assert rig.driver.status().state == "enabled"


def test_an_align_during_the_enable_waits_for_it(rig):
    rig.connect().driver.enable(rig.now_s)
    rig.command = ChassisCommand(ALIGN, number=3)
    rig.until(lambda: rig.feedback().refusal or rig.feedback().aligned)
    assert (rig.feedback().refusal, rig.driver.status().state) == ("", "enabled")


def test_one_drive_can_be_moved_slowly_by_itself(profile):
    drives, drive = EmulatedDrives(profile), Drive(profile, 5, speed_share=0.1)
    angles_rad = []
    for tick in range(200):
        now_s = tick / 100
        frames = [drive.setup_frame(now_s)]
        if drive.set_up:
            step = drive.run(250_000) if drive.state == cia.ENABLED else drive.power_up()
            frames = [drive.guard_request(now_s), step]
        drives.sense(drives.wheel_angles_rad, drives.wheel_speeds_mps, 0.0)
        replies = [reply for frame in frames if frame for reply in drives.receive(frame, now_s)]
        for reply in replies + drives.update(now_s):
            drive.receive(reply, now_s)
        angles_rad.append(drives.wheel_angles_rad)
    assert math.degrees(angles_rad[199][0] - angles_rad[99][0]) == pytest.approx(9.0)
    assert angles_rad[199][1:] == (0, 0, 0)
