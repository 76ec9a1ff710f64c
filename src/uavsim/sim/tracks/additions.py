"""Standing a user's walls, boxes, bays and other parts on a track."""

import functools
import itertools
import math
from dataclasses import replace

from uavsim.control.planning.garage import Bay
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import Pose
from uavsim.geometry.wire import yaw_from_wire
from uavsim.sim.tracks.gates import add_gate, route_through
from uavsim.sim.tracks.outlines import length_m, rectangle, spline
from uavsim.sim.tracks.roads import WHITE_PAINT, ribbon, road
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.layout import DECAL_LIFT_M, TOP_LAYER, Layout, LayoutBuilder, Point
from uavsim.sim.world.markers import aruco_rows, marker_faces
from uavsim.sim.world.parts import Box, Marker, ParkingBay, PartsParams, Patch, Road, Wall
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.textures import Texture
from uavsim.sim.world.tinting import varied

_MOST_DASHES = 2000
_PAINTED_BAY_M, _BAY_LINE_M = (5.0, 2.3), 0.08
_WET_FLOOR = Material((0.36, 0.55, 0.72), Label.GROUND)
_TILES_M = {"brick": 1.8, "plaster": 2.0, "concrete": 2.0, "cardboard": 0.6, "planks": 0.9}


def road_line(part: Road) -> list[Point]:
    return spline(part.line) if part.smooth else list(part.line)


def with_parts(layout: Layout, parts: PartsParams, looks: float, seed: int) -> Layout:
    if not any(dict(parts).values()):
        return layout
    added = varied(_layout(parts), looks, seed)
    layout = layout.including([added])
    return replace(layout, route=added.route) if parts.gates else layout


@functools.lru_cache(maxsize=8)
def _layout(parts: PartsParams) -> Layout:
    builder = LayoutBuilder()
    for wall in parts.walls:
        material = _material(wall, Label.WALL, wall.height_m)
        with builder.instance(Kind.WALLS):
            for start, end in itertools.pairwise(wall.line):
                builder.wall(start, end, wall.height_m, wall.thickness_m, material)
    for box in parts.boxes:
        east_m, north_m, up_m = box.size
        foot = Pose(*box.position, yaw_from_wire(box.yaw_deg))
        with builder.instance(Kind.BOXES):
            builder.box(foot, (north_m, east_m, up_m), _material(box, Label.OBSTACLE, up_m))
    lines = [road_line(part) for part in parts.roads]
    least_dash_m = sum(map(length_m, lines)) / (2 * _MOST_DASHES)
    for part, line in zip(parts.roads, lines, strict=True):
        with builder.instance(Kind.ROADS):
            road(builder, line, part.width_m, TOP_LAYER - 3, max(part.width_m / 4, least_dash_m))
    for painted in parts.lines:
        paint = Material(painted.color, Label.LANE_MARKING)
        with builder.instance(Kind.LINES):
            ribbon(builder, painted.line, painted.width_m, paint, TOP_LAYER - 0.5)
    for marker in parts.markers:
        rows = marker.cells or aruco_rows(marker.id or 0)
        with builder.instance(Kind.MARKERS):
            builder.add_faces(marker_faces(rows, _marker_pose(marker), marker.size_m))
    for bay in parts.bays:
        with builder.instance(Kind.BAYS):
            _add_bay(builder, bay)
    for patch in parts.patches:
        with builder.instance(Kind.PATCHES):
            _add_patch(builder, patch)
    for model in parts.models:
        builder.add_model(model)
    gates = []
    for gate in parts.gates:
        middle = Pose(*gate.position, yaw_from_wire(gate.yaw_deg))
        gates.append(add_gate(builder, middle, gate.width_m, gate.height_m, gate.color))
    return builder.build(Pose(), route_through(gates) if gates else None)


def _add_bay(builder: LayoutBuilder, bay: ParkingBay) -> None:
    middle = Pose2D(*bay.position[:2], yaw_from_wire(bay.yaw_deg))
    builder.bays.append(Bay(bay.id, middle, bay.occupied))
    outer, inner = (
        rectangle(Pose(*middle[:2], 0.0, middle.yaw_rad), *(m + more_m for m in _PAINTED_BAY_M))
        for more_m in (_BAY_LINE_M, -_BAY_LINE_M)
    )
    for end in range(4):
        side = [outer[end - 1], outer[end], inner[end], inner[end - 1]]
        builder.paint(side, WHITE_PAINT, TOP_LAYER - 1)


def _add_patch(builder: LayoutBuilder, patch: Patch) -> None:
    """It covers a road's asphalt, and lies under lines."""
    middle = Pose(*patch.position[:2], 0.0, yaw_from_wire(patch.yaw_deg))
    east_m, north_m = patch.size
    builder.slippery_patch(middle, north_m, east_m, patch.slip)
    builder.paint(rectangle(middle, north_m, east_m), _WET_FLOOR, TOP_LAYER - 1.5)


def _material(part: Wall | Box, label: Label, height_m: float) -> Material:
    tile_m = _TILES_M.get(part.texture, 1.0)
    # Cardboard darkens towards its foot, so one tile has to span the height.
    tall_m = 1.01 * height_m if part.texture == "cardboard" else tile_m
    return Material(part.color, label, Texture[part.texture.upper()], tile_m, tall_m)


def _marker_pose(marker: Marker) -> Pose:
    """One that lies on the ground is lifted clear of the paint."""
    x_m, y_m, z_m = marker.position
    pitch_rad, roll_rad = -math.radians(marker.pitch_deg), math.radians(marker.roll_deg)
    z_m = max(z_m, TOP_LAYER * DECAL_LIFT_M)
    return Pose(x_m, y_m, z_m, yaw_from_wire(marker.yaw_deg), pitch_rad, roll_rad)
