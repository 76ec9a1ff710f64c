"""The Keyestudio KS0223, a small four-wheeled robot with three servos and an LED matrix."""

import math

from uavsim.sim.command import Command
from uavsim.sim.descriptors import (
    NO_ECHO_M,
    Agility,
    BodyShape,
    CameraMount,
    LineMount,
    RangeMount,
    VehicleDescriptor,
)
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.vectors import approach
from uavsim.sim.listing import ActuatorDescriptor
from uavsim.sim.records import FIRST_CHANNEL, TICK_S, Array, Record, record
from uavsim.sim.vehicles.differential import (
    DRIVE_SENSORS,
    DRIVE_STATE,
    PWM_CHANNELS,
    DifferentialDrive,
    advance_drive,
    drive_params,
)
from uavsim.sim.vehicles.led_matrix import FRAME_KEY, PATTERN_KEY, WORDS, asked_words, shown
from uavsim.sim.vehicles.looks.robot import draw_robot

_SERVO_CHANNELS = (
    ActuatorDescriptor("camera.pan_norm", "camera.servo"),
    ActuatorDescriptor("camera.tilt_norm", "camera.servo"),
    ActuatorDescriptor("ultrasonic.servo_angle_deg", "range.servo", 0.0, 180.0, "deg"),
)
_PAN, _TILT, _SCAN, _LED = (FIRST_CHANNEL + len(PWM_CHANNELS) + number for number in range(4))

_FULL_PAN_RAD, _FULL_TILT_RAD = math.radians(90.0), math.radians(45.0)
_SCAN_AHEAD_DEG = 90.0
_SERVO_STRIDE_RAD = math.radians(300.0) * TICK_S  # a hobby servo under load

_OWN_KEYS = (
    "camera.pan_deg",
    "camera.tilt_deg",
    "ultrasonic.scan_servo_angle_deg",
    PATTERN_KEY,
    FRAME_KEY,
)


@device
def _turn_servos(body: Record, state: Record, command: Array) -> None:
    """Commands count to the right and up; the body counts to the left and down."""
    if not math.isnan(command[_PAN]):
        state.pan_target_rad = 0.0 - command[_PAN] * _FULL_PAN_RAD
    if not math.isnan(command[_TILT]):
        state.tilt_target_rad = 0.0 - command[_TILT] * _FULL_TILT_RAD
    if not math.isnan(command[_SCAN]):
        state.scan_target_rad = math.radians(command[_SCAN] - _SCAN_AHEAD_DEG)
    body.camera_pan_rad = approach(body.camera_pan_rad, state.pan_target_rad, _SERVO_STRIDE_RAD)
    body.camera_tilt_rad = approach(body.camera_tilt_rad, state.tilt_target_rad, _SERVO_STRIDE_RAD)
    body.range_pan_rad = approach(body.range_pan_rad, state.scan_target_rad, _SERVO_STRIDE_RAD)


@kernel
def _advance_robots(
    members: Array, state: Array, params: Array, bodies: Array, commands: Array, moving: Array
) -> None:
    for slot in range(len(members)):
        index = members[slot]
        if moving[index]:
            body, command = bodies[index], commands[index]
            advance_drive(body, state[slot], params[slot], command)
            _turn_servos(body, state[slot], command)
            if not math.isnan(command[_LED]):
                body.lamps_low = int(command[_LED]) | int(command[_LED + 1]) << 32
                body.lamps_high = int(command[_LED + 2]) | int(command[_LED + 3]) << 32


class Ks0223(DifferentialDrive):
    """A differential drive with servos and LEDs, which keep what they were last told."""

    state_type = record(DRIVE_STATE + " pan_target_rad tilt_target_rad scan_target_rad")
    accessory_columns = range(_PAN, _LED + WORDS)
    telemetry_keys = (*DifferentialDrive.telemetry_keys, *_OWN_KEYS)

    def __init__(self, descriptor: VehicleDescriptor, members: Array) -> None:
        super().__init__(descriptor, members)
        self.extension_keys |= {PATTERN_KEY, FRAME_KEY}
        self.channel_count += WORDS

    def encode(self, command: Command) -> list[float]:
        return super().encode(command) + (asked_words(command.extensions) or [math.nan] * WORDS)

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        advance = self._shortcuts[_advance_robots]
        advance(self.members, self.state, self.params, bodies, commands, moving)

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        values = (
            0.0 - math.degrees(body["camera_pan_rad"]),
            0.0 - math.degrees(body["camera_tilt_rad"]),
            _SCAN_AHEAD_DEG + math.degrees(body["range_pan_rad"]),
            *shown(body["lamps_low"], body["lamps_high"]),
        )
        telemetry = super().telemetry(slot, body, command)
        telemetry.update(zip(_OWN_KEYS, values, strict=True))
        return telemetry


KS0223 = VehicleDescriptor(
    id="vehicle.ks0223.v1",
    display_name="KS0223",
    description=(
        "A small differential-drive robot with camera, ultrasonic and line sensors. "
        f"The extensions {PATTERN_KEY} and {FRAME_KEY} take text and light its LED matrix."
    ),
    device_type="ground_robot_differential",
    model=Ks0223,
    params=drive_params(0.73, 4.0, 6.5, 180.0, 700.0),
    body=BodyShape(length_m=0.25, width_m=0.15, height_m=0.12),
    agility=Agility(0.73, math.radians(180.0)),
    camera=CameraMount(ahead_m=0.12, up_m=0.09, pitch_down_deg=6.0, vertical_fov_deg=68.0),
    ultrasonic=RangeMount(ahead_m=0.23, up_m=0.07, max_m=NO_ECHO_M),
    line_tracker=LineMount(ahead_m=0.19, half_span_m=0.08, fade_m=0.12),
    sensors=DRIVE_SENSORS,
    channels=(*PWM_CHANNELS, *_SERVO_CHANNELS),
    rgb=(0.16, 0.42, 0.85),
    shape=draw_robot,
)
