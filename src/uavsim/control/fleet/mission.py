"""A fleet, and what it is asked to do. Plain data, as it travels in a reset or a goal."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from uavsim.control.trajectory.curve import TrajectoryPoint
from uavsim.geometry.planar import Pose2D

USUAL_SPEED_MPS = 0.5
KINDS = ("drive", "figure_of_eight", "follow", "spin", "clamp", "release")


class MissionStep(NamedTuple):
    """Each step starts where the one before was planned to end. Angles are positive to the left.

    `drive` goes `length_m` ahead and `offset_m` to the left, or turns by `turn_rad` on `radius_m`.
    It travels at `beta_rad` to the nose, and backwards if `speed_mps` is negative.
    """

    kind: str
    length_m: float = 0.0
    offset_m: float = 0.0
    radius_m: float = 0.0
    turn_rad: float = 0.0
    speed_mps: float = USUAL_SPEED_MPS
    beta_rad: float = 0.0
    wheels_only: bool = False  # a spin counted by the wheels instead of Detour's heading
    points: tuple[TrajectoryPoint, ...] = ()  # to follow, in the world frame


class MemberConfig(NamedTuple):
    agent_id: str
    pose_in_fleet: Pose2D = Pose2D()


class FleetConfig(NamedTuple):
    members: tuple[MemberConfig, ...] = ()
    start_in_world: Pose2D = Pose2D()
    mission: tuple[MissionStep, ...] = ()
    params: Mapping[str, str] = MappingProxyType({})
