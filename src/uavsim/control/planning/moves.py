"""A route as poses. Between two of them the body slides, spins or drives a quarter arc."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uavsim.control.planning.lattice import ROOMY_M, Outline
from uavsim.control.planning.work import Work
from uavsim.geometry.boxes import Floats, box_gaps_m, least_gaps_m, near, placed, to_parent
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import wrap_angle

# Costs are in metres that could be driven in the same time.
STOP_M = 3.0
SPIN_M_PER_RAD = 2.3
LEAST_GAP_M = 0.1  # anywhere along a finished route

_SAME = 1e-6  # metres or radians
_GIVEN_UP_M = 0.08  # of the room, for a motion less
_SPIN_STRIDE_RAD = math.radians(2)
_CHECK_US = 250.0
_LONGEST_SHORTCUT = 12  # waypoints


class Arc(NamedTuple):
    """One of the four quarter arcs."""

    direction: int  # 1 forward, -1 in reverse
    turn: int  # 1 if the heading turns to the left

    @classmethod
    def every(cls) -> list["Arc"]:
        return list(itertools.starmap(cls, itertools.product((1, -1), repeat=2)))


def arc_poses(quarter_arc: Floats, arc: Arc, start: Sequence[float]) -> Floats:
    """`quarter_arc` holds the poses of the one that leaves the origin forward and to the left."""
    return to_parent(
        Pose2D(*start), quarter_arc * (arc.direction, arc.direction * arc.turn, arc.turn)
    )


class Waypoint(NamedTuple):
    """Without an arc, it differs from the one before in its position or in its heading."""

    pose: Pose2D
    arc: Arc | None = None

    @classmethod
    def after(cls, start: Pose2D, arc: Arc, quarter_arc: Floats) -> "Waypoint":
        x_m, y_m, yaw_rad = arc_poses(quarter_arc, arc, start)[-1].tolist()
        return cls(Pose2D(x_m, y_m, wrap_angle(yaw_rad)), arc)


def poses_between(start: Pose2D, end: Pose2D, stride_m: float, radius_m: float) -> Floats:
    """Along a slide or a spin, so that no point within `radius_m` moves more than the stride."""
    change = np.array([end.x_m - start.x_m, end.y_m - start.y_m, start.relative(end).yaw_rad])
    count = math.ceil((math.hypot(*change[:2]) + abs(change[2]) * radius_m) / stride_m)
    return np.asarray(start + np.linspace(0, 1, count + 1)[:, None] * change)


def _gap_m(start: Pose2D, end: Pose2D, outline: Outline, obstacles: Floats) -> float:
    """The least room of a slide or a spin, up to `ROOMY_M`."""
    if start.distance_m(end) < _SAME:
        poses = poses_between(start, end, _SPIN_STRIDE_RAD, 1.0)
        return float(least_gaps_m(placed(outline.box, poses), obstacles, ROOMY_M).min())
    ends = placed(outline.box, [start, end])
    move_m = (end.x_m - start.x_m, end.y_m - start.y_m)
    return float(box_gaps_m(ends[:1], near(obstacles, ends, ROOMY_M), move_m).min(initial=ROOMY_M))


def _distinct(waypoints: Sequence[Waypoint]) -> list[Waypoint]:
    kept = list(waypoints[:1])
    for one in waypoints[1:]:
        if max(map(abs, kept[-1].pose.relative(one.pose))) > _SAME:
            kept.append(one)
    return kept


def shortened(
    waypoints: Sequence[Waypoint], outline: Outline, obstacles: Floats, traffic: Floats
) -> Work[list[Waypoint]]:
    """With fewer motions where they leave about as much room, and enter no more `traffic`."""

    def room_m(route: Sequence[Waypoint], boxes: Floats) -> float:
        pairs = itertools.pairwise(one.pose for one in route)
        return min((_gap_m(*pair, outline, boxes) for pair in pairs), default=ROOMY_M)

    route, first = _distinct(waypoints), 0
    while first < len(route) - 2:
        ahead = route[first + 1 : first + _LONGEST_SHORTCUT]
        count = next((number for number, one in enumerate(ahead) if one.arc), len(ahead))
        for last in range(first + count, first + 1, -1):
            old, start, end = route[first : last + 1], route[first].pose, route[last].pose
            needed_m = max(room_m(old, obstacles) - _GIVEN_UP_M, LEAST_GAP_M)
            corners = (start._replace(yaw_rad=end.yaw_rad), end._replace(yaw_rad=start.yaw_rad))
            options = (_distinct([old[0], Waypoint(corner), old[-1]]) for corner in corners)
            fits = (
                one for one in options if len(one) < len(old) and room_m(one, obstacles) >= needed_m
            )
            new = next(fits, None)
            yield _CHECK_US * (len(old) + 2)
            if new and (room_m(new, traffic) > 0 or room_m(old, traffic) <= 0):
                route[first : last + 1] = new
                break
        else:
            first += 1
    return route
