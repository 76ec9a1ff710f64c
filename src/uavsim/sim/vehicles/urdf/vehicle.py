"""The vehicle that a URDF or an SDF model becomes. Without one, it is a plain wheeled box."""

import dataclasses
import functools
import math
from typing import Any

from uavsim.geometry.pose import Pose
from uavsim.params import Params
from uavsim.sim.camera import CameraParams
from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    LidarMount,
    Setup,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.records import Array, Record
from uavsim.sim.vehicles.common import GAIN_SPREAD, MASS_SPREAD, SPEEDOMETER, motor_factors
from uavsim.sim.vehicles.looks.robot import draw_rover
from uavsim.sim.vehicles.resizing import resized
from uavsim.sim.vehicles.urdf.description import Description, Sensor
from uavsim.sim.vehicles.urdf.motion import LIMITS, MOTION, advance_robots
from uavsim.sim.vehicles.urdf.params import RobotParams
from uavsim.sim.world.model_text import decode_model
from uavsim.sim.world.surfaces import Colour, Mesh

_USUAL_FOV_DEG, _FOV_KEY = 60.0, "camera.fov_deg"
_CAMERA_KEYS = ("ahead_m", "left_m", "up_m", "turn_deg", "pitch_down_deg")


def sensor_pose(described: Description, sensor: Sensor) -> Pose:
    """Where a sensor is, from the middle of the body's underside."""
    (x_m, y_m, z_m), pose = described.origin_m, sensor.pose
    return pose.moved(x_m, y_m)._replace(z_m=pose.z_m + z_m)


def _camera_mount(params: RobotParams, on_nose: CameraMount) -> CameraMount | None:
    given = {key: getattr(params, f"camera_{key}") for key in _CAMERA_KEYS}
    given = {key: value for key, value in given.items() if value is not None}
    if (described := params.description) and (sensor := params.sensor("camera")):
        ahead_m, left_m, up_m, *angles_rad = sensor_pose(described, sensor)
        turn_deg, pitch_deg, roll_deg = map(math.degrees, angles_rad)
        fov_deg = CameraParams.parse(sensor.settings).vertical_fov_deg or _USUAL_FOV_DEG
        own = CameraMount(ahead_m, up_m, pitch_deg, fov_deg, left_m, turn_deg, roll_deg)
        return own._replace(**given)
    return on_nose._replace(**given) if given or not described else None


def _draw_looks(text: str, mesh: Mesh, _rgb: Colour) -> None:
    decode_model(text).add_to(mesh)


@functools.lru_cache(maxsize=64)
def _built(vehicle: VehicleDescriptor, params: RobotParams) -> VehicleDescriptor:
    length_m, width_m = params.length_m, params.width_m
    if params.is_round:
        length_m = width_m = max(length_m, width_m)
    plain = resized(vehicle, (length_m, width_m, params.height_m))
    assert plain.camera
    fields: dict[str, Any] = {
        "body": plain.body._replace(is_round=params.is_round),
        "camera": _camera_mount(params, plain.camera),
        "usual_actions": "twist" if params.drive == "omni" else "",
    }
    if params.looks_text:
        fields["shape"] = functools.partial(_draw_looks, params.looks_text)
    if described := params.description:
        fields["body"] = fields["body"]._replace(origin_m=described.origin_m)
        lidar, _, imu = sensors = [params.sensor(k) for k in ("lidar", "camera", "imu")]
        fields["sensor_defaults"] = {
            key: text
            for sensor in sensors
            if sensor
            for key, text in sensor.settings.items()
            if key != _FOV_KEY  # the mount has it, so a chase view keeps its own
        }
        if lidar:
            pose = sensor_pose(described, lidar)
            fields["lidar"] = LidarMount(*pose[:3], math.degrees(pose.yaw_rad))
        if imu:
            fields["imu_m"] = sensor_pose(described, imu)[:3]
    return dataclasses.replace(plain, **fields)


