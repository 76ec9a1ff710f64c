import math

import pytest

from support.scenes import CORRIDOR, KS0223, start, state_of, step, track_of
from uavsim.geometry.pose import Twist
from uavsim.sim.command import Command

TOP_MPS = 0.73


def on_open_ground(step_s, **flags):
    return start(track_of(), vehicle_id=KS0223, flags={"sim.step_s": str(step_s), **flags})


def pwm(left, right):
    return Command(extensions={"drive.left_pwm_norm": left, "drive.right_pwm_norm": right})


def test_speed_ramps_at_four_metres_a_second_squared():
    runtime = on_open_ground(0.1)
    speeds = [state_of(step(runtime, Command(1.0))).speed_mps for _ in range(3)]
    assert speeds == pytest.approx([0.4, TOP_MPS, TOP_MPS])


@pytest.mark.parametrize(("brake", "slowing_mps2"), [(0.0, 4.0), (1.0, 6.5)])
def test_slowing(brake, slowing_mps2):
    runtime = on_open_ground(0.1)
    step(runtime, Command(1.0), times=3)
    assert state_of(step(runtime, Command(brake=brake))).speed_mps == pytest.approx(
        TOP_MPS - slowing_mps2 / 10
    )
    assert state_of(step(runtime, Command(brake=brake))).speed_mps == 0


def test_full_brake_beats_full_throttle():
    assert state_of(step(on_open_ground(1), Command(1.0, 1.0, 1.0))).pose[:4] == (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("command", "yaw_rate_degps"),
    [
        (Command(0.0, 1.0), -180),
        (Command(0.5, -0.25), 45),
        (pwm("0.2", "0.6"), 36),
        (pwm(1, -1)._replace(steer=-1.0), -180),
        (Command(steer=0.5, extensions={"drive.right_pwm_norm": 1}), -90),
        (Command(twist=Twist(0.1, 0, 0, 1.0)), math.degrees(1)),
    ],
)
def test_turning(command, yaw_rate_degps):
    assert math.degrees(state_of(step(on_open_ground(1), command)).spin_radps[2]) == pytest.approx(
        yaw_rate_degps
    )


def test_a_steady_twist_is_an_exact_circle():
    runtime, command = on_open_ground(0.5), Command(twist=Twist(0.3, 0, 0, 0.6))
    centres = [state_of(step(runtime, command)).pose.shifted(0, 0.5)[:2] for _ in range(30)]
    assert max(math.dist(centre, centres[0]) for centre in centres) < 1e-12


def test_a_twist_beyond_the_motors_keeps_its_curve():
    state = state_of(step(on_open_ground(1), Command(twist=Twist(3.0, 0, 0, 3.0))))
    assert state.speed_mps == pytest.approx(state.spin_radps[2])
    assert state.telemetry["drive.right_pwm_norm"] == pytest.approx(1)


def test_uneven_motors_bend_throttle_but_not_a_twist():
    open_loop, closed_loop = (
        state_of(step(on_open_ground(1, **{"randomisation.motors": "heavy"}), command))
        for command in (Command(0.5), Command(twist=Twist(0.3)))
    )
    assert 1e-3 < abs(open_loop.spin_radps[2]) <= 0.05 * math.pi
    assert (closed_loop.speed_mps, closed_loop.spin_radps[2]) == pytest.approx((0.3, 0))


def test_telemetry_at_rest_and_flat_out():
    runtime = start(CORRIDOR)
    assert state_of(step(runtime)).telemetry == pytest.approx(
        {
            "drive.left_pwm_norm": 0,
            "drive.right_pwm_norm": 0,
            "sensor.speedometer.mps": 0,
            "sensor.ultrasonic.front.m": 0.85 + 0.29 - 0.23,
            **{f"sensor.line_tracker.s{n}_norm": 1 - abs(n - 3) * 0.04 / 0.12 for n in range(1, 6)},
            "power.battery.voltage_v": 8.4,
            "power.battery.current_a": 1 / 8.4,
            "power.motor.estimated_w": 1,
            "camera.pan_deg": 0,
            "camera.tilt_deg": 0,
            "ultrasonic.scan_servo_angle_deg": 90,
            "led.pattern": "clear",
            "led.frame_hex": "00" * 16,
        }
    )
    telemetry = state_of(step(runtime, Command(7.0), times=10)).telemetry
    keys = (
        "drive.left_pwm_norm",
        "sensor.speedometer.mps",
        "power.battery.voltage_v",
        "power.motor.estimated_w",
    )
    assert [telemetry[key] for key in keys] == pytest.approx([1, TOP_MPS, 7.4, 21.5])


def test_line_sensors_run_from_left_to_right():
    telemetry = state_of(
        step(start(CORRIDOR, track_params={"spawn.position": "0.08,-0.85"}))
    ).telemetry
    assert (
        telemetry["sensor.line_tracker.s1_norm"],
        telemetry["sensor.line_tracker.s5_norm"],
    ) == pytest.approx((1, 0))


def test_ultrasonic_never_sees_through_the_wall_that_it_touches():
    assert (
        state_of(step(start(CORRIDOR), Command(1.0), times=100)).telemetry[
            "sensor.ultrasonic.front.m"
        ]
        == 0.02
    )


def test_ultrasonic_without_an_echo():
    assert state_of(step(on_open_ground(1))).telemetry["sensor.ultrasonic.front.m"] == 3.5
