"""The description of a parking robot: its size, wheels, arms and scanner, and its drives' details.

The simulator, the coordinator and the driver all read this one.
"""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from uavsim.control.messages import RobotShape
from uavsim.control.wheel_kinematics import ChassisGeometry
from uavsim.geometry.planar import Point2D, Pose2D
from uavsim.params import Params, any_case

VERSION = 1
LONGEST_LIFETIME_MS = 180  # leaves 20 ms of the 200 in which every drive must begin to stop
JITTER_MS = 20  # of the host's loop and the bridge's queue
WHEELS, ARMS = 4, 2
_OVERHANG_M = 0.3  # beyond its wheels, of a robot whose profile gives no size
_I32 = 2**31 - 1


def _from_hex(value: object) -> object:
    is_hex = isinstance(value, str) and re.fullmatch(r"0[xX][0-9a-fA-F]+", value.strip())
    return int(str(value), 16) if is_hex else value


def _sign(value: int) -> int:
    if value not in (1, -1):
        raise ValueError(f"should be 1 or -1, not {value}")
    return value


def _version(value: int) -> int:
    if value != VERSION:
        raise ValueError(f"this uavsim reads version {VERSION}, not {value}")
    return value


def _holding(*needed: str) -> AfterValidator:
    def check(names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(names)) < len(names) or not set(needed) <= set(names):
            raise ValueError(f"should hold {' and '.join(needed)}, and nothing twice")
        return names

    return AfterValidator(check)


Whole = Annotated[int, BeforeValidator(_from_hex)]
Direction = Annotated[int, AfterValidator(_sign)]
Name = Annotated[str, Field(min_length=1, max_length=40)]
# The robot's CAN ids follow from these ranges, so no profile can move them.
DriveNode = Annotated[Whole, Field(ge=1, le=10)]
EncoderNode = Annotated[Whole, Field(ge=11, le=14)]


class ProfileSection(Params):
    model_config = ConfigDict(extra="forbid")


class Traction(ProfileSection):
    node: DriveNode
    direction: Direction  # 1 if rising counts roll the wheel forwards
    counts_per_m: float = Field(ge=100, le=1e8)


class Steering(ProfileSection):
    node: DriveNode
    direction: Direction  # 1 if rising counts steer to the left
    counts_per_turn: float = Field(ge=360, le=1e9)  # of the wheel module

    @property
    def counts_per_rad(self) -> float:
        """Signed."""
        return self.direction * self.counts_per_turn / math.tau


class Encoder(ProfileSection):
    node: EncoderNode
    direction: Direction
    counts_per_turn: Whole = Field(ge=1024, le=_I32)
    zero_counts: Whole = Field(ge=0, le=_I32)  # with the wheel straight ahead

    def angle_rad(self, counts: int) -> float:
        turns = self.direction * (counts - self.zero_counts) / self.counts_per_turn
        return math.remainder(turns, 1.0) * math.tau

    def counts(self, angle_rad: float) -> int:
        turned = round(self.direction * angle_rad / math.tau * self.counts_per_turn)
        return (self.zero_counts + turned) % self.counts_per_turn


class Wheel(ProfileSection):
    name: Name
    x_m: float = Field(ge=-10, le=10)
    y_m: float = Field(ge=-10, le=10)
    traction: Traction
    steering: Steering
    encoder: Encoder


class Clamp(ProfileSection):
    name: Name
    node: DriveNode
    direction: Direction  # 1 if rising counts close the arm
    open_counts: Whole = Field(ge=-(10**9), le=10**9)
    travel_counts: Whole = Field(ge=100, le=10**9)

    def share(self, counts: float) -> float:
        """0 open, 1 closed."""
        return self.direction * (counts - self.open_counts) / self.travel_counts

    def counts(self, share: float) -> int:
        return self.open_counts + round(self.direction * share * self.travel_counts)


class Body(ProfileSection):
    """A box round all of the robot, with its arms folded. Every place counts from its middle."""

    length_m: float = Field(ge=0.2, le=25)
    width_m: float = Field(ge=0.2, le=25)
    height_m: float = Field(ge=0.05, le=5)


class Arms(ProfileSection):
    reach_m: float = Field(gt=0, le=1)  # how far ahead or behind the middle a tyre's may be


