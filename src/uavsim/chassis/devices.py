"""The host's view of one drive or encoder: its set-up, what it last said, and frames for it."""

import math
from collections.abc import Sequence

from uavsim.chassis import cia
from uavsim.chassis.frames import CanFrame
from uavsim.chassis.pdo import ENCODER_DATA, DriveLayouts
from uavsim.chassis.profile import ChassisProfile, Clamp, Steering, Traction, Wheel
from uavsim.chassis.round_trips import USUAL_ROUND_TRIP_S, RoundTrips
from uavsim.chassis.sdo import SdoClient, Transfer, written_and_read_back
from uavsim.control.messages import ROUNDING_S

_RETRY_AFTER_S = 0.2
_NEXT_STEP = {
    cia.READY: cia.SWITCH_ON,
    cia.SWITCHED_ON: cia.ENABLE_OPERATION,
    cia.ENABLED: cia.ENABLE_OPERATION,
}


class Device:
    """Pass it every frame of its node, and send what `setup_frame` gives until it is `set_up`."""

    def __init__(
        self,
        profile: ChassisProfile,
        name: str,
        node: int,
        transfers: Sequence[Transfer],
        round_trips: RoundTrips | None = None,
    ) -> None:
        self.name, self.node = name, node
        self.label = f"{name} (node {node})"
        self.set_up = False  # every setting was read back, and nothing has put that in doubt
        self.set_up_s = self.measured_s = -math.inf
        self.silence_s = profile.guarding.silence_ms / 1000 + ROUNDING_S
        self._transfers, self._round_trips = transfers, round_trips or RoundTrips()
        self._stopped_s = -math.inf
        self._client: SdoClient | None = None
        self._retry_s = -math.inf
        self._why_not_set_up = "is being set up"

    def set_up_again(self, reason: str) -> None:
        self.set_up, self._client, self._why_not_set_up = False, None, reason
        self._round_trips.forget(self.node)

    def excuse_pdos(self, now_s: float) -> None:
        """The host holds it in the NMT state "stopped", in which it sends none."""
        self._stopped_s = now_s

    def setup_frame(self, now_s: float) -> CanFrame | None:
        if self.set_up or now_s < self._retry_s:
            return None
        if self._client is None:
            self._client = SdoClient(self.node, self._transfers)
            return cia.nmt(cia.START, self.node)  # a stopped node answers no SDO
        frame = self._client.request(now_s)
        if self._client.failure:
            self.set_up_again(self._client.failure)
            self._retry_s = now_s + _RETRY_AFTER_S
        return frame

    def receive(self, frame: CanFrame, now_s: float) -> None:
        if frame.remote:
            return
        service = frame.id - self.node
        if service == cia.SDO_REPLY:
            if self._client is not None and not self.set_up:
                self._client.receive(frame)
                if not self._client.busy and not self._client.failure:
                    self.set_up, self.set_up_s = True, now_s
        elif service == cia.GUARD and frame.data == b"\0":
            self.set_up_again("has rebooted")
        else:
            if service == cia.GUARD:
                self._round_trips.answer(self.node, now_s)
            self._read(service, frame.data, self._round_trips.sent_s(now_s))

    def watch(self, now_s: float) -> None:
        """A device that fell silent may have rebooted unheard, and so lost its guarding."""
        if self.set_up and now_s - self.set_up_s > self.silence_s and (why := self._unheard(now_s)):
            self.set_up_again(why)

    def problem(self, now_s: float) -> str:
        """Why it cannot be relied on now, or nothing."""
        why = self._unheard(now_s) if self.set_up else self._why_not_set_up
        return why and f"{self.label} {why}"

    def _unheard(self, now_s: float) -> str:
        why, trips = self._silence(now_s), self._round_trips
        is_late = trips.latest_s > 2 * USUAL_ROUND_TRIP_S
        if why and is_late and now_s - trips.answered_s <= self.silence_s:
            return f"is heard {trips.latest_s:.2f} s late: the link or this computer has a backlog"
        return why

    def _silence(self, now_s: float) -> str:
        is_stale = now_s - max(self.measured_s, self._stopped_s) > self.silence_s
        return "is silent: its feedback is stale" * is_stale

    def _read(self, service: int, data: bytes, sent_s: float) -> None:
        raise NotImplementedError


