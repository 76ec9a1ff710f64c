"""Dead reckoning of the rear axle, and the frame that describes the car."""

import math
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose, Vector, wrap_angle
from uavsim.geometry.wire import rotation_to_wire, vector_to_wire, yaw_to_wire
from uavsim.twin.calibration import FULL_LOCK_DEG, Calibration
from uavsim.twin.geodesy import Anchor, to_geodetic
from uavsim.twin.gnss_filter import Stride
from uavsim.twin.gnss_hold import GnssHold, Locate, Site
from uavsim.twin.messages import DriveData, Fix, FrameRecord, Gps, Imu, VehicleParams

_KMH = 3.6  # in one m/s
_WHEELS = {"fl": (1, 1), "fr": (1, -1), "rl": (-1, 1), "rr": (-1, -1)}  # ahead, left
_TRACK_PER_WHEELBASE = 0.58  # the protocol gives no track width; it only shapes the looks
_PITCH_RAD_PER_MPS2 = math.radians(0.25)
_ROLL_RAD_PER_MPS2 = math.radians(0.45)
_HARDEST_MPS2 = 10.0
_TILT_LAG_S = 0.15
_RESTING_SPRING_M = 0.05


class Gyro(NamedTuple):
    """The IMU field that measures yaw, and the sign that makes a right turn positive."""

    axis: str
    sign: int

    @classmethod
    def parse(cls, text: str) -> "Gyro | None":
        name = text.strip().lower()
        if not name:
            return None
        if name[0] not in "+-" or name[1:] not in ("gx", "gy", "gz"):
            raise InputError(
                f"the gyro should be a sign and an axis, as in -gz, not {quoted(text)}"
            )
        return cls(name[1:], 1 if name[0] == "+" else -1)


class _Sample(NamedTuple):
    forward_mps: float
    steer_deg: float  # of the front wheels, to the right
    curvature_per_m: float  # to the left
    gyro_radps: float | None  # to the left
    wheel_degps: tuple[float, ...]


def _clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


