"""The settings of a parking robot."""

import copy
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, create_model, model_validator

from uavsim.chassis.profile import ChassisProfile
from uavsim.chassis.profile_files import load_profile
from uavsim.params import any_case, bounded
from uavsim.sim.settings import LONGEST_S, duration, moment
from uavsim.sim.vehicles.detour import DetourParams

USUAL_PROFILE = load_profile()
# The settings whose defaults a profile gives, and their names in its `motion`.
FROM_PROFILE = {
    "top_speed_mps": "top_wheel_speed_mps",
    "stop_deg": "steering_stop_deg",
    "steer_rate_degps": "steering_rate_degps",
    "clamp_s": "clamp_travel_s",
}
_USUAL = USUAL_PROFILE.motion

Fault = Literal[
    "corrupt", "split", "silence", "reboot", "bus_off", "queue_full",
    "drive_fault", "drive_silent", "drive_reboot", "encoder_silent",
]  # fmt: skip


class ParkingRobotParams(DetourParams):
    top_speed_mps: float = bounded(
        _USUAL.top_wheel_speed_mps, "drive.max_speed_mps", 0.01, 100, "Of a wheel."
    )
    accel_mps2: float = bounded(2.0, "drive.accel_mps2", 0.01, 1e4, "Of a wheel, braking too.")
    speed_lag_s: float = bounded(0.05, "drive.lag_s", 0, 5, "Of a wheel's speed.")
    stop_deg: float = bounded(
        _USUAL.steering_stop_deg, "steering.max_angle_deg", 1, 180, "To either side."
    )
    steer_rate_degps: float = bounded(
        _USUAL.steering_rate_degps, "steering.rate_degps", 1, 1e4, "Of each module."
    )
    steer_lag_s: float = bounded(0.05, "steering.lag_s", 0, 5, "Of a wheel's angle.")
    slip: float = bounded(0.002, "wheel.slip", 0, 0.3, "The mean share of a wheel's travel lost.")
    radius_error: float = bounded(
        0.01, "wheel.radius_error", 0, 0.3, "Of all wheels, either way; each adds up to a fifth."
    )
    clamp_s: float = bounded(
        _USUAL.clamp_travel_s, "clamp.travel_s", 0.01, 60, "From open to closed."
    )
    link_lost_at_s: float | None = moment("link.lost_at_s", "The coordinator falls silent.")
    link_lost_for_s: float = duration(1.0, "link.lost_for_s", 0, LONGEST_S, "How long for.")
    chassis: Annotated[Literal["direct", "mcu"], any_case("direct", "mcu")] = Field(
        "direct", description="`mcu` goes through the driver, an emulated MCU and CANopen drives."
    )
    fault: Annotated[Fault, any_case(*get_args(Fault))] | None = Field(
        None, alias="chassis.fault", description="What goes wrong in an emulated chassis."
    )
    fault_at_s: float = bounded(10.0, "chassis.fault_at_s", 0, LONGEST_S, "When.")
    fault_for_s: float = bounded(1.0, "chassis.fault_for_s", 0, LONGEST_S, "How long for.")
    fault_node: int = bounded(1, "chassis.fault_node", 1, 14, "Of a drive's or an encoder's fault.")

    @model_validator(mode="after")
    def _fault_has_a_chassis(self) -> Self:
        if self.fault and self.chassis != "mcu":
            raise ValueError("chassis.fault: needs chassis=mcu")
        return self


def params_of(profile: ChassisProfile) -> type[ParkingRobotParams]:
    """The settings, with a profile's limits as their defaults."""
    fields: dict[str, Any] = {}
    for name, in_profile in FROM_PROFILE.items():
        field = copy.copy(ParkingRobotParams.model_fields[name])
        if field.default != (value := getattr(profile.motion, in_profile)):
            field.default = value
            fields[name] = (float, field)
    if not fields:
        return ParkingRobotParams
    return create_model("ParkingRobotParams", __base__=ParkingRobotParams, **fields)
