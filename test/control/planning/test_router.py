"""Routes, driven as the steps that they become, and held against shapely."""

import math
import random

import numpy as np
import pytest

from support.footprints import polygon, union
from uavsim.control.fleet.legs import legs_along
from uavsim.control.fleet.mission import FleetConfig, MemberConfig, MissionStep
from uavsim.control.fleet.planning import Planner
from uavsim.control.planning.lattice import Outline
from uavsim.control.planning.router import Router, Trip
from uavsim.control.planning.work import finished
from uavsim.geometry.boxes import NO_BOXES, as_boxes, to_parent
from uavsim.geometry.planar import Pose2D

LOADED = Outline(2.4, 0.95)
PLANNER = Planner(
    FleetConfig((MemberConfig("a", Pose2D(1.375)), MemberConfig("b", Pose2D(-1.375))))
)
ARC = PLANNER.quarter_arc(MissionStep("goto", speed_mps=0.8))


def walls(*corners):
    boxes = []
    for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
        half_m = math.hypot(x1 - x0, y1 - y0) / 2
        boxes.append(((x0 + x1) / 2, (y0 + y1) / 2, math.atan2(y1 - y0, x1 - x0), half_m, 0.001))
    return as_boxes(boxes)


def steps_of(obstacles, trip, bays=NO_BOXES, solid=None):
    """The steps of a route, once they are shown to reach the goal and to touch nothing."""
    route = finished(Router(obstacles, bays).route(trip._replace(bays=bays), ARC))
    if route is None:
        return None
    steps = [leg.step for leg in legs_along(route, 0.8)]
    plan, shapes = PLANNER.plan(trip.start, steps), union([*obstacles, *(solid or ())])
    for step, start, _, path in plan:
        turns = (start.compose(Pose2D(yaw_rad=step.turn_rad * n / 60)) for n in range(61))
        along = path and np.linspace(0, path.length_m, int(path.length_m * 8) + 2)
        poses = [path.sample_at_arc_length(s).pose_in_world for s in along] if path else turns
        assert shapes.distance([polygon(*pose, *trip.outline) for pose in poses]).min() > 0.07
    error = trip.goal.relative(plan[-1].end_in_world)
    assert math.hypot(*error[:2]) < 0.1
    assert abs(math.remainder(error.yaw_rad, math.pi if trip.either_way else math.tau)) < 0.011
    return steps


def test_open_ground_takes_a_spin_and_a_crab_at_most():
    far = as_boxes([(500, 500, 0, 1, 1)])
    steps = steps_of(far, Trip(Pose2D(1.1, 2.2, 0.3), Pose2D(-7.3, 9.4, 2.0), LOADED, False))
    assert sorted(step.kind for step in steps) == ["drive", "spin"]


def test_any_two_free_poses_among_pillars_are_joined(seed):
    rng = random.Random(seed)
    pillars = [
        (x + rng.uniform(-1, 1), y, rng.random(), 0.3, 0.3) for x in (0, 9, 18) for y in (0, 9)
    ]
    obstacles = np.vstack([as_boxes(pillars), walls((-8, -8), (26, -8), (26, 17), (-8, 17))])
    poses = (
        Pose2D(rng.uniform(-4, 22), rng.uniform(-4, 13), rng.uniform(-3, 3)) for _ in range(99)
    )
    free = [pose for pose in poses if union(obstacles).distance(polygon(*pose, *LOADED)) > 0.3]
    for start, goal in zip(free[:4], free[4:8], strict=True):
        assert len(steps_of(obstacles, Trip(start, goal, LOADED, either_way=False))) <= 7


@pytest.mark.parametrize(("turn_rad", "yaw_rad"), [(0, 0), (0.6, 0), (0, math.pi), (2, math.pi)])
@pytest.mark.parametrize(("width_m", "turn"), [(4.5, "arc"), (3.0, None)])
def test_a_corner_that_is_too_narrow_for_a_spin_takes_an_arc(width_m, turn, turn_rad, yaw_rad):
    frame, half_m = Pose2D(3, -2, turn_rad), width_m / 2
    corners = [(-15, -half_m), (half_m, -half_m), (half_m, 15), (-half_m, 15), (-half_m, half_m)]
    obstacles = to_parent(frame, walls(*corners, (-15, half_m)))
    trip = Trip(
        frame.compose(Pose2D(-11, 0, yaw_rad)), frame.compose(Pose2D(0, 11, math.pi / 2)), LOADED
    )
    steps = steps_of(obstacles, trip)
    assert (steps and any(step.radius_m for step in steps) and "arc") == turn


def test_a_way_round_that_leaves_the_first_window_is_found():
    long_wall = as_boxes([(0, 0, 0, 40, 0.1)])
    steps = steps_of(long_wall, Trip(Pose2D(0, -3), Pose2D(0, 3), LOADED))
    assert sum(step.length_m for step in steps) > 80


@pytest.mark.parametrize("slant_deg", [90, 60, 45])
def test_slanted_bays_are_left_and_entered_along_their_axis(slant_deg):
    slant_rad = math.radians(slant_deg)
    pitch_m = 2.6 / math.sin(slant_rad)
    places = [
        Pose2D(n * pitch_m, side * 5.9, side * slant_rad) for side in (1, -1) for n in range(6)
    ]
    bays, cars = ([(*place, *size) for place in places] for size in ((2.6, 1.15), (2.3, 0.9)))
    hall = walls((-10, -9), (30, -9), (30, 9), (-10, 9))
    others = [car for number, car in enumerate(cars) if number not in (1, 10)]
    steps = steps_of(hall, Trip(places[1], places[10], LOADED), as_boxes(bays), others)
    assert steps[0].beta_rad == steps[-1].beta_rad == 0
    assert min(steps[0].length_m, steps[-1].length_m) > 4


def test_a_car_behind_another_is_not_fetched_from_beneath_that_one():
    bays = as_boxes([(0, 0, 0, 2.6, 1.15), (5.4, 0, 0, 2.6, 1.15)])
    trip = Trip(Pose2D(), Pose2D(5.4), Outline(2.35, 0.5), bays=bays)
    *_, mouth, _ = finished(Router(NO_BOXES, bays).route(trip, ARC))
    assert mouth.pose.x_m > 10


def test_a_search_costs_the_same_slices_whatever_the_router_has_kept():
    router = Router(walls((-9, -9), (9, -9), (9, 9), (-9, 9)), NO_BOXES)
    trip = Trip(Pose2D(-4, -4), Pose2D(4, 4, 1), LOADED)
    assert list(router.route(trip, ARC)) == list(router.route(trip, ARC))


def test_bays_that_stand_back_to_back_without_a_gap_can_be_used():
    places = [Pose2D(x_m, y_m, math.pi / 2) for x_m in (0, 2.5, 5) for y_m in (0, 5)]
    bays, cars = ([(*place, *size) for place in places] for size in ((2.6, 1.15), (2.3, 0.9)))
    assert steps_of(
        NO_BOXES, Trip(places[0], places[4], LOADED), as_boxes(bays), cars[1:4] + cars[5:]
    )
