"""The scene as rviz2 markers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from uavsim.geometry.pose import Pose
from uavsim.nodes.views.mesh_parts import normals
from uavsim.nodes.views.rigs import Rig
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
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.records import Array
from uavsim.sim.world.cutaway import cutaway_faces
from uavsim.sim.world.layout import Layout, Look
from uavsim.sim.world.models import STEP_M
from uavsim.sim.world.surfaces import Label

_ROUTE_RGB = (1.0, 0.35, 0.75)
_GROUND_MARGIN, _GROUND_DEPTH = 0.15, 2e-4  # of the track's span; the z-buffer needs the depth
_LEAST_SPAN_M = 4.0
_MOST_MAP_GAP_M = 0.01  # any more, and small robots are seen to hover
_IMPORTED_FLOORS_M = STEP_M / 4  # the highest that `cutaway_faces` lays them
_MOST_FACES = 40_000  # 10 MB in one message. A larger track goes without its markings
_NAME_HEIGHTS_M = (0.06, 0.6)
# A box's corners as signs of ahead and left, below and then on top; and its top and sides by them.
_SIGNS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)] * 2)
_SIDES = [(4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)]


def scene_markers(scene: Scene, rigs: Mapping[str, Rig]) -> MarkerArray:
    """The primary agent's track, and the skins, names and routes of the first agents."""
    layout = scene.simulation.specs[scene.primary_world].layout
    markers = [_mesh("track", MAP_FRAME, _track(layout))]
    if layout.models:
        markers.append(_mesh("models", MAP_FRAME, _imported(scene, layout)))
    vehicles = scene.simulation.vehicles
    skins: dict[int, dict[str, list[Any]]] = {}
    for (name, rig), (agent, _, route) in zip(rigs.items(), vehicles, strict=False):
        frame, body = rig.frame(name), rig.body
        if len(rig.skin):
            if id(rig) not in skins:
                skin = rig.skin
                skins[id(rig)] = _lit(skin["corners_m"], skin["rgb"], skin["glows"], Look())
            markers.append(_mesh("vehicles", frame, skins[id(rig)]))
        markers += _hub_caps(name, rig)
        size_m = float(np.clip(body.width_m / 3, *_NAME_HEIGHTS_M))
        top_m = float(rig.skin["corners_m"][..., 2].max(initial=body.height_m))
        above, scale = pose_message(Pose(z_m=top_m + 1.5 * size_m)), vector3((0, 0, size_m))
        markers.append(
            marker("names", frame, Marker.TEXT_VIEW_FACING, text=name, pose=above, scale=scale)
        )
        # Every agent is given its track's route, even a parked car or a fleet's member.
        role = scene.role_of(agent.index)
        is_led = role is not None and role.tag == "fleet"
        is_its_own = (agent.index == scene.primary and not is_led) or agent.driver.profile != "none"
        if is_its_own and len(way_m := route.waypoints_m) > 1:
            width_m = body.width_m / (6 if body.flies else 10)
            way_m = (*way_m, way_m[0]) if route.loops else way_m
            points_m = [(x, y, z if body.flies else width_m) for x, y, z in way_m]
            markers.append(line("routes", Marker.LINE_STRIP, points_m, width_m, _ROUTE_RGB))
    return replacing_all(markers)


def light_markers(faces: Array) -> MarkerArray:
    """The lamps of traffic lights that are lit."""
    if not len(faces):
        return replacing_all(())
    return replacing_all([_mesh("lights", MAP_FRAME, triangles(faces["corners_m"], faces["rgb"]))])


def _hub_caps(name: str, rig: Rig) -> Iterator[Marker]:
    """rviz2 paints all of a URDF link in its first colour, so these lie over the model's own."""
    for link in rig.links:
        if link.motion == "wheel":
            _, hub, _ = link.solids
            yield marker(
                "vehicles",
                rig.frame(name, link.name),
                Marker.CYLINDER,
                pose=pose_message(hub.middle),
                scale=vector3(np.add(hub.size_m, link.radius_m / 32)),
                color=colour(hub.rgb),
            )


def _mesh(namespace: str, frame: str, fields: dict[str, list[Any]]) -> Marker:
    return marker(namespace, frame, Marker.TRIANGLE_LIST, **fields)


