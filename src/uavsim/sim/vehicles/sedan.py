"""A car with Ackermann steering: its pedals and cruise control, and the sedan."""

import dataclasses
import functools
import math

from uavsim.geometry.pose import Vector
from uavsim.params import Params
from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    LineMount,
    RangeMount,
    Setup,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.vectors import approach, clamp
from uavsim.sim.listing import ActuatorDescriptor
from uavsim.sim.records import (
    BRAKE,
    FIRST_CHANNEL,
    FORWARD_MPS,
    GRAVITY_MPS2,
    STEER,
    THROTTLE,
    TICK_S,
    YAW_RATE_RADPS,
    Array,
    Record,
    record,
)
from uavsim.sim.vehicles.car_params import Build, CarParams, car_params
from uavsim.sim.vehicles.common import (
    DAMPING_SPREAD,
    GAIN_SPREAD,
    MASS_SPREAD,
    SPEEDOMETER,
    motor_factors,
)
from uavsim.sim.vehicles.looks.cars import BRAKE_LAMP, CarLook, draw_sedan
from uavsim.sim.vehicles.resizing import resized
from uavsim.sim.vehicles.single_track import ROLLING_MPS2, motion_of, roll_on

_CRUISE_MPS = FIRST_CHANNEL
_SPEED_GAIN_PER_S = 5.0
_AIR_KGPM3 = 1.2
_FRONT_SHARE, _ALL_WHEELS_SHARE = 0.4, 0.85  # of the grip, what two wheels or four can use
_LAMP_BRAKE = 0.05  # a lighter touch of the pedal leaves the brake lights off
_SLIP_FROM_MPS = 0.1  # slower than this, the direction of travel is noise

_BUILD = Build(
    length_m=4.6,
    width_m=1.8,
    height_m=1.45,
    front_m=1.3,
    rear_m=1.45,
    mass_height_m=0.55,
    mass_kg=1500.0,
    yaw_inertia_kgm2=2600.0,
    drag_area_m2=0.65,
    power_kw=110.0,
    steer_rate_degps=60.0,
)
SedanParams = car_params("SedanParams", _BUILD)
CRUISE_CONTROL = ActuatorDescriptor("drive.speed_mps", "drive.speed", -20.0, 100.0, "m/s")


@device
def _steer_for_twist_rad(command: Array, speed_mps: float, params: Record) -> float:
    """The angle that holds the twist's curve at the present speed. A car cannot turn in place."""
    if abs(command[FORWARD_MPS]) < 1e-6:
        return 0.0
    curvature_per_m = command[YAW_RATE_RADPS] / command[FORWARD_MPS]
    understeer_rad = (1.0 / params.front_stiffness - 1.0 / params.rear_stiffness) / GRAVITY_MPS2
    understeer_rad *= curvature_per_m * speed_mps * abs(speed_mps)
    return float(math.atan(curvature_per_m * (params.front_m + params.rear_m)) + understeer_rad)


@device
def _force_to_reach_mps2(target_mps: float, speed_mps: float, params: Record) -> float:
    resistance_mps2 = ROLLING_MPS2 + params.drag_per_m * target_mps**2 if target_mps else 0.0
    return _SPEED_GAIN_PER_S * (target_mps - speed_mps) + math.copysign(resistance_mps2, target_mps)


@device
def _pedals(
    command: Array, speed_mps: float, engine_mps2: float, params: Record
) -> tuple[float, float]:
    """Throttle and brake, from the driver or the cruise control, within the governed speeds."""
    throttle, brake = command[THROTTLE], command[BRAKE]
    target_mps = command[_CRUISE_MPS if math.isnan(command[FORWARD_MPS]) else FORWARD_MPS]
    if not math.isnan(target_mps):
        target_mps = clamp(target_mps, -params.top_reverse_mps, params.top_speed_mps)
        force_mps2 = _force_to_reach_mps2(target_mps, speed_mps, params)
        throttle = clamp(force_mps2 / engine_mps2, -1.0, 1.0)
        if force_mps2 * speed_mps < 0.0:
            throttle, brake = 0.0, clamp(abs(force_mps2) / params.brake_mps2, brake, 1.0)
    least = min(_force_to_reach_mps2(-params.top_reverse_mps, speed_mps, params), 0.0)
    most = max(_force_to_reach_mps2(params.top_speed_mps, speed_mps, params), 0.0)
    return clamp(throttle, least / engine_mps2, most / engine_mps2) * (1.0 - brake), brake


@kernel
def _advance_sedans(
    members: Array, states: Array, figures: Array, bodies: Array, commands: Array, moving: Array
) -> None:
    for slot in range(len(members)):
        index = members[slot]
        if not moving[index]:
            continue
        body, command, state, params = bodies[index], commands[index], states[slot], figures[slot]
        speed_mps = motion_of(body)[0]
        steer_rad = 0.0 - command[STEER] * params.lock_rad
        if not math.isnan(command[FORWARD_MPS]):
            steer_rad = _steer_for_twist_rad(command, speed_mps, params)
        steer_rad = approach(
            state.steer_rad,
            clamp(steer_rad, -params.lock_rad, params.lock_rad),
            params.steer_rate_radps * TICK_S,
        )
        engine_mps2 = min(params.accel_mps2, params.power_wpkg / max(abs(speed_mps), 1e-3))
        state.throttle, state.brake = _pedals(command, speed_mps, engine_mps2, params)
        body.lamps_low = int(state.brake > _LAMP_BRAKE) << BRAKE_LAMP
        brakes_mps2 = state.brake * params.brake_mps2
        roll_on(body, state, params, steer_rad, state.throttle * engine_mps2, brakes_mps2)


