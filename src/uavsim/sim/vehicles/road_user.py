"""A body that a traffic simulation poses, as a car, a bus, a cyclist, a person or a signal."""

import math

from uavsim.params import Params
from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    Setup,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.kernels.jit import kernel
from uavsim.sim.records import TICK_S, Array, Record
from uavsim.sim.scenery import ROAD_USER_ID
from uavsim.sim.vehicles.common import SPEEDOMETER
from uavsim.sim.vehicles.looks.cars import draw_parked_sedan
from uavsim.sim.vehicles.looks.road_users import CAR_SIZE_M, RGBS, Look

_NAMES = {1 << look: look.name.lower() for look in Look if look >= Look.CONNECTED_CAR}


@kernel
def _coast(members: Array, bodies: Array, moving: Array) -> None:
    for slot in range(len(members)):
        if moving[members[slot]]:
            body = bodies[members[slot]]
            body.x_m += body.east_mps * TICK_S
            body.y_m += body.north_mps * TICK_S


class RoadUser(VehicleModel):
    """Between two poses it keeps its velocity. It wants no move, so nothing can block it."""

    telemetry_keys = (
        "sensor.speedometer.mps",
        *("body.look", "body.length_m", "body.width_m", "body.height_m"),
    )
    is_stretched = True

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        body["lamps_low"] = 1 << Look.CAR

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        _coast(self.members, bodies, moving)

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        return {
            "sensor.speedometer.mps": math.hypot(body["east_mps"], body["north_mps"]),
            "body.look": _NAMES.get(int(body["lamps_low"]), "car"),
            "body.length_m": 2 * float(body["half_length_m"]),
            "body.width_m": 2 * float(body["half_width_m"]),
            "body.height_m": float(body["height_m"]),
        }


ROAD_USER = VehicleDescriptor(
    id=ROAD_USER_ID,
    display_name="Road user",
    description="A vehicle, a person or a signal of a road network. Only SUMO moves it.",
    device_type="ground_vehicle_passive",
    model=RoadUser,
    params=Params,
    body=BodyShape(*CAR_SIZE_M),
    agility=Agility(0.0, 0.0),
    camera=CameraMount(ahead_m=0.5, up_m=1.3, pitch_down_deg=4.0, vertical_fov_deg=60.0),
    sensors=(SPEEDOMETER,),
    rgb=RGBS[Look.CAR],
    shape=draw_parked_sedan,
)
