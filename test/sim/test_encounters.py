import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.scenes import footprint
from uavsim.sim.physics.encounters import ENCOUNTER, find_encounters
from uavsim.sim.records import BODY


def cars(*rows):
    bodies = np.zeros(len(rows), BODY)
    bodies["x_m"], bodies["y_m"], bodies["yaw_rad"], speeds_mps = np.array(rows, float).T
    bodies["cos_yaw"], bodies["sin_yaw"] = np.cos(bodies["yaw_rad"]), np.sin(bodies["yaw_rad"])
    bodies["east_mps"] = bodies["cos_yaw"] * speeds_mps
    bodies["north_mps"] = bodies["sin_yaw"] * speeds_mps
    bodies["half_length_m"], bodies["half_width_m"] = 2.3, 0.9
    bodies["radius_m"] = math.hypot(2.3, 0.9)
    return bodies


def encounters(bodies, near_m):
    found = np.zeros(len(bodies) ** 2, ENCOUNTER)
    return found[: find_encounters(bodies, np.argsort(bodies["x_m"]), near_m, found)]


standing = st.tuples(st.floats(-12, 12), st.floats(-12, 12), st.floats(-3, 3), st.just(0.0))


@settings(max_examples=60)
@given(st.lists(standing, min_size=2, max_size=6))
def test_the_gap_between_bodies_agrees_with_shapely(rows):
    bodies = cars(*rows)
    found = {frozenset(pair): gap_m for gap_m, _, *pair in encounters(bodies, 3.0).tolist()}
    for pair in itertools.combinations(range(len(rows)), 2):
        gap_m = footprint(bodies[pair[0]]).distance(footprint(bodies[pair[1]]))
        assert found.get(frozenset(pair), max(gap_m, 3.0)) == pytest.approx(gap_m, abs=1e-6)


def test_time_to_collision_is_the_gap_over_the_closing_speed():
    (pair,) = encounters(cars((0, 0, 0, 14), (4.6 + 7.9, 0, 0, 4), (0, 3.5, math.pi, 14)), 0.5)
    assert (pair["gap_m"], pair["collision_in_s"]) == pytest.approx((7.9, 0.8))
