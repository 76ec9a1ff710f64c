"""The Keyestudio KS0223, a small four-wheeled robot with a camera."""

import math

from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    LineMount,
    RangeMount,
    VehicleDescriptor,
)
from uavsim.sim.surfaces import Colour, Material, Mesh
from uavsim.sim.vehicles.differential import (
    DRIVE_SENSORS,
    PWM_CHANNELS,
    DifferentialDrive,
    drive_params,
)


def _shape(mesh: Mesh, rgb: Colour) -> None:
    black, steel = Material((0.11, 0.11, 0.12)), Material((0.78, 0.80, 0.82))
    for ahead_m in (-0.062, 0.062):
        for left_m in (-0.063, 0.063):
            mesh.cylinder((ahead_m, left_m, 0.032), 1, 0.032, 0.022, black, sides=12)
            mesh.cylinder(
                (ahead_m, left_m, 0.032), 1, 0.019, 0.024, Material((0.96, 0.78, 0.12)), 8
            )
    mesh.box((0.0, 0.0, 0.034), (0.22, 0.098, 0.032), Material((0.2, 0.2, 0.22)))
    mesh.box((0.0, 0.0, 0.069), (0.24, 0.13, 0.005), Material(rgb))
    mesh.box((-0.035, 0.0, 0.079), (0.085, 0.056, 0.015), Material((0.10, 0.48, 0.24)))
    mesh.box((-0.068, 0.0, 0.090), (0.02, 0.05, 0.014), steel)
    mesh.box((0.075, 0.0, 0.086), (0.024, 0.016, 0.03), black)
    mesh.box((0.085, 0.0, 0.106), (0.02, 0.034, 0.028), black)
    mesh.cylinder((0.099, 0.0, 0.106), 0, 0.008, 0.01, Material((0.25, 0.35, 0.6)), 8)
    for left_m in (-0.014, 0.014):
        mesh.cylinder((0.117, left_m, 0.08), 0, 0.008, 0.014, steel, 8)


KS0223 = VehicleDescriptor(
    id="vehicle.ks0223.v1",
    display_name="KS0223",
    description="A small differential-drive robot with camera, ultrasonic and line sensors.",
    device_type="ground_robot_differential",
    model=DifferentialDrive,
    params=drive_params(0.73, 4.0, 6.5, 180.0, 700.0),
    body=BodyShape(length_m=0.25, width_m=0.15, height_m=0.12),
    agility=Agility(0.73, math.radians(180.0)),
    camera=CameraMount(ahead_m=0.12, up_m=0.09, pitch_down_deg=6.0, vertical_fov_deg=68.0),
    ultrasonic=RangeMount(ahead_m=0.23, up_m=0.07, max_m=3.5),
    line_tracker=LineMount(ahead_m=0.19, half_span_m=0.08, fade_m=0.12),
    sensors=DRIVE_SENSORS,
    channels=PWM_CHANNELS,
    rgb=(0.16, 0.42, 0.85),
    shape=_shape,
)
