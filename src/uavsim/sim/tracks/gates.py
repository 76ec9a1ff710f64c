"""Gates to fly through: their frames, and the route that they make."""

from collections.abc import Sequence

from uavsim.geometry.pose import Pose
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.layout import LayoutBuilder, Opening, Route
from uavsim.sim.world.parts import GATE_RGB
from uavsim.sim.world.surfaces import Colour, Material

_WHITE = Material((0.95, 0.95, 0.95))
_BAR_SHARE = 0.08  # of the opening's shorter side


def add_gate(
    builder: LayoutBuilder, middle: Pose, width_m: float, height_m: float, rgb: Colour = GATE_RGB
) -> tuple[Pose, Opening]:
    """Two posts from the ground and two bars. The left post is white, to show the way through.

    An opening that would reach under the ground is raised to stand on it.
    """
    middle = middle._replace(z_m=max(middle.z_m, height_m / 2))
    bar_m, paint = _BAR_SHARE * min(width_m, height_m), Material(rgb)
    sill_m, lintel_m = middle.z_m - height_m / 2, middle.z_m + height_m / 2
    foot = middle._replace(z_m=0.0)
    with builder.instance(Kind.GATES):
        for side, material in ((1, _WHITE), (-1, paint)):
            post = foot.shifted(0.0, side * (width_m + bar_m) / 2)
            builder.box(post, (bar_m, bar_m, lintel_m + bar_m), material)
        builder.box(foot._replace(z_m=lintel_m), (bar_m, width_m, bar_m), paint)
        if (thick_m := min(bar_m, sill_m)) > 0:
            builder.box(foot._replace(z_m=sill_m - thick_m), (bar_m, width_m, thick_m), paint)
    return middle, Opening(middle.yaw_rad, width_m / 2, height_m / 2)


def route_through(gates: Sequence[tuple[Pose, Opening]]) -> Route:
    """Of gates as `add_gate` returns them. Its reach decides nothing about passing one."""
    middles, openings = zip(*gates, strict=True)
    reach_m = min(min(one.half_width_m, one.half_height_m) for one in openings)
    return Route(tuple(middle[:3] for middle in middles), reach_m, openings=openings)