class SteeringEncoder(Device):
    def __init__(
        self, profile: ChassisProfile, wheel: Wheel, round_trips: RoundTrips | None = None
    ) -> None:
        self.part = wheel.encoder
        transfers = (
            Transfer(cia.ENCODER_COUNTS_PER_TURN, expected=self.part.counts_per_turn),
            *written_and_read_back(cia.ENCODER_PERIOD, profile.pdos.odometry_period_ms),
        )
        super().__init__(profile, f"{wheel.name}_encoder", self.part.node, transfers, round_trips)
        self.counts, self.angle_rad = self.part.zero_counts, 0.0

    def _read(self, service: int, data: bytes, sent_s: float) -> None:
        if service == cia.STATUS and len(data) >= ENCODER_DATA.size:
            (self.counts,) = ENCODER_DATA.unpack_from(data)
            self.angle_rad, self.measured_s = self.part.angle_rad(self.counts), sent_s


class Drive(Device):
    """Values are in the drive's own units. Once it is set up, guard it or it stops.

    `speed_share` slows the moves of a steering or clamp drive.
    """

    def __init__(
        self,
        profile: ChassisProfile,
        node: int,
        speed_share: float = 1.0,
        round_trips: RoundTrips | None = None,
    ) -> None:
        name, self.part = next(each for each in profile.drives if each[1].node == node)
        self.layouts = DriveLayouts(profile.pdos, self.part)
        transfers = _setup(profile, self.part, self.layouts, speed_share)
        super().__init__(profile, name, node, transfers, round_trips)
        self.state, self.statusword = cia.NOT_READY, 0
        self.velocity = self.position = 0
        self.emergency_code = 0  # the last one, until it is withdrawn or the drive powers up
        self.nmt_state = cia.BOOT_UP
        self._status_s = self._guarded_s = -math.inf
        self._toggle, self._unanswered = -1, 0
        self._controlword = cia.DISABLE_VOLTAGE
        self._needs_edge = profile.motion.new_target == "edge"
        self._guard_request = cia.guard_request(node)

    @property
    def faulted(self) -> bool:
        return self.state in (cia.FAULT, cia.REACTING)

    def problem(self, now_s: float) -> str:
        if self.faulted and self.set_up:
            code = f" (emergency {self.emergency_code:04X})" if self.emergency_code else ""
            return f"{self.label} has a fault{code}"
        return super().problem(now_s)

    def guard_request(self, now_s: float) -> CanFrame:
        self._unanswered += 1
        self._round_trips.ask(self.node, now_s)
        return self._guard_request

    def power_up(self) -> CanFrame:
        """The next step towards `ENABLED`, standing still."""
        return self._standing(_NEXT_STEP.get(self.state, cia.SHUT_DOWN))

    def run(self, target: int) -> CanFrame:
        """A velocity for traction, or else a position. It enables no drive that has stopped."""
        return self._command(cia.ENABLE_OPERATION | self._target_bits(), target)

    def halt(self) -> CanFrame:
        """Stand still, and stay enabled. The old target is replaced, lest the drive resume it."""
        return self._standing(cia.ENABLE_OPERATION | cia.HALT | self._target_bits())

    def quick_stop(self) -> CanFrame:
        return self._standing(cia.QUICK_STOP)

    def reset_fault(self) -> CanFrame:
        """Every second frame has the rising edge that resets."""
        return self._standing(cia.FAULT_RESET & ~self._controlword)

    def _target_bits(self) -> int:
        if self.layouts.mode != cia.POSITION_MODE:
            return 0
        must_fall = self._needs_edge and self._controlword & cia.NEW_TARGET
        return cia.AT_ONCE if must_fall else cia.AT_ONCE | cia.NEW_TARGET

    def _standing(self, controlword: int) -> CanFrame:
        by_position = self.layouts.mode == cia.POSITION_MODE
        return self._command(controlword, self.position if by_position else 0)

    def _command(self, controlword: int, target: int) -> CanFrame:
        layouts, self._controlword = self.layouts, controlword
        values = {
            cia.CONTROLWORD: controlword,
            layouts.target: cia.wrapped(target),
            cia.MODE: layouts.mode,
        }
        return CanFrame(cia.COMMAND + self.node, layouts.command.pack(values))

    def _silence(self, now_s: float) -> str:
        oldest_s = now_s - self.silence_s
        if self._guarded_s < oldest_s:
            return "is silent: it does not answer guarding"
        if max(self._status_s, self._stopped_s) < oldest_s:
            return "is silent: its status is stale"
        return super()._silence(now_s)

    def _read(self, service: int, data: bytes, sent_s: float) -> None:
        layouts = self.layouts
        if service == cia.FEEDBACK and len(data) >= layouts.feedback.format.size:
            values = layouts.feedback.format.unpack_from(data)
            self.velocity, self.position = values[layouts.velocity_at], values[layouts.position_at]
            self.measured_s = sent_s
        elif service == cia.STATUS and len(data) >= layouts.status.format.size:
            self.statusword = layouts.status.format.unpack_from(data)[layouts.statusword_at]
            self.state, self._status_s = cia.drive_state(self.statusword), sent_s
            if self.state == cia.READY:
                self.emergency_code = 0
        elif service == cia.GUARD and len(data) == 1:
            self._read_guard_reply(data[0], sent_s)
        elif service == cia.EMERGENCY and len(data) == cia.EMERGENCY_DATA.size:
            self.emergency_code = cia.EMERGENCY_DATA.unpack(data)[0]

    def _read_guard_reply(self, reply: int, sent_s: float) -> None:
        toggle, self.nmt_state = reply & cia.TOGGLE, reply & ~cia.TOGGLE
        # After a lost reply the toggle repeats, and rightly.
        if toggle != self._toggle or self._unanswered > 1:
            self._guarded_s = sent_s
        self._toggle, self._unanswered = toggle, 0
        by_us = self.nmt_state == cia.STOPPED and sent_s - self._stopped_s <= self.silence_s
        if self.set_up and self.nmt_state != cia.OPERATIONAL and not by_us:
            self.set_up_again("is no longer operational: it may have rebooted")


