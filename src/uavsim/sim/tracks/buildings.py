"""A city block of four houses, with shops below and windows above."""

import math
from collections.abc import Sequence

from uavsim.geometry.pose import Pose
from uavsim.sim.randomness import Stream
from uavsim.sim.tracks.outdoors import Outdoors, panel
from uavsim.sim.tracks.outlines import rectangle
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.layout import Point
from uavsim.sim.world.surfaces import Label, Material
from uavsim.sim.world.textures import Texture

_SHOP_M, _STOREY_M = 4.0, 3.0
_BAYS = 4
_WINDOW_M = (1.6, 1.7)
_PROUD_M = 0.02  # of what is drawn on a wall

_FACADES = (
    *(
        Material(rgb, Label.BUILDING, Texture.BRICK, 2.4, 2.4)
        for rgb in ((0.62, 0.31, 0.24), (0.72, 0.55, 0.38), (0.50, 0.33, 0.28))
    ),
    *(
        Material(rgb, Label.BUILDING, Texture.PLASTER, 4.0, 4.0)
        for rgb in ((0.90, 0.84, 0.70), (0.66, 0.75, 0.80), (0.88, 0.70, 0.52), (0.82, 0.82, 0.80))
    ),
)
_SIGNS = ((0.14, 0.38, 0.30), (0.62, 0.14, 0.14), (0.15, 0.26, 0.50), (0.86, 0.62, 0.14))
_STONE = Material((0.80, 0.78, 0.73), Label.BUILDING)
_ROOFS = tuple(
    Material(rgb, Label.BUILDING, Texture.PAVING, 4.0, 4.0)
    for rgb in ((0.40, 0.41, 0.45), (0.60, 0.35, 0.27), (0.38, 0.48, 0.44), (0.55, 0.52, 0.47))
)


def block_of_houses(scene: Outdoors, centre: Point, side_m: float, stream: Stream) -> None:
    storeys = [1 + stream.below(4) for _ in range(4)]
    facades = stream.shuffled(_FACADES)
    house_m = side_m / 2
    scene.contact_shadow(rectangle(Pose(*centre), side_m + 0.3, side_m + 0.3))
    for quarter, count in enumerate(storeys):
        # Each house has streets ahead and to its left, and neighbours behind and to its right.
        foot = Pose(*centre, 0.0, quarter * math.pi / 2).shifted(house_m / 2, house_m / 2)
        hidden = (0, 0, storeys[(quarter + 1) % 4], storeys[quarter - 1])
        with scene.instance(Kind.BUILDING):
            _house(scene, foot, house_m, count, hidden, facades[quarter], stream)


def _house(
    scene: Outdoors,
    foot: Pose,
    house_m: float,
    storeys: int,
    hidden: Sequence[int],
    facade: Material,
    stream: Stream,
) -> None:
    """`hidden` is how many storeys of each side a neighbour covers."""
    height_m = _SHOP_M + storeys * _STOREY_M + 0.4
    scene.shaded_box(foot, (house_m, house_m, height_m), facade)
    _roof(scene, foot._replace(z_m=height_m), house_m, stream)
    for side, first in enumerate(hidden):
        wall = foot._replace(yaw_rad=foot.yaw_rad + side * math.pi / 2)
        wall = wall.shifted(house_m / 2 + _PROUD_M, 0.0)
        if side < 2:
            _shop(scene, wall, house_m, stream)
        for storey in range(first, storeys):
            sill = wall._replace(z_m=_SHOP_M + (storey + 0.5) * _STOREY_M)
            for bay in range(_BAYS):
                middle = sill.shifted(0.0, ((bay + 0.5) / _BAYS - 0.5) * house_m)
                _window(scene, middle, *_WINDOW_M, 1, stream.uniform() < 0.4, stream)


def _window(
    scene: Outdoors,
    middle: Pose,
    width_m: float,
    height_m: float,
    count: int,
    lit: bool,
    stream: Stream,
) -> None:
    glass = Material((0.36, 0.43, 0.50), Label.BUILDING, Texture.WINDOW, width_m / count, height_m)
    panel(scene.mesh, middle, width_m, height_m, glass)
    if lit:
        warm = (1.0, stream.uniform(0.74, 0.9), stream.uniform(0.36, 0.62))
        lamplit = glass._replace(rgb=warm, glows=True)
        panel(scene.night_mesh, middle.shifted(_PROUD_M, 0.0), width_m, height_m, lamplit)


def _shop(scene: Outdoors, wall: Pose, width_m: float, stream: Stream) -> None:
    sign = Material(_SIGNS[stream.below(len(_SIGNS))], Label.BUILDING)
    plinth = Material((0.45, 0.44, 0.43), Label.BUILDING, Texture.PAPER, 1.5, 0.51)
    panel(scene.mesh, wall._replace(z_m=0.25), width_m, 0.5, plinth)
    panel(scene.mesh, wall._replace(z_m=3.25), width_m - 1.4, 0.6, sign)
    panel(scene.mesh, wall._replace(z_m=_SHOP_M), width_m, 0.25, _STONE)
    display_m = width_m / 2 - 2.0
    for side in (-1, 1):
        middle = wall.shifted(0.0, side * (1.1 + display_m / 2))._replace(z_m=1.75)
        _window(scene, middle, display_m, 2.1, 2, stream.uniform() < 0.6, stream)
    door = sign._replace(texture=Texture.PLANKS, tile_width_m=1.3, tile_height_m=6.0)
    panel(scene.mesh, wall.shifted(_PROUD_M, 0.0)._replace(z_m=1.25), 1.3, 2.5, door)


def _roof(scene: Outdoors, top: Pose, side_m: float, stream: Stream) -> None:
    scene.box(top, (side_m + 0.4, side_m + 0.4, 0.35), _STONE)
    felt = rectangle(top, side_m - 0.6, side_m - 0.6)
    roof = _ROOFS[stream.below(len(_ROOFS))]
    scene.mesh.face([(x, y, top.z_m + 0.35 + _PROUD_M) for x, y in felt], roof)
    stair_head = top.shifted(stream.within(side_m / 4), stream.within(side_m / 4))
    scene.box(stair_head, (3.0, 2.2, 2.0), _STONE._replace(rgb=(0.66, 0.66, 0.65)))
