"""The twin's car: a sedan with every lamp, a cockpit, and wheels and wipers that move."""

import enum
import functools
import math
from collections.abc import Sequence

import numpy as np

from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.mirror import REAR_AXLE_M
from uavsim.sim.records import Array
from uavsim.sim.vehicles.looks.cars import SEDAN_CABIN, SEDAN_SIDE_M, sedan_body, wheel_arches
from uavsim.sim.vehicles.looks.parts import (
    PLASTIC,
    RUBBER,
    STEEL,
    band,
    both_sides,
    circle,
    decal,
    mirrored,
)
from uavsim.sim.world.surfaces import Colour, Label, Material, Mesh

EYE_M = (0.08, 0.3, 1.27)

_WHEELBASES_M, _WHEEL_RADII_M = (1.8, 3.1), (0.2, 0.4)  # what the hull has room for
_TYRE_WIDTH_M = 0.22
_LIFT_M = 0.009  # clear of the sedan's own trim
_WIPER_M, _WIPER_SWEEP_RAD = 0.56, math.radians(88)
_DASHBOARD_M, _DASHBOARD_TOP_M = 0.68, 1.02


class Lamp(enum.IntEnum):
    """Bits of the body's lamps."""

    HEAD = 0
    HIGH_BEAM = 1
    LEFT = 2
    RIGHT = 3
    BRAKE = 4
    REVERSE = 5
    FOG = 6


def _glow(*rgb: float) -> Material:
    return Material((rgb[0], rgb[1], rgb[2]), glows=True)


_AMBER, _RED, _WHITE = _glow(1.0, 0.62, 0.05), _glow(1.0, 0.13, 0.1), _glow(1.0, 1.0, 1.0)
_GREEN = _glow(0.2, 0.95, 0.35)
_LINING = Material((0.36, 0.36, 0.38))


def _lamps(mesh: Mesh, nose: list[Vector], tail: list[Vector]) -> None:
    for end, across, up, layer, material, lamp in (
        (nose, (0.11, 0.3), (0.58, 0.9), 1, _glow(1.0, 0.93, 0.68), Lamp.HEAD),
        (nose, (0.11, 0.36), (0.5, 0.98), 2, _glow(0.9, 0.96, 1.0), Lamp.HIGH_BEAM),
        (nose, (0.08, 0.2), (0.08, 0.3), 1, _glow(1.0, 0.88, 0.3), Lamp.FOG),
        (tail, (0.11, 0.28), (0.58, 0.9), 1, _glow(0.62, 0.05, 0.05), Lamp.HEAD),
        (tail, (0.11, 0.3), (0.55, 0.93), 2, _RED, Lamp.BRAKE),
        (tail, (0.31, 0.39), (0.58, 0.9), 1, _WHITE, Lamp.REVERSE),
        (tail, (0.08, 0.2), (0.06, 0.24), 1, _RED, Lamp.FOG),
    ):
        both_sides(mesh, decal(end, across, up, layer * _LIFT_M), material, lamp)
    for end, across in ((nose, (0.9, 1.0)), (tail, (0.0, 0.1))):
        left = decal(end, across, (0.55, 0.93), _LIFT_M)
        mesh.face(left, _AMBER, lamp=Lamp.LEFT)
        mesh.face(mirrored(left), _AMBER, lamp=Lamp.RIGHT)
    rear_screen = band(*SEDAN_CABIN)[0]
    mesh.face(decal(rear_screen, (0.36, 0.64), (0.8, 0.9), _LIFT_M), _RED, lamp=Lamp.BRAKE)


def _cockpit(mesh: Mesh) -> None:
    """The cabin's outer faces cannot be seen from within, so only these frame the driver's view."""
    base, roof = SEDAN_CABIN
    _, right, screen, _ = band(base, roof)
    mesh.face([(x, y, z - _LIFT_M) for x, y, z in reversed(roof)], _LINING)
    mesh.face(decal(screen, (0.0, 1.0), (0.93, 1.0), -_LIFT_M)[::-1], _LINING)
    both_sides(mesh, decal(screen, (0.0, 0.035), (0.0, 1.0), -_LIFT_M)[::-1], _LINING)
    both_sides(mesh, decal(right, (0.97, 1.0), (0.0, 1.0), -_LIFT_M)[::-1], _LINING)
    ridge = (
        (-1.5, 0.72, 0.975),
        (_DASHBOARD_M, 0.72, 0.975),
        (_DASHBOARD_M, 0.7, _DASHBOARD_TOP_M),
    )
    profile = [*ridge, (1.04, 0.72, 0.975)]
    for quad in band(profile, [(x, -y, z) for x, y, z in profile])[1:]:
        mesh.face(quad[::-1], PLASTIC)
    x, z = _DASHBOARD_M - 0.005, _DASHBOARD_TOP_M - 0.022
    for left_m, material, lamp in (
        (0.05, _GREEN, Lamp.HEAD),
        (0.0, _glow(0.2, 0.4, 1.0), Lamp.HIGH_BEAM),
        (-0.05, _AMBER, Lamp.FOG),
    ):
        mesh.face(circle((x, EYE_M[1] + left_m, z), 0, 0.012, 6)[::-1], material, lamp=lamp)
    for side, lamp in ((1, Lamp.LEFT), (-1, Lamp.RIGHT)):
        tip = ((0.1, 0.016), (0.135, 0.0), (0.1, -0.016))
        arrow = [(x, EYE_M[1] + side * left_m, z + up_m) for left_m, up_m in tip]
        mesh.face(arrow[::side], _GREEN, lamp=lamp)


