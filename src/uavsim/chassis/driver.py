"""The chassis driver: deciding when the drives may move. Frames and the time are handed in."""

import math
from typing import NamedTuple

from uavsim.chassis import cia
from uavsim.chassis.devices import Drive
from uavsim.chassis.frames import CanFrame
from uavsim.chassis.profile import ChassisProfile
from uavsim.chassis.readings import Joints, Readings
from uavsim.chassis.sender import Sender
from uavsim.control.chassis_control import ChassisControl
from uavsim.control.messages import ROUNDING_S, ChassisCommand, ChassisFeedback

CONNECTING, DISABLED, ENABLING, ENABLED = "connecting", "disabled", "enabling", "enabled"
FAULT = "fault"

ENABLE_WITHIN_S = 1.0
ABANDONED_S = 5.0  # longer than a coordinator takes to plan a goal, during which it is silent
STANDING_MPS = 0.02
STEERING_PLAY_DEG = 10.0  # between motor and encoder; beyond it a direction or a scale is wrong
_NOT_ENABLED = "the drives are not enabled"


class Outgoing(NamedTuple):
    """The CAN frames that the driver wants sent."""

    frames: list[CanFrame]
    urgent: bool = False  # a stop, which must overtake the frames that still wait


class DriveStatus(NamedTuple):
    """The state of one motor drive."""

    node: int
    name: str
    state: str  # by CiA 402, or "offline" until it is set up
    emergency_code: int


class DriverStatus(NamedTuple):
    """The state of the driver and of each drive."""

    state: str
    enabled: bool  # an enable was taken, and nothing has stopped the drives since
    ready: bool  # an enable would be taken
    fault: str  # the first cause, until an enable or `clear_fault`
    drives: tuple[DriveStatus, ...]
    obstacle: str = ""  # why an enable would not be taken


