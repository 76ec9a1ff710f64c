"""The 1:10 racing car of F1TENTH, with the figures of its simulator, f1tenth_gym."""

import math

from uavsim.sim.descriptors import Agility, BodyShape, CameraMount, LidarMount, VehicleDescriptor
from uavsim.sim.vehicles.car_params import Build, car_params
from uavsim.sim.vehicles.common import SPEEDOMETER
from uavsim.sim.vehicles.looks.cars import CarLook, draw_racer
from uavsim.sim.vehicles.sedan import CRUISE_CONTROL, Sedan

_MASS_KG, _FRICTION = 3.74, 1.0489
_ACCEL_MPS2, _FULL_POWER_MPS = 9.51, 7.319  # faster than this, power limits the acceleration
_BUILD = Build(
    length_m=0.58,
    width_m=0.31,
    height_m=0.2,  # this and the drag are estimates, since f1tenth_gym has neither
    front_m=0.15875,
    rear_m=0.17145,
    mass_height_m=0.074,
    mass_kg=_MASS_KG,
    yaw_inertia_kgm2=0.04712,
    drag_area_m2=0.03,
    power_kw=_MASS_KG * _ACCEL_MPS2 * _FULL_POWER_MPS / 1000,
    steer_rate_degps=math.degrees(3.2),
)
_PARAMS = car_params(
    "F1tenthParams",
    _BUILD,
    top_speed_mps=20.0,
    accel_mps2=_ACCEL_MPS2,
    brake_mps2=_ACCEL_MPS2,
    all_wheels=True,
    lock_deg=24.0,
    friction=_FRICTION,
    # f1tenth_gym multiplies its coefficients by the friction.
    front_stiffness=round(4.718 * _FRICTION, 3),
    rear_stiffness=round(5.4562 * _FRICTION, 3),
)

F1TENTH = VehicleDescriptor(
    id="vehicle.f1tenth.v1",
    display_name="F1TENTH",
    description="A 1:10 racing car with Ackermann steering and four-wheel drive.",
    device_type="ground_vehicle_ackermann",
    model=Sedan,
    params=_PARAMS,
    body=BodyShape(*_BUILD[:3]),
    agility=Agility(**Sedan.rated_figures(_PARAMS.model_construct())),
    camera=CameraMount(ahead_m=0.2, up_m=0.13, pitch_down_deg=4.0, vertical_fov_deg=60.0),
    lidar=LidarMount(ahead_m=0.0, left_m=0.0, up_m=0.17, turn_deg=0.0),
    sensor_defaults={
        "lidar.beams": "1080",
        "lidar.fov_deg": "269.29",  # 4.7 rad
        "lidar.max_m": "30",
        "lidar.rate_hz": "40",
    },
    sensors=(SPEEDOMETER,),
    channels=(CRUISE_CONTROL,),
    rgb=(0.12, 0.35, 0.85),
    shape=CarLook(draw_racer, _BUILD[:3], (-_BUILD.rear_m, _BUILD.front_m)),
)
