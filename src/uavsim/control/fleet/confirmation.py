"""Judging by Detour's raw poses whether a fleet at rest has reached its goal."""

import functools
from collections.abc import Sequence
from statistics import fmean

from uavsim.control.fleet.models import FleetLayout
from uavsim.control.fleet.motions import Goal
from uavsim.control.fleet.supervision import missed_goal
from uavsim.control.messages import MemberState
from uavsim.geometry.planar import Pose2D

_CLEAR_SHARE = 2 / 3  # of each limit. Nearer to it, one noisy frame proves nothing
_AVERAGING_S = 0.5
_LONGEST_S = 1.0


class GoalCheck:
    """One frame will do if it is well inside the limits. Otherwise the mean must be inside too."""

    def __init__(self, goal: Goal, plan_from_detour: Sequence[Pose2D]) -> None:
        self._goal, self._plan_from_detour = goal, plan_from_detour
        self._poses: list[list[Pose2D]] = [[] for _ in plan_from_detour]  # by member
        self._waited_s = 0.0

    def update(
        self, layout: FleetLayout, members: Sequence[MemberState], limit_m: float, dt_s: float
    ) -> str | None:
        """Why the goal is missed, "" if it is reached, or None if it is too early to say.

        `limit_m` is how far a member may be from its place in the formation.
        """
        goal, self._waited_s = self._goal, self._waited_s + dt_s
        missed = functools.partial(
            missed_goal, layout=layout, plan_from_detour=self._plan_from_detour
        )
        near = Goal(goal[0], _CLEAR_SHARE * goal.distance_m, _CLEAR_SHARE * goal.heading_deg)
        if not missed(near, members=members, formation_limit_m=_CLEAR_SHARE * limit_m):
            return ""
        means = []
        for poses, member in zip(self._poses, members, strict=True):
            poses.append(member.diagnostics.pose_in_detour)
            diagnostics = member.diagnostics._replace(pose_in_detour=_mean(poses))
            means.append(member._replace(diagnostics=diagnostics))
        problem = missed(goal, members=means, formation_limit_m=limit_m)
        # A mean across a jump of Detour could lie inside, with no frame there.
        problem = problem or missed(goal, members=members, formation_limit_m=limit_m)
        return problem if self._waited_s > (_LONGEST_S if problem else _AVERAGING_S) else None


def _mean(poses: Sequence[Pose2D]) -> Pose2D:
    offsets = zip(*(poses[0].relative(pose) for pose in poses), strict=True)
    return poses[0].compose(Pose2D(*map(fmean, offsets)))
