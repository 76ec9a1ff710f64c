"""What the fourteen devices say, as the state of a chassis in SI units."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from uavsim.chassis import cia
from uavsim.chassis.devices import Device, Drive, SteeringEncoder
from uavsim.chassis.profile import ChassisProfile
from uavsim.chassis.round_trips import RoundTrips
from uavsim.control.wheel_kinematics import fit_twist
from uavsim.geometry.planar import Twist2D

_AT_THE_END = 0.002  # of an arm's travel: no servo stands on the very count


class Joints(NamedTuple):
    """Traction in metres at the rim, steering in radians, the arms from 0 (open) to 1."""

    names: tuple[str, ...]
    positions: tuple[float, ...]
    velocities: tuple[float, ...]


class Readings:
    def __init__(self, profile: ChassisProfile) -> None:
        self._profile, self._geometry = profile, profile.geometry
        round_trips = RoundTrips()
        drive_at = partial(Drive, profile, round_trips=round_trips)
        self.traction = [drive_at(wheel.traction.node) for wheel in profile.wheels]
        self.steering = [drive_at(wheel.steering.node) for wheel in profile.wheels]
        self.clamps = [drive_at(clamp.node) for clamp in profile.clamps]
        self.encoders = [SteeringEncoder(profile, wheel, round_trips) for wheel in profile.wheels]
        self.drives = [*self.traction, *self.steering, *self.clamps]
        self.devices: list[Device] = [*self.drives, *self.encoders]
        self.by_node = {device.node: device for device in self.devices}
        # All signed.
        self.counts_per_m = [
            wheel.traction.direction * wheel.traction.counts_per_m for wheel in profile.wheels
        ]
        self.counts_per_rad = [wheel.steering.counts_per_rad for wheel in profile.wheels]
        self.units_per_mps = [each * profile.motion.velocity_scale for each in self.counts_per_m]
        self._in_step_s = 1.5 * profile.pdos.odometry_period_ms / 1000
        self._straight_counts = [0.0] * len(profile.wheels)

    def angles_rad(self) -> list[float]:
        return [encoder.angle_rad for encoder in self.encoders]

    def speeds_mps(self, now_s: float) -> list[float]:
        """A silent drive has stopped by its own guarding, whatever it last said."""
        return [
            drive.velocity / units if now_s - drive.measured_s <= drive.silence_s else 0.0
            for drive, units in zip(self.traction, self.units_per_mps, strict=True)
        ]

    def clamp_position(self) -> float:
        """The mean of the arms, so 0 or 1 only when both are there."""
        total = 0.0
        for share in self._arm_shares():
            total += 0.0 if share < _AT_THE_END else 1.0 if share > 1 - _AT_THE_END else share
        return total / len(self.clamps)

    def odometry(self, now_s: float) -> tuple[float, Twist2D]:
        """The twist of the wheels that reported last, and the mean time of their speeds."""
        heard = [
            (drive.measured_s, place, encoder.angle_rad, drive.velocity / units)
            for drive, encoder, place, units in zip(
                self.traction,
                self.encoders,
                self._geometry.wheels_in_body,
                self.units_per_mps,
                strict=True,
            )
            if now_s - min(drive.measured_s, encoder.measured_s) <= drive.silence_s
        ]
        if len(heard) < 2:
            return now_s, Twist2D()
        oldest_s = max(wheel[0] for wheel in heard) - self._in_step_s
        if len(in_step := [wheel for wheel in heard if wheel[0] >= oldest_s]) >= 2:
            heard = in_step
        times_s, places, angles_rad, speeds_mps = zip(*heard, strict=True)
        geometry = self._geometry
        if len(heard) < len(self.traction):
            geometry = replace(geometry, wheels_in_body=places)
        return math.fsum(times_s) / len(heard), fit_twist(geometry, angles_rad, speeds_mps)

    def tie_steering_to_encoders(self) -> None:
        """A steering motor counts from where it booted. Call this while the wheels stand."""
        self._straight_counts = [
            drive.position - encoder.angle_rad * counts
            for drive, encoder, counts in zip(
                self.steering, self.encoders, self.counts_per_rad, strict=True
            )
        ]

    def steering_counts(self, wheel: int, angle_rad: float) -> int:
        return round(self._straight_counts[wheel] + angle_rad * self.counts_per_rad[wheel])

    def steering_mismatch_rad(self, wheel: int) -> float:
        """How far a motor's idea of its wheel's angle is from the encoder's."""
        expected = self.steering_counts(wheel, self.encoders[wheel].angle_rad)
        gap = cia.wrapped(self.steering[wheel].position - expected)
        return abs(gap / self.counts_per_rad[wheel])

    def joints(self) -> Joints:
        arm_counts = [clamp.direction * clamp.travel_counts for clamp in self._profile.clamps]
        scales = zip(self.drives, self.counts_per_m + self.counts_per_rad + arm_counts, strict=True)
        rolled = zip(self.traction, self.counts_per_m, strict=True)
        velocity_scale = self._profile.motion.velocity_scale
        return Joints(
            tuple(drive.name for drive in self.drives),
            (
                *(drive.position / counts for drive, counts in rolled),
                *self.angles_rad(),
                *self._arm_shares(),
            ),
            tuple(drive.velocity / velocity_scale / counts for drive, counts in scales),
        )

    def _arm_shares(self) -> list[float]:
        return [
            clamp.share(drive.position) if drive.measured_s > -math.inf else 0.0
            for clamp, drive in zip(self._profile.clamps, self.clamps, strict=True)
        ]
