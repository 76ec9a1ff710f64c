"""Where the car is and has been: the minimap, and the line on the road."""

import math

import numpy as np
from PIL import Image, ImageDraw

from uavsim.geometry.pose import Pose
from uavsim.sim.camera import Mount
from uavsim.sim.records import Array
from uavsim.sim.world.layout import Layout
from uavsim.sim.world.surfaces import Label
from uavsim.twin_service.video.overlay_panel import BLUE, GLASS, GREY, WHITE, Colour, Panel, around

_SIDE, _SPAN_M = 190, 120.0
_FLAT_COLOURS: dict[int, Colour] = {
    Label.ROAD: (104, 114, 130),
    Label.VEGETATION: (36, 72, 52),
}
_SOLID: Colour = (50, 59, 74)
_SPACING_M, _MOST_POINTS = 0.5, 8000
_HALF_WIDTH_M, _NEAREST_M, _FARTHEST_M = 0.2, 0.05, 100.0
_IS_GROUND = np.isin(np.arange(256), (Label.GROUND, Label.ROAD, Label.LANE_MARKING))


class MapTrail:
    """The last 4 km of the rear axle's path, as rows of x0, y0, x1, y1 in metres."""

    def __init__(self) -> None:
        self._rows = np.zeros((_MOST_POINTS, 4))
        self._count = 0
        self._end_m: tuple[float, float] | None = None

    @property
    def segments_m(self) -> Array:
        return self._rows[: self._count]

    def add(self, east_m: float, north_m: float, is_joined: bool) -> None:
        if self._end_m and is_joined:
            if math.dist(self._end_m, (east_m, north_m)) < _SPACING_M:
                return
            self._rows[self._count % _MOST_POINTS] = (*self._end_m, east_m, north_m)
            self._count += 1
        self._end_m = east_m, north_m

    def near(self, pose: Pose, reach_m: float) -> Array:
        segments_m = self.segments_m
        near: Array = segments_m[np.abs(segments_m[:, :2] - pose[:2]).max(axis=1) < reach_m]
        return near


def draw_trail(rgb: Array, labels: Array, trail: MapTrail, body: Pose, mount: Mount) -> None:
    """Paints the ground only, so that whatever stands on it hides the line."""
    segments_m = trail.near(body, _FARTHEST_M)
    starts, ends = segments_m[:, :2], segments_m[:, 2:]
    along = (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True)
    side, ends = along[:, ::-1] * (-_HALF_WIDTH_M, _HALF_WIDTH_M), ends + 0.03 * along
    corners_m = np.zeros((len(segments_m), 4, 3))
    corners_m[..., :2] = np.stack([starts + side, ends + side, ends - side, starts - side], 1)
    carrier = body if mount.onboard else body._replace(pitch_rad=0.0, roll_rad=0.0)
    axes = np.array([carrier.to_parent(axis) for axis in Pose(*mount[:6]).axes()])
    seen_m = (corners_m - body[:3] - carrier.to_parent(mount[:3])) @ axes.T
    seen_m = seen_m[(seen_m[..., 0] > _NEAREST_M).all(axis=1)]
    height, width = labels.shape
    focal_px = height / 2 / math.tan(mount.vertical_fov_rad / 2)
    quads_px = (width / 2, height / 2) - focal_px * seen_m[..., 1:] / seen_m[..., :1]
    shows = (quads_px.max(axis=1) > 0) & (quads_px.min(axis=1) < (width, height))
    mask = Image.new("L", (width, height))
    pen = ImageDraw.Draw(mask)
    for quad in quads_px[shows.all(axis=1)].reshape(-1, 8).tolist():
        pen.polygon(quad, 1)
    at = np.flatnonzero(np.asarray(mask).view(bool))
    at = at[_IS_GROUND[labels.ravel()[at]]]
    pixels = rgb.reshape(-1, 3)
    pixels[at] = pixels[at] // 4 + (np.array(BLUE) * 3 // 4).astype(np.uint8)


class Minimap:
    """North is up. The plan is drawn a tile at a time, so a track may have any size."""

    def __init__(self, layout: Layout, zoom: float) -> None:
        self._empty = Panel(_SIDE, _SIDE, zoom)
        self._side_px = self._empty.image.width
        self._px_per_m = self._side_px / _SPAN_M
        faces, boxes = layout.faces, layout.boxes
        self._shapes = [
            (faces["corners_m"][faces["label"] == label][..., :2], colour)
            for label, colour in _FLAT_COLOURS.items()
        ]
        cos, sin = boxes["cos_yaw"], boxes["sin_yaw"]
        along = np.stack([cos, sin], 1) * boxes["half_length_m"][:, None]
        across = np.stack([-sin, cos], 1) * boxes["half_width_m"][:, None]
        middle = np.stack([boxes["x_m"], boxes["y_m"]], 1)
        outline = (along + across, across - along, -along - across, along - across)
        self._shapes.append((np.stack([middle + corner for corner in outline], 1), _SOLID))
        self._tile, self._tile_at_m = Image.new("RGB", (1, 1)), (math.inf, math.inf)

    def draw(self, body: Pose, trail: MapTrail | None) -> Panel:
        if math.dist(self._tile_at_m, body[:2]) > 0.49 * _SPAN_M:
            self._draw_tile(body)
        left = round(self._side_px / 2 + (body.x_m - self._tile_at_m[0]) * self._px_per_m)
        top = round(self._side_px / 2 - (body.y_m - self._tile_at_m[1]) * self._px_per_m)
        plan = self._tile.crop((left, top, left + self._side_px, top + self._side_px))
        if trail:
            ends_m = trail.near(body, 0.55 * _SPAN_M).reshape(-1, 2) - body[:2]
            ends_px = np.round(self._side_px / 2 + ends_m * (self._px_per_m, -self._px_per_m))
            pen, width_px = ImageDraw.Draw(plan), max(1, round(2 * self._empty.scale))
            for segment in ends_px.reshape(-1, 4).tolist():
                pen.line(segment, BLUE, width_px)
        panel = self._empty.copy()
        panel.image = plan
        middle, heading_deg = (_SIDE / 2, _SIDE / 2), 90 - math.degrees(body.yaw_rad)
        arrow = ((9, 0), (8, 140), (3, 180), (8, 220))
        panel.polygon([around(middle, radius, heading_deg + turn) for radius, turn in arrow], WHITE)
        panel.text((_SIDE / 2, 12), "N", 12, WHITE, 0.5)
        panel.line([(12, _SIDE - 11), (12 + 20 * _SIDE / _SPAN_M, _SIDE - 11)], 2, GREY)
        panel.text((12, _SIDE - 21), "20 m", 10, WHITE)
        return panel

    def _draw_tile(self, body: Pose) -> None:
        self._tile_at_m = body.x_m, body.y_m
        self._tile = Image.new("RGB", (2 * self._side_px, 2 * self._side_px), GLASS)
        pen = ImageDraw.Draw(self._tile)
        for corners_m, colour in self._shapes:
            quads_px = self._side_px + (corners_m - body[:2]) * (self._px_per_m, -self._px_per_m)
            shows = (quads_px.max(axis=1) > 0) & (quads_px.min(axis=1) < 2 * self._side_px)
            for quad in quads_px[shows.all(axis=1)].reshape(-1, 8).tolist():
                pen.polygon(quad, colour)
