import math

import pytest

from uavsim.control.fleet.models import FleetMotionCommand, FleetState
from uavsim.control.fleet.tracking import FleetController
from uavsim.control.messages import VehicleState
from uavsim.control.params import ControlParams
from uavsim.control.tracking.core import PathTrackingCore, TrackingResult
from uavsim.control.tracking.gcp import LateralControlCommand
from uavsim.control.tracking.vehicle import ParkingGeometricController
from uavsim.control.trajectory.curve import Trajectory2D, TrajectoryPoint
from uavsim.control.trajectory_factory import arc, figure_of_eight, line
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D, Twist2D

PARAMS = ControlParams()
FORWARD = {"speed_mps": 0.8, "params": PARAMS}
LINE = line(Pose2D(), 4, **FORWARD)


class Spy:
    """Stands in for either controller."""

    def __init__(self, speed_mps=0.3):
        self.speed_mps, self.resets, self.context = speed_mps, 0, None

    def compute(self, context):
        self.context = context
        return LateralControlCommand(0.1, 0.2)

    def compute_speed_mps(self, context):
        return self.speed_mps

    def reset(self):
        self.resets += 1


class Provider:
    state = None

    def try_get_state(self):
        return self.state


def started(trajectory=LINE, *controllers):
    core = PathTrackingCore(PARAMS, *controllers)
    core.start(trajectory, 0.0)
    return core


def hold(core, pose, cycles=1, speed_mps=0.0, valid=True):
    return [core.compute(pose, Twist2D(speed_mps), valid, 0.02) for _ in range(cycles)][-1]


def straight(*speeds_mps):
    return Trajectory2D(TrajectoryPoint(n, Pose2D(n), 0, v) for n, v in enumerate(speeds_mps))


def test_nothing_happens_before_a_start():
    core = PathTrackingCore(PARAMS)
    outputs = [hold(core, Pose2D()), core.pause_for_unavailable_state(), core.cancel()]
    assert set(outputs) == {(TrackingResult.IDLE, None, None, "")}


def test_a_start_is_released_from_a_reference_speed_of_zero():
    assert LINE.points[0].reference_speed_mps == 0
    assert 0 < hold(started(), Pose2D(-0.01)).command.speed_mps <= 0.8 * 0.02
    assert hold(started(), Pose2D(-0.01), 50).command.speed_mps > 0.15


def test_the_end_is_braked_for_even_if_the_trajectory_does_not():
    core = started(straight(0.8, 0.8, 0.8))
    assert hold(core, Pose2D(0.5), 150, valid=False).command.speed_mps == 0.8
    assert hold(core, Pose2D(1.4), 50, valid=False).command.speed_mps < math.sqrt(0.8 * 0.6)


def test_curvature_is_read_ahead_by_the_latency():
    path, spy = arc(Pose2D(), 3, 1, **FORWARD), Spy(0.5)
    hold(started(path, spy, spy), path.sample_at_arc_length(0.2).pose_in_world, 50)
    ahead = path.sample_at_arc_length(0.2 + 0.5 * PARAMS.latency_s)
    assert spy.context.preview_curvature_per_m == pytest.approx(ahead.curvature_per_m)
    assert ahead.curvature_per_m > spy.context.projection.reference.curvature_per_m


@pytest.mark.parametrize(("wanted_mps", "sent_mps"), [(0.3, 0.3), (5, 0.8), (-1, 0)])
def test_other_controllers_plug_in_but_keep_to_the_limits(wanted_mps, sent_mps):
    output = hold(started(LINE, Spy(), Spy(wanted_mps)), Pose2D(1), 60)
    assert output.command == pytest.approx((sent_mps, 0.3, -0.1))


@pytest.mark.parametrize(
    ("pose", "reason"),
    [
        (Pose2D(1, 0.301), "left the path: 0.301 m away"),
        (Pose2D(1, 0, 0.55), "left the path: the heading is 31.5° off"),
        (Pose2D(4.05), "missed the goal: 0.050 m away"),
        (Pose2D(4, 0, 0.05), "missed the goal: the heading is 2.9° off"),
        (Pose2D(math.nan), "not finite"),
    ],
)
def test_a_failure_gives_its_reason_and_lasts(pose, reason):
    core = started()
    output = hold(core, pose)
    assert output[:2] == (TrackingResult.FAILED, None)
    assert reason in output.reason
    assert hold(core, Pose2D(1)) == core.pause_for_unavailable_state() == core.cancel() == output
    core.start(LINE, 0.0)
    assert hold(core, Pose2D(1, 0.299, 0.52)).result is TrackingResult.TRACKING


def test_a_bad_time_step_or_command_fails():
    assert "time step" in started().compute(Pose2D(), Twist2D(), True, -0.02).reason
    assert "not finite" in hold(started(LINE, None, Spy(math.nan)), Pose2D()).reason


