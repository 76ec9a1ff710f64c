"""The files that `rusim plugin new` starts an author with."""

import json
import re
from typing import Any

from uavsim.contract import CONTRACT_VERSION
from uavsim.plugins.manifest import FORMAT_VERSION, kind_and_major
from uavsim.plugins.source import CONTRACT, DESCRIPTOR, MANIFEST

_DATA_VEHICLE = {
    "base": "vehicle.ks0223.v1",
    "body": {"lengthM": 0.3, "widthM": 0.2, "heightM": 0.15},
    "params": {"drive.max_speed_mps": 1.0},
    "camera": {"verticalFovDeg": 75},
    "ultrasonic": {"maxM": 4.0},
    "lineTracker": False,
    "color": "teal",
}
_CODED_VEHICLE = {
    "class": "plugin.py:Vehicle",
    "paramsClass": "plugin.py:Settings",
    "body": {"lengthM": 0.3, "widthM": 0.2, "heightM": 0.15},
    "agility": {"topSpeedMps": 0.5, "topYawRateRadps": 1.5},
    "camera": True,
    "ultrasonic": True,
    "color": "teal",
}
_CODED_CONTRACT = {
    "sensors": [{"id": "trip.m", "sensorType": "sensor.odometer", "unit": "m", "rateHz": 100}],
    "actuators": [{"id": "lamp.norm", "actuatorType": "light", "min": 0, "max": 1}],
}
_DATA_TRACK = {
    "walls": [{"points": [[-2, -1], [-2, 7], [6, 7], [6, -1]], "closed": True, "heightM": 0.5}],
    "boxes": [{"position": [2, 2], "size": [1, 0.4, 1], "color": "orange"}],
    "roads": [{"points": [[0, 0], [0, 5], [4, 5]], "widthM": 1}],
    "markers": [{"position": [0, 0.25, 6.9], "id": 7, "sizeM": 0.3, "yawDeg": 180}],
    "route": {"waypoints": [[0, 0], [0, 5], [4, 5]], "reachDistanceM": 0.4},
}
_CODED_TRACK = {"class": "plugin.py:Track", "paramsClass": "plugin.py:Settings"}

_VEHICLE_CODE = """\
from uavsim.sdk import TICK_S, Field, OwnState, Params, Twist, VehicleBase

TOP_YAW_RATE_RADPS = 1.5


class Settings(Params):
    top_speed_mps: float = Field(0.5, alias="drive.max_speed_mps", gt=0, le=10)


class Vehicle(VehicleBase):
    telemetry_keys = ("trip.m", "lamp.norm")

    def apply_vehicle_config(self, params):
        self.top_speed_mps = Settings.parse(params).top_speed_mps

    def reset_vehicle(self, seed):
        self.twist, self.trip_m, self.lamp = Twist(), 0.0, 0.0

    def apply_control(self, command):
        # ROS 2 and the route follower send a twist. Positive steer turns right.
        ahead_mps, _, _, turn_radps = command.twist or Twist(
            command.throttle * self.top_speed_mps, 0, 0, -command.steer * TOP_YAW_RATE_RADPS
        )
        ahead_mps = (1 - command.brake) * limited(ahead_mps, self.top_speed_mps)
        turn_radps = (1 - command.brake) * limited(turn_radps, TOP_YAW_RATE_RADPS)
        self.twist = Twist(ahead_mps, 0, 0, turn_radps)
        self.trip_m += abs(ahead_mps) * TICK_S
        self.lamp = command.extensions.get("lamp.norm", self.lamp)

    def read_state(self):
        return OwnState(self.twist, {"trip.m": self.trip_m, "lamp.norm": self.lamp})


def limited(value, most):
    return max(-most, min(value, most))
"""
_TRACK_CODE = """\
import random

from uavsim.sdk import Field, Label, LayoutBuilder, Material, Params, Pose, Route, TrackBase


class Settings(Params):
    gates: int = Field(4, alias="slalom.gates", ge=1, le=100, description="Pairs of posts.")


class Track(TrackBase):
    def reset_track(self, seed):
        # Here x runs east, y north and z up, as in ROS.
        chance, builder = random.Random(seed), LayoutBuilder()
        post = Material((0.9, 0.3, 0.1), Label.OBSTACLE)
        waypoints_m = []
        for gate in range(1, self.params.gates + 1):
            x_m, y_m = 2.0 * gate, chance.uniform(-0.5, 0.5)
            waypoints_m.append((x_m, y_m, 0.0))
            for side_m in (-0.6, 0.6):
                builder.box(Pose(x_m, y_m + side_m), (0.1, 0.1, 0.5), post)
        return builder.build(spawn=Pose(), route=Route(tuple(waypoints_m), reach_m=0.3))
"""


def starter_files(plugin_id: str, *, code: bool) -> dict[str, bytes]:
    kind, major = kind_and_major(plugin_id)
    name = re.sub("[._-]+", " ", plugin_id.partition(".")[2].rpartition(".")[0]).title().strip()
    documents: dict[str, Any] = {
        MANIFEST: {
            "schemaVersion": FORMAT_VERSION,
            "id": plugin_id,
            "type": kind,
            "displayName": name,
            "description": "",
            "author": "",
            "version": f"{major}.0.0",
            "compatibleRuntime": int(CONTRACT_VERSION.partition(".")[0]),
        }
    }
    texts = {
        "README.md": f"# {name}\n\nInstall: `rusim plugin install {plugin_id}.rusim-plugin.zip`\n"
    }
    if kind == "vehicle":
        documents[DESCRIPTOR] = _CODED_VEHICLE if code else _DATA_VEHICLE
        documents[CONTRACT] = {"deviceType": "ground_robot", **(_CODED_CONTRACT if code else {})}
    else:
        documents[DESCRIPTOR] = _CODED_TRACK if code else _DATA_TRACK
    if code:
        texts["plugin.py"] = _VEHICLE_CODE if kind == "vehicle" else _TRACK_CODE
    for file, document in documents.items():
        lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
        texts[file] = "{\n" + ",\n".join(lines) + "\n}\n"
    return {file: text.encode() for file, text in texts.items()}
