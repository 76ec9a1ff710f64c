"""An emulated CiA 402 drive, in profile position and profile velocity mode."""

import math

from uavsim.chassis import cia
from uavsim.chassis.cia import Entry
from uavsim.chassis.emulated_node import EmulatedNode, Timer
from uavsim.chassis.pdo import DriveLayouts
from uavsim.chassis.profile import ChassisProfile, Clamp, Steering, Traction

OVERCURRENT = 0x2310
_STILL_SHARE = 0.002  # of the top speed
_REACHED_WITHIN_S = 0.002  # at the top speed
_MODES = (cia.POSITION_MODE, cia.VELOCITY_MODE)
_CHOICES = {
    cia.MODE: (0, *_MODES),
    cia.CONNECTION_LOSS_OPTION: (0, cia.QUICK_STOP_ON_LOSS),
    cia.QUICK_STOP_OPTION: (cia.BRAKE_THEN_DISABLE,),
    cia.COMMAND_TYPE: (254, cia.ON_EVENT),
    cia.STATUS_TYPE: (254, cia.ON_EVENT),
    cia.FEEDBACK_TYPE: (254, cia.ON_EVENT),
}
_TRANSITIONS = {
    (cia.DISABLED, cia.SHUT_DOWN): cia.READY,
    (cia.READY, cia.SWITCH_ON): cia.SWITCHED_ON,
    (cia.READY, cia.ENABLE_OPERATION): cia.ENABLED,
    (cia.READY, cia.QUICK_STOP): cia.DISABLED,
    (cia.SWITCHED_ON, cia.SHUT_DOWN): cia.READY,
    (cia.SWITCHED_ON, cia.ENABLE_OPERATION): cia.ENABLED,
    (cia.SWITCHED_ON, cia.QUICK_STOP): cia.DISABLED,
    (cia.ENABLED, cia.SHUT_DOWN): cia.READY,
    (cia.ENABLED, cia.SWITCH_ON): cia.SWITCHED_ON,
    (cia.ENABLED, cia.QUICK_STOP): cia.STOPPING,
    **{
        (state, cia.DISABLE_VOLTAGE): cia.DISABLED
        for state in (cia.READY, cia.SWITCHED_ON, cia.ENABLED, cia.STOPPING)
    },
}


def _device_command(controlword: int) -> int:
    """Each of these bits counts only if those before it are set."""
    command = 0
    for bit in (0x02, 0x04, 0x01, 0x08):
        if not controlword & bit:
            break
        command |= bit
    return command


