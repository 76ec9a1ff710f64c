"""A see-through panel on the video, drawn in the pixels of a 1280×720 picture."""

import copy
import math
from collections.abc import Iterable
from typing import Self

import numpy as np
from PIL import Image, ImageDraw

from uavsim.sim.records import Array
from uavsim.twin_service.video.overlay_text import lettering

Colour = tuple[int, int, int]
Point = tuple[float, float]

GLASS: Colour = (14, 18, 26)
WHITE: Colour = (245, 247, 250)
GREY: Colour = (160, 170, 184)
DIM: Colour = (66, 75, 90)
BLUE: Colour = (64, 176, 255)
GREEN: Colour = (72, 214, 120)
AMBER: Colour = (255, 184, 48)
RED: Colour = (255, 84, 76)
_CORNER, _MARGIN, _OPACITY = 12, 16, 228


class Panel:
    def __init__(self, width: float, height: float, zoom: float, oversampling: int = 2) -> None:
        """Pillow's shapes have hard edges, so only a panel of text can do without oversampling."""
        self.scale = zoom * oversampling
        self._oversampling, self._margin_px = oversampling, round(_MARGIN * zoom)
        width_px, height_px = round(width * zoom), round(height * zoom)
        self.image = Image.new("RGB", (width_px * oversampling, height_px * oversampling), GLASS)
        outline = Image.new("L", (4 * width_px, 4 * height_px))
        corners = (0, 0, outline.width - 1, outline.height - 1)
        ImageDraw.Draw(outline).rounded_rectangle(corners, round(4 * _CORNER * zoom), _OPACITY)
        self._mask = outline.reduce(4)

    def copy(self) -> Self:
        other = copy.copy(self)
        other.image = self.image.copy()
        return other

    def box(
        self, left: float, top: float, width: float, height: float, colour: Colour, corner: float
    ) -> None:
        corners = [round(one * self.scale) for one in (left, top, left + width, top + height)]
        ImageDraw.Draw(self.image).rounded_rectangle(corners, int(corner * self.scale), colour)

    def polygon(self, points: Iterable[Point], colour: Colour) -> None:
        ImageDraw.Draw(self.image).polygon(self._scaled(points), colour)

    def line(self, points: Iterable[Point], width: float, colour: Colour) -> None:
        width_px = max(1, round(width * self.scale))
        ImageDraw.Draw(self.image).line(self._scaled(points), colour, width_px)

    def arc(
        self, centre: Point, radius: float, span_deg: Point, width: float, colour: Colour
    ) -> None:
        """Angles run clockwise from up."""
        angles_deg = np.linspace(*span_deg, 2 + int(abs(span_deg[1] - span_deg[0]) / 8)).tolist()
        outer = [around(centre, radius, angle) for angle in angles_deg]
        inner = [around(centre, radius - width, angle) for angle in reversed(angles_deg)]
        self.polygon(outer + inner, colour)

    def text(
        self,
        at: Point,
        text: str,
        size: float,
        colour: Colour = WHITE,
        align: float = 0.0,
        most_width: float = 300,
    ) -> None:
        """`at` is halfway up the letters: at their left with `align` 0, their right with 1."""
        mask = lettering(text, max(2, round(size * self.scale)), round(most_width * self.scale))
        left_px = at[0] * self.scale - align * mask.width
        self.image.paste(
            colour, (round(left_px), round(at[1] * self.scale - mask.height / 2)), mask
        )

    def lay_over(self, rgb: Array, across: float, down: float) -> None:
        """At the left or top margin with 0, and at the right or bottom one with 1."""
        image = self.image.reduce(self._oversampling)
        margin_px = self._margin_px
        left = margin_px + round(across * (rgb.shape[1] - image.width - 2 * margin_px))
        top = margin_px + round(down * (rgb.shape[0] - image.height - 2 * margin_px))
        region = rgb[top : top + image.height, left : left + image.width]
        under = Image.fromarray(region.copy())
        under.paste(image, None, self._mask)
        region[:] = under

    def _scaled(self, points: Iterable[Point]) -> list[Point]:
        return [(x * self.scale, y * self.scale) for x, y in points]


def around(centre: Point, radius: float, clockwise_deg: float) -> Point:
    angle_rad = math.radians(clockwise_deg)
    return centre[0] + radius * math.sin(angle_rad), centre[1] - radius * math.cos(angle_rad)
