"""Points, poses and markers as messages, for nodes that do not load the simulator."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from geometry_msgs import msg as geometry
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from uavsim.geometry.pose import Pose, Vector
from uavsim.scenario.ros_names import MAP_FRAME
from uavsim.sim.records import Array


def _xyz(kind: type, vector: Vector | Array) -> Any:
    return kind(x=float(vector[0]), y=float(vector[1]), z=float(vector[2]))


def point(position_m: Vector) -> geometry.Point:
    return _xyz(geometry.Point, position_m)


def vector3(vector: Vector | Array) -> geometry.Vector3:
    return _xyz(geometry.Vector3, vector)


def pose_message(pose: Pose) -> geometry.Pose:
    return geometry.Pose(
        position=point(pose[:3]), orientation=geometry.Quaternion(**pose.quaternion()._asdict())
    )


def colour(rgb: Sequence[float]) -> ColorRGBA:
    red, green, blue = (min(max(float(part), 0.0), 1.0) for part in rgb)
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)


def marker(namespace: str, frame: str, kind: int, **fields: object) -> Marker:
    fields = {"scale": vector3((1, 1, 1)), "color": colour((1, 1, 1)), **fields}
    return Marker(
        header=Header(frame_id=frame), ns=namespace, type=kind, frame_locked=True, **fields
    )


def replacing_all(markers: Iterable[Marker]) -> MarkerArray:
    """Whatever the topic showed before goes."""
    numbered = list(markers)
    for number, one in enumerate(numbered):
        one.id = number
    return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *numbered])


def line(
    namespace: str, kind: int, points_m: Iterable[Vector], width_m: float, rgb: Vector
) -> Marker:
    points, scale = list(map(point, points_m)), vector3((width_m, 0, 0))
    return marker(namespace, MAP_FRAME, kind, points=points, scale=scale, color=colour(rgb))


def triangles(corners_m: Array, rgbs: Array) -> dict[str, list[Any]]:
    """A TRIANGLE_LIST's fields, from quadrilaterals. One that repeats a corner is a triangle."""
    halves_m = corners_m[:, [[0, 1, 2], [0, 2, 3]]]
    kept = np.ones(halves_m.shape[:2], bool)
    kept[:, 1] = (corners_m[:, 2] != corners_m[:, 3]).any(axis=1)
    return {
        "points": _shared(point, halves_m[kept].reshape(-1, 3)),
        "colors": _shared(colour, np.repeat(rgbs, 3 * kept.sum(axis=1), axis=0)),
    }


def _shared(make: Any, rows: Array) -> list[Any]:
    """Making a message is what costs, so equal rows share one."""
    keys = np.ascontiguousarray(rows, "<f8").view("V24").ravel()
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    made = list(map(make, rows[firsts].tolist()))
    return [made[place] for place in places.tolist()]
