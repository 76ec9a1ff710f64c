"""Controller, driver, serial bytes, CAN, drives and physics, in one process."""

import typing

import pytest

from support.chassis_faults import CAUSES
from support.participants import chassis_of, fleet_of
from uavsim.chassis.emulated_drives import DRIVE_FAULTS
from uavsim.chassis.mcu.emulator import FAULTS
from uavsim.control.fleet.mission import MissionStep
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.vehicles.parking_params import Fault

AT_SPEED_S = 5.0


def at_speed(seed=1, speed_mps=0.8, **params):
    """Two robots at speed, and the chassis of the second, which gets `params`."""
    config = load_scenario("parking-fleet-mcu", seed).config
    rear = config.agents[1]._replace(
        vehicle_params={key: str(value) for key, value in params.items()}
    )
    fleet = config.sections["fleet"]._replace(
        mission=(MissionStep("drive", 4, speed_mps=speed_mps),)
    )
    runtime = Runtime()
    runtime.reset(config._replace(agents=(config.agents[0], rear)).with_section("fleet", fleet))
    assert min(speeds_after(runtime, AT_SPEED_S - 0.1)) > speed_mps - 0.05
    return runtime, chassis_of(runtime.scene)[1]


def speeds_after(runtime, seconds):
    finish(runtime.scene.advance(round(seconds * 100), [0]))
    return [state.speed_mps for state in runtime.scene.simulation.states([0, 1])]


def coordinator_of(runtime):
    return fleet_of(runtime.scene).local.coordinator


def ending_of(runtime):
    for _ in range(150):
        if coordinator_of(runtime).running:
            speeds_after(runtime, 0.1)
    return coordinator_of(runtime).status[:2]


def error_m(runtime):
    """Of the second robot's estimate."""
    pose = fleet_of(runtime.scene).local.estimators["rear"].detour.predicted_pose()
    truth = runtime.scene.simulation.states([1])[0].pose
    return pose.distance_m(Pose2D(truth.x_m, truth.y_m))


def fault(kind, onset_s, **more):
    node = 11 if kind == "encoder_silent" else 3
    return {
        "chassis.fault": kind,
        "chassis.fault_at_s": onset_s,
        "chassis.fault_node": node,
        **more,
    }


def test_every_fault_of_the_emulator_can_be_asked_for_and_is_tested():
    assert set(typing.get_args(Fault)) == {*FAULTS, *DRIVE_FAULTS} == {"corrupt", "split", *CAUSES}


@pytest.mark.parametrize("kind", ["corrupt", "split"])
def test_an_isolated_bad_frame_is_counted_and_stops_nothing(kind, seed):
    runtime, chassis = at_speed(
        seed, **fault(kind, AT_SPEED_S + seed % 10 / 100, **{"chassis.fault_for_s": 0})
    )
    assert min(speeds_after(runtime, 1)) > 0.75
    counters = chassis.host.session.counters
    assert counters.corrupt_frames + counters.timeouts > 0
    assert set(chassis.drives.stopping_since_s().values()) == {None}
    assert ending_of(runtime) == ("completed", "")


@pytest.mark.parametrize(("kind", "cause"), CAUSES.items())
def test_a_fault_stops_every_drive_in_200_ms_until_an_enable_and_a_mission(kind, cause, seed):
    onset_s = AT_SPEED_S + seed % 10 / 100
    runtime, chassis = at_speed(seed, **fault(kind, onset_s))
    assert max(speeds_after(runtime, 1.2)) < 1e-3
    stops_s = chassis.drives.stopping_since_s()
    assert len(stops_s) == 10
    assert all(onset_s - 1e-9 <= stop_s <= onset_s + 0.2 + 1e-9 for stop_s in stops_s.values())
    distances_m = runtime.scene.simulation.state.bodies["distance_m"].copy()
    speeds_after(runtime, 3 if seed == 1 else 12)  # the driver has connected again within 3 s
    assert runtime.scene.simulation.state.bodies["distance_m"] == pytest.approx(
        distances_m, abs=1e-3
    )
    assert cause in chassis.host.driver.status().fault
    assert not coordinator_of(runtime).running

    chassis.host.driver.clear_fault(runtime.scene.tick / 100)
    speeds_after(runtime, 1)
    assert chassis.host.driver.enable(runtime.scene.tick / 100) == ""
    assert max(speeds_after(runtime, 1)) < 1e-3
    estimator = fleet_of(runtime.scene).local.estimators["rear"]
    if not coordinator_of(runtime).status.state_valid:
        assert kind in ("silence", "reboot", "bus_off")  # no wheel reported about 0.17 m
        estimator.reinitialise()
        speeds_after(runtime, 2)
    assert error_m(runtime) < 0.025
    coordinator_of(runtime).start([MissionStep("drive", 0.2)])
    assert ending_of(runtime) == ("completed", "")


