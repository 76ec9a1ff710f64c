"""What outdoor tracks share: grass, trees, lamps and hills, and their light and shade."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.randomness import Stream
from uavsim.sim.tracks.outlines import clipped, disc, hull, rectangle
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.layout import DECAL_LIFT_M, LayoutBuilder, Look, Point
from uavsim.sim.world.surfaces import Colour, Label, Material, Mesh
from uavsim.sim.world.textures import Texture

GRASS = Material((0.36, 0.52, 0.24), Label.GROUND, Texture.GRASS, 5.0, 5.0)
STEEL = Material((0.27, 0.30, 0.33))
OUTDOOR_LOOK = Look(sky_rgb=(0.29, 0.53, 0.90), ground=GRASS, sunlight=0.46, ambient=0.68)

_BARK = Material((0.36, 0.26, 0.18), Label.VEGETATION, Texture.PLANKS, 0.5, 4.0)
_LAMPLIGHT = (1.0, 0.88, 0.62)
_SHADE = (0.62, 0.65, 0.72)  # the sky still lights a shadow, so it is bluish
# Height and radius of a crown's rings, as shares of the tree's height.
_ROUND_CROWN = ((0.36, 0.07), (0.48, 0.27), (0.70, 0.32), (0.90, 0.21), (1.0, 0.02))
_FIR_CROWN = ((0.24, 0.03), (0.24, 0.26), (0.56, 0.11), (0.54, 0.19), (1.0, 0.004))
# The rings of light under a lamp: radius as a share of its height, and red, green and blue gain.
_POOL = (
    (1.00, (0.41, 0.42, 0.46)),
    (0.86, (0.50, 0.49, 0.48)),
    (0.71, (0.62, 0.58, 0.51)),
    (0.55, (0.75, 0.68, 0.55)),
    (0.36, (0.88, 0.79, 0.60)),
)
_HILLS_M = 1500.0


def filtered(material: Material, gains: Colour) -> Material:
    red, green, blue = (part * gain for part, gain in zip(material.rgb, gains, strict=True))
    return material._replace(rgb=(red, green, blue))


def panel(mesh: Mesh, centre: Pose, width_m: float, height_m: float, paint: Material) -> None:
    """An upright rectangle that faces along `centre`'s x."""
    left, right = (centre.shifted(0.0, side * width_m / 2)[:2] for side in (-1, 1))
    low_m, high_m = centre.z_m - height_m / 2, centre.z_m + height_m / 2
    mesh.face([(*left, low_m), (*right, low_m), (*right, high_m), (*left, high_m)], paint)


def prism(
    mesh: Mesh, outline: Sequence[Point], low_m: float, high_m: float, paint: Material
) -> None:
    mesh.loft([(x, y, low_m) for x, y in outline], [(x, y, high_m) for x, y in outline], paint)


class _Surface(NamedTuple):
    outline: Sequence[Point] | None  # None for the endless ground
    material: Material
    layer: float


