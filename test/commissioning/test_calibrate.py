import math
from contextlib import contextmanager

import pytest

from commissioning.bench import SimulatedLink
from support.profiles import SHIPPED, changed_profile
from uavsim.chassis.driver import ChassisDriver
from uavsim.chassis.profile_files import load_profile, save_profile
from uavsim.commissioning import measurements
from uavsim.commissioning.calibrate import Calibration
from uavsim.control.messages import ALIGN, MOVE, ChassisCommand
from uavsim.errors import InputError, UnavailableError
from uavsim.geometry.planar import Twist2D

TRUE = changed_profile(
    {
        "wheels.0.traction": {"node": 1, "direction": -1, "counts_per_m": 410000},
        "wheels.3.traction": {"node": 4, "direction": 1, "counts_per_m": 620000},
        "wheels.0.steering": {"node": 5, "direction": -1, "counts_per_turn": 720000},
        "wheels.2.steering.counts_per_turn": 1310720,
        "wheels.0.encoder.zero_counts": 65000,
        "wheels.1.encoder": {
            "node": 12,
            "direction": -1,
            "counts_per_turn": 16384,
            "zero_counts": 1200,
        },
        "clamps.0.direction": -1,
        "clamps.0.open_counts": 5000,
        "clamps.1.travel_counts": 150000,
        "motion.velocity_scale": 0.6,
    }
)
WHEELS = [wheel.name for wheel in SHIPPED.wheels]


class Watcher:
    """An engineer who knows only what the chassis shows, and finds each key's way by trying."""

    def __init__(self, link, refuses=lambda question: False):
        self.link, self.chassis, self.refuses = link, link.chassis, refuses
        self.told = []

    def tell(self, text):
        self.told.append(text)

    def confirm(self, question):
        self.link.wait(0.3)  # longer than the guarding's lifetime
        return not self.refuses(question)

    def number(self, question):
        if "degrees" in question:
            return round(math.degrees(self.look()))
        return round(self.look(), 3) if "metres" in question else TRUE.motion.velocity_scale

    @contextmanager
    def keys(self, instruction):
        chassis = self.chassis
        if "_clamp" in instruction:
            self.look, goal, near = lambda: chassis.clamp_position, "close" in instruction, 0
        else:
            wheel = next(place for place, name in enumerate(WHEELS) if name in instruction)
            if "_traction" in instruction:
                start_m = chassis.rolled_m[wheel]
                self.look, near = lambda: chassis.rolled_m[wheel] - start_m, 0.01
                goal = 0.4 if wheel % 2 else -0.4
            else:
                self.look, near = lambda: chassis.angles_rad[wheel], math.radians(0.1)
                goal = 0.0 if "straight" in instruction else math.radians(50)
        presses = self._presses(goal, near)
        yield lambda: next(presses, "\n")

    def _presses(self, goal, near):
        before = self.look()
        yield from "+" * 60
        rises = self.look() > before or self.look() == before == 1
        while abs(gap := goal - self.look()) > near:
            keys = ",." if abs(gap) < 20 * near else "-+"
            yield keys[(gap > 0) == rises]


def calibrated(refuses=lambda question: False):
    link = SimulatedLink(TRUE)
    return link, Calibration(link, SHIPPED, Watcher(link, refuses), 0.5).run()


def test_the_true_chassis_is_found_and_the_driver_runs_on_the_result(tmp_path):
    link, found = calibrated()
    for wheel, true in zip(found.wheels, TRUE.wheels, strict=True):
        assert wheel.traction.direction == true.traction.direction
        assert wheel.traction.counts_per_m == pytest.approx(true.traction.counts_per_m, rel=0.003)
        assert wheel.steering.counts_per_rad == pytest.approx(true.steering.counts_per_rad, 0.002)
        for angle_rad in (-2.0, 0.0, 2.0):
            read_rad = wheel.encoder.angle_rad(true.encoder.counts(angle_rad))
            assert read_rad == pytest.approx(angle_rad, abs=math.radians(0.2))
    assert found.clamps == TRUE.clamps
    assert found.motion == TRUE.motion

    save_profile(found, tmp_path / "robot.yaml")
    driver = ChassisDriver(load_profile(tmp_path / "robot.yaml"), emulated=False)
    driver.link_changed("", link.time_s)

    def run(duration_s, command=None):
        end_s = link.time_s + duration_s
        while link.time_s < end_s:
            if command:
                driver.command(command, link.time_s)
            for frame in link.turn(driver.update(link.time_s).frames):
                driver.receive(frame, link.time_s)

    run(3.0)
    assert driver.enable(link.time_s) == ""
    twist_in_body = Twist2D(0.3 * math.cos(0.5), 0.3 * math.sin(0.5))
    command = ChassisCommand(ALIGN, 0.5, twist_in_body, clamp=True, number=1)
    run(2.0, command)
    run(1.0, command._replace(mode=MOVE))
    assert driver.status().state == "enabled"
    assert link.chassis.angles_rad == pytest.approx([0.5] * 4, abs=0.005)
    assert link.chassis.drives.wheel_speeds_mps == pytest.approx([0.3] * 4, rel=0.005)
    assert link.chassis.clamp_position == 1


@pytest.mark.parametrize("refused", ["agree", "checked"])
def test_an_unconfirmed_result_leaves_the_profile_unverified(refused):
    answers = iter([True])
    _, found = calibrated(lambda text: "again" in text or (refused in text and next(answers, 0)))
    assert not found.verified
    assert (found.wheels[0].steering == SHIPPED.wheels[0].steering) == (refused == "agree")
    assert "not marked as verified" in ChassisDriver(found, emulated=False).enable(0.0)


def test_nothing_moves_off_blocks_or_with_an_encoder_missing():
    link = SimulatedLink()
    calibration = Calibration(link, SHIPPED, Watcher(link, lambda text: "blocks" in text), 0.5)
    with pytest.raises(InputError, match="on blocks"):
        calibration.run()
    link.chassis.drives.inject("encoder_silent", 13, link.time_s)
    with pytest.raises(UnavailableError, match="rear_left_encoder"):
        calibration.run()
    assert not link.chassis.commanded_nodes


WHEEL = SHIPPED.wheels[0]


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (lambda: measurements.traction_from(WHEEL.traction, 0, 1.0), "did not move"),
        (lambda: measurements.traction_from(WHEEL.traction, 500, 0.0), "at least"),
        (lambda: measurements.encoder_from(WHEEL.encoder, 4096, 7, 7, 90), "turned by 0.0"),
        (lambda: measurements.encoder_from(WHEEL.encoder, 4096, 2048, 0, 180), "30 to 150"),
        (
            lambda: measurements.with_part(
                SHIPPED, measurements.clamp_from(SHIPPED.clamps[0], 0, 5)
            ),
            "travel_counts",
        ),
    ],
)
def test_a_useless_measurement_is_refused(measure, message):
    with pytest.raises(InputError, match=message):
        measure()


def test_a_counter_may_wrap_during_a_roll():
    traction = measurements.traction_from(WHEEL.traction, 1000 - 2**32, 1.0)
    assert (traction.direction, traction.counts_per_m) == (1, 1000)
