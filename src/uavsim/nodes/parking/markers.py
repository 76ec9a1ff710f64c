"""A fleet's planned path, its members' estimates and its GCP vectors as rviz2 markers."""

import math
from collections.abc import Callable, Iterator

from rclpy.node import Node
from visualization_msgs.msg import Marker, MarkerArray

from uavsim.console.fleet.drawing import gcp_vectors
from uavsim.control.fleet.picture import FleetPicture
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import Pose, Vector
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import STEADY_CLOCK
from uavsim.nodes.views.spatial import (
    MAP_FRAME,
    colour,
    line,
    marker,
    pose_message,
    replacing_all,
    vector3,
)

_PERIODS_NS = {True: 100_000_000, False: 1_000_000_000}  # by whether anybody listens
_PATH_RGB, _GCP_RGB, _ESTIMATE_RGB = (0.2, 0.8, 1.0), (1.0, 0.85, 0.1), (1.0, 1.0, 1.0)
_PATH_UP_M, _PATH_WIDTH_M = 0.04, 0.12
_GCP_UP_M, _GCP_WIDTH_M = 1.7, 0.16  # above the roof of a car that is carried
_ARROW_S, _SHORTEST_ARROW_M = 3.0, 0.02  # an arrow reaches to where its point would be by then


class FleetMarkers:
    """`look` is called only while somebody listens."""

    def __init__(self, node: Node, look: Callable[[], FleetPicture]) -> None:
        self._look = look
        self._outlet = Outlet(node, MarkerArray, "fleet/markers")
        self._timer = node.create_timer(_PERIODS_NS[False] / 1e9, self._show, clock=STEADY_CLOCK)
        self._shown: FleetPicture | None = None
        self._changes = 0

    def _show(self) -> None:
        is_heard = self._outlet.is_heard
        self._timer.timer_period_ns = _PERIODS_NS[is_heard]
        if is_heard and (fleet := self._look()) != self._shown:
            self._shown, self._changes = fleet, self._changes + 1
        if self._outlet.is_due(0, self._changes) and self._shown:
            self._outlet.publish(fleet_markers(self._shown))


def fleet_markers(fleet: FleetPicture) -> MarkerArray:
    return replacing_all(_markers(fleet))


def _markers(fleet: FleetPicture) -> Iterator[Marker]:
    if len(fleet.east_m) > 1:
        way_m = [(x, y, _PATH_UP_M) for x, y in zip(fleet.east_m, fleet.north_m, strict=True)]
        yield line("path", Marker.LINE_STRIP, way_m, _PATH_WIDTH_M, _PATH_RGB)
    for member in fleet.members:
        if member.state and member.state.pose_valid:
            at = member.state.state.pose_in_world
            yield _shape("estimates", Marker.ARROW, at, 0.15, (0.6, 0.05, 0.05), _ESTIMATE_RGB)
    for gcp in gcp_vectors(fleet) if fleet.status.state_valid else ():
        course_rad = math.atan2(gcp.vy_mps, gcp.vx_mps)
        at = fleet.status.fleet_in_world.compose(Pose2D(gcp.x_m, gcp.y_m, course_rad))
        ball_m = 2 * _GCP_WIDTH_M
        yield _shape("gcp", Marker.SPHERE, at, _GCP_UP_M, (ball_m, ball_m, ball_m), _GCP_RGB)
        if (length_m := _ARROW_S * math.hypot(gcp.vx_mps, gcp.vy_mps)) > _SHORTEST_ARROW_M:
            size_m = (length_m, _GCP_WIDTH_M, _GCP_WIDTH_M)
            yield _shape("gcp", Marker.ARROW, at, _GCP_UP_M, size_m, _GCP_RGB)


def _shape(
    namespace: str, kind: int, at: Pose2D, up_m: float, size_m: Vector, rgb: Vector
) -> Marker:
    pose = pose_message(Pose(at.x_m, at.y_m, up_m, at.yaw_rad))
    return marker(namespace, MAP_FRAME, kind, pose=pose, scale=vector3(size_m), color=colour(rgb))
