"""What the cardboard tracks share: their walls, floor and finish marker, and how those vary."""

import colorsys

from uavsim.geometry.pose import Pose
from uavsim.sim.randomness import Stream
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.layout import LayoutBuilder, Look, Point
from uavsim.sim.world.markers import aruco_rows, marker_faces
from uavsim.sim.world.surfaces import Colour, Label, Material
from uavsim.sim.world.textures import Texture

THICKNESS_M = 0.02

_WALL_RGB, _FLOOR_RGB, _WHITE_RGB = (0.76, 0.60, 0.42), (0.72, 0.58, 0.40), (0.90, 0.89, 0.86)
_SKY_RGB = (0.58, 0.75, 0.94)
_FINISH_MARKER = aruco_rows(213)
_MARKER_SIDE_M, _MARKER_UP_M = 0.14, 0.15


class Cardboard:
    """One episode's materials. `strength` is 0 for the plain look and 1 for the widest variety."""

    def __init__(self, strength: float, stream: Stream, wall_height_m: float) -> None:
        self._strength, self._stream, self._height_m = strength, stream, wall_height_m
        self._wall_rgb = self._varied(_WALL_RGB, 0.15)
        self._floor = Material(self._varied(_FLOOR_RGB, 0.2), Label.ROAD, Texture.PLANKS, 0.8, 0.8)
        # At full strength half the episodes are all cardboard, 30% all white and 20% mixed.
        style = stream.uniform() / strength if strength > 0.5 else 1.0
        self._white_share = 1.0 if style < 0.3 else 0.5 if style < 0.5 else 0.0
        self._brightness = 1 + strength * stream.uniform(-0.30, 0.25)
        self.look = Look(sky_rgb=_SKY_RGB, horizon_rgb=_SKY_RGB, sunlight=0.26, ambient=0.84)

    def _varied(self, rgb: Colour, value_spread: float) -> Colour:
        hue, saturation, value = colorsys.rgb_to_hsv(*rgb)
        return colorsys.hsv_to_rgb(
            (hue + self._strength * self._stream.within(12 / 360)) % 1,
            saturation + self._strength * self._stream.within(0.15),
            value + self._strength * self._stream.within(value_spread),
        )

    def wall(self, builder: LayoutBuilder, start: Point, end: Point) -> None:
        white = self._stream.uniform() < self._white_share
        red, green, blue = (
            part * self._brightness for part in (_WHITE_RGB if white else self._wall_rgb)
        )
        texture = Texture.PAPER if white else Texture.CARDBOARD
        material = Material((red, green, blue), Label.WALL, texture, 0.6, self._height_m * 1.01)
        builder.wall(start, end, self._height_m, THICKNESS_M, material)

    def floor(self, builder: LayoutBuilder, south_west: Point, north_east: Point) -> None:
        (west, south), (east, north) = south_west, north_east
        builder.paint([(west, south), (east, south), (east, north), (west, north)], self._floor)

    def finish_marker(self, builder: LayoutBuilder, on_wall: Pose) -> None:
        """Hang the marker on the wall whose middle is `on_wall`, facing along its x."""
        shrink = min(1.0, self._height_m / 0.25)
        centre = on_wall.shifted(THICKNESS_M / 2, 0.0)._replace(z_m=_MARKER_UP_M * shrink)
        with builder.instance(Kind.SIGN):
            builder.add_faces(marker_faces(_FINISH_MARKER, centre, _MARKER_SIDE_M * shrink))
