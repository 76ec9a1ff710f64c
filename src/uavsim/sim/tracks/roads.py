"""Painted roads along any line. They are laid in layers, so roads that cross make a junction."""

import itertools
import math
from collections.abc import Sequence

from uavsim.geometry.pose import wrap_angle
from uavsim.sim.tracks.outlines import arc, evenly, heading, rectangle
from uavsim.sim.world.layout import LayoutBuilder, Point
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.textures import Texture

ASPHALT = Material((0.33, 0.34, 0.36), Label.ROAD, Texture.ASPHALT, 2.5, 2.5)
WHITE_PAINT = Material((0.90, 0.90, 0.87), Label.LANE_MARKING)

_ROUND_STEP_RAD = 0.3


def stripe(
    builder: LayoutBuilder, start: Point, end: Point, width_m: float, paint: Material, layer: float
) -> None:
    length_m = math.dist(start, end)
    middle = heading(start, end).shifted(length_m / 2, 0.0)
    builder.paint(rectangle(middle, length_m, width_m), paint, layer)


def ribbon(
    builder: LayoutBuilder, line: Sequence[Point], width_m: float, paint: Material, layer: float
) -> None:
    """Paint within half of `width_m` of a line. Its bends are round and its ends square."""
    legs = list(itertools.pairwise(line))
    for start, end in legs:
        stripe(builder, start, end, width_m, paint, layer)
    for before, after in itertools.pairwise(legs + legs[:1] if line[0] == line[-1] else legs):
        yaw_rad = heading(*before).yaw_rad
        turn_rad = wrap_angle(heading(*after).yaw_rad - yaw_rad)
        if abs(turn_rad) > 1e-6:
            outside_rad = yaw_rad - math.copysign(math.pi / 2, turn_rad)
            from_rad, to_rad = sorted((outside_rad, outside_rad + turn_rad))
            steps = math.ceil(abs(turn_rad) / _ROUND_STEP_RAD)
            builder.paint(
                [after[0], *arc(after[0], width_m / 2, from_rad, to_rad, steps)], paint, layer
            )


def road(
    builder: LayoutBuilder, line: Sequence[Point], width_m: float, layer: int, dash_m: float
) -> None:
    """Asphalt with edge lines and a dashed centre line, on three layers from `layer`."""
    paint_m = min(0.035 * width_m, 0.15)
    ribbon(builder, line, width_m, WHITE_PAINT, layer)
    ribbon(builder, line, width_m - 2 * paint_m, ASPHALT, layer + 1)
    marks = evenly(line, dash_m)
    for start, end in zip(marks[1::2], marks[2::2], strict=False):
        stripe(builder, start, end, 0.8 * paint_m, WHITE_PAINT, layer + 2)
    builder.centre_line(line)
