import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.control.fleet.formation import corrected, fit_fleet_pose
from uavsim.control.fleet.fusion import FleetFusion
from uavsim.control.fleet.models import FleetLayout, VehicleLayout
from uavsim.control.messages import ChassisFeedback, EstimatorDiagnostics, MemberState, VehicleState
from uavsim.geometry.planar import Pose2D, Twist2D

PLACES = {
    "a": Pose2D(1.4, 0.3, 0.0),
    "b": Pose2D(-1.4, 0.0, math.pi / 2),
    "c": Pose2D(0.0, -0.9, -3.0),
}
CLOCKS_S = {"a": 5000.0, "b": -12.0, "c": 0.25}
TWIST = Twist2D(0.8, 0.1, 0.2)

poses = st.builds(Pose2D, st.floats(-50, 50), st.floats(-50, 50), st.floats(-3, 3))


def member(name, true_time_s, valid=True):
    own, clock_s = PLACES[name], true_time_s + CLOCKS_S[name]
    pose = Pose2D().advanced(TWIST, true_time_s).compose(own)
    state = VehicleState(clock_s, pose, TWIST.at(own.x_m, own.y_m).rotated(-own.yaw_rad), True)
    notes = EstimatorDiagnostics(unavailable_reason="fog")
    return MemberState(state, valid, valid, state.twist_in_body, ChassisFeedback(clock_s), notes)


def warmed_fusion():
    fusion = FleetFusion(FleetLayout(tuple(VehicleLayout(*item) for item in PLACES.items())), 0.1)
    fusion.update(1.0, {name: member(name, 1.0) for name in PLACES})
    return fusion


@given(poses, st.randoms())
def test_the_fit_is_the_one_that_the_svd_gives(fleet, rng):
    own = list(PLACES.values())
    seen = [
        fleet.compose(place).compose(Pose2D(rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1)))
        for place in own
    ]
    a, b = (np.array(points)[:, :2] for points in (own, seen))
    u, _, vt = np.linalg.svd((b - b.mean(0)).T @ (a - a.mean(0)))
    fitted = fit_fleet_pose(own, seen, 0.0)
    assert [math.cos(fitted.yaw_rad), math.sin(fitted.yaw_rad)] == pytest.approx(
        (u @ vt)[:, 0], abs=1e-9
    )
    assert fitted[:2] == pytest.approx(b.mean(0) - u @ vt @ a.mean(0), abs=1e-9)


def test_a_late_state_on_another_clock_is_brought_forward():
    view = warmed_fusion().update(1.06, {"a": member("a", 1.06), "b": member("b", 1.02)})
    assert view.state.sample_time_s == 1.06
    assert view.state.fleet_pose_in_world == pytest.approx(Pose2D().advanced(TWIST, 1.06), abs=1e-4)
    assert view.state.twist_at_fleet_origin_in_fleet == pytest.approx(TWIST)
    assert view.formation_error_m < 1e-4


@pytest.mark.parametrize(
    "from_c",
    [{}, {"c": member("c", 1.0)}, {"c": member("c", 1.01)}, {"c": member("c", math.nan)}],
    ids=["silent", "repeating", "delayed", "not finite"],
)
def test_a_stale_member_leaves_no_fleet_state(from_c):
    view = warmed_fusion().update(1.12, {"a": member("a", 1.12), "b": member("b", 1.12), **from_c})
    assert (view.state, view.problem) == (None, "c is not heard from")


def test_an_invalid_member_is_named_with_its_reason():
    view = warmed_fusion().update(1.02, {"b": member("b", 1.02, valid=False)})
    assert (view.state, view.problem) == (None, "b does not know where it is: fog")


def test_a_slow_or_restarted_clock_is_followed():
    fusion = warmed_fusion()
    for second in range(2, 3000):
        now = {name: member(name, second) for name in PLACES}
        clock_s = second * (1 - 2e-4) - (9000 if second > 2000 else 0)
        now["c"] = now["c"]._replace(chassis=ChassisFeedback(clock_s + CLOCKS_S["c"]))
        view = fusion.update(second, now)
        assert view.state
        assert view.formation_error_m < 1e-3


@given(poses, st.floats(0, 1))
def test_a_correction_points_at_the_place_and_stays_small(place, speed_mps):
    change = np.subtract(corrected(Twist2D(speed_mps), place, 2.0), Twist2D(speed_mps))
    assert math.hypot(*change[:2]) <= 0.06 * speed_mps + 1e-12
    assert (change * place >= 0).all()
