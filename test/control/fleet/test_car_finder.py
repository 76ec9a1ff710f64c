"""Finding cars in scans that shapely casts, with tyres unlike the simulator's."""

import math

import numpy as np
import pytest
import shapely

from support.footprints import union
from uavsim.control.fleet.perception.car_finder import find_car
from uavsim.geometry.planar import Pose2D


def tyres(car, wheelbase_m, track_m=1.55, size_m=(0.42, 0.21)):
    places = [Pose2D(x * wheelbase_m / 2, y * track_m / 2) for x in (1, -1) for y in (1, -1)]
    return [(*car.compose(place), size_m[0] / 2, size_m[1] / 2) for place in places]


def scan(boxes, x_m, rng):
    angles_rad = np.radians(np.arange(0, 360, 0.5) + rng.random())
    directions = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
    rays = shapely.linestrings([[(x_m, 0), (x_m + 9 * cos, 9 * sin)] for cos, sin in directions])
    ranges_m = shapely.Point(x_m, 0).distance(shapely.intersection(rays, union(boxes)))
    points_m = (x_m, 0) + directions * (ranges_m + rng.normal(0, 0.007, len(rays)))[:, None]
    return points_m[np.isfinite(ranges_m)]


def neighbours(rng):
    poses = (
        Pose2D(rng.uniform(-0.2, 0.2), y_m + rng.uniform(-0.2, 0.2), 0.05) for y_m in (2.6, -2.6)
    )
    return [box for pose in poses for box in tyres(pose, 2.8)]


def test_a_car_is_found_from_the_aisle_and_measured_from_beneath(seed):
    rng = np.random.default_rng(seed)
    for _ in range(5):
        car, wheelbase_m = Pose2D(*rng.uniform(-1, 1, 3) * (0.2, 0.2, 0.087)), rng.uniform(2.4, 3.1)
        found = find_car(scan(tyres(car, wheelbase_m) + neighbours(rng), -4, rng), -5.4)
        ahead_m, left_m, yaw_rad = car.relative(found.pose)
        assert max(abs(ahead_m), abs(found.wheelbase_m - wheelbase_m)) < 0.2
        assert abs(left_m) + 1.5 * abs(yaw_rad) < 0.08

        car = Pose2D(*rng.uniform(-1, 1, 3) * (0.1, 0.03, 0.01))
        boxes = tyres(car, wheelbase_m) + neighbours(rng)
        found = find_car(np.vstack([scan(boxes, x_m, rng) for x_m in (1.375, -1.375)]), 0)
        assert car.distance_m(found.pose) < 0.01
        assert abs(math.degrees(car.relative(found.pose).yaw_rad)) < 0.15
        assert found.wheelbase_m == pytest.approx(wheelbase_m, abs=0.03)
        assert found.half_gap_m == pytest.approx((1.55 - 0.21) / 2, abs=0.015)


def test_neighbours_and_a_person_are_no_car(seed):
    rng = np.random.default_rng(seed)
    assert find_car(scan([*neighbours(rng), (0, 0, 0.3, 0.2, 0.2)], -4, rng), -5.4) is None


def test_any_points_give_a_finite_answer_or_none(seed):
    rng = np.random.default_rng(seed)
    for count in (0, 1, 5, *rng.integers(6, 40, 60), 3000):
        middles_m = rng.uniform((-3, -2), (3, 2), (count, 2))
        found = find_car(np.vstack([middles_m, middles_m + rng.normal(0, 0.01, (count, 2))]), 0)
        assert found is None or np.isfinite([*found.pose, *found[1:]]).all()


def test_a_tyre_of_which_two_scanners_see_the_two_ends_is_one_tyre():
    rng, boxes = np.random.default_rng(1), tyres(Pose2D(), 2.6, size_m=(0.7, 0.24))
    points_m = np.vstack([scan(boxes, x_m, rng) for x_m in (2.2, -0.4)])
    is_hidden = (
        (points_m[:, 1] < 0)
        & (points_m[:, 0] > 0.9)
        & (points_m[:, 1] > -0.72)
        & (points_m[:, 0] < 1.52)
    )
    found = find_car(points_m[~is_hidden], 0)
    assert abs(math.degrees(found.pose.yaw_rad)) < 0.3
