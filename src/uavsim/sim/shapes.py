"""The faces that a vehicle is drawn with, in its own frame."""

import functools

from uavsim.sim.descriptors import VehicleDescriptor
from uavsim.sim.records import Array
from uavsim.sim.world.surfaces import Label, Material, Mesh


@functools.lru_cache(maxsize=256)
def vehicle_faces(vehicle: VehicleDescriptor) -> Array:
    """The five visible sides of its box, which stand in for it far away, then its true shape."""
    mesh = Mesh()
    length_m, width_m, height_m = vehicle.body[:3]
    mesh.box((0.0, 0.0, height_m / 2), (length_m, width_m, height_m), Material(vehicle.rgb))
    if vehicle.shape:
        vehicle.shape(mesh, vehicle.rgb)
    faces = mesh.faces()[1:]  # a box starts with its underside
    faces["label"] = Label.VEHICLE
    return faces
