"""The world from above. It draws the scene and its vehicles by itself; pages add layers.

Points are east and north in metres. A colour is CSS, or the theme's: accent, good, warn, bad, ink.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from nicegui import ui

from uavsim.console.widgets import set_prop
from uavsim.geometry.planar import Pose2D

Mark = dict[str, Any]
Point = Sequence[float]


def _mark(kind: str, points: Iterable[Point], colour: str, **more: object) -> Mark:
    rounded = [[round(float(point[0]), 3), round(float(point[1]), 3)] for point in points]
    return {"kind": kind, "points": rounded, "colour": colour, **more}


def line(
    points: Iterable[Point],
    colour: str = "accent",
    width: float = 2,
    dashed: bool = False,
    alpha: float = 1,
) -> Mark:
    return _mark("line", points, colour, width=width, dashed=dashed, alpha=alpha)


def circle(centre: Point, radius_m: float = 0, colour: str = "accent") -> Mark:
    """With no radius it is a dot."""
    return _mark("circle", [centre], colour, radius_m=radius_m, dashed=False)


def area(boxes: Sequence[float], colour: str, fill: float) -> Mark:
    """The union of boxes, of five numbers each: east, north, yaw, half length and half width."""
    return {"kind": "area", "boxes": [round(n, 3) for n in boxes], "colour": colour, "fill": fill}


def text(at: Point, words: str, colour: str = "ink") -> Mark:
    return _mark("text", [at], colour, text=words)


def box(
    pose: Pose2D,
    half_size_m: Sequence[float],
    colour: str,
    *,
    width: float = 1,
    fill: float = 0,
    text: str = "",
    key: str = "",
) -> Mark:
    """`text` goes inside it, if there is room. A click emits any `key`."""
    shape = [round(float(part), 3) for part in (pose.yaw_rad, *half_size_m)]
    return _mark("box", [pose], colour, shape=shape, width=width, fill=fill, text=text, key=key)


class _Layer(ui.element, component="static/map_layer.js"):
    """A change of any property sends all of an element's, so each layer is one."""


class WorldMap(ui.element, component="static/map.js"):
    def __init__(self, height: str = "420px", hidden: Sequence[str] = ()) -> None:
        """`hidden` may name routes, trails, lidar and names.

        The property `inked` outlines whatever is solid. A click emits `pick` with an agent's id,
        `mark` with a box's key, and `point` with its east and north and a finger's reach.
        """
        super().__init__()
        self.style(f"height: {height}")
        self.props.update(selected="", hidden=list(hidden), follow=False, bounds=None)
        self._layers: dict[str, _Layer] = {}

    def set_layer(self, name: str, marks: Iterable[Mark], *, floor: bool = False) -> None:
        """A `floor` layer lies beneath the vehicles, and the others above them."""
        if name not in self._layers:
            with self:
                self._layers[name] = _Layer().props("floor" * floor)
        set_prop(self._layers[name], "marks", list(marks))

    def fit_to(self, east_m: Sequence[float], north_m: Sequence[float], margin_m: float) -> None:
        """Fit the view to these points, or to the whole scene if there are none."""
        if not east_m:
            set_prop(self, "bounds", None)
            return
        low = min(east_m) - margin_m, min(north_m) - margin_m
        set_prop(self, "bounds", [*low, max(east_m) + margin_m, max(north_m) + margin_m])
