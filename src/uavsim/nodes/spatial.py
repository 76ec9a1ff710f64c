"""Points, poses and markers as messages, for nodes that do not load the simulator."""

from collections.abc import Sequence
from typing import Any

from geometry_msgs import msg as geometry
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.records import Array

MAP_FRAME = "map"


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
    red, green, blue = (min(float(part), 1.0) for part in rgb)
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)


def marker(namespace: str, frame: str, kind: int, **fields: object) -> Marker:
    fields = {"scale": vector3((1, 1, 1)), "color": colour((1, 1, 1)), **fields}
    return Marker(
        header=Header(frame_id=frame), ns=namespace, type=kind, frame_locked=True, **fields
    )
