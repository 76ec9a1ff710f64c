"""A floor between two rows of bays. It has no roof, so that it can be watched from above."""

import functools
import math

import numpy as np

from uavsim.control.planning.garage import Bay
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import Pose
from uavsim.params import Params
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.tracks.outdoors import OUTDOOR_LOOK
from uavsim.sim.tracks.outlines import rectangle
from uavsim.sim.tracks.roads import WHITE_PAINT, stripe
from uavsim.sim.vehicles.looks.cars import draw_parked_sedan
from uavsim.sim.world.instances import Kind
from uavsim.sim.world.layout import Layout, LayoutBuilder, Route
from uavsim.sim.world.surfaces import Colour, Label, Material, Mesh
from uavsim.sim.world.textures import Texture
from uavsim.sim.world.tinting import varied

SPAWN = Pose(-8.0, 0.0)
HAND_OVER = Pose(-2.0, 0.0)
FREE_BAY = Pose(10.0, 10.0)

_WEST_M, _SOUTH_M, _EAST_M, _NORTH_M = -16.4, -10.2, 20.4, 12.8
_LONG_BAY_M = (6.4, 3.0)  # the north row, where cars lie along the wall
_DEEP_BAY_M = (5.2, 2.8)  # the south row, where they face it
_DEEP_BAYS, _DEEP_ROW_Y_M = 12, -7.3
_PILLAR_M, _PILLAR_HEIGHT_M = 0.6, 3.0
_LINE_M = 0.12

_FLOOR = Material((0.60, 0.61, 0.62), Label.ROAD, Texture.CONCRETE, 4.0, 4.0)
_BAY = _FLOOR._replace(rgb=(0.42, 0.50, 0.58))
_FREE = _FLOOR._replace(rgb=(0.30, 0.60, 0.46))
_WALL = Material((0.80, 0.79, 0.76), Label.WALL, Texture.CONCRETE, 2.4, 2.4)
_PILLAR = _WALL._replace(label=Label.OBSTACLE)
_BAND = Material((0.12, 0.42, 0.68), Label.WALL)
_WARNING = Material((0.95, 0.76, 0.12))
_DARK = Material((0.11, 0.11, 0.12))
_YELLOW_PAINT = WHITE_PAINT._replace(rgb=_WARNING.rgb)
_TUBE = Material((1.0, 0.98, 0.88), glows=True)

# Parked cars by their place in the row, from the west.
_NORTH_CARS = {0: (0.70, 0.12, 0.12), 1: (0.88, 0.88, 0.86), 4: (0.22, 0.24, 0.27)}
_SOUTH_CARS = {
    1: (0.72, 0.74, 0.77),
    2: (0.12, 0.40, 0.34),
    5: (0.86, 0.66, 0.20),
    7: (0.90, 0.90, 0.88),
    10: (0.50, 0.14, 0.20),
}


class Garage(TrackBase[Params]):
    def reset_track(self, seed: int) -> Layout:
        return varied(_layout(), self.randomisation.looks, seed)


@functools.cache
def _layout() -> Layout:
    scene = LayoutBuilder()
    _shell(scene)
    _north_row(scene)
    _south_row(scene)
    _aisle(scene)
    waypoints_m = tuple((float(x_m), 0.0, 0.0) for x_m in range(-8, 13, 4))
    scene.centre_line([waypoints_m[0][:2], waypoints_m[-1][:2]])
    return scene.build(SPAWN, Route(waypoints_m), OUTDOOR_LOOK)


def _shell(scene: LayoutBuilder) -> None:
    corners = [(_WEST_M, _SOUTH_M), (_EAST_M, _SOUTH_M), (_EAST_M, _NORTH_M), (_WEST_M, _NORTH_M)]
    scene.paint(corners, _FLOOR, 1)
    for number, corner in enumerate(corners):
        with scene.instance(Kind.SOLID):
            scene.wall(corners[number - 1], corner, 1.3, 0.3, _WALL)
            scene.wall(corners[number - 1], corner, 0.45, 0.34, _BAND)


def _north_row(scene: LayoutBuilder) -> None:
    """Its pillars stand against the wall, so that a bay can be entered sideways."""
    length_m = _LONG_BAY_M[0]
    bays = [FREE_BAY.shifted((number - 3) * length_m, 0.0) for number in range(5)]
    for number, bay in enumerate(bays):
        _bay(
            scene,
            str(_DEEP_BAYS + 1 + number),
            bay,
            *_LONG_BAY_M,
            _FREE if bay == FREE_BAY else _BAY,
        )
        if number in _NORTH_CARS:
            _parked_car(scene, bay, _NORTH_CARS[number])
    first_m = bays[0].x_m - length_m / 2
    _colonnade(scene, [first_m + number * length_m for number in range(6)], _NORTH_M - 0.5)


