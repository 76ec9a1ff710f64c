"""Where a fleet can go that stands in another's only way."""

from collections.abc import Sequence

import numpy as np

from uavsim.control.fleet.garage.reservations import overlap
from uavsim.control.fleet.garage.site import Site
from uavsim.control.planning.garage import Bay
from uavsim.control.planning.lattice import Outline
from uavsim.geometry.boxes import Floats, box_gaps_m, least_gaps_m, placed, to_parent
from uavsim.geometry.planar import Pose2D

_WITHIN_M, _PITCH_M = 15.0, 1.0
_ROOM_M = 0.4
_SAME_PLACE_M = 2.0
_AT_ONCE = 64  # places


def find_refuge(
    site: Site, pose: Pose2D, outline: Outline, taken: Floats, tried: Sequence[Pose2D]
) -> Bay | None:
    """The nearest free bay clear of `taken`, or else a place in an aisle, as a bay with no id."""

    def is_new(place: Pose2D) -> bool:
        return all(place.distance_m(one) > _SAME_PLACE_M for one in tried)

    free = (bay for bay in site.bays.bays if bay.id not in site.bays.occupied)
    for bay in sorted(free, key=lambda bay: pose.distance_m(bay.pose_in_world))[:20]:
        if is_new(bay.pose_in_world) and not overlap(placed(outline.box, bay.pose_in_world), taken):
            return bay
    steps_m = np.arange(-_WITHIN_M, _WITHIN_M + 1, _PITCH_M)
    grid = np.stack(np.meshgrid(steps_m, steps_m, (0.0, np.pi / 2)), -1).reshape(-1, 3)
    poses = to_parent(pose, grid[np.argsort(np.hypot(*grid.T[:2]) + grid[:, 2], kind="stable")])
    obstacles = np.vstack([site.walls, site.bays.boxes(), taken])
    for some in np.array_split(poses, len(poses) // _AT_ONCE):
        gaps_m = least_gaps_m(placed(outline.box, some), obstacles, _ROOM_M)
        places = (Pose2D(*place) for place in some[gaps_m >= _ROOM_M].tolist())
        if place := next(
            (one for one in places if is_new(one) and _is_in_view(site, pose, one)), None
        ):
            return Bay("", place)
    return None


def _is_in_view(site: Site, pose: Pose2D, place: Pose2D) -> bool:
    """Or it might lie beyond the garage's walls."""
    point, way_m = placed((0, 0, 0, 0, 0), pose), (place.x_m - pose.x_m, place.y_m - pose.y_m)
    return bool((box_gaps_m(point, site.walls, way_m) > 0).all())
