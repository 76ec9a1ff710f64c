"""Between the scene's east-north-up metres and WGS 84."""

import math
from typing import NamedTuple

from pymap3d import geodetic2enu

from uavsim.geometry.pose import Vector

_EQUATOR_M = 6378137.0
_FLATTENING = 1 / 298.257223563
_ECCENTRICITY_2 = _FLATTENING * (2 - _FLATTENING)
_FARTHEST_M = 2e6  # the flat world touches the globe at its anchor, and is of no use past this


class Anchor(NamedTuple):
    """Where the world's origin is on WGS 84. The world's axes point east and north."""

    latitude_deg: float
    longitude_deg: float
    altitude_m: float = 0.0


def to_world(lat_deg: float, lng_deg: float, anchor: Anchor) -> tuple[float, float] | None:
    """East and north of the point on the flat ground which `to_geodetic` gives that place."""
    foot, top = (geodetic2enu(lat_deg, lng_deg, alt_m, *anchor) for alt_m in (0.0, 1000.0))
    if math.hypot(*foot) > _FARTHEST_M:
        return None
    share = foot[2] / (foot[2] - top[2])
    east_m, north_m = (float(foot[axis] + share * (top[axis] - foot[axis])) for axis in (0, 1))
    return east_m, north_m


def _normal_radius_m(lat_rad: float) -> float:
    return _EQUATOR_M / math.sqrt(1 - _ECCENTRICITY_2 * math.sin(lat_rad) ** 2)


def to_geodetic(world_m: Vector, lat_deg: float, lng_deg: float, alt_m: float) -> Vector:
    """Latitude, longitude and altitude of a point, given those of the world's origin."""
    east, north, up = world_m
    sin, cos = math.sin(math.radians(lat_deg)), math.cos(math.radians(lat_deg))
    normal_m = _normal_radius_m(math.radians(lat_deg))
    # Earth-centred axes, turned so that the origin's meridian is the first.
    outward = (normal_m + alt_m + up) * cos - north * sin
    polar = (normal_m * (1 - _ECCENTRICITY_2) + alt_m + up) * sin + north * cos
    from_axis = math.hypot(outward, east)
    lat_rad = math.atan2(polar, from_axis * (1 - _ECCENTRICITY_2))
    for _ in range(4):  # each round gains two digits
        lift_m = _ECCENTRICITY_2 * _normal_radius_m(lat_rad) * math.sin(lat_rad)
        lat_rad = math.atan2(polar + lift_m, from_axis)
    surface_m = _EQUATOR_M**2 / _normal_radius_m(lat_rad)
    return (
        math.degrees(lat_rad),
        math.remainder(lng_deg + math.degrees(math.atan2(east, outward)), 360.0),
        from_axis * math.cos(lat_rad) + polar * math.sin(lat_rad) - surface_m,
    )
