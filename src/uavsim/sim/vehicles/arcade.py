"""Full-size cars that drive like the small robot: they never skid, and can turn on the spot."""

import dataclasses
import math

from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    LineMount,
    RangeMount,
    VehicleDescriptor,
)
from uavsim.sim.vehicles.differential import (
    DRIVE_SENSORS,
    PWM_CHANNELS,
    DifferentialDrive,
    drive_params,
)
from uavsim.sim.vehicles.looks.cars import draw_hatchback, draw_sports_car

_BODY = BodyShape(length_m=3.8, width_m=1.65, height_m=0.5)
_NOSE_M = _BODY.length_m / 2

PROMETEO = VehicleDescriptor(
    id="vehicle.prometeo.sport.v1",
    display_name="Prometeo Sport",
    description="A sports car with a differential drive, for road tracks.",
    device_type="ground_robot_differential",
    usual_actions="continuous",
    model=DifferentialDrive,
    params=drive_params(2.4, 5.0, 8.0, 105.0, 420.0),
    body=_BODY,
    agility=Agility(2.4, math.radians(105.0)),
    camera=CameraMount(ahead_m=1.45, up_m=1.15, pitch_down_deg=4.0, vertical_fov_deg=68.0),
    ultrasonic=RangeMount(ahead_m=_NOSE_M, up_m=0.07, max_m=18.0),
    line_tracker=LineMount(ahead_m=_NOSE_M, half_span_m=0.08, fade_m=0.12),
    sensors=DRIVE_SENSORS,
    channels=PWM_CHANNELS,
    rgb=(0.98, 0.72, 0.08),
    shape=draw_sports_car,
)

ARCADE_CARS = tuple(
    dataclasses.replace(
        PROMETEO,
        id=f"vehicle.arcade.{colour}.v1",
        display_name=f"Arcade {colour.title()}",
        description=f"A {colour} hatchback with a differential drive, for road tracks.",
        rgb=rgb,
        shape=draw_hatchback,
    )
    for colour, rgb in {
        "blue": (0.13, 0.40, 0.88),
        "red": (0.86, 0.14, 0.13),
        "gray": (0.52, 0.54, 0.57),
        "purple": (0.53, 0.24, 0.78),
    }.items()
)