def _agility(params: RobotParams, gain: float = 1.0, mass: float = 1.0) -> Agility:
    rim_mps = params.top_wheel_mps or math.inf
    speed_mps = min(gain * params.top_speed_mps, rim_mps)
    yaw_rate_radps, radius_m = gain * math.radians(params.top_yaw_rate_degps), 0.0
    if params.drive == "ackermann":
        radius_m = abs(params.wheelbase_m) / math.tan(math.radians(params.lock_deg))
        yaw_rate_radps = speed_mps / radius_m
    elif params.track_m:
        yaw_rate_radps = min(yaw_rate_radps, 2 * rim_mps / params.track_m)
    brake_mps2 = params.brake_mps2 or params.accel_mps2
    return Agility(speed_mps, yaw_rate_radps, radius_m, params.accel_mps2 / mass, brake_mps2 / mass)


class WheeledRobot(VehicleModel):
    """A differential, skid, Ackermann or omnidirectional drive. Against a wall its wheels slip."""

    settable_motions = ("forward", "yaw")
    state_type = MOTION
    param_type = LIMITS
    telemetry_keys = ("sensor.speedometer.mps", "steering.angle_deg")

    def __init__(self, descriptor: VehicleDescriptor, members: Array) -> None:
        super().__init__(descriptor, members)
        self._agilities: dict[int, Agility] = {}

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        own = setup.params
        assert isinstance(own, RobotParams)
        gain, mass = motor_factors(setup, GAIN_SPREAD, MASS_SPREAD)
        self._agilities[slot] = agility = _agility(own, gain, mass)
        reverse_mps, sideways_mps = (
            own.top_speed_mps if given_mps is None else given_mps
            for given_mps in (own.top_reverse_mps, own.top_sideways_mps)
        )
        lever_m = (own.track_m + abs(own.wheelbase_m) * (own.drive == "omni")) / 2
        self.params[slot] = (
            gain * own.top_speed_mps,
            gain * reverse_mps,
            gain * sideways_mps * (own.drive == "omni"),
            own.top_wheel_mps or math.inf,
            gain * math.radians(own.top_yaw_rate_degps),
            agility.accel_mps2,
            agility.brake_mps2,
            math.radians(own.yaw_accel_degps2) / mass,
            math.radians(own.lock_deg),
            math.radians(own.steer_rate_degps),
            own.axle_ahead_m,
            own.axle_left_m,
            lever_m,
            own.wheelbase_m if own.drive == "ackermann" else 0.0,
        )

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        advance = self._shortcuts[advance_robots]
        advance(self.members, self.state, self.params, bodies, commands, moving)

    @classmethod
    def rated_figures(cls, params: Params) -> dict[str, float]:
        assert isinstance(params, RobotParams)
        return _agility(params)._asdict()

    @classmethod
    def as_built(cls, vehicle: VehicleDescriptor, params: Params) -> VehicleDescriptor:
        assert isinstance(params, RobotParams)
        return _built(vehicle, params)

    def agility(self, slot: int) -> Agility:
        return self._agilities[slot]

    def set_rolling(self, slot: int, speed_mps: float) -> None:
        self.state[slot]["forward_mps"] = speed_mps

    def set_moving(self, slot: int, body: Record) -> None:
        middle_mps = body["cos_yaw"] * body["east_mps"] + body["sin_yaw"] * body["north_mps"]
        self.set_rolling(slot, middle_mps - body["spin_z_radps"] * self.params[slot]["axle_left_m"])
        self.state[slot]["yaw_rate_radps"] = body["spin_z_radps"]

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        speed_mps = math.hypot(body["east_mps"], body["north_mps"])
        values = (speed_mps, 0.0 - math.degrees(self.state[slot]["steer_rad"]))
        return dict(zip(self.telemetry_keys, values, strict=True))


_USUAL = RobotParams.model_construct()

URDF_ROBOT = VehicleDescriptor(
    id="vehicle.urdf.v1",
    display_name="Your own robot",
    description=(
        "A wheeled robot from a URDF, xacro or SDF file, which a scenario's `vehicle.urdf` names. "
        "Its drive is differential, skid, Ackermann or omnidirectional."
    ),
    device_type="ground_robot_wheeled",
    model=WheeledRobot,
    params=RobotParams,
    body=BodyShape(_USUAL.length_m, _USUAL.width_m, _USUAL.height_m),
    agility=_agility(_USUAL),
    camera=CameraMount(ahead_m=0.25, up_m=0.2, pitch_down_deg=0.0, vertical_fov_deg=_USUAL_FOV_DEG),
    sensors=(SPEEDOMETER,),
    rgb=(0.92, 0.66, 0.10),
    shape=draw_rover,
)
