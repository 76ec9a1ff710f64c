"""Holding a hand-written mission against the map."""

from collections.abc import Iterator

import numpy as np

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.planning import PlannedStep
from uavsim.geometry.boxes import Floats, least_gaps_m, placed
from uavsim.geometry.planar import Pose2D

_STRIDE_M, _STRIDE_RAD = 0.05, 0.02


def _poses(planned: PlannedStep) -> Floats:
    if trajectory := planned.trajectory:
        along_m = np.append(np.arange(0, trajectory.length_m, _STRIDE_M), trajectory.length_m)
        return np.array(
            [trajectory.sample_at_arc_length(one).pose_in_world for one in along_m.tolist()]
        )
    turn_rad = planned.step.turn_rad * (planned.step.kind == "spin")
    turns_rad = np.linspace(0, turn_rad, int(abs(turn_rad) / _STRIDE_RAD) + 2)
    return np.asarray(np.add(planned.start_in_world, turns_rad[:, None] * (0, 0, 1)))


def walls_met(fleet: Coordinator) -> Iterator[tuple[int, Pose2D]]:
    """Each step in which the fleet's outline, with its load, overlaps the map, and where first."""
    is_loaded = False
    for index, planned in enumerate(fleet.plan):
        if planned.step.kind in ("clamp", "release"):
            is_loaded = fleet.body.can_carry and planned.step.kind == "clamp"
        elif planned.trajectory or planned.step.kind == "spin":
            poses = _poses(planned)
            gaps_m = least_gaps_m(
                placed(fleet.body.outline_box(is_loaded), poses), fleet.site.walls, 0.0
            )
            if (gaps_m < 0).any():
                yield index, Pose2D(*poses[(gaps_m < 0).argmax()].tolist())
