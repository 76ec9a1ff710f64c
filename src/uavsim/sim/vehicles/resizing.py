"""A vehicle at another size: its body, its sensors' mounts and its looks."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from uavsim.geometry.pose import Vector
from uavsim.sim.descriptors import VehicleDescriptor
from uavsim.sim.world.surfaces import Colour, Mesh, ScaledMesh

_MOUNTS = ("camera", "ultrasonic", "line_tracker", "lidar")


def resized(vehicle: VehicleDescriptor, size_m: Vector) -> VehicleDescriptor:
    """Stretched to this length, width and height. Its dynamics stay as they are."""
    if size_m == vehicle.body[:3]:
        return vehicle
    ahead, left, up = scale = tuple(
        new / old for new, old in zip(size_m, vehicle.body[:3], strict=True)
    )
    factors = {"ahead_m": ahead, "left_m": left, "half_span_m": left, "up_m": up}
    mounts: dict[str, Any] = {
        name: mount._make(value * factors.get(key, 1) for key, value in mount._asdict().items())
        for name in _MOUNTS
        if (mount := getattr(vehicle, name))
    }
    return dataclasses.replace(
        vehicle,
        body=vehicle.body._replace(length_m=size_m[0], width_m=size_m[1], height_m=size_m[2]),
        shape=vehicle.shape and functools.partial(_draw_scaled, vehicle.shape, scale),
        **mounts,
    )


def _draw_scaled(
    draw: Callable[[Mesh, Colour], None], scale: Sequence[float], mesh: Mesh, rgb: Colour
) -> None:
    draw(ScaledMesh(mesh, scale), rgb)
