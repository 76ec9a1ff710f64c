"""A fleet, and what it is asked to do. Plain data, as it travels in a reset or a goal."""

from collections.abc import Mapping
from typing import NamedTuple

from uavsim.control.messages import RobotShape
from uavsim.control.planning.garage import Garage
from uavsim.control.trajectory.curve import TrajectoryPoint
from uavsim.geometry.planar import Pose2D

_NO_PARAMS: Mapping[str, str] = {}  # no proxy, which pydantic could not copy as a default

USUAL_SPEED_MPS = 0.5
ROUTED = ("goto", "move")  # the kinds of step whose way is planned
KINDS = ("drive", "figure_of_eight", "follow", "spin", "clamp", "release", *ROUTED)


class MissionStep(NamedTuple):
    """Each step starts where the one before was planned to end. Angles are positive to the left.

    `drive` goes `length_m` ahead and `offset_m` to the left, or turns by `turn_rad` on `radius_m`.
    It travels at `beta_rad` to the nose, and backwards if `speed_mps` is negative.

    `goto` plans a route to `to_bay` or, without one, to `to_pose`. `move` fetches the car from
    `from_bay` and parks it in `to_bay`.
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
    from_bay: str = ""
    to_bay: str = ""
    to_pose: Pose2D = Pose2D()  # in the world frame
    params: Mapping[str, str] = _NO_PARAMS  # `tracking.*` and `spin.*`, for this step


class MemberConfig(NamedTuple):
    agent_id: str
    pose_in_fleet: Pose2D = Pose2D()


class Job(NamedTuple):
    """A car to move, by whichever fleet is free."""

    from_bay: str
    to_bay: str


class OtherFleet(NamedTuple):
    """A fleet beside the first, whose parameters and jobs it shares."""

    name: str
    members: tuple[MemberConfig, ...] = ()
    start_in_world: Pose2D = Pose2D()
    mission: tuple[MissionStep, ...] = ()


class FleetConfig(NamedTuple):
    """A scene's first fleet, any others, and the jobs that they share."""

    members: tuple[MemberConfig, ...] = ()
    start_in_world: Pose2D = Pose2D()
    mission: tuple[MissionStep, ...] = ()
    params: Mapping[str, str] = _NO_PARAMS
    name: str = "fleet"
    other_fleets: tuple[OtherFleet, ...] = ()
    jobs: tuple[Job, ...] = ()

    @property
    def fleets(self) -> tuple["FleetConfig", ...]:
        """Each fleet by itself."""
        first = self._replace(other_fleets=(), jobs=())
        return (first, *(first._replace(**other._asdict()) for other in self.other_fleets))

    @property
    def agent_ids(self) -> list[str]:
        """Of every fleet's members."""
        return [member.agent_id for fleet in self.fleets for member in fleet.members]


class FleetSetup(NamedTuple):
    """What the fleets are told of the world and of themselves before they start."""

    garage: Garage = Garage()
    shapes: tuple[RobotShape, ...] = ()  # in the order of `FleetConfig.agent_ids`