def _lit(corners_m: Array, rgbs: Array, glows: Array, look: Look) -> dict[str, list[Any]]:
    """rviz2 does not light triangles that have colours of their own."""
    facing = (normals(corners_m) * look.sun_direction).sum(axis=1)
    light = look.ambient + look.sunlight * np.maximum(facing, facing / 4)
    return triangles(corners_m, (rgbs * np.where(glows, 1.0, light)[:, None]).round(2))


def _track(layout: Layout) -> dict[str, list[Any]]:
    corners_m, rgbs, glows = map(np.concatenate, zip(*_parts(layout), strict=True))
    return _lit(_under_maps(corners_m, layout), rgbs, glows, layout.look)


def _imported(scene: Scene, layout: Layout) -> dict[str, list[Any]]:
    """rviz2 draws both sides of a triangle, so each is lit as if it faced the sun."""
    faces = cutaway_faces(layout, any(agent.vehicle.body.flies for agent in scene.agents))
    corners_m = faces["corners_m"]
    is_away = normals(corners_m) @ layout.look.sun_direction < 0
    corners_m[is_away] = corners_m[is_away][:, [0, 2, 1, 1]]
    return _lit(_under_maps(corners_m, layout), faces["rgb"], faces["glows"], layout.look)


def _under_maps(corners_m: Array, layout: Layout) -> Array:
    """With floors lowered a little, since they would hide maps and paths, which lie at z = 0."""
    span_m = max(*np.ptp(np.reshape(layout.bounds_m(), (2, 2)), axis=0), _LEAST_SPAN_M)
    gap_m = min(_GROUND_DEPTH * span_m, _MOST_MAP_GAP_M)
    depth_m = gap_m + (_IMPORTED_FLOORS_M if layout.models else 0.0)
    return np.where(corners_m[..., 2:] <= STEP_M, corners_m - (0.0, 0.0, depth_m), corners_m)


def _parts(layout: Layout) -> Iterator[tuple[Array, Array, Array]]:
    """Corners, colours and glow of the faces, the boxes, and a patch of ground under both."""
    faces, boxes = layout.faces, layout.boxes
    is_horizon = (faces["label"] == Label.GROUND) & (faces["glows"] != 0)
    is_horizon &= np.ptp(faces["corners_m"][..., 2], axis=1) > 0
    faces = faces[(faces["cycle_ticks"] == 0) & ~is_horizon]
    if len(faces) > _MOST_FACES:
        faces = faces[faces["label"] != Label.LANE_MARKING]
    yield faces["corners_m"], faces["rgb"], faces["glows"]

    column = boxes[:, None]
    ahead_m, left_m = column["half_length_m"] * _SIGNS[:, 0], column["half_width_m"] * _SIGNS[:, 1]
    east_m = column["x_m"] + column["cos_yaw"] * ahead_m - column["sin_yaw"] * left_m
    north_m = column["y_m"] + column["sin_yaw"] * ahead_m + column["cos_yaw"] * left_m
    up_m = np.where(np.arange(len(_SIGNS)) < 4, column["bottom_m"], column["top_m"])
    sides_m = np.stack([east_m, north_m, up_m], axis=-1)[:, _SIDES].reshape(-1, 4, 3)
    rgbs = np.column_stack([boxes["red"], boxes["green"], boxes["blue"]])
    yield sides_m, rgbs.repeat(len(_SIDES), axis=0), np.zeros(len(sides_m))

    places_m = np.vstack(
        [faces["corners_m"][..., :2].reshape(-1, 2), np.reshape(layout.bounds_m(), (2, 2))]
    )
    low_m, high_m = places_m.min(axis=0), places_m.max(axis=0)
    span_m = max(*(high_m - low_m), _LEAST_SPAN_M)
    ground_m = np.full((1, 4, 3), -_GROUND_DEPTH * span_m)
    reach_m = (high_m - low_m) / 2 + _GROUND_MARGIN * span_m
    ground_m[0, :, :2] = (low_m + high_m) / 2 + _SIGNS[:4] * reach_m
    yield ground_m, np.array([layout.look.ground.rgb]), np.zeros(1)
