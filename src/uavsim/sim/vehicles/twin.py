"""A car that is posed from outside. The world sees it and runs into it, but never moves it."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.params import AS_TEXT, Params, bounded
from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    Setup,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.mirror import (
    HIGH_BEAM,
    LOW_BEAM,
    REAR_AXLE_M,
    TURN_LEFT,
    TURN_RIGHT,
    TWIN_ID,
    Mirror,
    middle_of,
)
from uavsim.sim.records import Array, Record
from uavsim.sim.vehicles.common import SPEEDOMETER
from uavsim.sim.vehicles.looks.twin import EYE_M, Lamp, twin_look
from uavsim.sim.world.parts import Rgb

_BLINK_S = 2 / 3  # 90 flashes a minute
_WIPES_S = {1: 1.4, 2: 0.9}  # up and back, slow and fast
_LARGEST = 1e11  # a snapshot holds it
_WHITE, _WHEELBASE_M, _WHEEL_RADIUS_M = (1.0, 1.0, 1.0), 2.68, 0.32


class TwinParams(Params):
    rgb: Annotated[Rgb, AS_TEXT] = Field(
        "white", alias="body.color", validate_default=True, description="A CSS colour."
    )
    wheelbase_m: float = bounded(
        _WHEELBASE_M, "chassis.wheelbase_m", 0, 1000, "Drawn between 1.8 and 3.1 m."
    )
    wheel_radius_m: float = bounded(
        _WHEEL_RADIUS_M, "chassis.wheel_radius_m", 0, 1000, "Drawn between 0.2 and 0.4 m."
    )


def _lamp_bits(mirror: Mirror) -> int:
    lamps = mirror.lamps
    turn = lamps.turn if mirror.elapsed_s % _BLINK_S < _BLINK_S / 2 else 0
    lit = {
        Lamp.HEAD: lamps.head >= LOW_BEAM,
        Lamp.HIGH_BEAM: lamps.head == HIGH_BEAM,
        Lamp.LEFT: turn & TURN_LEFT,
        Lamp.RIGHT: turn & TURN_RIGHT,
        Lamp.BRAKE: lamps.brake,
        Lamp.REVERSE: lamps.reverse,
        Lamp.FOG: lamps.fog,
    }
    return sum(1 << lamp for lamp, is_on in lit.items() if is_on)


class Twin(VehicleModel):
    state_type = np.dtype(
        [("wheel_angles_rad", "<f8", (4,)), ("steer_rad", "<f8"), ("sweep", "<f8")]
    )
    telemetry_keys = ("sensor.speedometer.mps",)
    draws_itself = True

    def __init__(self, descriptor: VehicleDescriptor, members: Array) -> None:
        super().__init__(descriptor, members)
        self._looks = [twin_look(_WHITE, _WHEELBASE_M, _WHEEL_RADIUS_M)] * len(members)

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        params = setup.params
        assert isinstance(params, TwinParams)
        self._looks[slot] = twin_look(params.rgb, params.wheelbase_m, params.wheel_radius_m)

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        """It takes no command and wants no move, so nothing can block or deflect it."""

    def mirror(self, slot: int, body: Record, mirror: Mirror) -> None:
        pose, velocity_mps, yaw_rate_radps, angles_rad, steer_rad, _, wiper, elapsed_s = mirror
        numbers = (*pose, *velocity_mps, yaw_rate_radps, *angles_rad, steer_rad, elapsed_s)
        if len(angles_rad) != 4 or not all(abs(number) < _LARGEST for number in numbers):
            raise InputError(f"A mirror needs four wheel angles, and numbers within ±{_LARGEST:g}.")
        cos, sin = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
        swing_mps = -REAR_AXLE_M * yaw_rate_radps
        fields = middle_of(pose)._asdict() | {
            "yaw_rad": wrap_angle(pose.yaw_rad),
            "cos_yaw": cos,
            "sin_yaw": sin,
            "east_mps": velocity_mps[0] - sin * swing_mps,
            "north_mps": velocity_mps[1] + cos * swing_mps,
            "up_mps": velocity_mps[2],
            "spin_z_radps": yaw_rate_radps,
            "lamps_low": _lamp_bits(mirror),
        }
        for name, value in fields.items():
            body[name] = value
        sweep = math.sin(math.pi * elapsed_s / _WIPES_S[wiper]) ** 2 if wiper in _WIPES_S else 0.0
        self.state[slot] = (angles_rad, steer_rad, sweep)

    def faces(self, slot: int, body: Record) -> Array:
        tilt = Pose(pitch_rad=body["pitch_rad"], roll_rad=body["roll_rad"])
        return self._looks[slot].faces(tilt, *self.state[slot].item())

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        forward_mps = body["east_mps"] * body["cos_yaw"] + body["north_mps"] * body["sin_yaw"]
        return {"sensor.speedometer.mps": abs(float(forward_mps))}


TWIN = VehicleDescriptor(
    id=TWIN_ID,
    display_name="Digital twin",
    description="The mirror of a real car. Only that car's data moves it.",
    device_type="ground_vehicle_passive",
    model=Twin,
    params=TwinParams,
    body=BodyShape(length_m=4.6, width_m=1.8, height_m=1.45),
    agility=Agility(0.0, 0.0),
    camera=CameraMount(EYE_M[0], EYE_M[2], 3.0, 60.0, EYE_M[1]),
    sensors=(SPEEDOMETER,),
    rgb=_WHITE,
)