def _south_row(scene: LayoutBuilder) -> None:
    """Three bays between each two pillars."""
    length_m, width_m = _DEEP_BAY_M
    span_m = 3 * width_m + _PILLAR_M
    pillars_m = [_WEST_M + 0.5 + number * span_m for number in range(5)]
    for number in range(_DEEP_BAYS):
        x_m = pillars_m[number // 3] + _PILLAR_M / 2 + (number % 3 + 0.5) * width_m
        bay = Pose(x_m, _DEEP_ROW_Y_M, 0.0, math.pi / 2 * (1 if number % 2 else -1))
        _bay(scene, str(1 + number), bay, length_m, width_m, _BAY)
        if number in _SOUTH_CARS:
            _parked_car(scene, bay, _SOUTH_CARS[number])
    _colonnade(scene, pillars_m, _DEEP_ROW_Y_M + length_m / 2 - _PILLAR_M)


def _aisle(scene: LayoutBuilder) -> None:
    coat = _FLOOR._replace(rgb=(0.70, 0.66, 0.50))
    _bay(scene, "hand-over", HAND_OVER, 5.6, 2.6, coat, _YELLOW_PAINT)
    for ahead_m in (-1.375, 1.375):  # where a car's wheels belong
        for left_m in (-0.78, 0.78):
            scene.paint(rectangle(HAND_OVER.shifted(ahead_m, left_m), 0.8, 0.4), _YELLOW_PAINT, 3)
    for x_m in range(-12, 17, 2):
        stripe(scene, (x_m - 0.5, 4.0), (x_m + 0.5, 4.0), _LINE_M, WHITE_PAINT, 3)
    for x_m in (-11, 5, 13):
        for neck in (Pose(x_m, 0.0), Pose(x_m, 6.0, 0.0, math.pi)):
            scene.paint(rectangle(neck.shifted(-0.7, 0.0), 1.4, 0.2), WHITE_PAINT, 3)
            tip = [neck.shifted(*place)[:2] for place in ((0.0, -0.4), (0.9, 0.0), (0.0, 0.4))]
            scene.paint(tip, WHITE_PAINT, 3)


def _bay(
    scene: LayoutBuilder,
    bay_id: str,
    middle: Pose,
    length_m: float,
    width_m: float,
    coat: Material,
    lines: Material = WHITE_PAINT,
) -> None:
    scene.bays.append(Bay(bay_id, Pose2D(middle.x_m, middle.y_m, middle.yaw_rad)))
    scene.paint(rectangle(middle, length_m + _LINE_M, width_m + _LINE_M), lines, 1.5)
    scene.paint(rectangle(middle, length_m - _LINE_M, width_m - _LINE_M), coat, 2)


def _colonnade(scene: LayoutBuilder, places_m: list[float], y_m: float) -> None:
    """Pillars with warning bands, under a beam with strip lights."""
    for x_m in places_m:
        with scene.instance(Kind.PILLAR):
            scene.box(Pose(x_m, y_m), (_PILLAR_M, _PILLAR_M, _PILLAR_HEIGHT_M), _PILLAR)
            for band in range(5):
                size_m = (_PILLAR_M + 0.02, _PILLAR_M + 0.02, 0.2)
                scene.box(Pose(x_m, y_m, 0.2 * band), size_m, _DARK if band % 2 else _WARNING)
    beam = Pose((places_m[0] + places_m[-1]) / 2, y_m, _PILLAR_HEIGHT_M)
    with scene.instance(Kind.SOLID):
        scene.box(beam, (places_m[-1] - places_m[0] + _PILLAR_M, _PILLAR_M, 0.45), _PILLAR)
        for x_m in np.linspace(places_m[0], places_m[-1], 4 * len(places_m) - 3)[1::2].tolist():
            scene.mesh.box((x_m, y_m, _PILLAR_HEIGHT_M - 0.04), (1.5, 0.16, 0.08), _TUBE)


def _parked_car(scene: LayoutBuilder, place: Pose, rgb: Colour) -> None:
    """Solid boxes just inside the bodywork, down to the floor."""
    mesh = Mesh()
    draw_parked_sedan(mesh, rgb)
    faces = mesh.faces()
    cos, sin = math.cos(place.yaw_rad), math.sin(place.yaw_rad)
    ahead_m, left_m, up_m = np.moveaxis(faces["corners_m"], -1, 0)
    east_m, north_m = cos * ahead_m - sin * left_m, sin * ahead_m + cos * left_m
    faces["corners_m"] = np.stack([place.x_m + east_m, place.y_m + north_m, up_m], -1)
    faces["label"] = Label.VEHICLE
    with scene.instance(Kind.PARKED_CAR):
        for size_m in ((4.5, 1.42, 0.6), (3.8, 1.68, 0.72), (0.7, 1.15, 1.4)):
            scene.box(place, size_m, _DARK._replace(label=Label.VEHICLE))
        scene.add_faces(faces)


GARAGE = TrackDescriptor(
    id="track.parking_garage.v1",
    display_name="Parking garage",
    description="An open concrete deck, with a hand-over place and a free bay for parking robots.",
    track=Garage,
)
