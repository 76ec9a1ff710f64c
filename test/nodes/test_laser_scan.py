import math
from array import array
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D
from uavsim.nodes.parking.laser_scan import MOST_BEAMS, range_scan

INF, NAN = math.inf, math.nan


def message(ranges_m, first_rad=-1.0, step_rad=0.01, **fields):
    usual = {
        "angle_min": first_rad,
        "angle_increment": step_rad,
        "angle_max": first_rad + step_rad * (len(ranges_m) - 1),
        "range_min": 0.125,
        "range_max": 12.0,
    }
    return SimpleNamespace(ranges=array("f", ranges_m), **usual | fields)


@pytest.mark.parametrize(
    ("sent_m", "taken_m"),
    [
        *[(3.0, 3.0), (0.125, 0.125)],
        *[(INF, INF), (12.0, INF), (65.5, INF)],
        *[(NAN, NAN), (0.0, NAN), (-1.0, NAN)],
        *[(-INF, 0.125), (0.05, 0.125)],
    ],
)
def test_what_drivers_send_for_a_beam(sent_m, taken_m):
    scan = range_scan(message([1.0, sent_m]), Pose2D())
    assert list(scan.ranges_m) == pytest.approx([1.0, taken_m], nan_ok=True)


@pytest.mark.parametrize(
    ("first_rad", "step_rad", "upside_down", "second_rad"),
    [(0, 0.5, False, 0.5), (0, 0.5, True, -0.5), (1, -0.25, False, 0.75), (1, -0.25, True, -0.75)],
)
def test_a_beam_keeps_its_direction_as_seen_from_above(
    first_rad, step_rad, upside_down, second_rad
):
    scan = range_scan(message([1, 2, 3], first_rad, step_rad), Pose2D(0.5, 0, 1), upside_down)
    assert (scan.first_angle_rad + scan.step_rad, scan.ranges_m[1]) == (second_rad, 2)
    assert scan.pose_in_body == Pose2D(0.5, 0, 1)


def test_a_dense_scan_is_thinned_without_losing_an_echo():
    ranges_m = [INF] * 20_000
    ranges_m[:7], ranges_m[10_001] = [5, NAN, 4, INF, NAN, INF, INF], 2.0
    scan = range_scan(message(ranges_m, 0.0, 0.0003), Pose2D())
    assert len(scan.ranges_m) <= MOST_BEAMS
    assert list(scan.ranges_m[:3]) == pytest.approx([4, NAN, INF], nan_ok=True)
    found_rad = scan.first_angle_rad + scan.step_rad * scan.ranges_m.index(2.0)
    assert found_rad == pytest.approx(10_001 * 0.0003, abs=0.00031)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"range_max": 0.0}, "range_max 0"),
        ({"range_min": NAN}, "range_min is nan"),
        ({"angle_increment": 0.0}, "angle_increment of 0"),
        ({"angle_increment": 1.0}, "angle_increment of 1"),
        ({"angle_increment": -0.01}, "from angle_min to angle_max"),
        ({"angle_min": INF}, "from angle_min to angle_max"),
    ],
)
def test_a_scan_that_would_mislead_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        range_scan(message([1.0] * 100, **fields), Pose2D())


NUMBERS = st.floats(width=32) | st.sampled_from([0.0, 0.125, 8.0])


@given(st.lists(NUMBERS, max_size=6), NUMBERS, NUMBERS, NUMBERS, NUMBERS)
def test_any_scan_is_refused_or_usable(ranges_m, first_rad, step_rad, least_m, most_m):
    sent = message(ranges_m, first_rad, step_rad, range_min=least_m, range_max=most_m)
    try:
        scan = range_scan(sent, Pose2D())
    except InputError:
        return
    assert math.isfinite(scan.first_angle_rad + scan.step_rad)
    assert not (np.array(scan.ranges_m) < least_m).any()
