"""Gaps between boxes, held against shapely."""

import math

import numpy as np
import pytest
import shapely
from shapely import affinity

from support.footprints import polygon
from uavsim.geometry.boxes import bounds_m, box_gaps_m, least_gaps_m, placed, point_gaps_m
from uavsim.geometry.planar import Pose2D


def random_boxes(rng, count):
    return rng.uniform((-6, -6, -7, 0.05, 0.05), (6, 6, 7, 3, 1), (count, 5))


def test_a_point_is_as_far_as_shapely_says_and_negative_inside(seed):
    rng = np.random.default_rng(seed)
    boxes, points_m = random_boxes(rng, 20), rng.uniform(-6, 6, (50, 2))
    for box, gaps_m in zip(boxes, point_gaps_m(boxes, points_m), strict=True):
        shape, points = polygon(*box), shapely.points(points_m)
        expected_m = shape.exterior.distance(points) * np.where(shape.contains(points), -1, 1)
        assert gaps_m == pytest.approx(expected_m)


@pytest.mark.parametrize("move_m", [(0, 0), (3, -1.5), (0, 4)])
def test_a_gap_is_never_too_large_and_negative_only_for_an_overlap(move_m, seed):
    rng = np.random.default_rng(seed)
    boxes, others = random_boxes(rng, 15), random_boxes(rng, 30)
    for box, gaps_m in zip(boxes, box_gaps_m(boxes, others, move_m), strict=True):
        swept = (polygon(*box) | affinity.translate(polygon(*box), *move_m)).convex_hull
        true_m = swept.distance([polygon(*other) for other in others])
        assert ((gaps_m < 0) == (true_m == 0)).all()
        assert (gaps_m <= true_m + 1e-9).all()
        assert (gaps_m >= true_m / math.sqrt(2) - 1e-9)[true_m > 0].all()


def test_leaving_out_far_boxes_hides_no_near_one(seed):
    rng = np.random.default_rng(seed)
    boxes = placed((0.5, 0, 0, 2, 1), np.linspace((-20, -3, 0), (20, 4, 3), 150))
    others = random_boxes(rng, 6) * (3, 1, 1, 1, 1)
    shapes = shapely.union_all([polygon(*other) for other in others])
    true_m = np.minimum(shapes.distance([polygon(*box) for box in boxes]), 0.7)
    gaps_m = least_gaps_m(boxes, others, 0.7)
    assert (gaps_m <= true_m + 1e-9).all()
    assert ((gaps_m < 0) == (true_m == 0)).all()


def test_a_placed_box_follows_its_body():
    pose, own = Pose2D(1, 2, 0.7), Pose2D(0.5, -0.2, 0.1)
    (box,) = boxes = placed((*own, 2, 1), pose)
    assert box == pytest.approx((*pose.compose(own), 2, 1))
    assert np.concatenate(bounds_m(boxes)) == pytest.approx(polygon(*box).bounds)
