"""Fits a car's steering and speed errors to the GNSS fixes of one drive."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.twin.calibration import Calibration
from uavsim.twin.gnss_filter import GnssFilter
from uavsim.twin.messages import DriveData, VehicleParams
from uavsim.twin.motion import Car
from uavsim.twin.sequence import Sequencer

_LEAST_FIXES, _MOST_REFUSED_SHARE = 30, 0.2
_MOST_DOUBT = 0.35  # of the sigma that the filter starts with
# The keys of `vehicleParams`, and the fields of a `Calibration` that they set.
_FITTED = {
    "speedScale": "speed_scale",
    "steerOffset": "steer_offset_deg",
    "steeringRatio": "steering_ratio",
    "understeer": "understeer_deg_per_g",
}


class Estimate(NamedTuple):
    value: float
    sigma: float
    is_shown: bool  # by this drive. Otherwise the value is little more than the first guess


def _run(vehicle: VehicleParams, drives: Iterable[DriveData]) -> tuple[GnssFilter, Calibration]:
    """The filter at the end, and its result. The offset, which wanders, is a mean over the way."""
    car, sequencer = Car(vehicle, Pose(), None), Sequencer()
    offset_sum, way = 0.0, 1e-9
    for drive in drives:
        step = sequencer.accept(drive)
        car.advance(drive, step.step_s, step.elapsed_s)
        if car.gnss:
            weight = abs(drive.speed) * step.step_s * min(car.gnss.filter.taken, 100)
            offset_sum += weight * car.gnss.filter.calibration.steer_offset_deg
            way += weight
    if car.gnss is None:
        raise InputError("the drive has no GNSS fixes: give it lat and lng columns, or use --gps")
    ended = car.gnss.filter
    if ended.refused > _MOST_REFUSED_SHARE * (ended.taken + ended.refused):
        raise InputError(
            f"{ended.refused} of {ended.taken + ended.refused} fixes do not fit the speed and the "
            "steering. Check their units, that steer rises in a right turn, that reverse gives "
            "gear -1, the wheelbase and steeringRatio, and the fixes' clock"
        )
    if ended.taken < _LEAST_FIXES:
        raise InputError("the drive is too short to calibrate: drive for some minutes, with turns")
    return ended, ended.calibration._replace(steer_offset_deg=offset_sum / way)


def calibrate(
    vehicle: VehicleParams, read: Callable[[], Iterable[DriveData]]
) -> dict[str, Estimate]:
    """By key of `vehicleParams`. It runs twice, so that a poor first guess leaves no trace."""
    first_sigmas = GnssFilter(vehicle, 0j, 0.0).sigmas
    estimates: dict[str, Estimate] = {}
    for _ in range(2):
        guess = vehicle.to_json() | {
            key: one.value for key, one in estimates.items() if one.is_shown
        }
        ended, found = _run(VehicleParams.model_validate(guess), read())
        found = found._replace(
            understeer_deg_per_g=max(found.understeer_deg_per_g, 0.0),
            steering_ratio=float(np.clip(found.steering_ratio, 0.1, 100)),
        )
        for key, name in _FITTED.items():
            sigma = getattr(ended.sigmas, name)
            is_shown = sigma <= _MOST_DOUBT * getattr(first_sigmas, name)
            estimates[key] = Estimate(getattr(found, name), sigma, is_shown)
        if not estimates["steeringRatio"].is_shown:  # the understeer would stand in for it
            estimates["understeer"] = estimates["understeer"]._replace(is_shown=False)
    return estimates
