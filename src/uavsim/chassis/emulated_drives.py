"""The robot's CAN bus, emulated: ten drives and four encoders between frames and physics."""

import math
from collections.abc import Sequence

from uavsim.chassis import cia
from uavsim.chassis.battery import BatteryReading, encode_reply, encode_request
from uavsim.chassis.emulated_node import EmulatedEncoder, EmulatedNode
from uavsim.chassis.emulated_servo import EmulatedServo
from uavsim.chassis.frames import CanFrame
from uavsim.chassis.profile import ChassisProfile, Clamp
from uavsim.errors import InputError, quoted

DRIVE_FAULTS = ("drive_fault", "drive_silent", "drive_reboot", "encoder_silent")
BATTERY = BatteryReading(voltage_v=51.2, current_a=-3.5, charge_share=0.87)
_BOOT_S = 0.3
_ARM_DEADBAND = 0.006  # of its travel: over one tick's stride, or it would hunt


def battery_reply(profile: ChassisProfile, request: bytes) -> bytes:
    """A battery that never runs down. It ignores any request but its own."""
    is_ours = request == encode_request(profile.battery)
    return encode_reply(profile.battery, BATTERY) if is_ours else b""


class EmulatedDrives:
    """Each tick: `sense` the physics, `update`, then give the physics what the motors ask."""

    def __init__(self, profile: ChassisProfile) -> None:
        wheels = profile.wheels
        self._traction = [
            (EmulatedServo(profile, part), part.direction * part.counts_per_m)
            for part in (wheel.traction for wheel in wheels)
        ]
        self._steering = [
            (EmulatedServo(profile, wheel.steering), wheel.steering.counts_per_rad)
            for wheel in wheels
        ]
        self._arms = [(EmulatedServo(profile, clamp), clamp) for clamp in profile.clamps]
        self._encoders = [EmulatedEncoder(wheel.encoder) for wheel in wheels]
        self._servos = {
            servo.node: servo for servo, _ in (*self._traction, *self._steering, *self._arms)
        }
        # Encoders first, so that a wheel's angle is never older than its speed.
        self._nodes: dict[int, EmulatedNode] = {
            each.node: each for each in (*self._encoders, *self._servos.values())
        }
        self._stop_rad = math.radians(profile.motion.steering_stop_deg)
        self._angles_rad = [0.0] * len(wheels)
        self._clamp_position = 0.0
        self._updated_s = math.inf
        self.sense(self._angles_rad, [0.0] * len(wheels), 0.0)

    @property
    def wheel_angles_rad(self) -> tuple[float, ...]:
        return tuple(
            min(max(servo.asked_counts / counts, -self._stop_rad), self._stop_rad)
            if servo.state in (cia.ENABLED, cia.STOPPING)
            else angle_rad
            for (servo, counts), angle_rad in zip(self._steering, self._angles_rad, strict=True)
        )

    @property
    def wheel_speeds_mps(self) -> tuple[float, ...]:
        return tuple(servo.asked_counts_per_s / counts for servo, counts in self._traction)

    @property
    def clamp_speed(self) -> int:
        """The simulated arms are linked, and have one speed."""
        pull = sum(self._arm_pull(servo, clamp) for servo, clamp in self._arms)
        return (pull > 0) - (pull < 0)

    def sense(
        self,
        wheel_angles_rad: Sequence[float],
        wheel_speeds_mps: Sequence[float],
        clamp_position: float,
    ) -> None:
        self._angles_rad, self._clamp_position = list(wheel_angles_rad), clamp_position
        for (servo, counts), speed_mps in zip(self._traction, wheel_speeds_mps, strict=True):
            servo.shaft_counts_per_s = speed_mps * counts
        for encoder, angle_rad in zip(self._encoders, wheel_angles_rad, strict=True):
            encoder.angle_rad = angle_rad

    def receive(self, frame: CanFrame, now_s: float) -> list[CanFrame]:
        if frame.id == cia.NMT:
            return [reply for node in self._nodes.values() for reply in node.receive(frame, now_s)]
        node = self._nodes.get(frame.id & cia.NODE_MASK)
        return node.receive(frame, now_s) if node else []

    def update(self, now_s: float) -> list[CanFrame]:
        step_s, self._updated_s = max(now_s - self._updated_s, 0.0), now_s
        for servo, _ in self._traction:
            servo.shaft_counts += servo.shaft_counts_per_s * step_s
        for (servo, counts), angle_rad in zip(self._steering, self._angles_rad, strict=True):
            _place(servo, angle_rad * counts, step_s)
        for servo, clamp in self._arms:
            _place(servo, clamp.counts(self._clamp_position), step_s)
        return [frame for node in self._nodes.values() for frame in node.update(now_s)]

    def inject(self, fault: str, node: int, now_s: float, duration_s: float = 0.0) -> None:
        """Without a duration, silence lasts, a fault can be reset, and a reboot takes 0.3 s."""
        if fault not in DRIVE_FAULTS:
            raise InputError(f"{quoted(fault)} should be one of {', '.join(DRIVE_FAULTS)}")
        nodes = self._nodes.keys() - self._servos if fault == "encoder_silent" else self._servos
        if node not in nodes:
            raise InputError(f"{fault} needs a node from {min(nodes)} to {max(nodes)}, not {node}")
        if fault == "drive_fault":
            self._servos[node].fail(now_s, duration_s)
        elif fault == "drive_reboot":
            self._servos[node].reboot(now_s, duration_s or _BOOT_S)
        else:
            self._nodes[node].silent_until_s = now_s + (duration_s or math.inf)

    def stopping_since_s(self) -> dict[int, float | None]:
        """When each drive ceased to be enabled. None while it is, and if it never was."""
        return {node: servo.stopping_since_s for node, servo in self._servos.items()}

    def _arm_pull(self, servo: EmulatedServo, clamp: Clamp) -> int:
        if servo.seeks_goal:
            goal = clamp.share(servo.goal_counts)
            gap = min(max(goal, 0.0), 1.0) - self._clamp_position
            if 0 < goal < 1 and abs(gap) < _ARM_DEADBAND:
                return 0
        else:
            gap = clamp.direction * servo.asked_counts_per_s
        return (gap > 0) - (gap < 0)


def _place(servo: EmulatedServo, counts: float, step_s: float) -> None:
    if step_s:
        servo.shaft_counts_per_s = (counts - servo.shaft_counts) / step_s
    servo.shaft_counts = counts