class Car:
    """Integrates DriveData samples into the car's pose.

    Between two samples it drives one exact arc, at their mean speed and mean curvature. Taking both
    ends alike is what lets reverse gear retrace any path.

    Attributes:
        gnss: From the first fix on, it corrects that path. `locate` says where that fix is.
    """

    def __init__(
        self,
        vehicle: VehicleParams,
        spawn: Pose,
        anchor: Anchor | None,
        gyro: Gyro | None = None,
        locate: Locate | None = None,
    ) -> None:
        self._vehicle, self._anchor, self._gyro, self._locate = vehicle, anchor, gyro, locate
        self._calibration = Calibration.of(vehicle)
        self._elapsed_s = 0.0
        self.gnss: GnssHold | None = None
        self._axle = Pose(spawn.x_m, spawn.y_m, spawn.z_m + vehicle.wheel_radius, spawn.yaw_rad)
        self._direction = 1
        self._turned_deg = [0.0] * len(_WHEELS)
        self._last: _Sample | None = None
        self.disagreement = ""  # among the sensors of the last sample

    def advance(self, drive: DriveData, step_s: float, elapsed_s: float) -> FrameRecord:
        """Takes a sample that is `step_s` after the last. With 0 the car stays where it is."""
        if drive.gear:
            self._direction = 1 if drive.gear > 0 else -1
        sample = self._sample(drive)
        if self._last and step_s > 0:
            self._move(self._last, sample, step_s)
            self._tilt(self._last, sample, drive.imu or Imu(), step_s)
        elif self.gnss and elapsed_s != self._elapsed_s:
            self.gnss.filter.lose_track()
        doubt = self._take_fix(drive.gps, sample) if drive.gps and drive.gps.is_usable else ""
        self._last, self._elapsed_s = sample, elapsed_s
        self.disagreement = self._compare(drive, sample) or doubt
        return self._frame(drive, sample, elapsed_s)

    def _take_fix(self, fix: Fix, sample: _Sample) -> str:
        if self.gnss is None or self.gnss.began_wrongly(fix):
            own = Site(self._anchor or Anchor(fix.lat, fix.lng))
            self.gnss = GnssHold(
                self._vehicle, self._axle, self._locate(fix) if self._locate else own
            )
        restarts = self.gnss.filter.restarts
        self._axle = self.gnss.corrected(self._axle, fix, sample.forward_mps)
        self._calibration = self.gnss.filter.calibration
        if self.gnss.filter.restarts == restarts:
            return ""
        return (
            "the GNSS fixes kept disagreeing with speed and steering; the fixes are used. "
            "If it recurs, check that steer rises in a right turn, the units and the fixes' clock"
        )

    def _sample(self, drive: DriveData) -> _Sample:
        vehicle, known = self._vehicle, self._calibration
        forward_mps = self._direction * abs(drive.speed) / _KMH * known.speed_scale
        steer_deg = known.wheels_deg(drive.steer)
        wheelbase_m = known.effective_wheelbase_m(vehicle.wheelbase, forward_mps)
        curvature_per_m = -math.tan(math.radians(steer_deg)) / wheelbase_m
        gyro_radps = None
        if self._gyro and (reading := getattr(drive.imu, self._gyro.axis, None)) is not None:
            gyro_radps = -self._gyro.sign * reading - known.gyro_bias_radps
        rolling_degps = math.degrees(forward_mps / vehicle.wheel_radius)
        rpms = (getattr(drive.wheel_rpm, name, None) for name in _WHEELS)
        wheel_degps = tuple(
            rolling_degps if rpm is None else self._direction * abs(rpm) * 6 for rpm in rpms
        )
        return _Sample(forward_mps, steer_deg, curvature_per_m, gyro_radps, wheel_degps)

    def _move(self, last: _Sample, sample: _Sample, step_s: float) -> None:
        arc_m = (last.forward_mps + sample.forward_mps) / 2 * step_s
        if last.gyro_radps is None or sample.gyro_radps is None:
            turn_rad = arc_m * (last.curvature_per_m + sample.curvature_per_m) / 2
            wheels_rad = math.radians(last.steer_deg + sample.steer_deg) / 2
        else:  # a gyro's bias must not turn a parked car
            turn_rad = (last.gyro_radps + sample.gyro_radps) / 2 * step_s if arc_m else 0.0
            wheels_rad = None
        stride = Stride(step_s, arc_m, turn_rad, wheels_rad, self._calibration.rear_slip_deg_per_g)
        chord_m = stride.chord_m
        moved = self._axle.shifted(chord_m.real, chord_m.imag)
        self._axle = moved._replace(yaw_rad=wrap_angle(moved.yaw_rad + turn_rad))
        if self.gnss:
            self._axle = self.gnss.glided(self._axle, stride)
        for index, rates in enumerate(zip(last.wheel_degps, sample.wheel_degps, strict=True)):
            self._turned_deg[index] += sum(rates) / 2 * step_s

    def _tilt(self, last: _Sample, sample: _Sample, imu: Imu, step_s: float) -> None:
        ahead_mps2 = (sample.forward_mps - last.forward_mps) / step_s if imu.ax is None else imu.ax
        left_mps2 = sample.forward_mps**2 * sample.curvature_per_m if imu.az is None else -imu.az
        pitch_rad = -_PITCH_RAD_PER_MPS2 * _clamp(ahead_mps2, _HARDEST_MPS2)
        roll_rad = _ROLL_RAD_PER_MPS2 * _clamp(left_mps2, _HARDEST_MPS2)
        share, axle = -math.expm1(-step_s / _TILT_LAG_S), self._axle
        self._axle = axle._replace(
            pitch_rad=axle.pitch_rad + share * (pitch_rad - axle.pitch_rad),
            roll_rad=axle.roll_rad + share * (roll_rad - axle.roll_rad),
        )

    def _compare(self, drive: DriveData, sample: _Sample) -> str:
        speed_kmh = abs(drive.speed)
        if drive.speed < -1 and self._direction > 0:
            return f"speed is {drive.speed:g} km/h, but the gear says forward; the gear is used"
        if abs(drive.steer) > FULL_LOCK_DEG * self._vehicle.steering_ratio:
            return f"steer {drive.steer:g} would turn the wheels past {FULL_LOCK_DEG:g} degrees"
        rolling_radps = math.radians(abs(sum(sample.wheel_degps)) / len(_WHEELS))
        wheels_kmh = rolling_radps * self._vehicle.wheel_radius * _KMH
        if drive.wheel_rpm and abs(wheels_kmh - speed_kmh) > max(5.0, 0.2 * speed_kmh):
            return f"wheelRpm gives {wheels_kmh:.1f} km/h and speed {speed_kmh:.1f}; speed is used"
        steered_radps = sample.forward_mps * sample.curvature_per_m
        gyro_radps = steered_radps if sample.gyro_radps is None else sample.gyro_radps
        if abs(gyro_radps - steered_radps) > max(0.1, 0.5 * abs(steered_radps)):
            return (
                f"the gyro turns right at {-gyro_radps:.2f} rad/s and the steering at "
                f"{-steered_radps:.2f}; the gyro is used"
            )
        return ""

    def _spring_m(self, ahead: int, left: int) -> float:
        lean = ahead * self._axle.pitch_rad - left * _TRACK_PER_WHEELBASE * self._axle.roll_rad
        return _RESTING_SPRING_M + _clamp(lean * self._vehicle.wheelbase / 2, _RESTING_SPRING_M)

    def _gps(self, place: Vector, yaw_deg: float) -> Gps:
        if self.gnss:  # far from the anchor, the flat world is high above the road
            anchor = self.gnss.site.anchor
            lat, lng, _ = to_geodetic(place, *anchor)
            alt, accuracy_m = anchor.altitude_m + place[2], self.gnss.accuracy_m(self._axle)
            return Gps(valid=True, lat=lat, lng=lng, alt=alt, heading=yaw_deg, accuracy=accuracy_m)
        if self._anchor is None:
            return Gps()
        lat, lng, alt = to_geodetic(place, *self._anchor)
        return Gps(valid=True, lat=lat, lng=lng, alt=alt, heading=yaw_deg)

    def _frame(self, drive: DriveData, sample: _Sample, elapsed_s: float) -> FrameRecord:
        axle, forward_mps = self._axle, sample.forward_mps
        place = (axle.x_m, axle.y_m, axle.z_m)
        velocity = (forward_mps * math.cos(axle.yaw_rad), forward_mps * math.sin(axle.yaw_rad), 0.0)
        yaw_deg = yaw_to_wire(axle.yaw_rad) % 360.0 % 360.0  # a tiny negative first rounds to 360
        wheels = {
            name: {"rot": turned_deg, "susp": self._spring_m(*corner)}
            for (name, corner), turned_deg in zip(_WHEELS.items(), self._turned_deg, strict=True)
        }
        return FrameRecord.model_validate(
            {
                "ts": drive.ts,
                "seq": drive.seq,
                "elapsed": elapsed_s,
                "pos": _axes(place),
                "rot": rotation_to_wire(axle)._asdict(),
                "euler": {
                    "pitch": 0.0 - math.degrees(axle.pitch_rad),
                    "yaw": yaw_deg,
                    "roll": math.degrees(axle.roll_rad),
                },
                "vel": {**_axes(velocity), "speed": abs(drive.speed)},
                "wheels": {"steerAngle": sample.steer_deg, **wheels},
                "visual": {
                    "gear": drive.gear,
                    "steerWheel": drive.steer,
                    "speedometer": abs(drive.speed),
                    "tachometer": round(drive.engine.rpm) if drive.engine else 0,
                    "lights": drive.lights.model_dump(exclude={"fog"}),
                },
                "gps": self._gps(place, yaw_deg),
                "sceneFile": self.gnss.site.scene_file if self.gnss else None,
            }
        )


def _axes(world: Vector) -> dict[str, float]:
    return dict(zip("xyz", (part + 0.0 for part in vector_to_wire(world)), strict=True))