class Outdoors(LayoutBuilder):
    """Paint the ground first: light and shade fall only on what is there already."""

    def __init__(self) -> None:
        super().__init__()
        self._surfaces = [_Surface(None, GRASS, 0)]

    def paint(self, outline: Sequence[Point], material: Material, layer: float = 1) -> None:
        super().paint(outline, material, layer)
        if material.label != Label.LANE_MARKING:
            self._surfaces.append(_Surface(outline, material, layer))

    def _relight(
        self, mesh: Mesh, outline: Sequence[Point], gains: Colour, lift: float, glows: bool = False
    ) -> None:
        """Repaint what lies in `outline`, `lift` of a layer higher: still under the markings."""
        for window, material, layer in sorted(self._surfaces, key=lambda one: -one.layer):
            inside = clipped(outline, window) if window else list(outline)
            if not inside:
                continue
            paint = filtered(material, gains)._replace(glows=glows)
            with self.instance(None):
                mesh.face([(x, y, (layer + lift) * DECAL_LIFT_M) for x, y in inside], paint)
            if inside == list(outline):
                return  # this surface hides all the lower ones

    def shadow(self, corners_m: Iterable[Vector]) -> None:
        """The shadow of the convex solid with these corners."""
        east, north, up = OUTDOOR_LOOK.sun_direction
        outline = hull((x - east * z / up, y - north * z / up) for x, y, z in corners_m)
        self._relight(self.sun_mesh, outline, _SHADE, 0.4)

    def shaded_box(self, foot: Pose, size_m: Vector, material: Material) -> None:
        self.box(foot, size_m, material)
        outline = rectangle(foot, *size_m[:2])
        self.shadow((x, y, z) for x, y in outline for z in (foot.z_m, foot.z_m + size_m[2]))

    def contact_shadow(self, outline: Sequence[Point]) -> None:
        """The dark seam round the foot of something, which shows in any weather."""
        self._relight(self.mesh, outline, (0.55, 0.56, 0.6), 0.85)

    def tree(self, place: Point, height_m: float, stream: Stream, fir: bool = False) -> None:
        """Its trunk is solid and its crown is not."""
        trunk_m = 0.055 * height_m
        foot = Pose(*place, 0.0, stream.uniform(0, math.tau))
        green = (0.16, 0.36, 0.20) if fir else (stream.uniform(0.24, 0.44), 0.50, 0.18)
        leaves = Material(green, Label.VEGETATION, Texture.FOLIAGE, 3.0, 3.0)
        rings = [
            [(x, y, up * height_m) for x, y in disc(place, out * height_m, 7)]
            for up, out in (_FIR_CROWN if fir else _ROUND_CROWN)
        ]
        with self.instance(Kind.TREE):
            self.shaded_box(foot, (trunk_m, trunk_m, 0.5 * height_m), _BARK)
            for low, high in itertools.pairwise(rings):
                for side in range(len(low)):
                    self.mesh.face((low[side - 1], low[side], high[side], high[side - 1]), leaves)
        self.shadow(itertools.chain(*rings))

    def lamp(self, foot: Pose, height_m: float) -> None:
        """A street lamp whose arm reaches out along `foot`'s x."""
        arm_m = 0.3 * height_m
        with self.instance(Kind.STREET_LAMP):
            self.shaded_box(foot, (0.12, 0.12, height_m), STEEL)
            arm = rectangle(foot.shifted(arm_m / 2, 0.0), arm_m, 0.08)
            prism(self.mesh, arm, height_m - 0.08, height_m, STEEL)
            head = foot.shifted(arm_m, 0.0)
            prism(self.mesh, rectangle(head, 0.6, 0.26), height_m - 0.1, height_m + 0.03, STEEL)
            bulb = Material(_LAMPLIGHT, glows=True)
            prism(
                self.night_mesh, rectangle(head, 0.5, 0.22), height_m - 0.22, height_m - 0.1, bulb
            )
        for ring, (radius, gains) in enumerate(_POOL):
            pool = disc(head[:2], radius * height_m, 16)
            self._relight(self.night_mesh, pool, gains, 0.25 + 0.13 * ring, glows=True)

    def hills(self, stream: Stream) -> None:
        """Two ranges on the horizon, the farther one paler."""
        for away_m, tallest_m, rgb in (
            (_HILLS_M, 150.0, (0.60, 0.71, 0.80)),
            (0.8 * _HILLS_M, 55.0, (0.44, 0.58, 0.52)),
        ):
            feet, phase_rad = disc((0.0, 0.0), away_m, 40), stream.uniform(0, math.tau)
            waves = (math.sin(phase_rad + 5 * math.tau * n / len(feet)) for n in range(len(feet)))
            tops_m = [tallest_m * (0.55 + 0.25 * wave + stream.within(0.18)) for wave in waves]
            for n, foot in enumerate(feet):
                before = feet[n - 1]
                corners_m = [(*foot, 0), (*before, 0), (*before, tops_m[n - 1]), (*foot, tops_m[n])]
                self.sun_mesh.face(corners_m, Material(rgb, Label.GROUND, glows=True))
