"""From the catalog's listing to the reply of `/contract`."""

import json
from collections.abc import Sequence
from typing import Any

from uavsim.contract import CONTRACT_VERSION, replies
from uavsim.sim.listing import Listing, PluginEntry

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def _pairs_schema(keys: Sequence[str]) -> dict[str, Any]:
    """Key-value pairs. Other keys may appear too, so the usual ones are only examples."""
    pair = {"key": {"type": "string", "examples": list(keys)}, "value": {"type": "string"}}
    return {
        "type": "array",
        "items": {"type": "object", "properties": pair, "required": list(pair)},
    }


def _observation_schema(vehicle: PluginEntry) -> str:
    """Describes a reply's `state`."""
    properties = {
        **{name: {"type": "object"} for name in ("pose", "linearVelocity", "angularVelocity")},
        "speed": {"type": "number", "minimum": 0},
        "telemetry": _pairs_schema(vehicle.telemetry_keys),
    }
    return json.dumps(
        {**_DIALECT, "type": "object", "properties": properties, "required": list(properties)}
    )


def _action_schema(vehicle: PluginEntry) -> str:
    """Describes the body of a step."""
    controls, channels = vehicle.actuators[:3], vehicle.actuators[3:]
    properties: dict[str, Any] = {
        name: {"type": "number", "minimum": control.min, "maximum": control.max}
        for name, control in zip(("throttle", "steer", "brake"), controls, strict=True)
    }
    properties["extensions"] = _pairs_schema([channel.id for channel in channels])
    return json.dumps({**_DIALECT, "type": "object", "properties": properties})


def _plugin(entry: PluginEntry) -> replies.PluginDescriptor:
    return {
        "displayName": entry.display_name,
        "description": entry.description,
        "version": entry.version,
        "parametersSchemaJson": entry.parameters_schema,
    }


def _device(vehicle: PluginEntry) -> replies.DeviceContractDescriptor:
    return {
        "deviceId": vehicle.id,
        "deviceType": vehicle.device_type,
        **_plugin(vehicle),
        "sensors": [
            {
                "id": sensor.id,
                "sensorType": sensor.sensor_type,
                "format": sensor.format,
                "unit": sensor.unit,
                "shape": list(sensor.shape),
                "rateHz": float(sensor.rate_hz),
            }
            for sensor in vehicle.sensors
        ],
        "actuators": [
            {
                "id": a.id,
                "actuatorType": a.actuator_type,
                "unit": a.unit,
                "min": a.min,
                "max": a.max,
            }
            for a in vehicle.actuators
        ],
        "observationSchemaJson": vehicle.observation_schema or _observation_schema(vehicle),
        "actionSchemaJson": vehicle.action_schema or _action_schema(vehicle),
    }


def contract(listing: Listing) -> replies.SimulatorContractDescriptor:
    return {
        "simulatorId": "uavsim",
        "simulatorName": "uavsim",
        "contractVersion": CONTRACT_VERSION,
        "transportInfo": [],
        "availableVehicles": [_device(vehicle) for vehicle in listing.vehicles],
        "availableTracks": [{"trackId": track.id, **_plugin(track)} for track in listing.tracks],
    }
