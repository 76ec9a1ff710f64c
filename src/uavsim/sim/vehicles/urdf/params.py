"""The parameters of a user's own robot. Its description supplies their defaults."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from uavsim.errors import InputError, quoted
from uavsim.params import Params, any_case, bounded
from uavsim.sim.camera import CameraParams
from uavsim.sim.sensor_params import SENSOR_GROUPS
from uavsim.sim.vehicles.urdf.description import Description, Sensor, SensorKind, parse_description
from uavsim.sim.world.model_text import decode_model

DESCRIPTION_KEY, LOOKS_KEY = "robot.description", "robot.looks"
MOST_TRIANGLES_DRAWN = 5000


def _few_triangles(text: str) -> str:
    if decode_model(text).triangle_count > MOST_TRIANGLES_DRAWN:
        raise ValueError(f"has more than the limit of {MOST_TRIANGLES_DRAWN} triangles")
    return text


NO_SENSOR = "none"
SENSOR_PARAMS: tuple[type[Params], ...] = (CameraParams, *SENSOR_GROUPS)  # a sensor gives these

DriveType = Literal["differential", "skid", "ackermann", "omni"]
DRIVE_TYPES = get_args(DriveType)


def _choice(kind: SensorKind) -> Any:
    description = f"The name of the `<sensor>` to simulate, or `{NO_SENSOR}`."
    return Field("", alias=f"{kind}.sensor", description=description)


def _camera(name: str, bound: float, meaning: str) -> Any:
    return bounded(None, f"camera.{name}", -bound, bound, f"{meaning}. Naming it fits a camera.")


class RobotParams(Params):
    """A default that is shown here holds where the robot's files say nothing."""

    description_text: str = Field(
        "",
        alias="robot.description",
        description="Links, joints, sensors and the defaults of these parameters. "
        "`vehicle.urdf` sets it.",
    )
    looks_text: Annotated[str, AfterValidator(_few_triangles)] = Field(
        "", alias="robot.looks", description="What cameras see of it. `vehicle.urdf` sets it."
    )
    length_m: float = bounded(0.5, "body.length_m", 0.02, 30, "Of the outline that collides.")
    width_m: float = bounded(0.4, "body.width_m", 0.02, 30, "Of the outline that collides.")
    height_m: float = bounded(0.25, "body.height_m", 0.01, 30, "From the ground.")
    is_round: bool = Field(
        False, alias="body.round", description="A circle, as wide as the longer of the two sides."
    )
    drive: Annotated[DriveType, any_case(*DRIVE_TYPES)] = Field(
        "skid", alias="drive.type", description="Only `omni` moves sideways."
    )
    axle_ahead_m: float = bounded(
        0.0, "drive.axle_ahead_m", -30, 30, "From its middle to the point that it turns about."
    )
    axle_left_m: float = bounded(0.0, "drive.axle_left_m", -30, 30, "Likewise.")
    track_m: float = bounded(0.35, "drive.track_m", 0, 30, "Between its left and right wheels.")
    wheelbase_m: float = bounded(
        0.3,
        "drive.wheelbase_m",
        -30,
        30,
        "From rear to front wheels. Negative if the rear ones steer.",
    )
    top_speed_mps: float = bounded(2.0, "drive.max_speed_mps", 1e-3, 100, "At full throttle.")
    top_reverse_mps: float | None = bounded(
        None, "drive.max_reverse_mps", 0, 100, "By default as fast as forward."
    )
    top_sideways_mps: float | None = bounded(
        None, "drive.max_sideways_mps", 0, 100, "Omni. By default as fast as forward."
    )
    top_wheel_mps: float | None = bounded(
        None, "drive.max_wheel_mps", 1e-3, 1e4, "At a wheel's rim. A faster twist keeps its curve."
    )
    top_yaw_rate_degps: float = bounded(
        180.0, "drive.max_yaw_rate_degps", 0.1, 2000, "At full steer, unless it is Ackermann."
    )
    accel_mps2: float = bounded(5.0, "drive.accel_mps2", 1e-3, 1e4, "Speeding up.")
    brake_mps2: float | None = bounded(
        None, "drive.brake_mps2", 1e-3, 1e4, "Slowing down. By default as hard as speeding up."
    )
    yaw_accel_degps2: float = bounded(
        720.0, "drive.yaw_accel_degps2", 0.1, 1e6, "Change of the yaw rate, unless it is Ackermann."
    )
    lock_deg: float = bounded(
        35.0, "steering.max_angle_deg", 1, 89, "Ackermann: of one wheel midway between the two."
    )
    steer_rate_degps: float = bounded(180.0, "steering.rate_degps", 1, 1e5, "Ackermann.")
    lidar_name: str = _choice("lidar")
    camera_name: str = _choice("camera")
    imu_name: str = _choice("imu")
    camera_ahead_m: float | None = _camera("ahead_m", 100, "Of the vehicle's middle")
    camera_left_m: float | None = _camera("left_m", 100, "Of the vehicle's middle")
    camera_up_m: float | None = _camera("up_m", 100, "Above its underside")
    camera_turn_deg: float | None = _camera("turn_deg", 360, "To the left")
    camera_pitch_down_deg: float | None = _camera("pitch_down_deg", 90, "Below level")

    @model_validator(mode="before")
    @classmethod
    def _over_the_description(cls, given: dict[str, str]) -> dict[str, str]:
        if not (text := given.get(DESCRIPTION_KEY)):
            return given
        try:
            described = parse_description(text)
            for sensor in described.sensors:
                for group in SENSOR_PARAMS:
                    group.parse(sensor.settings)
        except ValueError as error:
            raise InputError(str(error), DESCRIPTION_KEY) from None
        for key, reason in described.undecided.items():
            if key not in given:
                raise InputError(f"is required, since {reason}", key)
        return {**described.settings, **given}

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.drive == "ackermann" and abs(self.wheelbase_m) < 0.01:
            raise InputError("should be at least 0.01 m, ahead or behind", "drive.wheelbase_m")
        for kind in get_args(SensorKind):
            self.sensor(kind)
        return self

    @property
    def description(self) -> Description | None:
        return parse_description(self.description_text) if self.description_text else None

    def sensor(self, kind: SensorKind) -> Sensor | None:
        """The described sensor of this kind that is simulated."""
        described, name = self.description, getattr(self, f"{kind}_name")
        own = [one for one in (described.sensors if described else ()) if one.kind == kind]
        chosen = next((one for one in own if name in ("", one.name)), None)
        if not chosen and name not in ("", NO_SENSOR):
            names = ", ".join([*(quoted(one.name) for one in own), NO_SENSOR])
            raise InputError(f"should be one of {names}, not {quoted(name)}", f"{kind}.sensor")
        return chosen
