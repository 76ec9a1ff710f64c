"""The scene as rviz2 markers."""

import math
from collections.abc import Sequence

from visualization_msgs.msg import Marker, MarkerArray

from uavsim.geometry.pose import Pose
from uavsim.nodes.spatial import MAP_FRAME, colour, marker, point, pose_message, vector3
from uavsim.scenario.scene import Scene
from uavsim.sim.records import Array
from uavsim.sim.render.project import STAND_IN_FACES

_ROUTE_RGB = (0.1, 0.9, 0.5)


def _triangles(namespace: str, frame: str, faces: Array) -> Marker:
    steady = faces[(faces["lamp"] < 0) & (faces["cycle_ticks"] == 0)]
    corners_m = steady["corners_m"][:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).tolist()
    colours = [one for rgb in steady["rgb"].tolist() for one in [colour(rgb)] * 6]
    return marker(
        namespace, frame, Marker.TRIANGLE_LIST, points=list(map(point, corners_m)), colors=colours
    )


def scene_markers(scene: Scene, names: Sequence[str]) -> MarkerArray:
    """The primary agent's track and route, and the vehicles that have `names`."""
    layout = scene.simulation.specs[scene.primary_world].layout
    markers = [_triangles("track", MAP_FRAME, layout.faces)] if len(layout.faces) else []
    for box in layout.boxes:
        height_m, yaw_rad = (
            box["top_m"] - box["bottom_m"],
            math.atan2(box["sin_yaw"], box["cos_yaw"]),
        )
        markers.append(
            marker(
                "track",
                MAP_FRAME,
                Marker.CUBE,
                pose=pose_message(
                    Pose(box["x_m"], box["y_m"], box["bottom_m"] + height_m / 2, yaw_rad)
                ),
                scale=vector3((2 * box["half_length_m"], 2 * box["half_width_m"], height_m)),
                color=colour((box["red"], box["green"], box["blue"])),
            )
        )
    for name, (agent, _, route) in zip(names, scene.observer.vehicles, strict=False):
        faces = scene.simulation.cameras.faces_of(agent.index)
        shape = faces[STAND_IN_FACES:] if len(faces) > STAND_IN_FACES else faces
        markers.append(_triangles("vehicles", f"{name}/base_link", shape))
        if agent.index == scene.primary and len(route.waypoints_m) > 1:
            flies, width_m = agent.vehicle.body.flies, agent.vehicle.body.width_m / 12
            points = [point((x, y, z if flies else width_m)) for x, y, z in route.waypoints_m]
            line = {
                "points": points,
                "scale": vector3((width_m, 0, 0)),
                "color": colour(_ROUTE_RGB),
            }
            markers.append(marker("route", MAP_FRAME, Marker.LINE_STRIP, **line))
    for number, one in enumerate(markers):
        one.id = number
    return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])
