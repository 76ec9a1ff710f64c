"""A garage's bays, and each fleet's outline, path, estimates and GCP vectors, as rviz2 markers."""

import math
from collections.abc import Callable, Iterator, Sequence

from rclpy.node import Node
from visualization_msgs.msg import Marker, MarkerArray

from uavsim.console.fleet.drawing import gcp_vectors
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import FAILED, WAITING
from uavsim.control.planning.garage import Bay
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import Pose, Vector
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import STEADY_CLOCK
from uavsim.nodes.views.spatial import (
    colour,
    line,
    marker,
    pose_message,
    replacing_all,
    vector3,
)
from uavsim.parking.pictures import GaragePicture
from uavsim.scenario.ros_names import MAP_FRAME

_PERIODS_NS = {True: 100_000_000, False: 1_000_000_000}  # by whether anybody listens
_FLEET_RGBS = ((0.2, 0.8, 1.0), (1.0, 0.55, 0.15), (0.75, 0.5, 1.0), (0.55, 0.95, 0.35))
_GCP_RGB, _WHITE_RGB, _FAILED_RGB = (1.0, 0.85, 0.1), (1.0, 1.0, 1.0), (1.0, 0.25, 0.2)
_BAY_RGBS = {False: (0.3, 0.9, 0.4), True: (0.95, 0.45, 0.4)}  # by whether it is occupied
_BAY_HALF_SIZE_M = (2.4, 1.1)
_PATH_UP_M, _PATH_WIDTH_M, _EDGE_WIDTH_M = 0.04, 0.12, 0.06
_GCP_UP_M, _GCP_WIDTH_M = 1.7, 0.16  # above the roof of a car that is carried
_BAY_ID_UP_M, _REASON_UP_M, _TEXT_HEIGHT_M = 1.9, 2.6, 0.5
_ARROW_S, _SHORTEST_ARROW_M = 3.0, 0.02  # an arrow reaches to where its point would be by then
_CORNERS = ((1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1))
_MOST_BAYS_AT_ONCE = 50  # they take 7 ms, for which the control cycle waits


class FleetMarkers:
    """`look` is called only while somebody listens. Bays are sent only as they change."""

    def __init__(self, node: Node, look: Callable[[], GaragePicture]) -> None:
        self._look = look
        self._fleets = Outlet(node, MarkerArray, "fleet/markers")
        self._bays = Outlet(node, MarkerArray, "fleet/bay_markers")
        self._timer = node.create_timer(_PERIODS_NS[False] / 1e9, self._show, clock=STEADY_CLOCK)
        self._shown: tuple[FleetPicture, ...] = ()
        self._changes = 0
        self._places: list[tuple[str, Pose2D]] = []
        self._sent: dict[int, Bay] = {}

    def _show(self) -> None:
        is_heard = self._fleets.is_heard or self._bays.is_heard
        self._timer.timer_period_ns = _PERIODS_NS[is_heard]
        picture = self._look() if is_heard else GaragePicture()
        if picture.fleets != self._shown:
            self._shown, self._changes = picture.fleets, self._changes + 1
        if self._fleets.is_due(0, self._changes):
            self._fleets.publish(fleet_markers(self._shown))
        self._show_bays(picture.garage.bays)

    def _show_bays(self, bays: Sequence[Bay]) -> None:
        markers, places = [], [bay[:2] for bay in bays]
        if self._bays.is_due(0, 0) or places != self._places:
            markers, self._places, self._sent = [Marker(action=Marker.DELETEALL)], places, {}
        changed = [number for number, bay in enumerate(bays) if self._sent.get(number) != bay]
        for number in changed[:_MOST_BAYS_AT_ONCE]:
            self._sent[number] = bays[number]
            markers += bay_markers(bays[number], number)
        if markers:
            self._bays.publish(MarkerArray(markers=markers))


def fleet_markers(fleets: Sequence[FleetPicture]) -> MarkerArray:
    return replacing_all(
        one
        for index, fleet in enumerate(fleets)
        for one in _fleet(fleet, _FLEET_RGBS[index % len(_FLEET_RGBS)])
    )


def bay_markers(bay: Bay, number: int) -> list[Marker]:
    at, rgb = bay.pose_in_world, _BAY_RGBS[bay.occupied]
    edge = _rectangle("bays", at, *_BAY_HALF_SIZE_M, rgb)
    label = _text("bay_ids", bay.id, at, _BAY_ID_UP_M, rgb)
    edge.id = label.id = number
    return [edge, label]


def _fleet(fleet: FleetPicture, rgb: Vector) -> Iterator[Marker]:
    status, middle = fleet.status, fleet.status.fleet_in_world
    if len(fleet.east_m) > 1:
        way_m = [(x, y, _PATH_UP_M) for x, y in zip(fleet.east_m, fleet.north_m, strict=True)]
        yield line("path", Marker.LINE_STRIP, way_m, _PATH_WIDTH_M, rgb)
    for member in fleet.members:
        if member.state and member.state.pose_valid:
            at = member.state.state.pose_in_world
            yield _shape("estimates", Marker.ARROW, at, 0.15, (0.6, 0.05, 0.05), _WHITE_RGB)
    # A fleet that has lost its pose says so where it was last known.
    is_placed = status.state_valid or middle != Pose2D()
    if is_placed and status.reason and status.phase in (WAITING, FAILED):
        ink = _FAILED_RGB if status.phase == FAILED else _WHITE_RGB
        yield _text("reasons", status.reason, middle, _REASON_UP_M, ink)
    if not status.state_valid:
        return
    yield _rectangle("outlines", middle, fleet.half_length_m, fleet.half_width_m, rgb)
    for gcp in gcp_vectors(fleet):
        at = middle.compose(Pose2D(gcp.x_m, gcp.y_m, math.atan2(gcp.vy_mps, gcp.vx_mps)))
        ball_m = 2 * _GCP_WIDTH_M
        yield _shape("gcp", Marker.SPHERE, at, _GCP_UP_M, (ball_m, ball_m, ball_m), _GCP_RGB)
        if (length_m := _ARROW_S * math.hypot(gcp.vx_mps, gcp.vy_mps)) > _SHORTEST_ARROW_M:
            size_m = (length_m, _GCP_WIDTH_M, _GCP_WIDTH_M)
            yield _shape("gcp", Marker.ARROW, at, _GCP_UP_M, size_m, _GCP_RGB)


def _rectangle(
    namespace: str, at: Pose2D, half_length_m: float, half_width_m: float, rgb: Vector
) -> Marker:
    corners = (at.compose(Pose2D(x * half_length_m, y * half_width_m)) for x, y in _CORNERS)
    points_m = [(one.x_m, one.y_m, _PATH_UP_M) for one in corners]
    return line(namespace, Marker.LINE_STRIP, points_m, _EDGE_WIDTH_M, rgb)


def _text(namespace: str, text: str, at: Pose2D, up_m: float, rgb: Vector) -> Marker:
    shape = _shape(namespace, Marker.TEXT_VIEW_FACING, at, up_m, (0, 0, _TEXT_HEIGHT_M), rgb)
    shape.text = text
    return shape


def _shape(
    namespace: str, kind: int, at: Pose2D, up_m: float, size_m: Vector, rgb: Vector
) -> Marker:
    pose = pose_message(Pose(at.x_m, at.y_m, up_m, at.yaw_rad))
    return marker(namespace, MAP_FRAME, kind, pose=pose, scale=vector3(size_m), color=colour(rgb))