class ScannerMount(ProfileSection):
    """Nothing has a default, since a scanner that is taken the wrong way round protects nobody."""

    ahead_m: float = Field(ge=-15, le=15)
    left_m: float = Field(ge=-15, le=15)
    up_m: float = Field(gt=0, le=5)
    turn_deg: float = Field(ge=-360, le=360)  # of its zero angle, to the left of ahead
    upside_down: bool  # its angles then run clockwise, seen from above

    @property
    def pose_in_body(self) -> Pose2D:
        return Pose2D(self.ahead_m, self.left_m, math.radians(self.turn_deg))


class MotionLimits(ProfileSection):
    steering_stop_deg: float = Field(default=135.0, gt=0, lt=180)
    top_wheel_speed_mps: float = Field(default=1.2, gt=0, le=5)
    control_point_radius_m: float = Field(default=0.6, gt=0, le=10)
    steering_rate_degps: float = Field(default=90.0, ge=1, le=360)
    clamp_travel_s: float = Field(default=2.0, ge=0.5, le=60)
    velocity_scale: float = Field(
        default=1.0, ge=1e-6, le=1e3
    )  # the drives' units for one count a second
    new_target: Annotated[Literal["edge", "continuous"], any_case("edge", "continuous")] = "edge"


class Pdos(ProfileSection):
    """What each PDO holds, in order, and how often the devices send theirs."""

    command: Annotated[
        tuple[Literal["controlword", "target", "mode"], ...], _holding("controlword", "target")
    ] = ("controlword", "target")
    status: Annotated[
        tuple[Literal["statusword", "mode_display", "error_code", "current"], ...],
        _holding("statusword"),
    ] = ("statusword",)
    feedback: Annotated[
        tuple[Literal["velocity", "position"], ...], _holding("velocity", "position")
    ] = ("velocity", "position")
    odometry_period_ms: Whole = Field(default=10, ge=10)  # any faster would crowd the serial line
    other_period_ms: Whole = Field(default=50, ge=20)


class Guarding(ProfileSection):
    period_ms: Whole = Field(default=50, ge=50)  # any faster would overrun the bridge
    life_factor: Whole = Field(default=3, ge=3)  # with 2, one lost request would stop the robot
    silence_ms: Whole = Field(default=130, le=150)
    command_timeout_ms: Whole = Field(default=100, ge=50, le=150)

    @model_validator(mode="after")
    def _stops_in_time(self) -> Self:
        if self.period_ms * self.life_factor > LONGEST_LIFETIME_MS:
            raise ValueError(f"period_ms × life_factor should be at most {LONGEST_LIFETIME_MS}")
        return self


class Register(ProfileSection):
    offset: Whole = Field(ge=0, le=60)  # from the first register
    scale: float = Field(ge=-1e3, le=1e3)
    signed: bool = False

    @model_validator(mode="after")
    def _has_a_scale(self) -> Self:
        if abs(self.scale) < 1e-9:
            raise ValueError("scale should not be zero")
        return self


class BatteryProtocol(ProfileSection):
    """One Modbus RTU read of 16-bit registers."""

    port: Whole = Field(default=3, ge=3, le=3)
    address: Whole = Field(default=1, ge=1, le=247)
    function: Whole = Field(default=3, ge=3, le=4)
    first_register: Whole = Field(default=0, ge=0, le=0xFFFF)
    period_s: float = Field(default=1.0, ge=0.2, le=60)
    voltage_v: Register = Register(offset=0, scale=0.01)
    current_a: Register = Register(offset=1, scale=0.01, signed=True)
    charge_share: Register = Register(offset=2, scale=0.001)

    @property
    def registers(self) -> tuple[Register, Register, Register]:
        return self.voltage_v, self.current_a, self.charge_share

    @property
    def register_count(self) -> int:
        return 1 + max(register.offset for register in self.registers)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({register.offset for register in self.registers}) < len(self.registers):
            raise ValueError("two values have the same offset")
        return self


class Digital(ProfileSection):
    # None by default: what an output switches on a given robot is not known.
    drive_enable_bits: tuple[Annotated[Whole, Field(ge=0, le=31)], ...] = ()
    release_after_s: float = Field(default=1.0, ge=0, le=10)  # a drive without power cannot brake

    @property
    def enable_mask(self) -> int:
        return sum({1 << bit for bit in self.drive_enable_bits})


