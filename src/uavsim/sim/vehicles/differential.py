"""A vehicle that steers by driving its left and right wheels at different speeds."""

import math
from typing import ClassVar

from pydantic import Field, create_model

from uavsim.params import Params
from uavsim.sim.descriptors import Agility, Setup, VehicleModel
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.vectors import approach, clamp
from uavsim.sim.listing import ActuatorDescriptor
from uavsim.sim.physics.drive import drive
from uavsim.sim.records import (
    BRAKE,
    FIRST_CHANNEL,
    FORWARD_MPS,
    STEER,
    THROTTLE,
    TICK_S,
    YAW_RATE_RADPS,
    Array,
    Record,
    record,
)
from uavsim.sim.vehicles.common import (
    DAMPING_SPREAD,
    GAIN_SPREAD,
    MASS_SPREAD,
    POWERTRAIN,
    SPEEDOMETER,
    motor_factors,
)

# A descriptor lists these channels first.
PWM_CHANNELS = (
    ActuatorDescriptor("drive.left_pwm_norm", "drive.pwm"),
    ActuatorDescriptor("drive.right_pwm_norm", "drive.pwm"),
)
_LEFT_PWM, _RIGHT_PWM = FIRST_CHANNEL, FIRST_CHANNEL + 1

DRIVE_SENSORS = (SPEEDOMETER, POWERTRAIN)
DRIVE_STATE = "left_duty right_duty speed_mps yaw_rate_radps"  # a subclass's state starts so

_IDLE_W, _FULL_LOAD_W = 1.0, 21.5
_IDLE_V, _FULL_LOAD_V = 8.4, 7.4


class DriveParams(Params):
    """The figures of a differential drive. `drive_params` gives them a vehicle's defaults."""

    top_speed_mps: float
    accel_mps2: float
    brake_mps2: float
    top_yaw_rate_degps: float
    yaw_accel_degps2: float


def drive_params(
    speed_mps: float, accel_mps2: float, brake_mps2: float, yaw_degps: float, yaw_degps2: float
) -> type[DriveParams]:
    def bounded(default: float, key: str, most: float, description: str) -> tuple[type, object]:
        return float, Field(default, alias=f"drive.{key}", gt=0, le=most, description=description)

    return create_model(
        "DriveParams",
        __base__=DriveParams,
        top_speed_mps=bounded(speed_mps, "max_speed_mps", 100, "At full throttle."),
        accel_mps2=bounded(accel_mps2, "accel_mps2", 1e4, "Speeding up, and slowing unbraked."),
        brake_mps2=bounded(brake_mps2, "brake_mps2", 1e4, "Slowing at full brake."),
        top_yaw_rate_degps=bounded(yaw_degps, "max_yaw_rate_degps", 2000, "Wheels fully opposed."),
        yaw_accel_degps2=bounded(yaw_degps2, "yaw_accel_degps2", 1e6, "Change of the yaw rate."),
    )


@device
def _wheel_duties(command: Array, params: Record) -> tuple[float, float]:
    if not math.isnan(command[FORWARD_MPS]):
        # A twist is held by feedback, so the motors' gains drop out. Too fast keeps its curve.
        ahead = command[FORWARD_MPS] / params.top_speed_mps
        turn = command[YAW_RATE_RADPS] / params.top_yaw_rate_radps
        left, right = (ahead - turn) / params.left_gain, (ahead + turn) / params.right_gain
        excess = max(1.0, abs(left), abs(right))
        return left / excess, right / excess
    if not (math.isnan(command[_LEFT_PWM]) or math.isnan(command[_RIGHT_PWM])):
        return command[_LEFT_PWM], command[_RIGHT_PWM]
    throttle, steer = command[THROTTLE], command[STEER]
    return clamp(throttle + steer, -1.0, 1.0), clamp(throttle - steer, -1.0, 1.0)