class EmulatedServo(EmulatedNode):
    """Its shaft is set from outside, in counts. It leaves the factory with no guarding."""

    def __init__(self, profile: ChassisProfile, part: Traction | Steering | Clamp) -> None:
        self._layouts = layouts = DriveLayouts(profile.pdos, part)
        live = (cia.STATUSWORD, cia.MODE_DISPLAY, cia.POSITION, cia.VELOCITY, cia.ERROR_CODE)
        fixed = dict.fromkeys((*live, cia.CURRENT), 0) | layouts.mappings
        fixed |= {cia.DEVICE_TYPE: 0x0002_0000 | 402, cia.SUPPORTED_MODES: 0b101}
        fixed |= {entry: service + part.node for entry, service in cia.PDO_IDS.items()}
        settings = {entry: choices[0] for entry, choices in _CHOICES.items()}
        settings |= dict.fromkeys((cia.CONTROLWORD, cia.TARGET_POSITION, cia.TARGET_VELOCITY), 0)
        settings |= {cia.STATUS_PERIOD: 0, cia.FEEDBACK_PERIOD: 0}
        settings[cia.PROFILE_VELOCITY] = math.ceil(profile.top_velocity(part))
        super().__init__(part.node, fixed, settings)
        self.state = cia.DISABLED
        self.stopping_since_s: float | None = None  # since it was last enabled
        self.shaft_counts = self.shaft_counts_per_s = 0.0
        self.asked_counts = self.asked_counts_per_s = 0.0  # of the shaft
        self.goal_counts = 0.0
        self._scale = profile.motion.velocity_scale
        self._top_counts_per_s = profile.top_velocity(part) / self._scale
        self._needs_edge = profile.motion.new_target == "edge"
        self._is_absolute = isinstance(part, Clamp)
        self._origin_counts = 0.0
        self._fault_until_s = -math.inf
        self._advanced_s = math.inf
        self._status_timer, self._feedback_timer = Timer(), Timer()
        self._reported_bits = -1

    @property
    def seeks_goal(self) -> bool:
        return self._runs() and self._values[cia.MODE] == cia.POSITION_MODE

    def fail(self, now_s: float, duration_s: float) -> None:
        """No reset is taken until `duration_s` has passed."""
        self._fault_until_s, self._values[cia.ERROR_CODE] = now_s + duration_s, OVERCURRENT
        self._emergency(OVERCURRENT)
        self._enter(cia.REACTING, now_s)

    def reboot(self, now_s: float, duration_s: float = 0.0) -> None:
        self._enter(cia.DISABLED, now_s)
        self._values[cia.ERROR_CODE] = self._values[cia.ERROR_REGISTER] = 0
        if not self._is_absolute:
            self._origin_counts = self.shaft_counts
        super().reboot(now_s, duration_s)

    def _runs(self) -> bool:
        return self.state == cia.ENABLED and not self._values[cia.CONTROLWORD] & cia.HALT

    def _enter(self, state: str, now_s: float) -> None:
        if cia.ENABLED in (state, self.state):
            self.stopping_since_s = None if state == cia.ENABLED else now_s
            self.asked_counts = self.goal_counts = self.shaft_counts
            self.asked_counts_per_s = 0.0
        self.state = state

    def _lose_connection(self, now_s: float) -> None:
        if self._values[cia.CONNECTION_LOSS_OPTION] == cia.QUICK_STOP_ON_LOSS:
            self._enter(_TRANSITIONS.get((self.state, cia.QUICK_STOP), self.state), now_s)

    def _take_command(self, data: bytes, now_s: float) -> None:
        layout = self._layouts.command
        if len(data) < layout.format.size:
            return
        values = dict(zip(layout.entries, layout.format.unpack_from(data), strict=True))
        controlword = values.pop(cia.CONTROLWORD)  # last, since it may latch the target
        for entry, value in values.items():
            self._write(entry, value, now_s)
        self._control(controlword, now_s)

    def _write(self, entry: Entry, value: int, now_s: float) -> bool:
        if entry == cia.CONTROLWORD:
            self._control(value, now_s)
        elif entry in _CHOICES and value not in _CHOICES[entry]:
            return False
        self._values[entry] = value
        return True

    def _control(self, controlword: int, now_s: float) -> None:
        rising = controlword & ~self._values[cia.CONTROLWORD]
        self._values[cia.CONTROLWORD] = controlword
        if controlword & cia.FAULT_RESET:
            if (
                rising & cia.FAULT_RESET
                and self.state == cia.FAULT
                and now_s >= self._fault_until_s
            ):
                self._values[cia.ERROR_CODE] = 0
                self._emergency(0)
                self._enter(cia.DISABLED, now_s)
        elif state := _TRANSITIONS.get((self.state, _device_command(controlword))):
            self._enter(state, now_s)
        latches = (rising if self._needs_edge else controlword) & cia.NEW_TARGET
        if latches and self.state == cia.ENABLED:
            base_counts = self.goal_counts if controlword & cia.RELATIVE else self._origin_counts
            self.goal_counts = base_counts + self._values[cia.TARGET_POSITION]
        self._ask_velocity()

    def _ask_velocity(self) -> None:
        rolls = self._runs() and self._values[cia.MODE] == cia.VELOCITY_MODE
        counts_per_s = self._values[cia.TARGET_VELOCITY] / self._scale if rolls else 0.0
        top = self._top_counts_per_s
        self.asked_counts_per_s = min(max(counts_per_s, -top), top)

    def _read(self, entry: Entry) -> int:
        if entry == cia.POSITION:
            return cia.wrapped(round(self.shaft_counts - self._origin_counts))
        if entry == cia.VELOCITY:
            return cia.wrapped(round(self.shaft_counts_per_s * self._scale))
        if entry == cia.STATUSWORD:
            return self._statusword()
        return self._values[cia.MODE if entry == cia.MODE_DISPLAY else entry]

    def _statusword(self) -> int:
        word = cia.STATE_BITS[self.state][1]
        if self.seeks_goal:
            gap_counts = abs(self.goal_counts - self.shaft_counts)
            reached = gap_counts <= _REACHED_WITHIN_S * self._top_counts_per_s
            word |= cia.TARGET_TAKEN * bool(self._values[cia.CONTROLWORD] & cia.NEW_TARGET)
        else:
            reached = self._turns_at(self.asked_counts_per_s)
        return word | cia.TARGET_REACHED * reached

    def _turns_at(self, counts_per_s: float) -> bool:
        return abs(self.shaft_counts_per_s - counts_per_s) <= _STILL_SHARE * self._top_counts_per_s

    def _advance(self, now_s: float) -> None:
        step_s, self._advanced_s = max(now_s - self._advanced_s, 0.0), now_s
        if self.state == cia.ENABLED:
            self._move(step_s)
        elif self.state in (cia.STOPPING, cia.REACTING) and self._turns_at(0.0):
            self.state = cia.DISABLED if self.state == cia.STOPPING else cia.FAULT
        if self._nmt_state != cia.OPERATIONAL:
            return
        layouts, values, bits = self._layouts, self._values, cia.STATE_BITS[self.state][1]
        due = self._status_timer.fires(values[cia.STATUS_PERIOD], now_s)
        if due or bits != self._reported_bits:
            self._reported_bits = bits
            status = layouts.status
            self._send(cia.STATUS, status.format.pack(*map(self._read, status.entries)))
        if self._feedback_timer.fires(values[cia.FEEDBACK_PERIOD], now_s):
            feedback = layouts.feedback
            self._send(cia.FEEDBACK, feedback.format.pack(*map(self._read, feedback.entries)))

    def _move(self, step_s: float) -> None:
        if self.seeks_goal:
            counts_per_s = self._values[cia.PROFILE_VELOCITY] / self._scale
            stride = min(counts_per_s, self._top_counts_per_s) * step_s
            move_counts = min(max(self.goal_counts - self.asked_counts, -stride), stride)
            self.asked_counts += move_counts
            self.asked_counts_per_s = move_counts / step_s if step_s else 0.0
        else:
            self._ask_velocity()
            self.asked_counts += self.asked_counts_per_s * step_s