class ChassisProfile(ProfileSection):
    version: Annotated[int, AfterValidator(_version)]
    verified: bool = False
    vehicle_number: Whole = Field(default=1, ge=0, le=0xFFFF)
    body: Body | None = None
    arms: Arms | None = None
    scanner: ScannerMount | None = None
    wheels: tuple[Wheel, ...] = Field(min_length=WHEELS, max_length=WHEELS)
    clamps: tuple[Clamp, ...] = Field(min_length=ARMS, max_length=ARMS)
    motion: MotionLimits = MotionLimits()
    pdos: Pdos = Pdos()
    guarding: Guarding = Guarding()
    battery: BatteryProtocol = BatteryProtocol()
    digital: Digital = Digital()

    @property
    def geometry(self) -> ChassisGeometry:
        return ChassisGeometry(
            tuple(Point2D(wheel.x_m, wheel.y_m) for wheel in self.wheels),
            math.radians(self.motion.steering_stop_deg),
            self.motion.top_wheel_speed_mps,
            self.motion.control_point_radius_m,
        )

    @property
    def shape(self) -> RobotShape:
        """Without a `body` it is taken to be roomy, and without `arms` to reach no tyre."""
        ahead_m, aside_m = self._wheel_extent_m()
        farthest_m = max(math.hypot(wheel.x_m, wheel.y_m) for wheel in self.wheels)
        return RobotShape(
            self.body.length_m if self.body else 2 * (ahead_m + _OVERHANG_M),
            self.body.width_m if self.body else 2 * (aside_m + _OVERHANG_M),
            max(math.ceil(100 * farthest_m) / 100, farthest_m),  # up to a whole centimetre
            self.arms.reach_m if self.arms else 0.0,
            math.radians(self.motion.steering_stop_deg),
            math.radians(self.motion.steering_rate_degps),
            self.motion.top_wheel_speed_mps,
        )

    def _wheel_extent_m(self) -> tuple[float, float]:
        return max(abs(one.x_m) for one in self.wheels), max(abs(one.y_m) for one in self.wheels)

    @property
    def drives(self) -> tuple[tuple[str, Traction | Steering | Clamp], ...]:
        """Each drive's name and part: traction, then steering, then the arms."""
        return (
            *((f"{wheel.name}_traction", wheel.traction) for wheel in self.wheels),
            *((f"{wheel.name}_steering", wheel.steering) for wheel in self.wheels),
            *((f"{clamp.name}_clamp", clamp) for clamp in self.clamps),
        )

    def top_velocity(self, part: Traction | Steering | Clamp) -> float:
        """In the drive's own units."""
        if isinstance(part, Traction):
            counts_per_s = part.counts_per_m * self.motion.top_wheel_speed_mps
        elif isinstance(part, Steering):
            counts_per_s = part.counts_per_turn * self.motion.steering_rate_degps / 360
        else:
            counts_per_s = part.travel_counts / self.motion.clamp_travel_s
        return counts_per_s * self.motion.velocity_scale

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        nodes = [part.node for _, part in self.drives] + [each.encoder.node for each in self.wheels]
        unique: tuple[tuple[str, str, Sequence[object]], ...] = (
            ("wheels", "node", nodes),
            ("wheels", "name", [wheel.name for wheel in self.wheels]),
            ("wheels", "place", [(wheel.x_m, wheel.y_m) for wheel in self.wheels]),
            ("clamps", "name", [clamp.name for clamp in self.clamps]),
        )
        for key, what, values in unique:
            for value in values:
                if values.count(value) > 1:
                    raise ValueError(f"{key}: the {what} {value} is given twice")
        for name, part in self.drives:
            if not 1 <= self.top_velocity(part) <= _I32:
                raise ValueError(f"motion: the top speed of {name} does not fit the drive's units")
        periods_ms = self.pdos.odometry_period_ms, self.pdos.other_period_ms
        least_ms = 2 * max(self.guarding.period_ms, *periods_ms) + JITTER_MS
        if self.guarding.silence_ms < least_ms:
            raise ValueError(
                f"guarding: with these periods silence_ms should be at least {least_ms}, "
                "or one lost frame would stop the robot"
            )
        return self

    @model_validator(mode="after")
    def _fits_its_body(self) -> Self:
        if self.scanner and not (self.body and self.arms):
            raise ValueError("scanner: needs body and arms too, for which it has to find room")
        ahead_m, aside_m = self._wheel_extent_m()
        if self.body and (2 * ahead_m > self.body.length_m or 2 * aside_m > self.body.width_m):
            raise ValueError(
                f"body: should be at least {2 * ahead_m:g} m long and {2 * aside_m:g} m wide, "
                "to hold the wheels, whose places count from its middle"
            )
        return self
