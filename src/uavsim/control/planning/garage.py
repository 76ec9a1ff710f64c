"""A garage's map: its bays, and what stands in it for good."""

from typing import NamedTuple

from uavsim.geometry.planar import Pose2D


class Bay(NamedTuple):
    """A place for one car, which stands along the pose's heading, either way round."""

    id: str
    pose_in_world: Pose2D = Pose2D()
    occupied: bool = False


class Garage(NamedTuple):
    """Plain data, as it travels to the coordinator."""

    bays: tuple[Bay, ...] = ()
    obstacles: tuple[float, ...] = ()  # five numbers for each box, as in `uavsim.geometry.boxes`
