"""What the plots have in common."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from uavsim.files.storage import drafting
from uavsim.geometry.planar import Pose2D
from uavsim.sim.world.floor_plan import floor_plan
from uavsim.sim.world.layout import Layout

_HEAD_HEIGHT_M = 1.8
_SOLID_GREY = "0.82"


def as_label(text: str) -> str:
    """Matplotlib would read dollars as mathematics, and hide a label that starts with `_`."""
    return " " + text.replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), frameon=False)
    with drafting(path) as draft:
        figure.savefig(draft, format="png", dpi=110)


def draw_boxes(axes: Axes, layout: Layout) -> None:
    for box in layout.boxes[layout.boxes["bottom_m"] < _HEAD_HEIGHT_M]:
        pose = Pose2D(box["x_m"], box["y_m"], math.atan2(box["sin_yaw"], box["cos_yaw"]))
        signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
        corners = [
            pose.compose(Pose2D(a * box["half_length_m"], b * box["half_width_m"]))[:2]
            for a, b in signs
        ]
        axes.add_patch(Polygon(corners, color=_SOLID_GREY))
    if layout.models:
        plan = floor_plan(layout.boxes[:0], layout.bounds_m(), layout.models, (0.0, _HEAD_HEIGHT_M))
        rows, columns = plan.occupied.nonzero()
        east_m, north_m = plan.west_m + plan.cell_m / 2, plan.south_m + plan.cell_m / 2
        places_m = east_m + columns * plan.cell_m, north_m + rows * plan.cell_m
        axes.plot(*places_m, ".", color=_SOLID_GREY, markersize=1, zorder=1)
