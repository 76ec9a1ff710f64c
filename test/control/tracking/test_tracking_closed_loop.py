import math

import numpy as np
import pytest

from support.tracking_plant import Plant, drive
from uavsim.control.params import ControlParams
from uavsim.control.tracking.core import TrackingResult
from uavsim.control.trajectory_factory import arc, figure_of_eight, line, s_curve
from uavsim.geometry.planar import Pose2D

PARAMS = ControlParams()
START = Pose2D(1, 2, 3)
SHAPES = {"line": (line, 4), "arc": (arc, 3, math.pi / 2), "s_curve": (s_curve, 5, 1)}
MOTIONS = {"forward": (0.8, 0), "reverse": (-0.8, 0), "crab_45": (0.8, 45), "crab_90": (0.8, 90)}


@pytest.fixture(params=[(0.6, 0), (2.0, 2)], ids=["vehicle", "delayed_fleet"])
def body(request):
    return request.param


@pytest.fixture(params=[(s, m) for s in SHAPES for m in MOTIONS], ids="-".join)
def manoeuvre(request, body):
    (make, *size), (speed_mps, beta_deg) = SHAPES[request.param[0]], MOTIONS[request.param[1]]
    beta_rad = math.radians(beta_deg)
    options = {"speed_mps": speed_mps, "beta_rad": beta_rad, "reach_m": body[0]}
    return make(START, *size, params=PARAMS, **options), beta_rad


def assert_parked(run):
    assert run.result is TrackingResult.COMPLETED
    assert run.final_error_m < 0.001
    assert run.final_error_deg < 0.15
    assert run.last_centimetre_s < 0.6


def test_a_true_pose_is_tracked_within_a_millimetre(manoeuvre, body):
    run = drive(*manoeuvre, Plant(START, *body))
    assert_parked(run)
    assert run.lateral_rms_m < 0.001
    speeds_mps = np.array([0.0, *(cycle.sent.speed_mps for cycle in run.cycles[:-1]), 0.0])
    assert np.abs(speeds_mps).max() == pytest.approx(0.8, abs=0.01)
    assert np.abs(np.diff(speeds_mps)).max() <= 0.8 * 0.02 + 1e-12
    assert speeds_mps.min() * speeds_mps.max() == 0


def test_a_start_beside_the_path_converges(manoeuvre, body):
    beta_rad = manoeuvre[1]
    off = Pose2D(-0.02 * math.sin(beta_rad), 0.02 * math.cos(beta_rad), math.radians(0.5))
    run = drive(*manoeuvre, Plant(START.compose(off), *body))
    assert_parked(run)
    # By distance: by time, the slow first half second outweighs anything that steering can do.
    assert run.lateral_rms_by_distance_m < 0.003


def test_noise_in_the_pose_is_not_amplified(manoeuvre, body, seed):
    run = drive(*manoeuvre, Plant(START, *body, noise_seed=seed))
    assert run.result is TrackingResult.COMPLETED
    assert run.lateral_rms_m < 0.005
    assert run.final_error_m < 0.01
    assert run.final_error_deg < 0.25


@pytest.mark.parametrize("length_m", [0.01, 0.1, 0.5])
def test_a_short_move_ends_as_well(length_m):
    assert_parked(drive(line(START, length_m, speed_mps=0.8, params=PARAMS), 0.0, Plant(START)))


def test_a_figure_of_eight_is_driven_whole_through_a_pause_at_its_crossing():
    path = figure_of_eight(START, 1.5, speed_mps=0.8, params=PARAMS)
    start = START.compose(Pose2D(-0.02, -0.01))
    crossing = len(drive(path, 0.0, Plant(start)).cycles) // 2
    run = drive(path, 0.0, Plant(start), blind=range(crossing - 20, crossing + 60))
    assert run.result is TrackingResult.COMPLETED
    progress_m = [cycle.output.projection.arc_length_m for cycle in run.cycles]
    assert progress_m[0] == 0
    assert np.abs(np.diff(progress_m)).max() < 0.5  # the braking distance while blind
    assert run.final_error_m < 0.001
