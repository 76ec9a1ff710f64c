"""Whether a model may drive a vehicle, by the `compatibility` of its metadata."""

import re
from typing import NamedTuple

from uavsim.autopilot.metadata import Compatibility
from uavsim.errors import InputError, quoted

SIMULATION, REAL_ROBOT = "unity-sim", "real-robot"
_MODES = {
    **dict.fromkeys((SIMULATION, "unity", "sim", "simulator"), SIMULATION),
    **dict.fromkeys((REAL_ROBOT, "real", "pi", "robot"), REAL_ROBOT),
}


class Vehicle(NamedTuple):
    """What a model is to drive."""

    runtime_mode: str
    vehicle_id: str = ""  # blank while there is no scene to tell it

    @property
    def kind(self) -> str:
        """`ks0223` for `vehicle.ks0223.v1`."""
        return re.sub(r"^vehicle\.|\.v\d+$", "", self.vehicle_id)


REAL_KS0223 = Vehicle(REAL_ROBOT, "vehicle.ks0223.v1")


def mode_named(text: str) -> str | None:
    """A runtime mode's own name, from any of its aliases."""
    return _MODES.get(text.strip().lower().replace("_", "-"))


def any_vehicle_in(runtime_mode: str) -> Vehicle:
    """As much as the mode alone tells: the KS0223 is the only real robot that a model drives."""
    return REAL_KS0223 if runtime_mode == REAL_ROBOT else Vehicle(runtime_mode)


def mismatch(declared: Compatibility, vehicle: Vehicle) -> str:
    """Why the model may not drive the vehicle, or blank. An empty list excludes nothing."""
    if declared.runtime_modes and vehicle.runtime_mode not in map(
        mode_named, declared.runtime_modes
    ):
        return _only("runtimeModes", declared.runtime_modes, vehicle.runtime_mode)
    if not vehicle.vehicle_id:
        return ""
    # Ids name simulated vehicles and kinds real ones. Each stands in where the other is empty.
    by_id = "vehicleIds", declared.vehicle_ids, vehicle.vehicle_id
    by_kind = "robotKinds", declared.robot_kinds, vehicle.kind
    lists = (by_kind, by_id) if vehicle.runtime_mode == REAL_ROBOT else (by_id, by_kind)
    for key, listed, own in lists:
        if listed:
            return "" if own.casefold() in map(str.casefold, listed) else _only(key, listed, own)
    return ""


def require_compatible(model_name: str, declared: Compatibility, vehicle: Vehicle) -> None:
    if reason := mismatch(declared, vehicle):
        raise InputError(f"The model {quoted(model_name, 260)} is {reason}.")


def _only(key: str, listed: tuple[str, ...], wanted: str) -> str:
    return f"not made for {wanted}: its compatibility.{key} is {quoted(list(listed), 200)}"
