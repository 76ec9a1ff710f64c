"""The traffic's cars, roadside units, reservations and radio links as rviz2 markers."""

import functools
import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from uavsim.behavior.exchange import Sighting
from uavsim.behavior.framework.owners import RSUManager
from uavsim.behavior.network import Network
from uavsim.behavior.radio import DELIVERED, LOST
from uavsim.behavior.services.aim_server.service import AIMServer
from uavsim.geometry.pose import Pose, Vector
from uavsim.nodes.views.spatial import (
    colour,
    line,
    marker,
    pose_message,
    replacing_all,
    triangles,
    vector3,
)
from uavsim.scenario.ros_names import MAP_FRAME

_CAR_RGB, _RESERVED_RGB, _RSU_RGB = (0.95, 0.65, 0.15), (0.1, 0.9, 0.5), (0.9, 0.9, 0.95)
_GLASS_RGB, _TYRE_RGB = (0.16, 0.24, 0.33), (0.08, 0.08, 0.09)
_LINK_RGB = {DELIVERED: (0.35, 0.75, 1.0), LOST: (1.0, 0.2, 0.2)}
# In widths of a car, so that a scene of model cars looks the same.
_CAR_HEIGHT, _MAST_HEIGHT, _MAST_WIDTH, _PATH_WIDTH, _LINK_WIDTH = 0.8, 3.0, 0.3, 0.25, 0.08
_USUAL_WIDTH_M = 1.8


class DrawnLink(NamedTuple):
    sender_id: str
    receiver_id: str
    fate: str


def behavior_markers(
    network: Network | None, sightings: Sequence[Sighting], links: Collection[DrawnLink]
) -> MarkerArray:
    return replacing_all(_markers(network, sightings, links) if network else ())


def _markers(
    network: Network, sightings: Sequence[Sighting], links: Collection[DrawnLink]
) -> Iterator[Marker]:
    setup = network.setup
    builds = [setup.traffic_build] if setup.traffic_build else [r.build for r in setup.residents]
    unit_m = max((build.width_m for build in builds), default=_USUAL_WIDTH_M)
    aerials_m: dict[str, Vector] = {}
    reserved: set[str] = set()
    paths_m: list[Vector] = []
    for node in network.nodes.values():
        x_m, y_m, z_m = node.location
        height_m = unit_m * (_MAST_HEIGHT if isinstance(node, RSUManager) else _CAR_HEIGHT)
        aerials_m[node.id] = (x_m, y_m, z_m + height_m)
        if isinstance(node, RSUManager):
            size_m = (unit_m * _MAST_WIDTH, unit_m * _MAST_WIDTH, height_m)
            yield _solid("rsus", Marker.CYLINDER, Pose(x_m, y_m, z_m), size_m, _RSU_RGB)
        for service in node.services.values():
            for name, one in service.reservations.items() if isinstance(service, AIMServer) else ():
                if not one.is_void:
                    reserved.add(name)
                    way_m = [(x, y, z + unit_m * _PATH_WIDTH) for x, y, z in one.trajectory]
                    paths_m += itertools.chain(*itertools.pairwise(way_m))
    drawn_elsewhere = {"", *(resident.node_id for resident in setup.residents)}
    for seen in sightings:
        if seen.node_id not in drawn_elsewhere and not seen.build:  # nor one of SUMO's
            pose = Pose(seen.x_m, seen.y_m, seen.z_m, seen.yaw_rad)
            rgb = _RESERVED_RGB if seen.node_id in reserved else _CAR_RGB
            shape = _car(seen.length_m, seen.width_m, rgb)
            yield marker("cars", MAP_FRAME, Marker.TRIANGLE_LIST, pose=pose_message(pose), **shape)
    if paths_m:
        yield line("reservations", Marker.LINE_LIST, paths_m, unit_m * _PATH_WIDTH, _RESERVED_RGB)
    fates = {frozenset(link[:2]): link.fate for link in links if link.fate == DELIVERED}
    fates |= {frozenset(link[:2]): link.fate for link in links if link.fate == LOST}
    for fate, rgb in _LINK_RGB.items():
        pairs = (
            pair for pair in fates if fates[pair] == fate and len(pair & aerials_m.keys()) == 2
        )
        if ends_m := [aerials_m[node_id] for pair in pairs for node_id in pair]:
            yield line("links", Marker.LINE_LIST, ends_m, unit_m * _LINK_WIDTH, rgb)


def _solid(namespace: str, kind: int, foot: Pose, size_m: Vector, rgb: Vector) -> Marker:
    pose = pose_message(foot._replace(z_m=foot.z_m + size_m[2] / 2))
    return marker(namespace, MAP_FRAME, kind, pose=pose, scale=vector3(size_m), color=colour(rgb))


@functools.lru_cache(maxsize=16)
def _car(length_m: float, width_m: float, rgb: Vector) -> dict[str, list[Any]]:
    """Few faces, because each car is sent afresh ten times a second."""
    corners, rgbs = [], []

    def add(quad: Sequence[Vector], paint: Vector, shade: float) -> None:
        corners.append(quad)
        rgbs.append([shade * part for part in paint])

    def level(back: float, front: float, side: float, up: float) -> list[Vector]:
        return [(back, -side, up), (front, -side, up), (front, side, up), (back, side, up)]

    for low, high, side_rgb in (
        (level(-0.5, 0.5, 0.48, 0.12), level(-0.49, 0.47, 0.47, 0.5), rgb),
        (level(-0.37, 0.23, 0.43, 0.5), level(-0.24, 0.08, 0.35, _CAR_HEIGHT), _GLASS_RGB),
    ):
        add(high, rgb, 1.0)
        for one in range(4):
            add([low[one - 1], low[one], high[one], high[one - 1]], side_rgb, 0.7 + one % 2 / 8)
    tyre = [(math.cos(n * math.pi / 3), math.sin(n * math.pi / 3)) for n in range(7)]
    for ahead, side in itertools.product((-0.3, 0.3), (-0.5, 0.5)):
        rim = [(ahead + 0.2 * width_m / length_m * x, side, 0.18 + 0.2 * z) for x, z in tyre]
        add(rim[:4], _TYRE_RGB, 1.0)
        add(rim[3:], _TYRE_RGB, 1.0)
    return triangles(np.array(corners) * (length_m, width_m, width_m), np.array(rgbs))
