"""The catalog as plain data, for clients that hold no plugin code."""

from typing import NamedTuple


class SensorDescriptor(NamedTuple):
    """A sensor as `/contract` lists it."""

    id: str
    sensor_type: str
    unit: str
    shape: tuple[int, ...]
    rate_hz: float
    format: str = "float32"


class ActuatorDescriptor(NamedTuple):
    """A command channel as `/contract` lists it. Values are clamped to `min` and `max`."""

    id: str
    actuator_type: str
    min: float = -1.0
    max: float = 1.0
    unit: str = "norm"


class PluginEntry(NamedTuple):
    """A vehicle or a track. The last six fields are a vehicle's."""

    id: str
    display_name: str
    description: str
    version: str
    parameters_schema: str  # JSON Schema
    device_type: str = ""
    sensors: tuple[SensorDescriptor, ...] = ()
    actuators: tuple[ActuatorDescriptor, ...] = ()
    telemetry_keys: tuple[str, ...] = ()
    observation_schema: str = ""  # JSON Schema; blank for the one that follows from the above
    action_schema: str = ""


class Listing(NamedTuple):
    vehicles: tuple[PluginEntry, ...]
    tracks: tuple[PluginEntry, ...]