class ChassisDriver:
    """Turns chassis commands into CANopen frames, and stops the drives on any fault.

    Call `update` every 2 to 10 ms, and send its frames in order.
    """

    def __init__(self, profile: ChassisProfile, *, emulated: bool) -> None:
        self.profile, self.emulated = profile, emulated
        self.outputs = 0
        self._trusted = emulated or profile.verified
        self._readings = Readings(profile)
        self._sender = Sender(profile, self._readings)
        self._control = ChassisControl(profile.geometry, self._readings.angles_rad())
        self._timeout_s = profile.guarding.command_timeout_ms / 1000 + ROUNDING_S
        self._enable_bits = profile.digital.enable_mask
        lag_deg = profile.motion.steering_rate_degps * profile.guarding.silence_ms / 1000
        self._most_mismatch_rad = math.radians(STEERING_PLAY_DEG + lag_deg)
        self._phase = DISABLED
        self._link_failure = "the bus is not open yet"
        self._fault = self._stop_reason = ""
        self._healthy = False  # at the last update; a start-up is no fault
        self._stop_due = False
        self._last_command = ChassisCommand()
        self._command: ChassisCommand | None = None  # since the enable, and not lapsed
        self._now_s = self._command_s = self._enable_s = self._release_s = -math.inf

    def receive(self, frame: CanFrame, now_s: float) -> None:
        """Take in a frame from the bus."""
        device = self._readings.by_node.get(frame.id & cia.NODE_MASK)
        if device is None:
            return
        device.receive(frame, now_s)
        if frame.id - device.node == cia.EMERGENCY and self._phase != DISABLED:
            is_emergency = len(frame.data) == cia.EMERGENCY_DATA.size and not frame.remote
            if is_emergency and (code := cia.EMERGENCY_DATA.unpack(frame.data)[0]):
                what = "lost its guarding" if code == cia.GUARDING_EXPIRED else "has a fault"
                self._trip(f"{device.label} {what} (emergency {code:04X})", now_s)

    def command(self, command: ChassisCommand, now_s: float) -> None:
        """Follow a command while the drives are enabled. It lapses unless it is renewed."""
        self._last_command = command
        if self._phase != DISABLED:
            self._command, self._command_s = command, now_s
        if self._phase == ENABLED:
            self._apply(command, now_s)

    def link_changed(self, failure: str, now_s: float) -> None:
        """Tell the driver why the bus is unusable. An empty `failure` means that it works."""
        was_usable, self._link_failure = not self._link_failure, failure
        if failure and was_usable:
            if self._healthy or self._phase != DISABLED:
                self._trip(self._problem(now_s), now_s)
            for device in self._readings.devices:
                device.set_up_again("is being set up")
        elif not failure and not was_usable:
            self._stop_due = True  # the last stop may never have arrived

    def enable(self, now_s: float) -> str:
        """Enable the drives, or return why not. Earlier commands are not carried out."""
        if obstacle := self._obstacle(now_s):
            return obstacle
        if self._phase == DISABLED:
            self._phase, self._enable_s = ENABLING, now_s
            self._fault = self._stop_reason = ""
            self.outputs = self._enable_bits
        return ""

    def stop(self, reason: str, now_s: float) -> None:
        """Quick-stop and disable every drive. The next `update` has the frames."""
        if not self._stop_reason:  # a stop that is held must not crowd out the other frames
            self._stop_reason, self._stop_due = reason or "stopped", True
        self._disable(now_s)

    def clear_fault(self, now_s: float) -> None:
        """Forget the cause and reset the drives that have a fault. It enables nothing."""
        if self._phase == DISABLED:
            self._fault = self._stop_reason = ""
            self._sender.reset_faults(now_s)

    def check_command(self, now_s: float) -> None:
        """Stop if the command has lapsed. `update` does this too, but also sends."""
        if self._phase == ENABLED and (problem := self._lapse(now_s)):
            self._trip(problem, now_s)

    def update(self, now_s: float) -> Outgoing:
        """Check the devices and the command's age, and return the frames to send."""
        self._now_s = now_s
        self._supervise(now_s)
        if self._phase == DISABLED and now_s >= self._release_s:
            self.outputs = 0
        if self._stop_due:  # tried on a failed link too, which may still carry frames one way
            self._stop_due = False
            return Outgoing(self._sender.stop(now_s), True)
        if self._link_failure:
            return Outgoing([])
        if self._phase == DISABLED:
            return Outgoing(self._sender.disabled(now_s))
        if self._phase == ENABLING:
            return Outgoing(self._sender.enabling(now_s))
        return Outgoing(self._sender.enabled(now_s, self._control.adapter.targets, self._clamp()))

    def feedback(self, now_s: float) -> ChassisFeedback:
        """The measured state of the chassis.

        `time_s` is when the wheel speeds arrived, or earlier if they were held up.
        """
        readings, control = self._readings, self._control
        time_s, twist_in_body = readings.odometry(now_s)
        refusal = control.refusal
        if self._phase == DISABLED:
            refusal = self._fault or self._stop_reason or self._obstacle(now_s) or _NOT_ENABLED
        return ChassisFeedback(
            time_s,
            tuple(readings.angles_rad()),
            tuple(readings.speeds_mps(now_s)),
            twist_in_body,
            control.adapter.beta_rad,
            control.aligned,
            refusal,
            readings.clamp_position(),
            self._last_command.number,
            self._last_command.wheels_only,
            self._phase == DISABLED,
        )

    def status(self) -> DriverStatus:
        """The state of the driver and its drives, as of the last `update`."""
        drives, obstacle = self._readings.drives, self._obstacle(self._now_s)
        faulted = (drive.problem(self._now_s) for drive in drives if drive.set_up and drive.faulted)
        fault, state = self._fault or next(faulted, ""), self._phase
        if state == DISABLED:
            state = FAULT if fault else DISABLED if self._healthy else CONNECTING
        return DriverStatus(
            state,
            self._phase != DISABLED,
            not obstacle,
            fault,
            tuple(map(_status_of, drives)),
            obstacle,
        )

    def joints(self) -> Joints:
        """The names, positions and velocities of the joints."""
        return self._readings.joints()

    def _supervise(self, now_s: float) -> None:
        problem = self._problem(now_s)
        if problem:
            for device in self._readings.devices:
                device.watch(now_s)
        elif self._phase == ENABLING:
            problem = self._finish_enabling(now_s)
        elif self._phase == ENABLED:
            problem = self._drive_astray() or self._renew_command(now_s)
        if problem and (self._healthy or self._phase != DISABLED):
            self._trip(problem, now_s)
        self._healthy = not problem

    def _problem(self, now_s: float) -> str:
        if self._link_failure:
            return f"no link to the drives: {self._link_failure}"
        for device in self._readings.devices:
            if problem := device.problem(now_s):
                return problem
        return ""

    def _obstacle(self, now_s: float) -> str:
        if not self._trusted:
            return "the chassis profile is not marked as verified"
        if (problem := self._problem(now_s)) or self._phase != DISABLED:
            return problem
        if self._stop_due or self._sender.stopping:
            return "the drives are still stopping"
        for drive in self._readings.drives:
            if drive.state in (cia.ENABLED, cia.STOPPING):
                return f"{drive.label} is still stopping"
        if max(map(abs, self._readings.speeds_mps(now_s))) > STANDING_MPS:
            return "the wheels are still turning"
        return ""

    def _finish_enabling(self, now_s: float) -> str:
        for drive in self._readings.drives:
            if drive.state != cia.ENABLED:
                late = now_s - self._enable_s > ENABLE_WITHIN_S
                return f"{drive.label} does not enable: its state is '{drive.state}'" * late
        self._readings.tie_steering_to_encoders()
        self._control = ChassisControl(self.profile.geometry, self._readings.angles_rad())
        self._phase = ENABLED
        if self._command is not None and now_s - self._command_s <= self._timeout_s:
            self._apply(self._command, now_s)
        else:
            self._command = None
        return ""

    def _drive_astray(self) -> str:
        for drive in self._readings.drives:
            if drive.state != cia.ENABLED:
                return f"{drive.label} has stopped by itself: its state is '{drive.state}'"
        for wheel, drive in enumerate(self._readings.steering):
            if self._readings.steering_mismatch_rad(wheel) > self._most_mismatch_rad:
                return f"{drive.label} disagrees with its encoder"
        return ""

    def _renew_command(self, now_s: float) -> str:
        problem = self._lapse(now_s)
        if self._command and self._control.pending and not problem:
            self._apply(self._command, now_s)
        return problem

    def _lapse(self, now_s: float) -> str:
        if self._command is None:
            if self._enable_s <= self._command_s < now_s - ABANDONED_S:
                return f"the coordinator is gone: no command came for {ABANDONED_S:g} s"
            return ""
        if now_s - self._command_s <= self._timeout_s:
            return ""
        clamp = self._clamp()
        arms_move = clamp is not None and self._readings.clamp_position() != float(clamp)
        if arms_move or self._control.pending or any(self._control.adapter.targets.speeds_mps):
            return f"the command is stale: none came for {self._timeout_s:.2f} s"
        self._command = None
        return ""

    def _apply(self, command: ChassisCommand, now_s: float) -> None:
        self._control.apply(command, self._readings.angles_rad(), self._readings.speeds_mps(now_s))

    def _clamp(self) -> bool | None:
        return None if self._command is None or self._control.refusal else self._command.clamp

    def _trip(self, cause: str, now_s: float) -> None:
        self._fault, self._healthy = self._fault or cause, False
        self._disable(now_s)

    def _disable(self, now_s: float) -> None:
        if self._phase != DISABLED:
            self._phase, self._command, self._stop_due = DISABLED, None, True
            self._release_s = now_s + self.profile.digital.release_after_s
            self._control.stop()


def _status_of(drive: Drive) -> DriveStatus:
    state = drive.state if drive.set_up else "offline"
    return DriveStatus(drive.node, drive.name, state, drive.emergency_code)