def _setup(
    profile: ChassisProfile,
    part: Traction | Steering | Clamp,
    layouts: DriveLayouts,
    speed_share: float,
) -> list[Transfer]:
    pdos, rolls = profile.pdos, isinstance(part, Traction)
    settings = {
        cia.QUICK_STOP_OPTION: cia.BRAKE_THEN_DISABLE,
        cia.CONNECTION_LOSS_OPTION: cia.QUICK_STOP_ON_LOSS,
        cia.MODE: layouts.mode,
        cia.STATUS_PERIOD: pdos.other_period_ms,
        cia.FEEDBACK_PERIOD: pdos.odometry_period_ms if rolls else pdos.other_period_ms,
    }
    if not rolls:
        settings[cia.PROFILE_VELOCITY] = math.ceil(profile.top_velocity(part) * speed_share)
    settings |= {
        cia.HEARTBEAT_TIME: 0,  # a heartbeat would switch guarding off
        cia.GUARD_TIME: profile.guarding.period_ms,
        cia.LIFE_FACTOR: profile.guarding.life_factor,
    }
    return [
        Transfer(cia.CONTROLWORD, cia.QUICK_STOP),  # another host may have left it running
        # Mappings are checked and never changed: the robot's own software relies on them.
        *(Transfer(entry, expected=value) for entry, value in layouts.mappings.items()),
        *(step for setting in settings.items() for step in written_and_read_back(*setting)),
    ]