def test_the_caller_can_fail_or_cancel():
    assert started().fail("a member is lost") == (
        (TrackingResult.FAILED, None, None, "a member is lost")
    )
    assert started().cancel()[:2] == (TrackingResult.CANCELLED, None)


def test_completion_waits_for_standstill_and_noise_does_not_restart_the_wheels():
    core = started()
    assert hold(core, Pose2D(4), speed_mps=0.05).command.speed_mps == 0
    assert hold(core, Pose2D(3.99), 9, speed_mps=0.05).command.speed_mps == 0
    assert hold(core, Pose2D(4))[:2] == (TrackingResult.COMPLETED, None)


def test_an_unknown_velocity_is_not_taken_for_standstill():
    core = started()
    assert hold(core, Pose2D(4), 20, valid=False).result is TrackingResult.TRACKING
    assert hold(core, Pose2D(4), 10, valid=False).result is TrackingResult.COMPLETED


def test_a_pause_at_a_crossing_resets_the_feedback_and_keeps_the_progress():
    path, lateral, longitudinal = figure_of_eight(Pose2D(), 2, **FORWARD), Spy(), Spy()
    core = started(path, lateral, longitudinal)
    for step in range(51):
        crossing = path.sample_at_arc_length(path.length_m * step / 100).pose_in_world
        hold(core, crossing)
    resets = lateral.resets, longitudinal.resets
    assert core.pause_for_unavailable_state()[:2] == (TrackingResult.PAUSED, None)
    assert (lateral.resets - 1, longitudinal.resets - 1) == resets
    output = hold(core, crossing)
    assert output.projection.arc_length_m == pytest.approx(path.length_m / 2)
    assert output.command.speed_mps == pytest.approx(0.8 * 0.02)


@pytest.mark.parametrize(
    ("trajectory", "beta_rad", "message"),
    [
        (straight(0.5, 0.5, -0.5), 0, "point 3: the speed changes sign"),
        (straight(0.5, 0, 0.5), 0, "point 2: the speed may be 0 only at the ends"),
        (straight(0, 0), 0, "point 1: the speed may be 0 only at the ends"),
        (LINE, math.pi / 2, "point 1: the path runs 90° off"),
        (Trajectory2D(p._replace(curvature_per_m=4) for p in LINE.points), 0, "radius is 0.25 m"),
    ],
)
def test_what_cannot_be_driven_is_refused_before_anything_moves(trajectory, beta_rad, message):
    core = PathTrackingCore(PARAMS)
    with pytest.raises(InputError, match=message):
        core.start(trajectory, beta_rad)
    assert hold(core, Pose2D()).result is TrackingResult.IDLE


@pytest.mark.parametrize(("speed_mps", "beta_rad"), [(0.8, 0), (-0.8, 0), (0.8, 1.2)])
def test_the_first_command_after_a_start_or_a_pause_is_the_one_aligned_to(speed_mps, beta_rad):
    fleet = FleetController(PARAMS)
    path = line(Pose2D(), 4, speed_mps=speed_mps, beta_rad=beta_rad, params=PARAMS)
    fleet.start(path, beta_rad)
    for pose in (Pose2D(0, 0.02, 0.01), Pose2D(0, -0.02, -0.02)):
        state = FleetState(0.0, pose, Twist2D(), True)
        aligned = fleet.initial_twist(state)
        output, sent, (reference, twist) = fleet.compute(state, 0.02)
        assert sent == output.command
        assert reference == (0, 0)
        assert [v / twist.speed_mps for v in twist] == pytest.approx(
            [v / aligned.speed_mps for v in aligned]
        )
        assert fleet.compute(None, 0.02)[1:] == (None, FleetMotionCommand())
    fleet.cancel()
    assert fleet.compute(state, 0.02)[1:] == (None, FleetMotionCommand())


def test_a_vehicle_is_steered_as_a_fleet_is_and_stops_without_a_state():
    provider, sent, fleet = Provider(), [], FleetController(PARAMS)
    vehicle = ParkingGeometricController(PARAMS, provider, sent.append)
    pose, twist = Pose2D(1, 0.01, 0.1), Twist2D(0.1, 0.02, 0.01)
    state = FleetState(0.0, pose, twist.rotated(pose.yaw_rad), True)
    vehicle.start(LINE, 0.0)
    fleet.start(LINE, 0.0)
    assert vehicle.initial_twist() is None
    assert vehicle.compute(0.02).result is TrackingResult.PAUSED
    assert sent == [Twist2D()]

    provider.state = VehicleState(0.0, pose, twist, True)
    assert vehicle.initial_twist() == fleet.initial_twist(state)
    for _ in range(20):
        assert vehicle.compute(0.02).result is TrackingResult.TRACKING
        assert sent[-1] == pytest.approx(fleet.compute(state, 0.02).motion.twist_in_fleet)
    vehicle.cancel()
    assert sent[-1] == Twist2D() != sent[-2]
