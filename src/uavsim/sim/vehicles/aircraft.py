"""What the aircraft share: their sticks, sensors and battery."""

import math

from uavsim.sim.descriptors import Agility
from uavsim.sim.kernels.jit import device
from uavsim.sim.listing import ActuatorDescriptor, SensorDescriptor
from uavsim.sim.records import FIRST_CHANNEL, Array, Record
from uavsim.sim.vehicles.common import POWERTRAIN

# A descriptor lists these channels first. They ask for speed ahead, to the right and upwards.
STICK_CHANNELS = (
    ActuatorDescriptor("drone.pitch_norm", "drone.pitch"),
    ActuatorDescriptor("drone.yaw_norm", "drone.yaw"),
    ActuatorDescriptor("drone.thrust_norm", "drone.thrust"),
)
PITCH_STICK, YAW_STICK, THRUST_STICK = range(FIRST_CHANNEL, FIRST_CHANNEL + 3)

FLIGHT_SENSORS = (
    SensorDescriptor("altimeter", "sensor.altimeter", "m", (1,), 20),
    SensorDescriptor("airspeed", "sensor.airspeed", "m/s", (1,), 20),
    POWERTRAIN,
)
FLIGHT_KEYS = (
    "sensor.altimeter.m",
    "sensor.airspeed.mps",
    "sensor.vertical_speed.mps",
    "power.battery.voltage_v",
    "power.motor.estimated_w",
)

# Three lithium cells, which sag under load.
_IDLE_W, _FULL_LOAD_W = 2.0, 300.0
_IDLE_V, _FULL_LOAD_V = 12.6, 11.1


@device
def stick(command: Array, column: int, otherwise: float) -> float:
    return otherwise if math.isnan(command[column]) else float(command[column])


def flight_agility(rated: Agility, params: Record) -> Agility:
    """With the limits in an aircraft's row of parameters."""
    limits = ("top_speed_mps", "top_climb_mps", "top_yaw_rate_radps")
    return rated._replace(**{name: float(params[name]) for name in limits})


def flight_readings(
    body: Record, airspeed_mps: float, load: float, scale: float = 1.0
) -> tuple[float, ...]:
    """The values of `FLIGHT_KEYS`. `load` is the share of the motors' full power.

    `scale` is the aircraft's size. The power to hover grows with its 3.5th power.
    """
    return (
        float(body["z_m"]),
        airspeed_mps,
        float(body["up_mps"]),
        _IDLE_V + load * (_FULL_LOAD_V - _IDLE_V),
        (_IDLE_W + load * (_FULL_LOAD_W - _IDLE_W)) * scale**3.5,
    )