@device
def advance_drive(body: Record, state: Record, params: Record, command: Array) -> None:
    state.left_duty, state.right_duty = _wheel_duties(command, params)
    brake = command[BRAKE]
    left = state.left_duty * params.left_gain * (1.0 - brake)
    right = state.right_duty * params.right_gain * (1.0 - brake)
    target_mps = (left + right) / 2 * params.top_speed_mps
    ramp_mps2 = params.accel_mps2
    if (target_mps - state.speed_mps) * state.speed_mps < 0.0:
        ramp_mps2 = params.coast_mps2 + brake * (params.brake_mps2 - params.coast_mps2)
    state.speed_mps = approach(state.speed_mps, target_mps, ramp_mps2 * TICK_S)
    state.yaw_rate_radps = approach(
        state.yaw_rate_radps,
        (right - left) / 2 * params.top_yaw_rate_radps,
        params.yaw_accel_radps2 * TICK_S,
    )
    drive(body, state.speed_mps, 0.0, 0.0, state.yaw_rate_radps)


@kernel
def _advance(
    members: Array, state: Array, params: Array, bodies: Array, commands: Array, moving: Array
) -> None:
    for slot in range(len(members)):
        index = members[slot]
        if moving[index]:
            advance_drive(bodies[index], state[slot], params[slot], commands[index])


class DifferentialDrive(VehicleModel):
    """Speed and yaw rate ramp linearly to what the wheels ask. Against a wall the wheels slip."""

    settable_motions = ("forward", "yaw")
    state_type = record(DRIVE_STATE)
    param_type = record("""
        top_speed_mps top_yaw_rate_radps accel_mps2 coast_mps2 brake_mps2 yaw_accel_radps2
        left_gain right_gain
    """)
    telemetry_keys: ClassVar[tuple[str, ...]] = (
        "drive.left_pwm_norm",
        "drive.right_pwm_norm",
        "sensor.speedometer.mps",
        "power.battery.voltage_v",
        "power.battery.current_a",
        "power.motor.estimated_w",
    )

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        figures = setup.params
        assert isinstance(figures, DriveParams)
        left_gain, right_gain, mass, damping = motor_factors(
            setup, GAIN_SPREAD, GAIN_SPREAD, MASS_SPREAD, DAMPING_SPREAD
        )
        self.params[slot] = (
            figures.top_speed_mps,
            math.radians(figures.top_yaw_rate_degps),
            figures.accel_mps2 / mass,
            figures.accel_mps2 * damping / mass,
            figures.brake_mps2 / mass,
            math.radians(figures.yaw_accel_degps2) / mass,
            left_gain,
            right_gain,
        )

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        advance = self._shortcuts[_advance]
        advance(self.members, self.state, self.params, bodies, commands, moving)

    def agility(self, slot: int) -> Agility:
        params = self.params[slot]
        gain = float(min(params["left_gain"], params["right_gain"], 1.0))
        return Agility(
            gain * float(params["top_speed_mps"]),
            gain * float(params["top_yaw_rate_radps"]),
            accel_mps2=float(params["accel_mps2"]),
            brake_mps2=float(params["coast_mps2"]),  # a twist does not touch the brake
        )

    def set_rolling(self, slot: int, speed_mps: float) -> None:
        self.state[slot]["speed_mps"] = speed_mps

    def set_moving(self, slot: int, body: Record) -> None:
        self.set_rolling(
            slot, body["cos_yaw"] * body["east_mps"] + body["sin_yaw"] * body["north_mps"]
        )
        self.state[slot]["yaw_rate_radps"] = body["spin_z_radps"]

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        left_duty, right_duty, *_ = self.state[slot].item()
        load = (abs(left_duty) + abs(right_duty)) / 2
        power_w = _IDLE_W + load * (_FULL_LOAD_W - _IDLE_W)
        voltage_v = _IDLE_V + load * (_FULL_LOAD_V - _IDLE_V)
        speed_mps = math.hypot(body["east_mps"], body["north_mps"])
        values = (left_duty, right_duty, speed_mps, voltage_v, power_w / voltage_v, power_w)
        return dict(zip(DifferentialDrive.telemetry_keys, values, strict=True))