@functools.lru_cache(maxsize=256)
def _with_size(
    car: VehicleDescriptor, size_m: Vector, axles_m: tuple[float, float]
) -> VehicleDescriptor:
    built = resized(car, size_m)
    if line := built.line_tracker:  # it spans the car, and has to fade within a lane of that scale
        fade_m = line.fade_m * (size_m[1] / car.body.width_m)
        built = dataclasses.replace(built, line_tracker=line._replace(fade_m=fade_m))
    if isinstance(car.shape, CarLook):  # a plugin's own blocks are only stretched
        return dataclasses.replace(built, shape=CarLook(car.shape.draw, size_m, axles_m))
    return built


class Sedan(VehicleModel):
    """A car's dynamics. Throttle and brake are pedals; its mass is over the body's middle."""

    settable_motions = ("forward", "left", "yaw")
    state_type = record("throttle brake steer_rad traction_mps2")
    param_type = record("""
        top_speed_mps top_reverse_mps accel_mps2 brake_mps2 power_wpkg lock_rad steer_rate_radps
        gyration_m2 front_m rear_m mass_height_m drag_per_m friction front_stiffness rear_stiffness
        all_wheels
    """)
    telemetry_keys = (
        "drive.throttle_norm",
        "drive.brake_norm",
        "steering.angle_deg",
        "sensor.speedometer.mps",
        "chassis.slip_angle_deg",
    )

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        figures = setup.params
        assert isinstance(figures, CarParams)
        build = figures.build
        engine, brakes, mass, drag = motor_factors(
            setup, GAIN_SPREAD, GAIN_SPREAD, MASS_SPREAD, DAMPING_SPREAD
        )
        mass_kg = build.mass_kg * mass
        self.params[slot] = (
            figures.top_speed_mps,
            figures.top_reverse_mps,
            figures.accel_mps2 * engine / mass,
            figures.brake_mps2 * brakes / mass,
            1000 * build.power_kw * engine / mass_kg,
            math.radians(figures.lock_deg),
            math.radians(build.steer_rate_degps),
            build.yaw_inertia_kgm2 / build.mass_kg,
            build.front_m,
            build.rear_m,
            build.mass_height_m,
            _AIR_KGPM3 / 2 * build.drag_area_m2 * drag / mass_kg,
            figures.friction,
            figures.front_stiffness,
            figures.rear_stiffness,
            figures.all_wheels,
        )

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        advance = self._shortcuts[_advance_sedans]
        advance(self.members, self.state, self.params, bodies, commands, moving)

    @classmethod
    def rated_figures(cls, params: Params) -> dict[str, float]:
        assert isinstance(params, CarParams)
        radius_m = (params.build.front_m + params.build.rear_m) / math.tan(
            math.radians(params.lock_deg)
        )
        return {
            "top_speed_mps": params.top_speed_mps,
            # It turns fastest on full lock, at the speed where the tyres let go.
            "top_yaw_rate_radps": math.sqrt(params.friction * GRAVITY_MPS2 / radius_m),
            "turning_radius_m": radius_m,
        }

    @classmethod
    def as_built(cls, vehicle: VehicleDescriptor, params: Params) -> VehicleDescriptor:
        assert isinstance(params, CarParams)
        return _with_size(vehicle, params.build[:3], (-params.build.rear_m, params.build.front_m))

    def agility(self, slot: int) -> Agility:
        params = self.params[slot]
        grip_mps2 = float(params["friction"]) * GRAVITY_MPS2
        driven_share = _ALL_WHEELS_SHARE if params["all_wheels"] else _FRONT_SHARE
        return self.descriptor.agility._replace(
            top_speed_mps=float(params["top_speed_mps"]),
            accel_mps2=min(float(params["accel_mps2"]), driven_share * grip_mps2),
            brake_mps2=min(float(params["brake_mps2"]), _ALL_WHEELS_SHARE * grip_mps2),
            speed_lag_s=1 / _SPEED_GAIN_PER_S,
        )

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        throttle, brake, steer_rad, _ = self.state[slot].item()
        speed_mps = math.hypot(body["east_mps"], body["north_mps"])
        slip_rad = 0.0
        if speed_mps > _SLIP_FROM_MPS:
            course_rad = math.atan2(body["north_mps"], body["east_mps"])
            slip_rad = math.remainder(body["yaw_rad"] - course_rad, math.pi)
        values = (throttle, brake, 0.0 - math.degrees(steer_rad), speed_mps, math.degrees(slip_rad))
        return dict(zip(self.telemetry_keys, values, strict=True))


SEDAN = VehicleDescriptor(
    id="vehicle.sedan.v1",
    display_name="Sedan",
    description="A car with Ackermann steering and single-track dynamics, whose tyres slip.",
    device_type="ground_vehicle_ackermann",
    model=Sedan,
    params=SedanParams,
    body=BodyShape(*_BUILD[:3]),
    agility=Agility(**Sedan.rated_figures(SedanParams.model_construct())),
    camera=CameraMount(ahead_m=0.5, up_m=1.3, pitch_down_deg=4.0, vertical_fov_deg=60.0),
    ultrasonic=RangeMount(ahead_m=_BUILD.length_m / 2, up_m=0.2, max_m=18.0),
    line_tracker=LineMount(ahead_m=_BUILD.length_m / 2, half_span_m=0.8, fade_m=1.2),
    sensors=(SPEEDOMETER,),
    channels=(CRUISE_CONTROL,),
    rgb=(0.10, 0.42, 0.34),
    shape=CarLook(draw_sedan, _BUILD[:3], (-_BUILD.rear_m, _BUILD.front_m)),
)