@pytest.mark.parametrize("speed_mps", [0.25, 0.5])
def test_braking_that_no_wheel_reports_is_not_taken_for_a_jump_of_detour(speed_mps):
    runtime, _ = at_speed(speed_mps=speed_mps, **fault("silence", AT_SPEED_S))
    speeds_after(runtime, 3)
    assert coordinator_of(runtime).status.state_valid
    assert error_m(runtime) < 0.025


def test_an_enable_alone_takes_up_no_paused_mission():
    runtime, chassis = at_speed(**{"link.lost_at_s": AT_SPEED_S, "link.lost_for_s": 0.5})
    speeds_after(runtime, 0.4)
    assert coordinator_of(runtime).status.phase == "waiting"
    speeds_after(runtime, 1.6)
    assert chassis.host.driver.enable(runtime.scene.tick / 100) == ""
    assert max(speeds_after(runtime, 3)) < 1e-3
    assert coordinator_of(runtime).status.phase == "failed"


def test_one_robot_that_is_stopped_stops_every_arm():
    config = load_scenario("parking-fleet-mcu").config
    runtime = Runtime()
    runtime.reset(
        config.with_section(
            "fleet",
            config.sections["fleet"]._replace(
                mission=(MissionStep("clamp"),), start_in_world=Pose2D(-2.0)
            ),
        )
    )
    drivers = [chassis_of(runtime.scene)[index].host.driver for index in (0, 1)]

    def arms_after(seconds):
        speeds_after(runtime, seconds)
        return drivers[0].feedback(runtime.scene.tick / 100).clamp_position

    assert any(arms_after(0.1) > 0.1 for _ in range(60))
    drivers[1].stop("stopped on request", runtime.scene.tick / 100)
    stopped_at = arms_after(0.4)
    assert arms_after(2) == pytest.approx(stopped_at, abs=0.01)
    assert stopped_at < 0.6
    assert coordinator_of(runtime).status[:2] == ("failed", "rear cannot move: stopped on request")


def test_a_lost_coordinator_is_a_stale_command():
    runtime, chassis = at_speed(**{"link.lost_at_s": AT_SPEED_S})
    assert max(speeds_after(runtime, 1)) < 1e-3
    assert "stale" in chassis.host.driver.status().fault
    assert max(speeds_after(runtime, 5)) < 1e-3


def test_the_emergency_stop_disables_the_drives_for_good():
    runtime, chassis = at_speed()
    assert chassis.host.battery.reading == pytest.approx((51.2, -3.5, 0.87))
    runtime.latch(True)
    assert max(speeds_after(runtime, 0.8)) < 1e-3
    runtime.latch(False)
    assert max(speeds_after(runtime, 3)) < 1e-3
    assert not chassis.host.driver.status().enabled


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("include: parking-fleet\nchassis: serial", r":2: chassis: should be 'direct' or 'mcu'"),
        (
            "include: parking-fleet-mcu\nvehicle:\n"
            " params: {chassis.fault: encoder_silent, chassis.fault_node: 2}",
            r":3: chassis\.fault_node: encoder_silent needs a node from 11",
        ),
    ],
)
def test_a_bad_chassis_is_refused_at_its_line(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_scenario(str(tmp_path / "a.yaml")).start(Runtime())