def _wheel(radius_m: float) -> Array:
    """About its hub. One spoke is red, so that its turning shows at any frame rate."""
    mesh, half_m = Mesh(), _TYRE_WIDTH_M / 2
    right, left = (circle((0.0, y, 0.0), 1, radius_m, 12) for y in (-half_m, half_m))
    for quad in band(right, left):
        mesh.face(quad, RUBBER)
    both_sides(mesh, left, RUBBER)
    for spoke in range(5):
        angles_rad = (math.tau * spoke / 5 + off_rad for off_rad in (-0.3, 0.3))
        y, rim_m = half_m + _LIFT_M / 2, 0.7 * radius_m
        rim = [(rim_m * math.sin(angle), y, rim_m * math.cos(angle)) for angle in angles_rad]
        both_sides(mesh, [(0.0, y, 0.0), *rim], STEEL if spoke else Material((0.85, 0.15, 0.1)))
    return mesh.faces()


def _wiper() -> Array:
    """Along x from its pivot, and seen from both sides."""
    mesh = Mesh()
    for start_m, end_m, half_m in ((0.0, 0.2, 0.005), (0.2, _WIPER_M, 0.01)):
        blade = [(start_m, -half_m, 0.0), (end_m, -half_m, 0.0)]
        blade += mirrored(blade)
        mesh.face(blade, RUBBER)
        mesh.face(blade[::-1], RUBBER)
    return mesh.faces()


def _placed(faces: Array, *frames: Pose) -> Array:
    """Each frame is given in the next."""
    faces = faces.copy()
    for frame in frames:
        faces["corners_m"] = faces["corners_m"] @ np.array(frame.axes()) + frame[:3]
    return faces


class TwinLook:
    def __init__(self, rgb: Colour, wheelbase_m: float, wheel_radius_m: float) -> None:
        radius_m = float(np.clip(wheel_radius_m, *_WHEEL_RADII_M))
        axles_m = (REAR_AXLE_M + float(np.clip(wheelbase_m, *_WHEELBASES_M)), REAR_AXLE_M)
        mesh = Mesh()
        mesh.box((0.0, 0.0, 0.72), (4.56, 1.7, 1.44), Material(rgb))  # stands in for it far away
        box_faces = len(mesh.faces())
        _lamps(mesh, *sedan_body(mesh, rgb, lit=False))
        for ahead_m in axles_m:
            wheel_arches(mesh, ahead_m, SEDAN_SIDE_M, radius_m)
        _cockpit(mesh)
        faces = mesh.faces()
        is_shade = faces["corners_m"][..., 2].max(axis=1) < 0.05
        self._hull, self._shade = faces[~is_shade], faces[box_faces:][is_shade[box_faces:]]
        self._wheel, self._wiper = _wheel(radius_m), _wiper()
        side_m = SEDAN_SIDE_M + 0.03 - _TYRE_WIDTH_M / 2
        self._hubs_m = [(x, y, radius_m) for x in axles_m for y in (side_m, -side_m)]
        (foot_m, _, low_m), (head_m, _, high_m) = (outline[2] for outline in SEDAN_CABIN)
        slope_rad = math.atan2(high_m - low_m, foot_m - head_m)
        # Its x runs to the left along the windscreen's foot, and its y up the glass.
        self._screen = Pose(foot_m + _LIFT_M, 0.0, low_m + _LIFT_M, math.pi / 2, 0.0, slope_rad)

    def faces(
        self, tilt: Pose, wheel_angles_rad: Sequence[float], steer_rad: float, sweep: float
    ) -> Array:
        """In the body's frame; the wheels stay on the ground. `sweep` runs from 0, parked, to 1."""
        wheels = (
            _placed(self._wheel, Pose(*hub_m, steer_rad * (number < 2), angle_rad))
            for number, (hub_m, angle_rad) in enumerate(
                zip(self._hubs_m, wheel_angles_rad, strict=True)
            )
        )
        grounded = np.concatenate([self._shade, *wheels])
        grounded["corners_m"] = grounded["corners_m"] @ np.array(tilt.axes()).T
        swung_rad = math.pi - sweep * _WIPER_SWEEP_RAD
        wipers = (
            _placed(self._wiper, Pose(left_m, 0.09, 0.0, swung_rad), self._screen)
            for left_m in (0.55, -0.05)
        )
        faces: Array = np.concatenate([self._hull, grounded, *wipers])
        faces["label"] = Label.VEHICLE
        return faces


twin_look = functools.lru_cache(maxsize=16)(TwinLook)
