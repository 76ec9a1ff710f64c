"""A practice ground for a car of 4.6 by 1.8 m, in metres right of and ahead of its start."""

import math
from collections.abc import Iterable

from uavsim.geometry.pose import Pose
from uavsim.sim.config import SceneConfig

Point = tuple[float, float]

_S_RADIUS_M, _S_WIDTH_M, _S_ARC_RAD, _S_STEPS = 7.5, 3.5, math.radians(135), 27


def _s_curve_edge(left_m: float) -> list[Point]:
    """It is entered to the left of the start's heading, and bends left and then right."""
    angles_rad = [_S_ARC_RAD * step / _S_STEPS for step in range(_S_STEPS + 1)]
    first = (-24.0, 92.0 - _S_RADIUS_M)

    def around(centre: Point, radius_m: float, angle_rad: float) -> Point:
        return centre[0] - radius_m * math.sin(angle_rad), centre[1] + radius_m * math.cos(
            angle_rad
        )

    second = around(first, 2 * _S_RADIUS_M, _S_ARC_RAD)
    return [
        *(around(first, _S_RADIUS_M - left_m, angle) for angle in angles_rad),
        *(around(second, -_S_RADIUS_M - left_m, angle) for angle in angles_rad[-2::-1]),
    ]


_LINES: dict[str, list[list[Point]]] = {
    "parallel-bay": [
        [(-2.15, 15), (-2.15, 36)],
        [(1.35, 15), (1.35, 18), (3.95, 18), (3.95, 25.9), (1.35, 25.9), (1.35, 36)],
    ],
    "reverse-bay": [
        [(-2.4, 50), (-2.4, 70)],
        [(4.5, 50), (4.5, 58.8), (9.8, 58.8), (9.8, 61.2), (4.5, 61.2), (4.5, 70)],
    ],
    "right-angle": [
        [(1.85, 80), (1.85, 93.85), (-13, 93.85)],
        [(-2.15, 80), (-2.15, 89.85), (-13, 89.85)],
    ],
    "s-curve": [_s_curve_edge(side * _S_WIDTH_M / 2) for side in (1, -1)],
}
_FENCE: list[Point] = [(-60, -20), (20, -20), (20, 104), (-60, 104)]


def practice_ground(start: Pose) -> SceneConfig:
    def text(points: Iterable[Point]) -> str:
        places = (start.shifted(ahead_m, -right_m) for right_m, ahead_m in points)
        return " ".join(f"{place.x_m:.3f},{place.y_m:.3f}" for place in places)

    lines = (f"{text(line)} id={name}" for name, own in _LINES.items() for line in own)
    return SceneConfig(
        track_id="track.custom.v1",
        track_params={
            "world.ground": "asphalt",
            "world.lines": ";".join(lines),
            "world.walls": f"{text(_FENCE)} closed=true height_m=1.8 thickness_m=0.3 texture=brick",
        },
    )
