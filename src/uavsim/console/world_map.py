"""The world from above. It draws the scene and its vehicles by itself; pages add layers.

Points are east and north in metres. A colour is CSS, or the theme's: accent, good, warn, bad, ink.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from nicegui import ui

from uavsim.console.widgets import set_prop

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


def text(at: Point, words: str, colour: str = "ink") -> Mark:
    return _mark("text", [at], colour, text=words)


class WorldMap(ui.element, component="static/map.js"):
    def __init__(self, height: str = "420px", hidden: Sequence[str] = ()) -> None:
        """`hidden` may name routes, trails, lidar and names. It emits `pick` with an agent's id."""
        super().__init__()
        self.style(f"height: {height}")
        self.props.update(layers={}, selected="", hidden=list(hidden), follow=False, bounds=None)

    def set_layer(self, name: str, marks: Iterable[Mark]) -> None:
        set_prop(self, "layers", {**self.props["layers"], name: list(marks)})

    def fit_to(self, east_m: Sequence[float], north_m: Sequence[float], margin_m: float) -> None:
        """Fit the view to these points, in place of the whole scene."""
        low = min(east_m) - margin_m, min(north_m) - margin_m
        set_prop(self, "bounds", [*low, max(east_m) + margin_m, max(north_m) + margin_m])
